// Bundles src/ into the files that the wheel ships. With --check, fails if they are stale.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { build } from "rolldown";

import { TEMPLATES, WEB } from "./package.js";

/**
 * @param {string} entry
 * @param {Record<string, string>} define
 */
async function bundle(entry, define) {
  const { output } = await build({
    input: join(WEB, "src", entry),
    transform: { define, target: "es2022" },
    output: { minify: true },
    write: false,
  });
  return output[0].code;
}

const worklet = await bundle("worklet.ts", {});
// The engine and the models go first, so that gzip finds the worklet's code near the page's.
const notice = "/*! Stapes, a voice activity detector. MIT licence. */\n/*DATA*/\n";
const files = {
  "stapes.js": notice + (await bundle("index.ts", { WORKLET_SOURCE: JSON.stringify(worklet) })),
  "stapes.d.ts": readFileSync(join(WEB, "src/api.d.ts"), "utf8"),
};

for (const [name, text] of Object.entries(files)) {
  const path = join(TEMPLATES, name);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is stale: run npm run build in web/`);
    process.exitCode = 1;
  }
}
