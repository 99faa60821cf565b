// Draws the waveform, the segments and the probability on a canvas.

import { clock } from "./format.js";
import { PEAKS_PER_SECOND } from "./recording.js";

/**
 * @typedef {object} Scene
 * @property {import("./analysis.js").Analysis} analysis
 * @property {import("./view.js").View} view
 * @property {number} threshold
 * @property {number | undefined} playhead
 */

const BAR_PITCH = 3;
const TICK_SECONDS = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800];

/**
 * The highest and the mean of the values between two places, or of the one there.
 * @param {Float32Array} values
 * @param {number} from
 * @param {number} to
 */
function summarise(values, from, to) {
  const first = Math.floor(from);
  const end = Math.min(Math.max(Math.floor(to), first + 1), values.length);
  let [highest, sum] = [0, 0];
  for (let i = first; i < end; i++) {
    const value = values[i] ?? 0;
    highest = Math.max(highest, value);
    sum += value;
  }
  return { highest, mean: sum / (end - first) };
}

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   */
  constructor(canvas, scene) {
    this.scene = scene;
    this.width = canvas.clientWidth;
    this.inView = scene.analysis.segments.filter((each) => scene.view.overlaps(each));
    this.style = getComputedStyle(canvas);
    this.em = parseFloat(this.style.fontSize);
    this.bottom = Math.round(canvas.clientHeight - 1.8 * this.em);
    this.waveHeight = Math.round(0.6 * this.bottom);
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `${this.em}px ${this.style.fontFamily}`;
  }

  /** @param {string} name Of a colour in style.css. */
  use(name) {
    this.pen.canvas.style.color = `var(--${name})`; // the browser works out forced colours
    this.pen.fillStyle = this.pen.strokeStyle = this.style.color;
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.scene.view.start) / this.scene.view.span) * this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.scene.view.timeAt(x / this.width);
  }

  /** @param {number} probability */
  y(probability) {
    return this.bottom - probability * (this.bottom - this.waveHeight - 12);
  }

  segments() {
    this.use("accent");
    for (const { start, end } of this.inView) {
      const [left, full] = [this.x(start), this.x(end) - this.x(start)];
      const width = full > 6 ? full - 1.5 : full; // a gap tells two that touch apart
      this.pen.globalAlpha = 0.13;
      this.pen.fillRect(left, 0, width, this.bottom);
      this.pen.globalAlpha = 1;
      this.pen.fillRect(left, 0, width, 4);
    }
  }

  axis() {
    const { pen, scene, em } = this;
    const tick =
      TICK_SECONDS.find((each) => (each / scene.view.span) * this.width > 5.3 * em) ?? 3600;
    this.use("line");
    pen.fillRect(0, this.bottom, this.width, 1);
    pen.fillRect(0, this.y(1), this.width, 1);
    this.use("muted");
    for (
      let time = Math.ceil(scene.view.start / tick) * tick;
      this.x(time) < this.width - 3.7 * em;
      time += tick
    ) {
      pen.fillRect(Math.round(this.x(time)), this.bottom, 1, 6);
      pen.fillText(clock(time, tick < 1 ? 1 : 0), this.x(time) + 4, this.bottom + 1.4 * em);
    }
  }

  waveform() {
    const { analysis, view } = this.scene;
    const segments = this.inView;
    const { peaks, loudest } = analysis.recording;
    const scale = (this.waveHeight - 16) / Math.max(loudest, 0.1);
    const bar = (BAR_PITCH / this.width) * view.span;
    const end = Math.min(analysis.heard, view.start + view.span);
    const [speech, quiet] = [new Path2D(), new Path2D()];
    // Bars are tied to the audio and not to the screen, or they would shimmer as it scrolls.
    for (let time = Math.floor(view.start / bar) * bar, next = 0; time < end; time += bar) {
      const { highest } = summarise(
        peaks,
        time * PEAKS_PER_SECOND,
        (time + bar) * PEAKS_PER_SECOND,
      );
      const height = Math.max(highest * scale, 2);
      while ((segments[next]?.end ?? Infinity) <= time + bar / 2) next++;
      const path = (segments[next]?.start ?? Infinity) <= time + bar / 2 ? speech : quiet;
      path.rect(this.x(time), (this.waveHeight + 8 - height) / 2, BAR_PITCH - 1, height);
    }
    this.use("quiet");
    this.pen.fill(quiet);
    this.use("accent");
    this.pen.fill(speech);
  }

  probability() {
    const { pen } = this;
    const { values, stepSeconds } = this.scene.analysis.probabilities;
    const curve = new Path2D();
    let x = 0;
    for (; x <= this.width && this.time(x) / stepSeconds < values.length; x++) {
      const { mean } = summarise(
        values,
        this.time(x) / stepSeconds,
        this.time(x + 1) / stepSeconds,
      );
      curve.lineTo(x, this.y(mean));
    }
    this.use("curve");
    pen.lineWidth = 1.5;
    pen.lineJoin = "round";
    pen.stroke(curve);
    curve.lineTo(x - 1, this.bottom);
    curve.lineTo(0, this.bottom);
    pen.globalAlpha = 0.1;
    pen.fill(curve);
    pen.globalAlpha = 1;
  }

  marks() {
    const { threshold, playhead } = this.scene;
    this.use("mark");
    for (let x = 0; x < this.width; x += 9) this.pen.fillRect(x, this.y(threshold) - 0.75, 5, 1.5);
    this.use("muted");
    this.pen.fillText("1", 3, this.y(1) + 1.2 * this.em);
    this.pen.fillText("0", 3, this.y(0) - 5);
    this.use("text");
    if (playhead !== undefined) this.pen.fillRect(this.x(playhead) - 1, 0, 2, this.bottom);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 */
export function drawTimeline(canvas, scene) {
  const painter = new Painter(canvas, scene);
  painter.segments();
  painter.axis();
  painter.waveform();
  painter.probability();
  painter.marks();
}
