"""From a step's energies to its features: what the streaming and frugal frontends share."""

from dataclasses import dataclass

import numpy as np

from stapes.export.graph.tensors import Array, Operations, State, Tensor, linear
from stapes.model_file.layers import FEATURE_SCALE, Frontend

_OVERLOAD = 28_672
_FINE = 64
"""Bins, from bin 1, whose fine structure is measured. Each is compared with its six neighbours."""
_LOG_BINS = _FINE + 3
_QUARTERS = 3
_LN2 = np.log(2)


@dataclass(frozen=True)
class Rates:
    """The share of the way that each held value moves towards a step's own."""

    usual: float
    means: float
    fast: float
    """Of the peak upwards, and of the floor downwards."""
    slow: float


def state_sizes(frontend: Frontend) -> dict[str, int]:
    return {"held": 2 * _FINE + frontend.bands + 2}


def energies(bands: Array, bins: Array, last_quarters: Array) -> Array:
    """The columns that ``features`` takes logarithms of."""
    level = bins[:, 3:99] @ 0.5 ** (np.arange(96)[:, None] // 16)
    return np.hstack([bins[:, 1 : 1 + _LOG_BINS], bands, level, last_quarters])


def overloaded_share(ops: Operations, samples: Tensor, step: int) -> Tensor:
    loud = ops.ramp(ops.apply("abs", samples), _OVERLOAD, _OVERLOAD + 1)
    return ops.reshape(loud, step) @ ops.constant(np.full((step, 1), 1 / step))


def features(
    ops: Operations,
    frontend: Frontend,
    rates: Rates,
    energies: Tensor,
    overload: Tensor,
    state: State,
    steps: int,
) -> Tensor:
    """A row of codes for each step, not yet rounded."""
    count = frontend.bands
    logs = ops.apply("log", energies)
    bins, bands, level, quarters = ops.split(logs, [_LOG_BINS, count, 1, _QUARTERS])
    fine = ops.clip(linear(ops, _fine_structure, (bins, _LOG_BINS)), -2, 2)

    # Columns, the rate upwards, the rate downwards, and whether it starts at the first value.
    held = [
        (_FINE, 1, 1, 0),
        (_FINE, rates.usual, rates.usual, 0),
        (count, rates.means, rates.means, 1),
        (1, rates.fast, rates.slow, 1),
        (1, rates.slow, rates.fast, 1),
    ]
    values = ops.join([fine, fine, bands, level, level])
    before, after = _follow(ops, values, np.array(held), state, steps)
    last, usual, _ = ops.split(before, [_FINE, _FINE, count + 2])

    slope = last @ ops.constant(np.eye(_FINE, k=1) - np.eye(_FINE, k=-1))
    movement = (fine * slope) @ ops.constant(np.full((_FINE, 1), 1 / _FINE))
    combs = ops.clip(fine - usual, -2, 2) @ ops.constant(_pitch_combs())
    pitch = ops.reshape(ops.largest(ops.reshape(combs, 16)), 3)

    def combined(*parts: Array) -> Array:
        bands, level, quarters, after = (part / _LN2 for part in parts[:4])
        like_last, like_usual, sizes, pitch, overload = parts[4:]
        means, peak, floor = np.split(after[:, 2 * _FINE :], [count, count + 1], axis=1)
        columns = [
            (bands - (means + _means(means)) / 2) / 4,
            _means(like_last, 4) * 2,
            _means(like_usual, 4) * 3,
            _means(sizes[:, :32]) * 3 - 2,
            sizes[:, _FINE:] * 8,
            pitch / 2 - 1,
            (level - peak) / 4,
            (level - floor) / 4,
            (quarters[:, 2:] - _means(quarters[:, :2])) / 2,
            (level - 24) / 6,
            overload * 4,
        ]
        return np.hstack(columns) / FEATURE_SCALE

    return linear(
        ops,
        combined,
        *[(bands, count), (level, 1), (quarters, _QUARTERS), (after, 2 * _FINE + count + 2)],
        *[(fine * last, _FINE), (fine * usual, _FINE)],
        (ops.apply("abs", ops.join([fine, movement])), _FINE + 1),
        *[(pitch, 3), (overload, 1)],
    )


def _follow(
    ops: Operations, values: Tensor, held: Array, state: State, steps: int
) -> tuple[Tensor, Tensor]:
    """Move the held values towards each step's, and return them before and after each step."""
    _, up, down, starts = held.repeat(held[:, 0].astype(int), axis=0).T
    rows = ops.split(values, [1] * steps, 0)
    trail = [state.read("held", lambda: rows[0] * ops.constant(starts))]
    for row in rows:
        move = ops.scale_negatives(row - trail[-1], down / up) * ops.constant(up)
        trail.append(trail[-1] + move)
    state.write("held", trail[-1])
    return ops.join(trail[:-1], 0), ops.join(trail[1:], 0)


def _fine_structure(logs: Array) -> Array:
    neighbours = (np.arange(_FINE)[:, None] + np.arange(-3, 4)).clip(0)
    return np.asarray((logs[:, :_FINE] - logs[:, neighbours].mean(axis=2)) / _LN2 / 2)


def _pitch_combs() -> Array:
    """(bins 1 to 64, pitches): unit-length combs over three octaves from 75 Hz."""
    combs = np.zeros((_FINE, 48))
    for index in range(48):
        octave, note = divmod(index, 16)
        spacing = round(2.4 * 2 ** (note / 16) * 256) / 256 * 2**octave
        combs[np.arange(spacing - 0.5, _FINE, spacing).astype(int), index] = 1
    return np.asarray(combs / np.linalg.norm(combs, axis=0))


def _means(x: Array, groups: int = 1) -> Array:
    return np.asarray(x.reshape(len(x), groups, -1).mean(axis=2))
