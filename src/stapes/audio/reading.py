"""Reading audio files. PyAV is imported on first use, so arrays never pay for it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from stapes.audio.resampling import Resampler, checked_rate, frame_samples
from stapes.audio.samples import FLOAT_LIMIT, check_floats, checked_channels
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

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
_FILE_FLOAT_LIMIT = 256.0
"""Float recorders may go far past full scale, but not as far as int16 values stored as floats."""
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def _raise(error: OSError) -> None:
    raise error


def find_audio(folder: Path, on_error: Callable[[OSError], object] = _raise) -> list[Path]:
    """The audio and video files below ``folder``, sorted. Hidden files and folders are left out."""
    found: list[Path] = []
    visited = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)
    return sorted(found)


def _open_container(file: BinaryIO, name: str) -> "av.container.InputContainer":
    import av

    # FFmpeg gets an open file, no protocols, and of the name only an audio suffix as a hint. So no
    # name or playlist can make it fetch anything, or take sound for a series of pictures.
    suffix = Path(name).suffix.lower()
    hint = f"audio{suffix if suffix in AUDIO_SUFFIXES else ''}"
    unnamed = SimpleNamespace(name=hint, read=file.read, seek=file.seek, tell=file.tell)
    options = {"protocol_whitelist": "none"}
    # From version 19, PyAV takes tags in any encoding without being asked.
    tags: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    try:
        return av.open(unnamed, "r", container_options=options, **tags)
    except (av.FFmpegError, OSError) as error:
        raise StapesError(f"not a readable audio or video file ({error.strerror})") from error


class AudioReader:
    """The first audio track of a local file or a binary file object, read once, in flat memory.

    >>> with AudioReader("talk.mp3") as reader:
    ...     for block in reader.blocks():  # float32 (samples, channels) at reader.sample_rate
    ...         ...
    """

    def __init__(self, source: AudioSource) -> None:
        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                self.name = os.fspath(source)
                source = stack.enter_context(Path(source).open("rb"))
            else:
                self.name = str(getattr(source, "name", "the audio"))
            if not source.seekable() or source.tell():
                # Some containers keep their index at the end, so a pipe goes to disk first.
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(source, copy)
                copy.seek(0)
                source = copy
            self._file = source
            try:
                self._container = stack.enter_context(_open_container(source, self.name))
                tracks = self._container.streams.audio
                if (
                    not tracks
                    or tracks[0].codec_context is None
                    or not tracks[0].codec_context.channels
                ):
                    raise StapesError("has no audio track that can be decoded")
                self.track = tracks[0]
                self.sample_rate = checked_rate(self.track.codec_context.sample_rate)
                self.channels = checked_channels(self.track.codec_context.channels)
            except StapesError as error:
                raise StapesError(f"{self.name}: {error}") from None
            self.layout = self.track.codec_context.layout
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._close()

    @property
    def expected_seconds(self) -> float | None:
        """The container's length, which may be an estimate: good for a progress bar only."""
        return self._container.duration / 1e6 if self._container.duration else None

    def blocks(self) -> Iterator[NDArray[np.float32]]:
        """Finite float32 (samples, channels) blocks at the source's rate."""
        for block in self.exact_blocks("flt"):
            try:
                peak = check_floats(block, _FILE_FLOAT_LIMIT)
            except StapesError as error:
                raise StapesError(f"{self.name}: {error}") from None
            yield block if peak <= FLOAT_LIMIT else block.clip(-FLOAT_LIMIT, FLOAT_LIMIT)

    def exact_blocks(self, sample_format: str) -> Iterator[NDArray[Any]]:
        """Blocks in one of FFmpeg's packed sample formats, such as "s16", as they are stored."""
        import av

        from stapes.audio.timeline import DamageError, TrackDecoder

        decoder = TrackDecoder(self._container, self.track, self._file)
        sample_type = _SAMPLE_TYPES[sample_format]
        converter, setup = av.AudioResampler(), None

        def converted(batch: av.AudioFrame | None) -> Iterator[NDArray[Any]]:
            for frame in filter(None, converter.resample(batch)):
                yield frame_samples(frame, sample_type, self.channels)

        try:
            for gap, batch in decoder.batches(BLOCK_SAMPLES):
                # Joined files and broadcasts change their rate or channels part of the way through.
                current = (batch.format.name, batch.layout.name, batch.sample_rate)
                if gap or current != setup:
                    yield from converted(None)
                    converter = av.AudioResampler(
                        sample_format, self.layout, self.sample_rate, threads=1
                    )
                    setup = current
                for left in range(round(gap * self.sample_rate), 0, -BLOCK_SAMPLES):
                    shape = (min(left, BLOCK_SAMPLES), self.channels)
                    yield np.full(shape, 128 if sample_format == "u8" else 0, sample_type)
                yield from converted(batch)
            yield from converted(None)
        except (DamageError, av.FFmpegError) as error:
            raise StapesError(
                f"{self.name}: damaged or cut short at {decoder.seconds:.2f} s ({error})"
            ) from None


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


def mix_to_mono(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of (samples, channels), with silent channels left out and inverted ones turned."""
    check_floats(samples, _FILE_FLOAT_LIMIT)
    if samples.shape[1] == 1:
        return samples[:, 0]
    products = samples.T @ samples
    energies = products.diagonal()
    loudest = energies.argmax()
    inverted = products[loudest] < -0.5 * np.sqrt(energies) * np.sqrt(energies[loudest])
    weights = np.where(inverted, -1, 1) * (energies >= 1e-6 * energies[loudest])
    mixed: NDArray[np.float32] = samples @ (weights / np.abs(weights).sum()).astype(np.float32)
    return mixed


def read_mono_float(source: AudioSource, sample_rate: int = SAMPLE_RATE) -> NDArray[np.float32]:
    """A whole file as one channel of floats."""
    blocks = list(read_blocks(source, sample_rate))
    return mix_to_mono(np.concatenate(blocks)) if blocks else np.empty(0, np.float32)


def read_mono(source: AudioSource) -> NDArray[np.int16]:
    """A whole file as the engine's input: one channel of int16 at 16 kHz."""
    return to_int16(read_mono_float(source))


def to_int16(samples: NDArray[np.floating[Any]]) -> NDArray[np.int16]:
    """Round floats of full scale 1.0 as the detector does, clipping any overshoot."""
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
