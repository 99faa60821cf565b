"""Our module beside the real ``silero_vad``: the same programs, with only the import changed."""

import inspect
import pickle
import subprocess
import sys
from operator import attrgetter

import numpy as np
import pytest
from audio_files import at_rate, decode, frame_f1

from stapes.compat import silero_vad as ours

torch = pytest.importorskip("torch")
real = pytest.importorskip("silero_vad")


@pytest.fixture(scope="module")
def models():
    return {real: real.load_silero_vad(), ours: ours.load_silero_vad()}


@pytest.fixture(scope="module")
def wav(conversation):
    return torch.from_numpy(conversation[:112_100] / np.float32(32768))


def shape_of(value):
    """Everything about a result but its numbers."""
    if isinstance(value, torch.Tensor | np.ndarray):
        return type(value), value.dtype, tuple(value.shape)
    if isinstance(value, dict):
        return {key: shape_of(item) for key, item in value.items()}
    return [shape_of(value[0])] if isinstance(value, list) and value else type(value)


@pytest.mark.parametrize(
    "name",
    [
        *("load_silero_vad", "read_audio", "save_audio", "collect_chunks", "drop_chunks"),
        *("get_speech_timestamps", "get_speech_timestamps_from_probs"),
        *("VADIterator", "VADIterator.__call__", "VADIterator.reset_states"),
    ],
)
def test_signatures_match(name):
    theirs, mine = (
        [(p.name, p.default) for p in inspect.signature(attrgetter(name)(m)).parameters.values()]
        for m in (real, ours)
    )
    assert mine == theirs + [("ignore_below_db", 40)] * (name == "load_silero_vad")


def test_the_inner_module_and_the_version_are_there():
    from stapes.compat.silero_vad import utils_vad

    public = {
        name
        for name, value in vars(real.utils_vad).items()
        if getattr(value, "__module__", "") == real.utils_vad.__name__ and name[0] != "_"
    }
    assert public - set(utils_vad.__all__) == {"Validator"}
    assert all(hasattr(utils_vad, name) for name in utils_vad.__all__)
    assert utils_vad.VADIterator is ours.VADIterator
    assert utils_vad.OnnxWrapper("silero_vad.onnx")(torch.zeros(512), 16_000).shape == (1, 1)
    assert real.__version__.startswith(ours.__version__)


def iterate(vad, model, wav, rate=16_000, **options):
    iterator, size = vad.VADIterator(model, sampling_rate=rate), rate * 32 // 1000
    return list(filter(None, (iterator(chunk, **options) for chunk in wav.split(size)[:-1])))


@pytest.mark.filterwarnings("ignore:Sampling rate is a multiply")
@pytest.mark.parametrize(
    "program",
    [
        lambda vad, model, wav: vad.get_speech_timestamps(wav, model),
        lambda vad, model, wav: vad.get_speech_timestamps(wav[None], model, return_seconds=True),
        lambda vad, model, wav: vad.get_speech_timestamps(wav.numpy()[:0], model),
        lambda vad, model, wav: model(wav[:512], 16_000),
        lambda vad, model, wav: model(wav[:512].clone().requires_grad_(), 16_000).item(),
        lambda vad, model, wav: model(wav[:768].reshape(3, 256), 8_000),
        lambda vad, model, wav: model(wav[:1536], 48_000),
        lambda vad, model, wav: model.audio_forward(wav[:5_000], 16_000),
        lambda vad, model, wav: model.audio_forward(wav[:2_048].reshape(2, -1), 8_000),
        lambda vad, model, wav: vad.load_silero_vad(sequence=True).audio_forward(wav[:999].numpy()),
        lambda vad, model, wav: vad.load_silero_vad(True, 15)(wav[:512], 16_000),
        lambda vad, model, wav: vad.collect_chunks([], wav),
        lambda vad, model, wav: iterate(vad, model, wav[:30_000]),
        lambda vad, model, wav: iterate(vad, model, wav[:30_000], return_seconds=True),
    ],
)
def test_results_have_the_same_shapes(models, wav, program):
    theirs, mine = (shape_of(program(vad, model, wav)) for vad, model in models.items())
    assert mine == theirs


@pytest.mark.filterwarnings("ignore:Sampling rate is a multiply")
@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
def test_timestamps_agree_in_units_and_place(models, conversation, rate):
    wav = torch.from_numpy(at_rate(conversation[:180_000], rate) / np.float32(32768))
    theirs, mine = (
        [(t["start"] / rate, t["end"] / rate) for t in vad.get_speech_timestamps(wav, m, 0.5, rate)]
        for vad, m in models.items()
    )
    assert frame_f1(mine, theirs) > 0.92


@pytest.mark.parametrize("rate", [8_000, 16_000])
def test_live_events_mark_the_speech(conversation, conversation_truth, rate):
    wav = torch.from_numpy(np.pad(at_rate(conversation, rate), (0, rate)) / np.float32(32768))
    # With the margin, the level alone would find speech in so quiet a recording.
    events = iterate(ours, ours.load_silero_vad(ignore_below_db=None), wav, rate)
    times = [sample / rate for event in events for sample in event.values()]
    assert frame_f1(list(zip(times[::2], times[1::2], strict=True)), conversation_truth) > 0.9


@pytest.mark.parametrize(("db", "live"), [(30, True), (50, False)])
def test_only_live_calls_ignore_very_faint_talk(wav, db, live):
    wav = wav / wav.abs().max()
    both = torch.cat([wav, torch.zeros(16_000), wav * 10 ** (-db / 20)])

    def hears_it(events):
        return any(event.get("start", 0) > len(wav) + 16_000 for event in events)

    assert hears_it(iterate(ours, ours.load_silero_vad(), both)) == live
    assert hears_it(ours.get_speech_timestamps(both, ours.load_silero_vad()))
    everything = pickle.loads(pickle.dumps(ours.load_silero_vad(ignore_below_db=None)))
    assert hears_it(iterate(ours, everything, both))


@pytest.mark.parametrize("seconds", [False, True])
@pytest.mark.parametrize("name", ["collect_chunks", "drop_chunks"])
def test_chunks_are_identical(wav, name, seconds):
    times = [(0.50004, 1.00001), (2.3, 4.1)] if seconds else [(5, 1_000), (1_000, 9_999)]
    stamps = [{"start": start, "end": end} for start, end in times]
    theirs, mine = (getattr(vad, name)(stamps, wav, seconds, 16_000) for vad in (real, ours))
    assert torch.equal(mine, theirs)


def random_scores(seed):
    rng = np.random.default_rng(seed)
    runs = np.repeat(rng.choice([0.02, 0.25, 0.6, 0.95], 80), rng.integers(1, 14, 80))
    return runs.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampling_rate": 8_000, "speech_pad_ms": 200},
        {"threshold": 0.7, "neg_threshold": 0.65, "min_speech_duration_ms": 500},
        {"neg_threshold": 0.1, "min_silence_duration_ms": 0, "min_speech_duration_ms": 0},
        {"min_silence_duration_ms": 320, "return_seconds": True, "time_resolution": 2},
        {"step": 3, "speech_pad_ms": 0},
    ],
)
def test_the_same_probabilities_give_the_same_timestamps(options):
    for seed in range(20):
        scores = [*random_scores(seed), *[0.0] * 20]
        theirs, mine = (v.get_speech_timestamps_from_probs(scores, **options) for v in (real, ours))
        assert mine == theirs


class Replay:
    """A model that gives set scores."""

    def __init__(self, scores):
        self.scores = scores

    def reset_states(self):
        self.left = iter(self.scores)

    def __call__(self, chunk, rate):
        return np.float64(next(self.left))


@pytest.mark.parametrize("rate", [8_000, 16_000])
@pytest.mark.parametrize("options", [{}, {"return_seconds": True, "time_resolution": 3}])
def test_the_same_probabilities_give_the_same_live_events(rate, options):
    for seed in range(5):
        scores = random_scores(seed)
        wav = torch.zeros(len(scores) * rate * 32 // 1000)
        theirs, mine = (iterate(vad, Replay(scores), wav, rate, **options) for vad in (real, ours))
        assert mine == theirs


@pytest.mark.parametrize(
    ("options", "first_end"),
    [
        ({}, 20),
        ({"use_max_poss_sil_at_max_speech": False}, 70),
        ({"min_silence_at_max_speech": 500}, 78),
    ],
)
def test_the_maximum_splits_at_the_longest_pause_or_the_last_or_the_lowest_point(
    options, first_end
):
    scores = [0.9] * 20 + [0.2] * 10 + [0.9] * 40 + [0.2] * 5 + [0.9] * 3 + [0.1] + [0.9] * 200
    stamps = ours.get_speech_timestamps_from_probs(
        scores, max_speech_duration_s=3, min_silence_duration_ms=600, speech_pad_ms=0, **options
    )
    assert stamps[0]["end"] // 512 == first_end
    assert stamps[-1]["end"] == len(scores) * 512
    assert max(stamp["end"] - stamp["start"] for stamp in stamps) <= 48_000


def test_the_maximum_holds_with_padding_and_loses_no_speech():
    for seed in range(30):
        scores = np.array(random_scores(seed))
        stamps = ours.get_speech_timestamps_from_probs(
            scores, 16_000, 0.5, 0, 0.7, 400, use_max_poss_sil_at_max_speech=seed % 2
        )
        covered = np.zeros(len(scores) * 512, bool)
        for stamp in stamps:
            assert 0 < stamp["end"] - stamp["start"] <= 11_200
            covered[stamp["start"] : stamp["end"]] = True
        assert covered[np.repeat(scores >= 0.5, 512)].all()


def test_progress_and_the_picture(models, wav):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    heard = {vad: [] for vad in models}
    for vad, model in models.items():
        vad.get_speech_timestamps(wav[:2_000], model, progress_tracking_callback=heard[vad].append)
    assert heard[ours] == pytest.approx(heard[real])
    ours.get_speech_timestamps(wav, models[ours], visualize_probs=True)
    assert pyplot.gca().get_ylabel() == "Probability of speech"
    pyplot.close()


def test_state_carries_over_until_it_is_reset(wav):
    model = pickle.loads(pickle.dumps(ours.load_silero_vad()))
    whole = model.audio_forward(wav[:51_200], 16_000)
    assert whole.min() < 0.1 < 0.9 < whole.max()
    for _ in range(2):
        model.reset_states()
        assert [model(c, 16_000).item() for c in wav[:51_200].split(512)] == whole[0].tolist()


def test_the_iterator_takes_other_chunk_lengths_and_new_thresholds(models, wav):
    expected = iterate(ours, models[ours], wav)
    iterator = ours.VADIterator(models[ours])
    assert list(filter(None, map(iterator, wav.split(320)))) == expected
    assert len(expected) > 2
    iterator.reset_states()
    iterator.threshold = 1
    assert not any(map(iterator, wav.split(512)))


def test_two_channels_are_refused(models, wav):
    with pytest.raises(ValueError, match="one channel"):
        ours.get_speech_timestamps(torch.stack([wav, wav]), models[ours])


def test_saving_and_reading(tmp_path, conversation, wav):
    ours.save_audio(str(tmp_path / "a.wav"), wav)
    samples, rate, codec = decode(tmp_path / "a.wav")
    assert (rate, codec) == (16_000, "pcm_s16le")
    np.testing.assert_array_equal(samples[:, 0], conversation[: len(wav)])
    assert torch.equal(ours.read_audio(tmp_path / "a.wav"), wav)
    assert ours.read_audio(tmp_path / "a.wav", sampling_rate=8_000).shape == (len(wav) // 2,)


def test_torch_is_never_imported(conversation_path):
    code = """
import sys
from stapes.compat.silero_vad import *
wav, model = read_audio(sys.argv[1]), load_silero_vad()
speech = collect_chunks(get_speech_timestamps(wav, model), wav)
print(type(speech).__name__, type(model(wav[:512], 16000)).__name__, "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code, conversation_path], text=True)
    assert output.split() == ["ndarray", "ndarray", "False"]
