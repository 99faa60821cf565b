// The segmenter's settings, in the engine's units. The rounding is that of Python's segments.py.

import type { Settings } from "./api.js";
import { type Engine, ENGINE_RATE, PROBABILITY_ONE } from "./engine.js";
import { checkRange, refuse } from "./errors.js";

export type FullSettings = Readonly<Required<Settings>>;

export const LONGEST_SECONDS = 36000;

/** Halves go to the even neighbour. */
export function round(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

export function defaultSettings({ call }: Engine): FullSettings {
  return {
    startThreshold: call.defaultSetting(0) / PROBABILITY_ONE,
    endThreshold: null,
    minSpeechSeconds: call.defaultSetting(2) / ENGINE_RATE,
    minSilenceSeconds: call.defaultSetting(3) / ENGINE_RATE,
    padSeconds: call.defaultSetting(4) / ENGINE_RATE,
    maxSegmentSeconds: null,
  };
}

/** Gives `old` with `changes` to the segmenter at `at`, and returns them. */
export function configure(
  { call }: Engine,
  at: number,
  old: FullSettings,
  changes: Settings,
): FullSettings {
  const settings = { ...old };
  for (const [name, value] of Object.entries(changes) as [keyof Settings, number | undefined][]) {
    if (!(name in old)) refuse(`"${name}" is no option here (${Object.keys(old).join(", ")})`);
    if (value !== undefined) settings[name] = value;
  }
  const samples = (name: keyof Settings) =>
    round(checkRange(name, settings[name], 0, LONGEST_SECONDS) * ENGINE_RATE);
  const code = (value: number) => Math.min(round(value * PROBABILITY_ONE), PROBABILITY_ONE - 1);

  const start = checkRange("startThreshold", settings.startThreshold, 0, 1);
  const gap = (call.defaultSetting(0) - call.defaultSetting(1)) / PROBABILITY_ONE;
  const end = settings.endThreshold ?? Math.max(start - gap, start / 2);
  const status = call.configure(
    at,
    code(start),
    code(checkRange("endThreshold", end, 0, start)),
    samples("minSpeechSeconds"),
    samples("minSilenceSeconds"),
    samples("padSeconds"),
    settings.maxSegmentSeconds === null ? 0 : samples("maxSegmentSeconds") || 1, // 0 is no limit
  );
  if (status)
    refuse("maxSegmentSeconds must be at least minSpeechSeconds, padSeconds and two steps");
  return Object.freeze(settings);
}
