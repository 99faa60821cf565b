"""Reading audio files. PyAV is imported on first use, so arrays never pay for it."""

import math
import os
import stat
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from stapes.audio.pcm import plain_pcm
from stapes.audio.resampling import Resampler, checked_rate
from stapes.audio.samples import FLOAT_LIMIT, check_floats, checked_channels, mixed, to_float32
from stapes.audio.sizes import part_at
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

if TYPE_CHECKING:
    import av

    from stapes.audio.timeline import OnDamage, Timeline
    from stapes.audio.tracks import OpenTrack

AUDIO_SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "3ga aac ac3 adts aif aifc aiff amb amr ape au awb bwf caf dff dsf dss dts eac3 ec3 f4a",
        "flac g722 g729 gsm ircam latm loas m2a m4a m4b m4r mka mlp mp1 mp2 mp3 mpa mpc mpga nist",
        "oga ogg oma opus qcp ra rf64 shn snd sph spx tak thd tta voc w64 wav wave weba wma wv",
        "3g2 3gp 3gpp asf avi divx dv f4v flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts mxf nut ogm",
        "ogv ogx qt rm rmvb ts vob webm wmv wtv",
    )
    for suffix in group.split()
)
"""What counts as audio in a folder. A file that is named is read whatever its suffix."""

BLOCK_SAMPLES = 1 << 16
_REHEARSED_SILENCE_SECONDS = 600

AudioSource = str | os.PathLike[str] | BinaryIO
_FILE_FLOAT_LIMIT = 256.0
"""Float recorders may go far past full scale, but not as far as int16 values stored as floats."""


class ReadOptions(TypedDict, total=False):
    """Which audio to read from a file. ``AudioReader`` describes each."""

    track: int | None
    start_seconds: float | None
    end_seconds: float | None
    allow_damage: bool


class DamageError(StapesError):
    """A file has lost some of its audio."""


class ReadingWarning(UserWarning):
    """Some of a file's sound was not read."""


class DamageWarning(ReadingWarning):
    """A file has lost some of its audio, and ``allow_damage`` let the rest be read."""


class TrackWarning(ReadingWarning):
    """A file has several audio tracks, and no ``track`` was chosen."""


class Track(NamedTuple):
    """One of a file's audio tracks, which are numbered from 0."""

    number: int
    codec: str
    channels: int
    language: str | None
    title: str | None

    def __str__(self) -> str:
        channels = {1: "mono", 2: "stereo"}.get(self.channels, f"{self.channels} channels")
        language = None if self.language == "und" else self.language
        details = filter(None, (language, self.title, self.codec, channels))
        return f"{self.number} ({', '.join(details)})"


class FolderSearch(NamedTuple):
    """Both lists are sorted. Other suffixes, pipes and devices are passed over."""

    found: list[Path]
    passed_over: list[Path]


def _raise(error: OSError) -> None:
    raise error


def _is_special(path: Path) -> bool:
    """Opening a pipe would wait for ever. A broken link is kept, so that it is reported."""
    try:
        return not stat.S_ISREG(path.stat().st_mode)
    except OSError:
        return False


def search_folder(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], object] = _raise
) -> FolderSearch:
    """The audio and video files below ``folder``, and the others. Hidden ones are in neither."""
    found: list[Path] = []
    passed_over: list[Path] = []
    visited = {Path(folder).resolve()}
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            is_audio = path.suffix.lower() in AUDIO_SUFFIXES and not _is_special(path)
            (found if is_audio else passed_over).append(path)
    return FolderSearch(sorted(found), sorted(passed_over))


def find_audio(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], object] = _raise
) -> list[Path]:
    """The audio and video files below ``folder``, sorted. Hidden files and folders are left out."""
    return search_folder(folder, on_error).found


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
        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                self.name = os.fspath(source)
                source = stack.enter_context(Path(source).open("rb"))
            else:
                self.name = str(getattr(source, "name", "the audio"))
                source = _seekable(source, stack)
            start, self._size = source.tell(), source.seek(0, os.SEEK_END)
            suffix = Path(self.name).suffix.lower()
            self._asked_track = track
            with _naming(self.name):
                if start >= self._size:
                    state = "at its end; call seek(0) first" if self._size else "empty or used up"
                    raise StapesError(f"there is nothing to read: the file is {state}")
                self._part = part = part_at(source, start, self._size)
                self._hint, self._opened = suffix * (suffix in AUDIO_SUFFIXES), ExitStack()
                stack.enter_context(self._opened)
                self._pcm = plain_pcm(part) if track is None and part.stop == self._size else None
                if self._pcm:
                    rate, channels = self._pcm.rate, self._pcm.channels
                else:
                    decoder = self.track.codec_context
                    rate, channels = decoder.sample_rate, decoder.channels
                    self.layout = decoder.layout  # as it is before decoding can change it
                self.track_number = 0 if self._pcm else self._open.number
                self.sample_rate, self.channels = checked_rate(rate), checked_channels(channels)
                self.tracks = self._tracks()
                """All the file's audio tracks. Later, a broadcast's may have become pictures."""
            self.first_sample, self._stop_sample = sample_range(
                start_seconds, end_seconds, self.sample_rate
            )
            self.start_seconds = self.first_sample / self.sample_rate
            self.damage: str | None = None
            """With ``allow_damage``, the text of the warning, once the blocks have been read."""
            self._allow_damage = allow_damage
            self._losses: list[tuple[float, str, bool]] = []
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._close()

    @cached_property
    def _open(self) -> "OpenTrack":
        from stapes.audio.tracks import OpenTrack

        track = OpenTrack(self._part, self._hint, self._asked_track)
        return self._opened.enter_context(closing(track))

    @property
    def track(self) -> "av.AudioStream":
        """FFmpeg's description of the track."""
        return self._open.stream

    @cached_property
    def layout(self) -> "av.AudioLayout":
        return self.track.codec_context.layout

    def _tracks(self) -> list[Track]:
        if self._pcm:
            return [Track(0, self._pcm.codec, self.channels, None, None)]
        from stapes.audio.tracks import describe

        streams = self._open.container.streams.audio
        return [Track(number, *describe(stream)) for number, stream in enumerate(streams)]

    @property
    def has_picture(self) -> bool:
        """Whether the file is a video. Cover art does not count."""
        return not self._pcm and self._open.has_picture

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
        for block in self._blocks(None):
            try:
                peak = check_floats(block, _FILE_FLOAT_LIMIT)
            except StapesError as error:
                if not self._allow_damage:
                    raise StapesError(f"{self.name}: {error}") from None
                wild = ~(np.abs(block) <= FLOAT_LIMIT)
                first = done + int(wild.any(axis=1).argmax())
                self._on_damage(first / self.sample_rate, str(error), True)
                block, peak = np.where(wild, np.float32(0), block), 0
            done += len(block)
            yield block if peak <= FLOAT_LIMIT else block.clip(-FLOAT_LIMIT, FLOAT_LIMIT)

    def exact_blocks(self, sample_format: str) -> Iterator[NDArray[Any]]:
        """Blocks in one of FFmpeg's packed sample formats, such as "s16", as they are stored."""
        return self._blocks(sample_format)

    def _blocks(self, sample_format: str | None) -> Iterator[NDArray[Any]]:
        if self._asked_track is None and len(self.tracks) > 1:
            text = f"read audio track {self.track_number} of these; track= chooses another"
            listed = ", ".join(map(str, self.tracks))
            warnings.warn(f"{self.name}: {text}: {listed}", TrackWarning, stacklevel=2)
        with _naming(self.name):
            if self._pcm and sample_format is None:
                yield from self._pcm.blocks(self.first_sample, self._stop_sample, BLOCK_SAMPLES)
                seconds = self._pcm.length / self.sample_rate
            else:
                timeline = self._timeline(self._open, self._on_damage)
                yield from self._filled(timeline, sample_format)
                seconds = timeline.seconds
            if self.first_sample and seconds <= self.start_seconds:
                raise StapesError(past_the_end(self.start_seconds, seconds))
        if self._losses:
            self.damage = self._describe_losses()
            warnings.warn(self.damage, DamageWarning, stacklevel=2)

    def _timeline(self, first: "OpenTrack", on_damage: "OnDamage") -> "Timeline":
        from stapes.audio.joining import decoders
        from stapes.audio.timeline import Timeline

        end = math.inf if self._stop_sample is None else self._stop_sample / self.sample_rate
        parts = decoders(first, self._size, self._asked_track, on_damage)
        return Timeline(parts, self.start_seconds, end, on_damage)

    def _filled(self, timeline: "Timeline", sample_format: str | None) -> Iterator[NDArray[Any]]:
        """The range's blocks, with silence in the gaps."""
        from stapes.audio.converting import positioned_blocks, silence

        done, stop, rehearsed = self.first_sample, self._stop_sample, self._allow_damage
        batches = timeline.batches(BLOCK_SAMPLES)
        for first, block in positioned_blocks(
            batches, sample_format, self.layout, self.sample_rate
        ):
            if timeline.filled > _REHEARSED_SILENCE_SECONDS and not rehearsed:
                # A file with too many gaps is refused now, and not after hours of silence.
                with closing(self._open.again()) as track:
                    deque(self._timeline(track, self._on_damage).batches(BLOCK_SAMPLES), 0)
                rehearsed = True
            gap_end = first if stop is None else min(first, stop)
            for at in range(done, gap_end, BLOCK_SAMPLES):
                yield silence(min(gap_end - at, BLOCK_SAMPLES), block)
            done = max(done, gap_end)
            block = block[max(done - first, 0) : None if stop is None else max(stop - first, 0)]
            if len(block):
                done += len(block)
                yield block

    def _on_damage(self, seconds: float, reason: str, times_are_sure: bool) -> None:
        self._losses.append((seconds, reason, times_are_sure))
        if not self._allow_damage:
            raise DamageError(
                f"{self._first_loss()}; to read what is left, give --allow-damage "
                "(in Python, allow_damage=True)"
            )

    def _first_loss(self) -> str:
        seconds, reason, _ = self._losses[0]
        place = "" if math.isnan(seconds) else f" at {seconds:.2f} s"
        return f"{self.name}: damaged or cut short{place} ({reason})"

    def _describe_losses(self) -> str:
        others = len(self._losses) - 1
        text = self._first_loss() + (
            f" and in {others} more place{'s' * (others > 1)}" * bool(others)
        )
        if all(sure for _, _, sure in self._losses):
            return f"{text}; what was left was read"
        return f"{text}; what was left was read, but later times may be early"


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
