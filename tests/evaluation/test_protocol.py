import numpy as np
import pytest
from random_models import random_streaming_model, random_window_model
from tools import missing

import stapes
from stapes.errors import StapesError
from stapes.evaluation.detectors import peers
from stapes.evaluation.detectors.interface import Run, RunnableDetector, cold, load_detector
from stapes.evaluation.detectors.settled import SettledRun, settled_scores
from stapes.evaluation.measures.delays import offset_delays_ms, onset_delays_ms
from stapes.evaluation.measures.event_delays import EventRun, event_delays_ms
from stapes.evaluation.measures.segments import SegmentMatch
from stapes.evaluation.protocol import Label, Scores, frame_truth, windows
from stapes.model_file import encode


def score(detector, *blocks):
    run = Run(detector)
    for block in blocks:
        run.push(block)
    return run.finish()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "streaming").write_bytes(encode(random_streaming_model(1)))
    (folder / "window").write_bytes(encode(random_window_model(1)))
    return folder


@pytest.fixture(params=["streaming", "streaming-cold", "window", "silero-cold", *peers.PEERS])
def detector(request, models):
    name = request.param.removesuffix("-cold")
    if name not in peers.PEERS:
        return load_detector(str(models / request.param))
    if name not in peers.installed_peers():
        missing(f"{name} is not installed")
    return load_detector(request.param)


def test_later_audio_never_changes_an_earlier_score(detector, conversation):
    samples = conversation[:64_000]
    cut = 30_000 // detector.feed_samples * detector.feed_samples
    changed = samples.copy()
    changed[cut:] = np.random.default_rng(0).integers(-30_000, 30_000, len(samples) - cut)
    before, after = (score(detector, audio).frames(400) for audio in (samples, changed))
    earlier = np.arange(400) * 160 + 80 < cut
    assert np.array_equal(before[earlier], after[earlier])
    assert not np.array_equal(before, after)


def test_block_boundaries_change_nothing(detector, conversation):
    samples = conversation[:40_001]
    pieces = score(detector, *np.split(samples, [1, 700, 700, 20_011]))
    assert pieces.steps == pytest.approx(score(detector, samples).steps, abs=1e-5)


@pytest.mark.parametrize("name", peers.installed_peers())
def test_a_peer_scores_alike_live_and_in_bulk(name, conversation):
    peer = peers.load_peer(name)
    steps = conversation[:76_800].reshape(-1, peer.step_samples)
    live = list(map(peer.start_live(), steps))
    assert live == pytest.approx(peer.start_bulk()(steps.ravel()), abs=1e-4)
    assert min(live) < 0.5 < max(live)


def test_our_frames_are_what_a_stream_shows_after_each_32_ms(models, conversation):
    stream, newest = stapes.Stream(model=models / "streaming", sample_rate=16_000), []
    for chunk in np.pad(conversation[:40_000], (0, 448)).reshape(-1, 512):
        stream.push(chunk)
        newest.append(stream.probability)
    frames = score(load_detector(str(models / "streaming")), conversation[:40_000]).frames(250)
    assert frames.tolist() == [newest[(frame * 160 + 80) // 512] for frame in range(250)]


def test_a_missing_peer_says_what_to_install(monkeypatch):
    monkeypatch.setattr(peers, "find_spec", lambda module: None)
    with pytest.raises(StapesError, match=r'pip install --no-deps "silero-vad'):
        load_detector("silero")


def test_a_frame_belongs_to_the_span_that_holds_its_centre():
    marks = [(0.005, 0.025, Label.SPEECH), (0.036, 0.046, Label.SPEECH)]
    assert frame_truth(marks, 6, Label.NO_SPEECH).tolist() == [1, 1, 0, 0, 1, 0]
    scores = Scores(np.arange(6, dtype=np.float32), step_samples=256, feed_samples=512)
    assert scores.frames(9).tolist() == [1, 1, 1, 3, 3, 3, 5, 5, 5]


def test_windows_are_complete_and_speech_from_half():
    truth = np.repeat(np.int8([1, 0, 1, 0, -1, 1]), [10, 10, 9, 11, 1, 38])
    labels, scores = windows(truth, np.arange(79, dtype=np.float32))
    assert labels.tolist() == [1, 0, -1]
    assert scores.tolist() == [9.5, 29.5, 49.5]


def test_a_cold_window_is_the_mean_of_seven_fresh_feeds():
    def start():
        return lambda samples: np.cumsum(samples.reshape(-1, 512).sum(axis=1), dtype=np.float32)

    counter = cold(RunnableDetector("counter", start, 512, 512, "fed 32 ms"))
    expected = np.mean([512, 1024, 1536, 2048, 2560, 3072, 3200])
    assert score(counter, np.ones(6400, np.int16)).steps == pytest.approx([expected] * 2)


def test_delays_count_the_wait_for_a_feed():
    truth = np.repeat(np.int8([0, 1, 0, 1, 0]), 10)
    flagged = np.repeat([False, True, False], [12, 13, 25])
    assert onset_delays_ms(truth, flagged, 512) == [20 + 32, None]
    assert offset_delays_ms(truth, flagged, 512) == [50 + 32, 0 + 32]


def test_boundaries_are_those_of_long_pauses_and_never_the_recordings_edges():
    truth = np.repeat(np.int8([1, 0, 1, 0, 1, 0, -1]), [100, 10, 90, 100, 100, 50, 50])
    match = SegmentMatch.of(truth, [(0, 2.05), (2.9, 3.8), (4.7, 5)])
    assert (match.found, match.missed, match.false, match.rejected) == (270, 20, 25, 135)
    assert (match.start_errors_ms.tolist(), match.end_errors_ms.tolist()) == ([100], [50, 200])


@pytest.mark.parametrize("length", [100, 40_001])
def test_settled_scores_are_those_of_probabilities_and_cover_every_frame(length, conversation):
    model = stapes.Model("mine", encode(random_streaming_model(1, settled_steps=4)))
    run = SettledRun(model)
    for block in np.array_split(conversation[:length], 7):
        run.push(block)
    scores = settled_scores(run.finish())
    expected = stapes.probabilities(conversation[:length], 16_000, model=model).values
    assert scores.steps[:-1].tolist() == expected.tolist()
    assert len(scores.frames(-(-length // 160))) == -(-length // 160)


def test_an_events_delay_runs_from_the_label_to_its_return(conversation):
    samples = conversation[:160_000]
    stream = stapes.Stream(sample_rate=16_000)
    pushed = next(n for n, frame in enumerate(samples.reshape(-1, 160), 1) if stream.push(frame))
    truth = np.repeat(np.int8([0, 1]), [pushed - 7, 1007 - pushed])
    run = EventRun(stream.model, 0.5)
    for block in np.array_split(samples, 77):
        run.push(block)
    assert event_delays_ms(run.events, truth, "start")[0] == 70
