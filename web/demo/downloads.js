// The segments as a label file, and the speech alone as a WAV file.

/** @typedef {import("./stapes.js").Segment} Segment */

const PIECE_SECONDS = 20;

/** @param {Segment[]} segments */
export function labelFile(segments) {
  const lines = segments.map(
    ({ start, end }) => `${start.toFixed(3)}\t${end.toFixed(3)}\tspeech\n`,
  );
  return new Blob(lines, { type: "text/plain" });
}

/**
 * @param {number} bytes Of the samples.
 * @param {number} rate
 * @param {number} channels
 */
function wavHeader(bytes, rate, channels) {
  return new Blob([
    "RIFF",
    Uint32Array.of(36 + bytes),
    "WAVEfmt ",
    Uint32Array.of(16),
    Uint16Array.of(1, channels),
    Uint32Array.of(rate, 2 * rate * channels),
    Uint16Array.of(2 * channels, 16),
    "data",
    Uint32Array.of(bytes),
  ]);
}

/** @param {Float32Array[]} channels */
function interleave(channels) {
  const samples = new Int16Array(channels.length * (channels[0]?.length ?? 0));
  for (const [c, channel] of channels.entries()) {
    for (let i = 0; i < channel.length; i++) {
      const value = Math.round((channel[i] ?? 0) * 32768);
      samples[i * channels.length + c] = Math.min(Math.max(value, -32768), 32767);
    }
  }
  return samples;
}

/**
 * @param {import("./recording.js").Recording} recording
 * @param {Segment[]} segments
 */
export async function speechFile(recording, segments) {
  const pieces = [];
  let rested = performance.now();
  for (const { start, end } of segments) {
    for (let at = start; at < end; at += PIECE_SECONDS) {
      pieces.push(new Blob([interleave(recording.slice(at, Math.min(at + PIECE_SECONDS, end)))]));
      if (performance.now() - rested < 30) continue;
      await new Promise((resolve) => setTimeout(resolve));
      rested = performance.now();
    }
  }
  const samples = new Blob(pieces);
  const header = wavHeader(samples.size, recording.sampleRate, recording.channels.length);
  return new Blob([header, samples], { type: "audio/wav" });
}

/**
 * @param {Blob} file
 * @param {import("./recording.js").Recording} recording
 * @param {string} ending
 */
export function save(file, { name, doubt }, ending) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = name.replace(/\.\w+$/, "") + (doubt && ".unsure") + ending;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
