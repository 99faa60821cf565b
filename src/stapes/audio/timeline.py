"""Decoding a track so that a damaged file never passes for a whole one.

FFmpeg raises for some damage, flags packets for more, and for the rest just stops early.
"""

import os
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeAlias

import av
from av.container import InputContainer

Packet: TypeAlias = "av.Packet[Any]"

_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS", b"\0\0\0\0")
_STATE_TRACK_LENGTH = {"aiff", "ape", "au", "flac", "mov", "wv"}
_KEEP_TRUE_TIME = {"matroska", "mov"}
_SLACK_SECONDS = 0.25
_SLACK_BYTES = 64
_UNKNOWN_WAV_SIZES = range(0x7FFF_0000, 0x8001_0000)
_LONGEST_GAP_SECONDS = 36_000


class DamageError(Exception):
    """The rest of the track cannot be trusted."""


def _kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _missing_wav_bytes(file: BinaryIO, size: int) -> int:
    """Programs that write WAV to a pipe cannot know its size, and state a huge one."""
    file.seek(0)
    header = file.read(28)
    if header[:4] in (b"RF64", b"BW64"):
        return int.from_bytes(header[20:], "little") - size
    stated = int.from_bytes(header[4:8], "big" if header[:4] == b"RIFX" else "little")
    return 0 if stated in _UNKNOWN_WAV_SIZES or stated >= 0xFFFF_0000 else stated - size


def _stated_seconds(container: InputContainer, track: av.AudioStream, size: int) -> float:
    """The length that the file's header states; 0 where FFmpeg only estimated one."""
    kind = _kind(container)
    if track.duration is None or track.time_base is None:
        return (container.duration or 0) / av.time_base if kind == "matroska" else 0
    seconds = float(track.duration * track.time_base)
    # An estimate for an MP3 is its size over its bit rate, so it never asks for more bytes.
    lacks_bytes = kind == "mp3" and seconds * (track.codec_context.bit_rate or 0) / 8 > size * 1.01
    return seconds if lacks_bytes or kind in _STATE_TRACK_LENGTH else 0


def _end_seconds(packet: Packet) -> float:
    return float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)


def _whole_track(
    container: InputContainer, track: av.AudioStream, file: BinaryIO
) -> Iterator[av.AudioFrame]:
    """Every frame of the track, or DamageError at the first sign of damage."""
    kind, in_tag = _kind(container), False
    latest: dict[object, Packet] = {}
    try:
        for packet in container.demux():
            stream = packet.stream
            if packet.size and (stream is track or _is_later(packet, latest.get(stream))):
                latest[stream] = packet
            if stream is not track:
                continue
            # A WAV whose header is a few bytes out ends in such a packet, so it is judged below.
            if packet.is_corrupt and kind != "wav":
                raise DamageError("a packet is incomplete")
            try:
                yield from track.decode(packet)
                in_tag = False
            except av.InvalidDataError:
                # Tags and padding, as between joined MP3 files, reach the decoder as packets.
                in_tag = in_tag or (kind == "mp3" and bytes(packet).startswith(_TAGS))
                if not in_tag:
                    raise
    except av.FFmpegError as error:
        raise DamageError(error.strerror) from error
    size = file.seek(0, os.SEEK_END)
    if kind == "wav" and (missing := _missing_wav_bytes(file, size)) > _SLACK_BYTES:
        raise DamageError(f"its header promises {missing} more bytes")
    stated = _stated_seconds(container, track, size)
    if stated - max(map(_end_seconds, latest.values()), default=0) > _SLACK_SECONDS:
        raise DamageError(f"its header promises {stated:.2f} s")


def _is_later(packet: Packet, other: "Packet | None") -> bool:
    """Video packets are not stored in the order of their times."""
    return other is None or (packet.pts or 0) >= (other.pts or 0)


class TrackDecoder:
    """Gathers a track's small frames into batches, which are far cheaper to convert."""

    def __init__(self, container: InputContainer, track: av.AudioStream, file: BinaryIO) -> None:
        self._frames = _whole_track(container, track, file)
        self._keeps_time = _kind(container) in _KEEP_TRUE_TIME
        self._origin = max(container.start_time or 0, 0) / av.time_base
        self.seconds = 0.0
        """The time reached."""

    def batches(self, samples: int) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each batch, with the seconds of silence that belong before it."""
        waiting, silence = av.AudioFifo(), 0.0
        for frame in self._frames:
            gap = self._gap_before(frame) if self._keeps_time else 0.0
            self.seconds += gap + frame.samples / frame.sample_rate
            frame.pts = None
            if not gap and waiting.samples < samples:
                try:
                    waiting.write(frame)
                    continue
                except ValueError:  # the rate, channels or sample type changed
                    pass
            if batch := waiting.read():
                yield silence, batch
                silence = 0.0
            waiting, silence = av.AudioFifo(), silence + gap
            waiting.write(frame)
        if batch := waiting.read():
            yield silence, batch

    def _gap_before(self, frame: av.AudioFrame) -> float:
        """A hole in the track, as where sound starts after the picture does."""
        gap = (frame.time or 0) - self._origin - self.seconds
        if gap > _LONGEST_GAP_SECONDS:
            raise DamageError(f"its timestamps jump by {gap:.0f} s")
        return gap if gap > 0.1 else 0.0
