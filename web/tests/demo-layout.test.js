// The demo on small screens, with large text and with forced colours.

import assert from "node:assert/strict";
import { test } from "node:test";

import { EXAMPLE } from "./support.js";
import { listed, open, press, problem, shoot, status, visit } from "./visitor.js";

const phone = (width, height) => ({ viewport: { width, height }, isMobile: true, hasTouch: true });
const SCREENS = { desktop: {}, phone: phone(360, 740), "phone-on-its-side": phone(667, 320) };

const places = (page) =>
  page
    .locator("section, canvas, input, button[id]:not(#dismiss)")
    .evaluateAll((all) =>
      all.map(({ id, offsetLeft, offsetTop, offsetHeight }) =>
        [id, offsetLeft, offsetTop, offsetHeight].join(),
      ),
    );

const isOnScreen = (page, selector) =>
  page.locator(selector).evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight + 1;
  });

/** Whatever is wider than the screen, or than its own box. Only the file's name may be cut. */
const spills = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("body *:not(#title, svg *)")]
      .filter(
        (each) =>
          each.getBoundingClientRect().right > screen.width + 1 ||
          (each.clientWidth && each.scrollWidth > each.clientWidth + 1),
      )
      .map((each) => each.id || each.className || each.tagName),
  );

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`on a ${name}, nothing moves as results come, and they and messages are seen`, async (t) => {
    const page = await visit(t, screen);
    const empty = await places(page);
    await shoot(page, `${name}-empty`, false);
    await press(page, "Play the example");
    await listed(page).first().waitFor();
    assert.ok((await isOnScreen(page, "canvas")) && (await isOnScreen(page, "#microphone")));
    assert.deepEqual(await places(page), empty);
    await shoot(page, `${name}-playing`, false);
    await page.locator("canvas").click({ position: { x: 20, y: 20 } });
    await status(page, /of speech in/);
    assert.deepEqual(await places(page), empty);
    assert.deepEqual(await spills(page), []);
    await shoot(page, name);

    await page.locator("footer").scrollIntoViewIfNeeded();
    await page.locator("#file").setInputFiles({ name: "a.wav", mimeType: "", buffer: Buffer.of() });
    await problem(page, "is empty");
    assert.ok(await isOnScreen(page, "#problem"));
    assert.deepEqual(await places(page), empty);
    await shoot(page, `${name}-message`, false);
  });
}

test("text at twice the size fits a phone", async (t) => {
  const page = await visit(t, SCREENS.phone);
  await page.evaluate(() => (document.documentElement.style.fontSize = "200%"));
  await open(page, EXAMPLE);
  assert.deepEqual(await spills(page), []);
  assert.ok(await isOnScreen(page, "canvas"));
  await shoot(page, "large-text"); // last, as a picture of the whole page scrolls it
});

test("the timeline is drawn in forced colours", async (t) => {
  const page = await visit(t, { forcedColors: "active", colorScheme: "dark" });
  await open(page, EXAMPLE);
  await shoot(page, "forced-colours");
  const [wanted, drawn] = await page.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const solid = new Set();
    for (let i = 0; i < data.length; i += 4)
      if (data[i + 3] === 255) solid.add(`rgb(${data.subarray(i, i + 3).join(", ")})`);
    const forced = ["CanvasText", "GrayText", "LinkText"].map((name) => {
      canvas.style.color = name;
      return getComputedStyle(canvas).color;
    });
    return [forced, [...solid]];
  });
  for (const colour of wanted) assert.ok(drawn.includes(colour), colour);
  assert.equal(
    await page
      .getByRole("radio")
      .first()
      .evaluate((radio) => getComputedStyle(radio).appearance),
    "auto",
  );
});
