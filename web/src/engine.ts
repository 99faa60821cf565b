// One WebAssembly instance serves every stream. Its arena holds one model and one state, and the
// other states wait in ordinary arrays. So a stream needs no clean-up, and there may be any number.

import type { SpeechEvent } from "./api.js";

export const ENGINE_RATE = 16000;
export const PROBABILITY_ONE = 65536;
export const EVIDENCE_ONE = 1000;
/** The engine may read, but does not use, a few bytes past a model or a state. */
const SLACK = 64;
const PAGE = 65536;

/** engine/exports.c. `at` is the address of a stream or a segmenter. */
interface Exports {
  memory: WebAssembly.Memory;
  arena(): number;
  /** Where `narrow` and `score` read a block of audio. */
  audioAt(): number;
  /** Where `score` and `finish` write two probabilities a step, and `segment` reads them. */
  codesAt(): number;
  blockSteps(): number;
  blockFrames(frameBytes: number): number;
  /** Checks the model in the arena, for the next nine. Returns 0, or the address of a complaint. */
  load(size: number): number;
  stepSamples(): number;
  settledSteps(): number;
  parameters(): number;
  lagSteps(): number;
  secondLookWeight(): number;
  minEvidence(): number;
  isWindow(): number;
  streamSize(rate: number, channels: number): number;
  streamStart(at: number, rate: number, channels: number): void;
  /** Returns 0 if the model can. */
  configureScorer(at: number, ignoreBelowDb: number, sleep: boolean): number;
  reset(at: number): void;
  /** Turns the block's floats to int16. Returns 0 if any is past the limit or is not a number. */
  narrow(samples: number, limit: number): number;
  /** These two return a count of steps. */
  score(at: number, frames: number, type: number, planar: boolean): number;
  finish(at: number, lostSamples: number): number;
  /**
   * After `finish`, forgets the audio. First it writes the last second looks, which hear silence
   * next, if they are asked for or the segmenter needs them. Returns their count, for `flush`.
   */
  end(at: number, look: boolean): number;
  /** The samples after the last whole step, at the last `finish`. */
  tailSamples(): number;
  asleep(at: number): number;
  newest(at: number): number;
  /** The start threshold, the least speech and silence, and the two pads. */
  defaultSetting(index: number): number;
  loneSegmenter(stepSamples: number, lagSteps: number, weight: number, evidence: number): number;
  /** Returns 0 if it takes them. */
  configure(at: number, ...settings: number[]): number;
  /** These three return a count of events. */
  segment(at: number, steps: number): number;
  flush(at: number, lastLooks: number, tailSamples: number): number;
  drop(at: number, samples: number): number;
  horizon(at: number): number;
  eventKind(index: number): number;
  eventSample(index: number): number;
}

/** What a stream keeps in the arena. */
export interface Tenant {
  model: Uint8Array;
  state: Uint8Array;
  at: number;
}

export class Engine {
  readonly call: Exports;
  /** Views of all memory. They are replaced when it grows. */
  bytes!: Uint8Array;
  shorts!: Int16Array;
  floats!: Float32Array;
  codes!: Uint16Array;
  #model: Uint8Array | undefined;
  #tenant: Tenant | undefined;

  constructor(instance: WebAssembly.Instance) {
    this.call = instance.exports as unknown as Exports;
    this.#reserve(0);
  }

  #reserve(end: number): void {
    const { memory } = this.call;
    memory.grow(Math.max(0, Math.ceil((end + SLACK - memory.buffer.byteLength) / PAGE)));
    this.bytes = new Uint8Array(memory.buffer);
    this.shorts = new Int16Array(memory.buffer);
    this.floats = new Float32Array(memory.buffer);
    this.codes = new Uint16Array(memory.buffer, this.call.codesAt(), 2 * this.call.blockSteps());
  }

  #vacateFor(model: Uint8Array): void {
    const old = this.#tenant;
    old?.state.set(this.bytes.subarray(old.at, old.at + old.state.length));
    this.#tenant = undefined;
    if (model !== this.#model) this.bytes.set((this.#model = model), this.call.arena());
  }

  /** Returns what is wrong with the model, or "". */
  load(model: Uint8Array): string {
    this.#reserve(this.call.arena() + model.length);
    this.#vacateFor(model);
    const at = this.call.load(model.length);
    return at ? String.fromCharCode(...this.bytes.subarray(at, this.bytes.indexOf(0, at))) : "";
  }

  start(model: Uint8Array, rate: number, channels: number): Tenant {
    this.load(model);
    const at = (this.call.arena() + model.length + SLACK) & -16;
    const state = new Uint8Array(this.call.streamSize(rate, channels));
    this.#reserve(at + state.length);
    this.call.streamStart(at, rate, channels);
    return (this.#tenant = { model, state, at });
  }

  /** Puts a stream in the arena, and returns its address. */
  enter(tenant: Tenant): number {
    if (tenant !== this.#tenant) {
      this.#vacateFor(tenant.model);
      this.bytes.set(tenant.state, tenant.at);
      this.#tenant = tenant;
    }
    return tenant.at;
  }

  /** Moves the last call's events to `events`. */
  collect(count: number, events: SpeechEvent[]): void {
    for (let i = 0; i < count; i++) {
      const kind = this.call.eventKind(i) ? "end" : "start";
      events.push({ kind, time: this.call.eventSample(i) / ENGINE_RATE });
    }
  }
}
