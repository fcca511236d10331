"""States that all lead to an exit, solved by elimination or iteration, whichever is the quicker."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np

from mcrelay.methods.exact.bypassing import ShrunkElimination
from mcrelay.methods.exact.elimination import Elimination, bands_of, widths_of
from mcrelay.methods.exact.iteration import Iteration, StalledError
from mcrelay.methods.exact.preconditioners import complete_lu, incomplete_lu
from mcrelay.methods.exact.transitions import Floats, Transitions

_QUICK_WORK, _QUICK_WORK_A_STATE = 1e9, 1e4
_FLATNESS = 40
"""If the widest band's square is within this many times the states, a complete LU stays sparse."""
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-7, 1e-24
"""What iteration must reach. The latter is a share of all visits."""


class _BothWays(NamedTuple):
    backward: Iteration
    forward: Iteration


class Transient:
    def __init__(self, moves: Transitions, exits: Floats, must_eliminate: bool) -> None:
        self._moves, self._exits, bands = moves, exits, bands_of(moves)
        widths = widths_of(bands)
        self._is_flat = widths.max() ** 2 <= _FLATNESS * moves.states
        is_quick = np.sum(widths**3) <= max(_QUICK_WORK, _QUICK_WORK_A_STATE * moves.states)
        self._elimination: Elimination | ShrunkElimination | None = None
        if must_eliminate or is_quick:
            self._elimination = Elimination(moves, exits, bands)

    @property
    def is_rough(self) -> bool:
        """Whether it iterates, so that `totals` and `visits` get only their large entries right."""
        return self._elimination is None

    def _eliminated(self) -> Elimination | ShrunkElimination:
        self._elimination = self._elimination or ShrunkElimination(self._moves, self._exits)
        return self._elimination

    @functools.cached_property
    def _iterations(self) -> _BothWays:
        backward = self._moves.matrix()
        both = backward, backward.T.tocsr()
        preconditioners = complete_lu(backward) if self._is_flat else map(incomplete_lu, both)
        return _BothWays(*map(Iteration, both, preconditioners, strict=True))

    def totals(self, costs: Floats) -> Floats:
        """From each state, the expected sum of the costs of the states visited before an exit."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                return self._iterations.backward.roughly(costs)
        return self._eliminated().totals(costs)

    def visits(self, start: Floats) -> Floats:
        """The expected visits to each state before an exit, from a distribution."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                return np.maximum(self._iterations.forward.roughly(start), 0)
        return self._eliminated().visits(start)

    def vouched(self, start: Floats, visits: Floats) -> tuple[Floats, Floats]:
        """The answer of `visits`, right in every entry, with bounds on what iteration left."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                visits = np.maximum(self._iterations.forward.refined(start, visits), 0)
                errors = self._iterations.forward.errors(start, visits)
                if (errors <= _RELATIVE_ERROR * visits + _ABSOLUTE_ERROR * visits.sum()).all():
                    return visits, errors
        return self._eliminated().visits(start), np.zeros(len(start))
