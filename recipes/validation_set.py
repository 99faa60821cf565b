"""Write the model-labelled set on which the streaming models are chosen.

    python recipes/validation_set.py CORPUS FOLDER
    stapes evaluate FOLDER/speech/* --no-speech FOLDER/noise -m runs/base.stapes --peer silero

Its speakers, sounds and rooms are those that ``base-first.toml`` holds out. The far room and the
whisper are the evaluation sweep's, which training never hears.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stapes.audio.reading import to_int16
from stapes.audio.writing import wav_bytes
from stapes.corpus.labellers import close_pauses
from stapes.corpus.pools import Corpus, Pool, load_corpus
from stapes.corpus.scenes import mix_scene
from stapes.corpus.settings import SceneSettings
from stapes.corpus.signals import levelled, white
from stapes.corpus.store import StoredClip
from stapes.degradations import SWEEP
from stapes.files import write_file
from stapes.labels.grid import runs
from stapes.training.recipe import load_recipe

ROLES = ("speech", "noise", "music", "wordless", "rooms")
SCENES = 80
SHORTEST_PAUSE_FRAMES = 20
KINDS = ("distant", "whisper", "shout", "high_voice", "codec", "hard", "lookalike", "no_speech")
PLAIN: dict[str, Any] = {f"{kind}_share": 0 for kind in KINDS} | {"snr_db": (5, 30)}
CONDITIONS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "plain": ({}, ()),
    "noisy": ({"hard_share": 1, "snr_db": (-4, 18)}, ()),
    "far": ({}, ("distant room",)),
    "codecs": ({}, ("MP3 8 kbit/s", "Opus 6 kbit/s", "G.726 16 kbit/s")),
    "whispers": ({"snr_db": (25, 40)}, ("whisper",)),
    "raised": ({"shout_share": 0.5, "high_voice_share": 0.5}, ()),
    "learners": ({}, ()),
}
"""What each changes in the plain scenes, and the sweep's changes that its scenes take in turn."""


def write_speech(folder: Path, corpus: Corpus) -> None:
    for number, (name, (changes, sweep)) in enumerate(CONDITIONS.items()):
        settings, heard = SceneSettings(**PLAIN | changes), corpus
        if name == "learners":  # half of them are children
            own = [c for c in corpus.speech.clips if c.clip.source == "speechocean762"]
            heard = replace(corpus, speech=Pool(own, "speech"))
        for index in range(SCENES):
            scene = mix_scene(heard, settings, np.random.default_rng((number, index)))
            samples = SWEEP[sweep[index % len(sweep)]](scene.samples) if sweep else scene.samples
            spans = runs(close_pauses(scene.labels > 0, SHORTEST_PAUSE_FRAMES)) / 100
            path = folder / name / f"{index}.wav"
            write_file(path, wav_bytes(samples))
            write_file(path.with_suffix(".txt"), "".join(f"{a}\t{b}\tspeech\n" for a, b in spans))


def write_sounds(folder: Path, clips: Iterable[StoredClip]) -> None:
    """Each clip, over faint hiss."""
    for index, stored in enumerate(clips):
        rng = np.random.default_rng(index)
        audio = np.pad(levelled(stored.audio(0, 2000), rng.uniform(-36, -16)), (4000, 8000))
        audio += white(rng, len(audio)) * np.float32(5e-4)
        write_file(folder / f"{index}-{stored.clip.path.name}", wav_bytes(to_int16(audio)))


def held_out(corpus: Path, cache: Path) -> Corpus:
    folders = {f"data.{role}": [corpus / role] for role in ROLES}
    data = load_recipe(Path(__file__).with_name("base-first.toml"), folders).data
    return load_corpus(data, cache / "clips", 1)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"), help="as for training")
    options = parser.parse_args()
    corpus = held_out(options.corpus, options.cache)
    write_speech(options.folder / "speech", corpus)
    write_sounds(options.folder / "noise", corpus.noise.clips)
    write_sounds(options.folder / "vocal", corpus.wordless.clips[::2])
    write_sounds(options.folder / "music", corpus.music.clips)
    write_sounds(options.folder / "words", corpus.words.clips)


if __name__ == "__main__":
    main()
