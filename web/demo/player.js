// Plays part of a recording. It queues a few seconds at a time, so any length starts at once.

const PIECE_SECONDS = 4;

export class Player {
  /** @type {AudioContext | undefined} */
  #context;
  /** @type {Set<AudioBufferSourceNode>} */
  #queued = new Set();
  /** The context's time at the recording's time 0. */
  #origin = 0;
  #stoppedAt = 0;
  /**
   * What is playing.
   * @type {import("./stapes.js").Segment | undefined}
   */
  span;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  get position() {
    if (!this.span || !this.#context) return this.#stoppedAt;
    return Math.min(
      Math.max(this.#context.currentTime - this.#origin, this.span.start),
      this.span.end,
    );
  }

  /** Browsers allow sound only from a click or a key press, so call this before any waiting. */
  wake() {
    this.#context ??= new AudioContext({ sampleRate: 48000 });
    void this.#context.resume();
    return this.#context;
  }

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {import("./stapes.js").Segment} span
   */
  play(recording, span) {
    this.stop();
    const context = this.wake();
    let next = span.start;
    this.span = span;
    this.#origin = context.currentTime + 0.05 - span.start;
    const queue = () => {
      const channels = recording.slice(next, Math.min(next + PIECE_SECONDS, span.end));
      const length = channels[0]?.length;
      if (length) {
        const buffer = context.createBuffer(channels.length, length, recording.sampleRate);
        for (const [i, channel] of channels.entries()) buffer.copyToChannel(channel, i);
        const node = new AudioBufferSourceNode(context, { buffer });
        node.onended = () => this.#queued.delete(node) && queue();
        node.connect(context.destination);
        node.start(Math.round((this.#origin + next) * context.sampleRate) / context.sampleRate);
        this.#queued.add(node);
        next += PIECE_SECONDS;
      }
      if (!this.#queued.size) this.stop(span.end);
    };
    queue();
    queue();
    this.onChange();
  }

  /** @param {number} position Where the playhead is left. */
  stop(position = this.position) {
    this.#stoppedAt = position;
    for (const node of this.#queued) node.stop();
    this.#queued.clear();
    this.span = undefined;
    this.onChange();
  }
}
