"""95% intervals from independent units: replicas, or long batches of a single one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.model.metrics import Estimate

_TAIL, _NORMAL_QUANTILE = 0.025, 1.959963984540054


def student(units: int) -> float:
    from scipy.special import stdtrit  # slow to import, and `show` does without it

    return float(stdtrit(units - 1, 1 - _TAIL))


def _gamma_quantile(mean: float, variance: float, probability: float) -> float:
    from scipy.special import gammaincinv

    return float(gammaincinv(mean**2 / variance, probability)) * variance / mean


def _excess(amounts: NDArray[Any], sizes: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """Each unit's amount over its share of the total, and the total's variance."""
    excess = amounts - amounts.sum() / sizes.sum() * sizes
    return excess, float(np.square(excess).sum()) * len(sizes) / (len(sizes) - 1)


def _bursty_rate(events: NDArray[Any], slots: NDArray[Any], burst: float) -> Estimate:
    """Events a slot, where they may be few and come in bursts.

    The total is taken as gamma distributed, with the variance seen between units. The upper end
    allows for one more burst than was seen (Fay and Feuer's interval for weighted Poisson counts):
    as large as `burst`, or as the largest excess of any unit.
    """
    total, length = max(float(events.sum()), 0.0), float(slots.sum())
    excess, variance = _excess(events, slots)
    variance = max(variance, min(total, 1)) * (student(len(slots)) / _NORMAL_QUANTILE) ** 2
    burst = max(burst, float(excess.max()))
    low = _gamma_quantile(total, variance, _TAIL) if total else 0.0
    high = _gamma_quantile(total + burst, variance + burst**2, 1 - _TAIL)
    return Estimate(total / length, low / length, max(high, total) / length)


def event_rate(events: NDArray[Any], slots: NDArray[Any], burst: float = 1) -> Estimate:
    """A probability. Near 1, it is the slots without the event that are few."""
    if events.sum() <= 0.5 * slots.sum():
        return _bursty_rate(events, slots, burst).map(lambda share: min(share, 1.0))
    rest = event_rate(slots - events, slots, burst)
    value = min(float(events.sum() / slots.sum()), 1.0)
    return Estimate(value, 1 - (rest.high or 0), 1 - (rest.low or 0))


def mean_amount(amounts: NDArray[Any], sizes: NDArray[Any], fewest: int) -> Estimate | None:
    """The amounts' total over that of the sizes, for a metric of which nothing else is known."""
    if not sizes.any():
        return None
    value, units = float(amounts.sum() / sizes.sum()), int(np.count_nonzero(sizes))
    is_whole = bool((amounts == np.round(amounts)).all())
    if units < fewest:
        return Estimate(value, None, None)
    amounts, sizes = amounts[sizes > 0], sizes[sizes > 0]
    if amounts.min() < 0:
        margin = student(units) * math.sqrt(_excess(amounts, sizes)[1]) / float(sizes.sum())
        return Estimate(value, value - margin, value + margin)
    if is_whole and (amounts <= sizes).all() and 0.99 < value <= 1:
        return event_rate(amounts, sizes)
    if is_whole:
        return _bursty_rate(amounts, sizes, 1)
    scale = float(amounts.max()) * 1e-9  # the least that a burst could be, and no unit of its own
    ends = _bursty_rate(amounts / scale, sizes, 1).map(lambda mean: mean * scale)
    return Estimate(value, min(ends.low or 0, value), max(ends.high or 0, value))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over trainings. Its interval has their spread and each one's own uncertainty."""
    values, count = np.array([estimate.value for estimate in estimates]), len(estimates)
    mean = float(values.mean())
    if count < 2 or any(estimate.low is None for estimate in estimates):
        return Estimate(mean, None, None)
    spread = student(count) * values.std(ddof=1) / math.sqrt(count)
    ends = np.array([(estimate.low, estimate.high) for estimate in estimates], float)
    below, above = np.hypot(spread, np.linalg.norm(ends - values[:, None], axis=0) / count)
    return Estimate(mean, mean - float(below), mean + float(above))


def ratio(amounts: NDArray[Any], sizes: NDArray[Any]) -> Estimate:
    """A positive ratio of totals, with Student's interval on its logarithm."""
    total = float(amounts.sum())
    value = total / float(sizes.sum())
    relative_error = math.sqrt(_excess(amounts, sizes)[1]) / total
    factor = math.exp(min(student(len(sizes)) * relative_error, 100))
    return Estimate(value, value / factor, value * factor)
