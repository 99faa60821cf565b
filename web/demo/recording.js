// Audio in memory, with its peaks for drawing. A microphone's grows as it comes.

export const PEAKS_PER_SECOND = 200;

export class Recording {
  /** Frames that hold audio. */
  length;
  /** The highest magnitude so far. */
  loudest = 0;
  peaks;
  /** Peaks that have been measured. */
  measured = 0;
  /** Why its times may not be those of its file, if they may not. */
  doubt = "";

  /**
   * @param {string} name
   * @param {number} sampleRate
   * @param {Float32Array<ArrayBuffer>[]} channels
   * @param {number} [length] Less than the channels' length leaves room to append.
   */
  constructor(name, sampleRate, channels, length) {
    this.name = name;
    this.sampleRate = sampleRate;
    this.channels = channels;
    this.capacity = channels[0]?.length ?? 0;
    this.length = length ?? this.capacity;
    this.peaks = new Float32Array(Math.ceil((this.capacity / sampleRate) * PEAKS_PER_SECOND));
  }

  get duration() {
    return this.length / this.sampleRate;
  }

  /**
   * Takes as much as there is room for.
   * @param {Float32Array} samples
   */
  append(samples) {
    const taken = samples.subarray(0, this.capacity - this.length);
    this.channels[0]?.set(taken, this.length);
    this.length += taken.length;
  }

  /**
   * Views of each channel between two times.
   * @param {number} start
   * @param {number} end
   */
  slice(start, end) {
    const frame = (/** @type {number} */ time) =>
      Math.min(Math.round(time * this.sampleRate), this.length);
    return this.channels.map((channel) => channel.subarray(frame(start), frame(end)));
  }

  /** @param {number} seconds */
  measureUpTo(seconds) {
    const width = this.sampleRate / PEAKS_PER_SECOND;
    for (; this.measured + 1 <= seconds * PEAKS_PER_SECOND; this.measured++) {
      const [first, end] = [
        Math.floor(this.measured * width),
        Math.floor((this.measured + 1) * width),
      ];
      let peak = 0;
      for (const channel of this.channels) {
        for (let i = first; i < end; i++) peak = Math.max(peak, Math.abs(channel[i] ?? 0));
      }
      this.peaks[this.measured] = peak;
      this.loudest = Math.max(this.loudest, peak);
    }
  }
}
