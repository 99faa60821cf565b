// The stretch of time that the timeline shows.

const SHORTEST_SECONDS = 2;

export class View {
  start = 0;

  /** @param {number} span */
  constructor(span) {
    this.span = Math.max(span, SHORTEST_SECONDS);
  }

  get canZoomIn() {
    return this.span > SHORTEST_SECONDS;
  }

  /** @param {number} share Of the way from the left edge to the right. */
  timeAt(share) {
    return this.start + share * this.span;
  }

  /** @param {import("./stapes.js").Segment} segment */
  overlaps({ start, end }) {
    return end > this.start && start < this.timeAt(1);
  }

  /**
   * @param {number} start
   * @param {number} duration Of the audio.
   */
  moveTo(start, duration) {
    this.start = Math.max(Math.min(start, duration - this.span), 0);
  }

  /**
   * @param {number} factor
   * @param {number} duration
   */
  zoom(factor, duration) {
    this.span = Math.max(Math.min(this.span / factor, duration), SHORTEST_SECONDS);
    this.moveTo(this.start, duration);
  }
}
