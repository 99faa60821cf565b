"""The code in the manual, run as printed."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import stapes
from stapes.export.agreement import live_probabilities
from stapes.export.targets import export_model

DOCS = Path(__file__).parents[2] / "docs"


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
@pytest.mark.parametrize(("index", "target"), list(enumerate(["onnx", "torchscript"])))
def test_the_python_snippets(index, target, talk_and_silence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_model("tiny", target, "out")
    names = {"audio": talk_and_silence / np.float32(32768)}
    exec(code_blocks("export.md", "python")[index], names)
    engine = live_probabilities("tiny", talk_and_silence)
    assert np.abs(names["probabilities"] - engine).mean() < 0.03


def test_the_slot_snippet(talk_and_silence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_model("base", "silero-onnx", "out")
    names = {"audio": talk_and_silence / np.float32(32768)}
    exec(code_blocks("silero-file.md", "python")[-1], names)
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
    assert 0 <= 16384 - start == end - 32768 < 4000


def test_the_guide_reaches_a_first_event(conversation, tmp_path):
    export_model("tiny", "c", tmp_path)
    board = r"""
        #include <stdio.h>
        void set_led(int on, uint64_t sample) { printf("%d %d\n", on, (int)sample); }
        int main(void) {
            int16_t block[100];
            if (!vad_setup()) return 1;
            for (size_t n; (n = fread(block, 2, 100, stdin)) > 0;) vad_listen(block, n);
        }
    """
    (tmp_path / "main.c").write_text(code_blocks("firmware.md", "c")[0] + board)
    script = "cc -std=c99 -Wall -Wextra -Werror -Isrc main.c src/*.c && ./a.out"
    printed = subprocess.check_output(
        script, shell=True, cwd=tmp_path, input=conversation.tobytes()
    )
    events = stapes.Stream(model="tiny", sample_rate=16_000).push(conversation)
    assert events
    assert printed.decode().splitlines() == [
        f"{event.kind == 'start':d} {round(event.time * 16_000)}" for event in events
    ]
