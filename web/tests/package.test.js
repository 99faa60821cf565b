// The package in Node. tests/export/test_js_export.py compares its results with Python's.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { MODELS, packageFiles, writeFolder } from "../scripts/package.js";
import { exampleSamples, scratch } from "./support.js";

const folder = join(scratch, "package");
writeFolder(folder, packageFiles().set("package.json", '{"type": "module"}'));
const { detect, listen, loadModel, modelNames, probabilities, segment, StapesError, Stream } =
  await import(pathToFileURL(join(folder, "stapes.js")));

const sampleRate = 44100;
const audio = exampleSamples(sampleRate);
const expected = await detect(audio, { sampleRate });
const times = (events) => events.map(({ time }) => time);
const refusal = (pattern) => (error) => error instanceof StapesError && pattern.test(error.message);

test("a stream gives the times of detect, and a refused chunk changes nothing", async () => {
  const stream = await Stream.create({ sampleRate });
  const events = stream.push(audio.subarray(0, 100_001));
  for (const [at, bad] of [
    [0, NaN],
    [50_000, Infinity],
    [99_999, 9],
  ]) {
    const spoiled = audio.slice(0, 100_000);
    spoiled[at] = bad;
    assert.throws(() => stream.push(spoiled), refusal(/from -1 to 1/));
  }
  events.push(...stream.push(audio.subarray(100_001)), ...stream.flush());
  assert.ok(expected.length >= 3);
  assert.deepEqual(
    times(events),
    expected.flatMap(({ start, end }) => [start, end]),
  );
});

test("channels may come as arrays or as an AudioBuffer, and speech in any counts", async () => {
  const channels = [new Float32Array(audio.length), audio];
  const buffer = { sampleRate, numberOfChannels: 2, getChannelData: (i) => channels[i] };
  const interleaved = new Float32Array(2 * audio.length).map((_, i) => channels[i % 2][i >> 1]);
  const found = await detect(interleaved, { sampleRate, channels: 2 });
  assert.equal(found.length, expected.length);
  assert.deepEqual(await detect(channels, { sampleRate }), found);
  assert.deepEqual(await detect(buffer), found);
});

test("arrays from another realm, as under Jest, are taken", async () => {
  const foreign = runInNewContext("new Float32Array(audio)", { audio });
  assert.deepEqual(await detect(foreign, { sampleRate }), expected);
});

test("segment gives what detect gives, also where speech runs to the end", async () => {
  const cut = audio.subarray(0, Math.round((expected[1].end - 0.5) * sampleRate) + 1);
  for (const model of modelNames) {
    const scored = await probabilities(cut, { sampleRate, model });
    for (const settings of [{}, { startThreshold: 0.8, minSilenceSeconds: 0.03 }]) {
      const direct = await detect(cut, { sampleRate, model, ...settings });
      assert.deepEqual(await segment(scored, settings), direct);
    }
  }
});

test("segment and detect agree on a doubtful sound that the audio cuts off", async () => {
  const counts = new Set();
  for (let seconds = 0.1; seconds < 0.6; seconds += 0.05) {
    const cut = audio.subarray(0, Math.round((expected[0].start + seconds) * sampleRate));
    const options = { sampleRate, model: "small" };
    const scored = await probabilities(cut, options);
    for (const minEvidence of [0.3, 1, 3]) {
      const found = await detect(cut, { ...options, minEvidence });
      assert.deepEqual(await segment(scored, { minEvidence }), found);
      counts.add(found.length);
    }
  }
  assert.ok(counts.has(0) && counts.has(1));
});

test("ignoreBelowDb reaches stored scores through probabilities alone", async () => {
  const mixed = Float32Array.from([...audio, ...audio.map((sample) => sample / 60)]);
  const options = { sampleRate, ignoreBelowDb: 20 };
  const scored = await probabilities(mixed, options);
  const found = await segment(scored);
  assert.deepEqual(found, await detect(mixed, options));
  assert.ok(found.length < (await detect(mixed, { sampleRate })).length);
  await assert.rejects(segment(scored, { ignoreBelowDb: 20 }), refusal(/to probabilities/));
});

test("refused settings change nothing", async () => {
  const stream = await Stream.create({ sampleRate });
  assert.throws(() => stream.configure({ padSeconds: 0.4, ignoreBelowDb: 0 }), refusal(/ignore/));
  const events = [...stream.push(audio), ...stream.flush()];
  assert.deepEqual(times(events), expected.flatMap(Object.values));
});

test("no audio gives no segments", async () => {
  assert.deepEqual(await detect(new Int16Array(), { sampleRate }), []);
});

test("a model loads from a name, a path, a URL or bytes", async () => {
  const path = join(MODELS, "kilo-2k.stapes");
  const bytes = readFileSync(path);
  const shifted = Uint8Array.of(0, ...bytes).subarray(1);
  const wanted = await detect(audio, { sampleRate, model: "kilo-2k" });
  const loaded = await loadModel(shifted);
  const sources = [
    "KILO-2K",
    path,
    pathToFileURL(path),
    bytes,
    new Blob([bytes]),
    shifted.slice().buffer,
  ];
  shifted.fill(0);
  for (const model of [...sources, loaded])
    assert.deepEqual(await detect(audio, { sampleRate, model }), wanted);
  assert.equal(loaded.byteLength, bytes.length);
  assert.equal(modelNames[0], "base");
});

test("a bad model is refused, and harms no stream", async () => {
  const stream = await Stream.create({ sampleRate });
  const events = stream.push(audio.subarray(0, 200_000));
  const bytes = readFileSync(join(MODELS, "tiny.stapes"));
  for (const [model, pattern] of [
    [bytes.subarray(0, 500), /cut short/],
    [bytes.map((byte, i) => byte ^ (i === 500)), /corrupt/],
    [Buffer.concat([bytes], 5e6), /too large/],
    [Buffer.from("<!doctype html><title>Not found</title>"), /not a Stapes model/],
    [new Uint8Array(), /not a Stapes model|cut short/],
    ["huge", /neither a file nor an included model \(base, /],
    ["missing.stapes", /cannot read the model missing.stapes/],
    [7, /a model is/],
  ])
    await assert.rejects(loadModel(model), refusal(pattern));
  events.push(...stream.push(audio.subarray(200_000)), ...stream.flush());
  assert.deepEqual(
    times(events),
    expected.flatMap(({ start, end }) => [start, end]),
  );
});

test("bad options are refused by name", async () => {
  for (const [options, pattern] of [
    [{ sampleRate: undefined }, /sampleRate must be a number from 4000/],
    [{ sampleRate: 44.1 }, /sampleRate/],
    [{ sampleRate: 16000.5 }, /whole/],
    [{ sampleRate: "16000" }, /not "16000"/],
    [{ channels: 0 }, /channels/],
    [{ encoding: "mp3" }, /encoding must be one of/],
    [{ threshold: 0.5 }, /"threshold" is no option.*startThreshold/],
    [{ startThreshold: 50 }, /startThreshold/],
    [{ endThreshold: 0.9 }, /endThreshold/],
    [{ padSeconds: NaN }, /padSeconds/],
    [{ padEndSeconds: -1 }, /padEndSeconds/],
    [{ sleep: "no" }, /sleep must be true or false/],
    [{ sleep: true, model: "kilo-2k" }, /sleep needs a streaming model/],
    [{ minEvidence: 61 }, /minEvidence/],
    [{ ignoreBelowDb: -25 }, /ignoreBelowDb must be a number from 1/],
    [{ ignoreBelowDb: 25, model: "kilo-2k" }, /needs a streaming model/],
    [{ maxSegmentSeconds: 0 }, /maxSegmentSeconds must be at least/],
  ])
    await assert.rejects(Stream.create({ sampleRate, ...options }), refusal(pattern));
  await assert.rejects(detect(audio, sampleRate), refusal(/options come as an object/));
  await assert.rejects(listen({}), refusal(/needs a browser/));
  assert.throws(() => new Stream({ sampleRate }), refusal(/Stream.create/));
});

test("bad chunks are refused", async () => {
  const stream = await Stream.create({ sampleRate, channels: 2 });
  for (const [chunk, pattern] of [
    [undefined, /Int16Array or a Float32Array/],
    [[0.1, 0.2], /Int16Array or a Float32Array/],
    [new Float64Array(2), /Int16Array or a Float32Array/],
    [Buffer.alloc(8), /bytes with an encoding/],
    [new Int16Array(3), /multiple of 2/],
    [[audio], /got 1 arrays, but channels is 2/],
    [[audio, audio.subarray(1)], /differ/],
  ])
    assert.throws(() => stream.push(chunk), refusal(pattern));
});

test("memory stays flat over an hour, and over thousands of streams", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const used = () => {
    collect();
    collect();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  const stream = await Stream.create({ sampleRate, model: "tiny" });
  const before = used();
  let events = 0;
  while (stream.horizon < 3600) {
    for (let at = 0; at < audio.length; at += 1024)
      events += stream.push(audio.subarray(at, at + 1024)).length;
    for (let i = 0; i < 10; i++) await Stream.create({ sampleRate });
  }
  assert.ok(events > 500);
  assert.ok(used() - before < 1e6, `grew by ${used() - before} bytes`);
});
