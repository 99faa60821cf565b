// Every segment as a button.

import { amount, clock } from "./format.js";
import { element, small } from "./page.js";

/** @typedef {import("./stapes.js").Segment} Segment */

const list = element("segments");
/** @type {Segment[]} */
let listed = [];

/**
 * @param {Segment | undefined} a
 * @param {Segment | undefined} b
 */
export const isSame = (a, b) => a?.start === b?.start && a?.end === b?.end;

/**
 * Reuses the buttons that are there, so that the keyboard's focus stays in the list.
 * @param {Segment[]} segments
 * @param {Segment | undefined} playing
 */
export function listSegments(segments, playing) {
  const items = [...list.children];
  const hadFocus = list.contains(document.activeElement);
  for (const item of items.splice(segments.length)) item.remove();
  if (hadFocus && !list.contains(document.activeElement)) list.focus({ preventScroll: true });

  for (const [i, segment] of segments.entries()) {
    const item = items[i] ?? list.appendChild(document.createElement("li"));
    const button = item.firstElementChild ?? item.appendChild(document.createElement("button"));
    const pressed = String(isSame(segment, playing));
    if (button.getAttribute("aria-pressed") !== pressed)
      button.setAttribute("aria-pressed", pressed);
    if (isSame(segment, listed[i])) continue;
    const [start, end] = [clock(segment.start, 2), clock(segment.end, 2)];
    button.replaceChildren(`${start} – ${end} `, small(amount(segment.end - segment.start)));
    button.setAttribute("aria-label", `Hear ${start} to ${end}`);
  }
  listed = segments;
}

/** @param {(segment: Segment) => void} action */
export function onChoice(action) {
  list.onclick = ({ target, detail }) => {
    const index = [...list.querySelectorAll("button")].findIndex((button) =>
      button.contains(/** @type {Node} */ (target)),
    );
    if (listed[index] && detail < 2) action(listed[index]);
  };
}
