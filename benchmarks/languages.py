"""Write a model-labelled test set from the validation speakers, to score each language apart.

    python benchmarks/languages.py FOLDER --speech S --noise N --music M --rooms R --cache CACHE
    stapes evaluate FOLDER --model tiny --model base --peer silero

Each file is one held-out speaker in held-out noise, so intervals over files are over speakers.
"""

import argparse
import csv
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from stapes.audio.writing import wav_bytes
from stapes.corpus.pools import Pool, load_corpus
from stapes.corpus.scenes import mix_scene
from stapes.corpus.settings import SceneSettings
from stapes.corpus.store import StoredClip
from stapes.labels.grid import runs
from stapes.training.recipe import load_recipe

FOLDERS = ("speech", "noise", "music", "rooms")
ENOUGH_SPEAKERS = 8
MOST_SPEAKERS = 60
SCENES_PER_SPEAKER = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    for key in FOLDERS:
        parser.add_argument(f"--{key}", type=Path, action="append", default=[])
    options = parser.parse_args()
    folders = {f"data.{key}": getattr(options, key) for key in FOLDERS}
    data = load_recipe(Path(__file__).parents[1] / "recipes/tiny.toml", folders).data
    _, held_out = load_corpus(data, options.cache / "clips", 1)

    speakers: dict[tuple[str, str], list[StoredClip]] = defaultdict(list)
    for stored in held_out.speech.clips:
        if stored.clip.language and stored.speech_frames >= 100:  # sentences, not single words
            speakers[stored.clip.language, f"{stored.clip.source}/{stored.clip.speaker}"].append(
                stored
            )
    sizes = Counter(language for language, _ in speakers)
    settings = SceneSettings(no_speech_share=0, snr_db=(0, 20))
    options.folder.mkdir(parents=True)
    rows, written = [("path", "language")], Counter[str]()
    names = list(speakers)
    for index in np.random.default_rng(0).permutation(len(names)):
        language, _ = names[index]
        if sizes[language] < ENOUGH_SPEAKERS or written[language] == MOST_SPEAKERS:
            continue
        written[language] += 1
        corpus = replace(held_out, speech=Pool(speakers[names[index]], "speech"))
        rng = np.random.default_rng(index)
        scenes = [mix_scene(corpus, settings, rng) for _ in range(SCENES_PER_SPEAKER)]
        path = options.folder / f"speaker-{index}.wav"
        path.write_bytes(wav_bytes(np.concatenate([scene.samples for scene in scenes])))
        spoken = runs(np.concatenate([scene.labels > 0 for scene in scenes])) / 100
        path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\tspeech\n" for a, b in spoken))
        rows.append((path.name, language))
    with (options.folder / "clips.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
