// The npm package's files, from the built engine and the models that Python ships.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export const WEB = dirname(import.meta.dirname);
export const MODELS = join(WEB, "../src/stapes/models");
export const TEMPLATES = join(WEB, "../src/stapes/export/templates/js");
const DEFAULT_MODEL = "base";

/** @typedef {Map<string, string | Buffer>} Files Contents by path. */

/**
 * Each model is a module of its own, so a page downloads only the one that it uses.
 * @returns {Files}
 */
export function packageFiles() {
  const shipped = readdirSync(MODELS).filter((file) => file.endsWith(".stapes"));
  const names = [...new Set([DEFAULT_MODEL, ...shipped.map((file) => basename(file, ".stapes"))])];
  const loaders = names.map(
    (name) => `"${name}":async()=>(await import("./models/${name}.js")).default`,
  );
  const engine = readFileSync(join(TEMPLATES, "stapes.wasm.zlib"), "base64");
  const data = `const STAPES_ENGINE="${engine}",STAPES_MODELS={${loaders.join()}};`;
  const module = readFileSync(join(TEMPLATES, "stapes.js"), "utf8").replace("/*DATA*/", data);
  /** @type {Files} */
  const files = new Map([
    ["stapes.js", module],
    ["stapes.d.ts", readFileSync(join(TEMPLATES, "stapes.d.ts"), "utf8")],
    ["LICENSE", readFileSync(join(WEB, "../LICENSE"), "utf8")],
  ]);
  for (const name of names) {
    const text = readFileSync(join(MODELS, `${name}.stapes`), "base64");
    files.set(`models/${name}.js`, `export default "${text}";\n`);
  }
  return files;
}

/**
 * Replaces a folder of build outputs.
 * @param {string} folder
 * @param {Files} files
 */
export function writeFolder(folder, files) {
  rmSync(folder, { recursive: true, force: true });
  for (const [path, contents] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
}
