// A file as a recording. Each error here has a message for the visitor.
//
// A browser decodes a file to bare samples. Without a word, it closes gaps, skips damage and may
// stop at the end of the first of several recordings. So what it gives is checked against the file.

import { Recording } from "./recording.js";

const MAX_FILE_BYTES = 1e9;
const MAX_FILE_MINUTES = 90;
export const LIMITS = `Audio or video, up to ${MAX_FILE_MINUTES} minutes and ${MAX_FILE_BYTES / 1e9} GB.`;

/** A browser decodes a whole file at once, so longer ones are kept at 16 kHz and not 48. */
const FULL_RATE_MINUTES = 10;
/** A healthy video's picture may outlast its sound by a few frames. */
const TOLERANCE_SECONDS = 0.25;
/** Float recorders go far past 1, but not as far as int16 values stored as floats. */
const WILDEST_SAMPLE = 256;
/** How WebM, MP4, Ogg and WAV files begin, read as Windows-1252. */
const OPENING = /^(?:.Eß£.{8}|....ftyp.{4}|OggS.{10})|WAVEfmt /s;

/**
 * What the browser's player makes of the file. This is quick, unlike decoding.
 * @param {Blob} file
 */
async function probe(file) {
  const player = document.createElement("video");
  const url = URL.createObjectURL(file);
  /** @param {"onloadedmetadata" | "onseeked"} handler */
  const until = (handler) =>
    new Promise((resolve) => {
      player[handler] = player.onerror = resolve;
      setTimeout(resolve, 10_000); // a phone may load no media until it is played
    });
  Object.assign(player, { preload: "metadata", src: url });
  await until("onloadedmetadata");
  const known = player.error?.code !== MediaError.MEDIA_ERR_SRC_NOT_SUPPORTED;
  // A file written live states no length, but the player learns it by going to the end.
  if (player.duration === Infinity && player.seekable.length) {
    player.currentTime = 1e7;
    await until("onseeked");
  }
  URL.revokeObjectURL(url);
  const seconds = Number.isFinite(player.duration) ? player.duration : NaN;
  return { known, seconds, broken: known && Boolean(player.error) };
}

/**
 * Whether the file's opening comes again. An Ogg file's first pages have it once for each track.
 * @param {Uint8Array} bytes
 */
function isJoined(bytes) {
  const match = OPENING.exec(new TextDecoder("windows-1252").decode(bytes.subarray(0, 16)));
  if (!match) return false;
  const opening = bytes.subarray(match.index, match.index + match[0].length);
  const key = opening.findIndex((byte) => byte > 0x40); // zeros are too common to search for
  for (let at = 1024; (at = bytes.indexOf(opening[key] ?? 0, at + 1)) > 0;) {
    if (opening.every((byte, i) => bytes[at - key + i] === byte)) return true;
  }
  return false;
}

/**
 * Clips to full scale, as the stapes command does. Returns false if the samples are not audio.
 * @param {Float32Array} samples
 */
function clip(samples) {
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i] ?? 0;
    if (!(Math.abs(sample) <= WILDEST_SAMPLE)) return false;
    if (Math.abs(sample) > 1) samples[i] = Math.sign(sample);
  }
  return true;
}

/** @param {File} file */
export async function readFile(file) {
  /** @param {string} why */
  const refusal = (why) => new Error(`“${file.name}” ${why}`);
  const tooMuch = "which is this page's limit. Try the stapes command.";
  const tooLong = refusal(`is longer than ${MAX_FILE_MINUTES} minutes, ${tooMuch}`);
  if (!file.size) throw refusal("is empty.");
  if (file.size > MAX_FILE_BYTES)
    throw refusal(`is larger than ${MAX_FILE_BYTES / 1e9} GB, ${tooMuch}`);
  const { known, seconds, broken } = await probe(file);
  if (seconds > 60 * MAX_FILE_MINUTES) throw tooLong;

  const bytes = await file.arrayBuffer();
  const joined = isJoined(new Uint8Array(bytes));
  const long = seconds > 60 * FULL_RATE_MINUTES || (!seconds && file.size > 5e6);
  const decoder = new OfflineAudioContext(1, 1, long ? 16000 : 48000);
  const audio = await decoder.decodeAudioData(bytes).catch(() => {
    throw refusal(
      known
        ? `has no sound that this browser can decode. The sound may be missing, in a format that the browser lacks, ${long ? "too long for this device's memory, " : ""}or damaged.`
        : "is not in a format that this browser reads. The stapes command reads more formats.",
    );
  });
  if (audio.duration > 60 * MAX_FILE_MINUTES) throw tooLong;
  const channels = Array.from({ length: audio.numberOfChannels }, (_, i) =>
    audio.getChannelData(i),
  );
  if (!channels.every(clip)) throw refusal("holds numbers far outside the range of audio.");

  const recording = new Recording(file.name, audio.sampleRate, channels);
  const missing = seconds - audio.duration;
  if (joined) recording.doubt = "It is several recordings joined, and some may be left out here.";
  else if (missing > TOLERANCE_SECONDS)
    recording.doubt = `The browser found ${missing.toFixed(1)} s less sound than the file's length. If the sound starts late, has a gap or is damaged, times here are early or speech is left out.`;
  else if (broken) recording.doubt = "It is damaged, and some of it may be left out here.";
  return recording;
}

export async function readExample() {
  const response = await fetch("example.mp3").catch(() => undefined);
  if (!response?.ok)
    throw new Error("The example did not load. Check your connection and try again.");
  return readFile(new File([await response.blob()], "Example"));
}
