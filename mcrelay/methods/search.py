"""Looking for the best point of a box, where each trial is costly and noisy. It knows no model.

After an even spread of trials, a smooth surface is fitted to all the scores so far, and the next
trial is that surface's best point among those not close to an earlier one.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float64]
Point = tuple[Any, ...]
Score = Callable[[Point], Sequence[float]]
"""What to make least, and then any number of excesses to keep at or below 0. NaN is unknown."""

_STEPS = ((1.0, 0.15), (0.25, 0.07), (0.1, 0.02), (0.05, 0.002))
"""Taken in turn: how far to look from the best point, and how far to keep from every trial."""
_SHARPNESS, _SMOOTHING = 4.0, 0.003
_PRICE_OF_EXCESS, _PRICE_OF_CROWDING = 100.0, 1e5


@dataclass(frozen=True)
class Range:
    """The values of one parameter, ends included. The ends are floats, ints or bools."""

    low: Any
    high: Any

    @property
    def count(self) -> float:
        return math.inf if isinstance(self.low, float) else self.high - self.low + 1

    def snapped(self, shares: Floats) -> Floats:
        """Shares of the range, moved to where values lie. Each whole value has equal room."""
        if isinstance(self.low, float):
            return shares
        return np.minimum(np.floor(shares * self.count), self.count - 1) / (self.count - 1)

    def at(self, share: float) -> Any:
        """A float keeps only digits that matter, so that it runs the same once it is printed."""
        value = self.low + float(share) * (self.high - self.low)
        if not isinstance(self.low, float):
            return type(self.low)(round(value))
        decimals = 3 - math.floor(math.log10(self.high - self.low))
        return min(max(round(value, decimals), self.low), self.high)

    def share_of(self, value: Any) -> float:
        return (value - self.low) / (self.high - self.low)


def spread_count(trials: int) -> int:
    """How many of the trials come first, and are spread evenly over the box."""
    return math.ceil(trials / 3)


def standing(scores: Sequence[float]) -> tuple[bool, int, float, float]:
    """Sorts the best first: known, then within the bounds or nearest to them, then least."""
    if any(map(math.isnan, scores)):
        return True, 0, 0.0, 0.0
    excesses = [excess for excess in scores[1:] if excess > 0]
    return False, len(excesses), sum(excesses), scores[0]


def _squeezed(differences: Floats) -> Floats:
    """Logarithmic far from 0, so that the worst trials do not warp the surface near the best."""
    known = differences[np.isfinite(differences)]
    sizes = np.abs(known[known != 0])
    scale = np.median(sizes) if len(sizes) else 1.0
    worst = max(known.max(initial=0), scale)
    return np.arcsinh(np.where(np.isfinite(differences), differences, worst) / scale)


def _snapped(ranges: Sequence[Range], places: Floats) -> Floats:
    """`places` has a row a point."""
    return np.column_stack([each.snapped(places[:, i]) for i, each in enumerate(ranges)])


def _point_at(ranges: Sequence[Range], place: Floats) -> Point:
    return tuple(map(Range.at, ranges, _snapped(ranges, place[None])[0], strict=True))


def _most_promising(
    ranges: Sequence[Range], tried: dict[Point, Sequence[float]], rng: np.random.Generator
) -> Point:
    from scipy.interpolate import RBFInterpolator
    from scipy.optimize import differential_evolution
    from scipy.spatial.distance import cdist

    points = sorted(tried, key=lambda point: standing(tried[point]))
    places = np.array([list(map(Range.share_of, ranges, point, strict=True)) for point in points])
    scores = np.array([tried[point] for point in points])
    scores[:, 0] -= scores[0, 0]
    heights = np.column_stack([_squeezed(column) for column in scores.T])
    surface = RBFInterpolator(
        places, heights, kernel="multiquadric", epsilon=_SHARPNESS, smoothing=_SMOOTHING
    )
    reach, gap = _STEPS[len(tried) % len(_STEPS)]

    def foreseen(columns: Floats) -> Floats:
        where = _snapped(ranges, columns.T)
        height = surface(where)
        excess = np.maximum(height[:, 1:], 0).sum(axis=1)
        crowding = np.maximum(gap - cdist(where, places).min(axis=1), 0)
        return height[:, 0] + _PRICE_OF_EXCESS * excess + _PRICE_OF_CROWDING * crowding

    box = [(max(share - reach, 0), min(share + reach, 1)) for share in places[0]]
    found = differential_evolution(
        foreseen, box, maxiter=20, seed=rng, polish=False, vectorized=True, updating="deferred"
    )
    return _point_at(ranges, found.x)


def search(score: Score, ranges: Sequence[Range], trials: int, seed: int) -> None:
    """Call `score` at up to `trials` different points: at all of them, if there are no more."""
    from scipy.stats import qmc

    if math.prod(each.count for each in ranges) <= trials:
        values = [map(type(each.low), range(each.low, each.high + 1)) for each in ranges]
        for point in itertools.product(*values):
            score(point)
        return
    rng = np.random.default_rng(seed)
    spread = qmc.Halton(len(ranges), seed=rng).random(spread_count(trials))
    points = dict.fromkeys(_point_at(ranges, place) for place in spread)
    tried = {point: score(point) for point in points}
    with threadpool_limits(1, "blas"):  # more threads could round the surface differently
        for _ in range(trials - len(tried)):
            point = _most_promising(ranges, tried, rng)
            if point in tried:  # as when all the whole values near the best have had their turn
                point = _point_at(ranges, rng.random(len(ranges)))
            if point not in tried:
                tried[point] = score(point)
