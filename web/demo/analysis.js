// One model's probabilities and segments for a recording, worked out a little at a time.

import { segment, Stream } from "./stapes.js";

/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {import("./stapes.js").Model} Model */
/** @typedef {import("./stapes.js").Settings} Settings */

const SLICE_SECONDS = 15;
/** The most work between two frames, so that the page keeps answering. */
const WORK_MILLISECONDS = 25;

export class Analysis {
  /** Seconds that the stream has had. */
  heard = 0;
  finished = false;
  /** @type {import("./stapes.js").Segment[]} */
  segments = [];
  #steps = 0;
  #looks = 0;
  #values;
  #secondLooks;
  #ignoreBelowDb;
  /** What the segments were made from. */
  #basis = "";
  /** @type {Stream | undefined} */
  #stream;

  /**
   * @param {Recording} recording
   * @param {Model} model
   * @param {Settings} settings
   */
  constructor(recording, model, { ignoreBelowDb }) {
    this.recording = recording;
    this.model = model;
    this.#values = new Float32Array(
      recording.capacity / recording.sampleRate / model.stepSeconds + 1,
    );
    this.#secondLooks = new Float32Array(this.#values.length + model.lagSteps);
    this.#ignoreBelowDb = ignoreBelowDb;
  }

  /**
   * Whether these would give the same probabilities.
   * @param {Recording} recording
   * @param {Model} model
   * @param {Settings} settings
   */
  serves(recording, model, { ignoreBelowDb }) {
    return (
      recording === this.recording && model === this.model && ignoreBelowDb === this.#ignoreBelowDb
    );
  }

  /** @returns {import("./stapes.js").Probabilities} */
  get probabilities() {
    const { stepSeconds } = this.model;
    const duration = this.finished ? this.heard : this.#steps * stepSeconds;
    const values = this.#values.subarray(0, this.#steps);
    const secondLooks = this.#secondLooks.subarray(0, this.#looks);
    return { values, secondLooks, model: this.model, stepSeconds, duration };
  }

  get defaults() {
    return this.#stream && { ...this.#stream.settings, minEvidence: this.model.minEvidence };
  }

  get liveProbability() {
    return this.#stream?.probability ?? 0;
  }

  /**
   * Moves towards `seconds`.
   * @param {number} seconds
   * @param {boolean} isEnd Whether no audio follows.
   * @param {Settings} settings
   */
  async advance(seconds, isEnd, { ignoreBelowDb, ...settings }) {
    const { recording, model } = this;
    this.#stream ??= await Stream.create({
      model,
      sampleRate: recording.sampleRate,
      channels: recording.channels.length || 1,
      ignoreBelowDb,
      onProbabilities: (values, secondLooks) => {
        this.#secondLooks.set(secondLooks, this.#looks);
        this.#looks += secondLooks.length;
        this.#values.set(values, this.#steps);
        this.#steps += values.length;
      },
    });
    const deadline = performance.now() + WORK_MILLISECONDS;
    while (this.heard < seconds && performance.now() < deadline) {
      const next = Math.min(seconds, this.heard + SLICE_SECONDS);
      this.#stream.push(recording.slice(this.heard, next));
      recording.measureUpTo((this.heard = next));
    }
    if (isEnd && this.heard >= seconds && !this.finished) {
      this.#stream.flush();
      this.finished = true;
    }
    const basis = JSON.stringify([this.heard, this.finished, settings]);
    if (basis !== this.#basis) this.segments = await segment(this.probabilities, settings);
    this.#basis = basis;
  }
}
