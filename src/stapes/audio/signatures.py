"""How audio and video files begin: to find one that is joined on, or passed as raw samples."""

import io
import re

CONTAINER_HEAD_BYTES = 1 << 13
OPENING_BYTES = 32
"""No opening is longer."""

_FIRST_CHANNELS = re.escape(bytes(flags for flags in range(256) if flags & 8))
OPENINGS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFF....(?:WAVE|AVI )",
        rb"RF64....WAVE",
        rb"BW64....WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"caff\0\x01\0\0",
        rb"\.snd\0\0[\0-\x10]",
        rb"NIST_1A\n",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"OggS\0\x02\0{8}",
        rb"\x1aE\xdf\xa3.{1,8}\x42[\x82\x86]",  # Matroska, WebM
        rb"ftyp(?<=\0\0\0.ftyp)",  # MP4, which begins four bytes earlier
        rb"FLV\x01.\0\0\0\x09",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # WMA, WMV
        rb"wvpk...\0.\x04.{6}\0{4}(?!\0{4}).{5}[%b]" % _FIRST_CHANNELS,  # WavPack's first block
        rb"TTA1[\x01\x02]\0.\0",
        rb"MAC [^\0]\x0f\0\0",
        rb"#!AMR(?:-WB)?\n",
        rb"\.RMF\0\0\0",
        rb"nut/multimedia",
    )
)
"""Each starts with fixed bytes, which makes a search quick, and is too long to occur by chance."""
OPENING = re.compile(b"|".join([*(each.pattern for each in OPENINGS), rb"\0\0\0.ftyp"]), re.DOTALL)
TAGGED_MP3 = re.compile(rb"ID3[\2-\4]\0[\0\x40\x80]\0[\0-\x7f]{3}")
TAG = re.compile(rb"[\s\0]{0,16}(ID3|TAG|APETAGEX|LYRICS)")

_OTHERS = (
    rb"RIF[FX]|fLaC|OggS|ID3[\x02-\x04]|\x1aE\xdf\xa3|\x06\x0e\x2b\x34\x02\x05",
    rb"\0\0..(ftyp|styp|moof|wide)|\0...(moov|mdat)",
    rb"\x7f\xfe\x80\x01\xfc|\0\0\x01\xba.{8,10}\0\0\x01[\xbb-\xef]",  # DTS, MPEG program streams
    rb"(....)?G\x40[\0\x11][\x10-\x1f]\0[\0\x42].{182}(....)?G",  # MPEG transport streams
    rb"\x0b\x77..(?P<mode>.[\x30\x40\x80-\x87]).{120,3840}\x0b\x77..(?P=mode)",  # AC-3
)
_FRAME = rb"(\xff[\xe2-\xe5\xf0-\xf5\xf8-\xfd]).{20,}\1"


def start_of(opening: re.Match[bytes]) -> int:
    """Where the file with this opening begins."""
    return opening.start() - 4 * (opening[0] == b"ftyp")


def _decodes(head: bytes) -> bool:
    """MP3 and AAC may have no signature. Samples can look like one frame, but not like several."""
    import av

    try:
        with av.open(io.BytesIO(head), "r", "aac" if head[1] & 6 == 0 else "mp3") as container:
            packets = [packet for packet in container.demux() if packet.size][:5]
            whole = packets[:-1] if len(packets) > 2 else packets
            repeats = any(bytes(packet).count(head[:4]) > 1 for packet in whole)  # a test tone
            frames = [frame for packet in whole for frame in packet.decode()]
            return len(whole) > 1 and bool(frames) and not repeats
    except (av.FFmpegError, OSError):
        return False


def is_container(head: bytes) -> bool:
    """Whether these first bytes, up to ``CONTAINER_HEAD_BYTES``, are those of a file."""
    if OPENING.match(head) or re.match(b"|".join(_OTHERS), head, re.DOTALL):
        return True
    return bool(re.match(_FRAME, head, re.DOTALL)) and _decodes(head)
