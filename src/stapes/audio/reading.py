"""Reading audio files. PyAV is imported on first use, so arrays and plain WAVs never pay for it.

A file's bytes go through ``parts`` (one of several joined files, with ``sizes`` repaired),
``tracks`` (opened by FFmpeg), ``packets``, ``decoding``, ``timeline`` and ``blocks``.
"""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from stapes.audio.damage import Damage, DamageError, DamageWarning
from stapes.audio.damage import ReadingWarning as ReadingWarning
from stapes.audio.folders import AUDIO_SUFFIXES as AUDIO_SUFFIXES
from stapes.audio.folders import find_audio as find_audio
from stapes.audio.folders import search_folder as search_folder
from stapes.audio.pcm import plain_pcm
from stapes.audio.resampling import Resampler, checked_rate
from stapes.audio.samples import FLOAT_LIMIT, check_floats, checked_channels, mixed, to_float32
from stapes.audio.sizes import part_at
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

if TYPE_CHECKING:
    import av

    from stapes.audio.tracks import OpenTrack

AudioSource = str | os.PathLike[str] | BinaryIO
_FILE_FLOAT_LIMIT = 256.0
"""Float recorders may go far past full scale, but not as far as int16 values stored as floats."""


class ReadOptions(TypedDict, total=False):
    """Which audio to read from a file. ``AudioReader`` describes each."""

    track: int | None
    start_seconds: float | None
    end_seconds: float | None
    allow_damage: bool


class TrackWarning(ReadingWarning):
    """A file has several audio tracks, and no ``track`` was chosen."""


def sample_range(
    start_seconds: float | None, end_seconds: float | None, sample_rate: int
) -> tuple[int, int | None]:
    """The first sample of a range, and the one after its last if it has an end."""
    for name, seconds in (("start_seconds", start_seconds), ("end_seconds", end_seconds)):
        if seconds is not None and not (isinstance(seconds, Real) and float(seconds) >= 0):
            raise StapesError(f"{name} must be a number of seconds from 0, not {seconds!r}")
    start, end = start_seconds or 0, math.inf if end_seconds is None else end_seconds
    if end <= start or start > 1e9:
        raise StapesError(f"the range must end after it starts, not run from {start} s to {end} s")
    return round(start * sample_rate), None if end > 1e9 else round(end * sample_rate)


def past_the_end(start_seconds: float, seconds: float) -> str:
    """What to say of a range that holds no audio."""
    return f"the range starts at {start_seconds:g} s, but the audio ends at {seconds:.2f} s"


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Whatever PyAV raises over a file becomes one ``StapesError`` that names it."""
    try:
        yield
    except StapesError as error:
        raise error if isinstance(error, DamageError) else StapesError(f"{name}: {error}") from None
    except Exception as error:
        import av

        if isinstance(error, OSError | MemoryError) and not isinstance(error, av.FFmpegError):
            raise
        reason = getattr(error, "strerror", None) or error
        raise StapesError(f"{name}: cannot be read ({reason})") from error


def _seekable(file: BinaryIO, stack: ExitStack) -> BinaryIO:
    """The caller's file, which is put back where it stood, or a copy of a pipe."""
    if isinstance(file.read(0), str):
        raise StapesError('the file is open as text; open it with "rb"')
    if file.seekable():
        position = file.tell()
        stack.callback(lambda: getattr(file, "closed", False) or file.seek(position))
        return file
    import shutil  # these two take milliseconds to import, and only a pipe needs them
    import tempfile

    # Some containers keep their index at the end, so a pipe goes to disk first.
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


class AudioReader:
    """One audio track of a local file or a binary file object, read once, in flat memory.

    >>> with AudioReader("film.mkv", track=1, start_seconds=60, end_seconds=90) as reader:
    ...     for block in reader.blocks():  # (samples, channels) at reader.sample_rate
    ...         ...

    ``track`` counts audio tracks from 0; by default it is the one that ``ffmpeg`` picks. A file
    that has lost audio raises ``DamageError``. With ``allow_damage``, silence stands for what was
    lost, and a ``DamageWarning`` is given at the end.
    """

    def __init__(
        self,
        source: AudioSource,
        *,
        track: int | None = None,
        start_seconds: float | None = None,
        end_seconds: float | None = None,
        allow_damage: bool = False,
    ) -> None:
        self._asked_track = track
        with ExitStack() as self._stack:
            if isinstance(source, str | os.PathLike):
                self.name = os.fspath(source)
                source = self._stack.enter_context(Path(source).open("rb"))
            else:
                self.name = str(getattr(source, "name", "the audio"))
                source = _seekable(source, self._stack)
            with _naming(self.name):
                self._read_header(source)
            self.first_sample, self._stop = sample_range(
                start_seconds, end_seconds, self.sample_rate
            )
            self._stack = self._stack.pop_all()
        self.start_seconds = self.first_sample / self.sample_rate
        self._damage = Damage(self.name, allow_damage)
        self.damage: str | None = None
        """With ``allow_damage``, the text of the warning, once the blocks have been read."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    def _read_header(self, file: BinaryIO) -> None:
        start, self._size = file.tell(), file.seek(0, os.SEEK_END)
        if start >= self._size:
            state = "at its end; call seek(0) first" if self._size else "empty or used up"
            raise StapesError(f"there is nothing to read: the file is {state}")
        self._part = part_at(file, start, self._size)
        may_be_plain = self._asked_track is None and self._part.stop == self._size
        self._pcm = plain_pcm(self._part) if may_be_plain else None
        header = self._pcm or self.track.codec_context
        self.sample_rate = checked_rate(header.sample_rate)
        self.channels = checked_channels(header.channels)
        self.track_number = 0 if self._pcm else self._open.number
        self.tracks = ["0 (PCM)"] if self._pcm else self._open.descriptions()
        """A line on each of the file's audio tracks."""
        self.has_picture = not self._pcm and self._open.has_picture
        """Whether the file is a video. Cover art does not count."""

    @cached_property
    def _open(self) -> "OpenTrack":
        from stapes.audio.tracks import OpenTrack

        suffix = Path(self.name).suffix.lower()
        track = OpenTrack(self._part, suffix if suffix in AUDIO_SUFFIXES else "", self._asked_track)
        return self._stack.enter_context(closing(track))

    @property
    def track(self) -> "av.AudioStream":
        """FFmpeg's description of the track."""
        return self._open.stream

    @property
    def layout(self) -> "av.AudioLayout":
        return self._open.layout

    @property
    def expected_seconds(self) -> float | None:
        """The whole file's length, which may be an estimate: good for a progress bar only."""
        if self._pcm:
            return self._pcm.length / self.sample_rate
        duration, part = self._open.container.duration, self._part
        return duration / 1e6 * (self._size - part.start) / part.size if duration else None

    def blocks(self) -> Iterator[NDArray[Any]]:
        """(samples, channels) blocks at the source's rate: int16 if stored so, else float32."""
        done = self.first_sample
        for block in self.exact_blocks(None):
            try:
                peak = check_floats(block, _FILE_FLOAT_LIMIT)
            except StapesError as error:
                if not self._damage.allowed:
                    raise StapesError(f"{self.name}: {error}") from None
                wild = ~(np.abs(block) <= FLOAT_LIMIT)
                first = done + int(wild.any(axis=1).argmax())
                self._damage.report(first / self.sample_rate, str(error))
                block, peak = np.where(wild, np.float32(0), block), 0
            done += len(block)
            yield block if peak <= FLOAT_LIMIT else block.clip(-FLOAT_LIMIT, FLOAT_LIMIT)

    def exact_blocks(self, sample_format: str | None) -> Iterator[NDArray[Any]]:
        """Blocks in one of FFmpeg's packed sample formats, such as "s16", with values unchecked."""
        if self._asked_track is None and len(self.tracks) > 1:
            text = f"read audio track {self.track_number} of these; track= chooses another"
            warnings.warn(f"{self.name}: {text}: {', '.join(self.tracks)}", TrackWarning, 2)
        rate, first, stop = self.sample_rate, self.first_sample, self._stop
        with _naming(self.name):
            if self._pcm and sample_format is None:
                yield from self._pcm.blocks(first, stop)
                seconds = self._pcm.length / rate
            else:
                from stapes.audio.blocks import batched, converted, filled
                from stapes.audio.timeline import Timeline

                span = first / rate, math.inf if stop is None else stop / rate
                timeline = Timeline(self._open, self._asked_track, span, self._damage)
                frames = converted(batched(timeline.frames()), sample_format, self.layout, rate)
                yield from filled(frames, rate, first, stop)
                seconds = timeline.seconds
            if first and seconds <= self.start_seconds:
                raise StapesError(past_the_end(self.start_seconds, seconds))
        self.damage = self._damage.summary()
        if self.damage:
            warnings.warn(self.damage, DamageWarning, stacklevel=2)


def read_blocks(
    source: AudioSource, sample_rate: int = SAMPLE_RATE, **options: Unpack[ReadOptions]
) -> Iterator[NDArray[np.float32]]:
    """A file of any length as float32 (samples, channels) blocks at ``sample_rate``.

    >>> for block in read_blocks("film.mkv", track=1, start_seconds=60, end_seconds=90):
    ...     ...
    """
    with AudioReader(source, **options) as reader:
        blocks = (np.ascontiguousarray(to_float32(block)) for block in reader.blocks())
        if reader.sample_rate == sample_rate:
            yield from blocks
            return
        resampler = Resampler(reader.sample_rate, sample_rate, reader.channels)
        yield from map(resampler.push, blocks)
        yield resampler.flush()


def mix_to_mono(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of (samples, channels), with silent channels left out and inverted ones turned."""
    check_floats(samples, _FILE_FLOAT_LIMIT)
    return mixed(samples)


def read_mono_float(
    source: AudioSource, sample_rate: int = SAMPLE_RATE, **options: Unpack[ReadOptions]
) -> NDArray[np.float32]:
    """A file as one channel of floats."""
    blocks = list(read_blocks(source, sample_rate, **options))
    return mix_to_mono(np.concatenate(blocks)) if blocks else np.empty(0, np.float32)


def read_mono(source: AudioSource, **options: Unpack[ReadOptions]) -> NDArray[np.int16]:
    """A file as the engine's input: one channel of int16 at 16 kHz."""
    return to_int16(read_mono_float(source, **options))


def to_int16(samples: NDArray[np.floating[Any]]) -> NDArray[np.int16]:
    """Round floats of full scale 1.0 as the detector does, clipping any overshoot."""
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
