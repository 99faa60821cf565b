// Drives the demo as a visitor does. Screenshots go into build/screenshots.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";

import { WEB } from "../scripts/package.js";
import { demoFiles, serve } from "../scripts/site.js";
import { newPage } from "./support.js";

export const { server, url } = await serve(demoFiles(), 0);
after(() => server.close());

/** Any script error, console error or outside request fails the test. */
export async function visit(t, options = {}) {
  const page = await newPage(t, { viewport: { width: 1280, height: 900 }, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const place = request.url().replace(/^blob:/, "");
    if (!place.startsWith(url) || request.method() !== "GET") faults.push(place);
  });
  t.after(() => assert.deepEqual(faults, []));
  await page.goto(url);
  await page.locator("#choose[aria-disabled=false]").waitFor();
  await page.waitForFunction(() => !document.querySelector("[name=model]:disabled"));
  return page;
}

export const button = (page, name) => page.getByRole("button", { name }).first();
export const press = (page, name) => button(page, name).click();
export const shoot = (page, name, fullPage = true) =>
  page.screenshot({ path: join(WEB, `build/screenshots/${name}.png`), fullPage });
export const status = (page, text) => page.getByRole("status").getByText(text).waitFor();
export const problem = (page, text) => page.getByRole("alert").getByText(text).waitFor();
export const frames = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
export const picture = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
export const listed = (page) => page.locator("#segments button");
export const playing = (page) => page.locator("#segments [aria-pressed=true]");
/** Until a second press is no longer part of a double one. */
export const rest = (page) => page.waitForTimeout(600);

export async function open(page, file) {
  await page.locator("#file").setInputFiles(file);
  await page.locator("#title").getByText(file.split(/[/\\]/).at(-1), { exact: true }).waitFor();
  await status(page, /speech in/);
}

/** What the page hands to the browser to save. */
export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return { name: file.suggestedFilename(), path: await file.path() };
}

export async function labels(page) {
  const lines = readFileSync((await download(page, "Labels")).path, "utf8")
    .trimEnd()
    .split("\n");
  for (const line of lines) assert.match(line, /^[\d.]+\t[\d.]+\tspeech$/);
  return lines.map((line) => line.split("\t", 2).map(Number));
}
