// The page's side of listening: the device, the audio graph and the callbacks.

import type * as api from "./api.js";
import { Stream } from "./detection.js";
import { checkRange, refuse } from "./errors.js";
import { loadEngine } from "./loading.js";
import { PROCESSOR, type Report, type Request, type Setup } from "./messages.js";
import { LONGEST_SECONDS } from "./settings.js";

/** worklet.ts and what it imports, as text. scripts/build.js fills it in. */
declare const WORKLET_SOURCE: string;

export async function listen({
  model,
  preRollSeconds = 0.2,
  maxSegmentSeconds = 30,
  input = {},
  onUtterance,
  onEvent,
  onAudio,
  onStop,
  ...settings
}: api.ListenOptions = {}): Promise<api.Microphone> {
  checkRange("preRollSeconds", preRollSeconds, 0, LONGEST_SECONDS);
  // This stream hears nothing. It checks settings here, where a mistake can be thrown.
  const twin = await Stream.create({ model, sampleRate: 16000 });
  twin.configure({ maxSegmentSeconds, ...settings });
  if (typeof AudioWorkletNode === "undefined")
    refuse("listen() needs a browser, and a page from https or localhost");

  const borrowed = input instanceof MediaStream;
  const media = borrowed ? input : await navigator.mediaDevices.getUserMedia({ audio: input });
  const context = new AudioContext();
  const url = URL.createObjectURL(new Blob([WORKLET_SOURCE], { type: "text/javascript" }));
  // Chromium decodes a remote WebRTC track only while a media element plays it.
  const player = new Audio();
  Object.assign(player, { muted: true, autoplay: true, srcObject: media });
  const release = () => {
    player.srcObject = null;
    if (!borrowed) for (const track of media.getTracks()) track.stop();
    return context.close();
  };

  try {
    await context.audioWorklet.addModule(url);
    const processorOptions: Setup = {
      wasm: (await loadEngine()).wasm,
      model: twin.model.bytes,
      settings: twin.settings,
      preRollSeconds,
      wantsAudio: !!onAudio,
    };
    const node = new AudioWorkletNode(context, PROCESSOR, {
      processorOptions,
      outputChannelCount: [1],
      channelCount: 1,
      channelCountMode: "explicit",
    });
    const send = (request: Request) => {
      node.port.postMessage(request);
    };
    const stopped = new Promise((resolve) => {
      node.onprocessorerror = resolve;
      node.port.onmessage = ({ data }: MessageEvent<Report>) => {
        if (data.last) resolve((node.port.onmessage = null));
        onAudio?.(data.audio, data.probability);
        for (const event of data.events) onEvent?.(event);
        for (const utterance of data.utterances) onUtterance?.(utterance);
      };
    })
      .then(release)
      .then(onStop);
    const stop = () => {
      send(null);
      return stopped;
    };
    // Its output is silence. Some browsers run only the nodes that lead to the speakers.
    context.createMediaStreamSource(media).connect(node).connect(context.destination);
    media.getAudioTracks()[0]?.addEventListener("ended", () => void stop());
    void context.resume();
    return {
      sampleRate: context.sampleRate,
      configure(changes) {
        twin.configure(changes);
        send(twin.settings);
      },
      stop,
    };
  } catch (error) {
    await release();
    throw error;
  } finally {
    URL.revokeObjectURL(url);
  }
}
