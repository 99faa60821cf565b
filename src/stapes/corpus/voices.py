"""Voices that the corpus lacks, made from the ones that it has."""

import numpy as np
from scipy import fft, ndimage

from stapes.corpus.labellers import Column
from stapes.corpus.pools import Pool
from stapes.corpus.signals import (
    SCENE_SAMPLES,
    Audio,
    Rng,
    add_at,
    chance,
    frame_power,
    from_spectra,
    levelled,
    log_uniform,
    stretched,
    to_spectra,
    wander,
    white,
)
from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.layers import SAMPLE_RATE

_SHORTEST_PERIOD, _LONGEST_PERIOD = 32, 220
_GRAIN = 480
_RAMP = np.linspace(0, 1, _GRAIN // 2, dtype=np.float32)


def whispered(rng: Rng, audio: Audio) -> Audio:
    """Noise in the shape of the talk's spectrum, blurred until the pitch is gone."""
    size = int(rng.choice([256, 512]))
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE).astype(np.float32)
    power = np.square(np.abs(to_spectra(audio, size)))
    for width_hz in rng.uniform((200, 100), (380, 300)):
        power = ndimage.uniform_filter1d(power, round(width_hz / hertz[1]) | 1)
    # A whisper's formants lie higher, and its consonants are nearly as loud as its vowels.
    power = np.abs(power[:, (np.arange(len(hertz)) / rng.uniform(1, 1.15)).round().astype(int)])
    loudness = power.sum(axis=1, keepdims=True)
    power *= (loudness + loudness.max() / 300 + 1e-12) ** -np.float32(rng.uniform(0, 0.4))
    lows = 1 + (log_uniform(rng, 250, 1100) / (hertz + 1)) ** float(rng.uniform(3, 7))
    tilt = (1 + (hertz / 700) ** 2) ** float(rng.uniform(0, 1))
    breath = to_spectra(white(rng, len(audio)), size) * np.sqrt(power * (tilt / lows))
    return levelled(from_spectra(breath)[: len(audio)])


def strained(rng: Rng, audio: Audio) -> Audio:
    """A raised voice: weak low harmonics, and vowels of an even, harsh loudness."""
    bright = audio - np.float32(rng.uniform(0.6, 0.95)) * np.roll(audio, 1)
    return levelled(np.tanh(levelled(bright, rng.uniform(-12, 0))))


def _period(audio: Audio) -> int | None:
    """Samples in a cycle of the voice that starts ``audio``, if it is steady."""
    first = audio[:_LONGEST_PERIOD]
    later = np.lib.stride_tricks.sliding_window_view(audio, _LONGEST_PERIOD)[_SHORTEST_PERIOD:]
    likeness = later @ first / (np.linalg.norm(later, axis=1) * np.linalg.norm(first) + 1e-9)
    return _SHORTEST_PERIOD + int(likeness.argmax()) if likeness.max() > 0.8 else None


def _sustained(rng: Rng, cycles: Audio, samples: int) -> Audio:
    """Two cycles of a vowel, blended into one and repeated with a living voice's unsteadiness."""
    period = len(cycles) // 2
    blend = np.linspace(1, 0, period, endpoint=False)
    cycle = cycles[period:] * blend + cycles[:period] * (1 - blend)
    seconds = np.arange(samples) / SAMPLE_RATE
    vibrato = rng.uniform(0, 0.04) * np.sin(2 * np.pi * rng.uniform(4, 7) * seconds)
    drift = rng.normal(0, 0.05) * seconds + log_uniform(rng, 0.002, 0.02) * wander(rng, samples, 30)
    held = np.interp(np.cumsum(np.exp(vibrato + drift)), np.arange(period), cycle, period=period)
    swell = np.exp(rng.uniform(0, 0.15) * wander(rng, samples, 5) - rng.uniform(0, 0.6) * seconds)
    breath = white(rng, samples) * cycle.std() * log_uniform(rng, 0.003, 0.1)
    return np.asarray((held + breath) * swell, np.float32)


def drawn_out(rng: Rng, audio: Audio, scores: Audio) -> tuple[Audio, Audio]:
    """A turn with a vowel held now and then, as in hesitation or recitation. It stays speech."""
    power = frame_power(audio)[: len(scores)] * scores[:, Column.LABEL]
    for last in range(len(scores) - 4, 40, -int(rng.integers(70, 220))):
        frame = last - 40 + int(power[last - 40 : last].argmax())
        at = frame * FRAME_SAMPLES
        if power[frame] > 0.3 and (period := _period(audio[at : at + 2 * _LONGEST_PERIOD])):
            frames = int(rng.integers(25, 120))
            held = _sustained(rng, audio[at : at + 2 * period], frames * FRAME_SAMPLES)
            audio = np.insert(audio, at + period, held)
            scores = np.insert(scores, frame, np.ones((frames, 3)), axis=0)
    return audio, scores


def inflected(rng: Rng, audio: Audio, scores: Audio) -> tuple[Audio, Audio]:
    """A sound made hastier or more leisurely, and given a tune.

    Most of our words are read flatly, and our wordless voices are acted. Without this, a model
    takes any lively word for a groan or a laugh.
    """
    pace, hop = log_uniform(rng, 0.7, 1.7), _GRAIN // 2
    padded, pieces, at = np.pad(audio, (0, 3 * _GRAIN)), [], 0
    for wanted in np.arange(hop * pace, len(audio), hop * pace).astype(int):
        # Each grain is taken where it best goes on from the last, which keeps the pitch.
        sequel, first = padded[at + hop : at + 2 * hop], max(0, wanted - _LONGEST_PERIOD // 2)
        likeness = np.correlate(padded[first : first + _LONGEST_PERIOD + hop], sequel)
        at = first + int(likeness.argmax())
        pieces.append(sequel + _RAMP * (padded[at : at + hop] - sequel))
    paced = np.concatenate([padded[:hop], *pieces])
    tune = rng.uniform(0, 0.16) * wander(rng, 2 * len(paced), log_uniform(rng, 2, 6))
    places = np.cumsum(np.exp(tune), dtype=np.float64)
    places = places[places < len(paced)]
    rows = places[FRAME_SAMPLES - 1 :: FRAME_SAMPLES] * pace / FRAME_SAMPLES - 0.5
    played = np.interp(2 * places, np.arange(2 * len(paced)), stretched(paced, 32))
    return played.astype(np.float32), scores[np.minimum(rows.astype(int), len(scores) - 1)]


def sometimes_inflected(rng: Rng, audio: Audio, scores: Audio, share: float) -> tuple[Audio, Audio]:
    """Inflected in that share of the calls, unless it is too short."""
    if len(scores) > 1 and chance(rng, share):
        return inflected(rng, audio, scores)
    return audio, scores


def _syllable(rng: Rng, vowel: Audio, breath: Audio, stretch: int, breathiness: float) -> Audio:
    position = np.linspace(0, 1, len(vowel), dtype=np.float32)
    air = breath * np.sin(np.pi * position**0.7) * np.float32(breathiness)
    voice = vowel * np.clip(position * 6 - rng.uniform(0.3, 2), 0, 1) * (1 - position) ** 0.8
    return stretched(np.asarray(air + voice, np.float32), stretch)


def laughter(rng: Rng, speech: Pool) -> Audio:
    """One real vowel, repeated in breathy bursts that fall in pitch and die away."""
    source = speech.draw(rng).audio(0, 400)
    frames = int(rng.integers(14, 24))
    loudest = np.convolve(frame_power(source), np.ones(frames), "valid").argmax()
    vowel = levelled(source[loudest * FRAME_SAMPLES :][: frames * FRAME_SAMPLES])
    breath, breathiness = whispered(rng, vowel), log_uniform(rng, 0.08, 1.5)
    track, at = np.zeros(SCENE_SAMPLES, np.float32), int(rng.integers(32_000))
    while at < SCENE_SAMPLES:
        highest, period = rng.uniform(8, 14), rng.uniform(0.16, 0.27) * SAMPLE_RATE
        for number in range(int(rng.integers(3, 10))):
            stretch = round(highest + number * 0.4 + rng.normal(0, 0.4))
            burst = _syllable(rng, vowel, breath, stretch, breathiness)
            add_at(track, burst * np.float32(0.88**number * rng.uniform(0.7, 1)), at)
            at += int(period * rng.uniform(0.9, 1.1))
        at += int(log_uniform(rng, 0.3, 3) * SAMPLE_RATE)
    return levelled(track)
