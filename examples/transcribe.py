"""Transcribe a recording with faster-whisper's batched pipeline, with times in the original.

    pip install faster-whisper
    python examples/transcribe.py examples/talk.mp3

Whisper does the work for 30 s of audio in every call, however little it is given. So the speech is
packed into chunks of up to that length, and what lies between the chunks is never heard.
"""

import argparse

from faster_whisper import BatchedInferencePipeline, WhisperModel

import stapes
from stapes.audio import read_mono

WINDOW_SECONDS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording")
    parser.add_argument("--recogniser", default="tiny", help="a faster-whisper model or folder")
    arguments = parser.parse_args()

    samples = read_mono(arguments.recording)
    segments = stapes.detect(samples, 16_000, pad_seconds=0.15, max_segment_seconds=WINDOW_SECONDS)
    chunks = stapes.merge_segments(segments, max_seconds=WINDOW_SECONDS)
    if not chunks:  # given none, faster-whisper would look for speech itself
        return
    pipeline = BatchedInferencePipeline(WhisperModel(arguments.recogniser, compute_type="auto"))
    parts, _ = pipeline.transcribe(
        samples.astype("float32") / 32768, clip_timestamps=[chunk._asdict() for chunk in chunks]
    )
    for part in parts:
        print(f"{part.start:.2f}\t{part.end:.2f}\t{part.text.strip()}", flush=True)


if __name__ == "__main__":
    main()
