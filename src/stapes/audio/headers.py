"""What a file's framing shows and FFmpeg does not pass on: wrong sizes, lost bytes, joined files.

Only sizes and offsets are read here. FFmpeg does all the decoding.
"""

import os
import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from stapes.errors import StapesError

TAG = re.compile(rb"[\s\0]{0,16}(ID3|TAG|APETAGEX|LYRICS)")
_CHUNK_NAME = re.compile(rb"\w[ -~]{3}")
_HIDDEN_CODECS = (b"\xff\x1f\0\xe8", b"\xfe\x7f\1\x80", b"\x72\xf8\x1f\x4e")
"""How DTS and AC-3 frames begin in a WAV that calls them stereo PCM, as from a disc."""
_SLACK_BYTES = 64
"""Careless writers state a size that is out by the length of a header."""
_PADDING_BYTES = 4096
_SEARCH_BYTES = 1 << 14
_MOST_CHUNKS = 1000
_OGG_PAGE = struct.Struct("<4sxBqII4xB")
_WAVPACK_BLOCK, _FIRST_CHANNELS = struct.Struct("<4sI8xIII"), 0x800
_EBML, _SEGMENT, _CLUSTER = b"\x1aE\xdf\xa3", b"\x18S\x80g", b"\x1fC\xb6u"


@dataclass
class Part:
    """Bytes that FFmpeg reads as one file. Most files have one part; a chained Ogg has several."""

    start: int
    stop: int
    patches: dict[int, bytes] = field(default_factory=dict)
    """Corrections to the header. These offsets, and those below, count from ``start``."""
    missing_bytes: int = 0
    states_duration: bool = True
    """False where the header's duration is a placeholder, or its size says more."""
    first_packet: int | None = None
    """Where the packets should begin, in formats whose damaged bytes FFmpeg skips in silence."""
    framing_bytes: int = 400
    """The most that lies between two packets. An Ogg page's header takes up to 282 bytes."""
    breaks: list[int] = field(default_factory=list)
    """Where pages or fragments go on after some were lost, in rising order."""
    pcm_start: int | None = None
    """Where the samples begin, in a WAV of plain PCM."""

    @property
    def size(self) -> int:
        return self.stop - self.start

    def read(self, file: BinaryIO, offset: int, count: int) -> bytes:
        """Bytes of this part as they are stored. Moves the file's position."""
        if not 0 <= offset < self.size:
            return b""
        file.seek(self.start + offset)
        return file.read(min(count, self.size - offset))

    def find(self, file: BinaryIO, offset: int, marker: bytes) -> int:
        """Where ``marker`` next occurs from ``offset``, or the part's size."""
        while len(ahead := self.read(file, offset, _SEARCH_BYTES)) >= len(marker):
            if (found := ahead.find(marker)) >= 0:
                return offset + found
            offset += len(ahead) - len(marker) + 1
        return self.size

    def lost_between(self, read_to: int, offset: int) -> bool:
        """Whether data was lost between the end of one packet and the start of the next."""
        if self.first_packet is not None and offset - read_to > self.framing_bytes:
            return True
        return bisect_left(self.breaks, read_to) < bisect_right(self.breaks, offset)


class _Chunks(NamedTuple):
    """How a format lays out its named chunks."""

    first: int
    name_bytes: int
    size: struct.Struct
    alignment: int
    audio: bytes = b"data"
    counts_header: bool = False

    @property
    def header_bytes(self) -> int:
        return self.name_bytes + self.size.size

    def at(self, file: BinaryIO, part: Part, offset: int) -> tuple[bytes, int]:
        """A chunk's name and the size of its content. The name is empty if there is no chunk."""
        header = part.read(file, offset, self.header_bytes)
        if len(header) < self.header_bytes:
            return b"", 0
        size = self.size.unpack_from(header, self.name_bytes)[0]
        return header[:4], max(size - self.counts_header * self.header_bytes, 0)

    def after(self, offset: int, size: int) -> int:
        return offset + self.header_bytes + size + -size % self.alignment


_RIFF = _Chunks(12, 4, struct.Struct("<I"), 2)
_CHUNKED = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"riff": _Chunks(40, 16, struct.Struct("<Q"), 8, counts_header=True),
    b"FORM": _Chunks(12, 4, struct.Struct(">I"), 2, b"SSND"),
    b"caff": _Chunks(8, 4, struct.Struct(">Q"), 1),
}


def _is_placeholder(size: int) -> bool:
    """Programs that write to a pipe cannot know a size, and state none or a huge one."""
    return (
        size == 0
        or 0x7F00_0000 <= size < 0x7F01_0000
        or 0x7FFF_0000 <= size < 0x8001_0000
        or 0xFFFF_0000 <= size <= 0xFFFF_FFFF
        or size >= 1 << 62
    )


def _audio_ends_at(file: BinaryIO, part: Part, chunks: _Chunks, offset: int, form_end: int) -> bool:
    """Whether only chunks, tags or padding follow ``offset``. Anything else is more audio."""
    for _ in range(_MOST_CHUNKS):
        rest = part.read(file, offset, _PADDING_BYTES + 1)
        if len(rest) <= _SLACK_BYTES or TAG.match(rest) or rest[:4] == b"RIFF":
            return True
        if len(rest) <= _PADDING_BYTES and not any(rest):
            return True
        name, size = chunks.at(file, part, offset)
        if not _CHUNK_NAME.match(name):
            return False
        offset = chunks.after(offset, size)
        if offset <= form_end + _SLACK_BYTES and size:
            return True
        if offset > part.size + _SLACK_BYTES:
            return False
    return False


def _is_plain_pcm(file: BinaryIO, part: Part, description: bytes, offset: int) -> bool:
    tag, channels, rate, subformat = struct.unpack("<HHI16xH", description.ljust(26, b"\0"))
    if (subformat if tag == 0xFFFE else tag) not in (1, 3, 6, 7):  # integer, float, A-law, mu-law
        return False
    samples = part.read(file, offset, 1 << 16) if channels == 2 and rate >= 44_100 else b""
    return not any(marker in samples for marker in _HIDDEN_CODECS)


def _check_chunks(file: BinaryIO, part: Part, head: bytes) -> None:
    """Correct the size of the audio chunk, which is stale when a recorder has crashed."""
    chunks = _CHUNKED[head[:4]]
    offset, description = chunks.first, b""
    for _ in range(_MOST_CHUNKS):
        name, stated = chunks.at(file, part, offset)
        if name in (chunks.audio, b""):
            break
        if name == b"fmt ":
            description = part.read(file, offset + chunks.header_bytes, 26)
        offset = chunks.after(offset, stated)
    if name != chunks.audio:
        return
    part.states_duration = False
    if head[8:12] == b"WAVE" and _is_plain_pcm(file, part, description, offset):
        part.pcm_start = offset + chunks.header_bytes
    size_at, size_field = offset + chunks.name_bytes, chunks.size
    form_size = chunks.at(file, part, 0)[1] * (head[:4] != b"caff")
    if head[12:16] == b"ds64":
        size_at, size_field = 28, struct.Struct("<Q")
        form_size, stated = struct.unpack_from("<QQ", head, 20)
    begins = offset + chunks.header_bytes
    present = part.size - begins
    if stated > present:
        if not _is_placeholder(stated):
            part.missing_bytes = (stated - present) * (stated - present > _SLACK_BYTES)
            return
    else:
        form_end = 0 if _is_placeholder(form_size) else chunks.after(0, form_size)
        # A 32-bit size wraps around at 4 GB. Some writers leave out the byte that evens a size.
        for size in dict.fromkeys((stated, present - (present - stated) % 2**32)):
            ends = dict.fromkeys((chunks.after(offset, size), begins + size))
            if size and any(_audio_ends_at(file, part, chunks, end, form_end) for end in ends):
                if part.read(file, form_end, 4) == head[:4] and form_end >= begins + size:
                    part.stop = part.start + form_end
                if size == stated:
                    return
                present, part.stop = size, part.start + begins + size
                break
    true_size = present + chunks.counts_header * chunks.header_bytes
    if head.startswith(b"FORM"):
        if part.size >= 2**32:
            raise StapesError("holds more than the 4 GB that an AIFF file can")
        part.patches[4] = size_field.pack(part.size - 8)
    part.patches[size_at] = size_field.pack(min(true_size, 256**size_field.size - 1))


def _check_avi(file: BinaryIO, part: Part) -> None:
    # Its durations are often wrong, so they count only if the index, which comes last, is gone.
    offset = _RIFF.first
    while (chunk := _RIFF.at(file, part, offset))[0] in (b"LIST", b"JUNK"):
        offset = _RIFF.after(offset, chunk[1])
    part.states_duration = chunk[0] not in (b"idx1", b"RIFF", b"")
    offset = 0
    while (chunk := _RIFF.at(file, part, offset))[0] == b"RIFF":
        if offset and part.read(file, offset + 8, 4) != b"AVIX":
            part.stop = part.start + offset
            return
        if _is_placeholder(chunk[1]):
            part.states_duration = False
            return
        offset = _RIFF.after(offset, chunk[1])
    part.missing_bytes = (offset - part.size) * (offset - part.size > _SLACK_BYTES)


def _stop_at(file: BinaryIO, part: Part, offset: int, opening: bytes) -> None:
    """End the part where another file begins with ``opening``, if one does after ``offset``."""
    part.stop = part.start + part.find(file, max(offset, len(opening)), opening)


def _check_asf(file: BinaryIO, part: Part, head: bytes) -> None:
    data = int.from_bytes(head[16:24], "little")
    stated = int.from_bytes(part.read(file, data + 16, 8), "little")
    _stop_at(file, part, data + (0 if _is_placeholder(stated) else stated), head[:16])
    if not _is_placeholder(stated) and data + stated - part.size > _SLACK_BYTES:
        part.missing_bytes = data + stated - part.size
    header = part.read(file, 0, min(data, 1 << 24))
    if (properties := header.find(b"\xa1\xdc\xab\x8c")) > 0:
        part.framing_bytes = int.from_bytes(header[properties + 96 : properties + 100], "little")
        part.first_packet = data
        # Its duration may outlast its packets, so it counts only if the last one is blank.
        part.states_duration = not any(part.read(file, data + stated - part.framing_bytes, 16))


def _check_mp4(file: BinaryIO, part: Part) -> None:
    """FFmpeg stops at a broken box. Calling it free space lets the next fragments be read."""
    offset, fragmented = 0, False
    while len(header := part.read(file, offset, 16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if name == b"ftyp" and offset and not fragmented:
            part.stop = part.start + offset
            return
        fragmented |= name == b"moof"
        if size < 8 or not _CHUNK_NAME.match(name):
            size = part.find(file, offset + 12, b"moof") - 4 - offset if fragmented else 2**32
            if size >= 2**32 or offset + size + 4 >= part.size:
                return
            part.patches[offset] = struct.pack(">I4s", size, b"free")
            part.breaks.append(offset + size)
        offset += size


def _ebml_element(file: BinaryIO, part: Part, offset: int) -> tuple[bytes, int, int | None]:
    """An element's name, where its content begins, and where it ends if that is stated."""
    header = part.read(file, offset, 24).ljust(24, b"\0")
    named = 9 - header[0].bit_length()
    width = 9 - header[named].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(header[named : named + width]) & unknown
    begins = offset + named + width
    valid = named <= 4 and width <= 8 and size != unknown
    return header[:named], begins, begins + size if valid else None


def _check_matroska(file: BinaryIO, part: Part) -> None:
    name, offset, end = _ebml_element(file, part, _ebml_element(file, part, 0)[2] or 0)
    if name != _SEGMENT:
        return
    if end is not None:
        part.missing_bytes = max(end - part.size, 0)
        if part.read(file, end, 4) == _EBML:
            part.stop = part.start + end
    for _ in range(_MOST_CHUNKS):
        name, _, end = _ebml_element(file, part, offset)
        if name == _CLUSTER or end is None:
            break
        offset = end
    part.first_packet = offset


def _check_flac(file: BinaryIO, part: Part) -> None:
    offset = 4
    for _ in range(_MOST_CHUNKS):
        header = part.read(file, offset, 4)
        offset += 4 + int.from_bytes(header[1:])
        if not header or header[0] & 0x80:
            break
    part.first_packet = offset


def _check_flv(file: BinaryIO, part: Part, head: bytes) -> None:
    offset = 13
    _stop_at(file, part, offset, head[:offset])
    for _ in range(_MOST_CHUNKS):
        header = part.read(file, offset, 13).ljust(13, b"\0")
        is_setup = header[0] in (8, 9) and not header[12]
        if header[0] != 18 and not is_setup:
            break
        offset += 15 + int.from_bytes(header[1:4])
    part.first_packet, part.framing_bytes = offset, 2048  # a stream repeats its description


def _check_wavpack(file: BinaryIO, part: Part) -> None:
    offset, begun = 0, False
    while len(header := part.read(file, offset, _WAVPACK_BLOCK.size)) == _WAVPACK_BLOCK.size:
        magic, size, first_sample, samples, flags = _WAVPACK_BLOCK.unpack(header)
        if magic != b"wvpk":
            offset = part.find(file, offset, b"wvpk")
            continue
        if samples and flags & _FIRST_CHANNELS:
            if begun and not first_sample:
                part.stop = part.start + offset
            begun = True
        offset += 8 + size


def _ogg_links(file: BinaryIO, rest: Part) -> Iterator[Part]:
    """Each stream of a chain, with the pages whose numbers show that others were lost."""
    link = Part(rest.start, rest.stop)
    offset, numbers, opening = 0, dict[int, int](), True
    while len(page := link.read(file, offset, _OGG_PAGE.size + 255)) >= _OGG_PAGE.size:
        magic, flags, granule, serial, number, segments = _OGG_PAGE.unpack_from(page)
        if link.first_packet is None and (magic != b"OggS" or granule > 0):
            link.first_packet = offset
        if magic != b"OggS":
            offset = link.find(file, offset, b"OggS")
            continue
        if flags & 2 and not opening:
            link.stop = link.start + offset
            yield link
            link, offset, numbers = Part(link.stop, rest.stop), 0, {}
        opening = bool(flags & 2)
        if number != numbers.get(serial, number - 1) + 1:
            link.breaks.append(offset)
        numbers[serial] = number
        body = sum(page[_OGG_PAGE.size : _OGG_PAGE.size + segments])
        following = offset + _OGG_PAGE.size + segments + body
        # A page that was cut short does not end where it says, and the next may begin inside it.
        offset = following if link.read(file, following, 4) in (b"OggS", b"") else offset + 4
    yield link


def parts_of(file: BinaryIO) -> Iterator[Part]:
    """The file as one part, or as one for each file that was joined into it."""
    size = file.seek(0, os.SEEK_END)
    part = Part(0, size)
    while True:
        head = part.read(file, 0, 40).ljust(40, b"\0")
        if head.startswith(b"OggS"):
            yield from _ogg_links(file, part)
            return
        if head.startswith(b"RIFX"):
            raise StapesError("big-endian WAV (RIFX) cannot be read; convert it, as with SoX")
        if head.startswith(b"RIFF") and head[8:11] == b"AVI":
            _check_avi(file, part)
        elif head[:4] in _CHUNKED:
            _check_chunks(file, part, head)
        elif head.startswith(b"\x30\x26\xb2\x75"):
            _check_asf(file, part, head)
        elif head.startswith(_EBML):
            _check_matroska(file, part)
        elif head[4:8] == b"ftyp":
            _check_mp4(file, part)
        elif head.startswith(b"fLaC"):
            _check_flac(file, part)
        elif head.startswith(b"FLV"):
            _check_flv(file, part, head)
        elif head.startswith(b"wvpk"):
            _check_wavpack(file, part)
        elif head.startswith(b"TTA1"):
            _stop_at(file, part, len(head), head[:6])
        yield part
        part = Part(part.stop, size)
        following = part.read(file, 0, 8)
        if following[:4] != head[:4] and following[4:] != b"ftyp":
            return
