"""Which metrics still depend on the start. Each witness is an estimate made from another one."""

import math
from collections.abc import Iterable, Mapping

from mcrelay.model.metrics import Estimate

Estimates = Mapping[str, Estimate | None]
Overlaps = dict[str, tuple[float, float]]
"""For each metric, the values within every witness's interval. There are none if low > high."""

EVERY_METRIC = "*"
NO_OVERLAP = (math.inf, -math.inf)


def _ends(estimate: Estimate | None, stretch: float) -> tuple[float, float]:
    if estimate is None:
        return NO_OVERLAP
    if estimate.low is None or estimate.high is None:
        return -math.inf, math.inf
    rounding = 1e-12 * abs(estimate.value)
    return (
        estimate.value - stretch * (estimate.value - estimate.low) - rounding,
        estimate.value + stretch * (estimate.high - estimate.value) + rounding,
    )


def overlaps(witnesses: Iterable[Estimates], stretch: float = 1.0) -> Overlaps:
    """`stretch` widens each interval, so that chance seldom parts them."""
    agreed: Overlaps = {}
    for witness in witnesses:
        for name, estimate in witness.items():
            low, high = _ends(estimate, stretch)
            so_far = agreed.get(name, (low, high))
            agreed[name] = max(so_far[0], low), min(so_far[1], high)
    return agreed


def contradicted(estimates: Estimates, agreed: Overlaps) -> list[str]:
    """The metrics on which the witnesses differ from each other, or from `estimates`."""
    if EVERY_METRIC in agreed:
        return list(estimates)
    names = []
    for name, (low, high) in agreed.items():
        own_low, own_high = _ends(estimates.get(name), 1.0)
        if estimates.get(name) and max(low, own_low) > min(high, own_high):
            names.append(name)
    return names
