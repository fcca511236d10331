"""How a metric is declared, and what is known of one."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. The ends are None if the run was too short to give them."""

    value: float
    low: float | None
    high: float | None

    @property
    def margin(self) -> float:
        """The interval's wider side."""
        if self.low is None or self.high is None:
            return math.inf
        return max(self.value - self.low, self.high - self.value)

    def map(self, monotone: Callable[[float], float]) -> Estimate:
        if self.low is None or self.high is None:
            return Estimate(monotone(self.value), None, None)
        return Estimate(monotone(self.value), *sorted([monotone(self.low), monotone(self.high)]))


ZERO = Estimate(0.0, 0.0, 0.0)
"""Of an event that cannot happen."""


@dataclass(frozen=True)
class Metric:
    """How a metric is shown, and the range that its values and intervals keep to."""

    label: str = ""
    """For a plot's axis. By default, the metric's name in words."""
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    log: bool = False
    """Whether it spans decades, and so is drawn on a log axis."""
    heading: str = ""
    """For a table's column. By default, the metric's name."""
    digits: str = ""
    """A format for its values in a table, such as `.6f`."""

    def clip(self, estimate: Estimate) -> Estimate:
        return estimate.map(lambda value: min(max(value, self.low), self.high))
