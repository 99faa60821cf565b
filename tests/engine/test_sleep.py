"""Sleep skips a steady room, and wakes for speech."""

import copy

import numpy as np
import pytest
from random_models import random_frugal_model, random_streaming_model

import stapes
from stapes.audio import read_mono
from stapes.errors import StapesError
from stapes.model import shipped_models
from stapes.model_file import encode
from stapes.scoring import Scorer

RATE = 16_000
MODELS = [name for name in shipped_models() if not name.startswith("kilo")]


def hiss(seconds, rms=30, seed=0):
    return np.random.default_rng(seed).normal(0, rms, round(seconds * RATE))


def hum(seconds, hertz=50.02, harmonics=6, rms=300):
    turns = hertz * np.arange(round(seconds * RATE)) / RATE
    wave = sum(np.sin(2 * np.pi * n * turns) / n for n in range(1, harmonics + 1))
    return rms * wave / wave.std() + hiss(seconds, 10)


def rumble(seconds):
    spectrum = np.fft.rfft(hiss(seconds))
    wave = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)), 30 * seconds))
    return 100 * wave / wave.std()


ROOMS = {
    "silence": lambda seconds: hiss(seconds, 0),
    "dither": lambda seconds: hiss(seconds, 0.5),
    "hiss": hiss,
    "loud hiss with an offset": lambda seconds: hiss(seconds, 1000) + 8000,
    "rumble": rumble,
    "hum": hum,
    "buzz": lambda seconds: hum(seconds, 59.97, 25),
}


def pcm(wave):
    return np.rint(wave).clip(-32768, 32767).astype(np.int16)


def naps(samples, model="tiny", rate=RATE):
    """Each step's live probability, and whether the stream was asleep after it."""
    stream = stapes.Stream(model, rate, sleep=True)
    step = stream.model.step_samples * rate // RATE
    found = []
    for block in samples[: len(samples) // step * step].reshape(-1, step):
        stream.push(block)
        found.append((stream.probability, stream.asleep))
    values, asleep = zip(*found, strict=True)
    return np.array(values), np.array(asleep)


def share_kept(awake, asleep):
    shared = sum(max(0, min(a.end, b.end) - max(a.start, b.start)) for a in awake for b in asleep)
    return shared / sum(segment.duration for segment in awake)


@pytest.fixture(scope="module")
def words(data_folder):
    """Each with an RMS of 1 in its loudest quarter of a second."""
    clips = (read_mono(path).astype(float) for path in sorted(data_folder.glob("words/*.[fow]*")))
    return [clip / np.convolve(clip**2, np.ones(4000) / 4000).max() ** 0.5 for clip in clips]


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("model", MODELS)
def test_it_sleeps_in_a_steady_room(model, room):
    _, asleep = naps(pcm(ROOMS[room](40)), model)
    assert not asleep[:100].any()
    assert asleep[len(asleep) // 8 :].mean() > 0.85


@pytest.mark.parametrize(
    ("room", "rms", "far"),
    [("silence", 30, False), ("hiss", 100, False), ("hiss", 200, True), ("hum", 150, False)],
)
def test_it_finds_soft_and_far_words_after_long_quiet(room, rms, far, words, data_folder):
    hall = read_mono(data_folder / "rooms/hall.flac").astype(float)[:6000]
    sound = ROOMS[room](16 * len(words) + 16)
    for index, word in enumerate(words, 1):
        heard = np.convolve(word, hall / np.linalg.norm(hall)) if far else word
        sound[16 * RATE * index + 97 * index :][: len(heard)] += rms * heard
    samples = pcm(sound)
    awake, asleep = (stapes.detect(samples, RATE, model="tiny", sleep=on) for on in (False, True))
    _, napping = naps(samples)
    assert napping.mean() > 0.4
    assert len(awake) >= len(words) // 3
    for start, end in awake:
        assert not napping[round((start + 0.2) * RATE / 512) : round(end * RATE / 512)].any()
    # Words this soft lie near the threshold, where any other history of hiss flips some.
    assert share_kept(awake, asleep) > 0.6


def test_it_keeps_ordinary_words_after_long_quiet(words):
    sound = hiss(16 * len(words) + 16, 3)
    for index, word in enumerate(words, 1):
        sound[16 * RATE * index + 53 * index :][: len(word)] += 1000 * word
    awake, asleep = (
        stapes.detect(pcm(sound), RATE, model="tiny", sleep=on, min_evidence=0)
        for on in (False, True)
    )
    found = [{round(segment.end / 16) for segment in each} for each in (awake, asleep)]
    assert len(found[0]) >= 8
    assert len(found[0] - found[1]) <= 1
    assert share_kept(awake, asleep) > 0.92


@pytest.mark.parametrize(("before", "after"), [(10, 300), (300, 10)])
def test_it_follows_a_floor_that_steps(before, after, words):
    sound = np.concatenate([hiss(10, before), hiss(20, after, seed=1)])
    sound[25 * RATE :][: len(words[0])] += 5 * after * words[0]
    _, asleep = naps(pcm(sound))
    during = np.arange(len(asleep)) * 512 / RATE
    assert asleep[(during > 8) & (during < 10)].any()
    assert not asleep[(during > 10) & (during < 11)].all()
    assert asleep[(during > 18) & (during < 25)].mean() > 0.8
    assert not asleep[(during > 25.6) & (during < 26)].any()


def test_it_wakes_now_and_then_while_the_floor_fades_in():
    """Else the frontend would meet the next word with a floor that is long out of date."""
    tone = np.sin(2 * np.pi * 430 * np.arange(60 * RATE) / RATE)
    _, asleep = naps(pcm(tone * np.geomspace(100, 3000, len(tone))))
    assert np.sum(asleep[:-1] & ~asleep[1:]) >= 5
    assert asleep.mean() > 0.7


@pytest.fixture(scope="module")
def restless():
    """Hum, with bursts up to full scale that start anywhere in a step."""
    sound = hum(40)
    for index, rms in enumerate([100, 1000, 30_000, 300]):
        sound[(7 + 8 * index) * RATE + 131 * index :][:900] += hiss(1, rms, index)[:900]
    return pcm(sound)


@pytest.fixture(scope="module", params=["frugal", "frugal at 8 kHz", "streaming"])
def unsure(request, tmp_path_factory):
    """A random model that never hears speech, though its scores vary, and a rate for it."""
    model = (random_streaming_model if request.param == "streaming" else random_frugal_model)(3)
    last = model.layers[-1]
    last.shift[:] += 1
    last.bias[:] = -75 * 256 * 2.0**last.shift / last.multiplier
    path = tmp_path_factory.mktemp("models") / "unsure.stapes"
    path.write_bytes(encode(model))
    return path, 8000 if "8" in request.param else RATE


def test_the_network_hears_the_whole_step_that_wakes_it(unsure, restless):
    """It scores as one that never sleeps does, if that is told of the skipped steps as gaps."""
    model, rate = unsure
    samples = restless[:: RATE // rate].copy()
    values, asleep = naps(samples, model, rate)
    skipped = np.r_[False, asleep[:-1] & asleep[1:]]
    woke = np.r_[False, asleep[:-1] & ~asleep[1:]]
    assert woke.sum() >= 4
    assert len(set(values[woke])) > 1
    assert (values[skipped] == 22 / 65536).all()
    plain = Scorer(model, sample_rate=rate)
    for index, block in enumerate(samples.reshape(len(values), -1)):
        if woke[index]:
            plain.pause(lost_samples=1)
        if not skipped[index]:
            assert plain.push(block) == values[index]


def test_chunks_copies_and_a_reset_change_nothing(unsure, restless):
    model, rate = unsure
    samples = restless[:: RATE // rate].copy()
    expected, _ = naps(samples, model, rate)
    scorer = Scorer(model, sample_rate=rate, sleep=True)
    np.testing.assert_array_equal(scorer.push(samples), expected)
    scorer.reset()
    cuts = np.sort(np.random.default_rng(0).integers(len(samples), size=3000))
    found = []
    for index, chunk in enumerate(np.split(samples, cuts)):
        scorer = (
            copy.deepcopy(scorer, {id(scorer.model): scorer.model}) if index % 99 == 0 else scorer
        )
        found.append(scorer.push(chunk))
    np.testing.assert_array_equal(np.concatenate(found), expected)


def test_it_can_be_turned_off_in_the_middle_of_a_step():
    stream = stapes.Stream("tiny", RATE, sleep=True)
    stream.push(pcm(hum(10))[:-100])
    assert stream.asleep
    stream.configure(sleep=False)
    for block in pcm(hum(10)).reshape(-1, 1000):
        stream.push(block)
        assert not stream.asleep
    stream.configure(sleep=True)
    stream.push(pcm(hum(10)))
    assert stream.asleep


def test_talk_on_one_channel_wakes_it(conversation):
    frames = np.column_stack([pcm(hum(14))] * 2)
    stream = stapes.Stream("tiny", RATE, sleep=True)
    assert stream.push(frames[: 10 * RATE]) == []
    assert stream.asleep
    frames[10 * RATE :, 1] = conversation[: 4 * RATE]
    assert stream.push(frames[10 * RATE :])[0].kind == "start"


def test_a_loud_talker_is_forgotten_during_sleep(conversation):
    sound = hiss(80, 3)
    talk = conversation[: 10 * RATE] / conversation.std()
    sound[: 10 * RATE] += 6000 * talk
    sound[70 * RATE :] += 100 * talk
    found = stapes.detect(pcm(sound), RATE, model="tiny", sleep=True, ignore_below_db=20)
    assert found[-1].start > 70


def test_what_cannot_sleep_is_refused():
    with pytest.raises(StapesError, match="sleep needs a streaming model"):
        stapes.Stream("kilo-2k", RATE, sleep=True)
    with pytest.raises(StapesError, match="sleep must be True or False"):
        stapes.Stream("tiny", RATE, sleep="no")
