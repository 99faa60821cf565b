"""Decoding one track into frames, each with its timestamp and any sign of loss before it."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

import av
import numpy as np

from stapes.audio.frames import frame_of
from stapes.audio.packets import JUNK_BYTES, SLACK_SECONDS, Loss, Packet, Packets, is_tag_or_padding
from stapes.audio.seeking import LEAD_SECONDS, LONGEST_PAGE_SECONDS, Piece, pieces_after_a_seek
from stapes.audio.signatures import TAG
from stapes.audio.tracks import OpenTrack

SETTLING_SECONDS = 0.5
"""Codecs' delays upset the first timestamps, so this much is decoded before any seek."""
_AMR_PAUSES = {"amrnb": (8, 15), "amrwb": (9, 14, 15)}
_CHECKSUMMED = ("flac", "tta", "wavpack")
_BARE = {"mp3": 0x0CFEFF, "aac": 0x3CF6FF, "ac3": 0xC00000FFFF, "eac3": 0xF00000FFFF, "amr": 0x83}
"""Formats with no timestamps, and the bits at a frame's start that fix how long it lasts."""


class _Failure:
    """Packets in a row that cannot be decoded."""

    def __init__(self, packet: Packet, reason: str | None, tick: float) -> None:
        data = bytes(packet)
        self.loss = Loss(reason or "a packet cannot be decoded")
        self.is_tag, self.may_trail = bool(TAG.match(data)), is_tag_or_padding(data)
        self._first, self._tick, self._ticks, self._bytes = packet.pts, tick, 0, 0

    def add(self, packet: Packet) -> None:
        self._bytes += packet.size
        if packet.pts is not None and self._first is not None:
            self._ticks = max(self._ticks, packet.pts - self._first)
        self._ticks += packet.duration or 0

    def is_long(self, by_size: bool) -> bool:
        """Whether it is more than a recording that begins or stops inside a frame would leave."""
        long = self._bytes > JUNK_BYTES if by_size else self._ticks * self._tick > SLACK_SECONDS
        return long and not (self.may_trail if by_size else self.is_tag)


class Decoder:
    """Times are in seconds, on the container's clock. Where it has none, frames are counted."""

    def __init__(self, track: OpenTrack) -> None:
        self.track, self.packets = track, Packets(track)
        self.is_counted = track.kind in _BARE
        if self.is_counted:
            self.packets.origin = 0.0
        self.wanted_from: float | None = None
        """Once this is set, most of the frames before this time are left out."""
        self._codec = track.stream.codec_context
        if self._codec.name in _CHECKSUMMED:
            self._codec.options = {"err_detect": "crccheck+explode"}
        self._tick = float(track.stream.time_base or 0)
        self._lags = self._codec.name in ("wmalossless", "wmapro")
        """These may hold each packet back, and stamp its sound with the time of the next."""
        self._counted = 0.0

    def pieces(self) -> Iterator[Piece]:
        """The track's frames."""
        pieces = self._decoded(self.packets.of_all_tracks(), True)
        first, played = math.nan, 0.0
        for given, piece in enumerate(() if self.is_counted else pieces, 1):
            yield piece
            time, seconds, _, _ = piece
            if math.isnan(first):
                first, played = math.nan if time is None else time, 0.0
            played += seconds
            if time is not None and self.wanted_from is not None and played > SETTLING_SECONDS:
                reached, wanted_from = time + seconds, self.wanted_from
                # A seek goes by the timestamps, so they must keep step with the sound.
                steady = 0.5 < (reached - first) / played < 2
                if steady and wanted_from - reached > LONGEST_PAGE_SECONDS / 2:
                    landed = pieces_after_a_seek(self.packets, self._decoded, reached, wanted_from)
                    pieces = landed or islice(self._from_the_start(), given, None)
                break
        yield from pieces

    def _from_the_start(self) -> Iterator[Piece]:
        with closing(self.track.again()) as track:
            decoder = Decoder(track)
            self.packets = decoder.packets
            yield from decoder.pieces()

    def _decode(self, packet: Packet) -> list[av.AudioFrame]:
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            # Phones mark pauses with comfort-noise frames, which FFmpeg 8 does not decode.
            if bytes(packet)[0] >> 3 & 15 not in _AMR_PAUSES.get(self._codec.name, ()):
                raise
        rate = self._codec.sample_rate
        frame = frame_of(np.zeros((rate // 50, 1), np.float32), self._codec.layout, rate)
        frame.pts = packet.pts
        return [frame]

    def _decoded(self, all_packets: Iterator[Packet], from_start: bool) -> Iterator[Piece]:
        source, tick, counted = self.packets, self._tick, self.is_counted
        packets = source.of_the_track(all_packets, from_start)
        packets = self._skimmed(packets) if counted else self._restamped(packets, from_start)
        failure, started = None, False
        for packet in packets:
            try:
                frames = self._decode(packet)
            except av.FFmpegError as error:
                failure = failure or _Failure(packet, error.strerror, tick)
                failure.add(packet)
                if started and not failure.is_tag:
                    source.loss = failure.loss
                continue
            if failure and frames:
                if not started:
                    self._judge_the_start(failure, from_start)
                failure = None
            for frame in frames:
                stamp, seconds = frame.pts, frame.samples / frame.sample_rate
                time = self._counted if counted else None if stamp is None else stamp * tick
                loss, source.loss, started = source.loss, None, True
                self._counted += seconds
                yield time, seconds, frame, loss
            if self._lags and from_start and started and packet is source.first:
                self._lags = False
        with suppress(av.FFmpegError):
            for frame in self._codec.decode(None):
                yield None, frame.samples / frame.sample_rate, frame, None
        if failure and (failure.is_long(counted) or (from_start and not started)):
            source.shortfall = source.shortfall or failure.loss.reason
        stream = self.track.stream
        if counted:
            yield self._counted, 0.0, None, None
        elif self.track.kind == "ogg" and stream.duration:  # it places the last page after a loss
            yield (max(stream.start_time or 0, 0) + stream.duration) * tick, 0.0, None, None

    def _judge_the_start(self, failure: _Failure, from_start: bool) -> None:
        """A recording of a stream may begin inside a frame, and so may a seek. A FLAC may not."""
        if from_start and self.track.kind == "flac":
            self.packets.origin, self.packets.loss = 0.0, failure.loss
        elif failure.is_long(self.is_counted):
            self.packets.loss = failure.loss

    def _restamped(self, packets: Iterator[Packet], from_start: bool) -> Iterator[Packet]:
        """Correct the timestamps that FFmpeg is known to get wrong."""
        track = self.track
        if track.kind == "avi" and self._codec.name == "aac" and self._tick >= 0.005:
            # FFmpeg counts a large frame as two. The index has one entry for each.
            index = track.stream.index_entries
            for packet in packets:
                entry = index.search_timestamp(packet.pts or 0, any_frame=True)
                packet.pts = packet.dts = index[0].timestamp + entry
                yield packet
        elif from_start and track.part.joins_late and not track.has_picture:
            # The first page of a capture is stamped as if it began the stream.
            for packet in packets:
                if self.packets.first is not None and packet.pos == self.packets.first.pos:
                    packet.pts = packet.dts = None
                yield packet
        elif self._lags:
            earlier = None
            for packet in packets:
                if self._lags and earlier is not None:
                    earlier, packet.pts = packet.pts, earlier
                else:
                    earlier = packet.pts
                yield packet
        yield from packets

    def _skimmed(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """Before a range, a frame like the last two that were decoded is only counted."""
        mask, mark, earlier, seconds = _BARE[self.track.kind], None, None, 0.0
        for packet in packets:
            if self.wanted_from is not None and self._counted > self.wanted_from - LEAD_SECONDS:
                yield packet
                break
            this, before = int.from_bytes(bytes(packet)[:5], "little") & mask, self._counted
            if this == mark and before > SETTLING_SECONDS and not self.packets.loss:
                self._counted += seconds
                continue
            yield packet
            # After a change of rate, FFmpeg gives the first frame the old one.
            seconds = self._counted - before
            mark, earlier = this if seconds and this == earlier else None, this
        yield from packets
