// Serves the demo, and writes it into build/demo for any other file server. It needs only Node.

import { join } from "node:path";

import { WEB, writeFolder } from "./package.js";
import { demoFiles, serve } from "./site.js";

const files = demoFiles();
const folder = join(WEB, "build/demo");
writeFolder(folder, files);
console.log(`The demo's files are in ${folder}`);

if (!process.argv.includes("--write-only")) {
  const { url } = await serve(files, 8016).catch(() => serve(files, 0));
  console.log(`Open ${url} in a browser. Ctrl+C stops.`);
}
