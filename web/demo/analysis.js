// One model's probabilities for a recording, worked out a little at a time.

import { Stream } from "./stapes.js";

const SLICE_SECONDS = 2;

export class Analysis {
  /** Seconds that the stream has had. */
  heard = 0;
  finished = false;
  #steps = 0;
  #values;
  /** @type {Stream | undefined} */
  #stream;

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {import("./stapes.js").Model} model
   */
  constructor(recording, model) {
    this.recording = recording;
    this.model = model;
    this.#values = new Float32Array(
      recording.capacity / recording.sampleRate / model.stepSeconds + 1,
    );
  }

  /** @returns {import("./stapes.js").Probabilities} */
  get probabilities() {
    const { stepSeconds } = this.model;
    const duration = this.finished ? this.heard : this.#steps * stepSeconds;
    return { values: this.#values.subarray(0, this.#steps), stepSeconds, duration };
  }

  get liveProbability() {
    return this.#stream?.probability ?? 0;
  }

  /**
   * Moves towards `seconds` for at most `milliseconds`, so that the page keeps answering.
   * @param {number} seconds
   * @param {boolean} isEnd Whether no audio follows.
   * @param {number} milliseconds
   */
  async advance(seconds, isEnd, milliseconds) {
    const { recording, model } = this;
    this.#stream ??= await Stream.create({
      model,
      sampleRate: recording.sampleRate,
      channels: recording.channels.length,
      onProbabilities: (values) => {
        this.#values.set(values, this.#steps);
        this.#steps += values.length;
      },
    });
    const deadline = performance.now() + milliseconds;
    while (this.heard < seconds && performance.now() < deadline) {
      const next = Math.min(seconds, this.heard + SLICE_SECONDS);
      this.#stream.push(recording.slice(this.heard, next));
      recording.measureUpTo((this.heard = next));
    }
    if (isEnd && this.heard >= seconds && !this.finished) {
      this.#stream.flush();
      this.finished = true;
    }
  }
}
