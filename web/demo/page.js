// The page's elements, and the ways of changing them that keyboards and screen readers can follow.

/** The longest that the usual double click takes. */
const DOUBLE_PRESS_MILLISECONDS = 500;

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
export const input = (id) => find(id, HTMLInputElement);
export const canvas = find("timeline", HTMLCanvasElement);

/** @param {string} text */
export const small = (text) =>
  Object.assign(document.createElement("small"), { textContent: text });

/**
 * Leaves equal text alone, so that a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {unknown} problem An error or a message. The empty one clears the last. */
export function complain(problem) {
  say("problem", problem instanceof Error ? problem.message : String(problem));
}

/**
 * Unlike `disabled`, this does not take the keyboard's focus away.
 * @param {string} id
 * @param {unknown} enabled
 */
export function enable(id, enabled) {
  element(id).setAttribute("aria-disabled", String(!enabled));
}

/**
 * @param {string} id
 * @param {() => unknown} action
 */
export function onPress(id, action) {
  element(id).onclick = () => element(id).getAttribute("aria-disabled") === "true" || action();
}

/**
 * For a button that both starts and stops. A double click or a held key counts as one press.
 * @param {string} id
 * @param {() => unknown} action
 */
export function onToggle(id, action) {
  let last = -Infinity;
  onPress(id, action);
  element(id).addEventListener(
    "click",
    (event) => {
      if (event.detail > 1 || event.timeStamp - last < DOUBLE_PRESS_MILLISECONDS)
        event.stopImmediatePropagation();
      last = event.timeStamp;
    },
    { capture: true },
  );
}
