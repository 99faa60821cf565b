"""Decoding one track into frames, each with its timestamp and any sign of loss before it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import av
from av.format import Flags

from stapes.audio.headers import TAG
from stapes.audio.tracks import OpenTrack

Packet: TypeAlias = "av.Packet[Any]"

SETTLING_SECONDS = 0.5
"""Codecs' delays upset the first timestamps, so this much is decoded before any seek."""
LONGEST_DROPOUT_SECONDS = 3600
"""In a broadcast, a longer jump is a new clock."""
_LEAD_SECONDS = 0.5
_SLACK_SECONDS = 0.25
_FRAMING_BYTES = 400
"""The most that a container puts between two packets: an Ogg page's header takes up to 282."""
_PADDING_BYTES = 4096
_MOST_RETRIES = 2000
_CLOCK_PROBES = 16
_AMR_PAUSES = {"amrnb": (8, 15), "amrwb": (9, 14, 15)}
_CHECKSUMMED = ("flac", "tta", "wavpack")


class _FrameHeader(NamedTuple):
    """Masks over a frame's first five bytes, taken as a little-endian number."""

    sync_bits: int
    sync: int
    duration_bits: int


_MPEG = _FrameHeader(0xE0FF, 0xE0FF, 0x0CFEFF)
_AC3 = _FrameHeader(0xFFFF, 0x770B, 0xC0_0000_FFFF)
_AMR = _FrameHeader(0x83, 0, 0x87)
_FRAME_HEADERS = {
    **dict.fromkeys(("mp1", "mp2", "mp3"), _MPEG),
    **{"aac": _FrameHeader(0xF6FF, 0xF0FF, 0x3CF6FF), "ac3": _AC3, "eac3": _AC3},
    **{"amr_nb": _AMR, "amr_wb": _AMR},
}


class Loss(NamedTuple):
    """A sign that audio was lost just before a frame."""

    reason: str
    certain: bool = True
    """If not, it is damage only when the timestamps also show a gap."""
    exact: bool = True
    """Whether the file shows how much was lost."""
    placed: bool = True
    """Whether it was lost just here, even if the next few timestamps run on as if it was not."""


Piece: TypeAlias = tuple[float | None, float, "av.AudioFrame | None", Loss | None]
"""A timestamp, a length in seconds, and a frame. A piece with no frame marks the stated end."""


def _header(packet: Any) -> int:
    return int.from_bytes(memoryview(packet)[:5], "little")


class Decoder:
    """Follows the container's timestamps. Times are in seconds, on the container's clock."""

    def __init__(self, track: OpenTrack) -> None:
        self.track = track
        self.origin = max(track.container.start_time or 0, 0) / av.time_base
        """The timestamp of the first picture or sound."""
        self.may_change_clock = bool(track.container.format.flags & Flags.ts_discont.value)
        self.gap_is_loss = track.kind == "flac"
        """A FLAC's frames are numbered, so it has no way to leave a gap."""
        self.shortfall: str | None = None
        """Once all is decoded, what shows that the end is missing."""
        self._codec = track.stream.codec_context
        if self._codec.name in _CHECKSUMMED:
            self._codec.options = {"err_detect": "crccheck+explode"}
        self._tick = float(track.stream.time_base or 0)
        self._first_offset: int | None = None
        self._unreadable: str | None = None
        self._end = 0.0

    def pieces(self, wanted_from: float = 0) -> Iterator[Piece]:
        """The track's frames. Most of those before the time ``wanted_from`` are left out."""
        pieces = self._decoded(self._packets(), from_start=True)
        reached = self.origin
        for piece in pieces:
            yield piece
            reached = max(reached, piece[0] or 0)
            if reached > self.origin + SETTLING_SECONDS:
                break
        if wanted_from - reached > 4 * _LEAD_SECONDS:
            pieces = self._after_seeking(pieces, reached, wanted_from)
        yield from pieces
        self.shortfall = self.shortfall or self._missing_end()

    def _packets(self) -> Iterator[Packet]:
        """The packets of all tracks, going on past what cannot be read."""
        failures = 0
        while failures < _MOST_RETRIES:
            try:
                for packet in self.track.container.demux():
                    if packet.size:
                        yield packet
                        failures, self._unreadable = 0, None
                break
            except av.FFmpegError as error:
                failures, self._unreadable = failures + 1, error.strerror
            except IndexError:  # PyAV's, at the very end, if a track appeared after opening
                break
        self.track.check_interrupt()

    def _decode(self, packet: "Packet | None") -> list[av.AudioFrame]:
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            # Phones mark pauses with comfort-noise frames, which FFmpeg 8 does not decode.
            pauses = _AMR_PAUSES.get(self._codec.name, ())
            if packet is None or _header(packet) >> 3 & 15 not in pauses:
                raise
        rate = self._codec.sample_rate
        frame = av.AudioFrame(self._codec.format, self._codec.layout, rate // 50)
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        frame.sample_rate, frame.pts = rate, packet.pts
        return [frame]

    def _decoded(self, packets: Iterator[Packet], from_start: bool) -> Iterator[Piece]:
        part, stream = self.track.part, self.track.stream
        index, tick, ticks_of = stream.index, self._tick, self._avi_ticks()
        ticks = [float(each.time_base or 0) for each in self.track.container.streams]
        packed = part.first_packet is not None
        read_to = part.first_packet if from_start else None
        loss, failed_seconds, started = None, 0.0, False
        for packet in packets:
            if self._first_offset is None:
                self._first_offset = packet.pos or 0
                self._check_origin(packet)
            if packed and (offset := packet.pos) is not None:
                skipped = read_to is not None and offset - read_to > _FRAMING_BYTES
                if skipped or offset in part.after_lost_pages:
                    loss = loss or Loss("some of it cannot be read", False)
                read_to = max(read_to or 0, offset) + packet.size
            number = packet.stream_index
            end = ((packet.pts or 0) + (packet.duration or 0)) * ticks[number]
            if end > self._end:
                self._end = end
            if number != index:
                continue
            if self._unreadable:
                loss = loss or Loss(self._unreadable, False)
            if packet.is_corrupt:
                loss = loss or Loss("a packet is incomplete", False, placed=False)
            try:
                frames = self._decode(packet)
            except av.FFmpegError as error:
                failed_seconds += (packet.duration or 0) * tick
                # A recording of a stream begins inside a frame, and so may a seek.
                if (started or failed_seconds > _SLACK_SECONDS) and not TAG.match(bytes(packet)):
                    loss = Loss(error.strerror or "a packet cannot be decoded")
                continue
            for frame in frames:
                stamp = frame.pts
                time = None if stamp is None else (ticks_of(stamp) if ticks_of else stamp) * tick
                yield time, frame.samples / frame.sample_rate, frame, loss
                loss, failed_seconds, started = None, 0.0, True
        yield from self._drained()
        if loss and failed_seconds > _SLACK_SECONDS:
            self.shortfall = loss.reason
        if self.track.kind == "ogg" and stream.duration:
            yield ((stream.start_time or 0) + stream.duration) * tick, 0.0, None, None

    def _drained(self) -> Iterator[Piece]:
        try:
            frames = self._codec.decode(None)
        except av.FFmpegError:
            return
        for frame in frames:
            yield None, frame.samples / frame.sample_rate, frame, None

    def _avi_ticks(self) -> Any:
        """In an AVI, FFmpeg counts a large frame as two. The index numbers them rightly."""
        stream = self.track.stream
        if self.track.kind != "avi" or not 0 < stream.frames == len(index := stream.index_entries):
            return None
        first = index[0].timestamp
        if index[len(index) - 1].timestamp - first < stream.frames:
            return None
        return lambda stamp: first + index.search_timestamp(stamp, any_frame=True)

    def _check_origin(self, first: Packet) -> None:
        """If the first packets were lost, the clock began before the first one that is left."""
        expected = self.track.part.first_packet
        if expected is not None and (first.pos or 0) - expected > _FRAMING_BYTES:
            self.origin = 0.0

    def _after_seeking(
        self, pieces: Iterator[Piece], reached: float, wanted_from: float
    ) -> Iterator[Piece]:
        if self.may_change_clock and self.track.kind != "ogg" and not self._has_one_clock():
            pieces = self._from_the_start()
        else:
            container, lead = self.track.container, _LEAD_SECONDS
            if container.duration:
                wanted_from = min(wanted_from, self.origin + container.duration / av.time_base)
            while wanted_from - lead > reached:
                try:
                    container.seek(round((wanted_from - lead) * av.time_base))
                except av.FFmpegError:
                    pass
                else:
                    pieces = self._decoded(self._packets(), from_start=False)
                    # The first frames are only there to warm the decoder, and may have no time.
                    timed = (piece for piece in pieces if piece[0] is not None and piece[2])
                    landed = next(timed, None) and next(timed, None)
                    if landed and (landed[0] or 0) <= wanted_from - _LEAD_SECONDS / 4:
                        break
                lead *= 4
            else:
                pieces = self._from_the_start()
        for piece in pieces:
            if (piece[0] or 0) > reached:
                yield piece
                break
        yield from pieces

    def _from_the_start(self) -> Iterator[Piece]:
        with closing(self.track.again()) as track:
            decoder = Decoder(track)
            yield from decoder.pieces()
            self._end, self.shortfall = decoder._end, decoder.shortfall

    def _has_one_clock(self) -> bool:
        """Whether timestamps rise through the file. If they start again, no seek can be trusted."""
        times, stream = [self.origin - SETTLING_SECONDS], self.track.stream
        container = self.track.container
        for probe in range(1, _CLOCK_PROBES):
            try:
                offset = self.track.part.size * probe // _CLOCK_PROBES
                container.seek(offset, unsupported_byte_offset=True)
            except av.FFmpegError:
                return False
            ours = (packet for packet in self._packets() if packet.stream_index == stream.index)
            if stamp := next((packet.pts for packet in ours if packet.pts), None):
                times.append(stamp * self._tick)
        times.append(self.origin + (container.duration or 0) / av.time_base + SETTLING_SECONDS)
        return all(0 <= later - time < LONGEST_DROPOUT_SECONDS for time, later in pairwise(times))

    def _stated_seconds(self) -> float:
        """The length that the header states; 0 where FFmpeg only worked one out."""
        track, container = self.track, self.track.container
        if self.may_change_clock or not track.part.states_duration:
            return 0
        stated = (track.stream.duration or 0) * self._tick
        stated = stated or (container.duration or 0) / av.time_base
        # An estimate is the size over the bit rate, so it asks for just the bytes that are there.
        decoders = (stream.codec_context for stream in container.streams)
        asked = stated * sum(decoder.bit_rate or 0 for decoder in decoders if decoder) / 8
        size = track.part.size
        return 0 if 0.999 * (size - (self._first_offset or 0)) <= asked <= 1.001 * size else stated

    def _missing_end(self) -> str | None:
        if missing := self.track.part.missing_bytes:
            return f"its header promises {missing} more bytes"
        stated = self._stated_seconds()
        if stated - self._end > _SLACK_SECONDS:
            return f"its header promises {stated:.2f} s"
        return None


class CountingDecoder(Decoder):
    """For bare frames with no timestamps, as in MP3: a frame's time is the length of those before.

    Bytes between frames are tags, padding or damage. Damage lasted as long as the header's length
    leaves over or, failing that, as long as so many bytes usually do.
    """

    def __init__(self, track: OpenTrack, measuring: bool = False) -> None:
        super().__init__(track)
        self._frame_header = _FRAME_HEADERS[self._codec.codec.canonical_name]
        self._measuring = measuring
        self._seconds_per_lost_byte: float | None = None
        self._lost_bytes = 0
        self._ends_whole = False
        self.origin = 0.0

    def pieces(self, wanted_from: float = 0) -> Iterator[Piece]:
        sync_bits, sync, duration_bits = self._frame_header
        packets, index = self._packets(), self.track.stream.index
        time = last_seconds = 0.0
        steady_from, skip_to = SETTLING_SECONDS, wanted_from - _LEAD_SECONDS
        read_to, last_header, synced, skipped = None, 0, False, False
        good_bytes, size, sizes = 0, 0, set[int]()
        for packet in packets:
            if packet.stream_index != index:
                continue
            sizes.add(size)
            header, offset, size = _header(packet), packet.pos or 0, packet.size
            if steady_from < time < skip_to:
                if offset == read_to and not (header ^ last_header) & duration_bits and header:
                    time, read_to, skipped = time + last_seconds, offset + size, True
                    good_bytes += size
                    continue
                steady_from = time + SETTLING_SECONDS
            framed = header != 0 and header & sync_bits == sync
            if synced and not framed and not self._is_padded_frame(bytes(packet)):
                continue
            try:
                frames = self._decode(packet)
            except av.FFmpegError:
                if skipped and offset == read_to:  # it needed a frame that was passed over
                    time, read_to = time + last_seconds, offset + size
                continue
            loss = None
            if read_to is None:
                self._first_offset = offset
            elif offset > read_to and not self._is_filler(read_to, offset):
                seconds, exact = self._seconds_lost(offset - read_to, time / good_bytes)
                time, loss = time + seconds, Loss("some of it cannot be decoded", exact=exact)
            read_to, last_header, synced, skipped = offset + size, header, synced or framed, False
            good_bytes += size
            for frame in frames:
                last_seconds = frame.samples / frame.sample_rate
                yield time, last_seconds, frame, loss
                time, loss = time + last_seconds, None
        yield from self._drained()
        self._end, self._ends_whole = time, size in sizes and read_to is not None
        self._ends_whole &= self.track.part.size - (read_to or 0) < _PADDING_BYTES
        self.shortfall = self._missing_end()

    def _is_padded_frame(self, data: bytes) -> bool:
        rest = data.lstrip(b"\0")
        sync_bits, sync, _ = self._frame_header
        short = 0 < len(data) - len(rest) <= _PADDING_BYTES
        return short and sync != 0 and _header(rest) & sync_bits == sync

    def _is_filler(self, start: int, stop: int) -> bool:
        """Whether these bytes are a tag, as between joined files and a stream's segments."""
        file = self.track.file
        position = file.tell()
        data = self.track.part.read(file, start, min(stop - start, _PADDING_BYTES))
        file.seek(position)
        return bool(TAG.match(data.lstrip(b"\0")))

    def _seconds_lost(self, count: int, usual_seconds_per_byte: float) -> tuple[float, bool]:
        """How long ``count`` bytes that cannot be decoded lasted, and whether that is sure."""
        self._lost_bytes += count
        if self._measuring:
            return 0.0, False
        if self._seconds_per_lost_byte is None:
            self._seconds_per_lost_byte = self._measure_loss() if self._stated_seconds() else 0.0
        if self._seconds_per_lost_byte:
            return count * self._seconds_per_lost_byte, self._lost_bytes == count
        return count * usual_seconds_per_byte, False

    def _measure_loss(self) -> float:
        """Decode the whole track, to share the length that is missing among the lost bytes."""
        position = self.track.file.tell()
        with closing(self.track.again()) as track:
            whole = CountingDecoder(track, measuring=True)
            for _ in whole.pieces():
                pass
        self.track.file.seek(position)
        missing = max(self._stated_seconds() - whole._end, 0)
        return missing / whole._lost_bytes if whole._ends_whole and whole._lost_bytes else 0.0


def decoder_for(track: OpenTrack) -> Decoder:
    """FFmpeg makes up timestamps for bare frames, and they hide a loss. So those are counted."""
    flags = track.container.format.flags
    bare = flags & Flags.generic_index.value and not flags & Flags.ts_discont.value
    codec = track.stream.codec_context.codec.canonical_name
    return CountingDecoder(track) if bare and codec in _FRAME_HEADERS else Decoder(track)
