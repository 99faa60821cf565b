"""The integer frontends stay close to their float formulas. Errors are in feature codes."""

import numpy as np
import pytest
from reference_float import streaming_features, window_features

from stapes.model_file.features import engine_features
from stapes.model_file.layers import FEATURE_SCALE, Frontend

STREAMING, WINDOW = Frontend(), Frontend("window", 64, 3200, 3200)


def errors(frontend, samples):
    samples = np.rint(samples).clip(-32768, 32767).astype(np.int16)
    formulas = streaming_features if frontend.family == "streaming" else window_features
    return np.abs(engine_features(frontend, samples) - formulas(frontend, samples) / FEATURE_SCALE)


@pytest.mark.parametrize("frontend", [STREAMING, WINDOW], ids=["streaming", "window"])
@pytest.mark.parametrize("gain_db", [-40, 0, 30])
def test_speech_from_very_quiet_to_clipped(frontend, gain_db, conversation):
    found = errors(frontend, conversation * 10 ** (gain_db / 20))
    assert found.mean() < 0.4  # rounding to int8 alone gives 0.25
    assert np.percentile(found, 99) < 2.5


def test_quiet_bands_survive_beside_a_tone_40_db_louder():
    tone = 30_000 * np.sin(2 * np.pi * 1000 * np.arange(32_000) / 16_000)
    noise = np.random.default_rng(0).normal(0, tone.std() / 100, len(tone))
    assert errors(STREAMING, tone + noise)[:, 0, 4 : STREAMING.bands].mean() < 0.75


def test_a_dc_offset_changes_no_streaming_feature(conversation):
    quiet = conversation // 4
    offset = engine_features(STREAMING, quiet + np.int16(8192))
    np.testing.assert_array_equal(offset, engine_features(STREAMING, quiet))


@pytest.mark.parametrize("offset", [8192, 16_384, -20_000])
def test_an_offset_that_makes_steps_loud_costs_little_precision(conversation, offset):
    assert errors(STREAMING, conversation / 2 + offset).mean() < 0.5


def test_ten_seconds_leave_no_trace_in_the_streaming_features(conversation):
    """The integer network can turn one differing code into hundredths of probability."""
    recent = np.resize(conversation, 1_250 * 256)
    loud = np.random.default_rng(0).normal(0, 3_000, 625 * 256).astype(np.int16)
    after_noise = engine_features(STREAMING, np.concatenate([loud, recent]))
    np.testing.assert_array_equal(after_noise[-625:], engine_features(STREAMING, recent)[-625:])


def test_jumps_across_the_whole_range_keep_their_spectrum():
    square = np.where(np.arange(16_000) // 40 % 2, 32767, -32768)
    jagged = square * np.random.default_rng(0).uniform(0.2, 1, len(square))
    assert errors(STREAMING, jagged).mean() < 0.4


@pytest.mark.parametrize("level", [0, 8192, -32768])
def test_a_constant_window_has_no_features(level):
    assert not engine_features(WINDOW, np.full(6400, level, np.int16)).any()
