// The engine and the models, from the text that they are packed as or from a user's file.

import type * as api from "./api.js";
import { Engine, ENGINE_RATE, EVIDENCE_ONE } from "./engine.js";
import { refuse } from "./errors.js";

// export/javascript.py and scripts/package.js define these.
/** stapes.wasm.zlib in base64. */
declare const STAPES_ENGINE: string;
/** Each included model's file in base64, by name. */
declare const STAPES_MODELS: Record<string, () => string | Promise<string>>;

const MAX_MODEL_BYTES = 4 << 20;

export const modelNames = Object.keys(STAPES_MODELS);

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const letters = atob(text);
  return new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
}

/** Node's own modules, in a way that bundlers leave alone. */
const node = (globalThis as { process?: Partial<NodeJS.Process> }).process?.getBuiltinModule;

async function startEngine(): Promise<{ wasm: BufferSource; engine: Engine }> {
  const packed = fromBase64(STAPES_ENGINE);
  // Node has the web's streams too, but they take longer to load than all the rest.
  const wasm =
    node?.("zlib").inflateSync(packed) ??
    (await new Response(
      new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")),
    ).arrayBuffer());
  return { wasm, engine: new Engine((await WebAssembly.instantiate(wasm)).instance) };
}

let started: ReturnType<typeof startEngine> | undefined;
export const loadEngine = () => (started ??= startEngine());

export class Model implements api.Model {
  readonly bytes: Uint8Array;
  readonly byteLength: number;
  readonly parameters: number;
  readonly stepSeconds: number;
  readonly settledSteps: number;
  readonly lagSteps: number;
  readonly secondLookWeight: number;
  readonly minEvidence: number;
  readonly family: api.Model["family"];

  constructor(engine: Engine, bytes: Uint8Array) {
    const complaint = engine.load(bytes);
    if (complaint) refuse(complaint);
    this.bytes = bytes;
    this.byteLength = bytes.length;
    this.parameters = engine.call.parameters();
    this.stepSeconds = engine.call.stepSamples() / ENGINE_RATE;
    this.settledSteps = engine.call.settledSteps();
    this.lagSteps = engine.call.lagSteps();
    this.secondLookWeight = engine.call.secondLookWeight();
    this.minEvidence = engine.call.minEvidence() / EVIDENCE_ONE;
    this.family = engine.call.isWindow() ? "window" : "streaming";
  }
}

async function readFile(place: string | URL): Promise<Uint8Array> {
  const text = String(place);
  try {
    if (node && !/^(https?|data|blob):/.test(text))
      return node("fs").readFileSync(text.startsWith("file:") ? new URL(text) : text);
    const response = await fetch(place);
    if (!response.ok) refuse(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    return refuse(`cannot read the model ${text}: ${(error as Error).message}`);
  }
}

async function readModel(source: api.ModelSource): Promise<Uint8Array> {
  if (typeof source === "string") {
    const name = source.toLowerCase();
    const packed = modelNames.includes(name) && STAPES_MODELS[name];
    if (packed) return fromBase64(await packed());
    if (/[./\\]/.test(source)) return readFile(source);
    refuse(`"${source}" is neither a file nor an included model (${modelNames.join(", ")})`);
  }
  if (ArrayBuffer.isView(source))
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (source instanceof URL) return readFile(source);
  if (source instanceof Blob)
    return readModel(await source.slice(0, MAX_MODEL_BYTES + 1).arrayBuffer());
  return refuse("a model is a name, a URL or the bytes of a .stapes file");
}

const named = new Map<api.ModelSource, Model>();

export async function loadModel(source?: api.ModelSource): Promise<Model> {
  source ??= modelNames[0] as string;
  const known = source instanceof Model ? source : named.get(source);
  if (known) return known;
  // A copy, so that the caller cannot change a file after it has been checked.
  const bytes = new Uint8Array((await readModel(source)).subarray(0, MAX_MODEL_BYTES + 1));
  const model = new Model((await loadEngine()).engine, bytes);
  if (modelNames.includes(source as string)) named.set(source, model);
  return model;
}
