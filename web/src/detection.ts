// Streams that load their own engine and model, and whole recordings.

import type * as api from "./api.js";
import { type Engine, ENGINE_RATE, EVIDENCE_ONE, PROBABILITY_ONE } from "./engine.js";
import { checkRange, refuse } from "./errors.js";
import { loadEngine, loadModel, type Model } from "./loading.js";
import { changed, configureSegmenter, defaultSettings } from "./settings.js";
import { EngineStream } from "./stream.js";

type Options = Partial<api.StreamOptions>;

export class Stream extends EngineStream implements api.Stream {
  readonly model: Model;

  private constructor(engine?: Engine, model?: Model, options?: Options) {
    if (!engine || !model) refuse("use await Stream.create({ sampleRate })");
    super(engine, model.bytes, options as api.StreamOptions);
    this.model = model;
  }

  static async create({ model, ...options }: Options = {}): Promise<Stream> {
    const loaded = await loadModel(model);
    return new Stream((await loadEngine()).engine, loaded, options);
  }
}

function toSegments(events: api.SpeechEvent[]): api.Segment[] {
  let start = 0;
  return events.flatMap(({ kind, time }) => {
    if (kind === "end") return { start, end: time };
    start = time;
    return [];
  });
}

/** The samples of any audio, and a stream for them. */
async function open(audio: api.Samples | api.Recording, options: Options) {
  if (typeof options !== "object") refuse("options come as an object, such as { sampleRate }");
  if ((audio as Partial<api.Recording> | null)?.getChannelData) {
    const recording = audio as api.Recording;
    options = { ...options, sampleRate: recording.sampleRate };
    audio = Array.from({ length: recording.numberOfChannels }, (_, i) =>
      recording.getChannelData(i),
    );
  }
  const samples = audio as api.Samples;
  const planar = Array.isArray(samples) && ArrayBuffer.isView(samples[0]);
  const channels = options.channels ?? (planar ? samples.length : 1);
  return { samples, stream: await Stream.create({ ...options, channels }) };
}

export async function detect(
  audio: api.Samples | api.Recording,
  options: Options = {},
): Promise<api.Segment[]> {
  const { samples, stream } = await open(audio, options);
  return toSegments([...stream.push(samples), ...stream.flush()]);
}

export async function probabilities(
  audio: api.Samples | api.Recording,
  options: Options = {},
): Promise<api.Probabilities> {
  const [first, second]: [Float32Array[], Float32Array[]] = [[], []];
  const onProbabilities = (values: Float32Array, secondLooks: Float32Array) => {
    first.push(values);
    second.push(secondLooks);
  };
  const { samples, stream } = await open(audio, { ...options, onProbabilities });
  stream.push(samples);
  stream.flush();
  const join = (parts: Float32Array[]) => new Float32Array(parts.flatMap((part) => [...part]));
  return {
    values: join(first),
    secondLooks: join(second),
    model: stream.model,
    stepSeconds: stream.model.stepSeconds,
    duration: stream.frames / stream.sampleRate,
  };
}

export async function segment(
  { values, secondLooks, model, stepSeconds, duration }: api.Probabilities,
  settings: api.Settings = {},
): Promise<api.Segment[]> {
  const { engine } = await loadEngine();
  const { call, codes } = engine;
  const step = Math.round(checkRange("stepSeconds", stepSeconds, 0.001, 1000) * ENGINE_RATE);
  const samples = Math.floor(checkRange("duration", duration, 0, 2 ** 32) * ENGINE_RATE + 1e-6);
  if (settings.ignoreBelowDb || settings.sleep)
    refuse("ignoreBelowDb and sleep change the probabilities, so give them to probabilities()");
  const at = call.loneSegmenter(
    step,
    (secondLooks && model?.lagSteps) ?? 0,
    model?.secondLookWeight ?? 1,
    Math.round((model?.minEvidence ?? 0) * EVIDENCE_ONE),
  );
  const code = (value: unknown) =>
    Math.min(checkRange("a probability", value, 0, 1) * PROBABILITY_ONE, PROBABILITY_ONE - 1);
  const events: api.SpeechEvent[] = [];
  configureSegmenter(engine, at, changed(defaultSettings(engine), settings));
  for (let start = 0; start < values.length; start += codes.length / 2) {
    const steps = Math.min(codes.length / 2, values.length - start);
    for (let i = 0; i < steps; i++) {
      codes[2 * i] = code(values[start + i]);
      codes[2 * i + 1] = code((secondLooks ?? values)[start + i]);
    }
    engine.collect(call.segment(at, steps), events);
  }
  const tail = Math.min(Math.max(samples - step * values.length, 0), step - 1);
  const lastLooks = secondLooks?.slice(values.length, values.length + codes.length) ?? [];
  codes.set(lastLooks.map(code));
  engine.collect(call.flush(at, lastLooks.length, tail), events);
  return toSegments(events);
}
