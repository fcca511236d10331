"""The long run of a Markov chain."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from mcrelay.compiler.jit import kernel
from mcrelay.errors import UnsolvableError
from mcrelay.methods.exact.transient import Transient
from mcrelay.methods.exact.transitions import Floats, Indices, Transitions, summed

NEGLIGIBLE = 1e-100
"""A smaller chance counts as none: the waiting times that it leads to could overflow."""
RELATIVE_ERROR = 1e-9
"""An ample allowance for rounding: elimination never subtracts, so each step loses few digits."""

_MOST_ANCHORS, _MOST_VISITS = 8, 1e3
_TOO_DEEP = "the chain has traps too deep for double precision; use `run`"


class LongRun(NamedTuple):
    shares: Floats
    """Of the slots that open in each state."""
    errors: Floats
    """Bounds on what iteration left in them. Elimination leaves none."""


@kernel
def _spread(jumps: Transitions, shares: Floats, steps: int) -> Floats:
    for _ in range(steps):
        after = shares / 2  # half stays, or a period would never fade
        for move in range(len(jumps.chances)):
            after[jumps.targets[move]] += shares[jumps.sources[move]] / 2 * jumps.chances[move]
        shares = after
    return shares


def closed_classes(moves: Transitions, states: Indices) -> Indices:
    """For each state, the number of its closed class, or -1. No move may leave `states`."""
    count, labels = csgraph.connected_components(moves.matrix(), connection="strong")
    is_closed = np.zeros(count, bool)
    is_closed[labels[states]] = True
    is_closed[labels[moves.sources[labels[moves.sources] != labels[moves.targets]]]] = False
    return np.where(is_closed, np.cumsum(is_closed) - 1, -1)[labels]


def real_moves(moves: Transitions) -> Transitions:
    return moves.where((moves.chances > NEGLIGIBLE) & (moves.sources != moves.targets))


class Chain:
    """The chain on `states`, which no move leaves. In their order, moves should be short."""

    def __init__(
        self,
        moves: Transitions,
        states: Indices,
        *,
        is_irreducible: bool = False,
        must_eliminate: bool = False,
        mixing_steps: int = 50,
    ) -> None:
        self.moves, self.states = real_moves(moves), states
        self._must_eliminate, self._mixing_steps = must_eliminate, mixing_steps
        leaving = self.moves.leaving()
        self.moving = np.where(leaving > 0, leaving, 1)
        """Each state's chance a slot of being left; 1 if it never is, as any would do then."""
        jumps = self.moves.chances / self.moving[self.moves.sources]
        self.jumps = self.moves._replace(chances=jumps)
        self.classes = (
            np.zeros(moves.states, int) if is_irreducible else closed_classes(self.moves, states)
        )
        self.class_count = int(self.classes.max()) + 1
        self.recurrent = states[self.classes[states] >= 0]

    def transient(self, states: Indices) -> Transient:
        return Transient(*self.jumps.among(states), self._must_eliminate)

    def class_totals(self, amounts: Floats) -> Floats:
        return summed(self.classes[self.recurrent], amounts[self.recurrent], self.class_count)

    def _busiest(self, visits: Floats) -> Indices:
        """A state in each closed class."""
        states, classes = self.recurrent, self.classes[self.recurrent]
        order = np.lexsort((-np.nan_to_num(visits[states]), classes))
        return states[order[classes[order].searchsorted(np.arange(self.class_count))]]

    def anchored(self, states: Indices, likely: Floats | None = None) -> Anchored:
        """Solve the closed classes, among `states` that include them all.

        Anchors must be visited often. From a rare one, visits to the others could overflow.
        `likely` may give the visits in a chain much like this one.
        """
        if likely is None:
            likely = _spread(self.jumps, 1.0 * (self.classes >= 0), self._mixing_steps)
        for _ in range(_MOST_ANCHORS):
            with np.errstate(all="ignore"):
                solved = Anchored(self, self._busiest(likely), states)
            if (likely := solved.visits).max() < _MOST_VISITS:
                return solved
        raise UnsolvableError(_TOO_DEEP)

    def _entries(self, start: Floats) -> LongRun:
        """The chance of ending in each closed class."""
        if self.class_count == 1:
            return LongRun(np.ones(1), np.zeros(1))
        passing = self.states[self.classes[self.states] < 0]
        visits, errors = np.zeros((2, len(start)))
        with np.errstate(all="ignore"):
            transient = self.transient(passing)
            found = transient.visits(start[passing])
            visits[passing], errors[passing] = transient.vouched(start[passing], found)
            chances = self.class_totals(start + self.jumps.arrivals(visits))
        return LongRun(chances, self.class_totals(self.jumps.arrivals(errors)))

    def long_run(self, start: Floats) -> LongRun:
        """From this distribution. If the chain is periodic, it is the mean over a period."""
        within, entries = self.anchored(self.recurrent).vouched(), self._entries(start)
        chances, doubts = entries.shares[self.classes], entries.errors[self.classes]
        if not np.isfinite(shares := chances * within.shares).all():
            raise UnsolvableError(_TOO_DEEP)
        return LongRun(shares, chances * within.errors + doubts * within.shares)


class Anchored:
    """A chain that is solved by its returns to one state in each closed class."""

    def __init__(self, chain: Chain, anchors: Indices, states: Indices) -> None:
        self.chain, self.anchors = chain, anchors
        self.visits = np.zeros(len(chain.classes))
        """Between two returns."""
        self.visits[anchors] = 1
        self._others = others = states[self.visits[states] == 0]
        self._transient = chain.transient(others)
        self._first_jumps = chain.jumps.arrivals(self.visits)[others]
        if len(chain.recurrent) > len(anchors):
            self.visits[others] = self._transient.visits(self._first_jumps)
            self.visits[chain.classes < 0] = 0

    def _shares(self, visits: Floats) -> Floats:
        chain = self.chain
        cycles = chain.class_totals(self.visits / chain.moving)
        return visits / chain.moving / cycles[chain.classes]

    @property
    def is_rough(self) -> bool:
        return self._transient.is_rough

    @property
    def shares(self) -> Floats:
        """The stationary distribution of each class."""
        return self._shares(self.visits)

    def vouched(self) -> LongRun:
        others, errors = self._others, np.zeros(len(self.visits))
        self.visits[others], errors[others] = self._transient.vouched(
            self._first_jumps, self.visits[others]
        )
        shares, errors = self.shares, self._shares(errors)
        return LongRun(
            shares, errors + shares * self.chain.class_totals(errors)[self.chain.classes]
        )

    def bias(self, costs: Floats) -> Floats:
        """With one class: how much more it costs in all to start in each state than its anchor."""
        excess = (costs - self.shares @ costs) / self.chain.moving
        bias = np.zeros(len(costs))
        bias[self._others] = self._transient.totals(excess[self._others])
        return bias
