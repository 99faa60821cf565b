"""The bytes that FFmpeg is given as one file, and the rule for files that are joined end to end.

FFmpeg reads every later file with the first one's header, or not at all. So a part ends where a
file's opening bytes recur after its packets, and the rest is opened afresh.
"""

import errno
import os
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import BinaryIO

from stapes.audio.signatures import OPENING_BYTES, OPENINGS, TAGGED_MP3, start_of

HEADER_BYTES = 1 << 14
"""A recorder that stops as it starts leaves a header with no sound, of at most this size."""
_SEARCH_BYTES = 1 << 16
_MOST_SEARCHED = 1 << 27
"""So that a range of a huge file from a pipe stays quick. Takes that are joined are shorter."""


@dataclass
class Part:
    """A stretch of a file. ``stop`` moves back when a joined file is found."""

    file: BinaryIO
    start: int
    stop: int
    kind: str | None = None
    """FFmpeg's name for the format, where that is known."""
    search_from: int | None = None
    """An opening before here is a header's or an attachment's. Offsets count from ``start``."""
    patches: dict[int, bytes] = field(default_factory=dict)
    """Corrections to the header."""
    missing_bytes: int = 0
    states_duration: bool = True
    """False where the header's duration is a placeholder, or its size says more."""
    breaks: list[int] = field(default_factory=list)
    """Where an Ogg's pages go on after some were lost, in rising order."""
    joins_late: bool = False
    """Whether an Ogg was captured from the middle of a stream."""
    wav_data: tuple[bytes, int, int] | None = None
    """In a WAV that lacks nothing: its format, and the offset and size of its audio."""

    @property
    def size(self) -> int:
        return self.stop - self.start

    def read(self, offset: int, count: int) -> bytes:
        """Bytes of this part as they are stored."""
        if not 0 <= offset < self.size:
            return b""
        self.file.seek(self.start + offset)
        count = min(count, self.size - offset)
        data = self.file.read(count)
        while len(data) < count and (more := self.file.read(count - len(data))):
            data += more  # an unbuffered file may give fewer than were asked for
        return data

    def find(self, offset: int, *patterns: re.Pattern[bytes], until: int | None = None) -> int:
        """Where a pattern next occurs from ``offset``, or the part's size."""
        for base in range(offset, until or self.size, _SEARCH_BYTES):
            ahead = self.read(base, _SEARCH_BYTES + OPENING_BYTES)
            if found := [start_of(match) for each in patterns if (match := each.search(ahead))]:
                return base + min(found)
        return self.size

    def opening(self) -> re.Pattern[bytes] | None:
        """What this part begins with, if its format has an opening."""
        head = self.read(0, OPENING_BYTES)
        return next((each for each in OPENINGS if each.search(head)), None)

    def ends_before(self, offset: int) -> bool:
        """Search the bytes that a seek passed over for a joined file."""
        if opening := self.opening():
            first = max(self.search_from or 0, OPENING_BYTES)
            self.stop = self.start + self.find(
                first, opening, until=min(offset, first + _MOST_SEARCHED)
            )
        return self.size <= offset

    def end_after(self, last_packet: int) -> None:
        """End where a file of any kind begins after the last packet, if one does."""
        offset = max(last_packet, OPENING_BYTES)
        tagged = [TAGGED_MP3] * (self.size - offset > HEADER_BYTES)  # less is only a tag
        self.stop = self.start + self.find(offset, *tagged, *OPENINGS)


class PartFile:
    """A part as a file of its own, with its header corrected.

    It watches what FFmpeg reads for the part's own opening, so that a range need not read the rest.
    """

    def __init__(self, part: Part, suffix: str) -> None:
        self.name = f"audio{suffix}"
        self._part, self._position = part, 0
        self._opening = part.opening()
        self.openings: set[int] = set()
        """Those that were read before the part knew where to ``search_from``."""
        self.interrupt: BaseException | None = None
        reads = self._reads()
        next(reads)
        self.read = reads.send

    def _reads(self) -> Generator[bytes, int, None]:
        # PyAV drops a KeyboardInterrupt that is raised in a callback, and sees the end of the file.
        # A function can be interrupted before its ``try``, but a generator resumes inside it.
        data = b""
        try:
            while True:
                data = self._next((yield data))
        except (KeyboardInterrupt, SystemExit, Exception) as interrupt:
            self.interrupt = interrupt
        while True:
            yield b""

    def _next(self, count: int) -> bytes:
        part, first = self._part, self._position
        if self._opening and first + count > (part.search_from or 0):
            data = part.read(first, count + OPENING_BYTES)
            for found in self._opening.finditer(data):
                self._note_opening(first + start_of(found))
            data = data[: max(min(count, part.size - first), 0)]
        else:
            data = part.read(first, count)
        self._position += len(data)
        for offset, patch in part.patches.items():
            low, high = max(offset, first), min(offset + len(patch), self._position)
            if low < high:
                corrected = patch[low - offset : high - offset]
                data = data[: low - first] + corrected + data[high - first :]
        return data

    def _note_opening(self, offset: int) -> None:
        part = self._part
        if offset < OPENING_BYTES:
            return
        if part.search_from is None:
            self.openings.add(offset)
        elif offset >= part.search_from:
            part.stop = min(part.stop, part.start + offset)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += (0, self._position, self._part.size)[whence]
        if offset < 0:
            return -errno.EINVAL
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position
