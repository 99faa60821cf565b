// What `npm pack` gives, installed in a new project: in Node, and in a browser through Vite.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import * as vite from "vite";

import { WEB, writeFolder } from "../scripts/package.js";
import { exampleSamples, inFirefox, newPage, scratch, testInBoth } from "./support.js";

const root = join(scratch, "project");
const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" });
writeFolder(
  root,
  new Map([
    ["package.json", '{"type": "module"}'],
    ["index.html", '<script type="module" src="main.js"></script>'],
    ["main.js", 'import * as stapes from "stapes"; window.stapes = stapes;'],
    ["public/audio.raw", Buffer.from(exampleSamples(48000).buffer)],
  ]),
);
run(WEB, "npm", "pack", "--silent", "--pack-destination", scratch);
const tarball = readdirSync(scratch).find((name) => name.endsWith(".tgz"));
run(root, "npm", "install", "--offline", "--no-audit", join(scratch, tarball));

const program = `import { detect } from "stapes"; import { readFileSync } from "node:fs";
  const audio = new Float32Array(readFileSync("public/audio.raw").buffer);
  console.log(JSON.stringify(await detect(audio, { sampleRate: 48000, model: "tiny" })));`;
const inNode = JSON.parse(run(root, "node", "--input-type=module", "-e", program));

const config = { root, configFile: false, logLevel: "warn", server: { host: "127.0.0.1" } };
await vite.build(config);

async function visit(t, server) {
  const page = await newPage(t, inFirefox(t) ? {} : { permissions: ["microphone"] });
  t.after(() => server.close());
  await page.goto(server.resolvedUrls.local[0]);
  await page.waitForFunction(() => window.stapes);
  return page;
}

const detectInPage = async () => {
  const audio = new Float32Array(await (await fetch("audio.raw")).arrayBuffer());
  return window.stapes.detect(audio, { sampleRate: 48000, model: "tiny" });
};

test("it brings no other package", () => {
  assert.deepEqual(
    readdirSync(join(root, "node_modules")).filter((name) => name[0] !== "."),
    ["stapes"],
  );
  assert.ok(inNode.length >= 3);
});

test("Vite's development server gives Node's segments", async (t) => {
  const page = await visit(t, await (await vite.createServer(config)).listen());
  assert.deepEqual(await page.evaluate(detectInPage), inNode);
});

testInBoth("Vite's build gives Node's segments", async (t) => {
  const page = await visit(t, await vite.preview(config));
  assert.deepEqual(await page.evaluate(detectInPage), inNode);
});

test("listen gives the segments of detect, with their audio", async (t) => {
  const page = await visit(t, await vite.preview(config));
  const heard = await page.evaluate(async () => {
    const [audio, events, utterances] = [[], [], []];
    const settings = { maxSegmentSeconds: 2 };
    const { promise: enough, resolve } = Promise.withResolvers();
    let stops = 0;
    const microphone = await window.stapes.listen({
      ...settings,
      onAudio: (samples) => audio.push(...samples),
      onEvent: (event) => events.push(event) >= 5 && event.kind === "start" && resolve(),
      onUtterance: (utterance) => utterances.push(utterance),
      onStop: () => stops++,
    });
    await enough;
    await Promise.all([microphone.stop(), microphone.stop()]);
    const { sampleRate } = microphone;
    const frame = (seconds) => Math.round(seconds * sampleRate);
    return {
      stops,
      events,
      segments: await window.stapes.detect(new Float32Array(audio), { sampleRate, ...settings }),
      utterances: utterances.map(({ audio: own, ...rest }) => ({
        ...rest,
        exact: own.join() === audio.slice(frame(rest.start), frame(rest.end)).join(),
      })),
    };
  });

  assert.equal(heard.stops, 1);
  assert.deepEqual(
    heard.utterances.map(({ segment }) => segment),
    heard.segments,
  );
  assert.deepEqual(
    heard.events.map(({ time }) => time),
    heard.segments.flatMap(Object.values),
  );
  let lastEnd = 0;
  for (const { start, end, segment, exact } of heard.utterances) {
    assert.ok(exact);
    assert.ok(Math.abs(start - Math.max(segment.start - 0.2, lastEnd, end - 2)) < 1e-4);
    lastEnd = end;
  }
  assert.ok(heard.utterances.some(({ start, segment }) => start < segment.start - 0.01));
});

testInBoth("listen leaves a borrowed stream open, and releases its own", async (t) => {
  const page = await visit(t, await vite.preview(config));
  const states = await page.evaluate(async () => {
    const { listen } = window.stapes;
    const opened = [];
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
      opened.push(await open(wanted));
      return opened.at(-1);
    };
    const input = await navigator.mediaDevices.getUserMedia({ audio: true });
    await (await listen({ input })).stop();
    await (await listen({})).stop();
    const refusal = await listen({ startThreshold: 2 }).catch((error) => error.name);
    return [refusal, ...opened.map((stream) => stream.getTracks()[0].readyState)];
  });
  assert.deepEqual(states, ["StapesError", "live", "ended"]);
});

testInBoth("listen's clock runs on while the track is muted", async (t) => {
  const page = await visit(t, await vite.preview(config));
  await page.evaluate(async () => {
    const input = await navigator.mediaDevices.getUserMedia({ audio: true });
    const [track] = input.getTracks();
    window.silent = 0;
    const onAudio = (samples) => {
      if (samples.some(Boolean)) track.enabled = false;
      else if (!track.enabled) window.silent += samples.length;
    };
    await window.stapes.listen({ input, onAudio });
  });
  await page.waitForFunction(() => window.silent > 48000);
});

test("listen hears a remote WebRTC stream that nothing else plays", async (t) => {
  const page = await visit(t, await vite.preview(config));
  await page.evaluate(async () => {
    const [near, far] = [new RTCPeerConnection(), new RTCPeerConnection()];
    const { promise: described, resolve } = Promise.withResolvers();
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.onicecandidate = async ({ candidate }) => {
        await described;
        if (candidate?.address === "127.0.0.1") await to.addIceCandidate(candidate);
      };
    }
    const sent = await navigator.mediaDevices.getUserMedia({ audio: true });
    near.addTrack(sent.getTracks()[0]);
    const offer = await near.createOffer();
    await far.setRemoteDescription(offer);
    const answer = await far.createAnswer();
    await Promise.all([near.setLocalDescription(offer), far.setLocalDescription(answer)]);
    await near.setRemoteDescription(answer);
    resolve();
    const input = new MediaStream([far.getReceivers()[0].track]);
    window.call = [near, far];
    await window.stapes.listen({ input, onEvent: () => (window.heard = true) });
  });
  await page.waitForFunction(() => window.heard);
});
