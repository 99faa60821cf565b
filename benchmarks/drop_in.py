"""Run the same programs on the real packages and on ours, and score both against true labels.

    python benchmarks/drop_in.py [--write] LABELLED_FOLDER [LABELLED_FOLDER ...]

Prints a Markdown table of F1 on 10 ms frames, pooled over each folder's files. Needs silero-vad
and webrtcvad-wheels, which the dev extra has.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import silero_vad
import torch
import webrtcvad
from pages import write_table

from stapes.audio import find_audio, read_mono
from stapes.compat import silero_vad as our_silero_vad
from stapes.compat import webrtcvad as our_webrtcvad
from stapes.evaluation.tables import markdown_table
from stapes.labels.grid import FRAME_SAMPLES, on_grid
from stapes.labels.reading import find_labels, read_labels

Spans = list[tuple[float, float]]
Program = Callable[[Any, np.ndarray], Spans]
RATE = 16_000


def whole_file(vad: Any, samples: np.ndarray) -> Spans:
    wav = torch.from_numpy(samples / np.float32(32768))
    stamps = vad.get_speech_timestamps(wav, vad.load_silero_vad())
    return [(stamp["start"] / RATE, stamp["end"] / RATE) for stamp in stamps]


def live(vad: Any, samples: np.ndarray) -> Spans:
    iterator = vad.VADIterator(vad.load_silero_vad())
    chunks = torch.from_numpy(samples / np.float32(32768)).split(512)
    events = filter(None, (iterator(chunk) for chunk in chunks if len(chunk) == 512))
    times = [sample / RATE for event in events for sample in event.values()] + [len(samples) / RATE]
    return list(zip(times[::2], times[1::2], strict=False))


def frame_by_frame(mode: int, module: Any, samples: np.ndarray) -> Spans:
    vad = module.Vad(mode)
    starts = range(0, len(samples) - 479, 480)
    speech = [at for at in starts if vad.is_speech(samples[at : at + 480].tobytes(), RATE)]
    return [(at / RATE, (at + 480) / RATE) for at in speech]


def marked(spans: Spans, samples: np.ndarray) -> np.ndarray:
    return on_grid(spans, len(samples) // FRAME_SAMPLES)


def labelled(folder: Path) -> list[tuple[np.ndarray, Spans]]:
    pairs = [(path, find_labels(path)) for path in find_audio(folder)]
    if not pairs or not all(labels for _, labels in pairs):
        raise SystemExit(f"{folder} must hold audio files, each with a label file beside it")
    return [(read_mono(path), read_labels(labels)) for path, labels in pairs]


def f1(program: Program, module: Any, recordings: list[tuple[np.ndarray, Spans]]) -> float:
    found = np.concatenate([marked(program(module, audio), audio) for audio, _ in recordings])
    truth = np.concatenate([marked(spans, audio) for audio, spans in recordings])
    return float(2 * (found & truth).sum() / (found.sum() + truth.sum()))


def cell(theirs: float, ours: float) -> str:
    """Both figures, with the higher in bold."""
    both = (round(theirs, 3), round(ours, 3))
    return " / ".join(f"**{each:.3f}**" if each > min(both) else f"{each:.3f}" for each in both)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="put the table in docs/switching.md")
    arguments = parser.parse_args()
    folders = arguments.folders
    torch.set_num_threads(1)
    sets = [labelled(folder) for folder in folders]
    programs = {
        "`get_speech_timestamps`": (whole_file, silero_vad, our_silero_vad),
        "`VADIterator`": (live, silero_vad, our_silero_vad),
    } | {
        f"`Vad({mode}).is_speech`": (partial(frame_by_frame, mode), webrtcvad, our_webrtcvad)
        for mode in range(4)
    }
    rows = []
    for name, (program, *modules) in programs.items():
        scores = np.array([[f1(program, module, each) for module in modules] for each in sets])
        pairs = [*scores, scores.mean(axis=0)]
        rows.append([name, *(cell(*pair) for pair in pairs)])
    header = ["F1, theirs / ours", *(folder.name for folder in folders), "Mean"]
    table = markdown_table(header, rows)
    print(table, end="")
    if arguments.write:
        write_table("switching.md", "drop-in", table)


if __name__ == "__main__":
    main()
