"""States that all lead to an exit, solved by elimination or iteration, whichever is the quicker."""

import contextlib
import functools

import numpy as np

from mcrelay.errors import UnsolvableError
from mcrelay.methods.exact.elimination import Elimination, bands_of
from mcrelay.methods.exact.iteration import Iteration, StalledError
from mcrelay.methods.exact.transitions import Floats, Transitions

_QUICK_WORK, _WORK_A_MOVE_AND_BAND = 1e8, 200
_MOST_ENTRIES = 10**8
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-7, 1e-24
"""What iteration must reach. The latter is a share of all visits."""


class Transient:
    def __init__(self, moves: Transitions, exits: Floats, must_eliminate: bool) -> None:
        self._moves, self._exits, self._bands = moves, exits, bands_of(moves)
        widths = np.array([band.stop - band.start for band in self._bands], float)
        iterating = _WORK_A_MOVE_AND_BAND * len(moves.sources) * len(widths)
        self._fits = must_eliminate or np.sum(widths**2) <= _MOST_ENTRIES
        is_quick = np.sum(widths**3) <= max(_QUICK_WORK, iterating)
        self.is_rough = not (must_eliminate or (is_quick and self._fits))
        """Whether it iterates, so that `totals` and `visits` get only their large entries right."""

    @functools.cached_property
    def _elimination(self) -> Elimination:
        if not self._fits:
            raise UnsolvableError(
                "the chain mixes too slowly to be solved by iteration, and is too wide to be "
                "solved by elimination; make the model smaller, or use `run`"
            )
        self.is_rough = False
        return Elimination(self._moves, self._exits, self._bands)

    @functools.cached_property
    def _backward(self) -> Iteration:
        return Iteration(self._moves.matrix())

    @functools.cached_property
    def _forward(self) -> Iteration:
        return Iteration(self._moves.matrix().T.tocsr())

    def totals(self, costs: Floats) -> Floats:
        """From each state, the expected sum of the costs of the states visited before an exit."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                return self._backward.roughly(costs)
        return self._elimination.totals(costs)

    def visits(self, start: Floats) -> Floats:
        """The expected visits to each state before an exit, from a distribution."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                return np.maximum(self._forward.roughly(start), 0)
        return self._elimination.visits(start)

    def vouched(self, start: Floats, visits: Floats) -> tuple[Floats, Floats]:
        """The answer of `visits`, right in every entry, with bounds on what iteration left."""
        if self.is_rough:
            with contextlib.suppress(StalledError):
                visits = np.maximum(self._forward.refined(start, visits), 0)
                errors = self._forward.errors(start, visits)
                if (errors <= _RELATIVE_ERROR * visits + _ABSOLUTE_ERROR * visits.sum()).all():
                    return visits, errors
        return self._elimination.visits(start), np.zeros(len(start))
