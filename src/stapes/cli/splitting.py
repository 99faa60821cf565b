"""The job that cuts one input into clips.

A run that was interrupted is finished by running it again. It makes every clip anew, and a file
that already has those very bytes counts as written. So nothing of the user's is taken for ours.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stapes.audio.excerpts import ExcerptWriter, check_is_file
from stapes.audio.reading import AudioReader
from stapes.audio.writing import Conversion, lossless_suffix
from stapes.cli.batch import Batch
from stapes.cli.detecting import Detector, open_audio, picture_notes
from stapes.cli.jobs import Input, Outcome, Progress
from stapes.files import atomic_path
from stapes.segments import Segment

MANIFEST_NAME = "manifest.jsonl"


class UnfinishedClips:
    """Notes the clips that are put among the inputs, lest a rerun take them for inputs too."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".unfinished-clips"

    def read(self) -> set[str]:
        """Their real paths."""
        names = self._path.read_bytes().split(b"\0") if self._path.is_file() else []
        return {os.path.realpath(self._path.parent / os.fsdecode(name)) for name in names if name}

    def add(self, names: list[str]) -> None:
        """Note more, before they are written. Several processes may do so at once."""
        with self._path.open("ab", buffering=0) as file:
            file.write(b"".join(b"\0" + os.fsencode(name) for name in names))

    def forget(self) -> None:
        """The run is finished."""
        self._path.unlink(missing_ok=True)


@dataclass
class Clips:
    """One input's lines of the manifest, and how many of its segments were too short."""

    lines: list[str]
    left_out: int


@dataclass(frozen=True)
class Splitter:
    """Everything that is needed to split one input. With no ``suffix``, the input's own decides."""

    batch: Batch
    detector: Detector
    folder: Path
    suffix: str | None
    conversion: Conversion
    min_clip_seconds: float
    force: bool

    def __call__(self, item: Input, outcome: Outcome[Clips], progress: Progress | None) -> None:
        """Write the input's clips. After a failure, the result still lists those written."""
        check_is_file(item.path)
        segments = self.detector.detect(item, outcome.notes, progress).segments
        kept = [each for each in segments if round(each.duration, 7) >= self.min_clip_seconds]
        outcome.result = Clips([], len(segments) - len(kept))
        if kept:
            with open_audio(item.path, self.detector.reading) as reader:
                for line in self._cut(item, reader, kept):
                    outcome.result.lines.append(line)
                outcome.notes += picture_notes(reader)

    def _cut(self, item: Input, reader: AudioReader, segments: list[Segment]) -> Iterator[str]:
        """Write each clip, and then yield its line."""
        suffix = self.suffix or lossless_suffix(item.path)
        digits = max(4, len(str(len(segments))))
        names = [f"{item.stem.as_posix()}-{n + 1:0{digits}}{suffix}" for n in range(len(segments))]
        for name in names:
            self.batch.check_output(self.folder / name, force=True)
        excerpts = ExcerptWriter(reader, suffix, self.conversion)
        if item.path.parent.resolve().is_relative_to(self.folder.resolve()):
            UnfinishedClips(self.folder).add(names)
        for name, segment in zip(names, segments, strict=True):
            target = self.folder / name
            with atomic_path(target, force=self.force, inputs=[item.path], repeatable=True) as path:
                excerpts.write(path, [segment])
                if self.force:  # an earlier run's manifest is about to become untrue
                    (self.folder / MANIFEST_NAME).unlink(missing_ok=True)
            clip = {"audio_filepath": name, "duration": round(segment.duration, 7)}
            yield json.dumps({**clip, "source": str(item.path), **segment._asdict()}) + "\n"
