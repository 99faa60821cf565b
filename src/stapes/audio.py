"""Reading audio files. PyAV is imported on first use, so arrays never pay for it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.layers import SAMPLE_RATE
from stapes.resampling import Resampler, checked_rate

if TYPE_CHECKING:
    import av

AUDIO_SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "aac ac3 aif aifc aiff amr ape au awb caf dts eac3 flac gsm m4a m4b mka mp2 mp3 mpga oga",
        "ogg opus rf64 sph spx w64 wav wave weba wma wv",
        "3g2 3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv",
    )
    for suffix in group.split()
)
"""What counts as audio in a folder. A file that is named is read whatever its suffix."""

BLOCK_SAMPLES = 1 << 16

AudioSource = str | os.PathLike[str] | BinaryIO
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def find_audio(folder: Path) -> list[Path]:
    """The audio and video files below ``folder``, sorted. Hidden files and folders are left out."""

    def fail(error: OSError) -> None:
        raise error

    found: list[Path] = []
    visited = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)
    return sorted(found)


class AudioReader:
    """The first audio track of a local file or a binary file object, read once, in flat memory.

    >>> with AudioReader("talk.mp3") as reader:
    ...     for block in reader.blocks():  # float32 (samples, channels) at reader.sample_rate
    ...         ...
    """

    def __init__(self, source: AudioSource) -> None:
        import av

        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                self.name = os.fspath(source)
                source = stack.enter_context(Path(source).open("rb"))
            else:
                self.name = str(getattr(source, "name", "the audio"))
            try:
                # FFmpeg gets an open file and no protocols, so neither a name nor a playlist
                # can make it fetch anything.
                self._container = av.open(
                    source,
                    "r",
                    container_options={"protocol_whitelist": "none"},
                    metadata_errors="replace",
                )
            except (av.FFmpegError, OSError) as error:
                raise StapesError(
                    f"{self.name}: not a readable audio or video file ({error.strerror})"
                ) from error
            stack.enter_context(self._container)
            tracks = self._container.streams.audio
            if not tracks or tracks[0].codec_context is None or not tracks[0].channels:
                raise StapesError(f"{self.name}: has no audio track that can be decoded")
            self.track = tracks[0]
            try:
                self.sample_rate = checked_rate(self.track.sample_rate)
            except StapesError as error:
                raise StapesError(f"{self.name}: {error}") from None
            self.channels: int = self.track.channels
            self.layout = self.track.layout
            self.seconds_read = 0.0
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._close()

    @property
    def expected_seconds(self) -> float | None:
        """The container's length, which may be an estimate: good for a progress bar only."""
        return self._container.duration / 1e6 if self._container.duration else None

    def blocks(
        self, sample_format: str = "flt", block_samples: int = BLOCK_SAMPLES
    ) -> Iterator[NDArray[Any]]:
        """(samples, channels) blocks at the source's rate, in one of FFmpeg's packed formats."""
        import av

        def arrays(frames: "list[av.AudioFrame]") -> Iterator[NDArray[Any]]:
            for frame in frames:
                count = frame.samples * self.channels
                values = np.frombuffer(frame.planes[0], _SAMPLE_TYPES[sample_format], count)
                yield values.reshape(-1, self.channels)

        converter, setup = None, None
        for frame in self._frames():
            # Joined files and broadcasts change their rate or channels part of the way through.
            current = (frame.format.name, frame.layout.name, frame.sample_rate)
            if converter is None or current != setup:
                if converter is not None:
                    yield from arrays(converter.resample(None))
                setup = current
                converter = av.AudioResampler(
                    sample_format, self.layout, self.sample_rate, block_samples
                )
            yield from arrays(converter.resample(frame))
        if converter is not None:
            yield from arrays(converter.resample(None))

    def _frames(self) -> "Iterator[av.AudioFrame]":
        import av

        try:
            for frame in self._container.decode(self.track):
                self.seconds_read += frame.samples / frame.sample_rate
                frame.pts = None
                yield frame
        except av.FFmpegError as error:
            raise StapesError(
                f"{self.name}: damaged or cut short at {self.seconds_read:.2f} s ({error.strerror})"
            ) from error


def read_blocks(
    source: AudioSource, sample_rate: int = SAMPLE_RATE
) -> Iterator[NDArray[np.float32]]:
    """A file of any length as float32 (samples, channels) blocks at ``sample_rate``."""
    with AudioReader(source) as reader:
        if reader.sample_rate == sample_rate:
            yield from reader.blocks()
            return
        resampler = Resampler(reader.sample_rate, sample_rate, reader.channels)
        yield from map(resampler.push, reader.blocks())
        yield resampler.flush()


def read_mono_float(source: AudioSource, sample_rate: int = SAMPLE_RATE) -> NDArray[np.float32]:
    """A whole file as one channel. Silent channels are left out, and inverted ones turned over."""
    blocks = list(read_blocks(source, sample_rate))
    if not blocks:
        return np.empty(0, np.float32)
    samples = np.concatenate(blocks)
    if not np.isfinite(samples).all():
        raise StapesError(f"{source}: the audio holds NaN or infinity")
    if samples.shape[1] == 1:
        return samples[:, 0]
    products = samples.T @ samples
    energies = products.diagonal()
    loudest = energies.argmax()
    inverted = products[loudest] < -0.5 * np.sqrt(energies) * np.sqrt(energies[loudest])
    weights = np.where(inverted, -1, 1) * (energies >= 1e-6 * energies[loudest])
    mixed: NDArray[np.float32] = samples @ (weights / np.abs(weights).sum()).astype(np.float32)
    return mixed


def read_mono(source: AudioSource) -> NDArray[np.int16]:
    """A whole file as the engine's input: one channel of int16 at 16 kHz."""
    return to_int16(read_mono_float(source))


def to_int16(samples: NDArray[np.floating[Any]]) -> NDArray[np.int16]:
    """Round floats of full scale 1.0 as the detector does, clipping any overshoot."""
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
