"""Check the engine's resampler against SciPy's, by the AUC that each leads to.

    python benchmarks/input_rates.py [--write] LABELLED_FOLDER [LABELLED_FOLDER ...]

Each recording is taken from 16 kHz to each rate. It is then scored twice: as it is, through the
input stage, and after SciPy has brought it back to 16 kHz. The AUC is that of the live output on
10 ms frames, pooled over each folder's files and averaged over the folders. Prints a Markdown
table, and fails if the input stage loses more than 0.002. Needs SciPy.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pages import write_table
from scipy.signal import resample_poly
from scipy.stats import mannwhitneyu

from stapes.audio import find_audio, read_mono
from stapes.evaluation.tables import markdown_table
from stapes.labels.grid import FRAME_SAMPLES, on_grid
from stapes.labels.reading import find_labels, read_labels
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer

RATES = (8_000, 11_025, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000)
TOLERANCE = 0.002

Labelled = tuple[NDArray[np.int16], NDArray[np.bool_]]


def labelled(folder: Path) -> list[Labelled]:
    recordings = []
    for path in find_audio(folder):
        if (labels := find_labels(path)) is None:
            raise SystemExit(f"{path} has no label file beside it")
        samples = read_mono(path)
        recordings.append((samples, on_grid(read_labels(labels), len(samples) // FRAME_SAMPLES)))
    if not recordings:
        raise SystemExit(f"{folder} holds no audio")
    return recordings


def resampled(samples: NDArray[np.int16], rate: int, to: int) -> NDArray[np.int16]:
    exact = resample_poly(samples.astype(np.float32), to, rate)
    rounded: NDArray[np.int16] = np.rint(exact).clip(-32768, 32767).astype(np.int16)
    return rounded


def frame_scores(model: str, samples: NDArray[np.int16], rate: int, frames: int) -> NDArray[Any]:
    scorer = Scorer(model, sample_rate=rate)
    steps = np.append(scorer.push(samples), scorer.flush())
    middles = np.arange(frames) * FRAME_SAMPLES + FRAME_SAMPLES // 2
    return steps.take(middles // scorer.model.step_samples, mode="clip")


def auc(scores: list[NDArray[Any]], recordings: list[Labelled]) -> float:
    pooled, speech = np.concatenate(scores), np.concatenate([truth for _, truth in recordings])
    wins = mannwhitneyu(pooled[speech], pooled[~speech]).statistic
    return float(wins / speech.sum() / (~speech).sum())


def compare(models: list[str], recordings: list[Labelled], rate: int) -> list[list[float]]:
    """For each model, the AUC through the input stage and through SciPy."""
    scores: dict[tuple[str, int], list[NDArray[Any]]] = {}
    for samples, truth in recordings:
        source = resampled(samples, SAMPLE_RATE, rate)
        versions = {rate: source, SAMPLE_RATE: resampled(source, rate, SAMPLE_RATE)}
        for model in models:
            for at, audio in versions.items():
                found = frame_scores(model, audio, at, len(truth))
                scores.setdefault((model, at), []).append(found)
    return [[auc(scores[model, at], recordings) for at in (rate, SAMPLE_RATE)] for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--models", nargs="+", default=["base", "tiny"])
    parser.add_argument("--write", action="store_true", help="put the table in docs/input.md")
    arguments = parser.parse_args()
    sets = [labelled(folder) for folder in arguments.folders]
    rows, worst = [], 0.0
    for rate in RATES:
        means = np.mean([compare(arguments.models, each, rate) for each in sets], axis=0)
        worst = max(worst, *(theirs - ours for ours, theirs in means))
        rows.append([f"{rate:,}", *(f"{ours:.4f} / {theirs:.4f}" for ours, theirs in means)])
    header = ["Hz", *(f"`{model}`, input stage / SciPy" for model in arguments.models)]
    table = markdown_table(header, rows)
    print(table, end="")
    if arguments.write:
        write_table("input.md", "rates", table)
    if worst > TOLERANCE:
        raise SystemExit(f"the input stage loses {worst:.4f}")


if __name__ == "__main__":
    main()
