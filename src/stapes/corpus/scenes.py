"""Seeded scenes: speech and everything around it, as a microphone would deliver them.

>>> scene = mix_scene(corpus, SceneSettings(), np.random.default_rng(7))
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stapes.audio.reading import to_int16
from stapes.corpus import adapting, background, codecs, microphone, mining, rooms, synthetic, voices
from stapes.corpus.labellers import Column
from stapes.corpus.lone import lone_sounds
from stapes.corpus.pools import Corpus
from stapes.corpus.rehearsal import rehearsal
from stapes.corpus.settings import SceneSettings
from stapes.corpus.signals import (
    CURVE_HZ,
    SCENE_FRAMES,
    Audio,
    Rng,
    band_curve,
    chance,
    filtered,
    gain,
    levelled,
    log_uniform,
    random_curve,
    white,
)
from stapes.corpus.talk import Talk, conversation, reading, words
from stapes.labels.grid import FRAME_SAMPLES


@dataclass(frozen=True)
class Scene:
    """Eight seconds of samples, and the clean speech's three label columns for each frame."""

    samples: NDArray[np.int16]
    scores: Audio
    plain_in_noise: bool = False
    """An ordinary voice under interference, which Silero judges well."""
    rehearsed: bool = False
    """Its labels mean nothing, and the teacher's scores are its target."""

    @property
    def labels(self) -> Audio:
        return self.scores[:, Column.LABEL]


def _placed(rng: Rng, corpus: Corpus, audio: Audio, room_share: float, distant: bool) -> Audio:
    response = None
    if distant:
        response = rooms.distant_room(rng, corpus.rooms)
    elif rng.random() < room_share:
        response = rooms.any_room(rng, corpus.rooms)
    return levelled(filtered(audio, random_curve(rng, rng.uniform(0, 5)), response))


class _Manner(NamedTuple):
    """How a scene departs from ordinary talk near the microphone."""

    hard: bool
    distant: bool
    whispered: bool
    shouted: bool
    coded: bool
    curt: bool

    @classmethod
    def draw(cls, rng: Rng, s: SceneSettings) -> "_Manner":
        shares = s.hard_share, s.distant_share, s.whisper_share, s.shout_share, s.codec_share
        hard, distant, whispered, shouted, coded = (chance(rng, share) for share in shares)
        faint = distant or whispered
        curt = chance(rng, s.word_share) and not faint
        # Nobody could follow a whisper, a far talker or a lone syllable through loud noise.
        return cls(hard and not (faint or curt), distant, whispered, shouted, coded, curt)


def _talk(rng: Rng, corpus: Corpus, settings: SceneSettings, manner: _Manner) -> Talk:
    if manner.curt:
        talk = words(rng, corpus.speech)
    else:
        talk = conversation(
            rng,
            corpus.speech,
            high_share=0 if manner.whispered else settings.high_voice_share,
            held_share=settings.held_vowel_share,
            inflected_share=settings.inflected_share / 3,
            shouted=manner.shouted and not manner.whispered,
            longest=300 if manner.hard else 1200,
        )
    audio = voices.whispered(rng, talk.audio) if manner.whispered else talk.audio
    return Talk(_placed(rng, corpus, audio, 0.45, manner.distant), talk.scores)


def _snr(rng: Rng, settings: SceneSettings, manner: _Manner) -> float:
    """Speech far below the noise cannot be heard, so the lowest ratios are the rarest."""
    low, high = settings.snr_db
    if manner.distant or manner.whispered or manner.curt:
        low, high = low + 10, high + 5
    elif manner.hard:
        low, high = low + 2, high - 6
    return low + (high - low) * rng.beta(2, 1.5)


def _conversation(rng: Rng, corpus: Corpus, settings: SceneSettings, speaks: bool) -> Scene:
    """Levels here are relative to a talker, whether or not anyone speaks."""
    manner = _Manner.draw(rng, settings)
    talk = _talk(rng, corpus, settings, manner) if speaks else Talk.silent()
    audio, level_db = talk.audio, microphone.speech_level(rng, settings)
    if manner.distant or manner.whispered:
        level_db = min(level_db, rng.uniform(-56, -24))
    shares = [0.03, 0.67, 0.3] if manner.hard else [0.3, 0.55, 0.15]
    layers = rng.choice(3, p=shares if speaks else [0.15, 0.67, 0.18])
    for layer in range(layers):
        # Under speech, mined sounds made models slow to trust a voice, and cost AUC.
        mined = corpus.miner and not speaks and rng.random() < settings.mined_share
        if mined:
            track = mining.hard_negative(rng, corpus)
        elif corpus.wordless and chance(rng, settings.wordless_share / (4 if speaks else 1)):
            track = background.wordless(rng, corpus)
        elif chance(rng, settings.lookalike_share / (2 if speaks else 1)):
            track = background.lookalike(rng, corpus)
        else:
            track = background.interference(rng, corpus)
            if chance(rng, settings.warped_share):
                track = background.warped(rng, track)
        if mined and rng.random() < 0.3:  # as in a library of sound effects
            return Scene(to_int16(levelled(track, rng.uniform(-35, -10))), talk.scores)
        if rng.random() < 0.5:
            track = _placed(rng, corpus, track, 0.6, manner.distant)
        snr = _snr(rng, settings, manner) if speaks else rng.uniform(-6, 10)
        audio = audio + track * np.float32(gain(-snr - 6 * layer))
    if rng.random() < 0.35:
        audio = audio + background.events(rng, corpus) * np.float32(gain(-rng.uniform(10, 35)))
    tone_db = -rng.uniform(4, 30) if manner.distant else -rng.uniform(10, 50)
    if corpus.speech and not layers and level_db < -16 and rng.random() < settings.murmur_share:
        murmur_db = min(rng.uniform(-76, -56) - level_db, -22)
        audio = audio + background.murmur(rng, corpus) * np.float32(gain(murmur_db))
        tone_db = murmur_db + rng.uniform(-15, 8)
    if rng.random() < 0.9:
        audio = audio + background.room_tone(rng, corpus) * np.float32(gain(tone_db))
    telephoned = not manner.coded and chance(rng, settings.telephone_share / 2)
    if manner.coded:
        audio = codecs.coded(rng, audio)
    elif telephoned:
        audio = codecs.telephoned(rng, audio)
    samples = microphone.record(rng, audio, level_db)
    if lossy := chance(rng, settings.lost_packet_share):
        samples = codecs.with_lost_packets(rng, samples)
    if rng.random() < 0.08:  # unmuted part of the way in
        muted = int(rng.integers(20, SCENE_FRAMES // 2))
        samples[: muted * FRAME_SAMPLES] = 0
        talk.scores[:muted] = 0
    if speaks and chance(rng, settings.gated_share):
        spoken = (
            ndimage.maximum_filter1d(talk.scores[:, Column.LABEL], int(log_uniform(rng, 2, 50))) > 0
        )
        samples[~spoken.repeat(FRAME_SAMPLES)] = 0
        talk.scores[~spoken] = 0
    unusual = manner.distant or manner.whispered or manner.shouted or manner.coded or manner.curt
    plain = not (unusual or telephoned or lossy)
    return Scene(samples, talk.scores, plain_in_noise=bool(layers) and plain)


def _lone(rng: Rng, corpus: Corpus, settings: SceneSettings, speaks: bool) -> Scene:
    """Single words, or the like with no words, mostly in a quiet place."""
    word_share = rng.choice([0.6, 1]) * speaks
    talk = lone_sounds(rng, corpus, word_share, 0.25, settings.inflected_share)
    audio = _placed(rng, corpus, talk.audio, 0.25, distant=False)
    if rng.random() < 0.3:  # recorded at 8 kHz
        audio = levelled(filtered(audio, band_curve(log_uniform(rng, 20, 200), 3900)))
    if rng.random() < 0.25:
        audio += background.interference(rng, corpus) * np.float32(gain(-rng.uniform(5, 30)))
    if rng.random() < 0.9:
        audio += background.room_tone(rng, corpus) * np.float32(gain(-rng.uniform(12, 60)))
    if chance(rng, settings.codec_share):
        audio = codecs.coded(rng, audio)
    level_db = microphone.speech_level(rng, settings)
    return Scene(microphone.record(rng, audio, level_db), talk.scores)


def _alone(rng: Rng, corpus: Corpus, speaks: bool) -> Scene:
    """Single words, or one kind of sound that is not speech, with nothing else but faint hiss."""
    talk, kind = Talk.silent(), rng.random()
    if speaks and corpus.speech:
        talk = lone_sounds(rng, corpus, 1, syllable_share=0.1)
        audio = filtered(talk.audio, band_curve(20, 3900 if kind < 0.5 else 7900))
    elif kind < 0.4 and corpus.wordless:
        audio = background.wordless(rng, corpus)
    elif pool := corpus.music if kind > 0.85 else corpus.noise:
        audio = background.continuous(rng, pool, vary=False)
    else:
        audio = background.lookalike(rng, corpus)
    audio = levelled(audio, rng.uniform(-42, -16)) + levelled(white(rng), rng.uniform(-85, -62))
    return Scene(to_int16(audio), talk.scores)


def _on_hold(rng: Rng, corpus: Corpus) -> Scene:
    """Music alone, down a telephone line."""
    audio = codecs.telephoned(rng, background.continuous(rng, corpus.music))
    return Scene(to_int16(levelled(audio, rng.uniform(-40, -14))), Talk.silent().scores)


def _signals(rng: Rng, corpus: Corpus, settings: SceneSettings) -> Scene:
    """Beeps, ringback or a lookalike, alone on a quiet or digitally silent line."""
    if chance(rng, settings.chime_share):  # as low and as short as a syllable
        audio = levelled(synthetic.chimes(rng, highest_hz=450, longest_ring_seconds=0.15))
    elif chance(rng, 5 * settings.lookalike_share):
        audio = background.lookalike(rng, corpus)
    else:
        audio = levelled(synthetic.tones(rng))
    if rng.random() < 0.4:
        audio += background.room_tone(rng, corpus) * np.float32(gain(-rng.uniform(20, 60)))
    level_db = rng.uniform(-40, -8)
    digital = rng.random() < 0.5
    samples = (
        to_int16(levelled(audio, level_db)) if digital else microphone.record(rng, audio, level_db)
    )
    return Scene(samples, Talk.silent().scores)


def _paper(rng: Rng, corpus: Corpus, speaks: bool) -> Scene:
    """kiloVAD's mixture: a quarter clean, a quarter wind at -5 dB, half noise in a room."""
    talk = reading(rng, corpus.speech) if speaks else Talk.silent()
    audio, kind = talk.audio, rng.uniform(0 if speaks else 0.25, 1)
    if kind >= 0.5:
        pool = corpus.music if corpus.music and rng.random() < 0.25 else corpus.noise
        noise = background.continuous(rng, pool, False) if pool else synthetic.room_tone(rng)
        audio = levelled(filtered(audio, np.ones_like(CURVE_HZ), rooms.simulated_room(rng)))
        audio = audio + levelled(noise, -rng.uniform(-10, 10))
    elif kind >= 0.25:
        audio = audio + levelled(synthetic.wind(rng), 5)
    return Scene(to_int16(levelled(audio, rng.uniform(-40, -18))), talk.scores)


def _recording(rng: Rng, corpus: Corpus) -> Scene:
    """Pieces of the user's own audio, changed only in gain."""
    talk, frame = Talk.silent(), 0
    while frame < SCENE_FRAMES:
        piece = corpus.recordings.draw(rng)
        first = int(rng.integers(piece.frames // 2 + 1)) if frame == 0 else 0
        talk.add(piece.audio(first), piece.scores(first), frame)
        frame += piece.frames - first
    audio = talk.audio * np.float32(gain(rng.uniform(-10, 3)))
    return Scene(to_int16(audio), talk.scores)


def mix_scene(corpus: Corpus, settings: SceneSettings, rng: Rng) -> Scene:
    """One scene, decided wholly by ``rng``."""
    speaks = rng.random() >= settings.no_speech_share
    if settings.style == "alone":
        return _alone(rng, corpus, speaks)
    if chance(rng, settings.rehearsal_share):
        return Scene(rehearsal(rng, corpus, speaks), Talk.silent().scores, rehearsed=True)
    if chance(rng, settings.remixed_share) and corpus.recordings:
        return Scene(*adapting.remixed(rng, corpus, speaks, settings.inflected_share))
    if corpus.recordings and (
        rng.random() < settings.recordings_share or (speaks and not corpus.speech)
    ):
        return _recording(rng, corpus)
    if not speaks and chance(rng, settings.signal_share):
        return _signals(rng, corpus, settings)
    if not speaks and corpus.music and chance(rng, settings.telephone_share):
        return _on_hold(rng, corpus)
    if chance(rng, settings.lone_share * (1 if speaks else 2)):
        return _lone(rng, corpus, settings, speaks)
    if settings.style == "paper":
        return _paper(rng, corpus, speaks)
    return _conversation(rng, corpus, settings, speaks)
