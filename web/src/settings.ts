// The settings, in the engine's units. The rounding is that of Python's settings.py.

import type { Settings } from "./api.js";
import { type Engine, ENGINE_RATE, EVIDENCE_ONE, PROBABILITY_ONE } from "./engine.js";
import { checkRange, refuse } from "./errors.js";

export type FullSettings = Readonly<Required<Settings>>;

export const LONGEST_SECONDS = 36000;
const MOST_EVIDENCE = 60;
/** Leaves the end threshold or the evidence to the engine. */
const AUTO = 0xffff;

/** Halves go to the even neighbour. */
export function round(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

export function defaultSettings({ call }: Engine): FullSettings {
  return {
    startThreshold: call.defaultSetting(0) / PROBABILITY_ONE,
    endThreshold: null,
    minSpeechSeconds: call.defaultSetting(1) / ENGINE_RATE,
    minSilenceSeconds: call.defaultSetting(2) / ENGINE_RATE,
    padSeconds: null,
    padStartSeconds: null,
    padEndSeconds: null,
    maxSegmentSeconds: null,
    minEvidence: null,
    ignoreBelowDb: null,
    sleep: false,
  };
}

/** A new `padSeconds` replaces both pads. */
export function changed(old: FullSettings, changes: Settings): FullSettings {
  const settings: Record<string, unknown> = { ...old };
  if (typeof changes.padSeconds === "number")
    settings.padStartSeconds = settings.padEndSeconds = null;
  for (const [name, value] of Object.entries(changes)) {
    if (!(name in old)) refuse(`"${name}" is no option here (${Object.keys(old).join(", ")})`);
    if (value !== undefined) settings[name] = value;
  }
  return Object.freeze(settings as FullSettings);
}

/** Refused settings change nothing. */
export function configureSegmenter({ call }: Engine, at: number, settings: FullSettings): void {
  const scaled = (name: keyof Settings, highest: number, unit: number) =>
    checkRange(name, settings[name], 0, highest) * unit;
  const code = (name: keyof Settings, highest: number, unit = PROBABILITY_ONE) =>
    Math.floor(scaled(name, highest, unit) + 0.5);
  const samples = (name: keyof Settings) => round(scaled(name, LONGEST_SECONDS, ENGINE_RATE));
  const pad = (name: keyof Settings, index: number) => {
    const shared =
      settings.padSeconds === null ? call.defaultSetting(index) : samples("padSeconds");
    return settings[name] === null ? shared : samples(name);
  };
  const { startThreshold, endThreshold, maxSegmentSeconds, minEvidence } = settings;
  const status = call.configure(
    at,
    Math.min(code("startThreshold", 1), AUTO),
    endThreshold === null ? AUTO : Math.min(code("endThreshold", startThreshold), AUTO - 1),
    samples("minSpeechSeconds"),
    samples("minSilenceSeconds"),
    pad("padStartSeconds", 3),
    pad("padEndSeconds", 4),
    maxSegmentSeconds === null ? 0 : samples("maxSegmentSeconds") || 1, // 0 is no limit
    minEvidence === null ? AUTO : code("minEvidence", MOST_EVIDENCE, EVIDENCE_ONE),
  );
  if (status)
    refuse("maxSegmentSeconds must be at least minSpeechSeconds, padStartSeconds and two steps");
}

export function configureScorer({ call }: Engine, at: number, settings: FullSettings): void {
  const { ignoreBelowDb, sleep } = settings;
  const db =
    ignoreBelowDb === null ? 0 : Math.round(checkRange("ignoreBelowDb", ignoreBelowDb, 1, 90));
  if (typeof sleep !== "boolean") refuse("sleep must be true or false");
  if (call.configureScorer(at, db, sleep))
    refuse(
      `${db ? "ignoreBelowDb" : "sleep"} needs a streaming model, and this one scores windows`,
    );
}
