"""The long run of a policy's Markov chain."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from mcrelay.compiler.jit import kernel
from mcrelay.errors import McrelayError
from mcrelay.relay.exact.elimination import Transient
from mcrelay.relay.exact.links import Floats
from mcrelay.relay.exact.space import Space

Indices = NDArray[np.intp]

NEGLIGIBLE = 1e-100
"""A smaller chance counts as none: the waiting times that it leads to could overflow."""


@kernel
def _busiest(successors: NDArray[np.int32], jumps: Floats, closed: Indices, steps: int) -> int:
    """A state that is visited often. From a rare one, visits to the others could overflow."""
    shares, after = np.zeros(len(jumps)), np.zeros(len(jumps))
    for state in closed:
        shares[state] = 1
    for _ in range(steps):
        for state in closed:
            after[state] = shares[state] / 2  # half stays, or parity would never fade
        for state in closed:
            for link in range(jumps.shape[1]):
                after[successors[state, link]] += shares[state] / 2 * jumps[state, link]
        shares, after = after, shares
    busiest = closed[0]
    for state in closed:
        busiest = state if shares[state] > shares[busiest] else busiest
    return busiest


class Chain:
    """The chain of jumps between `states`: by default, those that an empty start can reach."""

    def __init__(self, space: Space, success: Floats, states: Indices | None = None) -> None:
        self._held, self._successors = space.held, space.successors
        success = success * (success > NEGLIGIBLE)
        self._moving = success.sum(axis=1)
        """Each state's chance a slot of being left."""
        self._jumps = success / np.maximum(self._moving, NEGLIGIBLE)[:, None]
        if (np.count_nonzero(success, axis=1) == space.available.sum(axis=1)).all():
            self.states = np.argsort(self._held, kind="stable")  # every move can be undone
            self.closed_classes = [self.states]
        else:
            self._find_classes(states)

    def _find_classes(self, states: Indices | None) -> None:
        rows, links = np.nonzero(self._jumps)
        ends, count = self._successors[rows, links], len(self._held)
        graph = csr_array((np.ones(len(ends)), (rows, ends)), (count, count))
        _, labels = csgraph.connected_components(graph, connection="strong")
        if states is None:
            states = csgraph.breadth_first_order(graph, 0, return_predecessors=False)
        self.states = states[np.argsort(self._held[states], kind="stable")].astype(np.intp)
        is_closed = np.zeros(count, bool)
        is_closed[labels[states]] = True
        is_closed[labels[rows[labels[rows] != labels[ends]]]] = False
        labels = labels[self.states]
        self.closed_classes = [self.states[labels == label] for label in np.flatnonzero(is_closed)]

    def _transient(self, states: Indices) -> Transient:
        places = np.full(len(self._held), -1)
        places[states] = np.arange(len(states))
        return Transient(places[self._successors[states]], self._jumps[states], self._held[states])

    def _arrivals(self, states: Indices, visits: Floats) -> Floats:
        flows = visits[:, None] * self._jumps[states]
        return np.asarray(
            np.bincount(self._successors[states].ravel(), flows.ravel(), len(self._held)), float
        )

    def anchored(self, closed: Indices, states: Indices) -> "Anchored":
        """Solve a closed class, among `states` that all lead to it."""
        steps = 20 + 2 * int(self._held[closed[-1]] - self._held[closed[0]])
        anchor = _busiest(self._successors, self._jumps, closed, steps)
        for _ in range(4):
            others = states[states != anchor]
            shares = np.zeros(len(self._held))
            shares[anchor] = 1
            if len(closed) == 1:
                return Anchored(shares, others, self._transient(others), self._moving[others])
            with np.errstate(all="ignore"):
                transient = self._transient(others)
                shares[others] = transient.visits(
                    self._arrivals(np.array([anchor]), np.ones(1))[others]
                )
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
            entries = self._arrivals(passing, self._transient(passing).visits(1.0 * (passing == 0)))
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
