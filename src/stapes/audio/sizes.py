"""The sizes that WAV, AIFF, CAF, AVI and ASF headers state, which FFmpeg trusts or passes over.

A WAV's is stale after a crash, and FFmpeg would stop there. In the others, FFmpeg takes the length
from what is left, so that a file that was cut short would pass for a whole one.
"""

import re
import struct
from typing import BinaryIO, NamedTuple

from stapes.audio.ogg import end_at_next_link
from stapes.audio.parts import Part
from stapes.audio.signatures import OPENING, TAG
from stapes.errors import StapesError

_CHUNK_NAME = re.compile(rb"\w[ -~]{3}")
_SLACK_BYTES = 64
"""Careless writers state a size that is out by the length of a header."""
_PADDING_BYTES = 4096
_MOST_CHUNKS = 1000
_SHORT_BYTES = 1 << 22
"""A WAV of no stated size is searched for joined files up front only if it is this short."""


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

    def at(self, part: Part, offset: int) -> tuple[bytes, int]:
        """A chunk's name and the size of its content. The name is empty if there is no chunk."""
        header = part.read(offset, self.header_bytes)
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


def _audio_ends_at(part: Part, chunks: _Chunks, offset: int, form_end: int) -> bool:
    """Whether only chunks, tags or padding follow ``offset``. Anything else is more audio."""
    for _ in range(_MOST_CHUNKS):
        rest = part.read(offset, _PADDING_BYTES + 1)
        if len(rest) <= _SLACK_BYTES or TAG.match(rest) or OPENING.match(rest):
            return True
        if len(rest) <= _PADDING_BYTES and not any(rest):
            return True
        name, size = chunks.at(part, offset)
        if not _CHUNK_NAME.match(name):
            return False
        offset = chunks.after(offset, size)
        if offset <= form_end + _SLACK_BYTES and size:
            return True
        if offset > part.size + _SLACK_BYTES:
            return False
    return False


def _repair_size(part: Part, head: bytes) -> None:
    """Correct the size of the audio chunk, which is stale when a recorder has crashed."""
    chunks = _CHUNKED[head[:4]]
    offset, description = chunks.first, b""
    for _ in range(_MOST_CHUNKS):
        name, stated = chunks.at(part, offset)
        if name in (chunks.audio, b""):
            break
        if name == b"fmt ":
            description = part.read(offset + chunks.header_bytes, 26).ljust(26, b"\0")
        offset = chunks.after(offset, stated)
    if name != chunks.audio:
        return
    part.states_duration, is_wav = False, head[8:12] == b"WAVE" and bool(description)
    part.kind = "wav" if is_wav else None
    size_at, size_field = offset + chunks.name_bytes, chunks.size
    form_size = chunks.at(part, 0)[1] * (head[:4] != b"caff")
    if head[12:16] == b"ds64":
        size_at, size_field = 28, struct.Struct("<Q")
        form_size, stated = struct.unpack_from("<QQ", head, 20)
    begins = offset + chunks.header_bytes
    present = part.size - begins
    if not _is_placeholder(stated):
        part.search_from = begins + stated
    if stated > present:
        if not _is_placeholder(stated):
            part.missing_bytes = (stated - present) * (stated - present > _SLACK_BYTES)
            return
    else:
        form_end = 0 if _is_placeholder(form_size) else chunks.after(0, form_size)
        # A 32-bit size wraps around at 4 GB. Some writers leave out the byte that evens a size.
        for size in dict.fromkeys((stated, present - (present - stated) % 2**32)):
            ends = dict.fromkeys((chunks.after(offset, size), begins + size))
            if size and any(_audio_ends_at(part, chunks, end, form_end) for end in ends):
                if size == stated:
                    part.wav_data = (description, begins, size) if is_wav else None
                    return
                present, part.search_from = size, begins + size
                part.stop = part.start + begins + size
                break
    if is_wav and present < _SHORT_BYTES:
        part.wav_data = description, begins, present
    true_size = present + chunks.counts_header * chunks.header_bytes
    if head.startswith(b"FORM"):
        if part.size >= 2**32:
            raise StapesError("holds more than the 4 GB that an AIFF file can")
        part.patches[4] = size_field.pack(part.size - 8)
    part.patches[size_at] = size_field.pack(min(true_size, 256**size_field.size - 1))


def _check_avi(part: Part) -> None:
    """Whether an AVI is cut short, which FFmpeg hides by shortening its stated length."""
    # Its durations are often wrong, so they count only if the index, which comes last, is gone.
    offset = _RIFF.first
    while (chunk := _RIFF.at(part, offset))[0] in (b"LIST", b"JUNK"):
        offset = _RIFF.after(offset, chunk[1])
    part.states_duration = chunk[0] not in (b"idx1", b"RIFF", b"")
    offset = 0
    while (chunk := _RIFF.at(part, offset))[0] == b"RIFF":
        if offset and part.read(offset + 8, 4) != b"AVIX":
            part.stop = part.start + offset
            return
        if _is_placeholder(chunk[1]):
            part.states_duration = False
            return
        offset = _RIFF.after(offset, chunk[1])
    part.missing_bytes = (offset - part.size) * (offset - part.size > _SLACK_BYTES)


def _check_asf(part: Part, head: bytes) -> None:
    packets = int.from_bytes(head[16:24], "little")
    stated = int.from_bytes(part.read(packets + 16, 8), "little")
    if not _is_placeholder(stated):
        part.search_from = end = packets + stated
        part.missing_bytes = (end - part.size) * (end - part.size > _SLACK_BYTES)
        # Its duration may outlast its packets, so it counts only if the last ones are blank.
        part.states_duration = not any(part.read(end - _PADDING_BYTES, _PADDING_BYTES))


def part_at(file: BinaryIO, start: int, stop: int) -> Part:
    """The file that begins at ``start``, with a size that is too small corrected."""
    part = Part(file, start, stop)
    head = part.read(0, 40).ljust(40, b"\0")
    if head.startswith(b"RIFX"):
        raise StapesError("big-endian WAV (RIFX) cannot be read; convert it, as with SoX")
    if head.startswith(b"OggS"):
        end_at_next_link(part)
    elif head.startswith(b"RIFF") and head[8:11] == b"AVI":
        _check_avi(part)
    elif head[:4] in _CHUNKED:
        _repair_size(part, head)
    elif head.startswith(b"\x30\x26\xb2\x75"):
        _check_asf(part, head)
    return part
