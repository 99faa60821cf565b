"""A test of real single words, which shows whether fine-tuning has cost any.

Syllables cut from a user's own talk will not do, as a model that has learned that talk still finds
them when it has lost one real word in eight.

``word_test.opus`` holds 160 words, one every 0.8 s, cut and levelled. No streaming model learned
from their speakers. 35 are from Mozilla's Common Voice (CC0). The rest are CC BY 4.0: 103 from
Speech Commands (Pete Warden, Google), 21 from Arabic Speech Commands (Abdulkader Ghandoura, Farouk
Hjabo and Oumayma Al Dakkak) and one from speechocean762 (Zhang et al., 2021).
"""

from functools import cache
from pathlib import Path

import numpy as np

from stapes.audio import read_mono
from stapes.audio.reading import to_int16
from stapes.audio.samples import to_float32
from stapes.corpus.signals import (
    SCENE_FRAMES,
    Audio,
    band_curve,
    filtered,
    levelled,
    stretched,
    white,
)
from stapes.corpus.talk import Talk
from stapes.corpus.targets import per_step
from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.features import engine_features
from stapes.model_file.layers import Frontend
from stapes.training.examples import Examples
from stapes.training.loop.rows import Rows

_WORD_FRAMES = 80
_IN_A_SCENE = 2
_WAYS = ((16, 7900), (16, 3900), (20, 3900))
"""Each word is heard as it is, as if recorded at 8 kHz, and so but slower, which is lost first."""


def _scene(number: int, words: Audio, stretch: int, highest_hz: float) -> tuple[Audio, Audio]:
    rng, talk = np.random.default_rng(number), Talk.silent()
    # A word soon after another is easy, and hides the loss of those that come out of quiet.
    for word, frame in zip(words, (100, int(rng.integers(350, SCENE_FRAMES - 150))), strict=True):
        talk.add(stretched(word, stretch), np.ones((_WORD_FRAMES * stretch // 16, 3), "f4"), frame)
    audio = levelled(filtered(talk.audio, band_curve(20, highest_hz)), rng.uniform(-42, -20))
    return audio + levelled(white(rng), rng.uniform(-80, -66)), talk.scores[:, 0]


@cache
def word_test(frontend: Frontend) -> Rows:
    """Scenes of those words between faint hiss."""
    words = to_float32(read_mono(Path(__file__).with_suffix(".opus")))
    groups = words.reshape(-1, _IN_A_SCENE, _WORD_FRAMES * FRAME_SAMPLES)
    scenes = [_scene(number, group, *way) for way in _WAYS for number, group in enumerate(groups)]
    features = np.stack([engine_features(frontend, to_int16(audio)) for audio, _ in scenes])
    targets = np.stack([per_step(labels, frontend) for _, labels in scenes]).astype(np.float16)
    labels, negative = (targets >= 0.5).astype(np.uint8), np.zeros(len(scenes), bool)
    return Rows.from_examples(Examples(features, targets, labels, negative), frontend)
