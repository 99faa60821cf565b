import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";

import { WEB } from "../scripts/package.js";

export const scratch = mkdtempSync(join(tmpdir(), "stapes-web-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export const EXAMPLE = join(WEB, "../examples/talk.mp3");

export function ffmpeg(...args) {
  return execFileSync("ffmpeg", ["-v", "error", ...args], { maxBuffer: Infinity });
}

export function exampleSamples(rate) {
  const bytes = ffmpeg("-i", EXAMPLE, "-ac", "1", "-ar", String(rate), "-f", "f32le", "-");
  return new Float32Array(new Uint8Array(bytes).buffer);
}

function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  const path = names.flatMap((name) => folders.map((each) => join(each, name))).find(existsSync);
  if (!path) throw new Error(`these tests need ${names[0]} on the PATH`);
  return path;
}

/** Headless, from $CHROMIUM or the PATH. Its microphone plays the example. */
async function launchChromium() {
  const { chromium } = await import("playwright-core");
  const speech = join(scratch, "microphone.wav");
  ffmpeg("-y", "-i", EXAMPLE, "-ar", "48000", speech);
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? findProgram("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--use-fake-device-for-media-stream",
      `--use-file-for-fake-audio-capture=${speech}`,
      "--deny-permission-prompts",
      "--allow-loopback-in-peer-connection",
    ],
  });
}

/** Headless, from $FIREFOX or the PATH. Its microphone plays a tone, and needs no permission. */
async function launchFirefox() {
  const { firefox } = await import("playwright-core");
  return firefox.launch({
    channel: "moz-firefox", // an ordinary Firefox, driven through WebDriver BiDi
    executablePath: process.env.FIREFOX ?? findProgram("firefox-esr", "firefox"),
    firefoxUserPrefs: {
      "media.autoplay.default": 0,
      "media.cubeb.force_mock_context": true, // with no speakers, its audio clock would not run
      "media.navigator.permission.disabled": true,
      "media.navigator.streams.fake": true,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "network.dns.disabled": true, // it reaches nothing but this machine
    },
  });
}

export const inFirefox = (t) => t.name.endsWith("in Firefox");

const running = {};
after(() => Promise.all(Object.values(running).map(async (each) => (await each).close())));

/** A page for one test. Each browser starts when it is first needed. */
export async function newPage(t, options = {}) {
  const launch = inFirefox(t) ? launchFirefox : launchChromium;
  const page = await (await (running[launch.name] ??= launch())).newPage(options);
  page.setDefaultTimeout(120_000);
  t.after(() => page.close());
  return page;
}

/** Other tests use Chromium alone. */
export function testInBoth(name, run) {
  for (const browser of ["Chromium", "Firefox"]) test(`${name}, in ${browser}`, run);
}
