// Drives the demo as a visitor does. Screenshots go into build/screenshots.

import assert from "node:assert/strict";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { WEB } from "../scripts/package.js";
import { demoFiles, serve } from "../scripts/site.js";
import { EXAMPLE, ffmpeg, launch, scratch } from "./support.js";

const { server, url } = await serve(demoFiles(), 0);
const browser = await launch("--deny-permission-prompts");
after(() => browser.close().then(() => server.close()));

const PHONE = {
  viewport: { width: 360, height: 740 },
  deviceScaleFactor: 2,
  isMobile: true,
  hasTouch: true,
};

/** Any script error, console error or outside request fails the test. */
async function visit(t, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const isOwn =
      request
        .url()
        .replace(/^blob:/, "")
        .startsWith(url) && request.method() === "GET";
    if (!isOwn) faults.push(request.url());
  });
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(url);
  await page.getByRole("radio", { name: "kilo-2k" }).waitFor();
  return page;
}

const press = (page, name) => page.getByRole("button", { name }).first().click();
const shoot = (page, name) =>
  page.screenshot({ path: join(WEB, `build/screenshots/${name}.png`), fullPage: true });
const status = (page, text) => page.getByRole("status").getByText(text).waitFor();
const frames = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
const picture = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
const listed = (page) => page.locator("#segments button");

async function open(page, file) {
  await page.locator("#file").setInputFiles(file);
  await status(page, /of speech in/);
}

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return { name: file.suggestedFilename(), path: await file.path() };
}

async function labels(page) {
  const lines = readFileSync((await download(page, "Labels")).path, "utf8")
    .trimEnd()
    .split("\n");
  for (const line of lines) assert.match(line, /^[\d.]+\t[\d.]+\tspeech$/);
  return lines.map((line) => line.split("\t", 2).map(Number));
}

test("a dropped file gives segments, labels and the speech alone", async (t) => {
  const page = await visit(t);
  await shoot(page, "empty");
  const dataTransfer = await page.evaluateHandle(async () => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([await (await fetch("example.mp3")).blob()], "<b>my talk.mp3"));
    return transfer;
  });
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await status(page, /of speech in/);
  assert.equal(await page.locator("#title").textContent(), "<b>my talk.mp3");

  const found = await labels(page);
  assert.equal(found.length, await listed(page).count());
  for (const line of readFileSync(EXAMPLE.replace(/mp3$/, "rttm"), "utf8").trim().split("\n")) {
    const [start, length] = line.split(" ").slice(3, 5).map(Number);
    const shared = found.map(([a, b]) =>
      Math.max(Math.min(b, start + length) - Math.max(a, start), 0),
    );
    assert.ok(shared.reduce((a, b) => a + b) > 0.7 * length);
  }

  const speech = await download(page, "Speech alone");
  const decode = (...args) =>
    new Int16Array(
      new Uint8Array(ffmpeg(...args, "-ar", "8000", "-ac", "1", "-f", "s16le", "-")).buffer,
    );
  const [saved, whole] = [decode("-i", speech.path), decode("-i", EXAMPLE)];
  const wanted = found.flatMap(([a, b]) => [
    ...whole.subarray(Math.round(a * 8000), Math.round(b * 8000)),
  ]);
  const energy = (samples) => samples.reduce((sum, value) => sum + value * value, 0);
  assert.match(speech.name, /my talk.speech.wav$/);
  assert.ok(Math.abs(saved.length - wanted.length) < 80);
  assert.ok(Math.abs(energy(saved) / energy(wanted) - 1) < 0.02);

  const box = await page.locator("canvas").boundingBox();
  const x = (((found[1][0] + found[1][1]) / 2) * box.width) / (whole.length / 8000);
  await page.locator("canvas").click({ position: { x, y: 50 } });
  await page.locator("#segments li:nth-child(2) .playing").waitFor();
  await shoot(page, "file");
  await page.locator(".playing").waitFor({ state: "detached" });
});

test("the keyboard changes the model and the settings, and plays a segment", async (t) => {
  const page = await visit(t, { colorScheme: "dark" });
  await open(page, EXAMPLE);
  const tabTo = async (selector) => {
    for (let i = 0; !(await page.locator(`${selector}:focus`).count()); i++) {
      assert.ok(i < 20, `${selector} cannot be reached`);
      await page.keyboard.press("Tab");
    }
  };
  const pictures = new Set([await picture(page)]);
  await tabTo("[name=model]");
  for (const name of ["tiny", "nano", "kilo-2k", "base"]) {
    await page.keyboard.press("ArrowRight");
    assert.ok(
      await page.getByRole("radio", { name: new RegExp(`${name} [\\d.]+ KB`) }).isChecked(),
    );
    await frames(page);
    await status(page, /of speech in/);
    pictures.add(await picture(page));
  }
  assert.equal(pictures.size, 4);

  const change = async (selector, key) => {
    await tabTo(selector);
    await page.keyboard.press(key);
    await frames(page);
    return listed(page).allTextContents();
  };
  const usual = await listed(page).allTextContents();
  assert.notDeepEqual(await change("#threshold", "End"), usual);
  assert.ok((await change("#pause", "Home")).length > (await change("#pause", "End")).length);
  await change("#segments button", "Enter");
  await page.locator(".playing").waitFor();
  await shoot(page, "dark");
});

test("the example is drawn as it plays, on a phone", async (t) => {
  const page = await visit(t, PHONE);
  await press(page, "Play the example");
  await listed(page).first().waitFor();
  const early = await listed(page).count();
  await shoot(page, "phone-playing");
  await press(page, "Stop");
  await status(page, /of speech in/);
  assert.ok(early < (await listed(page).count()));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  const spills = (buttons) => buttons.filter((each) => each.scrollWidth > each.clientWidth).length;
  assert.equal(await page.getByRole("button").evaluateAll(spills), 0);
  await shoot(page, "phone");
});

test("the microphone's speech is found as it comes", async (t) => {
  const page = await visit(t, { permissions: ["microphone"] });
  await press(page, "Use the microphone");
  await page.locator("#meter.speech").waitFor();
  await page.getByRole("radio", { name: "tiny" }).click();
  await listed(page).nth(1).waitFor();
  await shoot(page, "microphone");
  await press(page, "Stop listening");
  await status(page, /of speech in/);
  assert.ok((await labels(page)).length >= 2);
});

test("each problem gets a plain message, and leaves the audio in place", async (t) => {
  const page = await visit(t);
  const problem = (text) => page.getByRole("alert").getByText(text).waitFor();
  await open(page, EXAMPLE);
  await press(page, "Use the microphone");
  await problem("The microphone was refused");

  const [notes, huge, long] = ["notes.mp3", "huge.wav", "long.flac"].map((name) =>
    join(scratch, name),
  );
  writeFileSync(notes, "These are not sounds.");
  writeFileSync(huge, "");
  truncateSync(huge, 1.1e9);
  ffmpeg("-f", "lavfi", "-i", "anullsrc=r=4000:cl=mono", "-t", "5500", long);
  for (const [file, text] of [
    [notes, "cannot read any audio in “notes.mp3”"],
    [huge, "larger than 1 GB"],
    [long, "longer than 90 minutes"],
  ]) {
    await page.locator("#file").setInputFiles(file);
    await problem(text);
  }
  await status(page, /of speech in/);
  await shoot(page, "problem");
});

test("the page keeps drawing while it works through an hour", async (t) => {
  const [once, hour] = [join(scratch, "once.wav"), join(scratch, "hour.wav")];
  ffmpeg("-i", EXAMPLE, "-ar", "16000", "-ac", "1", once);
  ffmpeg("-stream_loop", "-1", "-i", once, "-t", "3600", "-c", "copy", hour);
  const page = await visit(t);
  await page.evaluate(() => {
    const element = document.querySelector("#status");
    window.seen = new Set();
    new MutationObserver(() => window.seen.add(element.textContent)).observe(element, {
      childList: true,
    });
  });
  await open(page, hour);
  const seen = await page.evaluate(() => [...window.seen]);
  assert.ok(seen.filter((text) => text.startsWith("Finding")).length >= 5, String(seen));
  assert.ok((await labels(page)).at(-1)[1] > 3590);
  await page.getByRole("slider", { name: "Position" }).press("End");
  await listed(page).getByText(/^59:/).first().waitFor();
  await shoot(page, "hour");
});
