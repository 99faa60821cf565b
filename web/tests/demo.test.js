// The demo's controls.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { EXAMPLE, ffmpeg, newPage, scratch, testInBoth } from "./support.js";
import {
  button,
  frames,
  labels,
  listed,
  open,
  picture,
  playing,
  press,
  problem,
  rest,
  shoot,
  status,
  url,
  visit,
} from "./visitor.js";

const EXAMPLE_SECONDS = 18.2;

/** The example's times at the timeline's two edges. */
async function edges(page) {
  await frames(page);
  const [start, room] = await page.locator("#pan").evaluate((pan) => [+pan.value, +pan.max]);
  return [start, start + EXAMPLE_SECONDS - room];
}

const timeAt = ([start, end], share) => start + share * (end - start);
const near = (a, b) => assert.ok(Math.abs(a - b) < 0.15, `${a} is not near ${b}`);

async function pointAt(page, share) {
  const { x, y, width } = await page.locator("canvas").boundingBox();
  await page.mouse.move(Math.round(x + share * width), Math.round(y + 50));
}

async function clickAt(page, share) {
  await pointAt(page, share);
  await page.mouse.down();
  await page.mouse.up();
}

testInBoth("a click moves the playhead, and zoom holds the playhead or the pointer", async (t) => {
  const page = await visit(t);
  await open(page, EXAMPLE);
  await clickAt(page, 0.75);
  await press(page, "Zoom in");
  const half = await edges(page);
  near(half[1] - half[0], EXAMPLE_SECONDS / 2);
  near(timeAt(half, 0.75), 0.75 * EXAMPLE_SECONDS);

  const moved = async (deltaX, deltaY) => {
    const before = await page.locator("#pan").inputValue();
    await page.mouse.wheel(deltaX, deltaY);
    await page.waitForFunction((old) => document.querySelector("#pan").value !== old, before);
    return edges(page);
  };
  await pointAt(page, 0.25);
  const closer = await moved(0, -200);
  assert.ok(closer[1] - closer[0] < 0.8 * (half[1] - half[0]));
  near(timeAt(closer, 0.25), timeAt(half, 0.25));
  const earlier = await moved(-300, 0);
  assert.ok(earlier[0] < closer[0] - 0.3);
  near(earlier[1] - earlier[0], closer[1] - closer[0]);
});

test("the view follows playback, until the visitor moves it", async (t) => {
  const page = await visit(t);
  await open(page, EXAMPLE);
  await clickAt(page, 0.25);
  for (let i = 0; i < 3; i++) await press(page, "Zoom in");
  const [, end] = await edges(page);
  await page.locator("#play").click();
  // The visitor goes back the moment that the view has followed.
  const [followed, later] = await page.evaluate(async () => {
    const pan = document.querySelector("#pan");
    const frame = () => new Promise(requestAnimationFrame);
    for (const first = pan.value; pan.value === first;) await frame();
    const followed = +pan.value;
    pan.value = 0;
    pan.dispatchEvent(new Event("input"));
    for (let i = 0; i < 10; i++) await frame();
    return [followed, +pan.value];
  });
  assert.ok(followed > end - 0.3);
  assert.equal(later, 0);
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
  const pictures = new Set();
  const models = await page.getByRole("radio", { name: /\w [\d.]+ KB/ }).count();
  await tabTo("[name=model]");
  for (let i = 0; i < models; i++) {
    await page.keyboard.press("ArrowRight");
    await frames(page);
    await status(page, /of speech in/);
    pictures.add(await picture(page));
  }
  assert.ok(models >= 4);
  assert.equal(pictures.size, models);

  const change = async (selector, key) => {
    await tabTo(selector);
    await page.keyboard.press(key);
    await frames(page);
    return listed(page).allTextContents();
  };
  const usual = await listed(page).allTextContents();
  assert.notDeepEqual(await change("#startThreshold", "End"), usual);
  await page.getByRole("slider", { name: "Pause that ends a segment" }).focus();
  const pause = "#minSilenceSeconds";
  assert.ok((await change(pause, "Home")).length > (await change(pause, "End")).length);
  await change("#segments button", "Enter");
  await playing(page).waitFor();
  await shoot(page, "dark");
});

test("more evidence drops a short sound, and faint talk can be ignored", async (t) => {
  const page = await visit(t);
  const file = join(scratch, "mixed.wav");
  const parts =
    "[0]atrim=0:4.6[a];[0]atrim=5.2:5.55,apad=pad_dur=1[b];[0]atrim=9:13,volume=-32dB[c]";
  ffmpeg("-i", EXAMPLE, "-filter_complex", `${parts};[a][b][c]concat=3:v=0:a=1`, file);
  await open(page, file);
  const countAt = async (name, key) => {
    await page.getByRole("slider", { name }).press(key);
    await frames(page);
    await status(page, /of speech in/);
    return listed(page).count();
  };
  assert.equal(await countAt("Evidence needed", "Home"), 3);
  assert.equal(await countAt("Evidence needed", "End"), 2);
  assert.equal(await countAt("Ignore faint talk", "Home"), 1);
  await page.getByRole("radio", { name: "kilo-2k" }).click();
  assert.ok(await page.getByRole("slider", { name: "Ignore faint talk" }).isDisabled());
  await page.locator("#ignoreBelowDb-value").getByText("Off").waitFor();
});

test("every control has a name, and keeps the focus when it is spent or replaced", async (t) => {
  const page = await visit(t);
  await open(page, EXAMPLE);
  const tree = await page.locator("main").ariaSnapshot();
  assert.doesNotMatch(tree, /- (button|slider|radio|group|list)(?! ")\b/);
  assert.match(tree, /button "Hear 0:0[\d.]+ to 0:0[\d.]+"/);

  const focus = () => page.evaluate(() => document.activeElement.id);
  for (const id of ["zoom-in", "zoom-out"]) {
    await page.locator(`#${id}`).focus();
    for (let i = 0; i < 5; i++) await page.keyboard.press("Enter").then(() => frames(page));
    assert.ok(await page.locator(`#${id}`).isDisabled());
    assert.equal(await focus(), id);
  }
  await listed(page).last().focus();
  await page.locator("#minSilenceSeconds").evaluate((slider) => {
    slider.value = slider.max;
    slider.dispatchEvent(new Event("input"));
  });
  await frames(page);
  assert.equal(await focus(), "segments");
});

test("a double click on Stop keeps the recording, and all of it is shown", async (t) => {
  const page = await visit(t, { permissions: ["microphone"] });
  await button(page, "Use the microphone").dblclick();
  await page.locator("#meter.speech").waitFor();
  await page.getByRole("radio", { name: "tiny" }).click();
  await page.waitForFunction(() => document.querySelector("#pan").value > 0.5); // it has scrolled
  await shoot(page, "microphone");
  await button(page, "Stop listening").dblclick({ delay: 150 });
  await rest(page);
  await status(page, /of speech in/);
  assert.equal(await page.locator("#pan").getAttribute("max"), "0");
  assert.ok((await labels(page)).length >= 2);
});

test("a refused microphone gets a plain message", async (t) => {
  const page = await visit(t);
  await press(page, "Use the microphone");
  await problem(page, "The microphone was refused");
});

test("a slow model and a missing one hold up no other", async (t) => {
  const page = await newPage(t);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/base.js", (route) => held.then(() => route.abort()));
  await page.route("**/kilo-2k.js", () => {});
  await page.goto(url, { waitUntil: "domcontentloaded" });
  await status(page, "Waiting for a model");
  for (const name of ["Use the microphone", "Open a file", "Play the example"])
    assert.ok(await button(page, name).isDisabled());
  await page.locator("#file").setInputFiles(EXAMPLE); // as a drop does
  release();
  await status(page, /of speech in/);
  assert.ok(await page.getByRole("radio", { name: "base failed" }).isDisabled());
  await problem(page, "The model base did not load");
  await press(page, "Play the example");
  await status(page, "Playing");
});
