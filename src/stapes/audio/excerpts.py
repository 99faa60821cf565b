"""Copying stretches of a file into new files, in flat memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader
from stapes.audio.writing import encoding_like, open_writer
from stapes.errors import StapesError
from stapes.files import atomic_path
from stapes.segments import Segment


class BlockCursor:
    """Reads rising stretches out of blocks that come only once."""

    def __init__(self, blocks: Iterator[NDArray[Any]]) -> None:
        self._blocks = blocks
        self._block: NDArray[Any] = np.empty((0, 1))
        self._first = 0

    def read(self, start: int, stop: int) -> Iterator[NDArray[Any]]:
        """The parts of samples ``start`` to ``stop``."""
        while start < stop:
            while start >= self._first + len(self._block):
                self._first += len(self._block)
                try:
                    self._block = next(self._blocks)
                except StopIteration:
                    raise StapesError("the file became shorter while it was read") from None
            part = self._block[start - self._first : stop - self._first]
            start += len(part)
            yield part


def check_rereadable(path: Path) -> None:
    """Detection reads the audio once, and copying or drawing reads it again."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise StapesError(f"{path}: this command needs a file, not a folder or a pipe")


def write_excerpts(
    source: Path,
    excerpts: Iterable[tuple[Path, Sequence[Segment]]],
    suffix: str,
    *,
    force: bool = False,
) -> Iterator[Path]:
    """Write each file from its segments, and yield it once whole. Times must rise throughout."""
    with AudioReader(source) as reader:
        encoding = encoding_like(reader, suffix)
        cursor = BlockCursor(reader.exact_blocks(encoding.sample_format))
        for target, segments in excerpts:
            with (
                atomic_path(target, force=force, inputs=[source]) as partial,
                open_writer(partial, encoding) as writer,
            ):
                for segment in segments:
                    span = segment.to_slice(reader.sample_rate)
                    for part in cursor.read(span.start, span.stop):
                        writer.write(part)
            yield target
