// Times the exports and Silero for benchmarks/web.py, which puts all that they need in a folder.
//   node bench.js FOLDER MODEL...

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import * as ort from "onnxruntime-web";

/** @typedef {typeof import("../src/api.js")} Stapes */
/** @typedef {() => Promise<unknown>} Job Takes all of the example. */

const ROUNDS = 9;
const STEP = 512;
const WINDOW = 64 + STEP;

const [folder = "", ...models] = process.argv.slice(2);
/** @param {string} name */
const read = (name) => new Uint8Array(readFileSync(join(folder, name)));

/** @param {Float32Array} audio */
const windows = (audio) =>
  Array.from({ length: (audio.length - WINDOW) / STEP + 1 }, (_, i) =>
    audio.subarray(i * STEP, i * STEP + WINDOW),
  );

/**
 * @param {Uint8Array} file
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
  const session = await ort.InferenceSession.create(read("silero_vad_16k_sequence.onnx"));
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

/**
 * The median processor seconds that each job took. They take turns, each for at least 0.05 s.
 * @param {Map<string, Job>} jobs
 */
async function time(jobs) {
  const times = new Map([...jobs.keys()].map((name) => [name, new Float64Array(ROUNDS)]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, job] of jobs) {
      const before = process.cpuUsage();
      let [runs, seconds] = [0, 0];
      for (; seconds < 0.05; runs++) {
        await job();
        const { user, system } = process.cpuUsage(before);
        seconds = (user + system) / 1e6;
      }
      times.get(name)?.set([seconds / runs], round);
    }
  }
  return Object.fromEntries([...times].map(([name, all]) => [name, all.sort()[ROUNDS >> 1]]));
}

ort.env.wasm.numThreads = 1;
const audio = new Float32Array(read("16000.raw").buffer);
const audio48 = new Float32Array(read("48000.raw").buffer);
const jobs = new Map([
  ["silero live", await sileroLive(read("silero_vad.onnx"), audio)],
  ["silero live16", await sileroLive(read("silero_vad_16k_op15.onnx"), audio)],
  ["silero whole", await sileroWhole(audio)],
]);
for (const name of models) {
  /** @type {unknown} */
  const loaded = await import(pathToFileURL(join(folder, name, "stapes.js")).href);
  const stapes = /** @type {Stapes} */ (loaded);
  jobs.set(`${name} live`, await stapesLive(stapes, audio, 16000));
  jobs.set(`${name} live48`, await stapesLive(stapes, audio48, 48000));
  jobs.set(`${name} whole`, () => stapes.detect(audio, { sampleRate: 16000 }));
}
const versions = `Node ${process.versions.node} with onnxruntime-web ${ort.env.versions.web}`;
console.log(JSON.stringify({ seconds: await time(jobs), versions }));
