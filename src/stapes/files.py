"""Writing files whole or not at all, and never over another unasked."""

import errno
import filecmp
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stapes.errors import StapesError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The error numbers of a full disk, a spent quota and a limit on file size."""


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
def atomic_path(
    path: Path, *, force: bool = False, inputs: Iterable[Path] = (), repeatable: bool = False
) -> Iterator[Path]:
    """Yield a hidden name beside ``path``, with its suffix, and rename it if the block succeeds.

    >>> with atomic_path(Path("plots/talk.png")) as partial:
    ...     figure.savefig(partial)

    ``repeatable`` is for jobs that are run again after an interruption. A file that already has
    the very same bytes is then no obstacle, and the hidden file of a killed run is taken over.
    """
    check_writable(path, force=force or repeatable, inputs=inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    tag = f"{zlib.crc32(os.fsencode(path.name)):08x}" if repeatable else os.urandom(6).hex()
    partial = path.with_name(f".partial-{tag}{path.suffix}")
    try:
        partial.unlink(missing_ok=True)
        yield partial
        if repeatable and path.is_file() and filecmp.cmp(partial, path, shallow=False):
            return
        check_writable(path, force=force)  # another program may have made it meanwhile
        if path.exists():
            partial.chmod(path.stat().st_mode & 0o777)  # a private file stays private
        partial.replace(path)
    except OSError as error:
        unnamed_write = error.filename is None and error.errno in NO_ROOM
        if unnamed_write or error.filename in (partial, str(partial)):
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
