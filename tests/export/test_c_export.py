import json
import re
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from shell import shell
from tools import need_compiler, need_program

import stapes
from stapes.export.targets import export_model
from stapes.scoring import Scorer

STRICT = "-std=c99 -Os -Wall -Wextra -Werror"
ARDUINO_PLATFORM = Path(__file__).with_name("arduino")


def segments(samples, model):
    found = stapes.detect(samples, sample_rate=16_000, model=model)
    assert found
    return np.array([(segment.start, segment.end) for segment in found])


def wav_bytes(samples, folder, rate=16_000, channels=1):
    with wave.open(str(folder / "plain.wav"), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return (folder / "plain.wav").read_bytes()


@pytest.fixture(scope="module", params=["tiny", "kilo-2k"])
def built(request, tmp_path_factory):
    """A shipped model's name, and its export after CMake has built the examples."""
    need_program("cmake")
    folder = tmp_path_factory.mktemp("library")
    export_model(request.param, "c", folder, prefix="vad")
    shell("cmake -B build -DCMAKE_C_FLAGS='-Wall -Wextra -Werror' && cmake --build build", folder)
    return request.param, folder


@pytest.mark.parametrize("name", ["streaming", "window-long"])
def test_it_compiles_for_an_m0_with_no_floats_heap_or_globals(name, model_files, tmp_path):
    need_compiler("arm-none-eabi-gcc", "-c")
    export_model(model_files[name], "c", tmp_path)
    sources = [str(path) for path in tmp_path.rglob("*.c") if "examples" not in path.parts]
    compiler = f"arm-none-eabi-gcc -mcpu=cortex-m0plus -mthumb {STRICT}"
    shell(f"{compiler} -r -nostdlib -o all.o {' '.join(sources)}", tmp_path)
    listing = shell("arm-none-eabi-nm all.o", tmp_path).stdout.decode()
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    assert {kind.upper() for kind, _ in symbols} <= {"T", "R", "U"}
    helpers = r"mem(cpy|set|move)|__aeabi_(u?idiv(mod)?|lmul|llsl|llsr|lasr)|__gnu_thumb1_case_.*"
    assert not [s for kind, s in symbols if kind == "U" and not re.fullmatch(helpers, s)]
    prefix = f"stapes_{name.replace('-', '_')}_"
    assert not [s for kind, s in symbols if kind in "TR" and not s.startswith(prefix)]


@pytest.mark.parametrize(
    ("name", "wanted"), [("streaming", {"streaming"}), ("window-long", {"window", "int4"})]
)
def test_it_holds_only_the_code_that_the_model_needs(name, wanted, model_files, tmp_path):
    names = " ".join(p.name for p in export_model(model_files[name], "c", tmp_path, prefix="vad"))
    assert {
        part for part in ["streaming", "window", "int4", "avx2", "neon"] if part in names
    } == wanted


def test_two_models_run_in_one_cpp_program_from_their_descriptions(
    model_files, talk_and_silence, tmp_path
):
    need_program("cc", "c++")
    names, headers, sources, calls = ["streaming", "window"], "", [], ""
    for name in names:
        *_, path = export_model(model_files[name], "c", tmp_path / name)
        description = json.loads(path.read_text())
        headers += f'#include "{name}/{description["header"]}"\n'
        sources += [f"{name}/{source}" for source in description["sources"]]
        calls += f"RUN({description['prefix']}, {description['state_bytes']})"
    (tmp_path / "main.cpp").write_text(
        headers
        + r"""
        #include <cstdio>
        #define RUN(P, BYTES) { \
            static P##_memory memory; static_assert(sizeof memory == BYTES, ""); \
            P##_detector *detector; P##_result result; \
            if (P##_start(&detector, &memory)) return 1; \
            for (size_t done = 0; done < count;) { \
                done += P##_detector_push(detector, audio + done, count - done, &result); \
                if (result.stepped) fwrite(&result.probability, 2, 1, stdout); } }
        int main() {
            static int16_t audio[1 << 20];
            size_t count = fread(audio, 2, 1 << 20, stdin);
        """
        + calls
        + "}"
    )
    script = f"cc -c {' '.join(sources)} && c++ -Wall -Werror -pedantic main.cpp *.o && ./a.out"
    output = shell(script, tmp_path, input=talk_and_silence.tobytes()).stdout
    expected = [
        Scorer(model_files[name], sample_rate=16_000).push(talk_and_silence) for name in names
    ]
    scale = description["outputs"][0]["scale"]
    np.testing.assert_array_equal(
        np.frombuffer(output, np.uint16) * scale, np.concatenate(expected)
    )


def test_the_wav_example_prints_pythons_segments(built, conversation, tmp_path):
    model, folder = built
    plain = wav_bytes(conversation, tmp_path)
    tag = b"LIST\x03\0\0\0abc\0"
    guid = bytes.fromhex("0100000000001000800000aa00389b71")
    extensible = b"\x28\0\0\0\xfe\xff" + plain[22:36] + b"\x16\0\x10\0\x04\0\0\0" + guid
    for content in [
        plain,
        plain[:36] + tag + plain[36:] + tag,
        plain[:16] + extensible + plain[36:],
        plain[:40] + b"\xff" * 4 + plain[44:],
    ]:
        (tmp_path / "talk.wav").write_bytes(content)
        printed = shell(f"{folder}/build/wav_file talk.wav", tmp_path).stdout.split()
        expected = segments(conversation, model).ravel()
        np.testing.assert_allclose([float(time) for time in printed], expected, atol=6e-4)


@pytest.mark.parametrize(
    ("rate", "subtype", "gain"),
    [(8000, "ULAW", 1), (8000, "ALAW", 1), (44_100, "PCM_32", 1), (48_000, "PCM_24", 64)],
)
def test_the_wav_example_takes_other_sources(rate, subtype, gain, built, conversation, tmp_path):
    soundfile = pytest.importorskip("soundfile")
    model, folder = built
    samples = conversation[np.arange(10 * rate) * 16_000 // rate]
    soundfile.write(tmp_path / "talk.wav", (samples.astype("i4") << 16) // gain, rate, subtype)
    if subtype.endswith("LAW"):
        samples, _ = soundfile.read(tmp_path / "talk.wav", dtype="int16")
    printed = shell(f"{folder}/build/wav_file talk.wav {gain}", tmp_path).stdout.split()
    stream = stapes.Stream(model=model, sample_rate=rate)
    expected = [event.time for event in stream.push(samples) + stream.flush()]
    assert expected
    np.testing.assert_allclose([float(time) for time in printed], expected, atol=6e-4)


def test_the_wav_example_names_what_is_wrong(built, conversation, tmp_path):
    plain = wav_bytes(conversation, tmp_path)
    for content, message in [
        (b"", "not a WAV"),
        (plain[:30], "ends before"),
        (plain[:9000], "cut short"),
        (wav_bytes(conversation, tmp_path, 96_000), "not from 4 to 48 kHz"),
        (wav_bytes(conversation[:1000], tmp_path, channels=2), "not mono"),
        (plain[:20] + b"\3" + plain[21:], "32-bit PCM"),
    ]:
        (tmp_path / "bad.wav").write_bytes(content)
        done = subprocess.run(
            [built[1] / "build/wav_file", tmp_path / "bad.wav"], capture_output=True
        )
        assert done.returncode == 1
        assert message in done.stderr.decode()


def test_arduino_builder_builds_the_sketch(model_files, tmp_path):
    need_program("arduino-builder")
    need_compiler("arm-none-eabi-g++", "-c")
    export_model(model_files["streaming"], "c", tmp_path / "libraries" / "vad")
    (tmp_path / "hardware" / "test").mkdir(parents=True)
    (tmp_path / "hardware" / "test" / "arm").symlink_to(ARDUINO_PLATFORM)
    (tmp_path / "build").mkdir()
    done = shell(
        "arduino-builder -hardware /usr/share/arduino-builder -hardware hardware -tools /usr/bin "
        f"-libraries libraries -fqbn test:arm:m0 -build-path {tmp_path}/build "
        "libraries/vad/examples/PdmMicrophone/PdmMicrophone.ino",
        tmp_path,
    )
    assert b"WARNING" not in done.stdout + done.stderr
    symbols = shell("arm-none-eabi-nm build/sketch.elf", tmp_path).stdout
    assert b"stapes_streaming_detector_push" in symbols


@pytest.mark.parametrize(
    "stand_in",
    [
        """
        set(ESP_PLATFORM 1)
        function(idf_component_register)
            cmake_parse_arguments(THE "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
            add_library(vad ${THE_SRCS})
            set(COMPONENT_LIB vad PARENT_SCOPE)
            target_include_directories(vad PUBLIC ${THE_INCLUDE_DIRS})
        endfunction()
        add_subdirectory(vad)
        """,
        """
        set(CONFIG_VAD_VAD y)
        macro(zephyr_library_named name)
            add_library(${name})
        endmacro()
        function(zephyr_library_sources)
            target_sources(vad PRIVATE ${ARGN})
        endfunction()
        function(zephyr_library_compile_options)
            target_compile_options(vad PRIVATE ${ARGN})
        endfunction()
        function(zephyr_include_directories)
            target_include_directories(vad PUBLIC ${ARGN})
        endfunction()
        add_subdirectory(vad/zephyr)
        """,
        "add_subdirectory(vad)",
    ],
    ids=["esp-idf", "zephyr", "cmake"],
)
def test_it_links_into_a_parent_project(stand_in, model_files, tmp_path):
    """ESP-IDF and Zephyr are not installed: each is stood in for by the commands that we call."""
    need_program("cmake")
    export_model(model_files["streaming"], "c", tmp_path / "vad", prefix="vad")
    (tmp_path / "CMakeLists.txt").write_text(
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(product C)
        {stand_in}
        add_executable(product vad/examples/wav_file/main.c)
        target_link_libraries(product vad)
        """
    )
    shell("cmake -B build && cmake --build build", tmp_path)
    assert "config VAD_VAD\n" in (tmp_path / "vad/zephyr/Kconfig").read_text()


def test_the_manifests_are_complete_and_agree(tmp_path):
    export_model("tiny", "c", tmp_path)
    lines = (tmp_path / "library.properties").read_text().splitlines()
    arduino = dict(line.split("=", 1) for line in lines)
    required = "name version author maintainer sentence paragraph category url architectures"
    assert all(arduino[field] for field in required.split())
    platformio = json.loads((tmp_path / "library.json").read_text())
    assert platformio["name"] == arduino["name"] == "stapes_tiny"
    assert platformio["version"] == arduino["version"] == stapes.__version__
    assert platformio["frameworks"] == "*"  # or PlatformIO takes it for Arduino's alone
    for header in [*platformio["headers"], arduino["includes"]]:
        assert (tmp_path / "src" / header).is_file()


def test_no_placeholder_is_left(any_model, tmp_path):
    for path in export_model(any_model, "c", tmp_path):
        assert not re.search(r"@\w+@", path.read_text()), path


def test_it_needs_only_the_base_install(model_files, tmp_path):
    extras = ["onnx", "onnxruntime", "torch", "flatbuffers", "tflite", "safetensors", "scipy"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({extras}));"
        "from stapes.cli.app import main; main()"
    )
    command = [sys.executable, "-c", script, "export", "-m", model_files["window"], "-o", tmp_path]
    assert subprocess.run([*command, "-f", "c"], capture_output=True).returncode == 0
    refused = subprocess.run([*command, "-f", "onnx"], capture_output=True, text=True)
    assert 'pip install ".[export]"' in refused.stderr
