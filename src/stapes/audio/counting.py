"""Times for bare frames, as in MP3, AAC, AC-3 and AMR files, which have no timestamps.

A frame's time is the length of those before it. FFmpeg counts so too, but does not say when it has
skipped bytes. Here, bytes between frames are a tag, padding or a loss.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import av
from av.format import Flags

from stapes.audio.decoding import LEAD_SECONDS, SETTLING_SECONDS, Decoder, Loss, Piece
from stapes.audio.headers import TAG
from stapes.audio.tracks import OpenTrack

_HEADER_BYTES = 6
_PADDING_BYTES = 4096
_STRIDE_BYTES = 1 << 18
_FRAMES_BETWEEN_STRIDES = 64


class _HeaderBits(NamedTuple):
    """Masks over a frame's first bytes, taken as a little-endian number."""

    sync_mask: int
    sync: int
    duration_mask: int
    size_mask: int

    def frames(self, header: int) -> bool:
        return header != 0 and header & self.sync_mask == self.sync


_MPEG = _HeaderBits(0xE0FF, 0xE0FF, 0x0CFEFF, 0xF20000)
_AMR = _HeaderBits(0x83, 0, 0x87, 0x78)
_HEADER_BITS = {
    "mp1": _MPEG,
    "mp2": _MPEG,
    "mp3": _MPEG,
    "aac": _HeaderBits(0xF6FF, 0xF0FF, 0x3CF6FF, 0xE0FF_0300_0000),
    "ac3": _HeaderBits(0xFFFF, 0x770B, 0xC0_0000_FFFF, 0x3F_0000_0000),
    "eac3": _HeaderBits(0xFFFF, 0x770B, 0xF0_0000_FFFF, 0xFFFF_0000),
    "amr_nb": _AMR,
    "amr_wb": _AMR,
}


def has_bare_frames(track: OpenTrack) -> bool:
    bare = track.format_is(Flags.generic_index) and not track.format_is(Flags.ts_discont)
    return bare and track.stream.codec_context.codec.canonical_name in _HEADER_BITS


def _header(data: Any) -> int:
    return int.from_bytes(memoryview(data)[:_HEADER_BYTES], "little")


class CountingDecoder(Decoder):
    """A loss lasted as long as the stated length leaves over, or as such bytes usually do."""

    def __init__(self, track: OpenTrack, measuring: bool = False) -> None:
        super().__init__(track)
        self.origin, self.has_timestamps = 0.0, False
        self._bits = _HEADER_BITS[self._codec.codec.canonical_name]
        self._measuring = measuring
        self._read_to = 0
        """The end of the last good frame, whose header and length follow."""
        self._last_header, self._last_seconds = 0, 0.0
        self._sizes: dict[int, int] = {}
        """The size of a frame for each header that was passed over."""
        self._lost_bytes = 0
        self._seconds_per_lost_byte: float | None = None
        self._ends_whole = False

    def pieces(self, wanted_from: float = 0) -> Iterator[Piece]:
        index, frames_it = self.track.stream.index, self._bits.frames
        steady_from, skip_to = SETTLING_SECONDS, wanted_from - LEAD_SECONDS
        synced, skipped, size, sizes = False, 0, 0, set[int]()
        for packet in self._packets():
            if packet.stream_index != index:
                continue
            sizes.add(size)
            if self._first_offset is None:
                self._first_offset = packet.pos or 0
            header, offset, size = _header(packet), packet.pos or 0, packet.size
            follows = offset == self._read_to
            if steady_from < self._end < skip_to - LEAD_SECONDS * (not skipped):
                if follows and self._pass_over(header, size):
                    skipped += 1
                    if not skipped % _FRAMES_BETWEEN_STRIDES:
                        self._stride(skip_to)
                    continue
                steady_from = self._end + SETTLING_SECONDS
            framed = frames_it(header)
            if synced and not framed and not self._is_padded_frame(bytes(packet)):
                continue
            try:
                frames = self._decode(packet)
            except av.FFmpegError:
                if skipped and follows:  # it needed a frame that was passed over
                    self._pass_over(header, size)
                continue
            loss = None if follows else self._loss_before(offset)
            self._read_to, self._last_header = offset + size, header
            synced, skipped = synced or framed, 0
            for frame in frames:
                self._last_seconds = frame.samples / frame.sample_rate
                yield self._end, self._last_seconds, frame, loss
                self._end, loss = self._end + self._last_seconds, None
        yield from self._drained()
        yield self._end, 0.0, None, None
        self._ends_whole = size in sizes and self.track.part.size - self._read_to < _PADDING_BYTES
        self.shortfall = self.shortfall or self._missing_end() or self._undecoded_end()

    def _pass_over(self, header: int, size: int) -> bool:
        """Count a frame without decoding it, if it lasts as long as the one before."""
        bits = self._bits
        if not bits.frames(header) or (header ^ self._last_header) & bits.duration_mask:
            return False
        self._sizes[header & (bits.duration_mask | bits.size_mask)] = size
        self._end, self._read_to = self._end + self._last_seconds, self._read_to + size
        return True

    def _stride(self, skip_to: float) -> None:
        """Pass over frames by their headers alone, which is far faster than taking packets."""
        duration_mask = self._bits.duration_mask
        mask, now = duration_mask | self._bits.size_mask, self._last_header & duration_mask
        size_of = {key: size for key, size in self._sizes.items() if key & duration_mask == now}.get
        most = int((skip_to - self._end) / self._last_seconds)
        count, last_frame, base, at, data = 0, 0, self._read_to, 0, b""
        while count < most:
            if at + _HEADER_BYTES > len(data):
                base, at = base + at, 0
                data = self.track.read(base, _STRIDE_BYTES)
            size = size_of(int.from_bytes(data[at : at + _HEADER_BYTES], "little") & mask)
            if size is None:
                break
            count, last_frame, at = count + 1, base + at, at + size
        if count > _FRAMES_BETWEEN_STRIDES:
            self.track.container.seek(last_frame, unsupported_byte_offset=True)
            self._end, self._read_to = self._end + (count - 1) * self._last_seconds, last_frame

    def _is_padded_frame(self, data: bytes) -> bool:
        rest = data.lstrip(b"\0")
        padded = 0 < len(data) - len(rest) <= _PADDING_BYTES
        return padded and self._bits.sync != 0 and self._bits.frames(_header(rest))

    def _loss_before(self, offset: int) -> Loss | None:
        """Judge the bytes since the last good frame, and count the time of any that were audio."""
        if not self._read_to:  # a recording of a stream begins inside a frame
            return None
        count = offset - self._read_to
        between = self.track.read(self._read_to, min(count, _PADDING_BYTES)) if count > 0 else b""
        if not between or TAG.match(between.lstrip(b"\0")):
            return None
        self._lost_bytes += count
        if self._measuring:
            return None
        if self._seconds_per_lost_byte is None:
            self._seconds_per_lost_byte = self._measure_loss() if self._stated_seconds() else 0.0
        usual = self._end / (self._read_to - (self._first_offset or 0))
        self._end += count * (self._seconds_per_lost_byte or usual)
        exact = bool(self._seconds_per_lost_byte) and self._lost_bytes == count
        return Loss("some of it cannot be decoded", exact=exact)

    def _measure_loss(self) -> float:
        """Decode the whole track, to share the length that is missing among the lost bytes."""
        with self.track.keeping_place(), closing(self.track.again()) as track:
            whole = CountingDecoder(track, measuring=True)
            for _ in whole.pieces():
                pass
        missing = max(self._stated_seconds() - whole._end, 0)
        return missing / whole._lost_bytes if whole._ends_whole and whole._lost_bytes else 0.0

    def _undecoded_end(self) -> str | None:
        """Trailing bytes are ordinary, unless more frames lie among them."""
        tail = self.track.read(self._read_to, 4 * _PADDING_BYTES)
        marker = self._last_header.to_bytes(_HEADER_BYTES, "little")[:3]
        more = self._bits.sync and self._bits.frames(self._last_header) and tail.count(marker) > 2
        lost = not self._read_to or (more and not TAG.match(tail))
        return "its last frames cannot be decoded" if lost else None
