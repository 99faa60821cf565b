// A stream on a given engine and model. The page and the worklet each make their own.

import type { Samples, Settings, SpeechEvent, StreamOptions } from "./api.js";
import { type Engine, ENGINE_RATE, PROBABILITY_ONE, type Tenant } from "./engine.js";
import { checkRange, checkWhole, refuse } from "./errors.js";
import { Chunk, ENCODINGS } from "./samples.js";
import {
  changed,
  configureScorer,
  configureSegmenter,
  defaultSettings,
  type FullSettings,
  round,
} from "./settings.js";

export class EngineStream {
  readonly sampleRate: number;
  settings: FullSettings;
  speaking = false;
  /** Of all the chunks so far. */
  frames = 0;
  readonly #engine: Engine;
  readonly #tenant: Tenant;
  readonly #channels: number;
  readonly #encoding: StreamOptions["encoding"];
  readonly #onProbabilities: StreamOptions["onProbabilities"];
  readonly #values: number[] = [];
  readonly #secondLooks: number[] = [];

  constructor(engine: Engine, model: Uint8Array, options: Omit<StreamOptions, "model">) {
    const { sampleRate, channels = 1, encoding, onProbabilities, ...settings } = options;
    if (encoding !== undefined && !Object.hasOwn(ENCODINGS, encoding))
      refuse(`encoding must be one of ${Object.keys(ENCODINGS).join(", ")}`);
    this.sampleRate = checkWhole("sampleRate", sampleRate, 4000, 768000);
    this.#channels = checkWhole("channels", channels, 1, 64);
    this.#encoding = encoding;
    this.#onProbabilities = onProbabilities;
    this.#engine = engine;
    this.#tenant = engine.start(model, sampleRate, channels);
    this.settings = defaultSettings(engine);
    this.configure(settings);
  }

  get #at(): number {
    return this.#engine.enter(this.#tenant);
  }

  get probability(): number {
    return this.#engine.call.newest(this.#at) / PROBABILITY_ONE;
  }

  get asleep(): boolean {
    return !!this.#engine.call.asleep(this.#at);
  }

  get horizon(): number {
    return this.#engine.call.horizon(this.#at) / ENGINE_RATE;
  }

  push(samples: Samples): SpeechEvent[] {
    const chunk = new Chunk(this.#engine, samples, this.#channels, this.#encoding);
    const events: SpeechEvent[] = [];
    for (let start = 0; start < chunk.frames; start += chunk.blockFrames) {
      const frames = chunk.copyBlock(start);
      this.#segment(this.#engine.call.score(this.#at, frames, chunk.letter, chunk.planar), events);
    }
    this.frames += chunk.frames;
    return this.#report(events);
  }

  flush(): SpeechEvent[] {
    return this.#finish(0);
  }

  drop(seconds: number): SpeechEvent[] {
    const lost = round(checkRange("seconds", seconds, 0, 2 ** 32) * ENGINE_RATE);
    return lost ? this.#finish(lost) : [];
  }

  configure(changes: Settings): void {
    const settings = changed(this.settings, changes);
    configureSegmenter(this.#engine, this.#at, settings);
    try {
      configureScorer(this.#engine, this.#at, settings);
    } catch (error) {
      this.configure({}); // puts back what has been changed
      throw error;
    }
    this.settings = settings;
  }

  reset(): void {
    this.#engine.call.reset(this.#at);
    this.speaking = false;
  }

  #finish(lost: number): SpeechEvent[] {
    const { call } = this.#engine;
    const at = this.#at;
    const events: SpeechEvent[] = [];
    this.#segment(call.finish(at, lost || 1), events);
    const tail = call.tailSamples();
    const looks = lost ? 0 : call.end(at, !!this.#onProbabilities);
    for (const code of this.#engine.codes.subarray(0, looks))
      this.#secondLooks.push(code / PROBABILITY_ONE);
    this.#engine.collect(lost ? call.drop(at, tail + lost) : call.flush(at, looks, tail), events);
    return this.#report(events);
  }

  #segment(steps: number, events: SpeechEvent[]): void {
    const engine = this.#engine;
    if (steps) engine.collect(engine.call.segment(this.#at, steps), events);
    for (let i = 0; this.#onProbabilities && i < 2 * steps; i++)
      (i % 2 ? this.#secondLooks : this.#values).push((engine.codes[i] ?? 0) / PROBABILITY_ONE);
  }

  /** The callback comes last, because it may use the engine. */
  #report(events: SpeechEvent[]): SpeechEvent[] {
    for (const { kind } of events) this.speaking = kind === "start";
    const take = (values: number[]) => new Float32Array(values.splice(0));
    if (this.#secondLooks.length) {
      const secondLooks = take(this.#secondLooks);
      this.#onProbabilities?.(take(this.#values), secondLooks);
    }
    return events;
  }
}
