"""Audio that arrives as it is made: a microphone, or raw PCM on a pipe."""

import io
import queue
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.reading import past_the_end, sample_range
from stapes.audio.resampling import checked_rate
from stapes.audio.samples import ChunkReader, Encoding, checked_channels, refuse_container
from stapes.errors import StapesError, require

_READ_BYTES = 1 << 16
_QUEUED_SECONDS = 30
_BLOCKS_PER_SECOND = 30
_STALLED_SECONDS = 5


class RawPcm:
    """Interleaved samples from a binary file, passed on as soon as they arrive.

    The keywords are those of ``AudioReader``. Here, damage is an end inside a sample.
    """

    def __init__(
        self,
        file: io.BufferedIOBase,
        sample_rate: int,
        channels: int = 1,
        encoding: Encoding = "pcm16",
        *,
        track: int | None = None,
        start_seconds: float | None = None,
        end_seconds: float | None = None,
        allow_damage: bool = False,
    ) -> None:
        if track:
            raise StapesError(f"there is no track {track}: raw audio has one, numbered 0")
        self._file, self._encoding, self._allow_damage = file, encoding, allow_damage
        self.sample_rate = checked_rate(sample_rate)
        self.channels = checked_channels(channels)
        self._first, self._stop = sample_range(start_seconds, end_seconds, self.sample_rate)
        self.start_seconds = self._first / self.sample_rate
        self.damage: str | None = None

    def blocks(self) -> Iterator[NDArray[Any]]:
        """(samples, channels) blocks of int16 or float32, until the file or the range ends."""
        reader, count = ChunkReader(self.channels, self._encoding), 0
        data = self._file.read(4) + self._file.read1(_READ_BYTES)
        refuse_container(data, "leave out --raw-rate")
        while data:
            block = reader.read(data)
            yield block[max(self._first - count, 0) : self._stop and self._stop - count]
            count += len(block)
            if self._stop is not None and count >= self._stop:
                return
            data = self._file.read1(_READ_BYTES)
        seconds = count / self.sample_rate
        if self._first and count <= self._first:
            raise StapesError(past_the_end(self.start_seconds, seconds))
        if reader.leftover:
            self.damage = (
                f"the raw audio ends inside a sample, at {seconds:.2f} s: it is cut short, "
                f"or is not {self._encoding} with {self.channels} channel(s)"
            )
            if not self._allow_damage:
                raise StapesError(self.damage)


def _sounddevice() -> ModuleType:
    require("mic", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise StapesError(f"{error}. On Debian or Ubuntu: apt install libportaudio2") from error
    except Exception as error:  # importing starts PortAudio, so its error class cannot be named
        raise StapesError(f"the sound system cannot be started: {error}") from error
    module: ModuleType = sounddevice
    return module


def input_devices() -> list[tuple[int, str]]:
    """The number and name of each device that can record."""
    library = _sounddevice()
    try:
        devices = library.query_devices()
    except library.PortAudioError as error:
        raise StapesError(f"the sound system cannot list its devices: {error}") from error
    found = [(item["index"], item["name"]) for item in devices if item["max_input_channels"]]
    if not found:
        raise StapesError("no microphone was found: connect one, or pipe audio in with --raw-rate")
    return found


class Microphone:
    """An input device at its own rate. ``device`` is a number, part of a name, or the default."""

    def __init__(self, device: str | None = None, channels: int = 1) -> None:
        self._library = _sounddevice()
        input_devices()
        try:
            chosen = int(device) if device and device.isdecimal() else device
            details = self._library.query_devices(chosen, "input")
        except (ValueError, self._library.PortAudioError) as error:
            raise StapesError(f"cannot use that microphone ({error}); try --list") from error
        self._index = details["index"]
        self.name: str = details["name"]
        self.sample_rate = checked_rate(round(details["default_samplerate"]))
        self.channels = checked_channels(channels)
        self.overflows = 0
        """How often audio was lost because it was not taken in time."""

    def blocks(self) -> Iterator[NDArray[np.int16]]:
        """(samples, channels) blocks, for ever. A queue rides out a slow disk or terminal."""
        waiting: queue.Queue[NDArray[np.int16]] = queue.Queue(_QUEUED_SECONDS * _BLOCKS_PER_SECOND)

        def receive(block: NDArray[np.int16], _count: int, _time: Any, status: Any) -> None:
            self.overflows += status.input_overflow or waiting.full()
            if not waiting.full():
                waiting.put(block.copy())

        try:
            with self._library.InputStream(
                self.sample_rate,
                self.sample_rate // _BLOCKS_PER_SECOND,
                self._index,
                self.channels,
                "int16",
                callback=receive,
            ):
                while True:
                    yield waiting.get(timeout=_STALLED_SECONDS)
        except self._library.PortAudioError as error:
            raise StapesError(f"cannot record from {self.name}: {error}") from error
        except queue.Empty:
            raise StapesError(f"{self.name} stopped sending audio") from None
