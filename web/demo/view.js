// The stretch of a recording that the timeline shows. A share runs from its left edge to its right.

const SHORTEST_SECONDS = 2;

export class View {
  start = 0;

  /**
   * @param {{ duration: number }} recording
   * @param {number} [span] All of it by default.
   */
  constructor(recording, span = recording.duration) {
    this.recording = recording;
    this.span = Math.max(span, SHORTEST_SECONDS);
  }

  get canZoomIn() {
    return this.span > SHORTEST_SECONDS;
  }

  /** The latest start. It is 0 when all is in view. */
  get room() {
    return Math.max(this.recording.duration - this.span, 0);
  }

  /** @param {number} share */
  timeAt(share) {
    return this.start + share * this.span;
  }

  /** @param {number} time */
  holds(time) {
    return time >= this.start && time <= this.timeAt(1);
  }

  /** @param {import("./stapes.js").Segment} segment */
  overlaps({ start, end }) {
    return end > this.start && start < this.timeAt(1);
  }

  /** @param {number} start */
  moveTo(start) {
    this.start = Math.max(Math.min(start, this.room), 0);
  }

  /** @param {number} time */
  bringIn(time) {
    if (!this.holds(time)) this.moveTo(time - this.span / 20);
  }

  /**
   * @param {number} factor
   * @param {number} time Stays where it is on the screen. If it is out of view, the middle does.
   */
  zoom(factor, time) {
    const share = this.holds(time) ? (time - this.start) / this.span : 0.5;
    const held = this.timeAt(share);
    this.span = Math.max(Math.min(this.span / factor, this.recording.duration), SHORTEST_SECONDS);
    this.moveTo(held - share * this.span);
  }
}
