"""Tools that a machine may lack. A test that needs one is skipped, but fails under .ci/run."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

REQUIRED = bool(os.environ.get("STAPES_REQUIRE_TOOLS"))


def missing(reason):
    """Ends the test, or the whole file if called at import."""
    if REQUIRED:
        pytest.fail(f"{reason}, and STAPES_REQUIRE_TOOLS is set", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def need_program(*names):
    for name in names:
        if not shutil.which(name):
            missing(f"{name} is not installed")


def need_compiler(compiler, *flags, source="#include <string.h>\nint main(void) { return 0; }\n"):
    """A compiler can be there without its C library or its sanitizer runtime, so try it."""
    need_program(compiler)
    if complaint := _try_compiler(compiler, flags, source):
        missing(f"{compiler} cannot build with {' '.join(map(str, flags))}: {complaint}")


@functools.cache
def _try_compiler(compiler, flags, source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "probe.c").write_text(source)
        done = subprocess.run(
            [compiler, *flags, "probe.c"], cwd=folder, capture_output=True, text=True
        )
    return done.stderr.strip().partition("\n")[0] or "it failed" if done.returncode else None
