"""The moves of a Markov chain, as a list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Indices = NDArray[np.integer]


def summed(places: Indices, amounts: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(places, amounts, count), float)


class Transitions(NamedTuple):
    """Among `states` states. A pair of them may be listed more than once."""

    sources: Indices
    targets: Indices
    chances: Floats
    states: int

    @classmethod
    def of(cls, matrix: csr_array) -> Transitions:
        listed = matrix.tocoo()
        return cls(listed.row, listed.col, listed.data, matrix.shape[0])

    def where(self, kept: NDArray[np.bool] | Indices | slice) -> Transitions:
        return Transitions(self.sources[kept], self.targets[kept], self.chances[kept], self.states)

    def matrix(self) -> csr_array:
        return csr_array((self.chances, (self.sources, self.targets)), (self.states, self.states))

    def leaving(self) -> Floats:
        return summed(self.sources, self.chances, self.states)

    def arrivals(self, visits: Floats) -> Floats:
        return summed(self.targets, visits[self.sources] * self.chances, self.states)

    def drift(self, values: Floats) -> Floats:
        """From each state, the mean change in `values` over one move."""
        changes = values[self.targets] - values[self.sources]
        return summed(self.sources, self.chances * changes, self.states)

    def among(self, states: Indices) -> tuple[Transitions, Floats]:
        """The moves within these states, numbered in this order, and each one's chance to exit."""
        places = np.full(self.states, -1, np.int32)
        places[states] = np.arange(len(states))
        own = Transitions(places[self.sources], places[self.targets], self.chances, len(states))
        is_from_inside, is_to_inside = own.sources >= 0, own.targets >= 0
        exits = own.where(is_from_inside & ~is_to_inside).leaving()
        return own.where(is_from_inside & is_to_inside), exits
