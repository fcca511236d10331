"""The chain's states: the fills, with those of interchangeable relays sorted."""

import functools
import itertools
import math

import numpy as np
from numpy.typing import NDArray

from mcrelay.relay.scenario import Scenario

Groups = tuple[int, ...]
"""For each relay, the number of the first relay that it is interchangeable with."""

MOST_STATES = 400_000
MOST_ENTRIES = 10**8
"""The solver keeps a dense matrix for each total fill. This many doubles take 0.8 GB."""


@functools.lru_cache
def equal_relays(scenario: Scenario) -> Groups:
    links = list(zip(*map(scenario.mean_snr_db, scenario.hops), strict=True))
    return tuple(map(links.index, links))


def distinct_relays(scenario: Scenario) -> Groups:
    return tuple(range(scenario.relays))


def members(groups: Groups) -> list[list[int]]:
    return [[k for k, its in enumerate(groups) if its == group] for group in sorted(set(groups))]


def state_count(groups: Groups, buffer: int) -> int:
    return math.prod(math.comb(buffer + len(relays), buffer) for relays in members(groups))


@functools.lru_cache
def dense_entries(groups: Groups, buffer: int) -> int:
    """The sum, over total fills, of the squared number of states with that total."""
    counts = np.zeros(len(groups) * buffer + 1, np.int64)
    counts[0] = 1
    for relays in members(groups):  # a Gaussian binomial each: times (1 - qᴸ⁺ⁱ) / (1 - qⁱ)
        for i in range(1, len(relays) + 1):
            counts[buffer + i :] -= counts[: -(buffer + i)].copy()
            for start in range(i):
                counts[start::i] = counts[start::i].cumsum()
    return int(np.square(counts).sum())


def index_terms(groups: Groups, buffer: int) -> NDArray[np.int64]:
    """A state's number is the sum of `terms[k, fill of k]`, if fills ascend within each group.

    With no relays interchangeable, that is row-major order.
    """
    terms, stride = np.zeros((len(groups), buffer + 1), np.int64), 1
    for relays in reversed(members(groups)):
        for i, k in enumerate(relays):
            terms[k] = [stride * math.comb(fill + i, i + 1) for fill in range(buffer + 1)]
        stride *= math.comb(buffer + len(relays), buffer)
    return terms


class Space:
    """Every state, and where each link's success leads. State 0 is the empty network."""

    def __init__(self, groups: Groups, buffer: int) -> None:
        self.groups, self.buffer = groups, buffer
        relays, count = len(groups), state_count(groups, buffer)
        self.fills = np.zeros((count, relays), np.int16)
        stride = 1
        for group in reversed(members(groups)):
            descending = itertools.combinations_with_replacement(range(buffer, -1, -1), len(group))
            multisets = np.array(list(descending))[::-1, ::-1]
            self.fills[:, group] = multisets[np.arange(count) // stride % len(multisets)]
            stride *= len(multisets)
        self.held = self.fills.sum(axis=1)
        self.available = np.hstack([self.fills < buffer, self.fills > 0])
        """Shaped (states, links), as is `successors`."""
        self.successors = np.hstack([self._after(+1), self._after(-1)])
        """An unavailable link's is the state itself."""

    def ranked(self, costs: NDArray[np.floating]) -> NDArray[np.uint8]:
        """Each state's links of finite cost, cheapest first, and then the idle action.

        Links to the same successor stay together, so that interchangeable relays are alike.
        """
        order = np.lexsort((self.successors, costs))
        is_listed = np.take_along_axis(costs, order, axis=1) < np.inf
        return np.where(is_listed, order, costs.shape[1]).astype(np.uint8)

    def _after(self, change: int) -> NDArray[np.int32]:
        terms, after = index_terms(self.groups, self.buffer), np.empty(self.fills.shape, np.int32)
        for group in members(self.groups):
            # Of equal fills, the last takes a packet and the first gives one: they stay sorted.
            order = group[::-change]
            for previous, k in zip([None, *order], order, strict=False):
                fill = self.fills[:, k]
                step = terms[k, np.clip(fill + change, 0, self.buffer)] - terms[k, fill]
                after[:, k] = np.arange(len(fill)) + step
                if previous is not None:
                    np.copyto(
                        after[:, k], after[:, previous], where=fill == self.fills[:, previous]
                    )
        return after


space_of = functools.lru_cache(maxsize=1)(Space)
"""Finding a policy and then solving it needs one space twice."""
