"""Labelling, the split, and the scenes that training hears."""

import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
from pydantic import ValidationError

from stapes.corpus import background, codecs, store, synthetic, voices
from stapes.corpus.labellers import close_pauses, hysteresis, label
from stapes.corpus.pools import Pool, load_corpus
from stapes.corpus.rooms import any_room, simulated_room
from stapes.corpus.scenes import Scene, mix_scene
from stapes.corpus.settings import DataSettings, SceneSettings, TargetSettings
from stapes.corpus.signals import SCENE_FRAMES, SCENE_SAMPLES, frame_power
from stapes.corpus.talk import conversation as mix_talk
from stapes.corpus.talk import words
from stapes.corpus.targets import per_step, soft_target
from stapes.errors import StapesError
from stapes.labels.grid import runs
from stapes.model import load_model
from stapes.model_file.layers import Frontend
from stapes.scoring import Scorer
from stapes.training import examples
from stapes.training.examples import build_examples


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def data(data_folder):
    roles = ("speech", "noise", "music", "rooms")
    return DataSettings(**{role: [data_folder / role] for role in roles}, validation_share=0.3)


@pytest.fixture(scope="module")
def sides(data, cache):
    return load_corpus(data, cache / "clips", 1)


def test_hysteresis_keeps_only_runs_that_reach_the_start_threshold():
    scores = np.array([0.5, 0.5, 0.1, 0.4, 0.9, 0.4, 0.2], np.float32)
    assert hysteresis(scores).tolist() == [0, 0, 0, 1, 1, 1, 0]


def test_only_short_pauses_between_runs_are_closed():
    labels = np.array([0, 1, 0, 0, 1, 0, 0, 0, 1, 0], bool)
    assert close_pauses(labels, 2).tolist() == [0, 1, 1, 1, 1, 0, 0, 0, 1, 0]


def test_labels_lie_on_the_10_ms_grid(conversation, conversation_truth):
    columns = label(conversation / np.float32(32768))
    centres = (np.arange(len(conversation) // 160) + 0.5) / 100
    truth = np.any([(a <= centres) & (centres < b) for a, b in conversation_truth], axis=0)
    assert ((columns > 0.5) == truth[:, None]).mean(axis=0).min() > 0.85


def test_validation_speakers_and_noises_are_held_out(sides):
    train, held = ({stored.clip.speaker for stored in side.speech.clips} for side in sides)
    assert train and held and not train & held
    sounds = [{s.clip.path.stem.split("-")[0] for s in side.noise.clips} for side in sides]
    assert all(sounds) and not sounds[0] & sounds[1]


def test_noise_that_holds_speech_is_left_out(data_folder, conversation_path, tmp_path):
    noise = tmp_path / "noise"
    noise.mkdir()
    shutil.copy(conversation_path, noise)
    data = DataSettings(recordings=[noise], noise=[noise])
    with pytest.raises(StapesError, match="speech in every clip"):
        load_corpus(data, tmp_path / "cache", 1)
    shutil.copy(data_folder / "noise/tap.opus", noise)
    train, _ = load_corpus(data, tmp_path / "cache", 1)
    assert [stored.clip.path.name for stored in train.noise.clips] == ["tap.opus"]


def test_clips_are_labelled_once(data, cache, sides, monkeypatch):
    monkeypatch.setattr(store, "label", None)
    assert load_corpus(data, cache / "clips", 1)[0].fingerprint() == sides[0].fingerprint()


def test_a_recording_keeps_its_own_labels_and_an_edit_is_noticed(conversation_path, tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    shutil.copy(conversation_path, folder / "day.flac")
    for end in (2, 3):
        (folder / "day.txt").write_text(f"1.0\t{end}.{'0' * end}\tspeech\n")
        train, _ = load_corpus(DataSettings(recordings=[folder]), tmp_path / "cache", 1)
        spoken = np.flatnonzero(train.recordings.clips[0].scores()[:, 2])
        assert spoken.tolist() == list(range(100, end * 100))


def test_labels_follow_the_speech_through_cuts_and_speed_changes(sides):
    for seed in range(20):
        talk = mix_talk(np.random.default_rng(seed), sides[0].speech)
        power = frame_power(talk.audio)
        assert power[talk.scores[:, 2] > 0].sum() > 0.9 * power.sum()


def test_lone_words_are_short_far_apart_and_labelled(sides):
    lengths = []
    for seed in range(20):
        talk = words(np.random.default_rng(seed), sides[0].speech)
        spoken, power = talk.scores[:, 2] > 0, frame_power(talk.audio)
        assert power[spoken].sum() > 0.9 * power.sum()
        lengths += np.diff(runs(close_pauses(spoken, 59))).ravel().tolist()
    assert len(lengths) > 60 and max(lengths) < 75 and 15 <= np.median(lengths) <= 30


def test_a_warped_sound_moves_by_up_to_an_octave():
    tone = np.sin(2 * np.pi * 1000 * np.arange(SCENE_SAMPLES) / 16_000).astype(np.float32)
    warped = [background.warped(np.random.default_rng(seed), tone) for seed in range(20)]
    hertz = [np.mean(np.diff(track > 0)) * 8000 for track in warped]
    assert 450 < min(hertz) < 700 and 1400 < max(hertz) < 2200
    assert all(track.shape == tone.shape for track in warped)


def test_rooms_start_with_the_direct_sound(sides):
    rng = np.random.default_rng(0)
    assert all(np.abs(any_room(rng, sides[0].rooms)[:40]).argmax() == 0 for _ in range(20))
    assert np.abs(simulated_room(rng)).argmax() == 0


@pytest.mark.parametrize(
    "sound", dict.fromkeys(synthetic.SOUNDS + synthetic.VOICED), ids=lambda s: s.__name__
)
def test_synthetic_sounds_fill_a_scene(sound):
    for seed in range(5):
        track = sound(np.random.default_rng(seed))
        assert track.shape == (SCENE_SAMPLES,) and np.isfinite(track).all() and track.any()


@pytest.mark.parametrize("style", ["conversation", "paper"])
def test_a_seed_decides_a_scene(sides, style):
    settings = SceneSettings(style=style)
    first, again, other = (
        mix_scene(sides[0], settings, np.random.default_rng(seed)).samples for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def scenes(corpus, count=12, **settings):
    table = SceneSettings(**settings)
    return [mix_scene(corpus, table, np.random.default_rng(seed)) for seed in range(count)]


def test_signal_scenes_hold_tones_and_no_speech(sides):
    for scene in scenes(sides[0], 5, no_speech_share=1, signal_share=1, lookalike_share=0):
        power = np.sort(np.abs(np.fft.rfft(scene.samples)) ** 2)
        assert not scene.scores.any() and power[-len(power) // 10 :].sum() > 0.9 * power.sum()


def test_mined_scenes_fool_the_miner_more(sides):
    def mistaken(corpus):
        mixed = scenes(corpus, 60, no_speech_share=1, mined_share=1, lookalike_share=0)
        assert not any(scene.scores.any() for scene in mixed)
        return np.mean([Scorer("nano", sample_rate=16_000).push(scene.samples) for scene in mixed])

    assert mistaken(replace(sides[0], miner=load_model("nano"))) > 1.5 * mistaken(sides[0])


def test_a_gated_scene_is_digitally_silent_away_from_its_speech(sides):
    for scene in scenes(sides[0], no_speech_share=0, gated_share=1):
        spoken, heard = scene.scores[:, 2] > 0, scene.samples.reshape(SCENE_FRAMES, -1).any(axis=1)
        near = np.convolve(spoken, np.ones(51), "same") > 0
        assert not heard[~near].any() and heard[spoken].mean() > 0.9


def test_faint_and_overloaded_scenes(sides):
    faint, overloaded = (
        [scene.samples for scene in scenes(sides[0], no_speech_share=0, **{share: 1})]
        for share in ("faint_share", "overload_share")
    )
    assert np.median([samples.std() for samples in faint]) < 200
    assert np.median([np.mean(samples == samples.max()) for samples in overloaded]) > 0.02


def test_the_target_sags_through_a_short_pause_and_drops_in_a_long_one():
    scores = np.zeros((SCENE_FRAMES, 3), np.float32)
    scores[100:200] = scores[220:300] = scores[600:700] = 1
    weights = TargetSettings(silero=0.4, firered=0.2, labels=0.2, closed_pauses=0.2)
    target = soft_target(Scene(np.zeros(SCENE_SAMPLES, np.int16), scores), weights)
    assert target[[50, 150, 210, 450]] == pytest.approx([0, 1, 0.2, 0])


def test_a_step_is_taught_only_what_it_has_heard():
    frames = (np.arange(SCENE_FRAMES) >= 32).astype(np.float32)  # from sample 5,120
    assert per_step(frames, Frontend())[18:23].tolist() == [0, 0, 0.5, 1, 1]
    window = per_step(frames, Frontend("window", 64, 3200, 5760))
    assert window[:3] == pytest.approx([0, 0.4, 1])


def test_examples_do_not_depend_on_workers_or_interruptions(cache, sides):
    settings = SceneSettings(count=110, validation_count=5)
    train, _ = build_examples(sides, settings, [Frontend()], cache)[Frontend()]
    whole = [np.array(getattr(train, field.name)) for field in fields(train)]
    assert 10 < train.negative.sum() < 60 and not train.labels[train.negative].any()
    (marker,) = cache.glob("scenes/*/100.done")
    marker.unlink()
    np.load(marker.with_name("features.npy"), "r+")[100:] = 0
    resumed, _ = build_examples(sides, settings, [Frontend()], cache)[Frontend()]
    assert np.array_equal(resumed.features, whole[0])
    shutil.rmtree(marker.parent)
    parallel, _ = build_examples(sides, settings, [Frontend()], cache, jobs=2)[Frontend()]
    assert all(map(np.array_equal, whole, (getattr(parallel, f.name) for f in fields(train))))


@pytest.mark.parametrize(
    "table",
    [
        {"snr_db": (5, 0)},
        {"count": 0},
        {"stile": "paper"},
        {"faint_share": 0.6, "overload_share": 0.6},
    ],
)
def test_bad_scene_settings_are_refused(table):
    with pytest.raises(ValidationError):
        SceneSettings(**table)


def test_a_scene_is_mixed_once_for_all_frontends(cache, sides, monkeypatch):
    mixed = []
    monkeypatch.setattr(examples, "mix_scene", lambda *given: mixed.append(1) or mix_scene(*given))
    frugal, settings = Frontend("frugal", 18, 512), SceneSettings(count=3, validation_count=2)
    both = build_examples(sides, settings, [Frontend(), frugal], cache)
    assert len(mixed) == 5
    assert both[frugal][0].targets == pytest.approx(both[Frontend()][0].targets[:, 1::2], abs=1e-3)
    alone = build_examples(sides, settings, [frugal], cache)
    assert len(mixed) == 5 and np.array_equal(alone[frugal][0].features, both[frugal][0].features)


def test_an_unreadable_clip_is_named_and_left_out(data_folder, tmp_path, capsys):
    folder = shutil.copytree(data_folder / "words", tmp_path / "words")
    (folder / "clips.csv").unlink()
    (folder / "broken.wav").write_bytes(b"RIFF and nothing more")
    (folder / "moved.wav").symlink_to(tmp_path / "nowhere.wav")
    for _ in ("labelling", "from the cache"):
        both = load_corpus(DataSettings(speech=[folder]), tmp_path / "cache", 1)
        assert sum(len(side.speech.clips) for side in both) == 10
        said = capsys.readouterr().err
        assert "broken.wav" in said and "moved.wav" in said


def test_a_category_overrules_the_screening(data_folder, tmp_path):
    folder = shutil.copytree(data_folder / "noise", tmp_path / "noise")
    shutil.copy(data_folder / "speech/adult-1034-121119-0000.opus", folder / "parrot.opus")
    (folder / "clips.csv").write_text("path,category\nparrot.opus,parrot\ntap.opus,\n")

    def names(**keys):
        data = DataSettings(speech=[data_folder / "words"], noise=[folder], **keys)
        both = load_corpus(data, tmp_path / "cache", 1)
        return {stored.clip.path.stem for side in both for stored in side.noise.clips}

    assert names() == {"parrot", "tap"}
    assert names(trust_categories=False) == {"tap"}


def test_emphasis_multiplies_a_categorys_share(sides):
    clips = [stored for side in sides for stored in side.noise.clips]
    knocks = np.array([stored.clip.category == "knock" for stored in clips])
    plain, stressed = (
        np.diff(Pool(clips, "noise", emphasis=emphasis).cumulative, prepend=0)
        for emphasis in ({}, {"*/KNOCK": 5})
    )
    assert knocks.any() and stressed / plain == pytest.approx(np.where(knocks, 5, 1))


def periodicity(audio):
    """The highest autocorrelation at the lag of a voice's pitch, in each loud 64 ms."""
    frames = np.diff(audio, prepend=0)[: len(audio) // 1024 * 1024].reshape(-1, 1024)
    frames = frames[frames.std(axis=1) > frames.std()]
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames, 2048)) ** 2)
    return np.median(lags[:, 50:250].max(axis=1) / lags[:, 0])


def likeness(first, second):
    return np.corrcoef(*(frame_power(audio) ** 0.25 for audio in (first, second)))[0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_whisper_keeps_the_timing_and_loses_the_pitch(sides, seed):
    rng = np.random.default_rng(seed)
    talk = mix_talk(rng, sides[0].speech).audio
    whisper = voices.whispered(rng, talk)
    assert likeness(np.diff(talk, prepend=0), whisper) > 0.6
    assert periodicity(whisper) < 0.75 * periodicity(talk)


@pytest.mark.parametrize("seed", range(8))
def test_a_codec_changes_the_sound_and_not_its_times(sides, seed):
    rng = np.random.default_rng(seed)
    talk = mix_talk(rng, sides[0].speech).audio
    coded = codecs.coded(rng, talk)
    assert coded.shape == talk.shape and np.std(coded - talk) > 0.1 * np.std(talk)
    fits = [likeness(talk, np.roll(coded, 160 * frames)) for frames in range(-8, 9)]
    assert abs(np.argmax(fits) - 8) <= 1
