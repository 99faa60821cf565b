"""What a scene holds besides labelled speech. Each function returns a track at unit level."""

import numpy as np

from stapes.corpus import rooms, synthetic
from stapes.corpus.pools import Corpus, Pool
from stapes.corpus.signals import (
    CURVE_HZ,
    SCENE_FRAMES,
    SCENE_SAMPLES,
    Audio,
    Rng,
    add_at,
    faded,
    filtered,
    gain,
    levelled,
    log_uniform,
    stretched,
    wander,
)
from stapes.corpus.talk import between_words, conversation, reading
from stapes.corpus.voices import laughter


def excerpt(rng: Rng, pool: Pool, vary: bool = True) -> Audio:
    clip = pool.draw(rng)
    stretch = int(rng.choice([10, 12, 14, 18, 20, 24])) if vary and rng.random() < 0.6 else 16
    frames = SCENE_FRAMES * 16 // stretch + 1
    first = int(rng.integers(max(1, clip.frames - frames)))
    audio = stretched(clip.audio(first, frames), stretch)
    return levelled(audio[::-1].copy() if vary and rng.random() < 0.08 else audio)


def _looped(rng: Rng, piece: Audio) -> Audio:
    """Forwards and backwards in turn, so that the joins make no click."""
    if len(piece) >= SCENE_SAMPLES:
        return piece[:SCENE_SAMPLES]
    cycle = np.concatenate([piece, piece[::-1]])
    return np.resize(np.roll(cycle, rng.integers(len(cycle))), SCENE_SAMPLES)


def warped(rng: Rng, track: Audio) -> Audio:
    """Up to an octave higher or lower, at a speed that wavers: one clip makes many sounds."""
    waver = log_uniform(rng, 0.005, 0.1) * wander(rng, SCENE_SAMPLES, log_uniform(rng, 0.5, 6))
    places = np.cumsum(log_uniform(rng, 0.5, 2) * np.exp(waver), dtype=np.float64)
    cycle = np.concatenate([track, track[::-1]])
    played = np.interp(places % len(cycle), np.arange(len(cycle)), cycle)
    return levelled(played.astype(np.float32))


def continuous(rng: Rng, pool: Pool, vary: bool = True) -> Audio:
    """One long clip, or short ones in quick succession."""
    piece = excerpt(rng, pool, vary)
    if len(piece) > SCENE_SAMPLES // 3:
        return _looped(rng, piece)
    track = np.zeros(SCENE_SAMPLES, np.float32)
    at, repeats = -int(rng.integers(len(piece))) // 2, rng.random() < 0.4
    while at < SCENE_SAMPLES:
        add_at(track, faded(piece, 32) * np.float32(gain(rng.normal(0, 3))), at)
        at += 800 + int(len(piece) * rng.uniform(0.4, 1.3))
        piece = piece if repeats else excerpt(rng, pool, vary)
    return levelled(track)


def events(rng: Rng, corpus: Corpus) -> Audio:
    """A few separate sounds, the first of them sometimes from sample 0."""
    track = np.zeros(SCENE_SAMPLES, np.float32)
    for number in range(int(log_uniform(rng, 1, 7))):
        piece = between_words(rng, corpus.speech) if corpus.speech and rng.random() < 0.2 else None
        if piece is None:
            piece = excerpt(rng, corpus.noise) if corpus.noise else synthetic.knocks(rng)
        at = 0 if number == 0 and rng.random() < 0.2 else int(rng.integers(SCENE_SAMPLES - 8000))
        add_at(track, levelled(faded(piece, 32), rng.normal(0, 5)), at)
    return levelled(track)


def wordless(rng: Rng, corpus: Corpus) -> Audio:
    """Real laughs, coughs, sighs and cries, one after another."""
    track, at = np.zeros(SCENE_SAMPLES, np.float32), int(rng.integers(-8000, 32_000))
    gap = log_uniform(rng, 1600, 32_000)
    while at < SCENE_SAMPLES:
        piece = faded(excerpt(rng, corpus.wordless))
        add_at(track, piece * np.float32(gain(rng.normal(0, 4))), at)
        at += len(piece) + int(rng.exponential(gap))
    return levelled(track)


def room_tone(rng: Rng, corpus: Corpus) -> Audio:
    """What a microphone hears when nothing happens."""
    if corpus.speech and rng.random() < 0.5:
        piece = between_words(rng, corpus.speech)
        if piece is not None and len(piece) > 8000:
            return levelled(_looped(rng, piece))
    return levelled(synthetic.room_tone(rng))


def murmur(rng: Rng, corpus: Corpus) -> Audio:
    """Talk from down the corridor: muffled, and mostly reverberation."""
    wall = (1 + (CURVE_HZ / log_uniform(rng, 500, 4000)) ** 2) ** -0.5
    response = rooms.any_room(rng, corpus.rooms, direct_db=(-12, 6))
    return levelled(filtered(conversation(rng, corpus.speech).audio, wall, response))


def _crowd(rng: Rng, corpus: Corpus) -> Audio:
    voices = [reading(rng, corpus.speech).audio for _ in range(3)]
    track = np.zeros(SCENE_SAMPLES, np.float32)
    for voice in voices * int(rng.integers(3, 7)):
        track += np.roll(voice, rng.integers(SCENE_SAMPLES))
    response = rooms.any_room(rng, corpus.rooms, direct_db=(-12, 3))
    return levelled(filtered(track, np.ones_like(CURVE_HZ), response))


def lookalike(rng: Rng, corpus: Corpus) -> Audio:
    """A made-up sound that has something of a voice."""
    if corpus.speech and rng.random() < 0.25:
        return laughter(rng, corpus.speech)
    return levelled(synthetic.LOOKALIKES[rng.integers(len(synthetic.LOOKALIKES))](rng))


def interference(rng: Rng, corpus: Corpus) -> Audio:
    """Noise, music, a crowd or a synthetic sound, which may start or stop in the scene."""
    kinds = ["noise", "events", "music", "synthetic", "crowd"]
    kind = rng.choice(kinds, p=[0.38, 0.2, 0.24, 0.15, 0.03])
    if kind == "events":
        return events(rng, corpus)
    if kind == "crowd" and corpus.speech:
        track = _crowd(rng, corpus)
    elif kind == "music" and corpus.music:
        track = continuous(rng, corpus.music)
    elif kind != "synthetic" and corpus.noise:
        track = continuous(rng, corpus.noise)
    else:
        track = levelled(synthetic.SOUNDS[rng.integers(len(synthetic.SOUNDS))](rng))
    if rng.random() < 0.15:
        cut = int(rng.integers(8000, SCENE_SAMPLES - 8000))
        track = track.copy()
        track[slice(cut) if rng.random() < 0.7 else slice(cut, None)] *= gain(-rng.uniform(10, 50))
    return track
