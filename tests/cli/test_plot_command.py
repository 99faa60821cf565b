import tracemalloc
from pathlib import Path

import audio_files
import numpy as np
import pytest
from audio_files import write_wav
from random_models import random_streaming_model

import stapes
from stapes import errors
from stapes.audio.reading import AudioReader
from stapes.cli.overview import survey
from stapes.model_file import encode

image = pytest.importorskip("matplotlib.image")


@pytest.fixture
def drawn(monkeypatch):
    """The figures that were saved."""
    from matplotlib.figure import Figure

    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))
    return figures


def test_labels_are_drawn_only_when_given(run_cli, tmp_path, conversation_path):
    def columns(name, colour, *options):
        assert run_cli("plot", conversation_path, "-o", tmp_path / name, *options).code == 0
        pixels = np.rint(image.imread(tmp_path / name)[..., :3] * 255)
        return (pixels == list(bytes.fromhex(colour))).all(axis=2).sum(axis=0) > 10

    labels = ("--labels", conversation_path.with_suffix(".rttm"))
    assert np.diff(columns("a.png", "7570b3", *labels)).sum() == 2 * 6
    assert not columns("b.png", "7570b3").any()
    assert np.diff(columns("c.png", "1b9e77")).sum() >= 2 * 6


def test_the_speech_labels_choose_what_is_drawn(run_cli, talk, drawn):
    Path("a.csv").write_text("start,end,label\n0,1,dog\n1,2,talk\n2,3,car\n")
    options = ("--labels", "a.csv", "--speech-label", "talk")
    assert run_cli("plot", write_wav("a.wav", talk), *options).code == 0
    shares, edges, _ = drawn[0].axes[-1].patches[0].get_data()
    assert edges[:-1][shares > 0][[0, -1]] == pytest.approx([1, 2], abs=0.01)


def test_a_range_shows_the_settled_probability_at_its_true_times(run_cli, conversation_path, drawn):
    model = Path("settled.stapes")
    model.write_bytes(encode(random_streaming_model(0, settled_steps=4)))
    options = ("--model", model, "--start-seconds", 8, "--end-seconds", 16)
    assert run_cli("plot", conversation_path, *options).code == 0
    expected = stapes.probabilities(conversation_path, model=model, start_seconds=8, end_seconds=16)
    values, edges, _ = drawn[0].axes[2].patches[0].get_data()
    np.testing.assert_array_equal(values, expected.values)
    assert np.ptp(values[100:]) > 0.1
    np.testing.assert_allclose(edges[:-1], expected.times)
    assert drawn[0].axes[2].get_xlim() == (8, 16)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.m4a", "alac")])
@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_columns_hold_the_extremes_and_the_spectrum(name, codec, rate):
    """A quiet tone of 1 kHz in one channel is followed by a loud one of 3 kHz in the other."""
    times = np.arange(10 * rate + 7) / rate
    tones = [
        9 * (times < 5) * np.sin(2e3 * np.pi * times),
        9e3 * (times > 5) * np.sin(6e3 * np.pi * times),
    ]
    audio = np.stack(tones, axis=1).astype(np.int16)
    with AudioReader(audio_files.encode(name, audio, codec, rate)) as reader:
        overview = survey(reader, stapes.load_model(), stapes.SegmenterSettings(), None)
    columns = np.split(audio / 32768, np.rint(overview.edges[1:-1] * rate).astype(int))
    np.testing.assert_array_equal(overview.lows, [column.min() for column in columns])
    np.testing.assert_array_equal(overview.highs, [column.max() for column in columns])
    hertz = np.linspace(0, overview.top_hertz, len(overview.decibels))[overview.decibels.argmax(0)]
    starts = overview.edges[:-1]
    np.testing.assert_allclose(hertz[(starts > 0.1) & (starts < 4.9)], 1_000, atol=20)
    np.testing.assert_allclose(hertz[starts > 5.1], 3_000, atol=20)


@pytest.mark.parametrize(("rate", "channels"), [(48_000, 32), (192_000, 2)])
def test_many_samples_at_once_take_little_memory(talk, rate, channels):
    write_wav("a.wav", np.repeat(talk[16_000:40_000, None], channels, axis=1), rate)
    with AudioReader("a.wav") as reader:
        tracemalloc.start()
        overview = survey(reader, stapes.load_model("nano"), stapes.SegmenterSettings(), None)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 20e6 and overview.highs.max() == talk[16_000:40_000].max() / 32768 > 0


def test_an_hour_is_drawn_with_a_fixed_number_of_points(run_cli, drawn):
    path = write_wav("$x^$.wav", np.zeros(3600 * 4_000, np.int16), 4_000)
    Path("a.csv").write_text("".join(f"{start},{start + 1}\n" for start in range(0, 3600, 5)))
    assert run_cli("plot", path, "--labels", "a.csv", "--model", "nano").code == 0
    [figure] = drawn
    assert all(len(p.get_data().values) <= 2400 for axes in figure.axes for p in axes.patches)
    np.testing.assert_allclose(figure.axes[-1].patches[0].get_data().values, np.full(240, 0.2))
    assert "0:30:00" in [label.get_text() for label in figure.axes[-1].get_xticklabels()]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["-o", "a.wav"], "use one of"),
        (["--end-seconds", "0.001"], "nothing to draw"),
        (["--speech-label", "talk"], "needs --labels"),
    ],
)
def test_mistakes(run_cli, tmp_path, monkeypatch, conversation_path, options, named):
    monkeypatch.chdir(tmp_path)
    code, _, err = run_cli("plot", conversation_path, *options)
    assert code == 1 and named in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("arguments", "extra"), [(["plot", "a.wav"], "plot"), (["listen"], "mic")])
def test_without_the_extra(run_cli, monkeypatch, arguments, extra):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    code, _, err = run_cli(*arguments)
    assert code == 1 and f'pip install ".[{extra}]"' in err
