// Runs jobs from test_js_export.py through an export: node run_javascript.mjs STAPES_JS JOBS_JSON
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const stapes = await import(pathToFileURL(process.argv[2]));
const TYPES = { int16: Int16Array, float32: Float32Array, uint8: Uint8Array };

// Every stream is alive at once and they take turns, as on a server.
const runs = [];
for (const { options, audio, type, actions } of JSON.parse(readFileSync(process.argv[3]))) {
  const samples = new TYPES[type](new Uint8Array(readFileSync(audio)).buffer);
  const result = { settled: [], states: [] };
  const onProbabilities = (values) => result.settled.push(...values);
  const stream = await stapes.Stream.create({ ...options, onProbabilities });
  runs.push({ stream, samples, actions, result });
}
while (runs.some(({ actions }) => actions.length)) {
  for (const { stream, samples, actions, result } of runs.filter(({ actions }) => actions.length)) {
    const [method, ...args] = actions.shift();
    const events = stream[method](method === "push" ? samples.subarray(...args) : args[0]) ?? [];
    const pairs = events.map(({ kind, time }) => [kind, time]);
    result.states.push([pairs, stream.probability, stream.speaking, stream.asleep, stream.horizon]);
  }
}
console.log(JSON.stringify(runs.map(({ result }) => result)));
