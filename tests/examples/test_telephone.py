"""The telephone example, called over its socket."""

import json
import subprocess
import sys
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("websockets")

from agent_audio import at_rate
from mulaw import roughly_mulaw
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

PACKET = 160
PATIENCE = 60


@pytest.fixture(scope="module")
def address():
    script = Path(__file__).parents[2] / "examples" / "telephone.py"
    command = [sys.executable, script, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("ws://127.0.0.1:")
            yield url
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def turns(conversation, conversation_truth):
    """For each of three utterances: its packets and a pause's, and its length."""
    line = roughly_mulaw(at_rate(conversation, 8000))
    stops = [0] + [round(50 * (start - 0.05)) for start, _ in conversation_truth[1:4]]
    return [
        ([(n, line[n * PACKET :][:PACKET].tobytes()) for n in range(first, stop)], end - start)
        for first, stop, (start, end) in zip(stops, stops[1:], conversation_truth, strict=False)
    ]


def call(address, **options):
    return connect(address, proxy=None, open_timeout=PATIENCE, **options)


def send(socket, event, **body):
    socket.send(json.dumps({"event": event, "streamSid": "MZ1"} | body))


def speak(socket, packets):
    for number, packet in packets:
        payload = b64encode(packet).decode()
        media = {"track": "inbound", "timestamp": str(20 * number), "payload": payload}
        send(socket, "media", media=media)


def receive(socket, event):
    message = json.loads(socket.recv(PATIENCE))
    assert (message["event"], message["streamSid"]) == (event, "MZ1")
    return message.get(event)


def reply_to(socket, packets):
    speak(socket, packets)
    return b64decode(receive(socket, "media")["payload"]), receive(socket, "mark")


def test_the_caller_interrupts_only_a_reply_that_is_still_playing(address, turns):
    (first, seconds), (second, _), (third, _) = turns
    with call(address) as socket:
        send(socket, "start")
        audio, mark = reply_to(socket, first)
        assert seconds < len(audio) / 8000 < seconds + 0.8
        said = b"".join(packet for _, packet in first)
        assert audio.replace(b"\x7f", b"\xff") in said.replace(b"\x7f", b"\xff")

        send(socket, "mark", mark=mark)
        reply_to(socket, second)

        speak(socket, third[:35])
        receive(socket, "clear")
        reply_to(socket, third[35:])
        send(socket, "stop")


def test_lost_late_and_repeated_packets_move_no_time(address, turns):
    packets, _ = turns[0]
    rng = np.random.default_rng(0)
    arrived = [each for each in packets if rng.random() > 0.1]
    arrived[60:60] = arrived[30:50]
    replies = []
    for line in (packets, arrived):
        with call(address) as socket:
            send(socket, "start")
            replies.append(reply_to(socket, line))
    (whole, whole_mark), (holed, holed_mark) = replies
    ends = [float(mark["name"].split()[-1]) for mark in (whole_mark, holed_mark)]
    assert abs(round(1000 * (ends[1] - ends[0]))) <= 100
    assert len(holed) == pytest.approx(len(whole), abs=1200)
    assert b"\xff" * PACKET in holed
    assert b"\xff" * PACKET not in whole


@pytest.mark.parametrize("text", ["hello", "[]", '{"event": "media"}'])
def test_another_protocol_is_told_so(address, text):
    with call(address) as socket:
        socket.send(text)
        with pytest.raises(ConnectionClosedError, match="not a mu-law media stream"):
            socket.recv(PATIENCE)


def test_a_web_page_may_not_call(address):
    with pytest.raises(InvalidStatus, match="403"):
        call(address, origin="http://localhost").close()
