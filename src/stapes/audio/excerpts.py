"""Copying stretches of a file into new files, in flat memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader, mix_to_mono
from stapes.audio.writing import Conversion, encoding_like, open_writer
from stapes.errors import StapesError
from stapes.segments import Segment

JOIN_SECONDS = 0.01
"""After a join, what was cut fades out for this long as the next stretch fades in."""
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

    def write(self, path: Path, segments: Sequence[Segment]) -> None:
        """Write the segments, joined, directly. Wrap this in ``files.atomic_path``.

        Every sample keeps its place, and only those within ``JOIN_SECONDS`` after a join change.
        """
        rate = self._reader.sample_rate
        spans = [segment.to_slice(rate) for segment in segments]
        fading: NDArray[Any] = np.empty(0)
        with open_writer(path, self._encoding) as writer:
            for span, later in pairwise([*spans, slice(spans[-1].stop, spans[-1].stop)]):
                overlap = min(round(JOIN_SECONDS * rate), later.stop - later.start)
                stop = span.stop + overlap * (later.start > span.stop)
                done, length, beyond = 0, span.stop - span.start, []
                for part in self._channels(self._read(span.start, stop, later.start)):
                    kept = part[: max(length - done, 0)]
                    writer.write(_faded_in(kept, fading, done), rate)
                    beyond += [part[len(kept) :]] * (len(kept) < len(part))
                    done += len(part)
                fading = np.concatenate(beyond) if beyond else np.empty(0)

    def _channels(self, parts: Iterator[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        if self._channel is not None:
            return (part[:, self._channel, None] for part in parts)
        return _mixed(parts) if self._mixes else parts

    def _read(self, start: int, stop: int, next_start: int) -> Iterator[NDArray[Any]]:
        """The samples from ``start`` to ``stop``. Those from ``next_start`` can be read again."""
        at = max(start, self._block_start)
        while at < stop:
            while at >= self._block_start + len(self._block):
                block = next(self._blocks, None)
                if block is None and stop - at <= 1:  # the end was rounded up
                    return
                if block is None:
                    raise StapesError("the file became shorter while it was read")
                again = self._block[max(next_start - self._block_start, 0) :]
                self._block_start += len(self._block) - len(again)
                self._block = np.concatenate([again, block]) if len(again) else block
            part = self._block[at - self._block_start : stop - self._block_start]
            at += len(part)
            yield part


def _faded_in(part: NDArray[Any], fading: NDArray[Any], offset: int) -> NDArray[Any]:
    """``part``, which begins ``offset`` samples after a join, taking over from ``fading``."""
    old = fading[offset : offset + len(part)]
    if not len(old):
        return part
    # The two gains sum to one, so nothing clips, and an offset or a hum does not dip.
    gain = np.sin(np.pi / 2 * (offset + np.arange(len(old))[:, None] + 0.5) / len(fading)) ** 2
    blend = gain * part[: len(old)] + (1 - gain) * old
    blend = blend if part.dtype.kind == "f" else blend.round()
    return np.concatenate([blend.astype(part.dtype), part[len(old) :]])


def _mixed(parts: Iterator[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
    for part in parts:
        gathered, size = [part], part.size
        while size < _MIXED_AT_ONCE and (more := next(parts, None)) is not None:
            gathered.append(more)
            size += more.size
        yield mix_to_mono(np.concatenate(gathered))[:, None]
