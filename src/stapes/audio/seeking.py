"""Getting to a range without decoding what comes before it, where a seek gives true times."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import TypeAlias

import av

from stapes.audio.packets import LONGEST_DROPOUT_SECONDS, Loss, Packet, Packets

Piece: TypeAlias = tuple[float | None, float, "av.AudioFrame | None", Loss | None]
"""A timestamp, a length in seconds, and a frame. With no frame, it tells where the sound ends."""

LONGEST_PAGE_SECONDS = 6
"""An Ogg page or a Matroska cluster has one timestamp, and lasts up to about this long."""
LEAD_SECONDS = 0.5
"""How long before a range decoding begins."""
SOUGHT = Loss("it comes before the range", certain=False)
"""Marks the first piece after a seek, whose gap is no dropout."""
_SEEK_BLINDLY = ("wav", "w64", "aiff", "caf", "au", "asf", "rm", "nut")
"""With no size stated, FFmpeg may jump into a file that is joined on."""
_CLOCK_PROBES = 16
_LAST_PROBE_BYTES = 1 << 15


def pieces_after_a_seek(
    source: Packets,
    decoded: Callable[[Iterator[Packet], bool], Iterator[Piece]],
    reached: float,
    wanted_from: float,
) -> Iterator[Piece] | None:
    """The pieces from just before ``wanted_from``, if a seek can get there."""
    track, container = source.track, source.track.container
    if (track.kind == "flac" or track.may_change_clock) and _clock_restarts(source, reached):
        return None
    target, lead = wanted_from, LEAD_SECONDS
    if container.duration:  # in an Ogg's last page, timestamps are wrong after a seek
        end = (max(container.start_time or 0, 0) + container.duration) / av.time_base
        target = min(target, end - LONGEST_PAGE_SECONDS)
    while target - lead > reached:
        with suppress(av.FFmpegError):
            container.seek(round((target - lead) * av.time_base))
            packets = source.of_all_tracks()
            landing = next(packets, None)
            if landing is not None:
                if not _is_on_time(source, landing):
                    return None
                pieces = decoded(chain([landing], packets), False)
                # The first frame only warms the decoder, and its timestamp may be wrong.
                later = (each for each in islice(pieces, 1, None) if (each[0] or 0) >= reached)
                time, seconds, frame, _ = next(later, (None, 0.0, None, None))
                if time and frame and time <= target - LEAD_SECONDS / 4:
                    return chain([(time, seconds, frame, SOUGHT)], pieces)
        lead *= 4
    return None


def _is_on_time(source: Packets, landing: Packet) -> bool:
    first, track = source.first, source.track
    if track.kind in _SEEK_BLINDLY and track.part.ends_before(landing.pos or 1):
        return False
    # A seek in a WAV goes by the header's bit rate, which is often rounded or wrong.
    if track.kind not in ("wav", "w64") or first is None:
        return True
    passed = (landing.pos or 0) - (first.pos or 0)
    return passed * (first.duration or 0) == (landing.pts or 0) * first.size


def _clock_restarts(source: Packets, reached: float) -> bool:
    """Whether timestamps start again, as in joined files. FFmpeg's search would go astray."""
    container, stream, size = source.track.container, source.track.stream, source.track.part.size
    offsets = [size * probe // _CLOCK_PROBES for probe in range(1, _CLOCK_PROBES)]
    times = [reached - LONGEST_PAGE_SECONDS]
    for offset in (*offsets, max(size - _LAST_PROBE_BYTES, offsets[-1])):
        try:
            container.seek(offset, unsupported_byte_offset=True)
        except av.FFmpegError:
            return True
        ours = (each for each in source.of_all_tracks() if each.stream_index == stream.index)
        if stamp := next((packet.pts for packet in ours if packet.pts), None):
            times.append(float(stamp * (stream.time_base or 0)))
    end = max(container.start_time or 0, 0) + (container.duration or 0)
    times.append(end / av.time_base + LEAD_SECONDS if end else times[-1])
    steps = (later - time for time, later in pairwise(times))
    restarts = not all(0 <= step < LONGEST_DROPOUT_SECONDS for step in steps)
    return restarts or size != source.track.part.size
