"""The one rule for time: each frame goes where its timestamp says.

Frames follow one another until their timestamps disagree for good. Then a gap becomes silence, a
short overlap is cut, and a clock that starts again carries on from the time reached.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, pairwise

import av

from stapes.audio.damage import Damage
from stapes.audio.decoding import SETTLING_SECONDS, Decoder
from stapes.audio.joining import decoders
from stapes.audio.packets import LONGEST_DROPOUT_SECONDS, Loss
from stapes.audio.seeking import LONGEST_PAGE_SECONDS, SOUGHT, Piece
from stapes.audio.tracks import OpenTrack

_TOLERANCE_SECONDS = 0.04
_CODEC_DELAY_SECONDS = 0.1
_ROUNDING_SECONDS = 0.002
_LONGEST_OVERLAP_SECONDS = 0.5
_MOST_SILENCE_HOURS = 24
"""How much silence may stand for dropouts, in all."""
_REHEARSED_SILENCE_SECONDS = 600


class _Pieces:
    """A decoder's pieces, with a view of those to come."""

    def __init__(self, pieces: Iterator[Piece]) -> None:
        self._pieces, self._ahead = pieces, deque[Piece]()

    def __iter__(self) -> Iterator[Piece]:
        for piece in self._pieces:
            yield piece
            while self._ahead:
                yield self._ahead.popleft()

    def _further(self) -> Iterator[Piece]:
        for piece in self._pieces:
            self._ahead.append(piece)
            yield piece

    def steps(self, due: float) -> Iterator[float]:
        """How late each coming timestamp is, if the pieces follow on from the time ``due``."""
        horizon = due + LONGEST_PAGE_SECONDS
        for time, seconds, _, _ in chain(self._ahead, self._further()):
            if time is not None:
                yield time - due
            due += seconds
            if due > horizon:
                return

    def doubt(self) -> Loss | None:
        """A sign of loss in the next few pieces. ASF shows skipped bytes only after the gap."""
        losses = (piece[3] for piece in islice(self._ahead, 64))
        return next((loss for loss in losses if loss and not loss.certain), None)


def _lasting_step(step: float, loss: Loss | None, coming: Iterator[float]) -> float:
    """How far the clock really moved before a frame. Jitter and wrong timestamps do not last."""
    if step < -_TOLERANCE_SECONDS:
        return 0.0 if any(later >= -_TOLERANCE_SECONDS for later in coming) else step
    if step > _TOLERANCE_SECONDS:
        for later in coming:
            if abs(later) <= _TOLERANCE_SECONDS:
                return 0.0
            if 0 < later < step - _TOLERANCE_SECONDS:
                step = later
        return step
    if loss:
        # Timestamps within a page are worked out, so the next page is the first to show a loss.
        return next((later for later in coming if later > _TOLERANCE_SECONDS), step)
    return 0.0


def _stands_still(step: float, coming: Iterator[float]) -> bool:
    """Whether timestamps fall ever further behind, so that following them would drop the audio."""
    steps = [step, *coming]
    falls = sum(later < earlier - _ROUNDING_SECONDS for earlier, later in pairwise(steps))
    return falls > len(steps) / 4 and steps[-1] < step - _LONGEST_OVERLAP_SECONDS


class Timeline:
    """The frames of a track, and of the files joined to it, over about a ``span`` of seconds."""

    def __init__(
        self, first: OpenTrack, number: int | None, span: tuple[float, float], damage: Damage
    ) -> None:
        self._first, self._number, self._damage = first, number, damage
        self._start, self._end = span
        self.seconds = 0.0
        """The time reached."""
        self._filled = 0.0
        """How many seconds of the span were gaps."""
        self._due = math.nan
        """The timestamp that would follow on from the last track."""
        self._rehearsed = damage.allowed

    def frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """With each comes the gap before it in seconds, which is negative for an overlap."""
        for decoder in decoders(self._first, self._number, self._damage):
            yield from self._placed(decoder)
            if self.seconds > self._end + _ROUNDING_SECONDS:
                break

    def _placed(self, decoder: Decoder) -> Iterator[tuple[float, av.AudioFrame]]:
        began, end = self.seconds, self._end + _ROUNDING_SECONDS
        pieces = _Pieces(decoder.pieces())
        # What is left of a transport stream may keep its clock.
        due = self._due if decoder.track.part.kind == "mpegts" else math.nan
        clock_runs, last_time = True, (decoder.track.container.duration or math.inf) / av.time_base
        for time, seconds, frame, loss in pieces:
            if frame is None:
                if time and decoder.is_counted:  # its last frames may have been passed over
                    self.seconds, due = self.seconds + time - due, time
                continue
            if time is not None and math.isnan(due):
                origin = decoder.packets.origin
                is_late = self.seconds == began and time - origin > _TOLERANCE_SECONDS
                due = origin if is_late else time
            step = time - due if time is not None and clock_runs else 0.0
            if decoder.is_counted:
                due += step
                if loss:
                    self._damage.report(self.seconds + step, loss.reason, times_are_sure=False)
            elif loss or not -_TOLERANCE_SECONDS <= step <= _TOLERANCE_SECONDS:
                coming = pieces.steps(due + seconds)
                if decoder.track.kind == "flac" and loss is not SOUGHT:
                    # Its frames are numbered, so a gap is a loss. But old files number wrongly.
                    clock_runs = clock_runs and due + step <= last_time
                    step *= clock_runs and abs(next(coming, math.inf) - step) < _ROUNDING_SECONDS
                    loss = loss or Loss("frames are missing", certain=False)
                else:
                    step = _lasting_step(step, loss, coming)
                if step < 0 and _stands_still(step, pieces.steps(due + seconds)):
                    clock_runs, step = False, 0.0
                due += step
                if loss is not SOUGHT:
                    settling = self.seconds - began < SETTLING_SECONDS
                    step = self._judged(step, loss or pieces.doubt(), decoder, settling)
            else:
                step = 0.0
            due += seconds
            self.seconds += step + seconds
            if decoder.wanted_from is None and not math.isnan(due):
                decoder.wanted_from = due + self._start - self.seconds
            yield step, frame
            if self.seconds > end:
                return
        self._due = due
        if reason := decoder.packets.missing_end(0.0 if math.isnan(due) else due):
            self._damage.report(self.seconds, reason, not decoder.is_counted)

    def _judged(self, step: float, loss: Loss | None, decoder: Decoder, settling: bool) -> float:
        """The gap or overlap that a step of the clock stands for. Any damage is reported."""
        certain = loss is not None and loss.certain
        ignored = _CODEC_DELAY_SECONDS if settling and not loss else _ROUNDING_SECONDS
        if not certain and abs(step) <= ignored:
            return 0.0
        new_clock = decoder.track.may_change_clock and step > LONGEST_DROPOUT_SECONDS
        if new_clock or step < -_LONGEST_OVERLAP_SECONDS:
            step = 0.0
        wanted = max(min(self.seconds + step, self._end) - max(self.seconds, self._start), 0)
        if self._filled + wanted > _MOST_SILENCE_HOURS * 3600:
            reason = f"its timestamps leave gaps of over {_MOST_SILENCE_HOURS} hours in all"
            self._damage.report(self.seconds, reason, times_are_sure=False)
            return 0.0
        self._filled += wanted
        shown = certain or step > _TOLERANCE_SECONDS / 2
        if loss and shown and self.seconds + step >= self._start:
            self._damage.report(self.seconds, loss.reason, decoder.track.kind != "avi")
        if self._filled > _REHEARSED_SILENCE_SECONDS and not self._rehearsed:
            self._rehearse()
        return step

    def _rehearse(self) -> None:
        """Refuse a file with too many gaps now, and not after hours of silence."""
        with closing(self._first.again()) as track:
            ahead = Timeline(track, self._number, (self._start, self._end), self._damage)
            self._rehearsed = ahead._rehearsed = True
            deque(ahead.frames(), 0)
