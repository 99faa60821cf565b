"""Fine-tuning.

`stapes train fine-tune` is given ten minutes of a place's noise with empty label files, and a
minute and a half of labelled talk beside that noise. Each cell is before and after.

- **The winch** is synthetic, and groans at the pitch of a voice.
- **The ward** has the coughs, laughs and sighs of people whom no model learned from.
- **The café** plays music that no model learned from.

False segments are counted in ten other minutes of the same place, which hold other sounds of its
kind. Labelled speech kept is of other speakers beside that noise, against model labels of the clean
speech. The last three columns are on the test sets, and show what the model forgot.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks._sets import LABELLED, NO_SPEECH
from benchmarks._sets.reading import detector, read_set, recording_set
from benchmarks.frame import ROOT, Bench, Table
from stapes.audio import find_audio, read_mono
from stapes.audio.writing import wav_bytes
from stapes.corpus.labellers import Column, label
from stapes.corpus.signals import Audio, Rng, add_at, faded, levelled
from stapes.corpus.store import StoredClip
from stapes.evaluation.evaluator import Plan, evaluate
from stapes.evaluation.report.summary import show
from stapes.evaluation.sets.recordings import RecordingSet
from stapes.evaluation.sets.words import BETWEEN_HISS
from stapes.files import write_file
from stapes.labels.grid import runs
from stapes.model_file.layers import SAMPLE_RATE

SAMPLES = 30 * SAMPLE_RATE
"""Of each recording."""
NOISES, TALKS = 20, 3

Place = Callable[[Rng, int], Audio]
"""Gives a recording to learn from (side 0) or to test on (side 1)."""


def winch(rng: Rng, side: int) -> Audio:
    """Strokes of stick-slip pulses through the resonances of a steel frame."""
    pulses, at = np.zeros(SAMPLES + SAMPLE_RATE), 0
    while at < SAMPLES:
        length = int(rng.uniform(0.15, 0.6) * SAMPLE_RATE)
        hertz = rng.uniform(110, 190) * np.linspace(1, rng.uniform(0.75, 1.2), length)
        slips = np.diff(np.floor(np.cumsum(hertz / SAMPLE_RATE)), prepend=0)
        pulses[at : at + length] = slips * np.hanning(length) ** 0.5 * rng.uniform(0.4, 1)
        at += length + int(rng.exponential(0.6) * SAMPLE_RATE)
    sound = np.zeros(SAMPLES)
    for centre, weight in ((520, 1.0), (1350, 0.4), (2600, 0.1)):
        resonance = signal.iirpeak(centre * rng.uniform(0.95, 1.05), 6, SAMPLE_RATE)
        sound += weight * signal.lfilter(*resonance, pulses[:SAMPLES])
    return levelled(sound.astype(np.float32))


def one_after_another(rng: Rng, draw: Callable[[], Audio], pause_seconds: float) -> Audio:
    audio, at = np.zeros(SAMPLES, np.float32), 0
    while (at := at + int(rng.uniform(0.2, 1) * pause_seconds * SAMPLE_RATE)) < SAMPLES:
        add_at(audio, piece := levelled(faded(draw()), rng.normal(0, 2)), at)
        at += len(piece)
    return audio


def of_clips(clips: Sequence[StoredClip], rng: Rng, side: int) -> Audio:
    own = clips[side::2]
    return one_after_another(rng, lambda: own[int(rng.integers(len(own)))].audio(0, 1500), 2)


def places(bench: Bench) -> dict[str, Place]:
    from recipes.validation_set import held_out

    corpus = held_out(bench.corpus("wordless").parent, bench.cache_folder / "training")
    people = sorted({c.clip.speaker or "" for c in corpus.wordless.clips if c.clip.category})[:20]
    ward = [c for c in corpus.wordless.clips if c.clip.speaker in people]
    tracks = [c for c in corpus.music.clips if c.frames > 1500]
    return {"winch": winch, "ward": partial(of_clips, ward), "café": partial(of_clips, tracks)}


def record(folder: Path, place: Place, side: int) -> None:
    """`noise` and `talk` in the folder, with labels. The two sides share no speaker."""
    rng = np.random.default_rng(side)
    voices = [read_mono(path).astype(np.float32) for path in find_audio(ROOT / "tests/data/speech")]
    own = voices[side::2]
    for number in range(NOISES + TALKS * (1 + 2 * side)):
        audio, spans = place(rng, side) + rng.normal(0, 0.03, SAMPLES), []
        if spoken := number >= NOISES:
            talk = one_after_another(rng, lambda: own[rng.integers(len(own))], 4)
            spans = list(runs(label(talk * np.float32(0.05))[:, Column.LABEL] > 0.5) / 100)
            audio += levelled(talk, rng.uniform(3, 12))
        path = folder / ("talk" if spoken else "noise") / f"{number}.wav"
        write_file(path, wav_bytes(np.clip(audio * 700, -32768, 32767).astype(np.int16)))
        write_file(path.with_suffix(".txt"), "".join(f"{a}\t{b}\tspeech\n" for a, b in spans))


def fine_tuned(model: str, recordings: Path, output: Path) -> Path:
    options = f"--start={model}", f"--recordings={recordings}", f"--output={output}", "--force"
    command = [sys.executable, "-m", "stapes", "train", "fine-tune", *options]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return output / "fine-tune.stapes"


def figures(bench: Bench, model: str | Path, test: Path) -> list[str]:
    there = [
        RecordingSet("place", "no speech", [*read_set(test / "noise", "no speech")]),
        RecordingSet("talk", "labelled", [*read_set(test / "talk", "labelled")]),
    ]
    elsewhere = [
        recording_set(bench, "words", "words"),
        *(recording_set(bench, name, "no speech") for name in NO_SPEECH),
        *(recording_set(bench, name, "labelled") for name in LABELLED),
    ]
    own, found = (
        evaluate(Plan([detector(bench, str(model))], sets, placements=[BETWEEN_HISS])).detectors[0]
        for sets in (there, elsewhere)
    )
    place, talk = own.sets
    assert talk.speech_kept and found.single_words_found and found.mean and found.mean.speech_kept
    return [
        str(place.false_segments),
        show(talk.speech_kept, ".1%"),
        show(found.single_words_found, ".1%"),
        show(found.mean.speech_kept, ".1%"),
        str(found.false_segments),
    ]


def measure(bench: Bench) -> Iterator[Table]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, place in places(bench).items():
            folder = Path(scratch, name)
            for side in (0, 1):
                record(folder / str(side), place, side)
            for model in bench.chosen_models or (bench.models if name == "ward" else ["tiny"]):
                tuned = fine_tuned(model, folder / "0", folder / "runs")
                before, after = (figures(bench, each, folder / "1") for each in (model, tuned))
                rows.append([f"`{model}`", name, *map("{} to {}".format, before, after)])
    columns = ["False segments there", "Labelled speech kept there", "Single words found"]
    header = ["Model", "Place", *columns, "Labelled speech kept", "False segments"]
    yield Table("Before and after", "The last three columns are on the test sets.", header, rows, 2)
