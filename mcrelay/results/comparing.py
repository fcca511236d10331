"""`mcrelay.compare`: two results, or two curves point by point."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.results.axes import describe_axes
from mcrelay.results.pairing import KINDS, Comparison, compare_pair
from mcrelay.results.record import PARTS
from mcrelay.results.studies import Grid, Result
from mcrelay.results.table import aligned, number, wrapped
from mcrelay.results.tidy import varying
from mcrelay.settings import Choice, as_word, checked


class Comparisons(list[Comparison]):
    """One for each point of a sweep, in the sweep's order."""

    def __init__(self, each: list[Comparison], title: str, shape: tuple[int, ...]) -> None:
        super().__init__(each)
        self.title, self.shape = title, shape

    def array(self, part: str = "value") -> NDArray[np.float64]:
        """The `value`, `low` or `high` over the grid, with NaN where it is missing."""
        part = checked("part", part, Choice(PARTS))
        return np.array([getattr(each, part) for each in self], float).reshape(self.shape)

    def __str__(self) -> str:
        rows = [[*self[0].point, "value", "95% low", "95% high", "correlation", ""]]
        for each in self:
            numbers = [each.value, each.low, each.high]
            cells = ["-" if x is None else number(x, _digits(each)) for x in numbers]
            paired = "not paired" if each.correlation is None else f"{each.correlation:.2f}"
            rows.append([*map(as_word, each.point.values()), *cells, paired, each.note])
        return f"{wrapped([self.title], 2)}\n\n{aligned(rows)}"


def _digits(comparison: Comparison) -> int:
    """Enough to tell the interval's ends apart."""
    value, low, high = comparison.value, comparison.low, comparison.high
    if not value or low is None or high is None or low == high:
        return 3
    return min(max(2 + math.ceil(math.log10(abs(value) / (high - low))), 3), 7)


def _results(side: Any) -> list[Result]:
    if isinstance(side, Result):
        return [side]
    if not isinstance(side, Grid):
        raise InputError(f"compare takes two results, or two sweeps, and got {side!r:.60}")
    if len(side.policies) > 1:
        example = f'study["{side.policies[0]}"]'
        raise InputError(f"each side of a comparison is one policy; pick it, as in {example}")
    return list(side)


def _partners(a: Any, b: Any) -> list[Result]:
    """For each of a's results, b's at the same point. A single result stands at every point."""
    ours, theirs = _results(a), _results(b)
    if not getattr(b, "axes", None):
        return theirs * len(ours)
    axes = getattr(a, "axes", {})
    if {n: set(each) for n, each in axes.items()} != {n: set(each) for n, each in b.axes.items()}:
        grids = " and ".join(f"({describe_axes(each) or 'no axes'})" for each in (axes, b.axes))
        raise InputError(f"the two sides must have the same axes and values, unlike {grids}")
    by_place = {tuple(result.point[name] for name in axes): result for result in theirs}
    return [by_place[tuple(result.point[name] for name in axes)] for result in ours]


def _compared(a: Result, b: Result, metric: str, kind: str) -> Comparison:
    """Where a side saw no event, the values of the run's ranking say more than its counts."""
    notes = [f"{each.policy} is unfinished" for each in (a, b) if not each.complete]
    counted = [each.metrics.get(metric) for each in (a, b)]
    lacks_events = any(each and each.high and not each.value for each in counted)
    if lacks_events and metric == a.scenario.cost and (a.refined or b.refined):
        a, b = a.refined or a, b.refined or b
        notes.append("from the ranking's values, as one side counted no event")
    found = compare_pair(a, b, metric, kind)
    return dataclasses.replace(found, note="; ".join(filter(None, [*notes, found.note])))


def _names(a: Result, b: Result) -> list[str]:
    """Each one's policy, with whatever else tells the two apart."""
    sides = [each.scenario.as_dict() | each.parameters | {"seed": each.seed} for each in (a, b)]
    names = []
    for result, own in zip((a, b), sides, strict=True):
        words = [f"{name} {as_word(own[name])}" for name in varying(sides)]
        names.append(f"{result.policy} ({', '.join(words)})" if words else result.policy)
    return names


def compare_each(a: Any, b: Any, metric: str | None, kind: str) -> Comparisons:
    ours, theirs = _results(a), _partners(a, b)
    kind = checked("kind", kind, Choice(tuple(KINDS)))
    shared = tuple(name for name in ours[0].metrics if name in theirs[0].metrics)
    if not shared:
        raise InputError("the two results have no metric in common")
    metric = checked("metric", metric or ours[0].scenario.cost, Choice(shared))
    each = [_compared(*pair, metric, kind) for pair in zip(ours, theirs, strict=True)]
    word = "over" if kind == "ratio" else "minus"
    first, second = _names(ours[0], theirs[0])
    title = f"The {metric} of {first} {word} that of {second}"
    return Comparisons(each, title, tuple(map(len, getattr(a, "axes", {}).values())))


def compare(a: Any, b: Any, metric: str | None = None, kind: str = "ratio") -> Any:
    """A metric of `a` over that of `b` or, with `kind="difference"`, minus it.

    Two results give a `Comparison`, with `value`, `low` and `high`. Two sweeps of one policy
    each, such as `study["mine"]`, give one for each point. The metric is by default the model's
    cost. Results with one seed met the same fading, which narrows the interval.

    >>> import mcrelay
    >>> scenario = mcrelay.Scenario(relaying="df", snr_db=15)
    >>> a, b = mcrelay.run(scenario, ["max-link", "balance"], exact=True)
    >>> compare(a, b, "waste").low > 1
    True
    """
    each = compare_each(a, b, metric, kind)
    return each if each.shape else each[0]
