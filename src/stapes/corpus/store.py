"""Clips decoded and labelled once, in shards on disk, and read back a piece at a time."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from stapes.audio import read_mono
from stapes.audio.samples import to_float32
from stapes.corpus.clips import Clip
from stapes.corpus.labellers import LABELLERS, Column, label
from stapes.corpus.signals import Audio
from stapes.corpus.workers import run_all
from stapes.errors import StapesError, describe
from stapes.escaping import printable
from stapes.labels.grid import FRAME_SAMPLES, on_grid
from stapes.labels.reading import find_labels, read_labels

Role = Literal["speech", "noise", "music", "wordless", "rooms", "recordings"]

_VERSION = 1
_SHARD_CLIPS = 64


@dataclass(frozen=True, slots=True)
class StoredClip:
    """Where one clip lies in its shard. ``speechlike`` is near 1 if both labellers hear speech."""

    clip: Clip
    shard: Path
    first_frame: int
    frames: int
    speech_frames: int
    speechlike: float

    def audio(self, first: int = 0, frames: int | None = None) -> Audio:
        samples = self._read(".audio", "<i2", FRAME_SAMPLES, first, frames)
        return samples * np.float32(1 / 32768)

    def scores(self, first: int = 0, frames: int | None = None) -> Audio:
        """The columns of :func:`stapes.corpus.labellers.label`."""
        return self._read(".scores", "<f2", 3, first, frames).reshape(-1, 3)

    def _read(self, suffix: str, dtype: str, width: int, first: int, frames: int | None) -> Audio:
        count = self.frames - first if frames is None else min(frames, self.frames - first)
        offset = (self.first_frame + first) * width * 2
        values = np.fromfile(f"{self.shard}{suffix}", dtype, count * width, offset=offset)
        return values.astype(np.float32)


def _own_labels(clip: Clip, role: Role) -> Path | None:
    return find_labels(clip.path) if role == "recordings" else None


def _scores(clip: Clip, role: Role, speech_labels: Sequence[str], audio: Audio) -> Audio:
    scores = np.zeros((len(audio) // FRAME_SAMPLES, 3), np.float32)
    if labels := _own_labels(clip, role):
        scores[on_grid(read_labels(labels, speech_labels), len(scores))] = 1
        return scores
    known = role == "rooms" or (role == "wordless" and clip.category)
    return scores if known else label(audio)


def _write_shard(
    role: Role, speech_labels: Sequence[str], job: tuple[Path, Sequence[Clip]]
) -> None:
    """The index is written last, so a shard that has one is whole."""
    shard, clips = job
    rows: list[tuple[float, float, float]] = []
    faults: list[str] = []
    with (
        shard.with_suffix(".audio").open("wb") as audio_file,
        shard.with_suffix(".scores").open("wb") as scores_file,
    ):
        for clip in clips:
            try:
                samples = read_mono(clip.path)
            except (StapesError, OSError) as error:
                faults.append(describe(error))
                rows.append((0, 0, 0))
                continue
            samples = np.pad(
                samples, (0, -len(samples) % FRAME_SAMPLES if len(samples) else FRAME_SAMPLES)
            )
            scores = _scores(clip, role, speech_labels, to_float32(samples))
            samples.astype("<i2").tofile(audio_file)
            scores.astype("<f2").tofile(scores_file)
            agreed = ndimage.uniform_filter1d(scores[:, LABELLERS].min(axis=1), 30, mode="constant")
            rows.append((len(scores), scores[:, Column.LABEL].sum(), agreed.max()))
    shard.with_suffix(".faults").write_text(json.dumps(faults))
    np.save(shard.with_suffix(".part.npy"), np.array(rows, np.float64))
    shard.with_suffix(".part.npy").replace(shard.with_suffix(".npy"))


def _shards(
    clips: Sequence[Clip], role: Role, speech_labels: Sequence[str], cache: Path
) -> Iterator[tuple[Path, list[Clip]]]:
    for first in range(0, len(clips), _SHARD_CLIPS):
        group = list(clips[first : first + _SHARD_CLIPS])
        digest = hashlib.sha256(" ".join([str(_VERSION), role, *map(repr, speech_labels)]).encode())
        for clip in group:
            for path in filter(None, (clip.path, _own_labels(clip, role))):
                status = path.stat() if path.exists() else path.lstat()
                digest.update(repr((path.resolve(), status.st_size, status.st_mtime_ns)).encode())
        yield cache / digest.hexdigest()[:24], group


def store_clips(
    clips: Sequence[Clip], role: Role, cache: Path, jobs: int, speech_labels: Sequence[str] = ()
) -> list[StoredClip]:
    """Only the clips that ``cache`` lacks are decoded and labelled.

    One that cannot be read is named on standard error, on every run, and left out.
    """
    cache.mkdir(parents=True, exist_ok=True)
    shards = list(_shards(clips, role, speech_labels, cache))
    missing = [job for job in shards if not job[0].with_suffix(".npy").exists()]
    run_all(partial(_write_shard, role, speech_labels), missing, jobs, f"Labelling {role}")
    stored = []
    for shard, group in shards:
        first = 0
        index = np.load(shard.with_suffix(".npy")).tolist()
        for clip, (frames, speech, speechlike) in zip(group, index, strict=True):
            if frames:
                stored.append(StoredClip(clip, shard, first, int(frames), int(speech), speechlike))
            first += int(frames)
        if not all(frames for frames, *_ in index):
            for fault in json.loads(shard.with_suffix(".faults").read_text()):
                print(printable(f"left out: {fault}"), file=sys.stderr)
    return stored
