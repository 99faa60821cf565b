"""The segmenter's rules without a maximum length, stated over a whole file."""

import numpy as np

LONGEST_WAIT = 24_000
PROBABILITIES = np.rint(65536 / (1 + np.exp(-np.arange(-128, 128) / 16)))


def heights(codes, threshold):
    """In sixteenths of a logit."""
    rank, base = (np.searchsorted(PROBABILITIES[1:], x, "right") for x in (codes, threshold))
    return np.maximum(rank - base, 0)


def segments(codes, settings, step, tail=0, looks=None, lag=0, weight=0):
    """Each (start, end, step that announced it). `looks` are at their own time."""
    s, count = settings, len(codes)
    first_look = heights(codes, s.start_threshold) * step / 256  # in thousandths
    second_look = heights(codes if looks is None else looks, s.start_threshold) * step / 256
    closing = max(s.min_silence_samples, s.pad_end_samples, 1)
    found, floor, first = [], 0, 0
    while first < count:
        if codes[first] < s.start_threshold:
            first += 1
            continue
        start, speech, announced = max(first * step - s.pad_start_samples, floor), [first], None
        counted = []
        for now in range(first, count + 1):
            closed = (now - 1 - speech[-1]) * step >= closing
            needed = s.end_threshold if speech[-1] == now - 1 else s.start_threshold
            speaks = first < now < count and codes[now] >= needed
            interrupted = speaks and closed
            if speaks and not closed:
                speech.append(now)
            last, newest = speech[-1], now - (interrupted or now == count)
            unseen = max(last + lag - newest, 0)
            if newest == now and first <= now - lag <= last:
                counted.append(now - lag)
            evidence = first_look[first : last + 1].sum()
            later = second_look[counted].sum()
            if interrupted and 2 * unseen > last + 1 - first:
                later = max(later, evidence)
            has_speech = len(speech) * step >= s.min_speech_samples
            proven = max(evidence, weight * later) >= s.min_evidence or (now == count and unseen)
            if announced is None and has_speech and proven:
                announced = now
            waits = announced is None and has_speech
            late = (now + 1) * step - start >= s.pad_start_samples + LONGEST_WAIT
            paused = (now - last) * step >= closing
            if interrupted or (waits and late) or (paused and not (waits and unseen)):
                break
        if announced is not None:
            pad = s.pad_end_samples if last < count - 1 else tail
            floor = min((last + 1) * step + pad, count * step + tail)
            found.append((start, floor, announced))
        first = now + (not interrupted)
    return found
