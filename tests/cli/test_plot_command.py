import numpy as np
import pytest
from audio_files import write_wav

import stapes
from stapes import errors

image = pytest.importorskip("matplotlib.image")


def test_labels_are_drawn_only_when_given(run_cli, tmp_path, conversation_path):
    def columns(name, colour, *options):
        assert run_cli("plot", conversation_path, "-o", tmp_path / name, *options).code == 0
        pixels = np.rint(image.imread(tmp_path / name)[..., :3] * 255)
        return (pixels == list(bytes.fromhex(colour))).all(axis=2).sum(axis=0) > 10

    labels = ("--labels", conversation_path.with_suffix(".rttm"))
    assert np.diff(columns("a.png", "7570b3", *labels)).sum() == 2 * 6
    assert not columns("b.png", "7570b3").any()


def test_an_hour_is_drawn_with_a_fixed_number_of_points(tmp_path):
    from stapes.cli.plotting import draw_recording

    path = write_wav(tmp_path / "$x^$.wav", np.zeros(3600 * 4_000, np.int16), 4_000)
    scores = stapes.Probabilities(np.linspace(0, 1, 225_000, dtype=np.float32), 0.016)
    segments = [stapes.Segment(start, start + 1) for start in range(0, 3600, 4)]
    figure = draw_recording(path, stapes.Segment(0, 3600), scores, segments, threshold=0.5)
    figure.savefig(tmp_path / "a.png")
    shares = figure.axes[-1].patches[0].get_data().values
    np.testing.assert_allclose(shares, np.full(300, 0.25))
    assert "0:30:00" in [label.get_text() for label in figure.axes[-1].get_xticklabels()]


@pytest.mark.parametrize(
    ("options", "named"),
    [(["-o", "a.wav"], "use one of"), (["--start-seconds", "99"], "nothing to draw")],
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
