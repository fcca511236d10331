"""Shrinking a transient chain by bypassing the states that have few neighbours.

It is elimination again, with no subtraction, in the order that keeps the chain sparse.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mcrelay.errors import UnsolvableError
from mcrelay.methods.exact.elimination import Elimination, bands_of, widths_of
from mcrelay.methods.exact.transitions import Floats, Transitions

_MOST_NEW_MOVES = 10_000
"""From bypassing one state."""
_LEAST_SHARE, _MOST_MOVES = 0.002, 4_000_000
_MOST_ENTRIES = 4 * 10**7
"""In the dense matrices. While they are inverted, they take several times their 0.3 GB."""


class _Bypass(NamedTuple):
    """Of states that have no move between them."""

    is_gone: NDArray[np.bool]
    into: csr_array
    out_of: csr_array
    moving: Floats
    """For each state that stays, the chance that it does not come straight back."""

    def shrunk_costs(self, costs: Floats) -> Floats:
        return (costs[~self.is_gone] + self.into @ costs[self.is_gone]) / self.moving

    def whole_totals(self, costs: Floats, totals: Floats) -> Floats:
        whole = costs.copy()
        whole[~self.is_gone] = totals
        whole[self.is_gone] += self.out_of @ totals
        return whole

    def shrunk_start(self, start: Floats) -> Floats:
        return start[~self.is_gone] + start[self.is_gone] @ self.out_of

    def whole_visits(self, start: Floats, visits: Floats) -> Floats:
        whole = start.copy()
        whole[~self.is_gone] = visits = visits / self.moving
        whole[self.is_gone] += visits @ self.into
        return whole


def _cheapest(moves: Transitions) -> NDArray[np.bool]:
    """The states whose bypass adds few moves, and fewer than that of any neighbour."""
    sources, targets, _, count = moves
    added = np.bincount(sources, minlength=count) * np.bincount(targets, minlength=count)
    ranks = added + np.random.default_rng(0).permutation(count) / count
    is_cheapest = added <= _MOST_NEW_MOVES
    is_cheapest[np.where(ranks[sources] > ranks[targets], sources, targets)] = False
    return is_cheapest


def _shrunk(moves: Transitions, exits: Floats) -> tuple[list[_Bypass], Transitions, Floats]:
    """The bypasses in their order, and the moves and exits of the states that are left."""
    bypasses = []
    while len(moves.chances) <= _MOST_MOVES:
        is_gone = _cheapest(moves)
        if not _LEAST_SHARE <= is_gone.mean() < 1:
            break
        stays, matrix = ~is_gone, moves.matrix()
        into, out_of = matrix[stays][:, is_gone], matrix[is_gone][:, stays]
        moves = Transitions.of(matrix[stays][:, stays] + into @ out_of)
        moves = moves.where(moves.sources != moves.targets)
        exits = exits[stays] + into @ exits[is_gone]
        moving = moves.leaving() + exits
        moves, exits = moves._replace(chances=moves.chances / moving[moves.sources]), exits / moving
        bypasses.append(_Bypass(is_gone, into, out_of, moving))
    return bypasses, moves, exits


class ShrunkElimination:
    """For a chain that is wide, and on which iteration has failed."""

    def __init__(self, moves: Transitions, exits: Floats) -> None:
        self._bypasses, moves, exits = _shrunk(moves, exits)
        bands = bands_of(moves)
        if np.sum(widths_of(bands) ** 2) > _MOST_ENTRIES:
            raise UnsolvableError(
                "the chain mixes too slowly to be solved by iteration, and is too wide to be "
                "solved by elimination; make the model smaller, or use `run`"
            )
        self._core = Elimination(moves, exits, bands)

    def _solve(self, given: Floats, shrink: Any, solve: Any, restore: Any) -> Floats:
        stages = [given]
        for bypass in self._bypasses:
            stages.append(shrink(bypass, stages[-1]))
        answer = solve(stages.pop())
        for bypass in reversed(self._bypasses):
            answer = restore(bypass, stages.pop(), answer)
        return answer

    def totals(self, costs: Floats) -> Floats:
        return self._solve(costs, _Bypass.shrunk_costs, self._core.totals, _Bypass.whole_totals)

    def visits(self, start: Floats) -> Floats:
        return self._solve(start, _Bypass.shrunk_start, self._core.visits, _Bypass.whole_visits)
