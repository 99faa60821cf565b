"""Transcribe a recording of any length, one utterance at a time, with times in the original.

    pip install torch transformers
    python examples/transcribe.py examples/talk.mp3

Whisper hears only speech, so it has no silence in which to invent words, and no utterance is
longer than the 30 s that it takes at once.
"""

import argparse

from transformers import pipeline

import stapes
from stapes.audio import mix_to_mono, read_blocks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording")
    parser.add_argument("--recogniser", default="openai/whisper-tiny", help="a hub name or folder")
    arguments = parser.parse_args()

    recognise = pipeline("automatic-speech-recognition", model=arguments.recogniser)
    blocks = map(mix_to_mono, read_blocks(arguments.recording, 16_000))
    for utterance in stapes.utterances(blocks, sample_rate=16_000, min_silence_seconds=0.5):
        text = recognise({"raw": utterance.audio, "sampling_rate": utterance.sample_rate})["text"]
        print(f"{utterance.start:.2f}\t{utterance.end:.2f}\t{text.strip()}", flush=True)


if __name__ == "__main__":
    main()
