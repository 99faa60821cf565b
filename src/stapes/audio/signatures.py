"""Telling the bytes of an audio or video file from raw samples, by how they begin."""

import re

CONTAINER_HEAD_BYTES = 1 << 13

_SIGNATURES = (
    rb"RIFF|fLaC|OggS|ID3[\x02-\x04]|\x1aE\xdf\xa3",
    rb"(RIFX|RF64|BW64)....WAVE|riff\x2e\x91\xcf\x11|FORM....AIF[FC]",
    rb"\0\0..(ftyp|styp|moof|wide)|\0...(moov|mdat)",
    rb"caff\0\x01|\.snd\0\0|#!AMR|NIST_1A|FLV\x01.\0\0\0|wvpk...\0|TTA1[\x01\x02]\0|MAC [^\0]\x0f",
    rb"\x30\x26\xb2\x75\x8e\x66|\x06\x0e\x2b\x34\x02\x05",  # WMA, MXF
    rb"\x7f\xfe\x80\x01\xfc|\0\0\x01\xba.{8,10}\0\0\x01[\xbb-\xef]",  # DTS, MPEG program streams
    rb"(....)?G\x40[\0\x11][\x10-\x1f]\0[\0\x42].{182}(....)?G",  # MPEG transport streams
    rb"\x0b\x77..(?P<mode>.[\x30\x40\x80-\x87]).{120,3840}\x0b\x77..(?P=mode)",  # AC-3
)

# MP3 and AAC may have no signature, only frames that state their lengths. Samples can look like
# one frame's header by chance, but not like this many in a row.
_FRAMES_FOR_PROOF = 5
_MPEG_RATES = (44_100, 48_000, 32_000)
_LAYER_3_KBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LAYER_2_KBITS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_LOW_RATE_KBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def _frame_bytes(header: bytes) -> int:
    """The length of the ADTS, MP2 or MP3 frame that starts with these six bytes, or 0."""
    if len(header) < 6 or header[0] != 0xFF or header[1] < 0xE0:
        return 0
    if header[1] & 0xF6 == 0xF0:
        length = (int.from_bytes(header[3:6]) >> 5) & 0x1FFF
        return length if length > 7 and (header[2] >> 2) & 15 < 13 else 0
    halvings = (2, None, 1, 0)[(header[1] >> 3) & 3]
    layer = 4 - ((header[1] >> 1) & 3)
    speed, rate, padding = header[2] >> 4, (header[2] >> 2) & 3, (header[2] >> 1) & 1
    if halvings is None or layer not in (2, 3) or speed in (0, 15) or rate == 3:
        return 0
    kbits = _LOW_RATE_KBITS if halvings else _LAYER_3_KBITS if layer == 3 else _LAYER_2_KBITS
    samples = 576 if halvings and layer == 3 else 1152
    return samples * 125 * kbits[speed - 1] // (_MPEG_RATES[rate] >> halvings) + padding


def _is_run_of_frames(head: bytes) -> bool:
    at = 0
    for count in range(_FRAMES_FOR_PROOF):
        if at == len(head):
            return count > 1
        length = _frame_bytes(head[at : at + 6])
        if not length or head[at + 1] != head[1] or (head[at + 2] ^ head[2]) & 0x0C:
            return False
        if head.find(head[at : at + 4], at + 1, at + length) >= 0:
            return False  # a test tone, which repeats more often than frames would
        at += length
    return True


def is_container(head: bytes) -> bool:
    """Whether these first bytes, up to ``CONTAINER_HEAD_BYTES``, are those of a file."""
    return _is_run_of_frames(head) or bool(re.match(b"|".join(_SIGNATURES), head, re.DOTALL))
