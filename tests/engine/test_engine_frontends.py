"""The integer frontends stay close to their float formulas. Errors are in feature codes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import reference_float
import reference_frontend

from stapes import _engine
from stapes.errors import StapesError
from stapes.model_file.features import engine_features
from stapes.model_file.layers import FEATURE_SCALE, Frontend

STREAMING, WINDOW = Frontend(), Frontend("window", 64, 3200, 3200)
FRUGAL = Frontend("frugal", 18, 512, 512)
every_frontend = pytest.mark.parametrize(
    "frontend", [STREAMING, WINDOW, FRUGAL], ids=lambda f: f.name
)
cued_frontends = pytest.mark.parametrize("frontend", [STREAMING, FRUGAL], ids=lambda f: f.name)


def errors(frontend, samples):
    samples = np.rint(samples).clip(-32768, 32767).astype(np.int16)
    formulas = reference_float.features(frontend, samples)
    return np.abs(engine_features(frontend, samples) - formulas / FEATURE_SCALE)


@every_frontend
def test_a_frontend_still_gives_its_stored_features(frontend):
    """Models depend on these bits. Never write the file again: a change is a new frontend."""
    stored = np.load(Path(__file__).with_name("frontend_vectors.npz"))
    np.testing.assert_array_equal(engine_features(frontend, stored["audio"]), stored[frontend.name])


@pytest.mark.parametrize("identity", [3, 255])
def test_an_unknown_frontend_is_refused(identity):
    for sizes in [(19, 256, 512), (18, 512, 512), (64, 3200, 3200)]:
        with pytest.raises(StapesError, match="cannot run"):
            _engine.frontend_size((identity, *sizes))


@cued_frontends
def test_every_number_of_bands_matches_the_reference(frontend, conversation):
    for bands in range(4, 41):
        each, samples = replace(frontend, bands=bands), conversation[20_000:22_048]
        expected = reference_frontend.features(each, samples)
        np.testing.assert_array_equal(engine_features(each, samples), expected)


@every_frontend
@pytest.mark.parametrize("gain_db", [-40, 0, 30])
def test_speech_from_very_quiet_to_clipped(frontend, gain_db, conversation):
    found = errors(frontend, conversation * 10 ** (gain_db / 20))
    assert found.mean() < 0.4  # rounding to int8 alone gives 0.25
    assert np.percentile(found, 99) < 2.5


@cued_frontends
def test_quiet_bands_survive_beside_a_tone_40_db_louder(frontend):
    tone = 30_000 * np.sin(2 * np.pi * 1000 * np.arange(32_000) / 16_000)
    noise = np.random.default_rng(0).normal(0, tone.std() / 100, len(tone))
    assert errors(frontend, tone + noise)[:, 0, 4 : frontend.bands].mean() < 0.75


@cued_frontends
def test_a_dc_offset_changes_no_feature(frontend, conversation):
    quiet = conversation // 4
    offset = engine_features(frontend, quiet + np.int16(8192))
    np.testing.assert_array_equal(offset, engine_features(frontend, quiet))


@pytest.mark.parametrize("offset", [8192, 16_384, -20_000])
@cued_frontends
def test_an_offset_that_makes_steps_loud_costs_little_precision(frontend, conversation, offset):
    assert errors(frontend, conversation / 2 + offset).mean() < 0.5


@cued_frontends
def test_ten_seconds_leave_no_trace_in_the_features(frontend, conversation):
    """The integer network can turn one differing code into hundredths of probability."""
    recent, last = np.resize(conversation, 625 * 512), 160_000 // frontend.step_samples
    loud = np.random.default_rng(0).normal(0, 3_000, 320 * 512).astype(np.int16)
    after_noise = engine_features(frontend, np.concatenate([loud, recent]))
    np.testing.assert_array_equal(after_noise[-last:], engine_features(frontend, recent)[-last:])


@cued_frontends
def test_jumps_across_the_whole_range_keep_their_spectrum(frontend):
    square = np.where(np.arange(16_000) // 40 % 2, 32767, -32768)
    jagged = square * np.random.default_rng(0).uniform(0.2, 1, len(square))
    assert errors(frontend, jagged).mean() < 0.4


@cued_frontends
def test_rumble_far_louder_than_speech_leaves_the_upper_bands_alone(frontend, conversation):
    quiet = conversation // 8
    rumble = (12_000 * np.sin(2 * np.pi * 43 * np.arange(len(quiet)) / 16_000)).astype(np.int16)
    clean, found = (
        engine_features(frontend, x)[:, 0, 4 : frontend.bands].astype(int)
        for x in (quiet, quiet + rumble)
    )
    shift = found - clean  # the mean of all bands rises, which lowers each alike
    assert np.abs(shift - shift.mean(axis=1, keepdims=True)).mean() < 1


def test_the_frugal_frontend_hears_an_onset_at_the_very_end_of_its_frame():
    samples = np.random.default_rng(0).normal(0, 30, 4 * 512)
    samples[-32:] += 1000 * np.sin(2 * np.pi * 1000 * np.arange(32) / 16_000)
    onsets = engine_features(FRUGAL, samples.astype(np.int16))[:, 0, FRUGAL.bands + 15]
    assert np.abs(onsets[:-1]).max() < 16
    assert onsets[-1] > 64


@pytest.mark.parametrize(("hz", "band"), [(1000, 7), (6000, 17), (7500, 17)])
def test_a_tone_is_loudest_in_its_frugal_band(hz, band):
    tone = 3000 * np.sin(2 * np.pi * hz * np.arange(4096) / 16_000)
    assert engine_features(FRUGAL, tone.astype(np.int16))[-1, 0, :18].argmax() == band


@pytest.mark.parametrize("level", [0, 8192, -32768])
def test_a_constant_window_has_no_features(level):
    assert not engine_features(WINDOW, np.full(6400, level, np.int16)).any()
