// What the demo makes of files, good and bad.

import assert from "node:assert/strict";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { EXAMPLE, ffmpeg, inFirefox, scratch, testInBoth } from "./support.js";
import {
  download,
  labels,
  listed,
  open,
  playing,
  press,
  problem,
  shoot,
  status,
  visit,
} from "./visitor.js";

const PICTURE = "-f lavfi -i color=s=32x32:r=10:d=";

/** FFmpeg's output for these arguments, where SOUND is the example. */
function made(name, options = "SOUND") {
  const args = options.split(" ").flatMap((word) => (word === "SOUND" ? ["-i", EXAMPLE] : word));
  ffmpeg("-y", ...args, join(scratch, name));
  return join(scratch, name);
}

function written(name, ...parts) {
  writeFileSync(join(scratch, name), Buffer.concat(parts));
  return join(scratch, name);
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

  await shoot(page, "file");
});

const live = readFileSync(made("live.webm", "SOUND -live 1"));
const [mp3, wav, m4a] = [EXAMPLE, made("ok.wav"), made("ok.m4a")].map((each) => readFileSync(each));
const GAP = "SOUND -af aselect='not(between(t,4,5))'";

testInBoth("a file whose times may be untrue says so, also in its downloads", async (t) => {
  const page = await visit(t);
  for (const [file, why] of [
    [made("late.mp4", `${PICTURE}22 -itsoffset 3 SOUND`), /3.\d s less sound/],
    [made("gap.webm", GAP), /1.0 s less sound/],
    [made("live-gap.webm", `${GAP} -live 1`), /1.0 s less sound/],
    [written("cut.mp3", mp3.subarray(0, mp3.length / 2)), /less sound/],
    [written("takes.webm", live, live), /joined/],
    [written("takes.m4a", m4a, m4a), /joined/],
    [written("takes.wav", wav, readFileSync(made("short.wav", "SOUND -t 2"))), /joined/],
  ]) {
    await open(page, file);
    assert.match(await page.getByRole("alert").textContent(), why, file);
    assert.match(await page.getByRole("status").textContent(), /unsure times/);
  }
  await press(page, "Close the message");
  assert.match(await page.locator("#segments-note").textContent(), /Do not trust the times/);
  if (inFirefox(t)) return; // its driver does not report downloads
  assert.equal((await download(page, "Labels")).name, "takes.unsure.labels.txt");
});

testInBoth("healthy files get no warning, and the same times", async (t) => {
  const page = await visit(t);
  await open(page, EXAMPLE);
  const firstStart = async () => parseFloat((await listed(page).first().textContent()).slice(2));
  const first = await firstStart();
  for (const file of [
    ...["live.webm", "ok.wav", "ok.m4a"].map((name) => join(scratch, name)),
    made("ok.mp4", `${PICTURE}18.2 SOUND`),
    made("ok.ogv", `${PICTURE}18.2 SOUND -c:v libtheora`),
    made("ok.flac"),
  ]) {
    await open(page, file);
    assert.equal(await page.getByRole("alert").textContent(), "", file);
    assert.ok(Math.abs((await firstStart()) - first) < 0.15, file);
  }
});

testInBoth("a float file that peaks over 1 is clipped", async (t) => {
  const page = await visit(t);
  await open(page, made("clipped.wav", "SOUND -ar 48000 -af volume=40"));
  const clipped = await listed(page).count();
  await open(page, made("loud.wav", "SOUND -ar 48000 -af volume=40 -c:a pcm_f32le"));
  assert.ok(clipped > 0);
  assert.equal(await listed(page).count(), clipped);
});

testInBoth("each refusal names its cause, and leaves the audio in place", async (t) => {
  const page = await visit(t);
  await open(page, EXAMPLE);
  const huge = written("huge.wav");
  truncateSync(huge, 1.1e9);
  for (const [file, text] of [
    [written("empty.mp3"), "“empty.mp3” is empty"],
    [made("voice.wma", "SOUND -t 1"), "“voice.wma” is not in a format that this browser reads"],
    [made("mute.mp4", `${PICTURE}1`), "“mute.mp4” has no sound that this browser can decode"],
    [made("wild.wav", "SOUND -t 3 -af volume=32768 -c:a pcm_f32le"), "outside the range of audio"],
    [huge, "larger than 1 GB"],
    [
      made("too-long.wav", "-f lavfi -i anullsrc=r=8000:cl=mono:n=8000 -t 5500 -c:a pcm_u8"),
      "longer than 90 minutes",
    ],
  ]) {
    await page.locator("#file").setInputFiles(file);
    await problem(page, text);
  }
  await status(page, /of speech in 18/);
});

test("the page keeps drawing while it works through 20 minutes, and lists every segment", async (t) => {
  const [once, long] = [join(scratch, "once.wav"), join(scratch, "long.wav")];
  ffmpeg("-i", EXAMPLE, "-ar", "16000", "-ac", "1", once);
  ffmpeg("-stream_loop", "-1", "-i", once, "-t", "1200", "-c", "copy", long);
  const page = await visit(t);
  await page.evaluate(() => {
    const element = document.querySelector("#status");
    window.seen = new Set();
    new MutationObserver(() => window.seen.add(element.textContent)).observe(element, {
      childList: true,
    });
  });
  await open(page, long);
  const seen = await page.evaluate(() => [...window.seen]);
  assert.ok(seen.filter((text) => text.startsWith("Finding")).length >= 3, String(seen));
  const found = await labels(page);
  assert.ok(found.length > 200 && found.at(-1)[1] > 1190);
  assert.equal(await listed(page).count(), found.length);
  await listed(page).nth(150).click();
  await playing(page).waitFor();
  await shoot(page, "long");
});
