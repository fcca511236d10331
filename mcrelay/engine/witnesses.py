"""Which metrics still depend on the start. Each witness is an estimate made from another one."""

import math
from collections.abc import Iterable, Mapping

from mcrelay.result import METRICS, Estimate

Estimates = Mapping[str, Estimate | None]
Overlaps = dict[str, tuple[float, float]]
"""For each metric, the values within every witness's interval. There are none if low > high."""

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
    ends = [[_ends(witness[name], stretch) for name in METRICS] for witness in witnesses]
    return {
        name: (max(low for low, _ in each), min(high for _, high in each))
        for name, each in zip(METRICS, zip(*ends, strict=True), strict=False)
    }


def contradicted(estimates: Estimates, agreed: Overlaps) -> list[str]:
    """The metrics on which the witnesses differ from each other, or from `estimates`."""
    names = []
    for name, (low, high) in agreed.items():
        own_low, own_high = _ends(estimates.get(name), 1.0)
        if estimates.get(name) and max(low, own_low) > min(high, own_high):
            names.append(name)
    return names
