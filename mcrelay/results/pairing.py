"""The ratio or the difference of two results, with an interval that uses their common fading."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.results.record import Record

GROUPS, _FEWEST_GROUPS = 64, 16
_CAUTION = 0.5
"""The correlation is itself an estimate, so it is lowered by this many standard errors."""

_Ends = tuple[float, float, float]
"""A value, and how far its interval reaches below and above it."""


@dataclass(frozen=True)
class Comparison:
    """A value and its 95% interval. What is not known is None, and `note` says why."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    correlation: float | None = None
    """Of the two results' errors. None if they could not be paired."""
    note: str = ""
    point: dict[str, Any] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        ends = ["?" if x is None else f"{x:.4g}" for x in (self.value, self.low, self.high)]
        text = "{} (95% interval: {} to {})".format(*ends)
        return f"{text}; {self.note}" if self.note else text


def in_groups(counts: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float64]]:
    """Replica r joins group r mod 64, so groups match even if the numbers of replicas do not."""
    return {
        name: np.bincount(np.arange(len(each)) % GROUPS, each, GROUPS).astype(float)
        for name, each in counts.items()
    }


def _errors(result: Record, metric: str, value: float) -> NDArray[np.float64] | None:
    """Each group's part in the metric's error, up to a factor."""
    groups = result.group_counts or in_groups(result.counts)
    if result.method != "monte-carlo" or np.count_nonzero(groups.get("slots", 0)) < _FEWEST_GROUPS:
        return None
    amounts, sizes = result.scenario._terms(metric, groups)
    is_their_ratio = math.isclose(amounts.sum(), value * sizes.sum(), rel_tol=1e-6)
    errors = amounts - value * sizes
    return errors if is_their_ratio and errors.any() else None


def _correlation(a: Record, b: Record, metric: str, values: tuple[float, float]) -> float | None:
    ours, theirs = _errors(a, metric, values[0]), _errors(b, metric, values[1])
    if a.seed != b.seed or ours is None or theirs is None:
        return None
    return float(ours @ theirs / np.sqrt((ours @ ours) * (theirs @ theirs)))


def _cautious(correlation: float | None, groups: int) -> float:
    if correlation is None:
        return 0.0
    fisher = math.atanh(min(max(correlation, -0.999999), 0.999999))
    return math.tanh(fisher - _CAUTION / math.sqrt(groups - 3))


def _joint_margin(first: float, second: float, correlation: float) -> float:
    return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))


def _least_ratio(a: _Ends, b: _Ends, correlation: float) -> float:
    """The R at which the interval of a - R b just reaches 0."""
    # Scaled, as the squares below would underflow for the rarest events.
    a_scale, b_scale = a[0] + a[2], b[0] + b[2]
    if not (a[0] > a[1] and b_scale):
        return 0.0
    top, below, bottom, above = a[0] / a_scale, a[1] / a_scale, b[0] / b_scale, b[2] / b_scale
    square, constant = bottom**2 - above**2, top**2 - below**2
    half = top * bottom - correlation * below * above
    root = math.sqrt(max(half**2 - square * constant, 0))
    return constant / (half + root) * a_scale / b_scale


def _ratio(a: _Ends, b: _Ends, correlation: float) -> dict[str, Any]:
    if a[0] < a[1] or b[0] < b[1]:
        return {"note": "a ratio needs values that cannot be negative; ask for the difference"}
    if not (b[0] or b[2]):
        return {"note": "the second is exactly 0; ask for the difference"}
    if not (a[0] or b[0]):
        return {"note": "neither saw an event; --auto sees further, down to its floor"}
    low, inverse = _least_ratio(a, b, correlation), _least_ratio(b, a, correlation)
    if not b[0]:
        return {"low": low, "note": "the second saw no event, so this is a lower bound"}
    value = a[0] / b[0]
    high = max(1 / inverse, value) if inverse else None if a[0] or a[2] else 0.0
    return {"value": value, "low": min(low, value), "high": high}


def _difference(a: _Ends, b: _Ends, correlation: float) -> dict[str, Any]:
    value = a[0] - b[0]
    below, above = _joint_margin(a[1], b[2], correlation), _joint_margin(a[2], b[1], correlation)
    return {"value": value, "low": value - below, "high": value + above}


KINDS = {"ratio": _ratio, "difference": _difference}


def compare_pair(a: Record, b: Record, metric: str, kind: str = "ratio") -> Comparison:
    """Each one's own interval is kept, skew and all, and the two are joined by their correlation.

    That is the method of variance estimates recovery, of Zou and Donner.
    """
    ends = []
    for result in (a, b):
        estimate = result.metrics.get(metric)
        if estimate is None or estimate.low is None or estimate.high is None:
            lacks = "interval" if estimate else "value"
            return Comparison(note=f"{result.policy} has no {lacks} for {metric}", point=a.point)
        ends.append((estimate.value, estimate.value - estimate.low, estimate.high - estimate.value))
    correlation = _correlation(a, b, metric, (ends[0][0], ends[1][0]))
    groups = min(GROUPS, a.replicas or GROUPS, b.replicas or GROUPS)
    found = KINDS[kind](ends[0], ends[1], _cautious(correlation, groups))
    return Comparison(**found, correlation=correlation, point=a.point)
