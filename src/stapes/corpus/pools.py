"""The clips that scenes draw from, screened and split into training and validation."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
from scipy.ndimage import maximum_filter1d

from stapes.corpus.labellers import LABELLERS, Column, close_pauses
from stapes.corpus.readers import list_clips
from stapes.corpus.settings import DataSettings
from stapes.corpus.signals import SCENE_FRAMES, Rng
from stapes.corpus.store import Role, StoredClip, store_clips
from stapes.errors import StapesError
from stapes.labels.grid import runs
from stapes.model import Model

_HOLDS_SPEECH = 0.98
"""Noise or music is left out if both labellers are this sure of speech for 300 ms, unless its
category says what it is: the sounds that fool the labellers are the hardest that we have."""
_WORD_FRAMES = range(13, 81)
_PAUSE_FRAMES = 18
"""The least on each side of a word."""
_SURE = 0.8
"""Amid talk, a short sound is a word only if both labellers are this sure: it may be a breath."""


class Pool:
    """Weighted draws. A source counts by the square root of its size, so that none dominates."""

    def __init__(
        self,
        clips: Sequence[StoredClip],
        role: Role,
        by_language: bool = False,
        emphasis: Mapping[str, float] | None = None,
    ) -> None:
        """``emphasis`` multiplies the weight of clips whose ``source/category`` fits a pattern."""
        self.clips = clips
        weights = np.sqrt([float(clip.frames) for clip in clips])
        if role in ("noise", "music"):
            weights *= [1 + 4 * clip.speechlike for clip in clips]
        groups = [clip.clip.language if by_language else clip.clip.source for clip in clips]
        totals: Counter[str | None] = Counter()
        for group, weight in zip(groups, weights, strict=True):
            totals[group] += weight
        weights /= [totals[group] ** (1 if by_language else 0.5) for group in groups]
        names = [f"{clip.clip.source}/{clip.clip.category or ''}".lower() for clip in clips]
        for pattern, factor in (emphasis or {}).items():
            weights[[fnmatchcase(name, pattern.lower()) for name in names]] *= factor
        self.cumulative = np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(self.clips)

    def draw(self, rng: Rng) -> StoredClip:
        position = rng.random() * self.cumulative[-1]
        return self.clips[int(np.searchsorted(self.cumulative, position))]


@dataclass(frozen=True)
class Corpus:
    """One side of the split."""

    speech: Pool
    noise: Pool
    music: Pool
    wordless: Pool
    rooms: Pool
    recordings: Pool
    miner: Model | None = None
    """The model whose false alarms the scenes seek out."""

    @cached_property
    def words(self) -> Pool:
        """Wherever a word or so stands between pauses, in a clip of its own or amid talk."""
        return Pool([word for clip in self.speech.clips for word in _words(clip)], "speech")

    @cached_property
    def recorded_talk(self) -> Pool:
        """The pieces of the recordings in which somebody speaks."""
        pieces = self.recordings.clips
        return Pool([c for c in pieces if c.scores()[:, Column.LABEL].sum() >= 20], "recordings")

    @cached_property
    def recorded_noise(self) -> Pool:
        """The stretches of the recordings that are well clear of speech."""
        stretches = [
            replace(piece, first_frame=piece.first_frame + first, frames=last - first)
            for piece in self.recordings.clips
            for first, last in runs(maximum_filter1d(piece.scores()[:, Column.LABEL], 61) == 0)
            if last - first >= 100
        ]
        return Pool(stretches, "recordings")

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.miner.data if self.miner else b"")
        for role in get_args(Role):
            digest.update(getattr(self, role).cumulative.tobytes())
            for stored in getattr(self, role).clips:
                digest.update(repr((stored.shard.name, stored.first_frame, stored.frames)).encode())
        return digest.hexdigest()


def _words(clip: StoredClip) -> Iterator[StoredClip]:
    """Each with a little of the pauses around it."""
    scores = clip.scores()
    phrases = runs(close_pauses(scores[:, Column.LABEL] > 0, _PAUSE_FRAMES)).tolist()
    for start, end in phrases:
        sure = len(phrases) == 1 or scores[start:end, LABELLERS].max(axis=0).min() >= _SURE
        if sure and end - start in _WORD_FRAMES:
            margin = 30 if len(phrases) == 1 else _PAUSE_FRAMES - 6
            first, last = max(0, start - margin), min(end + margin, clip.frames)
            yield replace(clip, first_frame=clip.first_frame + first, frames=last - first)


def _group(stored: StoredClip, role: Role) -> str | None:
    """What is held out as one: a speaker, or the numbered takes of one sound."""
    clip = stored.clip
    if role == "speech" or (role == "wordless" and clip.speaker):
        return None if clip.speaker is None else f"{clip.source}/{clip.speaker}"
    return f"{clip.source}/{re.sub(r'([-_][A-Z]|[-_]?[0-9]{1,2})$', '', clip.path.stem)}"


def _split(
    clips: list[StoredClip], role: Role, data: DataSettings
) -> tuple[list[StoredClip], list[StoredClip]]:
    if role == "recordings":
        return _split_in_time(clips, data.validation_share)
    groups = [_group(clip, role) for clip in clips]
    if role == "speech" and not any(groups):
        groups = [f"{stored.clip.source}/{stored.clip.path.name}" for stored in clips]
    # A hash, not a shuffle: a group stays on its side when folders are added.
    rank = {
        group: int.from_bytes(hashlib.sha256(ascii(group).encode()).digest()[:4]) / 2**32
        for group in groups
        if group
    }
    if len(rank) < 2:
        if role == "speech" and clips:
            raise StapesError("validation holds out whole speakers: give at least two")
        return clips, clips
    order = sorted(rank, key=rank.__getitem__)
    count = sum(value < data.validation_share for value in rank.values())
    held = set(order[: min(max(count, 1), len(order) - 1)])
    return (
        [clip for clip, group in zip(clips, groups, strict=True) if group not in held],
        [clip for clip, group in zip(clips, groups, strict=True) if group in held],
    )


def _split_in_time(
    clips: list[StoredClip], share: float
) -> tuple[list[StoredClip], list[StoredClip]]:
    """Recordings may be few and long, so they are cut into scenes and those are dealt out."""
    pieces = [
        StoredClip(c.clip, c.shard, c.first_frame + at, min(SCENE_FRAMES, c.frames - at), 0, 0.0)
        for c in clips
        for at in range(0, c.frames, SCENE_FRAMES)
    ]
    if len(pieces) == 1:
        raise StapesError("the recordings are too short to hold any out: give more than 8 seconds")
    every = max(2, round(1 / share))
    return [piece for at, piece in enumerate(pieces) if at % every != 1], pieces[1::every]


def load_corpus(data: DataSettings, cache: Path, jobs: int) -> tuple[Corpus, Corpus]:
    """The training side and the validation side."""
    sides: tuple[dict[str, Pool], dict[str, Pool]] = ({}, {})
    for role in get_args(Role):
        folders = getattr(data, role)
        listed = [list(list_clips(folder, data.unknown_speakers)) for folder in folders]
        named = data.speech_labels if role == "recordings" else ()
        clips = [clip for group in listed for clip in store_clips(group, role, cache, jobs, named)]
        if folders and not clips:
            raise StapesError(f"no clip in the {role} folders can be read")
        if role == "speech":
            clips = [clip for clip in clips if clip.speech_frames >= 10]
        elif role in ("noise", "music", "wordless"):
            clips = [
                stored
                for stored in clips
                if stored.speechlike < _HOLDS_SPEECH
                or (data.trust_categories and stored.clip.category)
            ]
        if folders and not clips:
            found = "no speech" if role == "speech" else "speech in every clip"
            raise StapesError(f"the labellers hear {found} in the {role} folders")
        for side, part in zip(sides, _split(clips, role, data), strict=True):
            side[role] = Pool(
                part, role, role == "speech" and data.balance_languages, data.emphasis
            )
    if not data.speech and not data.recordings:
        raise StapesError("there is nothing to learn from: give a folder of speech or recordings")
    return Corpus(**sides[0], miner=None), Corpus(**sides[1], miner=None)
