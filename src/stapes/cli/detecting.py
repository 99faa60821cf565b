"""The job that finds the speech in one input, and what the user should hear about that input."""

import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from stapes.audio.live_input import RawPcm
from stapes.audio.reading import AudioReader, ReadingWarning, ReadOptions
from stapes.audio.samples import Encoding
from stapes.cli.jobs import STDIN, Input, Outcome, Progress
from stapes.cli.options import check_reading
from stapes.detection import detect_recording
from stapes.errors import StapesError
from stapes.escaping import printable
from stapes.labels.writing import Detection
from stapes.merging import merge_segments
from stapes.model import Model
from stapes.model_file.layers import SAMPLE_RATE
from stapes.settings import SegmenterSettings, check_range
from stapes.stream import Stream


class RawInput(NamedTuple):
    """What standard input holds, when it has no header to say so."""

    sample_rate: int
    channels: int
    encoding: Encoding


@contextmanager
def open_audio(path: Path, reading: ReadOptions) -> Iterator[AudioReader]:
    """A file or standard input. Its warnings are left for ``notes_on`` to tell of."""
    source: Any = sys.stdin.buffer if path == STDIN else path
    with (
        warnings.catch_warnings(action="ignore", category=ReadingWarning),
        AudioReader(source, **reading) as reader,
    ):
        yield reader


def notes_on(source: AudioReader | RawPcm, reading: ReadOptions) -> list[str]:
    """What a source that has been read may surprise the user with: other tracks, and damage."""
    notes = []
    if isinstance(source, AudioReader) and len(source.tracks) > 1 and reading.get("track") is None:
        listed = "".join(f"\n  {printable(str(track))}" for track in source.tracks)
        notes.append(
            f"{source.name}: read audio track {source.track_number} of the "
            f"{len(source.tracks)} below; --track chooses another{listed}"
        )
    return [*notes, source.damage] if source.damage else notes


def picture_notes(reader: AudioReader) -> list[str]:
    """For the commands that write audio."""
    dropped = f"{reader.name}: only the sound is written; the picture is dropped"
    return [dropped] if reader.has_picture else []


@dataclass(frozen=True)
class Detector:
    """Everything that is needed to find the segments of one input."""

    model: Model
    settings: SegmenterSettings
    channel: int | None
    reading: ReadOptions
    merge_seconds: float | None = None
    raw: RawInput | None = None

    def __post_init__(self) -> None:
        check_reading(self.reading)
        Stream(self.model, SAMPLE_RATE, **vars(self._capped()))  # refuses once, not for each file

    def __call__(self, item: Input, outcome: Outcome[Detection], progress: Progress | None) -> None:
        """The job of ``stapes detect``."""
        try:
            outcome.result = self.detect(item, outcome.notes, progress)
        except StapesError as error:
            if item.path == STDIN and "not a readable" in str(error):
                raise StapesError(f"{error}; for raw PCM, give --raw-rate") from None
            raise

    def detect(self, item: Input, notes: list[str], progress: Progress | None) -> Detection:
        """The input's segments. What else the user should know is added to ``notes``."""
        with self._open(item.path) as source:
            start = source.start_seconds
            length = self._expected_end(source) - start
            segments, end = detect_recording(
                source,
                self.model,
                self.channel,
                progress and (lambda seconds: progress(min((seconds - start) / length, 1))),
                **vars(self._capped()),
            )
            notes += notes_on(source, self.reading)
        speech_seconds = sum(segment.duration for segment in segments)
        if self.merge_seconds:
            segments = merge_segments(segments, self.merge_seconds)
        return Detection(item.file, item.name, end - start, segments, start, speech_seconds)

    def _capped(self) -> SegmenterSettings:
        """The segmenter cuts what is too long to merge, as it knows the least speech-like point."""
        if self.merge_seconds is None:
            return self.settings
        check_range("--merge-seconds", self.merge_seconds)
        longest = min(self.merge_seconds, self.settings.max_segment_seconds or math.inf)
        return replace(self.settings, max_segment_seconds=longest)

    def _open(self, path: Path) -> AbstractContextManager[AudioReader | RawPcm]:
        if path == STDIN and self.raw:
            stdin: Any = sys.stdin.buffer
            return nullcontext(RawPcm(stdin, *self.raw, **self.reading))
        return open_audio(path, self.reading)

    def _expected_end(self, source: AudioReader | RawPcm) -> float:
        ends = (self.reading.get("end_seconds"), getattr(source, "expected_seconds", None))
        return min((end for end in ends if end and end > source.start_seconds), default=math.inf)
