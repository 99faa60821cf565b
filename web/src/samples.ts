// Checks a chunk, and copies it into the engine a block at a time.

import type { AudioOptions, Samples } from "./api.js";
import type { Engine } from "./engine.js";
import { refuse } from "./errors.js";

/** Floats past 1 are clipped up to here. Beyond it, they are taken to be on the wrong scale. */
const FLOAT_LIMIT = 8;

/** The engine's letter for a type of sample, and the bytes in one. Floats reach it as int16. */
type Type = readonly [letter: number, width: number];
const type = (letter: string, width: number): Type => [letter.charCodeAt(0), width];

export const ENCODINGS = {
  pcm16: type("h", 2),
  float32: type("h", 4),
  mulaw: type("u", 1),
  alaw: type("a", 1),
};

type Plane = Int16Array | Float32Array | Uint8Array;

/** A typed array's class, also if it comes from another frame or a test runner's sandbox. */
const classOf = (value: unknown) => (value as Partial<Plane> | null)?.[Symbol.toStringTag];

export class Chunk {
  readonly frames: number;
  readonly blockFrames: number;
  readonly letter: number;
  readonly planar: boolean;
  readonly #float: boolean;
  readonly #channels: number;
  readonly #engine: Engine;
  readonly #planes: readonly Plane[];
  /** Elements of one plane in a frame. */
  readonly #stride: number;

  constructor(
    engine: Engine,
    samples: Samples,
    channels: number,
    encoding: AudioOptions["encoding"],
  ) {
    const planar = Array.isArray(samples);
    const planes = (planar ? samples : [samples]) as Plane[];
    const [first] = planes;
    const name = classOf(first);
    const [letter, width] =
      name === "Int16Array"
        ? ENCODINGS.pcm16
        : name === "Float32Array"
          ? ENCODINGS.float32
          : name === "Uint8Array" && encoding && !planar
            ? ENCODINGS[encoding]
            : refuse("samples must be an Int16Array or a Float32Array, or bytes with an encoding");
    const { length, BYTES_PER_ELEMENT } = first as Plane;
    if (planar && planes.length !== channels)
      refuse(`got ${planes.length} arrays, but channels is ${channels}`);
    if (planar && planes.some((plane) => classOf(plane) !== name || plane.length !== length))
      refuse("the channels differ in type or length");
    this.#engine = engine;
    this.#float = width === 4;
    this.#channels = channels;
    this.#planes = planes;
    this.#stride = planar ? 1 : (channels * width) / BYTES_PER_ELEMENT;
    this.letter = letter;
    this.planar = planar;
    this.frames = length / this.#stride;
    this.blockFrames = engine.call.blockFrames(channels * width);
    if (this.frames % 1) refuse(`a chunk's length must be a multiple of ${this.#stride}`);

    // A bad float must be found before any block is scored.
    for (
      let start = this.blockFrames;
      this.#float && start < this.frames;
      start += this.blockFrames
    )
      this.copyBlock(start);
  }

  /** Returns the frames in the block. */
  copyBlock(start: number): number {
    const engine = this.#engine;
    const frames = Math.min(this.blockFrames, this.frames - start);
    const length = frames * this.#stride;
    let offset = 0;
    for (const plane of this.#planes) {
      const size = plane.BYTES_PER_ELEMENT;
      const first = start * this.#stride;
      const memory = size === 4 ? engine.floats : size === 2 ? engine.shorts : engine.bytes;
      const block = length === plane.length ? plane : plane.subarray(first, first + length);
      memory.set(block, engine.call.audioAt() / size + offset);
      offset += length;
    }
    if (this.#float && !engine.call.narrow(frames * this.#channels, FLOAT_LIMIT))
      refuse("float samples must be numbers from -1 to 1. Divide int16 values by 32768");
    return frames;
  }
}
