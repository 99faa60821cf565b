"""AVA-Speech (Chaudhuri et al., 2018): dense labels for minutes 15 to 30 of 160 films."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import numpy as np

from stapes.audio.reading import AudioReader, ReadOptions, find_audio
from stapes.errors import StapesError, describe
from stapes.evaluation.protocol import Label
from stapes.evaluation.sets.recordings import OVERRUN_SECONDS, MarkedRecording, RecordingSet
from stapes.labels.delimited import Column, parse_seconds, plain, read_rows

LABELS_NAME = "ava_speech_labels_v1.csv"
CUT_START_SECONDS = 900
LONGEST_CUT_SECONDS = 915
CONDITIONS = (
    Label.NO_SPEECH,
    Label.CLEAN_SPEECH,
    Label.SPEECH_WITH_NOISE,
    Label.SPEECH_WITH_MUSIC,
)

Marks = list[tuple[float, float, Label]]
_BY_NAME = {plain(label.name): label for label in CONDITIONS}


def read_ava_labels(path: Path) -> dict[str, Marks]:
    """Every row by video id, in seconds from the start of the whole video."""

    def is_label(cells: list[str]) -> bool:
        return len(cells) >= 4 and plain(cells[3]) in _BY_NAME

    videos: dict[str, Marks] = {}
    for row in read_rows(path, is_label):
        if is_label(row.cells):
            mark = (row.seconds(Column(1)), row.seconds(Column(2)), _BY_NAME[plain(row.cells[3])])
            videos.setdefault(row.cells[0].removeprefix("'"), []).append(mark)
        elif videos or any(parse_seconds(cell) is not None for cell in row.cells[1:]):
            names = ", ".join(label.name for label in CONDITIONS)
            raise row.error(f"expected a video id, a start, an end and one of {names}")
    if not videos:
        raise StapesError(f"{path} holds no AVA-Speech labels")
    return videos


def condition_seconds(marks: Marks) -> list[float]:
    """The labelled time in each of ``CONDITIONS``. A row that ends before it starts has none."""
    return [
        sum(max(0, end - start) for start, end, label in marks if label == condition)
        for condition in CONDITIONS
    ]


def stratified_subset(videos: Mapping[str, Marks], count: int, seed: int) -> list[str]:
    """Draw videos in proportion from four strata: the condition that each has most in excess."""
    if count > len(videos):
        raise StapesError(f"cannot draw {count} of the {len(videos)} AVA videos that have audio")
    random = np.random.default_rng(seed)
    names = random.permutation(sorted(videos))
    seconds = np.array([condition_seconds(videos[name]) for name in names])
    strata = (seconds / np.maximum(seconds.sum(axis=0), 1e-9)).argmax(axis=1)
    evenly = ((np.arange(count) + random.random()) * len(names) / count).astype(int)
    return sorted(names[np.argsort(strata, kind="stable")][evenly].tolist())


def read_ava(
    folder: Path,
    labels: Path | None = None,
    subset: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> RecordingSet:
    """The whole videos or 15-minute cuts in a folder, each with its video's id in its name."""
    labels = labels or folder / LABELS_NAME
    if not labels.is_file():
        raise StapesError(f"{labels} is missing; name AVA's label file with --ava-labels")
    videos = read_ava_labels(labels)
    found = RecordingSet("ava", "labelled", [])
    audio: dict[str, Path] = {}
    for path in find_audio(folder):
        video = max((video for video in videos if video in path.name), key=len, default=None)
        if video is None:
            found.skipped.append(f"{path} has no labels: its name holds no video id of {labels}")
        elif video in audio:
            found.notes.append(f"{path} is left out: {audio[video]} is the same video")
        else:
            audio[video] = path
    if absent := sorted(videos.keys() - audio.keys()):
        found.notes.append(
            f"{len(absent)} of the {len(videos)} AVA videos have no audio in {folder}: "
            + " ".join(absent)
        )
    chosen = sorted(audio)
    if subset is not None:
        chosen = stratified_subset({video: videos[video] for video in audio}, subset, seed)
        found.notes.append(f"AVA subset, seed {seed}: {' '.join(chosen)}")
    for video in chosen:
        try:
            found.recordings.append(_recording(audio[video], folder, videos[video], reading))
        except (StapesError, OSError) as error:
            found.skipped.append(describe(error))
    return found


def _recording(path: Path, folder: Path, marks: Marks, reading: ReadOptions) -> MarkedRecording:
    last = max(end for _, end, _ in marks)
    with AudioReader(path, **reading) as reader:
        seconds = reader.expected_seconds or 0
        if seconds < last - OVERRUN_SECONDS and not 0 < seconds <= LONGEST_CUT_SECONDS:
            # A container's length may be missing or an estimate, so an odd one is measured.
            seconds = sum(map(len, reader.blocks())) / reader.sample_rate
    whole = seconds >= last - OVERRUN_SECONDS
    if not whole and seconds > LONGEST_CUT_SECONDS:
        raise StapesError(
            f"{path} lasts {seconds:.0f} s: too long for a 15-minute cut, and too short for "
            f"a whole video whose labels end at {last:g} s"
        )
    return MarkedRecording(
        f"ava/{path.relative_to(folder).as_posix()}",
        path,
        [(start - CUT_START_SECONDS, end - CUT_START_SECONDS, kind) for start, end, kind in marks],
        unmarked=Label.UNLABELLED,
        offset_seconds=CUT_START_SECONDS if whole else 0,
        length_seconds=last - CUT_START_SECONDS,
        speech_labels=[label.name for *_, label in marks if label > Label.NO_SPEECH],
        reading=reading,
    )
