"""Sets of recordings: finding their audio, their labels and what is known about them."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import ReadOptions, find_audio, mix_to_mono, read_blocks, to_int16
from stapes.errors import StapesError, describe
from stapes.evaluation.protocol import Label, Truth, frame_truth
from stapes.labels.catalogue import CATALOGUE, Entry, read_catalogue
from stapes.labels.classes import Speech
from stapes.labels.delimited import path_parts
from stapes.labels.grid import FRAME_SAMPLES
from stapes.labels.reading import LABEL_SUFFIXES, find_labels, read_speech
from stapes.model_file.layers import SAMPLE_RATE

Kind = Literal["labelled", "no speech", "words"]

BLOCK_SAMPLES = 120 * SAMPLE_RATE
OVERRUN_SECONDS = 1.0
"""Labels that run further than this past the audio belong to other audio, or are not seconds."""


@dataclass(frozen=True)
class MarkedRecording:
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
    speech_labels: Sequence[str] = ()
    """What the label file calls each span that was taken for speech."""
    reading: ReadOptions = field(default_factory=ReadOptions)

    def blocks(self) -> Iterator[NDArray[np.int16]]:
        """The audio as one channel, in flat memory. All blocks but the last are long."""
        end = self.offset_seconds + self.length_seconds if self.length_seconds else None
        options = self.reading | ReadOptions(start_seconds=self.offset_seconds, end_seconds=end)
        held: list[NDArray[np.float32]] = []
        count = 0
        for block in read_blocks(self.path, **options):
            held.append(block)
            count += len(block)
            if count >= BLOCK_SAMPLES:
                yield to_int16(mix_to_mono(np.concatenate(held)))
                held, count = [], 0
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
    recordings: list[MarkedRecording]
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_folders(
    folders: Sequence[tuple[Path, Kind]],
    speech_labels: Collection[str] = (),
    **reading: Unpack[ReadOptions],
) -> list[RecordingSet]:
    """A set of the stated kind from each folder."""
    names = _set_names([folder for folder, _ in folders])
    return [
        _read_folder(*folder, name, speech_labels, reading)
        for folder, name in zip(folders, names, strict=True)
    ]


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


def _read_folder(
    folder: Path, kind: Kind, name: str, speech_labels: Collection[str], reading: ReadOptions
) -> RecordingSet:
    """All the audio below a folder, or one audio file, as a set."""
    root, paths = (folder.parent, [folder]) if folder.is_file() else (folder, find_audio(folder))
    if not paths:
        raise StapesError(f"{folder} holds no audio files")
    look_up = _catalogues(root)
    found = RecordingSet(name, kind, [])
    for path in paths:
        relative = path.relative_to(root).as_posix()
        try:
            speech = _speech(path, speech_labels, found.notes) if kind == "labelled" else []
        except (StapesError, OSError) as error:
            found.skipped.append(describe(error))
            continue
        recording = MarkedRecording(
            name if path == folder else f"{name}/{relative}",
            path,
            [(start, end, Label.SPEECH) for start, end, _ in speech],
            speech_labels=[span.label for span in speech],
            reading=reading,
        )
        if entry := look_up(path):
            recording = replace(
                recording, language=entry.language, condition=entry.condition, speaker=entry.speaker
            )
        found.recordings.append(recording)
    return found


def _speech(audio: Path, speech_labels: Collection[str], notes: list[str]) -> list[Speech]:
    labels = find_labels(audio)
    if labels is None:
        raise StapesError(
            f"{audio} has no labels beside it ({', '.join(LABEL_SUFFIXES)}); "
            "give audio that holds no speech with --no-speech"
        )
    speech = read_speech(labels, speech_labels)
    if not speech:
        notes.append(f"{labels} marks no speech, so all of its audio counts as non-speech")
    return speech


def _catalogues(root: Path) -> Callable[[Path], Entry | None]:
    """Look up a file in the nearest catalogue that lists it."""

    @cache
    def listed(folder: Path) -> dict[tuple[str, ...], Entry]:
        path = folder / CATALOGUE
        return {path_parts(e.file): e for e in read_catalogue(path)} if path.is_file() else {}

    def look_up(audio: Path) -> Entry | None:
        for parent in audio.relative_to(root).parents:
            if entry := listed(root / parent).get(
                path_parts(str(audio.relative_to(root / parent)))
            ):
                return entry
        return None

    return look_up
