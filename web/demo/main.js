// The demo's state, and what each control does to it. Every change ends in refresh().

import { Analysis } from "./analysis.js";
import { labelFile, save, speechFile } from "./downloads.js";
import { amount } from "./format.js";
import { addModelChoice, button, canvas, element, input, listSegments, say } from "./page.js";
import { Player } from "./player.js";
import { LIMITS, MAX_MICROPHONE_MINUTES, readExample, readFile, record } from "./sources.js";
import { loadModel, segment, Stream } from "./stapes.js";
import { drawTimeline } from "./timeline.js";
import { View } from "./view.js";

/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {import("./stapes.js").Segment} Segment */

const MODELS = {
  base: "The most accurate, for servers and browsers.",
  tiny: "For microcontrollers.",
  nano: "For the least memory.",
  "kilo-2k": "A research model with no memory of earlier audio.",
};
const LIVE_SPAN_SECONDS = 12;
const FIRST_SPAN_SECONDS = 120;
const WORK_MILLISECONDS = 25;

const player = new Player(refresh);
const [threshold, pause, pan] = [input("threshold"), input("pause"), input("pan")];
/** @type {import("./stapes.js").Model} */
let model;
/** @type {Analysis | undefined} */
let analysis;
/** @type {Segment[]} */
let segments = [];
let view = new View(LIVE_SPAN_SECONDS);
/** @type {(() => Promise<void>) | undefined} */
let stopMicrophone;
/**
 * While this is playing, the analysis keeps pace with it.
 * @type {Segment | undefined}
 */
let reveal;
/** What the page is waiting for, if anything. */
let waiting = "";
/** Counts the sources asked for, so that a slow one cannot replace a later one. */
let requests = 0;
let refreshing = false;

const inView = () => segments.filter((each) => view.overlaps(each));
const isLive = () => Boolean(stopMicrophone ?? (reveal && player.span === reveal));

/** @param {unknown} error */
function complain(error) {
  say("problem", error instanceof Error ? error.message : String(error));
}

function refresh() {
  if (refreshing) return;
  refreshing = true;
  requestAnimationFrame(() => {
    refreshing = false;
    advance().catch(complain).finally(showAll);
  });
}

async function advance() {
  if (!analysis) return;
  const { duration } = analysis.recording;
  const [live, playhead] = [isLive(), player.position];
  try {
    await analysis.advance(live ? (playhead ?? duration) : duration, !live, WORK_MILLISECONDS);
  } catch (cause) {
    const { name } = analysis.recording;
    [analysis, segments] = [undefined, []];
    throw new Error(`“${name}” holds samples that are not audio.`, { cause });
  }
  segments = await segment(analysis.probabilities, {
    startThreshold: threshold.valueAsNumber,
    minSilenceSeconds: pause.valueAsNumber,
  });
  if (stopMicrophone) view.moveTo(duration, duration);
  if (playhead !== undefined && playhead > view.timeAt(1)) view.moveTo(playhead, duration);
  if (player.span || !analysis.finished) refresh();
}

function statusText() {
  if (waiting || !analysis) return waiting;
  if (stopMicrophone) return `Listening, up to ${MAX_MICROPHONE_MINUTES} min`;
  if (isLive()) return "Playing…";
  const { duration } = analysis.recording;
  if (!analysis.finished)
    return `Finding speech… ${10 * Math.floor((10 * analysis.heard) / duration)}%`;
  const speech = segments.reduce((sum, { start, end }) => sum + end - start, 0);
  if (!speech) return `No speech in ${amount(duration)}`;
  const count = `${segments.length.toLocaleString("en")} segment${segments.length > 1 ? "s" : ""}`;
  return `${count}: ${amount(speech)} of speech in ${amount(duration)}`;
}

function showControls() {
  const duration = analysis?.recording.duration ?? 0;
  const listening = Boolean(stopMicrophone);
  document.body.classList.toggle("listening", listening);
  document.body.classList.toggle("waiting", Boolean(waiting));
  say("microphone-label", listening ? "Stop listening" : "Use the microphone");
  say("play", player.span ? "Stop" : "Play");
  say("threshold-value", threshold.valueAsNumber.toFixed(2));
  say("pause-value", `${pause.valueAsNumber.toFixed(2)} s`);
  button("play").disabled = !duration;
  button("zoom-in").disabled = !duration || !view.canZoomIn;
  button("zoom-out").disabled = view.span >= duration;
  for (const id of ["save-labels", "save-speech"])
    button(id).disabled = !(analysis?.finished && segments.length);
  pan.hidden = listening || view.span >= duration;
  pan.max = String(Math.max(duration - view.span, 0));
  pan.valueAsNumber = view.start;
}

function showAll() {
  showControls();
  say("title", analysis?.recording.name ?? "No audio yet");
  say("status", statusText());

  const live = analysis?.liveProbability ?? 0;
  const speaking = live >= threshold.valueAsNumber;
  say("meter", `${speaking ? "Speech" : "No speech"} ${live.toFixed(2)}`);
  element("meter").classList.toggle("speech", speaking);
  element("meter").hidden = !isLive();

  const shown = inView();
  const listed = listSegments(shown, player.span);
  const others = listed < segments.length ? " Move along the timeline for the others." : "";
  const advice = stopMicrophone
    ? "Stop listening to hear them."
    : `Choose one to hear it.${others}`;
  say("segments-note", segments.length ? advice : "Each stretch of speech will be listed here.");

  element("empty").hidden = Boolean(analysis);
  canvas.style.visibility = analysis ? "" : "hidden";
  const marks = { threshold: threshold.valueAsNumber, playhead: player.position };
  if (analysis) drawTimeline(canvas, { analysis, segments: shown, view, ...marks });
}

/**
 * @param {Recording} recording
 * @param {number} span
 */
function show(recording, span = Math.min(recording.duration, FIRST_SPAN_SECONDS)) {
  player.stop();
  [analysis, segments, view] = [new Analysis(recording, model), [], new View(span)];
}

/**
 * Ends what is going on, and waits for a new source. A failure leaves the old audio in place.
 * @template T
 * @param {string} message
 * @param {() => Promise<T>} fetchSource
 * @param {(source: T, wanted: boolean) => void} take
 */
async function open(message, fetchSource, take) {
  const request = ++requests;
  waiting = message;
  say("problem", "");
  player.stop();
  try {
    await stopMicrophone?.();
    const source = await fetchSource();
    take(source, request === requests);
  } catch (error) {
    if (request === requests) complain(error);
  }
  if (request === requests) waiting = "";
  refresh();
}

/** @param {File | undefined} file */
function openFile(file) {
  if (!file) return;
  void open(
    `Reading ${file.name}…${file.size > 1e7 ? " A long file can take a minute." : ""}`,
    () => readFile(file),
    (recording, wanted) => {
      if (wanted) show(recording);
    },
  );
}

function playExample() {
  player.wake();
  void open("Loading the example…", readExample, (recording, wanted) => {
    if (!wanted) return;
    show(recording);
    player.play(recording, (reveal = { start: 0, end: recording.duration }));
  });
}

function startMicrophone() {
  /** @type {typeof stopMicrophone} */
  let ownStop;
  const onStop = () => {
    if (stopMicrophone === ownStop) stopMicrophone = undefined;
    refresh();
  };
  void open(
    "Waiting for the microphone…",
    () => record(model, refresh, onStop),
    ({ recording, stop }, wanted) => {
      if (wanted) {
        stopMicrophone = ownStop = stop;
        show(recording, LIVE_SPAN_SECONDS);
      } else {
        void stop();
      }
    },
  );
}

/**
 * Plays a span, or stops it if it is playing.
 * @param {Segment | undefined} span
 */
function toggle(span) {
  if (!span || !analysis || stopMicrophone) return;
  if (player.span?.start === span.start && player.span.end === span.end) player.stop();
  else player.play(analysis.recording, span);
}

/** @param {MouseEvent} event */
function segmentUnder(event) {
  const time = view.timeAt(event.offsetX / canvas.clientWidth);
  return segments.find(({ start, end }) => start <= time && time < end);
}

/** @param {(duration: number) => void} change */
function changeView(change) {
  change(analysis?.recording.duration ?? 0);
  refresh();
}

function connectSources() {
  const file = input("file");
  button("microphone").onclick = () => (stopMicrophone ?? startMicrophone)();
  button("example").onclick = playExample;
  button("choose").onclick = () => file.click();
  file.onchange = () => {
    openFile(file.files?.[0]);
    file.value = "";
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") openFile(event.dataTransfer?.files[0]);
    });
  }
}

function connectResults() {
  threshold.oninput = pause.oninput = refresh;
  new ResizeObserver(refresh).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
  pan.oninput = () => changeView((duration) => view.moveTo(pan.valueAsNumber, duration));
  button("zoom-in").onclick = () => changeView((duration) => view.zoom(2, duration));
  button("zoom-out").onclick = () => changeView((duration) => view.zoom(0.5, duration));
  button("play").onclick = () =>
    toggle(player.span ?? { start: view.start, end: analysis?.recording.duration ?? 0 });
  canvas.onclick = (event) => toggle(segmentUnder(event));
  canvas.onmousemove = (event) => (canvas.style.cursor = segmentUnder(event) ? "pointer" : "");
  element("segments").onclick = ({ target }) =>
    toggle(inView()[Number(/** @type {Element} */ (target).closest("button")?.value)]);
  button("save-labels").onclick = () =>
    save(labelFile(segments), analysis?.recording.name ?? "", ".labels.txt");
  button("save-speech").onclick = async () => {
    const recording = analysis?.recording;
    if (recording) save(await speechFile(recording, segments), recording.name, ".speech.wav");
  };
}

async function offerModels() {
  const loading = Object.entries(MODELS).map(async ([name, use]) => ({
    name,
    use,
    loaded: await loadModel(name),
  }));
  for (const [i, { name, use, loaded }] of (await Promise.all(loading)).entries()) {
    const radio = addModelChoice(name, loaded);
    radio.onchange = () => {
      const size = loaded.parameters.toLocaleString("en");
      say(
        "model-note",
        `${use} ${size} parameters, deciding every ${Math.round(1000 * loaded.stepSeconds)} ms.`,
      );
      model = loaded;
      analysis &&= new Analysis(analysis.recording, model);
      refresh();
    };
    if (i === 0) radio.click();
  }
}

try {
  say("limits", LIMITS);
  const { settings } = await Stream.create({ sampleRate: 16000 });
  threshold.valueAsNumber = settings.startThreshold;
  pause.valueAsNumber = settings.minSilenceSeconds;
  await offerModels();
  connectSources();
  connectResults();
} catch (error) {
  complain("The detector did not start. Reload the page, or try a newer browser.");
  throw error;
}
