/** Bad audio, a bad setting or a bad model. */
export class StapesError extends Error {}

/** A checked model file, which any number of streams may share. */
export interface Model {
  readonly byteLength: number;
  readonly parameters: number;
  /** The audio that one probability stands for. */
  readonly stepSeconds: number;
  /** How many steps late the settled probability is. */
  readonly settledSteps: number;
  /** How many steps later still its second look comes, or 0 if it takes none. */
  readonly lagSteps: number;
  /** How many times the second look's evidence counts. */
  readonly secondLookWeight: number;
  /** Its default for that setting. */
  readonly minEvidence: number;
  /** A window model has no memory of earlier audio. */
  readonly family: "streaming" | "window";
}

/** An included model's name, or a `.stapes` file: its URL, its path in Node, or its contents. */
export type ModelSource = Model | string | URL | Blob | ArrayBuffer | ArrayBufferView;

/** The included models. The first is the default. */
export const modelNames: readonly string[];

export function loadModel(source?: ModelSource): Promise<Model>;

/** How audio becomes segments. `null` is a setting's default. */
export interface Settings extends ScoringSettings {
  /** Speech starts at a probability of at least this. */
  startThreshold?: number;
  /** It pauses below this. By default 0.15 below the start threshold, but at least half of it. */
  endThreshold?: number | null;
  /** A segment with less speech in all is dropped. */
  minSpeechSeconds?: number;
  /** Shorter pauses end no segment. */
  minSilenceSeconds?: number;
  /** Sets both of the next two. */
  padSeconds?: number | null;
  /** Added before a segment, where there is room. */
  padStartSeconds?: number | null;
  /** Added after it. */
  padEndSeconds?: number | null;
  /** Longer segments are split at the least speech-like point. */
  maxSegmentSeconds?: number | null;
  /**
   * A segment is dropped if its logit's height above the start threshold's, summed over its
   * seconds, is less than this. By default the model's.
   */
  minEvidence?: number | null;
}

/** The settings that change the probabilities themselves. */
export interface ScoringSettings {
  /** Talk this far below the main talker's is no speech. From 1 to 90, and off by default. */
  ignoreBelowDb?: number | null;
  /** Skips the network while the sound stays at the room's floor, as firmware may. */
  sleep?: boolean;
}

export interface AudioOptions {
  sampleRate: number;
  model?: ModelSource;
  /** Speech in any channel counts. One by default. */
  channels?: number;
  /** What bytes hold. Without it, bytes are refused. */
  encoding?: "pcm16" | "float32" | "mulaw" | "alaw";
}

export interface StreamOptions extends AudioOptions, Settings {
  /** Gets the settled probabilities, one for each step, in order, and their second looks. */
  onProbabilities?: (values: Float32Array, secondLooks: Float32Array) => void;
}

/** Floats run from -1 to 1. Channels are interleaved, or come as one array each. */
export type Samples =
  Int16Array | Float32Array | Uint8Array | readonly Int16Array[] | readonly Float32Array[];

/** Times are seconds from the start of the audio. */
export interface SpeechEvent {
  kind: "start" | "end";
  time: number;
}

export interface Segment {
  start: number;
  end: number;
}

/** Takes chunks of any length, and gives the same times as `detect` does for the whole. */
export class Stream {
  private constructor();
  static create(options: StreamOptions): Promise<Stream>;
  readonly model: Model;
  readonly sampleRate: number;
  readonly settings: Readonly<Required<Settings>>;
  /** The live probability of speech in the newest step. */
  readonly probability: number;
  /** Whether the last event was a start. */
  readonly speaking: boolean;
  /** With `sleep`, whether only the level check is running. */
  readonly asleep: boolean;
  /** No later event will have an earlier time. */
  readonly horizon: number;
  /** A refused chunk changes nothing. */
  push(samples: Samples): SpeechEvent[];
  /** Ends any open segment. The clock runs on if more is pushed. */
  flush(): SpeechEvent[];
  /** Tells of lost audio, so that later times stay true. */
  drop(seconds: number): SpeechEvent[];
  /** Changes some settings, from the next step on. */
  configure(settings: Settings): void;
  /** Starts again at time 0, with no event for an open segment. */
  reset(): void;
}

/** Such as an `AudioBuffer`. */
export interface Recording {
  readonly sampleRate: number;
  readonly numberOfChannels: number;
  getChannelData(channel: number): Float32Array;
}

/** The speech in a whole recording. */
export function detect(audio: Samples, options: AudioOptions & Settings): Promise<Segment[]>;
export function detect(
  audio: Recording,
  options?: Pick<AudioOptions, "model"> & Settings,
): Promise<Segment[]>;

export interface Probabilities {
  /** The settled probability of each whole step. */
  values: Float32Array;
  /**
   * The second look that came with each value, which is of the step `model.lagSteps` before. A
   * flush brings that many more.
   */
  secondLooks?: Float32Array;
  /** Without it, there is no second look, and `minEvidence` is 0 by default. */
  model?: Model;
  stepSeconds: number;
  /** Of the audio, in seconds. */
  duration: number;
}

export function probabilities(
  audio: Samples,
  options: AudioOptions & ScoringSettings,
): Promise<Probabilities>;
export function probabilities(
  audio: Recording,
  options?: Pick<AudioOptions, "model"> & ScoringSettings,
): Promise<Probabilities>;

/** What `detect` gives with these settings, without scoring the audio again. */
export function segment(
  probabilities: Probabilities,
  settings?: Omit<Settings, keyof ScoringSettings>,
): Promise<Segment[]>;

/** `audio` runs from `start` to `end`, which is `segment` and its pre-roll. */
export interface Utterance extends Segment {
  audio: Float32Array;
  sampleRate: number;
  segment: Segment;
}

/** Here `maxSegmentSeconds` is 30 by default. */
export interface ListenOptions extends Settings {
  model?: ModelSource;
  /** 0.2 by default. */
  preRollSeconds?: number;
  /** Constraints for `getUserMedia`, or a stream of your own, which is left open. */
  input?: MediaTrackConstraints | MediaStream;
  onUtterance?: (utterance: Utterance) => void;
  onEvent?: (event: SpeechEvent) => void;
  /** Gets all the audio, about 30 ms at a time, with the live probability. */
  onAudio?: (samples: Float32Array, probability: number) => void;
  /** Called once listening is over: after `stop`, or when the device goes away. */
  onStop?: () => void;
}

export interface Microphone {
  readonly sampleRate: number;
  configure(settings: Settings): void;
  /** Hands over any open utterance, and releases the microphone. */
  stop(): Promise<void>;
}

/** Detects speech from the microphone, in an AudioWorklet. Call it after a click or a key press. */
export function listen(options: ListenOptions): Promise<Microphone>;
