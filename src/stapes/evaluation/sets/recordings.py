"""Sets of recordings: finding their audio, their labels and what is known about them."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import find_audio, mix_to_mono, read_blocks, to_int16
from stapes.errors import StapesError, describe
from stapes.evaluation.protocol import Label, Truth, frame_truth
from stapes.labels.delimited import FILE_COLUMNS, path_parts, read_table
from stapes.labels.grid import FRAME_SAMPLES
from stapes.labels.reading import LABEL_SUFFIXES, find_labels, read_labels
from stapes.model_file.layers import SAMPLE_RATE

Kind = Literal["labelled", "no speech", "words"]

BLOCK_SAMPLES = 120 * SAMPLE_RATE
CATALOGUE = "clips.csv"
OVERRUN_SECONDS = 1.0
"""Labels that run further than this past the audio belong to other audio, or are not seconds."""

_Details = tuple[str, str, str]
_CATALOGUE_COLUMNS = {
    "file": FILE_COLUMNS,
    "language": ("language", "lang"),
    "condition": ("condition", "category"),
    "speaker": ("speaker", "speakerid"),
}


@dataclass(frozen=True)
class Recording:
    """Audio from ``offset_seconds`` of a file, with marks that count from there."""

    name: str
    path: Path
    marks: Sequence[tuple[float, float, Label]] = ()
    unmarked: Label = Label.NO_SPEECH
    offset_seconds: float = 0
    length_seconds: float | None = None
    language: str = ""
    condition: str = ""
    speaker: str = ""

    def blocks(self) -> Iterator[NDArray[np.int16]]:
        """The audio as one channel, in flat memory. All blocks but the last are long."""
        start = round(self.offset_seconds * SAMPLE_RATE)
        end = start + round(self.length_seconds * SAMPLE_RATE) if self.length_seconds else None
        held: list[NDArray[np.float32]] = []
        position = count = 0
        for block in read_blocks(self.path):
            held.append(block[max(0, start - position) : end - position if end else None].copy())
            position += len(block)
            count += len(held[-1])
            if count >= BLOCK_SAMPLES:
                yield to_int16(mix_to_mono(np.concatenate(held)))
                held, count = [], 0
            if end and position >= end:
                break
        if count:
            yield to_int16(mix_to_mono(np.concatenate(held)))

    def truth(self, samples: int) -> Truth:
        """The label of each complete frame."""
        seconds = samples / SAMPLE_RATE
        if not samples:
            raise StapesError(f"{self.path} holds no audio")
        last = max((end for _, end, _ in self.marks), default=0)
        if last > seconds + OVERRUN_SECONDS:
            raise StapesError(
                f"{self.path}: its labels run to {last:g} s, but the audio ends at {seconds:.2f} s"
            )
        return frame_truth(self.marks, samples // FRAME_SAMPLES, self.unmarked)


@dataclass(frozen=True)
class RecordingSet:
    """``skipped`` names the files that could not be used, and ``notes`` what else to know."""

    name: str
    kind: Kind
    recordings: list[Recording]
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_folders(folders: Sequence[tuple[Path, Kind]]) -> list[RecordingSet]:
    """A set of the stated kind from each folder."""
    names = _set_names([folder for folder, _ in folders])
    return [_read_folder(*folder, name) for folder, name in zip(folders, names, strict=True)]


def _set_names(folders: Sequence[Path]) -> list[str]:
    """Each folder's name, with as many of its parents as tell it from the others."""
    paths = [Path(os.path.abspath(folder)) for folder in folders]  # noqa: PTH100 (keeps links)
    if len({path.resolve() for path in paths}) < len(paths):
        raise StapesError("a folder is named twice; sets must be separate")

    def name(path: Path) -> str:
        depth = 1
        while sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) > 1:
            depth += 1
        return Path(*path.parts[-depth:]).as_posix()

    return [name(path) for path in paths]


def _read_folder(folder: Path, kind: Kind, name: str) -> RecordingSet:
    """All the audio below a folder, or one audio file, as a set."""
    root, paths = (folder.parent, [folder]) if folder.is_file() else (folder, find_audio(folder))
    if not paths:
        raise StapesError(f"{folder} holds no audio files")
    details = _catalogue(root)
    found = RecordingSet(name, kind, [])
    for path in paths:
        relative = path.relative_to(root).as_posix()
        try:
            marks = _marks(path, found.notes) if kind == "labelled" else []
        except (StapesError, OSError) as error:
            found.skipped.append(describe(error))
            continue
        language, condition, speaker = details(path)
        title = name if path == folder else f"{name}/{relative}"
        found.recordings.append(
            Recording(title, path, marks, language=language, condition=condition, speaker=speaker)
        )
    return found


def _marks(audio: Path, notes: list[str]) -> list[tuple[float, float, Label]]:
    labels = find_labels(audio)
    if labels is None:
        raise StapesError(
            f"{audio} has no labels beside it ({', '.join(LABEL_SUFFIXES)}); "
            "give audio that holds no speech with --no-speech"
        )
    spans = read_labels(labels)
    if not spans:
        notes.append(f"{labels} marks no speech, so all of its audio counts as non-speech")
    return [(start, end, Label.SPEECH) for start, end in spans]


def _catalogue(root: Path) -> Callable[[Path], _Details]:
    """Look up a file's language, condition and speaker in the nearest catalogue that lists it."""
    read: dict[Path, dict[tuple[str, ...], _Details]] = {}

    def details(audio: Path) -> _Details:
        for parent in audio.relative_to(root).parents:
            folder = root / parent
            if folder not in read:
                read[folder] = _read_catalogue(folder / CATALOGUE)
            if (key := path_parts(str(audio.relative_to(folder)))) in read[folder]:
                return read[folder][key]
        return "", "", ""

    return details


def _read_catalogue(path: Path) -> dict[tuple[str, ...], _Details]:
    if not path.is_file():
        return {}
    columns, rows = read_table(
        path, _CATALOGUE_COLUMNS, lambda found: "file" in found, "a path column"
    )
    return {
        path_parts(row.text(columns["file"])): (
            row.text(columns.get("language")).casefold(),
            row.text(columns.get("condition")).casefold(),
            row.text(columns.get("speaker")),
        )
        for row in rows
    }
