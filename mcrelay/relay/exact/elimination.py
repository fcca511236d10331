"""Linear algebra on a transient chain with no subtraction, so that tiny values keep their digits.

This is Grassmann, Taksar and Heyman's elimination, in blocks. A pivot is the sum of the ways out
of its state, never one minus the way back.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mcrelay.compiler.jit import kernel
from mcrelay.relay.exact.links import Floats

Integers = NDArray[np.integer]

_SMALL = 64


@kernel
def _small_fundamental(moves: Floats, exits: Floats) -> Floats:
    count = len(exits)
    visits, moves, exits = np.eye(count), moves.copy(), exits.copy()
    for pivot in range(count):  # Gauss-Jordan: each state in turn is bypassed
        scale = 1 / (exits[pivot] + moves[pivot, pivot + 1 :].sum())
        exits[pivot] *= scale
        for column in range(count):
            moves[pivot, column] *= scale
            visits[pivot, column] *= scale
        for row in range(count):
            share = moves[row, pivot]
            if row != pivot and share > 0:
                exits[row] += share * exits[pivot]
                for column in range(pivot + 1, count):
                    moves[row, column] += share * moves[pivot, column]
                for column in range(pivot + 1):
                    visits[row, column] += share * visits[pivot, column]
    return visits


def fundamental(moves: Floats, exits: Floats) -> Floats:
    """(I - moves)⁻¹, the expected visits before an exit. The diagonal of `moves` is not read."""
    if len(exits) <= _SMALL:
        return _small_fundamental(np.ascontiguousarray(moves), exits)
    half = len(exits) // 2
    across, back = moves[:half, half:], moves[half:, :half]
    first = fundamental(moves[:half, :half], exits[:half] + across.sum(axis=1))
    crossing, returning = first @ across, back @ first
    second = fundamental(
        moves[half:, half:] + back @ crossing, exits[half:] + returning @ exits[:half]
    )
    upper = crossing @ second
    return np.block([[first + upper @ returning, upper], [second @ returning, second]])


def _dense(places: Integers, jumps: Floats) -> Floats:
    """The square matrix of those jumps that stay among the rows."""
    matrix = np.zeros((len(places), len(places)))
    i, j = np.nonzero((places >= 0) & (places < len(places)))
    np.add.at(matrix, (i, places[i, j]), jumps[i, j])
    return matrix


class Transient:
    """States that all lead to an exit, sorted by a level that changes by one at each move."""

    def __init__(self, successors: Integers, jumps: Floats, levels: Integers) -> None:
        """`jumps[i, j]` is the chance of going from i to `successors[i, j]`, or out at -1."""

        def between(rows: slice, columns: slice) -> csr_array:
            places = successors[rows] - columns.start
            i, j = np.nonzero((places >= 0) & (places < columns.stop - columns.start))
            shape = rows.stop - rows.start, columns.stop - columns.start
            return csr_array((jumps[rows][i, j], (i, places[i, j])), shape)

        exits = (jumps * (successors < 0)).sum(axis=1)
        # Runs of whole levels make the matrix block tridiagonal.
        ends = [0]
        for end in np.flatnonzero(np.diff(levels)) + 1:
            if end - ends[-1] >= _SMALL:
                ends.append(int(end))
        self._bands = list(map(slice, ends, [*ends[1:], len(levels)]))
        pairs = list(zip(self._bands, self._bands[1:], strict=False))
        self._ups = [between(lower, upper) for lower, upper in pairs]
        self._downs = [between(upper, lower) for lower, upper in pairs]
        self._visits: list[Floats] = []
        """For each band, the visits to it before an exit or a move above it."""
        leaving = exits[:0]
        for i, band in enumerate(self._bands):
            within = _dense(successors[band] - band.start, jumps[band])
            exits_below, leaving = leaving, exits[band]
            if i:
                returning = self._downs[i - 1] @ self._visits[-1]
                within += returning @ self._ups[i - 1]
                leaving = leaving + returning @ exits_below
            rising = self._ups[i].sum(axis=1) if i < len(pairs) else 0
            self._visits.append(fundamental(within, leaving + rising))

    def _solve(
        self, b: Floats, visits: list[Floats], ups: list[csr_array], downs: list[csr_array]
    ) -> Floats:
        parts = [visits[0] @ b[self._bands[0]]]
        for band, inverse, down in zip(self._bands[1:], visits[1:], downs, strict=True):
            parts.append(inverse @ (b[band] + down @ parts[-1]))
        for i in reversed(range(len(ups))):
            parts[i] += visits[i] @ (ups[i] @ parts[i + 1])
        return np.concatenate(parts)

    def totals(self, costs: Floats) -> Floats:
        """From each state, the expected sum of the costs of the states visited before an exit."""
        return self._solve(costs, self._visits, self._ups, self._downs)

    def visits(self, start: Floats) -> Floats:
        """The expected visits to each state before an exit, from a distribution."""
        transposed = ([each.T for each in part] for part in (self._visits, self._downs, self._ups))
        return self._solve(start, *transposed)
