"""Writing raw predictions and the truth as CSV files, from which every figure follows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from stapes.errors import StapesError
from stapes.escaping import csv_cell
from stapes.evaluation.detectors.score_files import ScoreFile
from stapes.evaluation.detectors.scoring import AS_RECORDED, Scored, Source
from stapes.evaluation.protocol import Label
from stapes.evaluation.sets.recordings import Kind
from stapes.files import atomic_path
from stapes.labels.grid import FRAMES_PER_SECOND
from stapes.model_file.layers import SAMPLE_RATE

TRUTH_NAME, SEGMENTS_NAME = "truth.csv", "segments.csv"

Sink = Callable[[Scored, Kind, str], None]
"""Takes a scored recording, the kind of its set, and the variant."""


@contextmanager
def prediction_files(folder: Path, sources: Sequence[Source], force: bool) -> Iterator[Sink]:
    """Write each detector's scores, all segments and the truth, if the block succeeds."""
    names = {source.name: re.sub(r"[^\w.-]+|^\.+", "_", source.name) + ".csv" for source in sources}
    written = [*names.values(), TRUTH_NAME, SEGMENTS_NAME]
    if len(set(map(str.casefold, written))) < len(written):
        raise StapesError("two detectors' predictions would have the same file name; rename one")
    protocols = {source.name: csv_cell(source.protocol) for source in sources}
    inputs = [source.path for source in sources if isinstance(source, ScoreFile)]
    with ExitStack() as stack:

        def writer(name: str, header: str) -> Callable[[Iterable[Sequence[object]]], None]:
            path = stack.enter_context(atomic_path(folder / name, force=force, inputs=inputs))
            file = stack.enter_context(path.open("w", encoding="utf-8"))
            print(*header.split(), sep=",", file=file)
            return lambda rows: file.writelines(",".join(map(str, row)) + "\n" for row in rows)

        write_truth = writer(TRUTH_NAME, "file start end label")
        write_segments = writer(SEGMENTS_NAME, "file start end variant detector")
        write_scores = {
            detector: writer(name, "file start end score steps variant protocol")
            for detector, name in names.items()
        }

        def write(scored: Scored, kind: Kind, variant: str) -> None:
            file = csv_cell(scored.recording.name)
            if variant == AS_RECORDED and kind != "words":
                write_truth((file, *row) for row in _truth_rows(scored))
            for detector, cut in scored.cuts.items():
                cells = csv_cell(variant), csv_cell(detector)
                write_segments((file, *segment, *cells) for segment in cut.segments)
            for detector, scores in scored.scores.items():
                feed = scores.feed_samples
                write_scores[detector](
                    (
                        *(file, index * feed / SAMPLE_RATE, (index + 1) * feed / SAMPLE_RATE),
                        *(steps[-1], " ".join(map(str, steps)) if len(steps) > 1 else ""),
                        *(csv_cell(variant), protocols[detector]),
                    )
                    for index, steps in enumerate(scores.by_feed)
                )

        yield write


def _truth_rows(scored: Scored) -> Iterator[tuple[float, float, str]]:
    edges = np.flatnonzero(np.diff(scored.truth, prepend=99, append=99)).tolist()
    for start, end in pairwise(edges):
        yield start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND, Label(scored.truth[start]).name
