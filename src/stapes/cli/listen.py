"""``stapes listen``"""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stapes.audio.live_input import Microphone, RawPcm, input_devices
from stapes.audio.samples import Encoding, to_float32
from stapes.cli import options
from stapes.cli.console import complain
from stapes.cli.parser import Option, Section, number, path
from stapes.errors import StapesError
from stapes.escaping import printable
from stapes.files import atomic_path
from stapes.segments import Event
from stapes.stream import Stream
from stapes.utterance import MAX_UTTERANCE_SECONDS, Utterance, UtteranceCutter

_METER_CELLS = 30
_DEFAULTS: options.Settings = {"max_segment_seconds": MAX_UTTERANCE_SECONDS}

SECTIONS = (
    Section(
        "Input and output",
        [
            Option(
                "--save",
                metavar="FOLDER",
                type=path,
                help="Save each utterance in this folder, as a new WAV file.",
            ),
            Option(
                "--device",
                metavar="NAME",
                help="A number or part of a name. Default: the system's.",
            ),
            Option("--list", dest="list_devices", help="List the input devices."),
            Option(
                "--channels",
                metavar="N",
                type=number(int),
                default=1,
                help="The channels to record, or in raw samples. Default: 1.",
            ),
            options.RAW_RATE,
            options.RAW_ENCODING,
        ],
    ),
    options.DETECTOR,
    options.segment_options(**_DEFAULTS),
)


class _Display:
    """Events scroll on standard output, above a one-line meter if standard error is a terminal."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._names = (f"utterance-{index:04}.wav" for index in count(1))
        self._on_terminal = sys.stderr.isatty()
        self._speaking = False
        self._next_drawing = 0.0

    def meter(self, probability: float, block: NDArray[Any]) -> None:
        if not self._on_terminal or not block.size or time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + 0.05
        bar = ("#" * round(probability * _METER_CELLS)).ljust(_METER_CELLS, ".")
        level = 20 * np.log10(max(to_float32(block).std(axis=0).max(), 1 / 32768))
        state = "speech" if self._speaking else ""
        self._replace_line(f"[{bar}] {probability:.2f} {level:4.0f} dBFS  {state}")

    def report(self, events: list[Event], utterances: list[Utterance]) -> None:
        for event in events:
            self.clear()
            self._speaking = event.kind == "start"
            print(f"{event.kind:<5} {event.time:9.3f}", flush=True)
        if self._folder:
            for utterance in utterances:
                print(printable(f"saved {self._save(utterance, self._folder)}"), flush=True)

    def clear(self) -> None:
        if self._on_terminal:
            self._replace_line("")

    def _replace_line(self, text: str) -> None:
        print(f"\r{text:<{_METER_CELLS + 26}}\r", end="", file=sys.stderr, flush=True)

    def _save(self, utterance: Utterance, folder: Path) -> Path:
        from stapes.audio.writing import write_samples

        file = next(folder / name for name in self._names if not (folder / name).exists())
        with atomic_path(file) as partial:
            write_samples(partial, utterance.audio, utterance.sample_rate)
        return file


class _Stopper:
    """Ctrl-C or a polite kill ends a wait for audio at once, but never a half-done block."""

    def __init__(self) -> None:
        self._asked = self._waiting = False

    def __call__(self, *_: object) -> None:
        self._asked = True
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    @contextmanager
    def installed(self) -> Iterator[None]:
        earlier = {each: signal.signal(each, self) for each in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for each, handler in earlier.items():
                signal.signal(each, handler)

    def until_stopped(self, blocks: Iterator[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        with suppress(KeyboardInterrupt, StopIteration):
            while True:
                self._waiting = True
                try:
                    if self._asked:
                        return
                    block = next(blocks)
                finally:
                    self._waiting = False
                yield block


def command(
    *,
    save: Path | None,
    device: str | None,
    list_devices: bool,
    channels: int,
    raw_rate: int | None,
    raw_encoding: Encoding | None,
    model: str | None,
    channel: int | None,
    settings: options.Settings,
) -> None:
    """Show a live meter and events from the microphone. Ctrl-C stops it."""
    if list_devices:
        print(*(f"{index:3}  {printable(name)}" for index, name in input_devices()), sep="\n")
        return
    if device is not None and raw_rate is not None:
        raise StapesError("give --device for a microphone or --raw-rate for a pipe, not both")
    encoding = options.raw_encoding(raw_encoding, raw_rate)
    stdin: Any = sys.stdin.buffer if raw_rate is not None else None
    source = (
        Microphone(device, channels)
        if raw_rate is None
        else RawPcm(stdin, raw_rate, channels, encoding)
    )
    stream = Stream(
        model, source.sample_rate, channels=channels, channel=channel, **_DEFAULTS | settings
    )
    if save:
        save.mkdir(parents=True, exist_ok=True)
    cutter, display, stopper = UtteranceCutter(stream), _Display(save), _Stopper()

    with stopper.installed():
        name = printable(source.name) if isinstance(source, Microphone) else "standard input"
        print(f"Listening to {name} at {source.sample_rate} Hz. Ctrl-C stops.", file=sys.stderr)
        try:
            for block in stopper.until_stopped(source.blocks()):
                display.report(*cutter.push(block))
                display.meter(stream.probability, block)
        finally:
            display.clear()
            display.report(*cutter.flush())
    if isinstance(source, Microphone) and source.overflows:
        complain(f"audio was lost {source.overflows} times, as this machine fell behind")
