"""Linear algebra on a transient chain with no subtraction, so that tiny values keep their digits.

This is Grassmann, Taksar and Heyman's elimination, in blocks. A pivot is the sum of the ways out
of its state, never one minus the way back.
"""

import itertools

import numpy as np
from scipy.sparse import csr_array

from mcrelay.compiler.jit import kernel
from mcrelay.methods.exact.transitions import Floats, Transitions, summed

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


def bands_of(moves: Transitions) -> list[slice]:
    """Runs of states, such that no move goes further than to the next run or the one before."""
    reach = np.arange(moves.states, dtype=moves.sources.dtype)
    np.maximum.at(reach, moves.sources, moves.targets)
    np.maximum.at(reach, moves.targets, moves.sources)
    reach, ends = np.maximum.accumulate(reach), [0, min(_SMALL, moves.states)]
    while ends[-1] < moves.states:
        ends.append(min(max(int(reach[ends[-1] - 1]) + 1, ends[-1] + _SMALL), moves.states))
    return list(itertools.starmap(slice, itertools.pairwise(ends)))


def widths_of(bands: list[slice]) -> Floats:
    return np.array([band.stop - band.start for band in bands], float)


class Elimination:
    """Keeps a dense matrix for each band, so the bands must be narrow."""

    def __init__(self, moves: Transitions, exits: Floats, bands: list[slice]) -> None:
        moves = moves.where(np.argsort(moves.sources, kind="stable"))
        firsts = moves.sources.searchsorted(np.arange(moves.states + 1))

        def block(rows: slice, columns: slice) -> Transitions:
            own = moves.where(slice(firsts[rows.start], firsts[rows.stop]))
            own = own.where((own.targets >= columns.start) & (own.targets < columns.stop))
            height = rows.stop - rows.start
            return Transitions(
                own.sources - rows.start, own.targets - columns.start, own.chances, height
            )

        def between(rows: slice, columns: slice) -> csr_array:
            sources, targets, chances, height = block(rows, columns)
            starts = sources.searchsorted(np.arange(height + 1))
            return csr_array((chances, targets, starts), (height, columns.stop - columns.start))

        def dense(band: slice) -> Floats:
            sources, targets, chances, size = block(band, band)
            return summed(sources * size + targets, chances, size * size).reshape(size, size)

        self._bands, pairs = bands, list(itertools.pairwise(bands))
        self._ups = [between(lower, upper) for lower, upper in pairs]
        self._downs = [between(upper, lower) for lower, upper in pairs]
        self._visits: list[Floats] = []
        """For each band, the visits to it before an exit or a move above it."""
        leaving = exits[:0]
        for i, band in enumerate(self._bands):
            within = dense(band)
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
        return self._solve(costs, self._visits, self._ups, self._downs)

    def visits(self, start: Floats) -> Floats:
        transposed = ([each.T for each in part] for part in (self._visits, self._downs, self._ups))
        return self._solve(start, *transposed)
