"""The speech of a scene: turns, pauses, overlaps and single words, with their labels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from stapes.corpus.labellers import Column
from stapes.corpus.pools import Pool
from stapes.corpus.signals import (
    SCENE_FRAMES,
    SCENE_SAMPLES,
    Audio,
    Rng,
    add_at,
    chance,
    faded,
    frame_power,
    gain,
    levelled,
    log_uniform,
    stretched,
)
from stapes.corpus.store import StoredClip
from stapes.corpus.voices import drawn_out, sometimes_inflected, strained
from stapes.labels.grid import FRAME_SAMPLES, runs

_STRETCHES = (12, 13, 14, 15, 16, 17, 18, 19, 20)
_STRETCH_SHARES = (0.03, 0.07, 0.12, 0.13, 0.36, 0.12, 0.1, 0.05, 0.02)
SHORTEST_WORD_FRAMES = 13


@dataclass(frozen=True)
class Talk:
    """A scene-long track at unit level, and the three label columns of each of its frames."""

    audio: Audio
    scores: Audio

    @classmethod
    def silent(cls) -> "Talk":
        return cls(np.zeros(SCENE_SAMPLES, np.float32), np.zeros((SCENE_FRAMES, 3), np.float32))

    def add(self, audio: Audio, scores: Audio, frame: int) -> None:
        add_at(self.audio, audio, frame * FRAME_SAMPLES)
        first, last = max(frame, 0), min(frame + len(scores), SCENE_FRAMES)
        if first < last:
            rows = self.scores[first:last]
            np.maximum(rows, scores[first - frame : last - frame], out=rows)


def _turn(rng: Rng, clip: StoredClip, longest: int, stretch: int) -> tuple[Audio, Audio]:
    """Whole phrases of a clip, with some of the clip's own breath and room around them."""
    scores = clip.scores()
    phrases = runs(scores[:, Column.LABEL] > 0.5)
    first = 0 if rng.random() < 0.5 else int(rng.integers(len(phrases)))
    last = max(first, int(np.searchsorted(phrases[:, 1], phrases[first, 0] + longest)) - 1)
    before = phrases[first - 1, 1] + 4 if first else 0
    after = phrases[last + 1, 0] - 4 if last + 1 < len(phrases) else len(scores)
    start = int(max(before, phrases[first, 0] - rng.integers(5, 120)))
    end = int(min(after, phrases[last, 1] + rng.integers(10, 120), start + 2 * SCENE_FRAMES))
    return played(clip.audio(start, end - start), scores[start:end], stretch, 3 * FRAME_SAMPLES)


def played(audio: Audio, scores: Audio, stretch: int, fade: int) -> tuple[Audio, Audio]:
    """A piece of a clip at another speed, and the scores of its new frames."""
    audio = stretched(audio, stretch)
    rows = (np.arange(len(audio) // FRAME_SAMPLES) + 0.5) * 16 / stretch
    return levelled(faded(audio, fade)), scores[np.minimum(rows.astype(int), len(scores) - 1)]


def syllables(rng: Rng, clip: StoredClip, stretch: int) -> tuple[Audio, Audio]:
    """A syllable or two of a clip, cut where it is quietest."""
    scores = clip.scores()
    middle = int(rng.choice(np.flatnonzero(scores[:, Column.LABEL])))
    first = max(0, middle - 50)
    audio = clip.audio(first, 100)
    power = ndimage.uniform_filter1d(frame_power(audio), 3)
    near = max(0, middle - first - 15)
    peak = near + int(power[near : near + 30].argmax())
    before, after = (int(log_uniform(rng, 7, 28)) for _ in range(2))
    earliest = max(0, peak - before)
    start = earliest + int(power[earliest : peak + 1].argmin())
    end = peak + int(power[peak : peak + after + 1].argmin()) + 1
    piece = audio[start * FRAME_SAMPLES : end * FRAME_SAMPLES]
    return played(piece, scores[first + start : first + end], stretch, FRAME_SAMPLES)


def words(rng: Rng, speech: Pool, inflected_share: float = 0, longest_pause: int = 200) -> Talk:
    """Short answers with long pauses. Hurried talk gives shorter words than any that are read."""
    talk, frame = Talk.silent(), int(rng.integers(150))
    while frame < SCENE_FRAMES - 20:
        stretch = int(rng.choice(_STRETCHES, p=_STRETCH_SHARES))
        audio, scores = syllables(rng, speech.draw(rng), stretch)
        audio, scores = sometimes_inflected(rng, audio, scores, inflected_share)
        if scores[:, Column.LABEL].sum() >= SHORTEST_WORD_FRAMES:
            talk.add(audio * np.float32(gain(rng.normal(0, 3))), scores, frame)
            frame += len(scores) + int(rng.integers(60, longest_pause))
        frame += 10
    return talk


def conversation(
    rng: Rng,
    speech: Pool,
    *,
    high_share: float = 0,
    held_share: float = 0,
    inflected_share: float = 0,
    shouted: bool = False,
    longest: int = 1200,
) -> Talk:
    """One or more talkers. The pace runs from a monologue to a word now and then.

    ``high_share`` of the turns are raised by up to an octave, ``held_share`` hold their vowels, and
    ``inflected_share`` get another pace and tune. A turn starts no new phrase after ``longest``
    frames.
    """
    talk = Talk.silent()
    pause = log_uniform(rng, 20, 250)
    spread_db = rng.uniform(0, 7)
    # Some streams open in the middle of speech, some on its first sample, most before it.
    frame = int(
        rng.choice([-int(rng.integers(150)), 0, int(rng.integers(400))], p=[0.2, 0.15, 0.65])
    )
    while frame < SCENE_FRAMES - 10:
        stretch = int(rng.choice(_STRETCHES, p=_STRETCH_SHARES))
        if chance(rng, high_share):
            stretch = int(rng.integers(8, 12))
        elif shouted:
            stretch = int(rng.integers(11, 16))
        level = gain(float(np.clip(rng.normal(0, spread_db), -15, 6)))
        audio, scores = _turn(rng, speech.draw(rng), int(log_uniform(rng, 60, longest)), stretch)
        audio, scores = sometimes_inflected(rng, audio, scores, inflected_share)
        if chance(rng, held_share):
            audio, scores = drawn_out(rng, audio, scores)
        if shouted:
            audio = strained(rng, audio)
        spoken = np.flatnonzero(scores[:, Column.LABEL])
        if len(spoken):
            talk.add(audio * np.float32(level), scores, frame - int(spoken[0]))
            frame += int(spoken[-1] - spoken[0])
        overlaps = rng.random() < 0.08
        frame += -int(rng.integers(20)) if overlaps else 8 + int(rng.gamma(2, pause / 2))
    return talk


def reading(rng: Rng, speech: Pool) -> Talk:
    """Clips end to end, as they were recorded."""
    talk = Talk.silent()
    frame = 0
    while frame < SCENE_FRAMES:
        clip = speech.draw(rng)
        first = int(rng.integers(max(1, clip.frames - SCENE_FRAMES)))
        audio = levelled(faded(clip.audio(first, SCENE_FRAMES)))
        talk.add(audio, clip.scores(first, SCENE_FRAMES), frame)
        frame += len(audio) // FRAME_SAMPLES + int(rng.integers(150))
    return talk


def between_words(rng: Rng, speech: Pool) -> Audio | None:
    """A stretch of a speech clip with no speech: real room tone, breath and handling noise."""
    clip = speech.draw(rng)
    quiet = runs(clip.scores().max(axis=1) < 0.25)
    if not len(quiet):
        return None
    first, last = quiet[np.argmax(quiet[:, 1] - quiet[:, 0])]
    if last - first < 40:
        return None
    return clip.audio(int(first) + 8, min(int(last - first) - 16, SCENE_FRAMES))
