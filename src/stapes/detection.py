"""Detection on whole files and arrays."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import AudioReader, AudioSource, ReadOptions, past_the_end, sample_range
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import Chunk, Encoding, whole_samples
from stapes.errors import StapesError
from stapes.model import ModelChoice
from stapes.model_file.layers import SAMPLE_RATE
from stapes.scoring import Scorer, to_values
from stapes.segments import Event, SecondLook, Segment, segment_scores, to_segments
from stapes.settings import DEFAULT_SETTINGS, to_samples
from stapes.stream import Stream

_ARRAY_BLOCK_SAMPLES = 1 << 18


@dataclass(frozen=True, eq=False)
class Probabilities:
    """The settled probability of speech in each complete step, and all else that segments need."""

    values: NDArray[np.float32]
    step_seconds: float
    start_seconds: float = 0.0
    second_look: SecondLook | None = None
    min_evidence: float = 0.0
    """The model's default."""
    tail_samples: int = 0
    """The audio after the last complete step, at 16 kHz."""

    @property
    def times(self) -> NDArray[np.float64]:
        """The second at which each step starts, in the whole audio."""
        return (
            self.start_seconds + np.arange(len(self.values), dtype=np.float64) * self.step_seconds
        )

    def segments(self, **settings: Any) -> list[Segment]:
        """What ``detect`` gives with these settings, without scoring the audio again.

        ``ignore_below_db`` and ``sleep`` change the scores, so they go to ``probabilities``.
        """
        if settings.get("min_evidence") is None:
            settings["min_evidence"] = self.min_evidence
        found = segment_scores(
            self.values,
            to_samples(self.step_seconds),
            DEFAULT_SETTINGS.changed(settings),
            tail_samples=self.tail_samples,
            second_look=self.second_look,
        )
        return _moved(found, self.start_seconds)


def _moved(segments: list[Segment], seconds: float) -> list[Segment]:
    if not seconds:
        return segments
    return [Segment(round(seconds + start, 9), round(seconds + end, 9)) for start, end in segments]


def score_recording(
    scorer: Scorer, blocks: Iterable[Chunk], start_seconds: float = 0.0
) -> Probabilities:
    """The probabilities of a whole recording, from a new scorer."""
    return finish_recording(scorer, b"".join(map(scorer.look_codes, blocks)), start_seconds)


def finish_recording(scorer: Scorer, codes: bytes, start_seconds: float = 0.0) -> Probabilities:
    """The same, from all the ``look_codes`` that the scorer has given."""
    last, tail = scorer.pause()
    last_looks = to_values(scorer.end(look=True))
    model, pairs = scorer.model, to_values(codes + last)
    settled, look, lag = pairs[::2].copy(), None, model.lag_steps
    if lag:
        second = np.concatenate([pairs[1::2], last_looks])[lag:]
        look = SecondLook(second, lag, model.second_look_weight)
    step_seconds = model.step_samples / SAMPLE_RATE
    return Probabilities(settled, step_seconds, start_seconds, look, model.min_evidence, tail)


class BlockSource(Protocol):
    """Audio that can be read once, in blocks of (samples, channels), from ``start_seconds``."""

    sample_rate: int
    channels: int
    start_seconds: float

    def blocks(self) -> Iterator[NDArray[Any]]: ...


class _ArraySource:
    def __init__(
        self, audio: Chunk, sample_rate: int | None, encoding: Encoding, options: ReadOptions
    ) -> None:
        samples = whole_samples(audio, encoding)
        self.sample_rate, self.channels = checked_rate(sample_rate), samples.shape[1]
        if options.get("track"):
            raise StapesError("only a file has tracks; to choose a channel, pass channel")
        first, stop = sample_range(
            options.get("start_seconds"), options.get("end_seconds"), self.sample_rate
        )
        self.start_seconds = first / self.sample_rate
        if first and first >= len(samples):
            raise StapesError(past_the_end(self.start_seconds, len(samples) / self.sample_rate))
        self._samples = samples[first:stop]

    def blocks(self) -> Iterator[NDArray[Any]]:
        for start in range(0, len(self._samples), _ARRAY_BLOCK_SAMPLES):
            yield self._samples[start : start + _ARRAY_BLOCK_SAMPLES]


@contextmanager
def _opened(
    audio: Any, sample_rate: int | None, encoding: Encoding, **options: Unpack[ReadOptions]
) -> Iterator[BlockSource]:
    if not isinstance(audio, str | os.PathLike) and not hasattr(audio, "read"):
        yield _ArraySource(audio, sample_rate, encoding, options)
        return
    if encoding != "pcm16":
        raise StapesError("encoding describes bytes: for a file of raw samples, pass its bytes")
    with AudioReader(audio, **options) as reader:
        if sample_rate not in (None, reader.sample_rate):
            raise StapesError(
                f"{reader.name} is at {reader.sample_rate} Hz, not {sample_rate}; "
                "leave out sample_rate for a file"
            )
        yield reader


def detect_recording(
    source: BlockSource,
    model: ModelChoice = None,
    channel: int | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> tuple[list[Segment], float]:
    """An open source's segments, and the second at which it ended.

    ``progress`` hears of each second reached. All are times in the whole file.
    """
    rate, start = source.sample_rate, source.start_seconds
    stream = Stream(model, rate, channels=source.channels, channel=channel, **settings)
    events: list[Event] = []
    count = round(start * rate)
    for block in source.blocks():
        events += stream.push(block)
        count += len(block)
        if progress:
            progress(count / rate)
    events += stream.flush()
    found, end = _moved(to_segments(events), start), count / rate
    if found and found[-1].end > end:
        found[-1] = Segment(found[-1].start, end)
    return found, end


def detect(
    audio: AudioSource | Chunk,
    sample_rate: int | None = None,
    *,
    model: ModelChoice = None,
    channel: int | None = None,
    encoding: Encoding = "pcm16",
    track: int | None = None,
    start_seconds: float | None = None,
    end_seconds: float | None = None,
    allow_damage: bool = False,
    **settings: Any,
) -> list[Segment]:
    """The speech in a file, a binary file object, an array or mono bytes.

    >>> detect("talk.mp3")
    >>> detect("film.mkv", track=1, start_seconds=60, end_seconds=90)
    >>> detect(samples, sample_rate=48_000, model="tiny", min_silence_seconds=0.5)
    >>> detect(data, 8000, encoding="mulaw")

    Arrays are (samples,) or (samples, channels), of int16 or of floats from -1 to 1. They and
    bytes need ``sample_rate``. Speech in any channel counts, unless one ``channel`` is chosen.
    ``track`` counts a file's audio tracks from 0. A range gives times in the whole audio. With
    ``allow_damage``, a file that has lost audio gives a warning in place of an error.
    ``settings`` are the fields of ``SegmenterSettings``.
    """
    with _opened(
        audio,
        sample_rate,
        encoding,
        track=track,
        start_seconds=start_seconds,
        end_seconds=end_seconds,
        allow_damage=allow_damage,
    ) as source:
        return detect_recording(source, model, channel, **settings)[0]


def probabilities(
    audio: AudioSource | Chunk,
    sample_rate: int | None = None,
    *,
    model: ModelChoice = None,
    channel: int | None = None,
    encoding: Encoding = "pcm16",
    ignore_below_db: float | None = None,
    sleep: bool = False,
    **options: Unpack[ReadOptions],
) -> Probabilities:
    """The settled probability of each step. It takes the audio and options that ``detect`` does.

    >>> result = probabilities("talk.mp3", start_seconds=2, end_seconds=4)
    >>> result.times, result.values
    """
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"probabilities() got an unexpected keyword argument {min(unknown)!r}")
    with _opened(audio, sample_rate, encoding, **options) as source:
        scorer = Scorer(
            model,
            sample_rate=source.sample_rate,
            channels=source.channels,
            channel=channel,
            ignore_below_db=ignore_below_db,
            sleep=sleep,
        )
        return score_recording(scorer, source.blocks(), source.start_seconds)
