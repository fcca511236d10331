"""The law of a link's SNR over its mean, and that law as a table for the lanes."""

import functools
import math
from typing import Any

import numpy as np
from numpy import float32, int32, uint32
from numpy.typing import NDArray

from mcrelay.kernels.words import multiply_add

_PIECE_BITS = 6
"""A table has 2 to this power of straight pieces in each octave."""
_OCTAVES = (-33, 6)
_FIRST_PIECE = (127 + _OCTAVES[0]) << _PIECE_BITS


@functools.lru_cache(256)
def fading_law(nakagami_m: float, rician_k: float) -> Any:
    """A frozen `scipy.stats` distribution with mean 1."""
    from scipy import stats  # slow to import, and plain Rayleigh fading does without it

    if not (0.5 <= nakagami_m <= 100 and 0 <= rician_k <= 100):
        raise ValueError("Nakagami's m must be from 0.5 to 100, and Rice's K from 0 to 100")
    if rician_k:
        return stats.ncx2(2, 2 * rician_k, scale=1 / (2 * (rician_k + 1)))
    return stats.gamma(nakagami_m, scale=1 / nakagami_m)


@functools.lru_cache(256)
def quantile_lines(nakagami_m: float, rician_k: float) -> NDArray[float32]:
    """Each piece's intercept and slope, from a word's `octaves` to the same quantile of the law."""
    steps = 1 + np.arange(2**_PIECE_BITS) / 2**_PIECE_BITS
    knots = np.append(np.outer(2.0 ** np.arange(*_OCTAVES), steps), 2.0 ** _OCTAVES[1])
    law, above, is_low = fading_law(nakagami_m, rician_k), 2**-knots, knots < 1
    values = np.append(law.ppf(-np.expm1(-math.log(2) * knots[is_low])), law.isf(above[~is_low]))
    slopes = np.diff(values) / np.diff(knots)
    return np.column_stack([values[:-1] - slopes * knots[:-1], slopes]).astype(float32)


def float_bits(x: float32) -> Any:
    return x.view(uint32)


def row_of(table: NDArray[float32], row: Any) -> tuple[Any, Any]:
    """Both numbers of a row. The lanes fetch them as one."""
    return table[row, 0], table[row, 1]


def along(lines: NDArray[float32], octaves: float32) -> Any:
    piece = int32(float_bits(octaves) >> uint32(23 - _PIECE_BITS)) - _FIRST_PIECE
    intercept, slope = row_of(lines, piece)
    return multiply_add(slope, octaves, intercept)
