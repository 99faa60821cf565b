"""Accuracy at other sample rates.

Each recording of `ten` and `ten_noisy` is taken from 16 kHz to another rate. It is scored twice:
through the engine's input stage, and after SciPy's `resample_poly` has brought it back to 16 kHz.
The AUC is that of the live output on 10 ms frames, averaged over the two sets. They hold nothing
that could alias, so `tests/input` checks that with tones.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import resample_poly

from benchmarks.frame import Bench, Table
from stapes.audio import find_audio, read_mono
from stapes.evaluation.measures.metrics import roc_auc
from stapes.labels.grid import FRAME_SAMPLES, on_grid
from stapes.labels.reading import read_labels
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

RATES = (8_000, 11_025, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000)
SETS = ("ten", "ten_noisy")

Samples = NDArray[np.int16]
Labelled = list[tuple[Samples, NDArray[np.bool_]]]


def measure(bench: Bench) -> Iterator[Table]:
    sets = [_labelled(bench.test_set(f"labelled/{name}")) for name in SETS]
    rows = []
    for rate in RATES:
        there = [_resampled(each, SAMPLE_RATE, rate) for each in sets]
        back = [_resampled(each, rate, SAMPLE_RATE) for each in there]
        cells = (
            f"{_auc(model, there, rate):.4f} / {_auc(model, back, SAMPLE_RATE):.4f}"
            for model in bench.models
        )
        rows.append([f"{rate:,} Hz", *cells])
    header = ["Rate", *(f"`{model}`" for model in bench.models)]
    yield Table("AUC by rate", "Through the input stage / through SciPy.", header, rows)


def _labelled(folder: Path) -> Labelled:
    recordings = []
    for path in find_audio(folder):
        samples, spans = read_mono(path), read_labels(path.with_suffix(".rttm"))
        recordings.append((samples, on_grid(spans, len(samples) // FRAME_SAMPLES)))
    return recordings


def _resampled(recordings: Labelled, rate: int, to: int) -> Labelled:
    exact = ((resample_poly(x.astype(np.float32), to, rate), truth) for x, truth in recordings)
    return [(np.rint(x).clip(-32768, 32767).astype(np.int16), truth) for x, truth in exact]


def _frame_scores(model: str, samples: Samples, rate: int, frames: int) -> NDArray[np.float32]:
    scorer = Scorer(model, sample_rate=rate)
    steps = np.append(scorer.push(samples), scorer.flush())
    middles = np.arange(frames) * FRAME_SAMPLES + FRAME_SAMPLES // 2
    return steps.take(middles // scorer.model.step_samples, mode="clip")


def _auc(model: str, sets: list[Labelled], rate: int) -> float:
    aucs = []
    for recordings in sets:
        scores = [_frame_scores(model, x, rate, len(truth)) for x, truth in recordings]
        speech = np.concatenate([truth for _, truth in recordings])
        aucs.append(roc_auc(speech, np.concatenate(scores)))
    return float(np.mean(aucs))
