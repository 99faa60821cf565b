import shutil
import subprocess

import pytest

from stapes.model import model_path


def test_onnx_is_one_file_and_its_description(run_cli, tmp_path):
    done = run_cli("export", "--model", "tiny", "--format", "ONNX", "--out", tmp_path / "new")
    written = sorted((tmp_path / "new").iterdir())
    assert [path.name for path in written] == ["tiny.onnx", "tiny.onnx.json"]
    assert (done.code, done.out.split()) == (0, [str(path) for path in written])


def test_a_file_in_the_way_stops_everything(run_cli, model_files, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    command = ["export", "-m", model_files["streaming"], "-f", "c", "-o", tmp_path]
    refused = run_cli(*command)
    assert refused.code == 1
    assert "README.md already exists" in refused.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "mine")]
    assert run_cli(*command, "--force").code == 0


@pytest.mark.parametrize("name", ["2 */ #error @version@ é", "语音", "stapes_model"])
def test_any_file_name_gives_c_that_compiles(name, run_cli, model_files, tmp_path):
    path = shutil.copy(model_files["window"], tmp_path / f"{name.replace('/', '')}.stapes")
    assert run_cli("export", "-m", path, "-f", "c", "-o", tmp_path / "out").code == 0
    sources = tmp_path.glob("out/src/*.c")
    subprocess.run(["cc", "-fsyntax-only", "-Werror", *sources], check=True)


def test_exporting_beside_the_model_leaves_its_weights_alone(run_cli, tmp_path):
    model = shutil.copy(model_path("kilo-2k"), tmp_path)
    shutil.copy(model_path("kilo-2k").with_suffix(".safetensors"), tmp_path)
    done = run_cli("export", "-m", model, "-f", "torchscript", "-o", tmp_path)
    assert done.code == 0
    assert "safetensors" not in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "c", "--prefix", "my-vad"], "lower-case letter"),
        (["-f", "onnx", "--prefix", "vad"], "has none"),
        (["-f", "torchscript", "--int8"], "float only"),
        (["-f", "silero-onnx", "--int8"], "float only"),
        (["-f", "c", "-m", "huge"], "neither a model file nor a shipped model"),
    ],
)
def test_bad_options_are_named(arguments, message, run_cli, model_files, tmp_path):
    done = run_cli("export", "-m", model_files["window"], "-o", tmp_path, *arguments)
    assert done.code == 1
    assert message in done.err
    assert not list(tmp_path.iterdir())
