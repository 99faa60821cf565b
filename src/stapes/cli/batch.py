"""A job done on many inputs, where one bad file stops none of the others."""

import os
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from stapes.audio.reading import AUDIO_SUFFIXES, search_folder
from stapes.cli.console import ProgressBar, complain, counted
from stapes.cli.jobs import STDIN, Input, Job, Result, attempt
from stapes.errors import StapesError
from stapes.escaping import one_field
from stapes.files import check_writable

_KINDS_LISTED = 6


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
    """The inputs of one command, less ``left_out``. Searches do not enter ``output_folder``."""

    def __init__(
        self,
        arguments: list[Path],
        output_folder: Path | None = None,
        left_out: Collection[str] = (),
    ) -> None:
        self.failures = 0
        # Path.is_dir would raise for one name that is too long or forbidden.
        folders = set(filter(os.path.isdir, arguments)) - {STDIN}
        paths: dict[Path, Path] = {}
        for argument in arguments:
            found = self._search(argument, output_folder) if argument in folders else [argument]
            for path in found:
                if not left_out or os.path.realpath(path) not in left_out:
                    paths.setdefault(path.absolute(), path)
        self.inputs = _named(list(paths.values()), folders)
        self._sources = {os.path.realpath(path): path for path in paths.values()}

    def check_output(self, target: Path, force: bool) -> None:
        """Refuse to write over any input, and over anything else without ``force``."""
        if os.path.lexists(target):
            source = self._sources.get(os.path.realpath(target))
            check_writable(target, force=force, inputs=[source] if source else [])

    def _search(self, folder: Path, output_folder: Path | None) -> list[Path]:
        found, passed_over = search_folder(folder, on_error=self.fail)
        if output_folder and not folder.resolve().is_relative_to(output_folder.resolve()):
            outputs = output_folder.resolve()
            found, passed_over = (
                [path for path in paths if not path.parent.resolve().is_relative_to(outputs)]
                for paths in (found, passed_over)
            )
        if not found:
            others = f", and passed over {_passed_over(passed_over)}" if passed_over else ""
            self.fail(f"{folder}: found no audio files{others}")
        elif passed_over:
            complain(f"{folder}: passed over {_passed_over(passed_over)}")
        return found

    def fail(self, error: StapesError | OSError | str) -> None:
        """Name a failure now, and remember it for the exit status."""
        self.failures += 1
        complain(error)

    def finish(self) -> None:
        """Exit with status 1 if anything failed."""
        if self.failures:
            sys.exit(1)

    def run(self, job: Job[Result], processes: int = 1) -> Iterator[tuple[Input, Result]]:
        """The results of the inputs that gave one, in order. 0 processes is one for each core."""
        processes = min(processes or os.cpu_count() or 1, len(self.inputs))
        with ProgressBar(len(self.inputs)) as bar:

            def show(done: int, part: float) -> None:
                bar.show(done + part)

            if processes > 1:
                from stapes.cli.workers import in_processes

                outcomes = in_processes(job, self.inputs, processes)
            else:
                outcomes = (
                    attempt(job, item, partial(show, i)) for i, item in enumerate(self.inputs)
                )
            with closing(outcomes):
                for done, (item, outcome) in enumerate(zip(self.inputs, outcomes, strict=True), 1):
                    bar.show(done)
                    for note in outcome.notes:
                        complain(note)
                    if outcome.error:
                        self.fail(outcome.error)
                    if outcome.ends_the_run:
                        self.finish()
                    if outcome.result is not None:
                        yield item, outcome.result

    def run_one(self, job: Job[Result]) -> Result:
        """The result of the only input. If it fails, the program ends."""
        results = [result for _, result in self.run(job)]
        self.finish()
        return results[0]


def _passed_over(paths: list[Path]) -> str:
    """Such as "3 files (2 .txt, 1 .csv)". What only looks like audio is named."""
    kinds = Counter(path.suffix.lower() for path in paths)
    common = [(kind, count) for kind, count in kinds.most_common() if kind not in AUDIO_SUFFIXES]
    parts = [f"{count} {kind or 'with no suffix'}" for kind, count in common]
    parts[:0] = (
        f"{path} is a pipe or a device" for path in paths if path.suffix.lower() in AUDIO_SUFFIXES
    )
    listed = ", ".join(parts[:_KINDS_LISTED]) + ", ..." * (len(parts) > _KINDS_LISTED)
    return f"{counted(len(paths), 'file')} ({listed})"
