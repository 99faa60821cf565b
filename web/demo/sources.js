// Files and the microphone as recordings. Each error here has a message for the visitor.

import { Recording } from "./recording.js";
import { listen } from "./stapes.js";

const MAX_FILE_BYTES = 1e9;
const MAX_FILE_MINUTES = 90;
export const MAX_MICROPHONE_MINUTES = 10;
export const LIMITS = `Audio or video, up to ${MAX_FILE_MINUTES} minutes and ${MAX_FILE_BYTES / 1e9} GB.`;

/** A browser decodes a whole file at once, so longer ones are kept at 16 kHz and not 48. */
const FULL_RATE_MINUTES = 10;

/**
 * What the file's header states, or NaN. This is quick, unlike decoding.
 * @param {Blob} file
 * @returns {Promise<number>}
 */
async function statedMinutes(file) {
  const audio = new Audio();
  const url = URL.createObjectURL(file);
  await new Promise((resolve) => {
    audio.onloadedmetadata = audio.onerror = resolve;
    setTimeout(resolve, 5000); // a phone may load no media until it is played
    audio.preload = "metadata";
    audio.src = url;
  });
  URL.revokeObjectURL(url);
  return Number.isFinite(audio.duration) ? audio.duration / 60 : NaN;
}

/** @param {File} file */
export async function readFile(file) {
  const name = `“${file.name}”`;
  const tooMuch = (/** @type {string} */ what) =>
    new Error(`${name} is ${what}, which is this page's limit. Try the stapes command.`);
  const tooLong = tooMuch(`longer than ${MAX_FILE_MINUTES} minutes`);
  if (file.size > MAX_FILE_BYTES) throw tooMuch(`larger than ${MAX_FILE_BYTES / 1e9} GB`);
  const minutes = await statedMinutes(file);
  if (minutes > MAX_FILE_MINUTES) throw tooLong;

  const short = Number.isNaN(minutes) ? file.size < 5e6 : minutes <= FULL_RATE_MINUTES;
  const decoder = new OfflineAudioContext(1, 1, short ? 48000 : 16000);
  let audio;
  try {
    audio = await decoder.decodeAudioData(await file.arrayBuffer());
  } catch (cause) {
    const reason =
      minutes > FULL_RATE_MINUTES
        ? "It may be damaged, or too long for this device's memory."
        : "Try a WAV, MP3, FLAC, Ogg or M4A file.";
    throw new Error(`This browser cannot read any audio in ${name}. ${reason}`, { cause });
  }
  if (audio.duration > 60 * MAX_FILE_MINUTES) throw tooLong;
  const channels = Array.from({ length: audio.numberOfChannels }, (_, i) =>
    audio.getChannelData(i),
  );
  return new Recording(file.name, audio.sampleRate, channels);
}

export async function readExample() {
  const response = await fetch("example.mp3").catch(() => undefined);
  if (!response?.ok)
    throw new Error("The example did not load. Check your connection and try again.");
  return readFile(new File([await response.blob()], "Example"));
}

/** @type {Record<string, string>} */
const MICROPHONE_PROBLEMS = {
  NotAllowedError:
    "The microphone was refused. Allow it in this site's settings and try again, or open a file.",
  NotFoundError: "No microphone was found. Plug one in and try again, or open a file.",
  NotReadableError: "The microphone would not start. Another program may be using it.",
};

/**
 * The recording grows until `stop` is called, the device goes away, or it is full.
 * @param {import("./stapes.js").Model} model
 * @param {() => void} onGrowth
 * @param {() => void} onStop
 */
export async function record(model, onGrowth, onStop) {
  if (!isSecureContext)
    throw new Error("Browsers offer the microphone only to pages from https or localhost.");
  const microphone = await listen({
    model,
    // The point is to judge the detector, so the browser should not clean the sound first.
    input: { noiseSuppression: false, echoCancellation: false },
    onAudio(samples) {
      recording.append(samples);
      if (recording.length === recording.capacity) void microphone.stop();
      onGrowth();
    },
    onStop,
  }).catch((/** @type {unknown} */ cause) => {
    const { name, message } = /** @type {Error} */ (cause);
    throw new Error(MICROPHONE_PROBLEMS[name] ?? `The microphone failed: ${message}`, { cause });
  });
  const room = new Float32Array(60 * MAX_MICROPHONE_MINUTES * microphone.sampleRate);
  const recording = new Recording("Microphone", microphone.sampleRate, [room], 0);
  return { recording, stop: () => microphone.stop() };
}
