// The page's elements, and the parts of it that are built from data.

import { amount, clock, kilobytes } from "./format.js";

/** @typedef {import("./stapes.js").Segment} Segment */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function find(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${type.name} called ${id}`);
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);
/** @param {string} id */
export const button = (id) => find(id, HTMLButtonElement);
/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);
export const canvas = find("timeline", HTMLCanvasElement);

/**
 * Leaves equal text alone, so that a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {string} text */
const small = (text) => Object.assign(document.createElement("small"), { textContent: text });

/**
 * @param {string} name
 * @param {import("./stapes.js").Model} model
 */
export function addModelChoice(name, model) {
  const label = document.createElement("label");
  const radio = Object.assign(document.createElement("input"), { type: "radio", name: "model" });
  label.append(radio, name, " ", small(kilobytes(model.byteLength)));
  element("models").append(label);
  return radio;
}

const MOST_LISTED = 100;

/**
 * Reuses the buttons that are there, so that the keyboard's focus stays put.
 * @param {Segment[]} segments Those in view.
 * @param {Segment | undefined} playing
 */
export function listSegments(segments, playing) {
  const list = element("segments");
  const listed = segments.slice(0, MOST_LISTED);
  while (list.children.length > listed.length) list.lastElementChild?.remove();
  for (const [i, { start, end }] of listed.entries()) {
    const item = list.children[i] ?? list.appendChild(document.createElement("li"));
    const play = item.querySelector("button") ?? item.appendChild(document.createElement("button"));
    const decimals = end < 3600 ? 2 : 0;
    const times = `${clock(start, decimals)} – ${clock(end, decimals)} `;
    const length = amount(end - start);
    if (play.textContent !== times + length) play.replaceChildren(times, small(length));
    play.value = String(i);
    play.classList.toggle("playing", playing?.start === start && playing.end === end);
  }
  return listed.length;
}
