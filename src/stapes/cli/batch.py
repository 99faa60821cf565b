"""Detection over many inputs, where one bad file stops none of the others."""

import os
import signal
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stapes.audio.live_input import RawPcm
from stapes.audio.reading import AudioReader, find_audio
from stapes.cli.console import ProgressBar, complain
from stapes.detection import detect_recording
from stapes.errors import StapesError, describe
from stapes.escaping import one_field
from stapes.files import check_writable
from stapes.labels.writing import Detection
from stapes.model import Model
from stapes.segments import SegmenterSettings

STDIN = Path("-")


class Input(NamedTuple):
    """``stem`` is a relative path with no suffix, from which outputs are named. ``name`` is the
    file's own stem where that is enough. No two inputs share either."""

    path: Path
    stem: Path
    name: str


@dataclass(frozen=True)
class Detector:
    """Everything that a worker process needs to handle one input."""

    model: Model
    settings: SegmenterSettings
    channel: int | None = None
    raw_rate: int | None = None
    raw_channels: int = 1

    def __post_init__(self) -> None:
        self.settings.packed(self.model.step_samples)  # refuse bad settings once, not per file

    def __call__(
        self, item: Input, progress: Callable[[float], object] | None = None
    ) -> Detection | str:
        """The result, or what went wrong. ``progress`` hears of the fraction done."""
        piped = item.path == STDIN
        file = "<stdin>" if piped else str(item.path)
        try:
            stdin: Any = sys.stdin.buffer if piped else None
            with (
                nullcontext(RawPcm(stdin, self.raw_rate, self.raw_channels))
                if piped and self.raw_rate is not None
                else AudioReader(stdin or item.path)
            ) as recording:
                length = getattr(recording, "expected_seconds", None) or float("inf")
                segments, duration = detect_recording(
                    recording,
                    self.model,
                    self.channel,
                    progress and (lambda seconds: progress(min(seconds / length, 1))),
                    **vars(self.settings),
                )
        except (StapesError, OSError) as error:
            message = describe(error)
            if piped and "not a readable" in message:
                message += "; for raw PCM, give --raw-rate"
            return message if message.startswith(file) else f"{file}: {message}"
        return Detection(file, item.name, duration, segments)


def _key(name: object) -> str:
    """Names that a file system or an RTTM file could not tell apart have one key."""
    return one_field(str(name)).casefold()


def _named(paths: list[Path], folders: set[Path]) -> list[Input]:
    """Stems mirror the inputs' places below the folder that holds them all."""
    whole = [Path(os.path.normpath(p.absolute())) if p != STDIN else None for p in paths]
    parents = {path.parent for path in whole if path}
    parents.update(Path(os.path.normpath(folder.absolute())) for folder in folders)
    root = os.path.commonpath(parents) if len({p.anchor for p in parents}) == 1 else None
    places = [p.relative_to(root or p.anchor) if p else Path("stdin") for p in whole]
    bare_uses = Counter(_key(place.with_suffix("")) for place in places)
    stem_uses = Counter(_key(place.stem) for place in places)
    stems: set[str] = set()
    names: set[str] = set()

    def unused(wanted: str, taken: set[str]) -> str:
        choice, number = wanted, 1
        while _key(choice) in taken:
            number += 1
            choice = f"{wanted}-{number}"
        taken.add(_key(choice))
        return choice

    inputs = []
    for path, place in zip(paths, places, strict=True):
        bare = place.with_suffix("")
        stem = unused((bare if bare_uses[_key(bare)] == 1 else place).as_posix(), stems)
        name = unused(place.stem if stem_uses[_key(place.stem)] == 1 else stem, names)
        inputs.append(Input(path, Path(stem), name))
    return inputs


class Batch:
    """The inputs of one command. Folders are searched, but not into ``output_folder``."""

    def __init__(self, arguments: list[Path], output_folder: Path | None = None) -> None:
        self.failures = 0
        folders = {path for path in arguments if path != STDIN and path.is_dir()}
        paths: dict[Path, Path] = {}
        for argument in arguments:
            found = self._search(argument, output_folder) if argument in folders else [argument]
            for path in found:
                paths.setdefault(path.absolute(), path)
        self.inputs = _named(list(paths.values()), folders)
        self._sources = {os.path.realpath(path): path for path in paths.values()}

    def check_output(self, target: Path, force: bool) -> None:
        """Refuse to write over any input, and over anything else without ``force``."""
        source = self._sources.get(os.path.realpath(target))
        check_writable(target, force=force, inputs=[source] if source else [])

    def _search(self, folder: Path, output_folder: Path | None) -> list[Path]:
        found = find_audio(folder, on_error=self.fail)
        if output_folder and not folder.resolve().is_relative_to(output_folder.resolve()):
            outputs = output_folder.resolve()
            found = [path for path in found if not path.parent.resolve().is_relative_to(outputs)]
        if not found:
            self.fail(f"{folder}: holds no audio files")
        return found

    def fail(self, error: StapesError | OSError | str) -> None:
        """Name a failure now, and remember it for the exit status."""
        self.failures += 1
        complain(error)

    def finish(self) -> None:
        """Exit with status 1 if anything failed."""
        if self.failures:
            sys.exit(1)

    def run(self, detector: Detector, jobs: int = 1) -> Iterator[tuple[Input, Detection]]:
        """The results of the inputs that could be read, in order. 0 jobs is one for each core."""
        jobs = min(jobs or os.cpu_count() or 1, len(self.inputs))
        with ProgressBar(len(self.inputs)) as bar:

            def show(done: int, part: float) -> None:
                bar.show(done + part)

            results = (
                _in_processes(detector, self.inputs, jobs)
                if jobs > 1
                else (detector(item, partial(show, i)) for i, item in enumerate(self.inputs))
            )
            for done, (item, result) in enumerate(zip(self.inputs, results, strict=True), 1):
                bar.show(done)
                if isinstance(result, str):
                    self.fail(result)
                else:
                    yield item, result


def _in_processes(detector: Detector, inputs: list[Input], jobs: int) -> Iterator[Detection | str]:
    """Processes and not threads, because decoding holds the GIL between packets."""
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(
        jobs, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_DFL)
    )
    waiting: deque[Callable[[], Detection | str]] = deque()
    try:
        for item in inputs:
            if item.path != STDIN and item.path.is_file():
                future: Future[Detection | str] = pool.submit(detector, item)
                waiting.append(future.result)
            else:  # only this process has the pipes
                waiting.append(partial(detector, item))
            if len(waiting) > 64 * jobs:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
    except BrokenExecutor as error:
        raise StapesError("a worker process was killed; try fewer --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)
