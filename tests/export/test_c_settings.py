"""Settings reach a C export, baked in or set from C, and give Python's events."""

import numpy as np
import pytest
from shell import shell
from tools import need_program

import stapes
from stapes.errors import StapesError
from stapes.export.targets import export_model

PROGRAM = r"""
#include <stdio.h>
#include "vad_vad.h"

static vad_detector *detector;
static uint64_t now;

static void print(const vad_result *result) {
    for (int i = 0; i < result->event_count; i++) {
        uint64_t sample = result->events[i].sample;
        printf("%d\n", (int)sample);
        if (result->events[i].kind == VAD_END) continue;
        if (now - sample > VAD_PRE_ROLL_SAMPLES) puts("late");
    }
}

int main(void) {
    static vad_memory memory;
    vad_settings settings = vad_default_settings();
    vad_result result;
    int16_t sample;
    vad_start(&detector, &memory);
    CHANGES
    while (fread(&sample, 2, 1, stdin)) {
        now += vad_detector_push(detector, &sample, 1, &result);
        print(&result);
    }
    vad_detector_flush(detector, &result);
    print(&result);
    return (void)settings, 0;
}
"""
BAKED = {
    "start_threshold": 0.6,
    "min_speech_seconds": 0.2,
    "min_silence_seconds": 0.15,
    "pad_start_seconds": 2.5,
    "pad_end_seconds": 0.03,
    "max_segment_seconds": 3,
    "min_evidence": 0.9,
    "ignore_below_db": 20,
    "sleep": True,
}


@pytest.fixture(scope="module")
def audio(conversation):
    """Talk, the same 35 dB fainter, a long quiet, and talk again."""
    talk = conversation[: 10 * 16_000]
    return np.concatenate([talk, talk // 56, np.zeros(12 * 16_000, np.int16), talk])


@pytest.fixture(scope="module", params=[{}, BAKED], ids=["plain", "baked"])
def exported(request, tmp_path_factory):
    need_program("cc")
    folder = tmp_path_factory.mktemp("library")
    export_model("tiny", "c", folder, prefix="vad", settings=request.param)
    shell("cc -c src/*.c", folder)
    return request.param, folder


def from_c(folder, audio, changes=""):
    configure = 'if (vad_detector_configure(detector, &settings)) return puts("refused"), 0;'
    (folder / "main.c").write_text(PROGRAM.replace("CHANGES", changes and changes + configure))
    script = "cc -Wall -Werror -Isrc main.c *.o && ./a.out"
    return shell(script, folder, input=audio.tobytes()).stdout.decode().split()


def from_python(audio, **settings):
    stream = stapes.Stream("tiny", 16_000, **settings)
    return [str(round(event.time * 16_000)) for event in stream.push(audio) + stream.flush()]


def test_the_exported_settings_are_the_defaults(exported, audio):
    settings, folder = exported
    assert from_c(folder, audio) == from_python(audio, **settings) != []
    assert (from_c(folder, audio) == from_python(audio)) == (not settings)


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ("settings.start_threshold = VAD_PROBABILITY(0.9);", {"start_threshold": 0.9}),
        ("settings.start_threshold = VAD_PROBABILITY(0.2);", {"start_threshold": 0.2}),
        ("settings.ignore_below_db = 3;", {"ignore_below_db": 3}),
    ],
)
def test_a_change_from_c_gives_pythons_events(changes, settings, exported, audio):
    baked, folder = exported
    expected = from_python(audio, **baked | settings)
    assert from_c(folder, audio, changes) == expected != from_python(audio, **baked)


def test_only_an_export_with_sleep_can_sleep(exported, audio):
    settings, folder = exported
    assert (from_c(folder, audio, "settings.sleep = 1;") == ["refused"]) == (not settings)
    assert (folder / "src/vad_sleep.c").exists() == bool(settings)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("kilo-2k", {"sleep": True}, "sleep needs a streaming model"),
        ("kilo-2k", {"ignore_below_db": 20}, "ignore_below_db needs a streaming model"),
        ("tiny", {"max_segment_seconds": 0.1}, "max_segment_seconds must be at least"),
        ("tiny", {"threshold": 0.6}, "there is no setting 'threshold'"),
    ],
)
def test_bad_settings_write_nothing(model, settings, message, tmp_path):
    with pytest.raises(StapesError, match=message):
        export_model(model, "c", tmp_path, settings=settings)
    assert not list(tmp_path.iterdir())
