"""The examples for I2S and MicroPython, run on this computer against stand-ins for their SDKs."""

import ctypes
import re
import sys
import sysconfig
from io import BytesIO
from itertools import islice
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from mulaw import roughly_mulaw
from shell import shell
from tools import need_compiler, need_program

import stapes
from stapes.export.targets import export_model

HERE = Path(__file__).parent
BLOCK = 256
GAIN = 16


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The export of ``tiny``, compiled into ``all.o``."""
    need_program("cc")
    folder = tmp_path_factory.mktemp("library")
    export_model("tiny", "c", folder, settings={"sleep": True})
    shell("cc -fPIC -r -nostdlib src/*.c -o all.o", folder)
    return folder


@pytest.fixture(scope="module")
def talk(conversation):
    return conversation[: len(conversation) // BLOCK * BLOCK]


def as_microphone(samples):
    """The 32-bit words that the examples' gain brings back to ``samples``."""
    return (samples.astype(np.int32) << 16) // GAIN


def pairs(events):
    return [(event.kind, round(event.time * 16_000)) for event in events]


# ---- I2S ----------------------------------------------------------------------------------------


@pytest.fixture(scope="module")
def esp32(library):
    """Runs the ESP-IDF example on a left channel, and returns what it printed."""
    sources = "examples/i2s/esp_idf/main/main.c examples/i2s/listener/listener.c all.o"
    folders = f"-Isrc -Iexamples/i2s/listener -I{HERE / 'esp_idf'}"
    checks = "-Wall -Wextra -Werror -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    shell(f"cc -std=c99 {checks} {folders} {sources} -o esp32", library)

    def run(words, lost=slice(0)):
        other = np.random.default_rng(0).integers(-(2**31), 2**31, len(words))
        blocks = np.column_stack([words, other]).reshape(-1, 2 * BLOCK)
        blocks = np.insert(blocks, 0, 0, axis=1).astype(np.int32)
        blocks[lost, 0] = 1
        return shell("./esp32", library, input=blocks.tobytes()).stdout.decode()

    return run


def assert_heard(printed, events):
    """Taking away the offset changes the samples a little, so times may move by a step or two."""
    assert len(events) >= 4
    found = re.findall(r"led (\d)\n(start|end) ([\d.]+)", printed)
    assert [row[:2] for row in found] == [(f"{e.kind == 'start':d}", e.kind) for e in events]
    np.testing.assert_allclose([float(row[2]) for row in found], [e.time for e in events], atol=0.1)


@pytest.mark.parametrize("offset", [0, -0.06])
def test_the_i2s_listener_hears_a_faint_microphone_at_full_level(offset, esp32, talk):
    printed = esp32(as_microphone(talk) + round(offset * 2**31))
    assert_heard(printed, stapes.Stream(model="tiny", sample_rate=16_000).push(talk))
    peaks = [int(peak) for peak in re.findall(r"peak (\d+)", printed)]
    assert max(peaks) == pytest.approx(talk.max(), rel=0.1)


def test_the_i2s_listener_takes_full_scale_without_overflow(esp32, talk):
    square = np.tile(np.repeat([-(2**31), 2**31 - 1], 32 * BLOCK), 2)
    assert "peak 32767" in esp32(np.concatenate([square, as_microphone(talk)]))


def test_the_esp_idf_example_keeps_time_through_an_overflow(esp32, talk):
    stream = stapes.Stream(model="tiny", sample_rate=16_000)
    events = stream.push(talk[: 4 * BLOCK]) + stream.drop(40 * BLOCK / 16_000)
    events += stream.push(talk[44 * BLOCK :])
    assert_heard(esp32(as_microphone(talk), lost=slice(4, 44)), events)


def pio_cycles(source):
    """Yield (WS, SCK, instruction) for each cycle of a program that loops on ``x`` alone."""
    labels, program = {}, []
    for line in re.sub(";.*", "", source).splitlines():
        if line.endswith(":"):
            labels[line[:-1]] = len(program)
        elif match := re.fullmatch(r"\s+(.*?)\s+side 0b(\d)(\d)\s*(?:\[(\d)])?\s*", line):
            program.append(match.groups("0"))
    at = x = 0
    while True:
        instruction, ws, sck, delay = program[at]
        yield from ((int(ws), int(sck), text) for text in [instruction, *["nop"] * int(delay)])
        at = (at + 1) % len(program)
        if instruction.startswith("set x"):
            x = int(instruction.split()[-1])
        elif instruction.startswith("jmp x--"):
            at, x = (labels[instruction.split()[-1]] if x else at), x - 1


def test_the_picos_pio_program_reads_the_left_word_of_an_i2s_bus(library):
    source = (library / "examples/i2s/pico/i2s.pio").read_text()
    cycles = int(re.search(r"CYCLES_PER_FRAME (\d+)", source)[1])
    words = [0x8000_0100, 0x7FFF_FF00, 0xA5C3_9600]
    # A microphone changes its output as SCK falls, and starts a word one clock after WS changes.
    wire = iter("1" + "".join(f"{word:032b}" + "1" * 32 for word in words))
    read, at_rises, before = "", [], (1, 1)
    for ws, sck, instruction in islice(pio_cycles(source), len(words) * cycles):
        if sck < before[1]:
            level = next(wire)
        else:
            assert ws == before[0]
        if sck > before[1]:
            at_rises.append(ws)
        read += {"in pins, 1": level, "in null, 1": "0"}.get(instruction, "")
        before = ws, sck
    assert at_rises == ([0] * 32 + [1] * 32) * len(words)
    assert read == "".join(f"{word:032b}" for word in words)


# ---- MicroPython --------------------------------------------------------------------------------


@pytest.fixture(scope="module")
def module(library):
    """Both halves of the MicroPython module, in this interpreter."""
    flags = ["-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    need_compiler("cc", *flags, source="#include <Python.h>\n")
    if sys.platform == "darwin":
        flags.append("-undefined dynamic_lookup")
    flags += ["-Wall -Werror -Isrc", f"-I{HERE / 'micropython'}"]
    shell(f"cc {' '.join(flags)} examples/micropython/module.c all.o -o module.so", library)
    module = ModuleType("stapes_tiny")
    ctypes.PyDLL(library / "module.so").mpy_init(ctypes.py_object(vars(module)), 0, 0, None)
    exec((library / "examples/micropython/stapes_tiny_wrapper.py").read_text(), vars(module))
    return module


@pytest.mark.parametrize(
    "options",
    [
        {"sample_rate": 16_000},
        {"sample_rate": 8000},
        {"sample_rate": 8000, "encoding": "mulaw"},
        {"sample_rate": 48_000, "start_threshold": 0.7, "max_segment_seconds": 1},
        {"sample_rate": 44_100, "min_speech_seconds": 0.5, "pad_seconds": 0.2},
        {"sample_rate": 16_000, "end_threshold": 0.1, "min_silence_seconds": 0.1},
        {"sample_rate": 16_000, "min_evidence": 5, "pad_seconds": 0, "pad_end_seconds": 0.3},
        {"sample_rate": 16_000, "ignore_below_db": 3, "pad_start_seconds": 0.3, "sleep": False},
    ],
    ids=str,
)
def test_the_micropython_stream_matches_pythons(options, module, talk):
    rate = options["sample_rate"]
    samples = talk[np.arange(10 * rate) * 16_000 // rate]
    if "encoding" in options:
        samples = roughly_mulaw(samples)
    ours, theirs = module.Stream(**options), stapes.Stream("tiny", **{"sleep": True} | options)
    starts = 0
    for index, block in enumerate(np.array_split(samples, 97)):
        if index == 40:
            assert ours.drop(0.1) == pairs(theirs.drop(0.1))
        events = ours.push(block.tobytes())
        assert events == pairs(theirs.push(block.tobytes()))
        assert (ours.probability, ours.speaking) == (theirs.probability, theirs.speaking)
        starts += bool(events)
    assert ours.flush() == pairs(theirs.flush())
    assert starts


def test_the_micropython_stream_takes_one_channel_of_unaligned_words(module, talk):
    frames = np.column_stack([np.zeros(len(talk), np.int32), as_microphone(talk)])
    stream = module.Stream(encoding="pcm32", gain=GAIN, channels=2, channel=1)
    events = stream.push(memoryview(b"x" + frames.tobytes())[1:])
    assert events == pairs(stapes.Stream(model="tiny", sample_rate=16_000).push(talk)) != []


def test_the_micropython_stream_sleeps_unless_told_not_to(module):
    streams = module.Stream(), module.Stream(sleep=False)
    for stream in streams:
        stream.push(bytes(2 * 10 * 16_000))
    assert [stream.asleep for stream in streams] == [True, False]


def test_micropython_times_pass_32_bits(module, talk):
    stream, ten_hours = module.Stream(), 36_000 * 16_000
    for _ in range(8):
        stream.drop(36_000)
    expected = [(kind, sample + 8 * ten_hours) for kind, sample in module.Stream().push(talk)]
    assert stream.push(talk) == expected != []


@pytest.mark.parametrize(
    "options",
    [
        {"sample_rate": 16},
        {"encoding": "float32"},
        {"gain": 256},
        {"channel": 1},
        {"end_threshold": 0.9},
        {"pad_seconds": -1},
        {"min_evidence": 61},
        {"ignore_below_db": 0},
        {"max_segment_seconds": 0.01},
    ],
    ids=str,
)
def test_the_micropython_stream_names_a_bad_option(options, module):
    with pytest.raises(ValueError, match=next(iter(options))):
        module.Stream(**options)


def test_the_micropython_stream_refuses_part_of_a_frame(module):
    with pytest.raises(ValueError, match="whole number of frames"):
        module.Stream().push(bytes(3))


@pytest.mark.parametrize("where", ["example", "guide"])
def test_the_micropython_programs_print_events(where, module, library, talk, monkeypatch, capsys):
    audio = as_microphone(talk).tobytes()
    machine = SimpleNamespace(I2S=Mock(return_value=BytesIO(audio)), Pin=Mock())
    monkeypatch.setitem(sys.modules, "machine", machine)
    monkeypatch.setitem(sys.modules, "stapes_tiny", module)
    if where == "example":
        exec((library / "examples/micropython/main.py").read_text(), {})
    else:
        guide = (HERE.parents[1] / "docs/firmware.md").read_text()
        exec(re.search("```micropython(.*?)```", guide, re.DOTALL)[1], {"audio": audio})
    events = stapes.Stream(model="tiny", sample_rate=16_000).push(talk)
    assert capsys.readouterr().out.splitlines() == [f"{kind} {time}" for kind, time in events] != []
