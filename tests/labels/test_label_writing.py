import json

import av
import pytest

from stapes import Segment
from stapes.labels.writing import FORMATS, Detection


@pytest.mark.parametrize(("name", "demuxer"), [("srt", "srt"), ("vtt", "webvtt")])
def test_ffmpeg_opens_the_subtitles_of_no_speech_and_finds_no_text(tmp_path, name, demuxer):
    path = tmp_path / f"a.{name}"
    path.write_text(FORMATS[name].render([Detection("a", "a", 5, [])]))
    with av.open(str(path)) as container:
        assert container.format.name == demuxer
        assert not any(packet.size for packet in container.demux())


def test_the_table_and_json_give_the_seconds_and_share_of_speech():
    talk = Detection("a", "a", 8, [Segment(11, 12.5), Segment(14, 14.5)], start=10)
    detections = [talk, Detection("b", "b", 0, [])]
    records = json.loads(FORMATS["json"].render(detections))
    assert [(r["speech_seconds"], r["speech_share"]) for r in records] == [(2, 0.25), (0, 0)]
    assert "2.0 s of speech in 8.0 s from 10.0 s (25%)" in FORMATS["table"].render(detections)
