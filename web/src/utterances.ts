// Cuts utterances out of live audio, as Python's UtteranceCutter does.

import type { Segment, SpeechEvent, Utterance } from "./api.js";
import { round } from "./settings.js";
import type { EngineStream } from "./stream.js";

/** Keeps only the audio that an utterance may still need. */
export class UtteranceCutter {
  readonly #stream: EngineStream;
  readonly #preRoll: number;
  readonly #kept: Float32Array[] = [];
  #firstKept = 0;
  #lastEnd = 0;
  #openSince: number | undefined;

  constructor(stream: EngineStream, preRollSeconds: number) {
    this.#stream = stream;
    this.#preRoll = this.#toFrames(preRollSeconds);
  }

  #toFrames(seconds: number): number {
    return round(seconds * this.#stream.sampleRate);
  }

  /** Takes a block that the stream has had, and its events. The block must not change after. */
  cut(block: Float32Array, events: SpeechEvent[]): Utterance[] {
    const finished = [];
    this.#kept.push(block);
    for (const { time } of events) {
      const start = this.#openSince;
      this.#openSince = start === undefined ? time : undefined;
      if (start !== undefined) finished.push(this.#utterance({ start, end: time }));
    }
    const needed = this.#toFrames(this.#openSince ?? this.#stream.horizon) - this.#preRoll;
    while (this.#kept[0] && this.#firstKept + this.#kept[0].length <= needed) {
      this.#firstKept += this.#kept[0].length;
      this.#kept.shift();
    }
    return finished;
  }

  #utterance(segment: Segment): Utterance {
    const { sampleRate, settings } = this.#stream;
    const first = this.#toFrames(segment.start);
    const end = this.#toFrames(segment.end);
    // The pre-roll never repeats the last utterance, nor passes the maximum length.
    const longest = this.#toFrames(settings.maxSegmentSeconds ?? Infinity);
    const start = Math.min(first, Math.max(first - this.#preRoll, this.#lastEnd, end - longest));
    const audio = new Float32Array(end - start);
    let at = this.#firstKept - start;
    for (const block of this.#kept) {
      if (at < audio.length)
        audio.set(block.subarray(Math.max(-at, 0), audio.length - at), Math.max(at, 0));
      at += block.length;
    }
    this.#lastEnd = end;
    return { start: start / sampleRate, end: end / sampleRate, audio, sampleRate, segment };
  }
}
