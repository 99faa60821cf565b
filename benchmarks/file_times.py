"""Rewrites the table in docs/files.md: drift over an hour, and what a range of that hour costs.

python benchmarks/file_times.py
"""

import re
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio import read_mono
from stapes.audio.reading import AudioReader, read_mono_float
from stapes.evaluation.tables import markdown_table

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "files.md"
FORMATS = {
    "MP3": ("a.mp3", "libmp3lame", 44_100),
    "AAC in M4A": ("a.m4a", "aac", 44_100),
    "Bare AAC": ("a.aac", "aac", 44_100),
    "Opus in Ogg": ("a.opus", "libopus", 48_000),
    "Opus in WebM": ("a.webm", "libopus", 48_000),
}
CLIP_SECONDS = 10
LAST_START = 3600 - CLIP_SECONDS


def write_hour(paths: list[Path], codec: str, rate: int, clip: NDArray[np.float32]) -> None:
    """The clip, silence, and the clip again, encoded once into each container."""
    outputs = [av.open(str(path), "w") for path in paths]
    tracks = [output.add_stream(codec, rate, layout="mono") for output in outputs]
    for output in outputs:
        output.start_encoding()
    for start in range(0, 3600 + CLIP_SECONDS, CLIP_SECONDS):
        samples = clip if start in (0, LAST_START) else np.zeros_like(clip)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, start * rate
        for packet in tracks[0].encode(frame if start < 3600 else None):
            for output, track in zip(outputs, tracks, strict=True):
                packet.stream = track
                output.mux(packet)
    for output in outputs:
        output.close()


def lateness(found: NDArray[np.float32], clip: NDArray[np.float32], rate: int) -> str:
    size = 1 << 20
    match = np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(clip, size).conj())
    return f"{((int(match.argmax()) + size // 2) % size - size // 2) / rate * 1000:.1f} ms"


def measure(path: Path, clip: NDArray[np.float32], rate: int) -> list[str]:
    began, count, first, last = time.process_time(), 0, [], []
    with AudioReader(path) as reader:
        for block in reader.blocks():
            if count < len(clip):
                first.append(block[:, 0])
            if count + len(block) > LAST_START * rate:
                last.append(block[max(LAST_START * rate - count, 0) :, 0])
            count += len(block)
    between = time.process_time()
    part = read_mono_float(path, rate, start_seconds=LAST_START)
    ended = time.process_time()
    late = (lateness(found, clip, rate) for found in (*map(np.concatenate, (first, last)), part))
    return [*late, f"{between - began:.2f} s", f"{ended - between:.3f} s"]


def main() -> None:
    source, rows = ROOT / "tests" / "data" / "conversation.flac", []
    read_mono(source)  # so that no import is timed
    with tempfile.TemporaryDirectory() as folder:
        for name, (file, codec, rate) in FORMATS.items():
            clip = read_mono_float(source, rate, end_seconds=CLIP_SECONDS)
            if not Path(folder, file).exists():
                alike = [Path(folder, each[0]) for each in FORMATS.values() if each[1] == codec]
                write_hour(alike, codec, rate, clip)
            rows.append([name, *measure(Path(folder, file), clip, rate)])
    header = ["Format", "Late at the start", "At the end", "As a range", "Whole hour", "Last 10 s"]
    table = markdown_table(header, rows)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"(?<=<!-- hour -->\n)(\|.*\n)*", table, page), encoding="utf-8")
    print(table)


if __name__ == "__main__":
    main()
