"""Writing files whole or not at all, and never over another unasked."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stapes.errors import StapesError


def check_writable(path: Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Refuse an existing file without ``force``, and a folder or one of ``inputs`` even with it."""
    if not os.path.lexists(path):
        return
    if path.exists():
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise StapesError(f"{path} is also an input; choose another output name")
        if not path.is_file():
            raise StapesError(f"{path} is a folder or a device; name a file to write")
    if not force:
        raise StapesError(f"{path} already exists; use --force to replace it")


@contextmanager
def atomic_path(path: Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a hidden name beside ``path``, with its suffix, and rename it if the block succeeds.

    >>> with atomic_path(Path("plots/talk.png")) as partial:
    ...     figure.savefig(partial)
    """
    check_writable(path, force=force, inputs=inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    try:
        yield partial
        check_writable(path, force=force)  # another program may have made it meanwhile
        if path.exists():
            partial.chmod(path.stat().st_mode & 0o777)  # a private file stays private
        partial.replace(path)
    except OSError as error:
        if error.filename in (partial, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(
    path: Path, content: bytes | str, *, force: bool = False, inputs: Iterable[Path] = ()
) -> None:
    """Write bytes, or text as UTF-8, through ``atomic_path``."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with atomic_path(path, force=force, inputs=inputs) as partial:
        partial.write_bytes(data)
