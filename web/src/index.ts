// api.d.ts is what users read, and tests/types.ts holds these to it.

export { detect, probabilities, segment, Stream } from "./detection.js";
export { StapesError } from "./errors.js";
export { loadModel, modelNames } from "./loading.js";
export { listen } from "./microphone.js";
