// The detector's settings. Each slider's id is the name of its setting.

import { input, say } from "./page.js";

/** The far end of the slider for ignoreBelowDb. */
const OFF = Number(input("ignoreBelowDb").max);

/** @type {Record<string, (value: number) => string>} */
const SHOWN_AS = {
  startThreshold: (value) => value.toFixed(2),
  minEvidence: (value) => value.toFixed(2),
  minSilenceSeconds: (value) => `${value.toFixed(2)} s`,
  ignoreBelowDb: (value) => (value === OFF ? "Off" : `${value} dB down`),
};

/**
 * What the visitor has set. The rest stay exactly the model's defaults.
 * @type {Record<string, number | undefined>}
 */
export const chosen = {};

/** @param {() => void} onChange */
export function connectSliders(onChange) {
  for (const name in SHOWN_AS) {
    input(name).oninput = () => {
      const value = input(name).valueAsNumber;
      chosen[name] = name === "ignoreBelowDb" && value === OFF ? undefined : value;
      onChange();
    };
  }
}

/**
 * A window model cannot ignore faint talk.
 * @param {import("./stapes.js").Model} model
 */
export function suitSliders({ family }) {
  input("ignoreBelowDb").disabled = family === "window";
  if (family === "window") chosen.ignoreBelowDb = undefined;
}

/** @param {Record<string, unknown>} defaults */
export function showSliders(defaults) {
  for (const [name, format] of Object.entries(SHOWN_AS)) {
    const value = chosen[name] ?? (name === "ignoreBelowDb" ? OFF : Number(defaults[name]));
    input(name).valueAsNumber = value;
    input(name).setAttribute("aria-valuetext", format(value));
    say(`${name}-value`, format(value));
  }
}
