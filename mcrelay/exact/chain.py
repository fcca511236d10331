"""The long run of a policy's Markov chain."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from mcrelay.errors import McrelayError
from mcrelay.exact.elimination import Transient
from mcrelay.exact.links import Floats
from mcrelay.exact.space import Space

Indices = NDArray[np.intp]

NEGLIGIBLE = 1e-100
"""A smaller chance counts as none: the waiting times that it leads to could overflow."""


class Chain:
    """The states that can be reached from `starts`, and the chain of jumps between them."""

    def __init__(self, space: Space, success: Floats, starts: Indices | None = None) -> None:
        self._held, count = space.held, len(success)
        rows, links = np.nonzero(success > NEGLIGIBLE)
        chances = success[rows, links]
        self._moving = np.bincount(rows, chances, count)
        """Each state's chance a slot of being left."""
        places = rows, space.successors[rows, links]
        self._jumps = csr_array((chances / self._moving[rows], places), (count, count))
        if starts is None:
            starts = csgraph.breadth_first_order(self._jumps, 0, return_predecessors=False)
        self.states = starts[np.argsort(self._held[starts], kind="stable")]
        _, labels = csgraph.connected_components(self._jumps, connection="strong")
        is_open = np.zeros(count, bool)
        is_open[labels[rows[labels[rows] != labels[places[1]]]]] = True
        labels = labels[self.states]
        self.closed_classes = [
            self.states[labels == c] for c in np.unique(labels[~is_open[labels]])
        ]

    def _transient(self, states: Indices) -> Transient:
        outside = np.ones(len(self._held))
        outside[states] = 0
        leaving = self._jumps[states]
        return Transient(leaving[:, states], leaving @ outside, self._held[states])

    def _busiest(self, closed: Indices) -> int:
        """A state that is visited often. From a rare one, visits to the others could overflow."""
        arriving, shares = self._jumps[closed][:, closed].T, np.ones(len(closed))
        for _ in range(20 + 2 * int(np.ptp(self._held[closed]))):
            shares = (shares + arriving @ shares) / 2
        return int(closed[shares.argmax()])

    def anchored(self, closed: Indices, states: Indices) -> "Anchored":
        """Solve a closed class, among `states` that all lead to it."""
        anchor = self._busiest(closed)
        for _ in range(4):
            others = states[states != anchor]
            shares = np.zeros(len(self._held))
            shares[anchor] = 1
            if len(closed) == 1:
                return Anchored(shares, others, self._transient(others), self._moving[others])
            with np.errstate(all="ignore"):
                transient = self._transient(others)
                shares[others] = transient.visits(self._jumps[[anchor]].toarray()[0, others])
            if shares.max() < 1e3:
                shares[closed] /= self._moving[closed]
                return Anchored(shares / shares.sum(), others, transient, self._moving[others])
            anchor = int(closed[np.nan_to_num(shares[closed]).argmax()])
        raise McrelayError("the chain has traps too deep for double precision; use `run`")

    def long_run(self) -> Floats:
        """The share of slots that open in each state, from the empty start."""
        chances = [1.0]
        if len(self.closed_classes) > 1:
            passing = self.states[~np.isin(self.states, np.concatenate(self.closed_classes))]
            entries = self._transient(passing).visits(1.0 * (passing == 0)) @ self._jumps[passing]
            chances = [entries[closed].sum() for closed in self.closed_classes]
        shares = np.zeros(len(self._held))
        for chance, closed in zip(chances, self.closed_classes, strict=True):
            shares += chance * self.anchored(closed, closed).shares
        return shares


class Anchored:
    """A chain with one closed class, solved by its returns to one state."""

    def __init__(
        self, shares: Floats, others: Indices, transient: Transient, moving: Floats
    ) -> None:
        self.shares = shares
        """The stationary distribution."""
        self._others, self._transient, self._moving = others, transient, moving

    def bias(self, costs: Floats) -> Floats:
        """How much more it costs in all to start in each state than in the anchor."""
        excess = (costs - self.shares @ costs)[self._others] / self._moving
        bias = np.zeros(len(costs))
        bias[self._others] = self._transient.totals(excess)
        return bias
