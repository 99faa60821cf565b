"""Ranking speech in each language.

Held-out speakers of the training corpus, in training's kinds of scene with held-out noise. They are
model-labelled as the training scenes are, so they cannot rank our models against others. Each
speaker gets a different noise, so gaps between rows say little about the languages. The first run
labels the corpus, unless `training` in the cache is a link to a training run's cache.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks._sets.reading import Decoded, detector
from benchmarks.frame import Bench, Table
from recipes.validation_set import held_out
from stapes.corpus.pools import Corpus, Pool
from stapes.corpus.scenes import mix_scene
from stapes.corpus.settings import SceneSettings
from stapes.corpus.store import StoredClip
from stapes.evaluation.evaluator import Plan, evaluate
from stapes.evaluation.protocol import Label
from stapes.evaluation.report.summary import show
from stapes.evaluation.sets.recordings import MarkedRecording, RecordingSet
from stapes.labels.grid import FRAMES_PER_SECOND, runs

ENOUGH_SPEAKERS = 8
MOST_SPEAKERS = 60
SCENES_PER_SPEAKER = 4


def measure(bench: Bench) -> Iterator[Table]:
    corpus = held_out(bench.corpus("speech").parent, bench.cache_folder / "training")
    sources = [detector(bench, name) for name in bench.models]
    found = evaluate(Plan(sources, list(_sets(corpus)))).detectors
    yield Table(
        "Frame AUC by language",
        f"Every language with {ENOUGH_SPEAKERS} or more held-out speakers of whole sentences. In "
        "brackets: 95% bootstrap intervals over speakers.",
        ["Language", "Speakers", *(each.name for each in found)],
        [
            [row[0].name, row[0].files, *(show(each.auc, ".3f", intervals=True) for each in row)]
            for row in zip(*(each.sets for each in found), strict=True)
        ],
    )


def _sets(corpus: Corpus) -> Iterator[RecordingSet]:
    languages: dict[str, dict[str, list[StoredClip]]] = defaultdict(lambda: defaultdict(list))
    for stored in corpus.speech.clips:
        clip = stored.clip
        if clip.language and stored.speech_frames >= FRAMES_PER_SECOND:  # not single words
            languages[clip.language][f"{clip.source}/{clip.speaker}"].append(stored)
    random = np.random.default_rng(0)
    for language, speakers in sorted(languages.items()):
        if len(speakers) >= ENOUGH_SPEAKERS:
            chosen = random.permutation(sorted(speakers))[:MOST_SPEAKERS].tolist()
            files = [_speaker(name, speakers[name], corpus, random) for name in chosen]
            yield RecordingSet(language, "labelled", files)


def _speaker(
    name: str, clips: list[StoredClip], corpus: Corpus, random: np.random.Generator
) -> MarkedRecording:
    """One file for each speaker, so that intervals over files are over speakers."""
    alone = replace(corpus, speech=Pool(clips, "speech"))
    settings = SceneSettings(no_speech_share=0, snr_db=(0, 20))
    scenes = [mix_scene(alone, settings, random) for _ in range(SCENES_PER_SPEAKER)]
    spoken = runs(np.concatenate([scene.labels > 0 for scene in scenes])) / FRAMES_PER_SECOND
    marks = [(start, end, Label.SPEECH) for start, end in spoken.tolist()]
    samples = np.concatenate([scene.samples for scene in scenes])
    return Decoded(name, Path(name), marks, samples=samples)
