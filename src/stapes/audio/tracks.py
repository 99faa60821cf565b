"""Opening a file with FFmpeg, and choosing one of its audio tracks."""

from collections.abc import Container
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from stapes.audio.parts import Part, PartFile
from stapes.errors import StapesError

# From version 19, PyAV takes tags in any encoding without being asked.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_BUFFER_BYTES = 1 << 16
_FIRST_PACKETS = 500
_BY_INDEX = {"fflags": "+sortdts"}
"""This makes FFmpeg read an AVI by its index, which survives a hole."""
_LARGE_PACKETS = {"max_size": str(1 << 17)}
_START_ONLY = {"skip_estimate_duration_from_pts": "1"}
"""Without this, FFmpeg also lists the tracks that it meets at a transport stream's end."""
_WHOLE_FILE = {"probesize": str(1 << 62), "analyzeduration": str(1 << 40), "fflags": "+nobuffer"}


def _is_decodable(stream: av.AudioStream) -> bool:
    decoder = stream.codec_context
    return decoder is not None and bool(decoder.channels and decoder.sample_rate)


def _describe(stream: av.AudioStream) -> str:
    decoder, tags = stream.codec_context, stream.metadata
    codec, count = (decoder.codec.canonical_name, decoder.channels) if decoder else ("?", 0)
    channels = {1: "mono", 2: "stereo"}.get(count, f"{count} channels")
    details = (tags.get("language"), tags.get("title"), codec, channels)
    text = ", ".join(each for each in details if each and each != "und")
    return text.encode(errors="replace").decode()


class OpenTrack:
    """One audio track of one part. Without a ``number``, it is the one that ``ffmpeg`` picks."""

    def __init__(
        self, part: Part, suffix: str, number: int | None, passing_over: Container[int] = ()
    ) -> None:
        if number is not None and (not isinstance(number, Integral) or isinstance(number, bool)):
            raise StapesError(f"track must be a whole number, counted from 0, not {number!r}")
        self.part, self.suffix = part, suffix
        self._listed: int | None = None
        self.container = self._open(_BY_INDEX)
        try:
            if self.kind == "adp":  # a game console's format, which FFmpeg sees in raw stereo too
                raise StapesError("not a readable audio or video file (it has no header)")
            if part.search_from is None:
                self._end_at_a_joined_file()
            if self.kind == "aac":  # its parser would glue a tag to the next frame
                self._reopen({"fflags": "+noparse+nofillin"})
            elif self._choose(number) is None:
                self._find_late_sound(number)
            chosen = self._choose(number)
            if self.kind == "mpegts" and number is None and len(self.container.streams.audio) > 1:
                chosen = self._choose_of_the_first(passing_over)
            self.check_interrupt()
            if chosen is None:
                raise StapesError(self._why_not(number))
        except BaseException as error:
            self.close()
            if isinstance(error, av.FFmpegError):
                raise StapesError(self._why_not(number)) from error
            raise
        self.number = chosen
        self.stream = self.container.streams.audio[chosen]
        self.layout = self.stream.codec_context.layout  # before decoding can change it
        streams = self.container.streams.video
        self.has_picture = any(not each.disposition & Disposition.attached_pic for each in streams)
        restarts = self.container.format.flags & Flags.ts_discont.value
        self.may_change_clock = bool(restarts) and self.kind != "ogg"

    def descriptions(self) -> list[str]:
        """A line on each audio track that there is to choose from."""
        streams = self.container.streams.audio[: self._listed]
        return [f"{number} ({_describe(stream)})" for number, stream in enumerate(streams)]

    def again(self) -> "OpenTrack":
        """The same track from its start."""
        return OpenTrack(self.part, self.suffix, self.number)

    def check_interrupt(self) -> None:
        """Raise what stopped a read, if FFmpeg took it for the end of the file."""
        if self._view.interrupt:
            raise self._view.interrupt

    def close(self) -> None:
        self.container.close()

    def _reopen(self, options: dict[str, str]) -> None:
        self.close()
        self.container = self._open(options)

    def _open(self, options: dict[str, str]) -> InputContainer:
        # FFmpeg gets an open file, no protocols, and of the name only an audio suffix as a hint. So
        # no name or playlist can make it fetch anything, or take sound for a series of pictures.
        options = _LARGE_PACKETS if self.part.kind == "wav" else options
        view: Any = PartFile(self.part, self.suffix)
        self._view: PartFile = view
        try:
            container: InputContainer = av.open(
                view,
                "r",
                self.part.kind,
                container_options=options | {"protocol_whitelist": "none"},
                buffer_size=_BUFFER_BYTES,
                **_ANY_TAGS,
            )
        except (av.FFmpegError, OSError) as error:
            self.check_interrupt()
            raise StapesError(f"not a readable audio or video file ({error.strerror})") from error
        self.kind = container.format.name.split(",")[0]
        """FFmpeg's name for the format."""
        self.opened_size = self.part.size
        return container

    def _end_at_a_joined_file(self) -> None:
        """FFmpeg may have met one while it opened the file, and mixed up the two."""
        part, openings = self.part, self._view.openings
        if not openings:
            part.search_from = 1
            return
        packets = (packet for packet in self.container.demux() if packet.size)
        after = next((each.pos + each.size for each in packets if each.pos is not None), 1)
        part.search_from = after
        part.stop = part.start + min((at for at in openings if at >= after), default=part.size)
        self._reopen(_BY_INDEX)

    def _find_late_sound(self, number: int | None) -> None:
        """FFmpeg looks at the first seconds only, and sound may start long after the picture."""
        self._reopen(_WHOLE_FILE)
        self.container.seek(self.container.start_time or 0)
        if self.container.streams.audio and self._choose(number) is None:
            for packet in self.container.demux(self.container.streams.audio):
                if packet.size and packet.stream and packet.stream.codec_context is not None:
                    with suppress(av.FFmpegError):
                        packet.decode()  # which tells the decoder its rate and channels
                if self._choose(number) is not None:
                    break
            self.container.seek(self.container.start_time or 0)

    def _choose_of_the_first(self, passing_over: Container[int]) -> int | None:
        """Joined transport streams list tracks that play one after another."""
        streams = self.container.streams.audio
        id_of = {each.index: each.id for each in streams if each.id not in passing_over}
        packets = self.container.demux(tuple(id_of)) if id_of else ()
        ids = [id_of[each.stream_index] for each in islice(packets, _FIRST_PACKETS) if each.size]
        while ids and ids[-1] != ids[0]:
            ids.pop()
        self._reopen(_START_ONLY)
        self._listed = len(self.container.streams.audio)
        self._reopen(_BY_INDEX)
        if self._choose(None, ids) is None:
            self._find_late_sound(None)
        return self._choose(None, ids)

    def _choose(self, number: int | None, ids: Container[int] | None = None) -> int | None:
        ranks = {
            index: (bool(stream.disposition & Disposition.default), stream.codec_context.channels)
            for index, stream in enumerate(self.container.streams.audio)
            if number in (None, index)
            and _is_decodable(stream)
            and (ids is None or stream.id in ids)
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    def _why_not(self, number: int | None) -> str:
        count = len(self.container.streams.audio)
        if number is None or not count:
            return "has no audio track that can be decoded"
        if number in range(count):
            return f"audio track {number} cannot be decoded"
        return f"there is no audio track {number}: it has {count}, numbered from 0"
