// The choice of models. Each loads by itself, so one that is slow or fails holds up no other.

import { kilobytes } from "./format.js";
import { complain, element, say, small } from "./page.js";
import { loadModel, modelNames } from "./stapes.js";

const USES = {
  base: "The most accurate, for servers and browsers.",
  small: "For microcontrollers with room to spare.",
  tiny: "For microcontrollers.",
  nano: "For the least memory.",
  "kilo-2k": "A research model with no memory of earlier audio.",
};

/**
 * Chooses the first that loads, in the order above, unless the visitor is quicker.
 * @param {(model: import("./stapes.js").Model) => void} onChoice
 */
export async function offerModels(onChoice) {
  const offered = Object.entries(USES).filter(([name]) => modelNames.includes(name));
  const loading = offered.map(async ([name, use]) => {
    const radio = document.createElement("input");
    const size = small("loading");
    Object.assign(radio, { type: "radio", name: "model", disabled: true });
    element("models").appendChild(document.createElement("label")).append(radio, name, " ", size);

    const model = await loadModel(name).catch(() => undefined);
    size.textContent = model ? kilobytes(model.byteLength) : "failed";
    if (!model) return complain(`The model ${name} did not load. Reload the page to try again.`);
    radio.disabled = false;
    radio.onchange = () => {
      const [count, step] = [model.parameters.toLocaleString("en"), 1000 * model.stepSeconds];
      say("model-note", `${use} ${count} parameters, deciding every ${Math.round(step)} ms.`);
      onChoice(model);
    };
    return radio;
  });
  for (const each of loading) {
    const radio = await each;
    if (element("models").querySelector(":checked")) return;
    if (radio) return radio.click();
  }
  throw new Error("The detector did not start. Reload the page, or try a newer browser.");
}
