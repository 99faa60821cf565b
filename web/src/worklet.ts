// Runs on the audio thread, so a busy page delays reports but loses no audio.

import { Engine } from "./engine.js";
import { PROCESSOR, type Report, type Request, type Setup } from "./messages.js";
import { EngineStream } from "./stream.js";
import { UtteranceCutter } from "./utterances.js";

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: unknown): void;

const BLOCK_SECONDS = 0.03;

class Listener extends AudioWorkletProcessor {
  readonly #stream: EngineStream;
  readonly #cutter: UtteranceCutter;
  readonly #wantsAudio: boolean;
  readonly #block = new Float32Array(BLOCK_SECONDS * sampleRate);
  #filled = 0;
  #running = true;

  constructor({ processorOptions: setup }: { processorOptions: Setup }) {
    super();
    const engine = new Engine(new WebAssembly.Instance(new WebAssembly.Module(setup.wasm)));
    this.#stream = new EngineStream(engine, setup.model, { sampleRate, ...setup.settings });
    this.#cutter = new UtteranceCutter(this.#stream, setup.preRollSeconds);
    this.#wantsAudio = setup.wantsAudio;
    this.port.onmessage = ({ data }: MessageEvent<Request>) => {
      if (data) this.#stream.configure(data);
      else this.#report(true);
    };
  }

  process(inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    // Firefox gives no input while a track is muted. The output is silence of the right length.
    for (const sample of (this.#running && (inputs[0]?.[0] ?? outputs[0]?.[0])) || []) {
      // A Web Audio graph may pass full scale, and there is no caller here to refuse.
      this.#block[this.#filled++] = Math.min(Math.max(sample || 0, -1), 1);
      if (this.#filled === this.#block.length) this.#report(false);
    }
    return this.#running;
  }

  #report(last: boolean): void {
    const audio = this.#block.slice(0, this.#filled);
    const events = this.#stream.push(audio);
    if (last) events.push(...this.#stream.flush());
    const utterances = this.#cutter.cut(audio, events);
    this.#filled = 0;
    this.#running = !last;
    if (!(this.#wantsAudio || events.length || last)) return;
    const report: Report = {
      audio,
      probability: this.#stream.probability,
      events,
      utterances,
      last,
    };
    this.port.postMessage(
      report,
      utterances.map((utterance) => utterance.audio.buffer),
    );
  }
}

registerProcessor(PROCESSOR, Listener);
