// What the page and the worklet tell each other.

import type { Settings, SpeechEvent, Utterance } from "./api.js";

export const PROCESSOR = "stapes";

export interface Setup {
  wasm: BufferSource;
  model: Uint8Array;
  settings: Settings;
  preRollSeconds: number;
  wantsAudio: boolean;
}

/** New settings, or null to stop. */
export type Request = Settings | null;

export interface Report {
  audio: Float32Array;
  probability: number;
  events: SpeechEvent[];
  utterances: Utterance[];
  last: boolean;
}
