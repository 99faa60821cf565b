// Measures size, and speed beside Silero in onnxruntime-web, and rewrites the table in docs/web.md.
//   npm run bench [-- --dry-run]
// `python` must have Stapes, which decodes the audio and writes the exports, and silero-vad.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";

import * as ort from "onnxruntime-web";

import { WEB } from "./package.js";

/** @typedef {typeof import("../src/api.js")} Stapes */
/** @typedef {() => Promise<unknown>} Job Takes all of the example. */

const ROUNDS = 15;
const STEP = 512;
const WINDOW = 64 + STEP;
const NAMES = ["base", "tiny", "nano"];

/** @param {string[]} args */
const python = (...args) => execFileSync("python", args, { maxBuffer: Infinity });

/** @param {number} rate */
function exampleAudio(rate) {
  const code = `import sys; from stapes.audio.reading import read_mono_float
sys.stdout.buffer.write(read_mono_float(sys.argv[1], ${rate}).tobytes())`;
  return new Float32Array(
    new Uint8Array(python("-c", code, join(WEB, "../examples/talk.mp3"))).buffer,
  );
}

/** @param {string} name */
function sileroFile(name) {
  const code = "import importlib.util as u; print(u.find_spec('silero_vad').origin)";
  return readFileSync(join(python("-c", code).toString().trim(), "../data", name));
}

/** @param {Float32Array} audio */
const windows = (audio) =>
  Array.from({ length: (audio.length - WINDOW) / STEP + 1 }, (_, i) =>
    audio.subarray(i * STEP, i * STEP + WINDOW),
  );

/**
 * @param {Buffer} file
 * @param {Float32Array} audio
 * @returns {Promise<Job>}
 */
async function sileroLive(file, audio) {
  const session = await ort.InferenceSession.create(file);
  const sr = new ort.Tensor("int64", BigInt64Array.of(16000n), []);
  const inputs = windows(audio).map((each) => new ort.Tensor(each, [1, WINDOW]));
  return async () => {
    /** @type {ort.Tensor} */
    let state = new ort.Tensor(new Float32Array(256), [2, 1, 128]);
    for (const input of inputs)
      state = /** @type {ort.Tensor} */ ((await session.run({ input, state, sr })).stateN);
  };
}

/**
 * @param {Float32Array} audio
 * @returns {Promise<Job>}
 */
async function sileroWhole(audio) {
  const session = await ort.InferenceSession.create(sileroFile("silero_vad_16k_sequence.onnx"));
  const rows = Float32Array.from(windows(audio).flatMap((each) => [...each]));
  const input = new ort.Tensor(rows, [rows.length / WINDOW, WINDOW]);
  const zeros = new ort.Tensor(new Float32Array(128), [1, 1, 128]);
  return () => session.run({ input, h: zeros, c: zeros });
}

/**
 * @param {Stapes} stapes
 * @param {Float32Array} audio
 * @param {number} sampleRate
 * @returns {Promise<Job>}
 */
async function stapesLive(stapes, audio, sampleRate) {
  const stream = await stapes.Stream.create({ sampleRate });
  const step = (STEP * sampleRate) / 16000;
  return () => {
    for (let at = 0; at < audio.length; at += step) stream.push(audio.subarray(at, at + step));
    return Promise.resolve(stream.flush());
  };
}

/** @param {string} name */
async function exported(name) {
  const folder = mkdtempSync(join(tmpdir(), "stapes-"));
  python("-m", "stapes", "export", "--format", "js", "--model", name, "--out", folder);
  const path = join(folder, "stapes.js");
  /** @type {unknown} */
  const stapes = await import(pathToFileURL(path).href);
  const file = readFileSync(path);
  rmSync(folder, { recursive: true });
  return { stapes: /** @type {Stapes} */ (stapes), file };
}

/**
 * The least CPU seconds that each job took. They take turns, each for at least 0.05 s.
 * @param {Job[]} jobs
 */
async function time(jobs) {
  /** @type {Map<Job, number>} */
  const best = new Map();
  for (let round = 0; round < ROUNDS; round++) {
    for (const job of jobs) {
      const before = process.cpuUsage();
      let [runs, seconds] = [0, 0];
      for (; seconds < 0.05; runs++) {
        await job();
        const { user, system } = process.cpuUsage(before);
        seconds = (user + system) / 1e6;
      }
      best.set(job, Math.min(best.get(job) ?? Infinity, seconds / runs));
    }
  }
  return best;
}

ort.env.wasm.numThreads = 1;
const [audio, audio48] = [exampleAudio(16000), exampleAudio(48000)];
const smallFile = sileroFile("silero_vad_16k_op15.onnx");
const peer = {
  live: [
    await sileroLive(sileroFile("silero_vad.onnx"), audio),
    await sileroLive(smallFile, audio),
  ],
  whole: await sileroWhole(audio),
};
const ours = [];
for (const name of NAMES) {
  const { stapes, file } = await exported(name);
  const [live, live48] = [
    await stapesLive(stapes, audio, 16000),
    await stapesLive(stapes, audio48, 48000),
  ];
  ours.push({ name, file, live, live48, whole: () => stapes.detect(audio, { sampleRate: 16000 }) });
}
const seconds = await time([
  ...peer.live,
  peer.whole,
  ...ours.flatMap((row) => [row.live, row.live48, row.whole]),
]);

/** @param {number} value */
const show = (value) => Number(value.toPrecision(3)).toLocaleString("en");
/** @param {Buffer[]} files */
const size = (...files) =>
  `${show(files.reduce((sum, file) => sum + gzipSync(file).length, 0) / 1000)} KB`;
/** @param {Job} job */
const speed = (job) => audio.length / 16000 / (seconds.get(job) ?? NaN);
/** @type {(job: Job, other: number) => string} */
const beside = (job, other) => `${show(speed(job))} (${(speed(job) / other).toFixed(0)}×)`;

const [live, whole] = [Math.max(...peer.live.map(speed)), speed(peer.whole)];
const runtime = readFileSync(
  join(WEB, "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"),
);
const table = [
  "| | Download, gzipped | Live | Whole recording | Live at 48 kHz |",
  "|---|--:|--:|--:|--:|",
  ...ours.map(
    (row) =>
      `| \`${row.name}\` | ${size(row.file)} | ${beside(row.live, live)} | ${beside(row.whole, whole)} | ${show(speed(row.live48))} |`,
  ),
  `| Silero | ${size(smallFile, runtime)} | ${show(live)} | ${show(whole)} | |`,
  "",
  `Measured in Node ${process.versions.node} with onnxruntime-web ${ort.env.versions.web}, on ${cpus()[0]?.model.trim()}.`,
].join("\n");
console.log(table);

if (!process.argv.includes("--dry-run")) {
  const page = join(WEB, "../docs/web.md");
  const text = readFileSync(page, "utf8");
  writeFileSync(page, text.replace(/(?<=<!-- figures -->\n)[^]*(?=<!-- end -->)/, `${table}\n`));
}
