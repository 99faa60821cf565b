"""The links of a chained Ogg, which FFmpeg cannot seek in, and the pages that they have lost."""

import re
import struct

from stapes.audio.parts import Part

_PAGE = struct.Struct("<4sxBqII4xB")
_MAGIC = re.compile(b"OggS")


def end_at_next_link(part: Part) -> None:
    """Walk the pages of the first link. Their numbers show where others were lost."""
    offset, numbers = 0, dict[int, int]()
    opening, has_sound, skipped = True, False, False
    while len(page := part.read(offset, _PAGE.size + 255)) >= _PAGE.size:
        magic, flags, granule, serial, number, segments = _PAGE.unpack_from(page)
        if magic != b"OggS":
            offset, skipped = part.find(offset, _MAGIC), True
            continue
        if flags & 2 and not opening:
            part.stop = part.start + offset
            break
        opening = bool(flags & 2)
        if number != numbers.get(serial, number - 1) + 1:
            if has_sound or skipped:
                part.breaks.append(offset)
            else:
                part.joins_late = True
        numbers[serial], has_sound = number, has_sound or granule > 0
        following = offset + _PAGE.size + segments + sum(page[_PAGE.size : _PAGE.size + segments])
        part.search_from = following
        # A page that was cut short does not end where it says, and the next may begin inside it.
        offset = following if part.read(following, 4) in (b"OggS", b"") else offset + 4
