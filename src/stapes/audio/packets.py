"""One track's packets, and what FFmpeg's positions, return codes and lengths show of a loss."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import av

from stapes.audio.signatures import OPENING_BYTES, TAG
from stapes.audio.tracks import OpenTrack

Packet: TypeAlias = "av.Packet[Any]"

SLACK_SECONDS = 0.25
"""This much may be missing at either end, as when a recording stops inside a frame."""
JUNK_BYTES = 1 << 15
"""This much may trail a file's sound. More is a loss, unless it is a tag or padding."""
LONGEST_DROPOUT_SECONDS = 3600
"""In an MPEG stream, a longer jump is a new clock."""
_FRAMING_BYTES = {"aac": 0, "matroska": 128}
"""What may lie between two packets, until a file shows that it puts more there."""
_HEADER_BYTES = {"matroska": 6144, "flv": 1024, "asf": 1024}
"""Formats whose first packets FFmpeg may skip, and a header's usual size without its contents."""
_MOST_RETRIES = 2000
_TRANSPORT_BYTES = 188
_STATE_SAMPLES = ("flac", "mp3", "wv", "tta", "ape", "nistsphere", "au")
"""Formats whose stated length is a count of samples or frames, and so is exact."""
_FRAGMENT, _WAVPACK_BLOCK = re.compile(rb"moof\0\0\0\x10mfhd"), re.compile(rb"wvpk")


class Loss(NamedTuple):
    """A sign that audio was lost just before a frame."""

    reason: str
    certain: bool = True
    """If not, it is damage only when the timestamps also show a gap."""


_UNREADABLE = Loss("some of it cannot be read", certain=False)


def is_tag_or_padding(data: bytes) -> bool:
    return bool(TAG.match(data)) or not any(data)


class Packets:
    """Reads a track from wherever its container stands. Times are on the container's clock."""

    def __init__(self, track: OpenTrack) -> None:
        self.track = track
        self.origin = max(track.container.start_time or 0, 0) / av.time_base
        """The timestamp of the first picture or sound, or 0 if the first packets are lost."""
        if track.part.breaks and not track.has_picture:
            self.origin = 0.0  # an Ogg's first pages may be the lost ones
        self.first: Packet | None = None
        """The file's first packet, of any track."""
        self.loss: Loss | None = None
        """What was seen since this was last cleared."""
        self.shortfall: str | None = None
        self.beside: set[int] = set()
        """In a transport stream, the ids of the audio streams that played along with this one."""
        self.goes_on = False
        """Whether a transport stream's sound jumped, and did not end."""
        self._error: str | None = None
        self._read_to, self._end = 0, 0.0
        self._least_end, self._promise = 0.0, ""
        decoders: list[Any] = [stream.codec_context for stream in track.container.streams]
        self._bytes_per_second = sum(each.bit_rate or 0 for each in decoders if each) / 8

    def of_all_tracks(self) -> Iterator[Packet]:
        """Goes on past what cannot be read."""
        track, failures, offset = self.track, 0, 0
        while failures < _MOST_RETRIES:
            try:
                for packet in track.container.demux():
                    if packet.size:
                        yield packet
                        failures, self._error = 0, None
                break
            except av.FFmpegError as error:
                failures, self._error = failures + 1, error.strerror
                if track.kind == "wv":  # FFmpeg does not look for the next block itself
                    offset = track.part.find(max(offset + 1, self._read_to), _WAVPACK_BLOCK)
                    track.container.seek(offset, unsupported_byte_offset=True)
            except IndexError:  # PyAV's, at the very end, if a track appeared after opening
                break
        track.check_interrupt()

    def of_the_track(self, packets: Iterator[Packet], from_start: bool) -> Iterator[Packet]:
        """Picks it out of ``packets``, and at their end finds where the next part begins."""
        track, index = self.track, self.track.stream.index
        ticks = [float(each.time_base or 0) for each in track.container.streams]
        breaks, broken = track.part.breaks, 0 if from_start else None
        framing = _FRAMING_BYTES.get(track.kind, 1024)
        self._read_to, self.loss, intact, pictures = 0, None, 0, 0
        for packet in self._to_a_jump(packets) if track.kind == "mpegts" else packets:
            number, offset, stamp = packet.stream_index, packet.pos, packet.pts or 0
            if offset is None:
                pictures += packet.size
            else:
                skipped = offset - self._read_to
                if self.first is None:
                    self.first = packet
                    self._judge_the_header(offset - pictures)
                elif self._read_to and skipped > framing:
                    self._judge_skipped_bytes(skipped > 2 * framing, stamp * ticks[number])
                    framing = framing and skipped
                if breaks and (passed := bisect_right(breaks, offset)) != broken:
                    self.loss = self.loss or (None if broken is None else _UNREADABLE)
                    broken = passed
                self._read_to = (offset if skipped > 0 else self._read_to) + packet.size
            end = (stamp + (packet.duration or 0)) * ticks[number]
            if end > self._end:
                self._end = end
            if self._error or packet.is_corrupt:
                self.loss = self.loss or _UNREADABLE
            if number == index:
                yield packet
            if not self.loss:
                intact = self._read_to - packet.size
        if track.kind != "mpegts" and (from_start or self._read_to):
            # A joined file may be glued to the last good packet, or have passed for bad ones.
            track.part.end_after(max(intact, track.part.search_from or 0))
            self._check_the_end()

    def _judge_the_header(self, size: int) -> None:
        """A clock may start late. But if the header has room for that much sound, it is lost."""
        track, container = self.track, self.track.container
        if track.kind in _HEADER_BYTES and self.origin > SLACK_SECONDS:
            decoders: list[Any] = [stream.codec_context for stream in container.streams]
            contents = [each.extradata or b"" for each in decoders if each]
            contents += [each.data for each in container.streams.attachments]
            contents += container.metadata.values()
            room = size - _HEADER_BYTES[track.kind] - sum(map(len, contents))
            share = self.origin * av.time_base / (container.duration or math.inf)
            if room > share * track.part.size / 2:
                self.origin, self.loss = 0.0, Loss("its first packets cannot be read")

    def _judge_skipped_bytes(self, unusual: bool, time: float) -> None:
        """Where FFmpeg skipped far more than it has so far, a gap in every track is no dropout."""
        track = self.track
        if track.kind == "aac":
            if not TAG.match(track.part.read(self._read_to, OPENING_BYTES)):
                self.loss = Loss(_UNREADABLE.reason)
        elif unusual and not track.may_change_clock and track.kind != "mov":
            picture_goes_on = track.has_picture and time - self._end < SLACK_SECONDS
            self.loss = self.loss or (None if picture_goes_on else _UNREADABLE)

    def _to_a_jump(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """A transport stream has no opening. It is opened afresh where its sound jumps or ends."""
        stream, part = self.track.stream, self.track.part
        index, tick = stream.index, float(stream.time_base or 0)
        others = {each.index: each.id for each in self.track.container.streams.audio}
        last_offset, due, lately, corrupt_at = None, math.nan, set[int](), math.nan
        for packet in packets:
            if packet.stream_index == index:
                corrupt_at = due if packet.is_corrupt else corrupt_at
                if packet.pts is not None:
                    step = packet.pts * tick - due
                    if abs(step) > 1 and last_offset is not None:
                        broken = self.loss or due - corrupt_at < 1
                        if broken and 0 < step < LONGEST_DROPOUT_SECONDS:
                            self.shortfall = (self.loss or _UNREADABLE).reason
                        self.goes_on = True
                        break
                    due = (packet.pts + (packet.duration or 0)) * tick
                last_offset = packet.pos or last_offset
                self.beside |= lately
            elif packet.stream_index in others:
                lately.add(others[packet.stream_index])
            yield packet
        if last_offset is not None:
            part.stop = min(part.stop, part.start + last_offset + _TRANSPORT_BYTES)

    def _check_the_end(self) -> None:
        track, part = self.track, self.track.part
        stated = self._stated_seconds()
        self._least_end, self._promise = stated - self._slack(), f"{stated:.2f} s"
        tail = max(self._read_to, part.search_from or 0)
        if part.missing_bytes:
            self.shortfall = f"its header promises {part.missing_bytes} more bytes"
        elif track.kind == "mov" and part.find(tail, _FRAGMENT) < part.size:
            self.shortfall = "nothing after a broken fragment can be read"
        elif self.first is None and part.size - tail > JUNK_BYTES and part.states_duration:
            self.shortfall = "none of it can be read"
        elif not stated and part.size - tail > JUNK_BYTES and self._error:
            self.shortfall = None if is_tag_or_padding(part.read(tail, JUNK_BYTES)) else self._error

    def missing_end(self, reached: float) -> str | None:
        """What shows that the end is missing, once all is read and the sound has ``reached``."""
        if self.track.kind not in _STATE_SAMPLES:
            reached = max(reached, self._end)
        short = reached < self._least_end
        return self.shortfall or (f"its header promises {self._promise}" if short else None)

    def _slack(self) -> float:
        track = self.track
        if track.kind in _STATE_SAMPLES:  # an MP3's count may take in its padding and its header
            return 0.001 + (track.kind == "mp3") * 3456 / track.stream.codec_context.sample_rate
        # A picture's last frame may not say how long it stays.
        rates = (float(video.average_rate or 1) for video in track.container.streams.video)
        return SLACK_SECONDS + (1 / min(rates) if track.has_picture else 0)

    def _stated_seconds(self) -> float:
        """The length that the header states; 0 where FFmpeg only worked one out."""
        track, container, stream = self.track, self.track.container, self.track.stream
        if track.may_change_clock or track.kind == "ogg" or not track.part.states_duration:
            return 0
        stated = float((stream.duration or 0) * (stream.time_base or 0))
        stated = stated or (container.duration or 0) / av.time_base
        # An estimate is the size over the bit rate, so it asks for just the bytes that are there.
        implied = stated * self._bytes_per_second
        least = track.opened_size - (0 if self.first is None else self.first.pos or 0)
        most = least + 128 if track.kind == "mp3" else track.opened_size  # cover art comes first
        return 0 if 0.999 * least <= implied <= 1.001 * most else stated
