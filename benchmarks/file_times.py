"""Reading files

Each long file is ten minutes of mono: ten seconds of speech, silence, and the same speech again.
Lateness is where the second speech is found by correlation, against where it was put. Bare AAC
cannot state the silence that its encoder puts first, so it is one frame late throughout, as it is
in a player. Times are processor time for reading alone, with no detection.
"""

import tempfile
import wave
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

import stapes
from benchmarks.frame import ROOT, Bench, Table, Unavailable, machine, median_seconds
from stapes.audio.reading import AudioReader, read_mono, read_mono_float

SPEECH = ROOT / "tests" / "data" / "conversation.flac"
# The files that hold each codec at a rate.
FORMATS = {
    ("pcm_s16le", 16_000): {"WAV": "a.wav"},
    ("flac", 16_000): {"FLAC": "a.flac"},
    ("libmp3lame", 44_100): {"MP3": "a.mp3"},
    ("aac", 44_100): {"AAC in M4A": "a.m4a", "Bare AAC": "a.aac"},
    ("libopus", 48_000): {"Opus in Ogg": "a.opus", "Opus in WebM": "a.webm"},
}
SECONDS, CLIP_SECONDS, SHORT_SECONDS = 600, 10, 4
LAST_START = SECONDS - CLIP_SECONDS


def _write(paths: list[Path], codec: str, rate: int, clip: NDArray[np.float32]) -> None:
    """Encoded once, into each container."""
    outputs = [av.open(str(path), "w") for path in paths]
    added = (output.add_stream(codec, rate, layout="mono") for output in outputs)
    tracks = [track for track in added if isinstance(track, av.AudioStream)]
    for output in outputs:
        output.start_encoding()
    for start in range(0, SECONDS + CLIP_SECONDS, CLIP_SECONDS):
        samples = clip if start in (0, LAST_START) else np.zeros_like(clip)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, start * rate
        for packet in tracks[0].encode(frame if start < SECONDS else None):
            for output, track in zip(outputs, tracks, strict=True):
                packet.stream = track
                output.mux(packet)
    for output in outputs:
        output.close()


def _lateness(found: NDArray[np.float32], clip: NDArray[np.float32], rate: int) -> str:
    size = 1 << 20
    match = np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(clip, size).conj())
    return f"{((int(match.argmax()) + size // 2) % size - size // 2) / rate * 1000:.1f} ms"


def _read(path: Path, start: float) -> None:
    with AudioReader(path, start_seconds=start) as reader:
        deque(reader.blocks(), 0)


def _long_files(folder: Path) -> Iterator[list[str]]:
    for (codec, rate), files in FORMATS.items():
        clip = read_mono_float(SPEECH, rate, end_seconds=CLIP_SECONDS)
        _write([folder / file for file in files.values()], codec, rate, clip)
        for name, file in files.items():
            path = folder / file
            whole = read_mono_float(path, rate)[LAST_START * rate :]
            part = read_mono_float(path, rate, start_seconds=LAST_START)
            reads = {start: partial(_read, path, start) for start in (0, LAST_START)}
            seconds = median_seconds(reads, rounds=3)
            late = (_lateness(found, clip, rate) for found in (whole, part))
            yield [name, *late, *(f"{1000 * each:.1f} ms" for each in seconds.values())]


def _short_file(path: Path, models: list[str]) -> Iterator[list[str]]:
    try:
        import soundfile
    except ImportError:
        raise Unavailable("needs soundfile") from None
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(read_mono(SPEECH, end_seconds=SHORT_SECONDS).tobytes())

    def ours(model: str) -> None:
        for _ in range(100):
            stapes.detect(path, model=model)

    def theirs(model: str) -> None:
        for _ in range(100):
            stapes.detect(*soundfile.read(path, dtype="int16"), model=model)

    for model in models:
        calls = {call.__name__: partial(call, model) for call in (ours, theirs)}
        one, other = median_seconds(calls, rounds=5).values()
        yield [f"`{model}`", f"{10 * one:.2f} ms", f"{10 * other:.2f} ms", f"{one / other:.2f}"]


def measure(bench: Bench) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        yield Table(
            "Ten minutes",
            f"{machine()}.",
            ["Format", "Late at the end", "Late in a range", "Whole file", "Last 10 s"],
            list(_long_files(Path(name))),
        )
        yield Table(
            "A short WAV",
            f"`detect` on {SHORT_SECONDS} s of 16-bit audio at 16 kHz. {machine()}.",
            ["Model", "From the path", "soundfile, then the array", "Ratio"],
            list(_short_file(Path(name, "short.wav"), bench.models)),
        )
