"""Calls in which faint talk should start no turn, and calls in which a faint user should."""

import numpy as np
import scipy

from benchmarks.voice_agents.calls import Call, CallSet
from stapes.degradations import at_level, rounded
from stapes.degradations.acoustics import distant_response
from stapes.model_file.layers import SAMPLE_RATE

CALLS = 6
USER_DBFS = -26
OTHERS_SECONDS = 15
PAUSE_SECONDS = 2


def faint_sets(speech: CallSet) -> list[CallSet]:
    """Each call has a user's talk, a pause and other talk. Its one turn is the other talk."""
    clips = [call.samples[: round(call.turns[-1][1] * SAMPLE_RATE)] for call in speech.calls]
    users, talk = clips[:CALLS], np.hstack([at_level(clip, 0) for clip in clips[CALLS:]])
    distant = scipy.signal.oaconvolve(talk, distant_response())
    length = OTHERS_SECONDS * SAMPLE_RATE

    def made(name: str, others: np.ndarray, dbfs: float, alone: bool = False) -> CallSet:
        calls = []
        for number, user in enumerate(users):
            first = np.pad(
                at_level(user, USER_DBFS) * (not alone), (0, PAUSE_SECONDS * SAMPLE_RATE)
            )
            both = np.r_[first, at_level(others[number * length :][:length], dbfs)]
            dither = np.random.default_rng(number).normal(0, 0.4, len(both))
            turn = len(first) / SAMPLE_RATE, len(both) / SAMPLE_RATE
            calls.append(Call(rounded(both + dither), [turn]))
        return CallSet(name, "speech", calls)

    return [
        made("Echo residue, after the user", distant, -76),
        made("Echo residue, alone", distant, -76, alone=True),
        made("Television, 35 dB under the user", distant, USER_DBFS - 35),
        made("Television, 20 dB under the user", distant, USER_DBFS - 20),
        made("The user, 15 dB quieter", talk, USER_DBFS - 15),
        made("The user, alone at -55 dBFS", distant, -55, alone=True),
    ]
