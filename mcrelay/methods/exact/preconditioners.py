"""Quick, approximate solutions of x = b + Qx, for iteration to start from."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from mcrelay.compiler.jit import kernel
from mcrelay.methods.exact.transitions import Floats

Preconditioner = Callable[[Floats], Floats]

_LEAST_PIVOT = 1e-12


class _Rows(NamedTuple):
    """A sparse matrix with sorted rows and a full diagonal. Unsigned indices are the quicker."""

    starts: NDArray[np.uint32]
    diagonal: NDArray[np.uint32]
    columns: NDArray[np.uint32]
    entries: Floats


@kernel
def _factorised(matrix: _Rows) -> Floats:
    starts, diagonal, columns, entries = matrix
    factors, places = entries.copy(), np.full(len(diagonal), -1)
    for row in range(len(diagonal)):
        for at in range(starts[row], starts[row + 1]):
            places[columns[at]] = at
        for at in range(starts[row], diagonal[row]):
            above = columns[at]
            factors[at] /= factors[diagonal[above]]
            for other in range(diagonal[above] + 1, starts[above + 1]):
                place = places[columns[other]]
                if place >= starts[row]:
                    factors[place] -= factors[at] * factors[other]
        factors[diagonal[row]] = max(factors[diagonal[row]], _LEAST_PIVOT)
    return factors


@kernel
def _substituted(factors: _Rows, b: Floats) -> Floats:
    starts, diagonal, columns, entries = factors
    x = np.empty_like(b)
    for row in range(len(b)):
        total = b[row]
        for at in range(starts[row], diagonal[row]):
            total -= entries[at] * x[columns[at]]
        x[row] = total
    for row in range(len(b) - 1, -1, -1):
        total = x[row]
        for at in range(diagonal[row] + np.uint32(1), starts[row + 1]):
            total -= entries[at] * x[columns[at]]
        x[row] = total / entries[diagonal[row]]
    return x


def incomplete_lu(moves: csr_array) -> Preconditioner:
    """With no more entries than the matrix has."""
    count = moves.shape[0]
    matrix = eye_array(count, format="csr") - moves
    matrix.sort_indices()
    diagonal = np.flatnonzero(matrix.indices == np.arange(count).repeat(np.diff(matrix.indptr)))
    starts, columns = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    rows = _Rows(starts, diagonal.astype(np.uint32), columns, matrix.data)
    return functools.partial(_substituted, rows._replace(entries=_factorised(rows)))


def complete_lu(moves: csr_array) -> tuple[Preconditioner, Preconditioner]:
    """For Q and for its transpose. It subtracts, so it loses digits that elimination would keep."""
    matrix = (1 + _LEAST_PIVOT) * eye_array(moves.shape[0], format="csc") - moves.tocsc()
    factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve, functools.partial(factors.solve, trans="T")
