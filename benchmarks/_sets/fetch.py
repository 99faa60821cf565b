"""``python -m benchmarks --fetch``: the clips of clips.csv, and then the sets derived from them."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks._sets import NO_SPEECH
from benchmarks._sets.derive import DERIVED, Clip
from benchmarks._sets.download import download
from stapes.audio.reading import read_mono_float, to_int16
from stapes.degradations import Samples
from stapes.degradations.codecs import encoded
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

CLIPS = Path(__file__).with_name("clips.csv")
STORED_AS_OPUS = (*NO_SPEECH, "singing")
"""The copies behind the published figures were, so these pass through it too."""

Row = dict[str, str]


def fetch(sets: Path) -> list[str]:
    """Make each set that is not there yet. Returns what went wrong with any that was not made."""
    with CLIPS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    makers = {
        name: partial(_public, [row for row in rows if row["set"] == name])
        for name in dict.fromkeys(row["set"] for row in rows)
    } | {name: partial(derive, sets) for name, derive in DERIVED.items()}
    problems = []
    for name, make in makers.items():
        if not (sets / name).exists():
            print(f"making {sets / name}", file=sys.stderr)
            try:
                _write(make(), sets / name)
            except StapesError as error:
                problems.append(f"{name} was not made: {error}")
    return problems


def _write(clips: Iterable[Clip], folder: Path) -> None:
    """The folder appears only when it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        for name, samples, speech in clips:
            path = Path(scratch, "set", f"{name}.flac")
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, samples, SAMPLE_RATE)
            if speech is not None:
                lines = (
                    f"SPEAKER {name} 1 {start:.3f} {end - start:.3f} <NA> <NA> speech <NA> <NA>\n"
                    for start, end in speech
                )
                path.with_suffix(".rttm").write_text("".join(lines), encoding="utf-8")
        Path(scratch, "set").rename(folder)


def _public(rows: Sequence[Row]) -> Iterator[Clip]:
    for repository in dict.fromkeys(row["repository"] for row in rows):
        chosen = [row for row in rows if row["repository"] == repository]
        with TemporaryDirectory() as scratch:
            clone = Path(scratch, "clone")
            paths = (path for row in chosen for path in (row["path"], _label_file(row)) if path)
            download(repository, paths, clone)
            for row in chosen:
                labels = _label_file(row)
                speech = _speech(clone / labels, row["name"]) if labels else None
                yield Clip(row["name"], _samples(clone / row["path"], row), speech)


def _samples(path: Path, row: Row) -> Samples:
    audio = read_mono_float(path)[int(row["first_sample"]) :][: int(row["samples"] or sys.maxsize)]
    if row["set"] in STORED_AS_OPUS:
        samples = to_int16(audio / np.maximum(1, np.abs(audio).max()))
        coded = encoded(samples, "libopus", "ogg", 32_000, SAMPLE_RATE)
        audio = soundfile.read(BytesIO(coded), len(audio), dtype="float32")[0]
    return to_int16(audio)


def _label_file(row: Row) -> str | None:
    if row["set"] == "labelled/ten":
        return row["path"].removesuffix(".wav") + ".scv"
    if row["set"] == "labelled/ami":
        part = {"trn": "train", "dev": "development", "tst": "test"}[row["name"][-5:-2]]
        return f"tests/data/debug.{part}.rttm"
    return None


def _speech(labels: Path, name: str) -> list[tuple[float, float]]:
    text = labels.read_text(encoding="utf-8")
    if labels.suffix == ".scv":  # a name, and then a start, an end and 0 or 1 for each span
        spans = np.array(text.strip().split(",")[1:], float).reshape(-1, 3).tolist()
        return [(start, end) for start, end, spoken in spans if spoken]
    turns = (line.split() for line in text.splitlines())
    return [(float(t[3]), float(t[3]) + float(t[4])) for t in turns if name.endswith(t[1])]
