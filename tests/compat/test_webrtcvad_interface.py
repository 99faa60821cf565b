"""Our module beside the real ``webrtcvad``."""

import inspect

import numpy as np
import pytest
from audio_files import at_rate, frame_f1

from stapes.compat import webrtcvad as ours

real = pytest.importorskip("webrtcvad")


def speech_frames(module, samples, rate=16_000, milliseconds=30, mode=None):
    vad, data, size = module.Vad(mode), samples.tobytes(), 2 * rate * milliseconds // 1000
    answers = [vad.is_speech(data[at : at + size], rate) for at in range(0, len(data) - size, size)]
    assert {type(answer) for answer in answers} == {bool}
    return [
        (i * milliseconds / 1000, (i + 1) * milliseconds / 1000) for i in np.flatnonzero(answers)
    ]


def test_signatures_match():
    def signatures(module):
        vad = module.Vad
        functions = (vad, vad.set_mode, vad.is_speech, module.valid_rate_and_frame_length)
        return [
            [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
            for f in functions
        ]

    assert signatures(ours) == signatures(real)


def test_the_same_frames_are_valid():
    for rate in (0, 8_000, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000):
        for length in range(0, 3_000, 10):
            expected = real.valid_rate_and_frame_length(rate, length)
            assert ours.valid_rate_and_frame_length(rate, length) is expected


@pytest.mark.parametrize("rate", [8_000, 16_000, 32_000, 48_000])
@pytest.mark.parametrize("milliseconds", [10, 20, 30])
def test_every_frame_size_finds_the_speech(conversation, conversation_truth, rate, milliseconds):
    found = speech_frames(ours, at_rate(conversation, rate), rate, milliseconds, mode=2)
    assert frame_f1(found, conversation_truth) > 0.9


def test_in_noise_every_mode_beats_webrtc_and_higher_ones_pass_less(
    conversation, conversation_truth, clips
):
    noisy = conversation // 2 + np.resize(clips("noise/dishes*")[0], len(conversation)) // 3
    counts = []
    for mode in range(4):
        theirs, mine = (speech_frames(module, noisy, mode=mode) for module in (real, ours))
        assert frame_f1(mine, conversation_truth) > frame_f1(theirs, conversation_truth)
        counts.append(len(mine))
    assert all(np.diff(counts) < 0)


@pytest.mark.parametrize("module", [real, ours], ids=["real", "ours"])
def test_the_same_calls_pass_and_fail(module):
    vad = module.Vad()
    assert vad.is_speech(bytearray(640), 16_000, 160) is False
    assert vad.is_speech(bytes(321), 16_000) is False
    with pytest.raises(ValueError, match="mode"):
        vad.set_mode(4)
    with pytest.raises(TypeError):
        vad.set_mode(1.0)
    with pytest.raises(IndexError):
        vad.is_speech(bytes(320), 16_000, 320)
    for size, rate in ((100, 16_000), (882, 44_100)):
        with pytest.raises(Exception, match="frame"):
            vad.is_speech(bytes(size), rate)


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
@pytest.mark.parametrize("level", [10, 100, 3_000])
def test_a_new_vad_does_not_take_hiss_for_speech(rate, level):
    for seed in range(10):
        hiss = np.random.default_rng(seed).normal(0, level, rate // 4).astype(np.int16)
        assert speech_frames(ours, hiss, rate, 10, mode=0) == []


def test_bytes_and_other_buffers_get_the_same_answers(conversation):
    frames, vads = conversation[:64_000].reshape(-1, 320), [ours.Vad(1), ours.Vad(1)]
    expected = [vads[0].is_speech(frame, 16_000) for frame in frames]
    assert [vads[1].is_speech(frame.tobytes(), 16_000) for frame in frames] == expected
    assert set(expected) == {False, True}
    with pytest.raises(ours.Error):
        vads[1].is_speech(frames[0].tobytes(), 48_000)


def test_floats_are_not_read_as_pcm():
    with pytest.raises(ours.Error, match="16-bit"):
        ours.Vad().is_speech(np.zeros(160, np.float32), 16_000)
