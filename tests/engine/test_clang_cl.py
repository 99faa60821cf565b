"""The engine compiles with clang-cl. A header of four lines stands in for Windows's C library."""

import subprocess
from pathlib import Path

from tools import need_program

RUNTIME = Path(__file__).parents[2] / "runtime"
STRING_H = """#include <stddef.h>
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t);
"""


def test_the_engine_compiles_for_windows_with_its_avx2_kernels_and_no_flag(tmp_path):
    need_program("clang")
    (tmp_path / "string.h").write_text(STRING_H)
    options = ["--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "/clang:-ffreestanding"]
    options += ["/c", "/W3", "/WX", f"/I{tmp_path}", f"/I{RUNTIME / 'include'}"]
    sources = sorted(RUNTIME.glob("src/*.c"))
    done = subprocess.run(
        ["clang", *options, "--", *sources], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[:2000]
    assert b"stapes_avx2_usable" in (tmp_path / "stapes_avx2_cpu.obj").read_bytes()
