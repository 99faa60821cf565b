"""Builds the programs in runtime/tests against the engine's sources."""

import subprocess
from pathlib import Path

from tools import need_compiler, need_program

RUNTIME = Path(__file__).parents[2] / "runtime"
WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-Wshadow", "-Werror", f"-I{RUNTIME / 'include'}"]
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def call(*command, folder=None):
    """The output of a command that must succeed."""
    need_program(command[0])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout + done.stderr


def build(folder, compiler, flags, *programs):
    """Compiles the engine once, and links each program into `folder`."""
    # The fuzzer brings a main() of its own, and lies in the same package as the sanitizers.
    need_compiler(compiler, *(str(flag).replace("=fuzzer", "=fuzzer-no-link") for flag in flags))
    call(compiler, *WARNINGS, *flags, "-c", *sorted(RUNTIME.glob("src/*.c")), folder=folder)
    objects = sorted(folder.glob("*.o"))
    for name in programs:
        source = RUNTIME / "tests" / f"{name}.c"
        call(compiler, *WARNINGS, *flags, source, *objects, "-o", folder / name)
    return folder
