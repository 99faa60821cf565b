// The demo as a set of static files, and a server for it on this machine.

import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";

import { packageFiles, WEB } from "./package.js";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mp3": "audio/mpeg",
  ".svg": "image/svg+xml",
};

export function demoFiles() {
  const files = packageFiles();
  for (const name of readdirSync(join(WEB, "demo"))) {
    if (extname(name) in TYPES) files.set(name, readFileSync(join(WEB, "demo", name)));
  }
  return files.set("example.mp3", readFileSync(join(WEB, "../examples/talk.mp3")));
}

/**
 * Serves these files and no others, to this machine alone. Port 0 takes any that is free.
 * @param {import("./package.js").Files} files
 * @param {number} port
 */
export async function serve(files, port) {
  const server = createServer((request, response) => {
    const path = (request.url ?? "").replace(/^\/|\?.*/g, "") || "index.html";
    response.writeHead(files.has(path) ? 200 : 404, {
      "content-type": TYPES[extname(path)] ?? "text/plain",
    });
    response.end(files.get(path));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { server, url: `http://localhost:${address.port}/` };
}
