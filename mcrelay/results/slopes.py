"""How steeply one curve falls at its high-SNR end, and whether that is its diversity order.

A slope comes from two points, and is not fitted to more. The points of a sweep share a seed, so
their errors go together. Between two points that only narrows the true interval, so ours errs on
the safe side; in a fit it could widen it.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mcrelay.model.metrics import Estimate
from mcrelay.settings import spelled

STRETCH_DB = 5.0
"""The least distance between the two points. A curve's distance from its asymptote falls as
1 / SNR, so after a stretch this long its slope changes by less than it just did."""
_WIDEST_RATIO = 3.0  # of an interval's ends: some 15 events
_MOST_BEND = 0.05  # of the slope
_FLATTEST = 0.1


class Band(NamedTuple):
    """An estimate that is sure to have both ends."""

    value: float
    low: float
    high: float


class Fall(NamedTuple):
    order: Estimate | None
    slope: Estimate | None
    between: tuple[float, float] | None
    notes: tuple[str, ...]


def _logarithm(estimate: Estimate | None) -> Band | None:
    """None for a point that is missing, or has too few events."""
    if not (estimate and estimate.low and estimate.high):
        return None
    if min(estimate.low, estimate.value) <= 0 or estimate.high > _WIDEST_RATIO * estimate.low:
        return None
    return Band(*map(math.log10, (estimate.value, estimate.low, estimate.high)))


def _difference(first: Band, second: Band) -> Band:
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Band(value, value - below, value + above)


def _scaled(band: Band, factor: float) -> Band:
    return Band(*[factor * each for each in band])


def _slope(logs: Mapping[float, Band], start: float, end: float) -> Band:
    return _scaled(_difference(logs[start], logs[end]), 10 / (end - start))


def is_a_stretch(start: float, end: float) -> bool:
    return round(end - start, 9) >= STRETCH_DB


def _stretches(logs: Mapping[float, Band]) -> list[tuple[float, float]]:
    """The last three, from the highest SNR down. Each ends where the one above it starts."""
    ends: list[float] = []
    for snr in sorted(logs, reverse=True):
        if not ends or is_a_stretch(snr, ends[-1]):
            ends.append(snr)
    return [(start, end) for end, start in itertools.pairwise(ends[:4])]


def _bends(slopes: Sequence[Band], decibels: float) -> list[Band]:
    """The slope's last change, and what should be left of the one before, `decibels` later.

    The second shows a slope that has only paused, on its way over a peak.
    """
    changes = itertools.starmap(_difference, itertools.pairwise(slopes))
    return list(map(_scaled, changes, [1, 10 ** (-decibels / 10)], strict=False))


def _shape_problem(slopes: Sequence[Band], bends: Sequence[Band]) -> str | None:
    if slopes[0].high < -_FLATTEST:
        return "it rises with the SNR here"
    if slopes[0].low < _FLATTEST:
        return "it does not clearly fall here: it has a floor, or the SNR is too low"
    if not bends:
        return f"it needs a point {STRETCH_DB:g} dB lower still, to show that it is straight"
    most = _MOST_BEND * slopes[0].value
    history = ", then ".join(f"{slope.value:.2f}" for slope in reversed(slopes))
    if bends[0].high < -most:
        return f"it is getting flatter (slopes {history}), towards a lower order or a floor"
    if any(bend.low > most or bend.high < -most for bend in bends):
        state = "is still bending" if bends[0].low > most else "has only just stopped bending"
        return f"it {state} (slopes {history}), so go to a higher SNR"
    return None


def _leaves_the_line(estimate: Estimate | None, last: Band, order: Band, decibels: float) -> bool:
    """Whether a point with few events, so many `decibels` past the last, rules the order out."""
    if not estimate or estimate.low is None or estimate.high is None:
        return False
    lowest = last.low - order.high * decibels / 10
    highest = last.high - order.low * decibels / 10
    is_above = estimate.low > 0 and math.log10(estimate.low) > highest
    return is_above or estimate.high <= 0 or math.log10(estimate.high) < lowest


def fall_of(curve: Mapping[float, Estimate | None]) -> Fall:
    """`curve` has a metric at each SNR, in dB."""
    logs = {snr: log for snr, estimate in curve.items() if (log := _logarithm(estimate))}
    if not (stretches := _stretches(logs)):
        if all(each and each.high == 0 for each in curve.values()):
            return Fall(None, None, None, ("no order, as it is always 0",))
        why = f"no order, as no two points {STRETCH_DB:g} dB apart have values with enough events"
        return Fall(None, None, None, (why,))
    slopes = [_slope(logs, *stretch) for stretch in stretches]
    slope, (start, end) = slopes[0], stretches[0]
    bends = _bends(slopes, end - start)
    allowance = max((max(-bend.low, bend.high) for bend in bends), default=0)  # noise may hide one
    order = Band(slope.value, slope.low - allowance, slope.high + allowance)

    problem, notes = _shape_problem(slopes, bends), []
    if beyond := sorted(snr for snr in curve if snr > end):
        notes.append(f"the points above {spelled(end)} dB are missing or have too few events")
    for snr in beyond:
        if not problem and _leaves_the_line(curve[snr], logs[end], order, snr - end):
            problem = f"its point at {spelled(snr)} dB is off this slope's line"
    if problem:
        return Fall(None, Estimate(*slope), (start, end), (f"no order, as {problem}", *notes))
    return Fall(Estimate(*order), Estimate(*slope), (start, end), tuple(notes))
