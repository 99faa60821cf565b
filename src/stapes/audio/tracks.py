"""Opening a file with FFmpeg, and choosing one of its audio tracks."""

import errno
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from stapes.audio.headers import Part
from stapes.errors import StapesError

# From version 19, PyAV takes tags in any encoding without being asked.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_BUFFER_BYTES = 1 << 16
_PCM = {"max_size": str(1 << 18)}
_BY_INDEX = {"fflags": "+sortdts"}
"""This makes FFmpeg read an AVI by its index, which survives a hole."""
_WHOLE_FILE = {"probesize": str(1 << 62), "analyzeduration": str(1 << 40), "fflags": "+nobuffer"}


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


class _PartFile:
    """A part as a file of its own, with its header corrected."""

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file, self._part, self._position = file, part, 0
        self.readable_bytes = part.size if part.pcm_start is None else part.pcm_start + 64
        """Plain PCM is hidden while it is opened, or FFmpeg would search it for other codecs."""
        self.interrupt: BaseException | None = None
        reads = self._reads()
        next(reads)
        self.read = reads.send

    def _reads(self) -> Generator[bytes, int, None]:
        # PyAV drops a KeyboardInterrupt that is raised in a callback, and sees the end of the file.
        # A function can be interrupted before its ``try``, but a generator resumes inside it.
        data = b""
        try:
            while True:
                data = self._next((yield data))
        except (KeyboardInterrupt, SystemExit, OSError) as interrupt:
            self.interrupt = interrupt
        while True:
            yield b""

    def _next(self, count: int) -> bytes:
        first = self._position
        data = self._part.read(self._file, first, max(min(count, self.readable_bytes - first), 0))
        self._position += len(data)
        for offset, patch in self._part.patches.items():
            low, high = max(offset, first), min(offset + len(patch), self._position)
            if low < high:
                corrected = patch[low - offset : high - offset]
                data = data[: low - first] + corrected + data[high - first :]
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += (0, self._position, self._part.size)[whence]
        if offset < 0:
            return -errno.EINVAL
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position


def _is_decodable(stream: av.AudioStream) -> bool:
    decoder = stream.codec_context
    return decoder is not None and bool(decoder.channels and decoder.sample_rate)


def _tag(stream: av.AudioStream, name: str) -> str | None:
    text = stream.metadata.get(name)
    return text and text.encode(errors="replace").decode()


def _describe(number: int, stream: av.AudioStream) -> Track:
    decoder = stream.codec_context
    codec, channels = (decoder.codec.canonical_name, decoder.channels) if decoder else ("?", 0)
    return Track(number, codec, channels, _tag(stream, "language"), _tag(stream, "title"))


class OpenTrack:
    """One audio track of one part. Without a ``number``, it is the one that ``ffmpeg`` picks."""

    def __init__(self, file: BinaryIO, part: Part, suffix: str, number: int | None) -> None:
        if number is not None and (not isinstance(number, Integral) or isinstance(number, bool)):
            raise StapesError(f"track must be a whole number, counted from 0, not {number!r}")
        self.file, self.part, self.suffix = file, part, suffix
        self._view: _PartFile | None = None
        self.container = self._open(_BY_INDEX if part.pcm_start is None else _PCM)
        try:
            if self.kind == "adp":  # a game console's format, which FFmpeg sees in raw stereo too
                raise StapesError("not a readable audio or video file (it has no header)")
            if self._view and part.pcm_start is not None:
                self._view.readable_bytes = part.size
                if self._choose(None) is not None:
                    self.container.seek(0)
            elif self.kind == "aac":  # its parser hides where bytes were skipped
                self._reopen({"fflags": "+noparse+nofillin"})
            elif self._choose(number) is None:
                self._find_late_sound(number)
            chosen = self._choose(number)
            if chosen is None:
                raise StapesError(self._why_not(number))
        except BaseException as error:
            self.close()
            if isinstance(error, av.FFmpegError):
                raise StapesError(self._why_not(number)) from error
            raise
        self.number = chosen
        self.stream = self.container.streams.audio[chosen]

    @property
    def kind(self) -> str:
        """FFmpeg's name for the format."""
        return self.container.format.name.split(",")[0]

    @property
    def tracks(self) -> list[Track]:
        return [_describe(*each) for each in enumerate(self.container.streams.audio)]

    @property
    def has_picture(self) -> bool:
        streams = self.container.streams.video
        return any(not stream.disposition & Disposition.attached_pic for stream in streams)

    def format_is(self, flag: Any) -> bool:
        """Whether the container's format has this member of ``av.format.Flags``."""
        return bool(self.container.format.flags & flag.value)

    def again(self) -> "OpenTrack":
        """The same track from its start. It moves the position of the file that both read."""
        return OpenTrack(self.file, self.part, self.suffix, self.number)

    def read(self, offset: int, count: int) -> bytes:
        """Bytes of the part, read without moving FFmpeg's place in the file."""
        with self.keeping_place():
            return self.part.read(self.file, offset, count)

    def find(self, offset: int, marker: bytes) -> int:
        """Where ``marker`` next occurs in the part, or its size."""
        with self.keeping_place():
            return self.part.find(self.file, offset, marker)

    @contextmanager
    def keeping_place(self) -> Iterator[None]:
        """Let something else read the file for a while."""
        position = self.file.tell()
        yield
        self.file.seek(position)

    def check_interrupt(self) -> None:
        """Raise what stopped a read, if FFmpeg took it for the end of the file."""
        if self._view and self._view.interrupt:
            raise self._view.interrupt

    def close(self) -> None:
        self.container.close()

    def _reopen(self, options: dict[str, str]) -> None:
        self.close()
        self.container = self._open(options)

    def _open(self, options: dict[str, str]) -> InputContainer:
        source: Any = self.file
        part = self.part
        if part.pcm_start or part.patches or part.size != source.seek(0, os.SEEK_END):
            source = self._view = _PartFile(self.file, part)
        source.seek(0)
        # FFmpeg gets an open file, no protocols, and of the name only an audio suffix as a hint. So
        # no name or playlist can make it fetch anything, or take sound for a series of pictures.
        unnamed = SimpleNamespace(
            name=f"audio{self.suffix}", read=source.read, seek=source.seek, tell=source.tell
        )
        options = options | {"protocol_whitelist": "none"}
        try:
            container: InputContainer = av.open(
                unnamed,
                "r",
                "wav" if part.pcm_start else None,
                container_options=options,
                buffer_size=_BUFFER_BYTES,
                **_ANY_TAGS,
            )
        except (av.FFmpegError, OSError) as error:
            self.check_interrupt()
            raise StapesError(f"not a readable audio or video file ({error.strerror})") from error
        return container

    def _find_late_sound(self, number: int | None) -> None:
        """FFmpeg looks at the first seconds only, and sound may start long after the picture."""
        self._reopen(_WHOLE_FILE)
        self.container.seek(self.container.start_time or 0)
        if self.container.streams.audio and self._choose(number) is None:
            for packet in self.container.demux(self.container.streams.audio):
                if packet.size and packet.stream.codec_context is not None:
                    with suppress(av.FFmpegError):
                        packet.decode()  # which tells the decoder its rate and channels
                if self._choose(number) is not None:
                    break
            self.container.seek(self.container.start_time or 0)

    def _choose(self, number: int | None) -> int | None:
        ranks = {
            index: (bool(stream.disposition & Disposition.default), stream.codec_context.channels)
            for index, stream in enumerate(self.container.streams.audio)
            if number in (None, index) and _is_decodable(stream)
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    def _why_not(self, number: int | None) -> str:
        count = len(self.container.streams.audio)
        if number is None or not count:
            return "has no audio track that can be decoded"
        if number in range(count):
            return f"audio track {number} cannot be decoded"
        return f"there is no audio track {number}: it has {count}, numbered from 0"
