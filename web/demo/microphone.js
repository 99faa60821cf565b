// The microphone as a recording. Each error here has a message for the visitor.

import { Recording } from "./recording.js";
import { listen } from "./stapes.js";

export const MAX_MICROPHONE_MINUTES = 10;

/** @type {Record<string, string>} */
const MICROPHONE_PROBLEMS = {
  NotAllowedError:
    "The microphone was refused. Allow it in this site's settings and try again, or open a file.",
  NotFoundError: "No microphone was found. Plug one in and try again, or open a file.",
  NotReadableError: "The microphone would not start. Another program may be using it.",
};

/**
 * The recording grows until `stop` is called, the device goes away, or it is full.
 * @param {import("./stapes.js").Model | undefined} model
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
