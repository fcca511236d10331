"""Any model, with its own draws pushed into their tails, and the weight that makes up for that.

Every draw comes from a uniform number. A pattern of stress moves a share of a slot's numbers
towards an end, with the density (1 + s) / (1 + s u)² at a distance u. The stressed law is an equal
mixture of the patterns. That density has no edge, beyond which events would go unseen.
"""

import math
from collections.abc import Sequence
from typing import Any

from numpy import float32

from mcrelay.kernels.words import LOG_2
from mcrelay.model.fading_laws import along
from mcrelay.model.fields import drawn, state
from mcrelay.model.model import Model, with_other_draws
from mcrelay.model.part import checked_total

_SCALES = tuple(2.0**depth for depth in (2, 5, 8, 12, 16, 22, 30, 38))
_AIMS = ((0.8, 0.0), (0.0, 0.8), (0.4, 0.4), (0.08, 0.08))
"""The shares that are moved towards 0, and towards 1."""
_PATTERNS = len(_SCALES) * len(_AIMS)
_MOST_SHARE = 0.4
"""The most of its parent's weight that a stressed child takes."""


class Stressed(Model, in_play=True):
    _is_stressed = state(bool)
    _scale = drawn(float)
    _aim = drawn(float, 2)
    _ratios = drawn(float, len(_SCALES), len(_AIMS))
    """Each pattern's density over the true one, for the slot's draws so far."""

    def _unit(self) -> float:
        return (float(self._word()) + 0.5) * 2.0**-32

    def _choose_a_pattern(self) -> None:
        chosen_row, chosen_column = divmod(int(self._unit() * _PATTERNS), len(_AIMS))
        for row, scale in enumerate(_SCALES):
            self._ratios[row] = [1.0] * len(_AIMS)
            if row == chosen_row:
                self._scale = scale
        for column, aim in enumerate(_AIMS):
            if self._is_stressed and column == chosen_column:
                self._aim = aim

    def _from_both_ends(self) -> tuple[float, float]:
        """A uniform number and 1 less it, so that neither loses its digits."""
        near, level = self._unit(), self._unit()
        if level < sum(self._aim):
            near /= 1 + self._scale * (1 - near)
        low, high = (near, 1 - near) if level < self._aim[0] else (1 - near, near)
        for row, scale in enumerate(_SCALES):
            at_low, at_high = (
                (1 + scale) / (1 + scale * low) ** 2,
                (1 + scale) / (1 + scale * high) ** 2,
            )
            for column, (down, up) in enumerate(_AIMS):
                self._ratios[row][column] *= 1 - down - up + down * at_low + up * at_high
        return low, high

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * min(self._from_both_ends()[0], 1 - 2.0**-53)

    def _octaves(self) -> float:
        low, high = self._from_both_ends()
        return -math.log2(low) if high > 1e-5 else high * (1 + high / 2) / LOG_2

    def _along(self, lines: Any) -> float:
        return float(along(lines, float32(min(max(self._octaves(), 2.0**-33), 63.0))))

    def choice(self, probabilities: Sequence[float]) -> int:
        """One chance after another, so that a rare index lies in a tail wherever it stands."""
        checked_total(probabilities)
        chosen = -1
        for index, p in enumerate(probabilities):
            left = sum(each for later, each in enumerate(probabilities) if later >= index)
            if chosen < 0 and p > 0 and self.uniform() * left <= p:
                chosen = index
        return chosen

    def _density_ratio(self) -> float:
        return sum(sum(row) for row in self._ratios) / _PATTERNS

    def _share(self) -> float:
        """Of the parent's weight. The two children together stand for just the true law."""
        ratio = self._density_ratio()
        if self._is_stressed:
            return 1 / max(ratio, 1 / _MOST_SHARE)
        return 1 - min(_MOST_SHARE * ratio, 1.0)


def stressed(model: Model) -> Stressed:
    return with_other_draws(model, Stressed)
