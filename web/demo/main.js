// The demo's state, and what each control does to it. Every change ends in refresh().

import { Analysis } from "./analysis.js";
import { labelFile, save, speechFile } from "./downloads.js";
import { LIMITS, readExample, readFile } from "./files.js";
import { amount } from "./format.js";
import { isSame, listSegments, onChoice } from "./list.js";
import { MAX_MICROPHONE_MINUTES, record } from "./microphone.js";
import { offerModels } from "./models.js";
import { canvas, complain, element, enable, input, onPress, onToggle, say } from "./page.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { chosen, connectSliders, showSliders, suitSliders } from "./sliders.js";
import { drawTimeline } from "./timeline.js";
import { View } from "./view.js";

/** @typedef {import("./stapes.js").Segment} Segment */

const LIVE_SPAN_SECONDS = 12;
const DOUBT = "Do not trust the times for this file: the stapes command gives true ones.";
const NOTHING = new Recording("No audio yet", 16000, []);

const player = new Player(refresh);
const pan = input("pan");
let recording = NOTHING;
let view = new View(recording);
/** @type {import("./stapes.js").Model | undefined} */
let model;
/** @type {Analysis | undefined} */
let analysis;
/** @type {(() => Promise<void>) | undefined} */
let stopMicrophone;
/**
 * While this is playing, the analysis keeps pace with it.
 * @type {Segment | undefined}
 */
let reveal;
/** As last drawn. */
let playhead = 0;
/** What the page is waiting for, if anything. */
let waiting = "";
/** Counts the sources asked for, so that a slow one cannot replace a later one. */
let requests = 0;
let refreshing = false;

const segments = () => analysis?.segments ?? [];
const isLive = () => Boolean(stopMicrophone ?? (reveal && player.span === reveal));

function refresh() {
  if (refreshing) return;
  refreshing = true;
  requestAnimationFrame(() => {
    refreshing = false;
    advance().catch(complain).finally(showAll);
  });
}

async function advance() {
  // The view follows a playhead that runs off its edge, but stays where the visitor has moved it.
  if (player.span && view.holds(playhead)) view.bringIn(player.position);
  playhead = player.position;
  if (stopMicrophone) view.moveTo(recording.duration);
  if (!model) return;
  if (!analysis?.serves(recording, model, chosen))
    analysis = new Analysis(recording, model, chosen);
  const until = isLive() && !stopMicrophone ? playhead : recording.duration;
  await analysis.advance(until, !isLive(), chosen);
  if (player.span || !analysis.finished) refresh();
}

function statusText() {
  if (waiting) return waiting;
  if (!analysis) return "Waiting for a model to load…";
  if (recording === NOTHING) return "";
  if (stopMicrophone) return `Listening, up to ${MAX_MICROPHONE_MINUTES} min`;
  if (isLive()) return "Playing…";
  const { duration } = recording;
  if (!analysis.finished)
    return `Finding speech… ${10 * Math.floor((10 * analysis.heard) / duration)}%`;
  const speech = segments().reduce((sum, { start, end }) => sum + end - start, 0);
  const { length } = segments();
  const count = `${length.toLocaleString("en")} segment${length > 1 ? "s" : ""}`;
  const found = length ? `${count}: ${amount(speech)} of speech` : "No speech";
  return `${found} in ${amount(duration)}${recording.doubt && ", with unsure times"}`;
}

function showControls() {
  const still = recording.duration && !stopMicrophone;
  document.body.classList.toggle("listening", Boolean(stopMicrophone));
  document.body.classList.toggle("waiting", Boolean(waiting));
  say("microphone-label", stopMicrophone ? "Stop listening" : "Use the microphone");
  say("play", player.span ? "Pause" : "Play");
  for (const id of ["microphone", "choose", "example"]) enable(id, model);
  for (const id of ["zoom-out", "pan"]) enable(id, still && view.room);
  for (const id of ["save-labels", "save-speech"])
    enable(id, analysis?.finished && segments().length);
  enable("play", still);
  enable("zoom-in", still && view.canZoomIn);
  Object.assign(pan, { max: view.room, value: view.start });
  pan.setAttribute("aria-valuetext", `${amount(view.start)} to ${amount(view.timeAt(1))}`);
}

function showAll() {
  showControls();
  say("title", recording.name);
  say("status", statusText());
  const advice = stopMicrophone ? "Stop listening to hear them." : "Choose one to hear it.";
  const note = segments().length ? advice : "Each stretch of speech will be listed here.";
  say("segments-note", recording.doubt ? DOUBT : note);
  listSegments(segments(), player.span);
  element("empty").hidden = recording !== NOTHING;
  if (!analysis?.defaults) return;

  showSliders(analysis.defaults);
  const threshold = input("startThreshold").valueAsNumber;
  const live = analysis.liveProbability;
  say("meter", live >= threshold ? "Speech" : "No speech");
  element("meter").className = isLive() ? (live >= threshold ? "live speech" : "live") : "";
  const marks = { threshold, playhead: stopMicrophone ? undefined : playhead };
  if (recording !== NOTHING) drawTimeline(canvas, { analysis, view, ...marks });
}

/**
 * @param {Recording} next
 * @param {number} [span]
 */
function show(next, span) {
  [recording, view] = [next, new View(next, span)];
  player.stop(0);
  if (next.doubt) complain(`“${next.name}”: ${next.doubt} ${DOUBT}`);
  canvas.scrollIntoView({ block: "nearest" });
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
  complain("");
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
    (next, wanted) => wanted && show(next),
  );
}

function playExample() {
  player.wake();
  void open("Loading the example…", readExample, (next, wanted) => {
    if (!wanted) return;
    show(next);
    player.play(next, (reveal = { start: 0, end: next.duration }));
  });
}

function startMicrophone() {
  /** @type {typeof stopMicrophone} */
  let ownStop;
  const onStop = () => {
    if (ownStop && stopMicrophone === ownStop)
      [stopMicrophone, view] = [undefined, new View(recording)];
    refresh();
  };
  void open(
    "Waiting for the microphone…",
    () => record(model, refresh, onStop),
    ({ recording: next, stop }, wanted) => {
      if (!wanted) return void stop();
      stopMicrophone = ownStop = stop;
      show(next, LIVE_SPAN_SECONDS);
    },
  );
}

/** @param {Segment} span */
function play(span) {
  if (stopMicrophone) return;
  view.bringIn(span.start);
  player.play(recording, span);
}

/** @param {number} time */
const playFrom = (time) =>
  play({ start: time < recording.duration ? time : 0, end: recording.duration });

/**
 * @param {number} factor
 * @param {number} time
 */
function zoom(factor, time = player.position) {
  view.zoom(factor, time);
  refresh();
}

function connectSources() {
  const file = input("file");
  onToggle("microphone", () => (stopMicrophone ?? startMicrophone)());
  onPress("example", playExample);
  onPress("choose", () => file.click());
  onPress("dismiss", () => {
    complain("");
    element("choose").focus({ preventScroll: true });
  });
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

function connectTimeline() {
  /** @param {MouseEvent} event */
  const timeUnder = (event) => view.timeAt(event.offsetX / canvas.clientWidth);
  new ResizeObserver(refresh).observe(canvas);
  for (const query of ["(prefers-color-scheme: dark)", "(forced-colors: active)"])
    matchMedia(query).onchange = refresh;
  onToggle("play", () => (player.span ? player.stop() : playFrom(player.position)));
  onPress("zoom-in", () => zoom(2));
  onPress("zoom-out", () => zoom(0.5));
  pan.oninput = () => {
    view.moveTo(pan.valueAsNumber);
    refresh();
  };
  canvas.onclick = (event) => {
    const time = Math.min(timeUnder(event), recording.duration);
    if (player.span) playFrom(time);
    else player.stop(time);
  };
  canvas.onwheel = (event) => {
    const { deltaX, deltaY } = event;
    const sideways = event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY);
    // With nothing left to zoom out of, the wheel scrolls the page.
    if (stopMicrophone || (!view.room && (sideways || deltaY > 0))) return;
    event.preventDefault();
    if (sideways) view.moveTo(view.timeAt((deltaX || deltaY) / canvas.clientWidth));
    zoom(sideways ? 1 : 2 ** (-deltaY / 200), timeUnder(event));
  };
}

function connectResults() {
  onChoice((segment) => (isSame(segment, player.span) ? player.stop() : play(segment)));
  onPress("save-labels", () => save(labelFile(segments()), recording, ".labels.txt"));
  onPress("save-speech", async () => {
    const source = recording;
    save(await speechFile(source, segments()), source, ".speech.wav");
  });
}

say("limits", LIMITS);
connectSources();
connectTimeline();
connectResults();
connectSliders(refresh);
offerModels((loaded) => {
  model = loaded;
  suitSliders(model);
  refresh();
}).catch(complain);
