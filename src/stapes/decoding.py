"""Decoding a track so that a damaged file never passes for a whole one.

FFmpeg raises for some damage, flags packets for more, and for the rest just stops early.
"""

import os
from collections.abc import Iterator
from typing import BinaryIO

import av
from av.container import InputContainer

_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS", b"\0\0\0\0")
_STATE_TRACK_LENGTH = {"aiff", "ape", "au", "flac", "mov", "wv"}
_KEEP_TRUE_TIME = {"matroska", "mov"}
_SLACK_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 36_000


class DamageError(Exception):
    """The rest of the track cannot be trusted."""


def _kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _is_unfinished_wav(file: BinaryIO) -> bool:
    """Programs that write WAV to a pipe cannot know its size, and put zero or a huge one."""
    position = file.tell()
    file.seek(0)
    header = file.read(8)
    file.seek(position)
    return header[:4] == b"RIFF" and not 44 <= int.from_bytes(header[4:], "little") < 0x7FFF_0000


def _stated_seconds(container: InputContainer, track: av.AudioStream, size: int) -> float:
    """The length that the file's header states; 0 where FFmpeg only estimated one."""
    kind = _kind(container)
    if track.duration is None or track.time_base is None:
        return (container.duration or 0) / av.time_base if kind == "matroska" else 0
    seconds = float(track.duration * track.time_base)
    # An estimate for an MP3 is its size over its bit rate, so it never asks for more bytes.
    lacks_bytes = kind == "mp3" and seconds * (track.bit_rate or 0) / 8 > size * 1.01
    return seconds if lacks_bytes or kind in _STATE_TRACK_LENGTH else 0


def _end_seconds(packet: av.Packet) -> float:
    return float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)


def whole_track(
    container: InputContainer, track: av.AudioStream, file: BinaryIO
) -> Iterator[av.AudioFrame]:
    """Every frame of the track, or DamageError at the first sign of damage."""
    may_end_mid_packet = _is_unfinished_wav(file)
    latest: dict[int, av.Packet] = {}
    index = track.index
    try:
        for packet in container.demux():
            source = packet.stream.index
            if packet.size and (source == index or _is_later(packet, latest.get(source))):
                latest[source] = packet
            if source != index:
                continue
            if packet.is_corrupt and not may_end_mid_packet:
                raise DamageError("a packet is incomplete")
            try:
                yield from track.decode(packet)
            except av.InvalidDataError:
                # Tags and padding, as between joined MP3 files, reach the decoder as packets.
                if _kind(container) != "mp3" or not bytes(packet).startswith(_TAGS):
                    raise
    except av.FFmpegError as error:
        raise DamageError(error.strerror) from error
    stated = _stated_seconds(container, track, file.seek(0, os.SEEK_END))
    if stated - max(map(_end_seconds, latest.values()), default=0) > _SLACK_SECONDS:
        raise DamageError(f"its header promises {stated:.2f} s")


def _is_later(packet: av.Packet, other: av.Packet | None) -> bool:
    """Video packets are not stored in the order of their times."""
    return other is None or (packet.pts or 0) >= (other.pts or 0)


class Timeline:
    """Finds the holes in a track, such as sound that starts after the picture does."""

    def __init__(self, container: InputContainer) -> None:
        self._trusted = _kind(container) in _KEEP_TRUE_TIME
        self._origin = max(container.start_time or 0, 0) / av.time_base

    def gap_before(self, frame: av.AudioFrame, seconds_read: float) -> float:
        """The seconds of silence that keep ``frame`` at the time when a player plays it."""
        if not self._trusted or frame.time is None:
            return 0
        gap = frame.time - self._origin - seconds_read
        if gap > _LONGEST_GAP_SECONDS:
            raise DamageError(f"its timestamps jump by {gap:.0f} s")
        return gap if gap > 0.1 else 0
