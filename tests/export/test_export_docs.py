"""The code in the manual, run as printed."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from audio_files import write_wav
from mulaw import roughly_mulaw
from shell import shell
from tools import need_program

import stapes
from stapes.export.agreement import live_probabilities
from stapes.export.targets import export_model

DOCS = Path(__file__).parents[2] / "docs"


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
def test_the_python_snippets(talk_and_silence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav("talk.mp3", talk_and_silence)
    engine, names = live_probabilities("tiny", talk_and_silence), {}
    for target, code in zip(
        ["onnx", "torchscript"], code_blocks("export.md", "python"), strict=True
    ):
        export_model("tiny", target, "out")
        exec(code, names)
        assert np.abs(names.pop("probabilities") - engine).mean() < 0.03


def test_the_slot_snippet(talk_and_silence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_model("base", "silero-onnx", "out")
    names = {"audio": talk_and_silence / np.float32(32768)}
    exec(code_blocks("switching.md", "python")[-1], names)
    engine = live_probabilities("base", talk_and_silence, 512)
    assert np.abs(names["probabilities"] - engine).mean() < 0.03


def test_the_tflite_snippet_turns_logits_into_events(tmp_path):
    export_model("tiny", "tflite", tmp_path)
    board = r"""
        #include <stdio.h>
        static int heard;
        int8_t run_network(const int8_t *features) {
            heard += STAPES_TINY_STEP_SAMPLES;
            return features && heard > 16384 && heard <= 32768 ? 100 : -100;
        }
        void on_event(int started, uint64_t sample) { printf("%d %d ", started, (int)sample); }
        int main(void) {
            static const int16_t block[700];
            if (!vad_setup()) return 1;
            for (int n = 0; n < 100; n++) vad_listen(block, 700);
        }
    """
    (tmp_path / "main.c").write_text(code_blocks("export.md", "c")[0] + board)
    script = "cc -std=c99 -Wall -Wextra -Werror -Isrc main.c src/*.c && ./a.out"
    printed = subprocess.check_output(script, shell=True, cwd=tmp_path)
    started, start, ended, end = map(int, printed.split())
    assert (started, ended) == (1, 0)
    pads = stapes.SegmenterSettings().packed(512)
    assert (start, end) == (16384 - pads.pad_start_samples, 32768 + pads.pad_end_samples)


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """Every C block of the firmware guide in one program, whose argument picks the source."""
    need_program("cc")
    folder = tmp_path_factory.mktemp("guide")
    export_model("tiny", "c", folder)
    board = r"""
        #include <stdio.h>
        void set_led(int on, uint64_t sample) { printf("%d %d\n", on, (int)sample); }
        #define FEED(name, type, setup, call) if (*argv[argc - 1] == name) { \
            type block[160]; \
            if (!setup()) return 1; \
            while (fread(block, sizeof block, 1, stdin)) call; }
        int main(int argc, char **argv) {
            FEED('p', int16_t, vad_setup, vad_listen(block, 160))
            FEED('i', int32_t, vad_setup, vad_listen_i2s(block, 160))
            FEED('m', uint8_t, vad_setup_phone, vad_listen_phone(block))
            FEED('4', int16_t, vad_setup_48khz, vad_listen_48khz(block, 160))
        }
    """
    (folder / "main.c").write_text("".join(code_blocks("firmware.md", "c")) + board)
    shell("cc -std=c99 -Wall -Wextra -Werror -Isrc main.c src/*.c", folder)
    return folder


@pytest.mark.parametrize(
    ("source", "rate"), [("plain", 16_000), ("i2s", 16_000), ("mulaw", 8000), ("48khz", 48_000)]
)
def test_the_guide_gives_pythons_events(source, rate, guide, conversation):
    samples = conversation[np.arange(12 * rate) * 16_000 // rate]
    encoding = "mulaw" if source == "mulaw" else "pcm16"
    audio = roughly_mulaw(samples) if source == "mulaw" else samples
    given = audio.astype(np.int32) << 12 if source == "i2s" else audio
    printed = shell(f"./a.out {source}", guide, input=given.tobytes()).stdout
    events = stapes.Stream(model="tiny", sample_rate=rate, encoding=encoding).push(audio.tobytes())
    assert events
    assert printed.decode().splitlines() == [
        f"{event.kind == 'start':d} {round(event.time * 16_000)}" for event in events
    ]
