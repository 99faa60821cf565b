"""``stapes listen``, through a pipe and through a virtual ALSA device that plays a file."""

import os
import pty
import signal
import subprocess
import sys
from ctypes.util import find_library
from unittest import mock

import numpy as np
import pytest
from audio_files import PROGRAM, at_rate, decode

import stapes

UNPLUGGED = "pcm.default { type hw  card 31 }"
needs_alsa = pytest.mark.skipif(
    sys.platform != "linux" or not find_library("portaudio"), reason="needs PortAudio on ALSA"
)


def events_in(lines):
    return [(kind, float(time)) for kind, time in map(str.split, lines) if kind != "saved"]


def with_alsa(tmp_path, configuration):
    """An environment in which ALSA has only the devices of ``configuration``."""
    pytest.importorskip("sounddevice")
    (tmp_path / "alsa.conf").write_text(configuration)
    return os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}


def test_a_pipe_gives_events_a_meter_and_new_files(tmp_path, conversation, true):
    (tmp_path / "utterance-0001.wav").write_text("from an earlier run")
    reader, terminal = pty.openpty()
    done = subprocess.run(
        [*PROGRAM, "listen", "--raw-rate", "16000", "--save", tmp_path],
        input=conversation.tobytes(),
        stdout=subprocess.PIPE,
        stderr=terminal,
        check=True,
    )
    assert b"dBFS" in os.read(reader, 1 << 16)
    os.close(reader), os.close(terminal)
    expected = list(stapes.utterances([conversation], sample_rate=16_000))
    times = [time for _, time in events_in(done.stdout.decode().splitlines())]
    np.testing.assert_allclose(times, np.ravel(true([u.segment for u in expected])), atol=1e-3)
    earlier, *saved = sorted(tmp_path.iterdir())
    assert earlier.read_text() == "from an earlier run"
    for path, utterance in zip(saved, expected, strict=True):
        np.testing.assert_array_equal(decode(path)[0][:, 0], utterance.audio)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_in_mid_speech_flushes(tmp_path, conversation, stop):
    command = [*PROGRAM, "listen", "--raw-rate", "16000", "--save", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as listener:
        listener.stdin.write(conversation[:30_000].tobytes())
        listener.stdin.flush()
        assert listener.stdout.readline().startswith(b"start")
        listener.send_signal(stop)
        assert listener.wait(30) == 0
        assert listener.stdout.readline().startswith(b"end")
    assert len(decode(tmp_path / "utterance-0001.wav")[0]) > 1_000


@needs_alsa
def test_a_virtual_microphone(tmp_path, conversation, true):
    (tmp_path / "in.raw").write_bytes(at_rate(conversation, 44_100).tobytes())
    device = f"""pcm.default {{
        type file  format raw  file "/dev/null"  infile "{tmp_path}/in.raw"
        slave.pcm {{ type null }}
    }}"""
    with subprocess.Popen(
        [*PROGRAM, "listen"], env=with_alsa(tmp_path, device), stdout=subprocess.PIPE, text=True
    ) as listener:
        lines = [listener.stdout.readline() for _ in range(2)]
        listener.send_signal(signal.SIGINT)
        assert listener.wait(30) == 0
    start, end = true(stapes.detect(conversation, 16_000))[0]
    assert dict(events_in(lines)) == pytest.approx({"start": start, "end": end}, abs=0.2)


@needs_alsa
def test_no_device(tmp_path):
    done = subprocess.run(
        [*PROGRAM, "listen"], env=with_alsa(tmp_path, UNPLUGGED), capture_output=True
    )
    assert done.returncode == 1
    assert b"no microphone" in done.stderr and b"Traceback" not in done.stderr


@pytest.mark.parametrize(
    "failing",
    [
        "raise PortAudioError('host error')",
        "def query_devices(): raise PortAudioError('host error')",
    ],
)
def test_a_failing_portaudio_gets_one_line(run_cli, tmp_path, monkeypatch, failing):
    (tmp_path / "sounddevice.py").write_text(f"class PortAudioError(Exception): pass\n{failing}")
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(sys.modules):
        sys.modules.pop("sounddevice", None)
        code, _, err = run_cli("listen")
    assert (code, err.count("\n")) == (1, 1) and "host error" in err
