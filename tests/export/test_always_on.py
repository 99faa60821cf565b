"""The always-on example hands over each utterance whole, and fits a small part."""

import re

import numpy as np
import pytest
from shell import shell
from tools import need_compiler, need_program

import stapes
from stapes.export.targets import export_model

BLOCK = 256
EXAMPLE = "examples/always_on"


@pytest.fixture(scope="module", params=["tiny", "kilo-2k"])
def built(request, tmp_path_factory):
    """A shipped model's name, and a folder with its export and the objects of the example."""
    need_program("cc")
    folder = tmp_path_factory.mktemp("library")
    export_model(request.param, "c", folder, prefix="vad", settings={"min_evidence": 0.25})
    shell(f"cc -Wall -Wextra -Werror -Isrc -c src/*.c {EXAMPLE}/*.c", folder)
    return request.param, folder


def listen(folder, samples, wrapped=None, wrapper=""):
    """(start, end, audio) for each utterance. ``wrapper`` takes the calls of ``wrapped``."""
    (folder / "wrapper.c").write_text(f'#include "vad.h"\n{wrapper}')
    wrap = f"-Wl,--wrap={wrapped}" if wrapped else ""
    done = shell(f"cc -Isrc wrapper.c *.o {wrap} && ./a.out", folder, input=samples.tobytes())
    numbers = np.array(re.findall(rb"\d+", done.stderr), int).reshape(-1, 3)
    audio = np.split(np.frombuffer(done.stdout, np.int16), np.cumsum(numbers[:-1, 2]))
    return list(zip(numbers[:, 0], numbers[:, 1], audio, strict=True))


def assert_is_the_audio_from(start, audio, samples):
    """The ring's part is close below 1 kHz, and what follows it is exact."""
    true = samples[start : start + len(audio)]
    from_ring = np.flatnonzero(audio != true)[-1] + 1
    assert from_ring < 2 * 16_000
    whole, rebuilt = (np.fft.rfft(each[:from_ring]) for each in (true, audio))
    error = np.linalg.norm((rebuilt - whole)[: from_ring // 16])
    assert error < 0.08 * np.linalg.norm(whole)
    return from_ring


def test_it_clips_nothing(built, conversation):
    model, folder = built
    samples = conversation[18_000:][: 48 * 26 * BLOCK]  # Speech starts at once, and is cut off.
    found = listen(folder, samples)
    times = np.array([(start, end) for start, end, _ in found]) / 16_000
    np.testing.assert_allclose(
        times, stapes.detect(samples, 16_000, model=model, min_evidence=0.25)
    )
    for start, end, audio in found:
        assert len(audio) >= end - start
        assert assert_is_the_audio_from(start, audio, samples) < len(audio)


def test_it_clips_nothing_of_the_latest_start(built, conversation):
    """A sound with no evidence becomes sure speech in the last step before it is forgotten."""
    model, folder = built
    step = stapes.load_model(model).step_samples
    wrapper = f"""
        size_t __real_vad_segmenter_push_looks(vad_segmenter *, uint16_t, uint16_t, vad_event *);
        size_t __wrap_vad_segmenter_push_looks(vad_segmenter *s, uint16_t first, uint16_t second,
                                               vad_event *events) {{
            static int steps;
            int heard = (++steps - 10) * {step};
            first = heard <= 0 ? 0 : heard < VAD_LONGEST_WAIT_SAMPLES ? 32768 : 65535;
            return __real_vad_segmenter_push_looks(s, first, 0, events);
        }}"""
    [(start, _, audio)] = listen(folder, conversation, "vad_segmenter_push_looks", wrapper)
    assert start == 10 * step - round(stapes.settings.PAD_START_SECONDS * 16_000)
    assert assert_is_the_audio_from(start, audio, conversation) > 24_000


def test_it_keeps_time_through_an_overrun(built, conversation):
    model, folder = built
    wrapper = """
        int __real_board_sleep(void);
        int __wrap_board_sleep(void) {
            static int calls;
            if (++calls == 2) for (int i = 0; i < 3; i++) __real_board_sleep();
            return __real_board_sleep();
        }"""
    half = -(-stapes.load_model(model).step_samples // BLOCK) * BLOCK
    samples = conversation[20_000:]
    found = listen(folder, samples, "board_sleep", wrapper)
    heard = samples.copy()
    heard[half : 4 * half] = 0
    for start, _, audio in found:
        assert_is_the_audio_from(start, audio, heard)
    last = stapes.detect(samples, 16_000, model=model, min_evidence=0.25)[-1]
    assert found[-1][0] / 16_000 == pytest.approx(last.start, abs=0.2)


def test_with_tiny_it_leaves_two_of_sixteen_kilobytes_for_the_stack_and_the_board(tmp_path):
    need_compiler("arm-none-eabi-gcc", "-c")
    export_model("tiny", "c", tmp_path, settings={"sleep": True})
    compiler = "arm-none-eabi-gcc -mcpu=cortex-m0plus -mthumb -Os -Isrc -r -nostdlib"
    script = f"{compiler} {EXAMPLE}/main.c {EXAMPLE}/packing.c && arm-none-eabi-size a.out"
    _, data, zeroed = map(int, shell(script, tmp_path).stdout.split()[6:9])
    assert 8 * 1024 < data + zeroed <= 14 * 1024
