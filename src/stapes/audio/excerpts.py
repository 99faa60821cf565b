"""Copying stretches of a file into new files, in flat memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader, mix_to_mono
from stapes.audio.writing import Conversion, encoding_like, open_writer
from stapes.errors import StapesError
from stapes.segments import Segment

_MIXED_AT_ONCE = 1 << 21
"""Samples of all channels. A mix chooses its weights once for this many, which is many seconds."""


def check_is_file(path: Path) -> None:
    """For the commands that read their input twice, or name an output after it."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise StapesError(f"{path}: this command needs a file, not a folder or a pipe")


class ExcerptWriter:
    """Copies segments out of an unread ``reader``. Their times must rise from call to call.

    >>> with AudioReader("talk.mp3") as reader:
    ...     ExcerptWriter(reader, ".flac", Conversion(mono=True)).write(path, segments)
    """

    def __init__(self, reader: AudioReader, suffix: str, conversion: Conversion) -> None:
        self._reader = reader
        self._encoding = encoding_like(reader, suffix, conversion)
        self._channel = conversion.channel if conversion.mono else None
        self._mixes = conversion.mono and self._channel is None and reader.channels > 1
        computed = self._mixes or self._encoding.sample_rate != reader.sample_rate
        self._blocks = reader.exact_blocks("flt" if computed else self._encoding.sample_format)
        self._block: NDArray[Any] = np.empty((0, reader.channels))
        self._block_start = reader.first_sample

    def write(self, path: Path, segments: Iterable[Segment]) -> None:
        """Write the segments, joined, directly. Wrap this in ``files.atomic_path``."""
        rate = self._reader.sample_rate
        with open_writer(path, self._encoding) as writer:
            for segment in segments:
                parts = self._read(segment.to_slice(rate))
                for part in _mixed(parts) if self._mixes else parts:
                    kept = part if self._channel is None else part[:, self._channel, None]
                    writer.write(kept, rate)

    def _read(self, span: slice) -> Iterator[NDArray[Any]]:
        at = max(span.start, self._block_start)
        while at < span.stop:
            while at >= self._block_start + len(self._block):
                block = next(self._blocks, None)
                if block is None and span.stop - at <= 1:  # the end was rounded up
                    return
                if block is None:
                    raise StapesError("the file became shorter while it was read")
                self._block_start += len(self._block)
                self._block = block
            part = self._block[at - self._block_start : span.stop - self._block_start]
            at += len(part)
            yield part


def _mixed(parts: Iterator[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
    for part in parts:
        gathered, size = [part], part.size
        while size < _MIXED_AT_ONCE and (more := next(parts, None)) is not None:
            gathered.append(more)
            size += more.size
        yield mix_to_mono(np.concatenate(gathered))[:, None]
