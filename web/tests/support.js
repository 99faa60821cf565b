import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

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

/** Headless Chromium, from $CHROMIUM or the PATH, whose microphone plays the example. */
export async function launch(...flags) {
  const { chromium } = await import("playwright-core");
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const speech = join(scratch, "microphone.wav");
  ffmpeg("-y", "-i", EXAMPLE, "-ar", "48000", speech);
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? places.find(existsSync),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--use-fake-device-for-media-stream",
      `--use-file-for-fake-audio-capture=${speech}`,
      ...flags,
    ],
  });
}
