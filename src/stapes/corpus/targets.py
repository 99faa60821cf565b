"""What a network is taught to output for a scene."""

import numpy as np
from scipy import ndimage

from stapes.audio.samples import to_float32
from stapes.corpus.labellers import at_labelling_level, close_pauses, firered_scores, silero_scores
from stapes.corpus.scenes import Scene
from stapes.corpus.settings import TargetSettings
from stapes.corpus.signals import Audio
from stapes.labels.grid import FRAME_SAMPLES
from stapes.model_file.layers import Frontend

_PAUSE_FRAMES = (30, 70, 140)
_STREAMING_SPAN = 512
"""A streaming output describes the newest 32 ms."""


def soft_target(scene: Scene, weights: TargetSettings) -> Audio:
    """The target of each frame. People count short pauses as speech, so it sags through them."""
    silero, firered, labels = scene.scores.T
    if not labels.any():
        return np.zeros(len(labels), np.float32)
    closed = np.mean([close_pauses(labels > 0.5, frames) for frames in _PAUSE_FRAMES], axis=0)
    target = weights.silero * silero + weights.firered * firered + weights.labels * labels
    target += weights.closed_pauses * closed
    if weights.silero_on_mixture:
        target += weights.silero_on_mixture * silero_scores(to_float32(scene.samples))
    if weights.firered_on_mixture:
        target += weights.firered_on_mixture * firered_scores(to_float32(scene.samples))
    if weights.silero_in_noise:
        heard = (
            silero_scores(at_labelling_level(to_float32(scene.samples)))
            if scene.plain_in_noise
            else silero
        )
        # Where Silero takes the noise for speech, it has nothing to teach.
        near_speech = ndimage.maximum_filter1d(closed, 21) > 0
        target += weights.silero_in_noise * heard * near_speech
    return np.asarray(target / sum(weights.model_dump().values()), np.float32)


def per_step(values: Audio, frontend: Frontend) -> Audio:
    """The mean of frame values over the audio that each of the frontend's steps describes."""
    span = _STREAMING_SPAN if frontend.family == "streaming" else frontend.step_samples
    edges = np.arange(len(values) + 1) * FRAME_SAMPLES
    integral = np.r_[0, np.cumsum(values, dtype=np.float64)] * FRAME_SAMPLES
    ends = np.arange(frontend.step_samples, edges[-1] + 1, frontend.step_samples)
    starts = np.maximum(ends - span, 0)
    totals = np.interp(ends, edges, integral) - np.interp(starts, edges, integral)
    return np.asarray(totals / (ends - starts), np.float32)
