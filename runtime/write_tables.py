"""Writes the engine's constant tables: python runtime/write_tables.py"""

import math
import textwrap
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

BIN_HZ = 16_000 / 512


def table(declaration: str, values: Iterable[float]) -> str:
    numbers = [str(round(value)) for value in values]
    body = textwrap.fill(", ".join(numbers), 100, initial_indent="    ", subsequent_indent="    ")
    return f"const {declaration}[{len(numbers)}] = {{\n{body}}};\n"


def turn(part: float) -> tuple[int, int]:
    """The cosine and sine of a part of a whole turn, in units of 1/32767."""
    angle = 2 * math.pi * part
    return round(32767 * math.cos(angle)), round(32767 * math.sin(angle))


def hann(length: int, count: int, scale: int) -> list[float]:
    return [scale * math.sin(math.pi * n / length) ** 2 for n in range(count)]


def filterbank(name: str, low_hz: float, high_hz: float, bins: int, counts: range) -> str:
    """A stapes_filterbank that serves any of `counts` bands, and the tables that it points to."""
    low, high = math.log1p(low_hz / 700), math.log1p(high_hz / 700)
    places = ((math.log1p(k * BIN_HZ / 700) - low) / (high - low) for k in range(bins))
    positions = [round(min(max(65536 * place, 0), 65535)) for place in places]
    inside = [position for position in positions if position < 65535]
    row = 8 * math.ceil(counts[-1] / 8) + 1
    stretches = ([position * (count + 1) >> 16 for position in inside] for count in counts)
    last_bins = (bisect_right(each, i) - 1 for each in stretches for i in range(row))
    start = f"const stapes_filterbank stapes_{name}_bank = {{positions, {len(inside) - 1}"
    return f"""static {table("uint16_t positions", positions)}
#if STAPES_AVX2 || STAPES_NEON
static {table("uint8_t last_bins", last_bins)}
{start}, last_bins, {counts[0]}, {row}}};
#else
{start}}};
#endif
"""


def spectrum() -> list[str]:
    return [
        table(
            "STAPES_WORD_ALIGNED int16_t stapes_twiddles",
            (v for j in range(190) for v in turn(j / 256)),
        ),
        table("uint16_t stapes_cosines", (turn(k / 512)[0] for k in range(129))),
    ]


def vector_tables() -> list[str]:
    def rows(parts: Iterable[float]) -> list[int]:
        values = []
        for eight in zip(*[map(turn, parts)] * 8, strict=True):
            values += [v for cosine, sine in eight for v in (cosine, sine)]
            values += [v for cosine, sine in eight for v in (-sine, cosine)]
        return values

    def joining(span: int) -> list[int]:
        starts = range(0, span, 8)
        return rows(r * (k + i) / (4 * span) for k in starts for r in (1, 2, 3) for i in range(8))

    return [
        table(
            "int16_t stapes_second_twiddles",
            rows(r * k / 16 for k in range(4) for r in (1, 2, 3) for _ in range(8)),
        ),
        table("int16_t stapes_third_twiddles", joining(16)),
        table("int16_t stapes_fourth_twiddles", joining(64)),
        table("int16_t stapes_untangling_twiddles", rows(k / 512 for k in range(1, 129))),
        table("int16_t stapes_frugal_third_twiddles", joining(8)),
        table("int16_t stapes_frugal_fourth_twiddles", joining(32)),
        table("int16_t stapes_frugal_untangling_twiddles", rows(k / 256 for k in range(1, 65))),
    ]


def cues() -> list[str]:
    pitches = [round(256 * 75 * 2 ** (j / 16) / BIN_HZ) for j in range(16)]
    teeth = [(65 * 256 - 129) // (pitch << octave) for octave in range(3) for pitch in pitches]
    return [
        table("uint16_t stapes_pitches", pitches),
        table("uint8_t stapes_comb_gains", (256 / math.sqrt(n) for n in teeth)),
    ]


def streaming() -> list[str]:
    return [
        table("STAPES_WORD_ALIGNED int16_t stapes_streaming_hann", hann(512, 256, 16384)),
        filterbank("streaming", 60, 7800, 256, range(4, 41)),
    ]


def frugal() -> list[str]:
    rising = (8192 - int(turn(n / 256)[0] / 4) for n in range(128))
    twiddles = (v for j in range(94) for v in turn(j / 128))
    return [
        table("STAPES_WORD_ALIGNED int16_t stapes_frugal_twiddles", twiddles),
        table("STAPES_WORD_ALIGNED int16_t stapes_frugal_hann", rising),
        table("uint16_t stapes_frugal_cosines", (turn(k / 256)[0] for k in range(65))),
        filterbank("frugal", 60, 3800, 128, range(3, 40)),
    ]


def window() -> list[str]:
    return [
        table("uint16_t stapes_window_hann", hann(400, 201, 32768)),
        table("STAPES_WORD_ALIGNED int16_t stapes_window_flat", [8192] * 256),
        filterbank("window", 0, 8000, 256, range(64, 65)),
    ]


def logistic() -> list[str]:
    values = (65536 / (1 + math.exp(code / 16)) for code in range(129))
    return [table("uint16_t stapes_logistic", values)]


def sources() -> dict[str, str]:
    """Each file's text, by its name."""
    files = {
        "stapes_spectrum_tables.c": ("stapes_spectrum.h", spectrum()),
        "stapes_avx2_neon_tables.c": ("stapes_avx2_neon.h", vector_tables()),
        "stapes_cues_tables.c": ("stapes_cues.h", cues()),
        "stapes_frugal_tables.c": ("stapes_frugal.h", frugal()),
        "stapes_streaming_tables.c": ("stapes_streaming.h", streaming()),
        "stapes_window_tables.c": ("stapes_window.h", window()),
        "stapes_logistic_tables.c": ("stapes_logistic.h", logistic()),
    }
    top = "/* Written by runtime/write_tables.py. The header says what each table holds. */\n"
    return {
        name: "\n".join([f'{top}#include "{header}"\n', *tables])
        for name, (header, tables) in files.items()
    }


if __name__ == "__main__":
    for name, text in sources().items():
        (Path(__file__).parent / "src" / name).write_text(text)
