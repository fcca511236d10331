"""How full the buffers are in the long run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.relay.exact.space import Groups, members


@dataclass(frozen=True, eq=False)
class FillDistribution:
    """The long-run distribution of the fills.

    Relays with the same number in `groups` are interchangeable. Their fills are listed in
    ascending order only, and such a row's probability is that of all its reorderings together.
    """

    fills: NDArray[np.int16]
    """Shaped (states, relays)."""
    probabilities: NDArray[np.float64]
    groups: Groups
    buffer: int

    def marginals(self) -> NDArray[np.float64]:
        """The chance that relay k holds f packets, at [k, f]."""
        each: NDArray[Any] = np.array(
            [np.bincount(f, self.probabilities, self.buffer + 1) for f in self.fills.T]
        )
        for relays in members(self.groups):
            each[relays] = each[relays].mean(axis=0)
        return each

    def probability(self, fills: Sequence[int]) -> float:
        """The chance that each relay holds just so many packets."""
        if len(fills) != len(self.groups) or not set(fills) <= set(range(self.buffer + 1)):
            problem = f"must be {len(self.groups)} whole numbers from 0 to {self.buffer}"
            raise SettingError("fills", fills, problem)
        listed, orders = np.array(fills), 1
        for relays in members(self.groups):
            listed[relays] = np.sort(listed[relays])
            repeats = np.unique(listed[relays], return_counts=True)[1]
            orders *= math.factorial(len(relays)) // math.prod(map(math.factorial, repeats))
        return float(self.probabilities[(self.fills == listed).all(axis=1)].sum()) / orders
