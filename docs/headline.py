"""The first tables of results.md: the streaming models beside Silero, as its users run it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import silero_vad
import soundfile
from numpy.typing import NDArray

import stapes
from stapes.audio import read_mono
from stapes.audio.reading import to_int16
from stapes.compat import silero_vad as drop_in
from stapes.compat.silero_vad.model import SileroModel
from stapes.errors import StapesError
from stapes.evaluation.detectors.interface import Run, load_detector
from stapes.evaluation.detectors.peers import peer_version
from stapes.evaluation.evaluator import DEFAULT_THRESHOLD
from stapes.evaluation.measures.event_delays import event_delays_ms
from stapes.evaluation.measures.metrics import roc_auc
from stapes.evaluation.measures.segments import SegmentMatch
from stapes.evaluation.protocol import Label, Truth
from stapes.evaluation.sets.recordings import Kind, read_folders
from stapes.evaluation.tables import markdown_table
from stapes.model_file.layers import SAMPLE_RATE

NO_SPEECH = ("noise", "music", "vocal")
SILERO_PARAMETERS = "310k"


@dataclass(frozen=True)
class Clip:
    samples: NDArray[np.int16]
    truth: Truth


class Entrant:
    """One of our models through the drop-in, or Silero through its own package."""

    def __init__(self, name: str) -> None:
        self.detector = load_detector(name)
        self.model = self.detector.model
        self.title = f"`{name}`" if self.model else f"Silero {peer_version(name)}"
        self._package: Any = drop_in if self.model else silero_vad
        self._vad = (
            SileroModel(self.model) if self.model else silero_vad.load_silero_vad(sequence=True)
        )

    def frames(self, clips: Sequence[Clip]) -> NDArray[np.float32]:
        """The causal score of every frame."""
        scores = []
        for clip in clips:
            run = Run(self.detector)
            run.push(clip.samples)
            scores.append(run.finish().frames(len(clip.truth)))
        return np.concatenate(scores)

    def segments(self, clip: Clip) -> list[tuple[float, float]]:
        audio = clip.samples / np.float32(32768)
        stamps = self._package.get_speech_timestamps_sequence(audio, self._vad)
        return [(stamp["start"] / SAMPLE_RATE, stamp["end"] / SAMPLE_RATE) for stamp in stamps]

    def auc(self, clips: Sequence[Clip]) -> float:
        truth = np.concatenate([clip.truth for clip in clips])
        return roc_auc(truth > Label.NO_SPEECH, self.frames(clips))

    def f1(self, clips: Sequence[Clip]) -> float:
        matches = [SegmentMatch.of(clip.truth, self.segments(clip)) for clip in clips]
        found = 2 * sum(match.found for match in matches)
        return found / (found + sum(match.missed + match.false for match in matches))

    def own_figures(self, words: Sequence[Clip], talk: Sequence[Clip]) -> dict[str, str]:
        """What ``detect`` and ``Stream`` give, which Silero has no match for."""
        if not self.model:
            return {}
        found = [bool(stapes.detect(clip.samples, SAMPLE_RATE, model=self.model)) for clip in words]
        events = [e for clip in talk for e in event_delays_ms(self.model, clip.samples, clip.truth)]
        return {"Words that give a segment": f"{mean(found):.1%}"} | {
            f"Median {kind} delay": f"{median(ms for each, ms in events if each == kind):.0f} ms"
            for kind in ("start", "end")
        }


def read_as_stored(path: Path) -> NDArray[np.int16]:
    """Decode straight to 16 kHz. FFmpeg takes Opus through 48 kHz, which costs Silero alone."""
    audio, rate = soundfile.read(path, dtype="float32")
    if rate != SAMPLE_RATE or audio.ndim > 1:
        raise StapesError(f"{path} is not one channel at 16 kHz")
    return to_int16(audio)


def load(
    folder: Path,
    kind: Kind = "no speech",
    read: Callable[[Path], NDArray[np.int16]] = read_as_stored,
) -> list[Clip]:
    (found,) = read_folders([(folder, kind)])
    if found.skipped:
        raise StapesError(found.skipped[0])
    clips = []
    for recording in found.recordings:
        samples = read(recording.path)
        clips.append(Clip(samples, recording.truth(len(samples))))
    return clips


def headline_tables(data: Path, whispers: Path, sets: Sequence[str], models: Sequence[str]) -> str:
    labelled = {name: load(data / "labelled" / name, "labelled") for name in sets}
    others = {name: load(data / name) for name in (*NO_SPEECH, "singing")}
    words, whispered = load(data / "words"), load(whispers, read=read_mono)
    tables: dict[str, list[dict[str, str]]] = {}
    for entrant in map(Entrant, [*models, "silero"]):
        aucs = {name: entrant.auc(clips) for name, clips in labelled.items()}
        f1s = {name: entrant.f1(clips) for name, clips in labelled.items()}
        false = {
            name: sum(len(entrant.segments(clip)) for clip in clips)
            for name, clips in others.items()
        }
        flagged = np.mean(entrant.frames(whispered) >= DEFAULT_THRESHOLD)
        rows = {
            "In brief": {
                "Parameters": f"{entrant.model.parameters:,}"
                if entrant.model
                else SILERO_PARAMETERS,
                "Dev AUC": f"{mean(aucs.values()):.3f}",
                "Segment F1": f"{mean(f1s.values()):.3f}",
                "False segments": str(sum(false[name] for name in NO_SPEECH)),
                "Real whispers flagged": f"{flagged:.0%}",
            },
            "Causal frame AUC by set": _cells(aucs, ".3f"),
            "Segment F1 by set": _cells(f1s, ".3f"),
            "Segments where nobody speaks": _cells(false, "d"),
            "Through our own interface": entrant.own_figures(words, labelled["ten"]),
        }
        for title, row in rows.items():
            if row:
                tables.setdefault(title, []).append({"Detector": entrant.title} | row)
    return "\n".join(
        f"### {title}\n\n{markdown_table(list(rows[0]), [list(row.values()) for row in rows])}"
        for title, rows in tables.items()
    )


def _cells(by_set: Mapping[str, float], style: str) -> dict[str, str]:
    return {f"`{name}`": format(value, style) for name, value in by_set.items()}
