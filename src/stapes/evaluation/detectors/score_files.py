"""Anyone's scores from a CSV file: one row for each span of each recording."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stapes.errors import StapesError
from stapes.evaluation.protocol import LATER_AUDIO, Scores, is_causal
from stapes.evaluation.sets.recordings import MarkedRecording
from stapes.labels.delimited import (
    FILE_COLUMNS,
    TIME_COLUMNS,
    Column,
    Row,
    path_parts,
    read_table,
)
from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.layers import SAMPLE_RATE

SLACK_SAMPLES = 17
"""Times rounded to a millisecond are this far apart at most."""
SHORTEST_TAIL_SAMPLES = SAMPLE_RATE // 10
"""The last score is held over this much audio, or over one row's length if that is more."""

_COLUMNS = TIME_COLUMNS | {
    "time": ("time", "timestamp", "t", "seconds"),
    "file": FILE_COLUMNS,
    "score": ("score", "probability", "prob", "speechprobability", "speechprob", "confidence", "p"),
    "steps": ("steps",),
    "variant": ("variant",),
    "protocol": ("protocol",),
}


@dataclass
class _Rows:
    starts: "array[float]" = field(default_factory=lambda: array("d"))
    ends: "array[float]" = field(default_factory=lambda: array("d"))
    scores: "array[float]" = field(default_factory=lambda: array("f"))


class ScoreFile:
    """Stands in for a detector. Each row's score is for the frames whose centres lie in it.

    ``offline`` says that the scores used later audio.
    """

    ours = False

    def __init__(self, path: Path, name: str, offline: bool = False) -> None:
        self.path, self.name = path, name
        self.protocol = "as supplied"
        self._rows: dict[tuple[str, str], _Rows] = defaultdict(_Rows)
        self._owners: dict[str, Path] = {}
        columns, rows = read_table(
            path,
            _COLUMNS,
            lambda found: "score" in found and ("start" in found or "time" in found),
            "the columns file, start, end and score",
        )
        for row in rows:
            self._add(row, columns)
        if offline and is_causal(self.protocol):
            self.protocol = LATER_AUDIO
        if not self._rows:
            raise StapesError(f"{path} holds no scores")
        self.variants = {variant for _, variant in self._rows}
        self._named: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for file in dict.fromkeys(file for file, _ in self._rows):
            parts = path_parts(file)
            self._named[parts].append(file)
            for first in range(len(parts)):
                self._ending[parts[first:]].append(file)

    def scores(self, recording: MarkedRecording, variant: str, samples: int) -> Scores:
        """The scores of a recording that is ``samples`` long, which they must cover."""
        rows = self._rows.get((self._file_of(recording), variant))
        if rows is None:
            raise StapesError(f"{self.path} has no '{variant}' scores for {recording.name}")
        try:
            return _on_grid(rows, samples)
        except StapesError as error:
            raise StapesError(f"{self.path}, rows of {recording.name}: {error}") from None

    def _add(self, row: Row, columns: dict[str, Column]) -> None:
        rows = self._rows[row.text(columns.get("file")), row.text(columns.get("variant"))]
        start = row.seconds(columns.get("start") or columns["time"])
        rows.starts.append(start)
        if "end" in columns:
            rows.ends.append(row.seconds(columns["end"]))
        elif "duration" in columns:
            rows.ends.append(start + row.seconds(columns["duration"]))
        earlier = row.text(columns.get("steps")).split()[:-1]
        rows.scores.extend(
            _probability(row, cell) for cell in [*earlier, row.text(columns["score"])]
        )
        if is_causal(self.protocol):
            self.protocol = row.text(columns.get("protocol")) or self.protocol

    def _file_of(self, recording: MarkedRecording) -> str:
        """The name in the file column that says the most of the recording's path."""
        path = path_parts(str(recording.path.absolute()))
        candidates = [self._named.get(path[first:], []) for first in range(len(path) + 1)]
        # A path from another machine still ends in the set's name and the file's.
        name = path_parts(recording.name)
        candidates.insert(max(0, len(path) - len(name) + 1), self._ending.get(name, []))
        best = next(filter(None, candidates), [])
        best = [file for file in best if file.endswith(recording.path.name)] or best
        if not best:
            raise StapesError(f"{self.path} has no scores for {recording.name}")
        if len(best) > 1:
            raise StapesError(f"{self.path}: {recording.name} may be any of {', '.join(best)}")
        if (owner := self._owners.setdefault(best[0], recording.path)) != recording.path:
            raise AmbiguousScoresError(
                f"{self.path}: the rows of {best[0] or 'no file'!r} fit both {owner} and "
                f"{recording.path}; write names such as {recording.name} in a file column"
            )
        return best[0]


class AmbiguousScoresError(StapesError):
    """Scores already used for one recording may be another's, so no result can be trusted."""


def _probability(row: Row, cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").removesuffix("%")) / (100 if "%" in cell else 1)
    except ValueError:
        value = np.nan
    if not 0 <= value <= 1:
        raise row.error(f"{cell[:40]!r} is not a score from 0 to 1 (pass logits through a sigmoid)")
    return value


def _on_grid(rows: _Rows, samples: int) -> Scores:
    """Keep evenly spaced rows as steps of their own length, and put any others on frames."""
    order = np.argsort(rows.starts, kind="stable")
    if len(rows.scores) % len(order):
        raise StapesError("the rows hold different numbers of steps")
    values = np.asarray(rows.scores, np.float32).reshape(len(order), -1)[order]
    starts = np.rint(np.asarray(rows.starts)[order] * SAMPLE_RATE)
    if rows.ends:
        ends = np.rint(np.asarray(rows.ends)[order] * SAMPLE_RATE)
    elif starts[0] == 0:
        ends = np.r_[starts[1:], 2 * starts[-1] - starts[-2] if len(starts) > 1 else samples]
    else:
        raise StapesError("the times do not begin at 0, so give each row a start and an end")
    _check_cover(starts, ends, samples)

    feed = int(ends[0] - starts[0])
    even = np.abs(starts - np.arange(len(starts)) * feed).max() < SLACK_SAMPLES
    if even and feed % values.shape[1] == 0 and ends[-1] - starts[-1] < feed + SLACK_SAMPLES:
        chosen = np.minimum(np.arange(-(-samples // feed)), len(values) - 1)
        return Scores(values[chosen].ravel(), feed // values.shape[1], feed)
    centres = np.arange(-(-samples // FRAME_SAMPLES)) * FRAME_SAMPLES + FRAME_SAMPLES // 2
    chosen = np.searchsorted(starts, centres, side="right") - 1
    return Scores(values[chosen, -1], FRAME_SAMPLES, FRAME_SAMPLES)


def _check_cover(starts: NDArray[np.float64], ends: NDArray[np.float64], samples: int) -> None:
    gaps = starts - np.r_[0, ends[:-1]]
    for wrong, problem in (
        (ends <= starts, "a row has no length"),
        (gaps <= -SLACK_SAMPLES, "two rows overlap"),
        (gaps >= SLACK_SAMPLES, "scores are missing before the row"),
    ):
        if wrong.any():
            raise StapesError(f"{problem} at {starts[wrong][0] / SAMPLE_RATE:g} s")
    tail = max(SHORTEST_TAIL_SAMPLES, np.median(ends - starts))
    if samples - ends[-1] > tail or ends[-1] - samples > max(tail, SAMPLE_RATE):
        raise StapesError(
            f"the scores end at {ends[-1] / SAMPLE_RATE:g} s, "
            f"but the audio at {samples / SAMPLE_RATE:.2f} s"
        )
