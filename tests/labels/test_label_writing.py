import json

import av

from stapes import Segment
from stapes.labels.writing import FORMATS, Detection


def test_ffmpeg_opens_the_vtt_of_no_speech_and_finds_no_text(tmp_path):
    path = tmp_path / "a.vtt"
    path.write_text(FORMATS["vtt"].render([Detection("a", "a", 5, [])]))
    with av.open(str(path)) as container:
        assert container.format.name == "webvtt"
        assert not any(packet.size for packet in container.demux())


def test_the_table_and_json_give_the_seconds_and_share_of_speech():
    talk = Detection("a", "a", 8, [Segment(11, 12.5), Segment(14, 14.5)], start=10)
    detections = [talk, Detection("b", "b", 0, []), talk._replace(speech_seconds=1)]
    records = json.loads(FORMATS["json"].render(detections))
    assert [(r["speech_seconds"], r["speech_share"]) for r in records] == [
        (2, 0.25),
        (0, 0),
        (1, 0.125),
    ]
    assert "2.0 s of speech in 8.0 s from 10.0 s (25%)" in FORMATS["table"].render(detections)
