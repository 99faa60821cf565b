"""Decoding one track into frames, each with its timestamp and any sign of loss before it."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice, pairwise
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
LONGEST_PAGE_SECONDS = 6
"""An Ogg page or a Matroska cluster has one timestamp, and lasts up to about this long."""
LEAD_SECONDS = 0.5
"""How long before a range decoding begins."""
_SLACK_SECONDS = 0.25
_MOST_RETRIES = 2000
_LEADING_BYTES = 128
_TRAILING_BYTES = 1 << 20
_CLOCK_PROBES = 16
_AMR_PAUSES = {"amrnb": (8, 15), "amrwb": (9, 14, 15)}
_CHECKSUMMED = ("flac", "tta", "wavpack")


class Loss(NamedTuple):
    """A sign that audio was lost just before a frame."""

    reason: str
    certain: bool = True
    """If not, it is damage only when the timestamps also show a gap."""
    exact: bool = True
    """Whether the file shows how much was lost."""


Piece: TypeAlias = tuple[float | None, float, "av.AudioFrame | None", Loss | None]
"""A timestamp, a length in seconds, and a frame. A piece with no frame marks the stated end."""


def _just_before(wanted_from: float, pieces: Iterator[Piece], reached: float) -> Iterator[Piece]:
    """Leave out the pieces that only warm the decoder, but for the last, which tells the time."""
    latest: list[Piece] = []
    for piece in pieces:
        time, seconds, frame, _ = piece
        if time is not None and frame is not None and time > reached - seconds / 2:
            latest = [*latest[-1:], piece]
            if time + seconds > wanted_from:
                break
    yield from latest
    yield from pieces


class Decoder:
    """Follows the container's timestamps. Times are in seconds, on the container's clock."""

    def __init__(self, track: OpenTrack) -> None:
        self.track = track
        self.origin = max(track.container.start_time or 0, 0) / av.time_base
        """The timestamp of the first picture or sound."""
        self.may_change_clock = track.format_is(Flags.ts_discont)
        self.gap_is_loss = track.kind == "flac"
        """A FLAC's frames are numbered, so it has no way to leave a gap."""
        self.has_timestamps = track.kind != "avi"
        """If not, times are counted, and so are only as sure as the file is whole."""
        self.shortfall: str | None = None
        """Once all is decoded, what shows that the end is missing."""
        self._codec = track.stream.codec_context
        if self._codec.name in _CHECKSUMMED:
            self._codec.options = {"err_detect": "crccheck+explode"}
        self._tick = float(track.stream.time_base or 0)
        decoders = (stream.codec_context for stream in track.container.streams)
        bit_rates: list[Any] = [decoder.bit_rate or 0 for decoder in decoders if decoder]
        self._bytes_per_second: float = sum(bit_rates) / 8
        self._first_offset: int | None = None
        self._first_packet: Packet | None = None
        self._unreadable: str | None = None
        self._end = 0.0

    def pieces(self, wanted_from: float = 0) -> Iterator[Piece]:
        """The track's frames. Most of those before the time ``wanted_from`` are left out."""
        pieces = self._decoded(self._packets(), from_start=True)
        for given, piece in enumerate(pieces, 1):
            yield piece
            if given == 1:  # a file that was cut without encoding may begin before 0
                wanted_from += min((piece[0] or self.origin) - self.origin, 0)
            reached = (piece[0] or 0) + piece[1]
            if reached > self.origin + SETTLING_SECONDS:
                if wanted_from - reached > LONGEST_PAGE_SECONDS / 2:
                    landed = self._landed(reached, wanted_from)
                    pieces = (
                        _just_before(wanted_from, landed, reached)
                        if landed
                        else islice(self._from_the_start(), given, None)
                    )
                break
        yield from pieces
        self.shortfall = self.shortfall or self._missing_end()

    def _packets(self) -> Iterator[Packet]:
        """The packets of all tracks, going on past what cannot be read."""
        failures, offset = 0, 0
        while failures < _MOST_RETRIES:
            try:
                for packet in self.track.container.demux():
                    if packet.size:
                        yield packet
                        failures, self._unreadable, offset = 0, None, packet.pos or 0
                break
            except av.FFmpegError as error:
                failures, self._unreadable = failures + 1, error.strerror
                if self.track.kind == "wv":  # FFmpeg does not look for the next block itself
                    offset = self.track.find(offset + 1, b"wvpk")
                    self.track.container.seek(offset, unsupported_byte_offset=True)
            except IndexError:  # PyAV's, at the very end, if a track appeared after opening
                break
        else:
            if self.track.part.size - offset > _TRAILING_BYTES:
                self.shortfall = self._unreadable
        self.track.check_interrupt()

    def _decode(self, packet: "Packet | None") -> list[av.AudioFrame]:
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            # Phones mark pauses with comfort-noise frames, which FFmpeg 8 does not decode.
            pauses = _AMR_PAUSES.get(self._codec.name, ())
            if packet is None or bytes(packet)[0] >> 3 & 15 not in pauses:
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
        watched = part.first_packet is not None or bool(part.breaks)
        read_to = part.first_packet if from_start else None
        loss, failed_seconds, started = None, 0.0, False
        for packet in packets:
            if self._first_offset is None:
                self._first_packet, self._first_offset = packet, packet.pos or 0
                self._check_origin(packet)
            if watched and (offset := packet.pos) is not None:
                if read_to is not None and part.lost_between(read_to, offset):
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
            try:
                frames = self._decode(packet)
            except av.FFmpegError as error:
                failed_seconds += (packet.duration or 0) * tick
                # A recording of a stream begins inside a frame, and so may a seek.
                if (started or failed_seconds > _SLACK_SECONDS) and not TAG.match(bytes(packet)):
                    loss = Loss(error.strerror or "a packet cannot be decoded")
                continue
            if frames and not started and from_start and self.gap_is_loss:
                self._check_origin(packet)  # FLAC's damaged bytes come as packets too
            for frame in frames:
                stamp = frame.pts
                time = None if stamp is None else (ticks_of(stamp) if ticks_of else stamp) * tick
                yield time, frame.samples / frame.sample_rate, frame, loss
                loss, failed_seconds, started = None, 0.0, True
        yield from self._drained()
        if loss and (failed_seconds > _SLACK_SECONDS or (from_start and not started)):
            self.shortfall = loss.reason
        if self.track.kind == "ogg" and stream.duration:  # which places the last page after a loss
            yield (max(stream.start_time or 0, 0) + stream.duration) * tick, 0.0, None, None

    def _drained(self) -> Iterator[Piece]:
        try:
            frames = self._codec.decode(None)
        except av.FFmpegError:
            return
        for frame in frames:
            yield None, frame.samples / frame.sample_rate, frame, None

    def _avi_ticks(self) -> Callable[[int], int] | None:
        """In an AVI, FFmpeg counts a large AAC frame as two. Its index has one entry for each."""
        if self.track.kind != "avi" or self._codec.name != "aac" or self._tick < 0.005:
            return None
        index = self.track.stream.index_entries
        return lambda stamp: index[0].timestamp + index.search_timestamp(stamp, any_frame=True)

    def _check_origin(self, first: Packet) -> None:
        """If the first packets were lost, the clock began before the first one that is left."""
        part = self.track.part
        expected = part.first_packet
        if expected is not None and (first.pos or 0) - expected > part.framing_bytes:
            self.origin = 0.0

    def _landed(self, reached: float, wanted_from: float) -> Iterator[Piece] | None:
        """The pieces from early enough to warm the decoder, if a seek can get there."""
        container, kind = self.track.container, self.track.kind
        if (kind == "flac" or (self.may_change_clock and kind != "ogg")) and self._clock_restarts():
            return None
        if container.duration:  # in an Ogg's last page, timestamps are wrong after a seek
            end = self.origin + container.duration / av.time_base
            wanted_from = min(wanted_from, end - LONGEST_PAGE_SECONDS)
        lead = LEAD_SECONDS
        while wanted_from - lead > reached:
            with suppress(av.FFmpegError):
                container.seek(round((wanted_from - lead) * av.time_base))
                packets = self._packets()
                landing = next(packets, None)
                if landing and not self._is_on_time(landing):
                    return None
                pieces = self._decoded(chain(filter(None, [landing]), packets), from_start=False)
                first = next((piece for piece in pieces if piece[0] is not None), None)
                if first and first[2] and (first[0] or 0) <= wanted_from - LEAD_SECONDS / 2:
                    return chain([first], pieces)
            lead *= 4
        return None

    def _is_on_time(self, landing: Packet) -> bool:
        """A seek in a WAV goes by the header's bit rate, which is often rounded or wrong."""
        first = self._first_packet
        if self.track.kind not in ("wav", "w64") or first is None:
            return True
        passed = (landing.pos or 0) - (first.pos or 0)
        return passed * (first.duration or 0) == (landing.pts or 0) * first.size

    def _from_the_start(self) -> Iterator[Piece]:
        with closing(self.track.again()) as track:
            decoder = Decoder(track)
            yield from decoder.pieces()
            self._end, self.shortfall = decoder._end, decoder.shortfall

    def _clock_restarts(self) -> bool:
        """Whether timestamps start again, as in joined files. Then no seek can be trusted."""
        times, stream = [self.origin - SETTLING_SECONDS], self.track.stream
        container = self.track.container
        for probe in range(1, _CLOCK_PROBES):
            try:
                offset = self.track.part.size * probe // _CLOCK_PROBES
                container.seek(offset, unsupported_byte_offset=True)
            except av.FFmpegError:
                return True
            ours = (packet for packet in self._packets() if packet.stream_index == stream.index)
            if stamp := next((packet.pts for packet in ours if packet.pts), None):
                times.append(stamp * self._tick)
        times.append(self.origin + (container.duration or 0) / av.time_base + SETTLING_SECONDS)
        steps = (later - time for time, later in pairwise(times))
        return not all(0 <= step < LONGEST_DROPOUT_SECONDS for step in steps)

    def _stated_seconds(self) -> float:
        """The length that the header states; 0 where FFmpeg only worked one out."""
        track, container = self.track, self.track.container
        if self.may_change_clock or not track.part.states_duration:
            return 0
        stated = (track.stream.duration or 0) * self._tick
        stated = stated or (container.duration or 0) / av.time_base
        # An estimate is the size over the bit rate, so it asks for just the bytes that are there.
        least = track.part.size - (self._first_offset or 0)
        most = least + _LEADING_BYTES if track.kind == "mp3" else track.part.size  # cover art
        return 0 if 0.999 * least <= stated * self._bytes_per_second <= 1.001 * most else stated

    def _missing_end(self) -> str | None:
        if missing := self.track.part.missing_bytes:
            return f"its header promises {missing} more bytes"
        stated = self._stated_seconds()
        # A picture's last frame may not say how long it stays.
        rates = (float(video.average_rate or 1) for video in self.track.container.streams.video)
        last_picture = 1 / min(1.0, *rates) if self.track.has_picture else 0
        if stated - self._end > _SLACK_SECONDS + last_picture:
            return f"its header promises {stated:.2f} s"
        return None
