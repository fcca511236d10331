"""What a tuning aims for: the best of one metric, within bounds on others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mcrelay.errors import SettingError
from mcrelay.methods.search import standing
from mcrelay.model.metrics import Estimate, Metric
from mcrelay.results.studies import Result
from mcrelay.settings import Choice, Real, checked, spelled

FINITE = Real(-1e30, 1e30)
_WIDEST = 0.5
"""An interval that reaches this share above its value rests on some 25 events."""


def _ends(estimate: Estimate) -> tuple[float, float]:
    if estimate.low is None or estimate.high is None:
        return estimate.value, estimate.value
    return estimate.low, estimate.high


@dataclass(frozen=True)
class Bound:
    metric: str
    limit: float
    is_upper: bool

    def __str__(self) -> str:
        return f"{self.metric} at {'most' if self.is_upper else 'least'} {spelled(self.limit)}"

    def _beyond(self, value: float) -> float:
        """As a share of the limit, so that bounds in different units can be added."""
        return (value - self.limit if self.is_upper else self.limit - value) / abs(self.limit or 1)

    def excess(self, result: Result) -> float:
        """Of the interval's worse end, lest a candidate meet the bound by luck alone."""
        estimate = result.metrics[self.metric]
        return max(map(self._beyond, _ends(estimate))) if estimate else math.nan

    def has_room(self, result: Result) -> bool:
        """Whether it would be met with an interval twice as wide."""
        estimate = result.metrics[self.metric]
        return estimate is not None and 2 * self.excess(result) <= self._beyond(estimate.value)

    def is_broken_by(self, result: Result) -> bool:
        estimate = result.metrics[self.metric]
        return estimate is None or self._beyond(estimate.value) > 0


def _bounds(name: str, limits: Any, metrics: Choice) -> list[Bound]:
    if not isinstance(limits, Mapping | None):
        raise SettingError(name, limits, "must map metrics to numbers, as in {'delay': 5}")
    return [
        Bound(checked(name, metric, metrics), checked(name, limit, FINITE), name == "at_most")
        for metric, limit in (limits or {}).items()
    ]


@dataclass(frozen=True)
class Goal:
    metric: str
    is_maximised: bool
    bounds: tuple[Bound, ...]

    @classmethod
    def checked(
        cls, example: Result, minimise: Any, maximise: Any, at_most: Any, at_least: Any
    ) -> Self:
        """From a user's words. `example` has the names of the metrics."""
        metrics = Choice(tuple(example.metrics))
        if minimise is not None and maximise is not None:
            problem = "only one metric can be tuned for; put a bound on the other"
            raise SettingError("maximise", maximise, problem)
        if maximise is not None:
            metric = checked("maximise", maximise, metrics)
        elif minimise is not None or example.scenario.cost:
            named = example.scenario.cost if minimise is None else minimise
            metric = checked("minimise", named, metrics)
        else:
            raise SettingError("minimise", None, f"must be {metrics}, as this model has no `cost`")
        bounds = *_bounds("at_most", at_most, metrics), *_bounds("at_least", at_least, metrics)
        for upper in [bound for bound in bounds if bound.is_upper]:
            for lower in [bound for bound in bounds if not bound.is_upper]:
                if lower.metric == upper.metric and lower.limit > upper.limit:
                    problem = f"cannot go with {upper}"
                    raise SettingError("at_least", [lower.metric, lower.limit], problem)
        return cls(metric, maximise is not None, bounds)

    def __str__(self) -> str:
        aim = f"the {'most' if self.is_maximised else 'least'} {self.metric}"
        return f"{aim}, with {' and '.join(map(str, self.bounds))}" if self.bounds else aim

    def scores(self, result: Result) -> list[float]:
        """As `search` takes them. A withheld value is NaN."""
        estimate = result.metrics[self.metric]
        value = estimate.value if estimate else math.nan
        return [-value if self.is_maximised else value, *[b.excess(result) for b in self.bounds]]

    def can_judge(self, result: Result) -> bool:
        return not any(map(math.isnan, self.scores(result)))

    def ranked(self, results: Sequence[Result]) -> list[Result]:
        """Best first, without those whose values are withheld."""
        return sorted(filter(self.can_judge, results), key=lambda r: standing(self.scores(r)))

    def shortlist(self, results: Sequence[Result], count: int) -> list[Result]:
        """The best few. They may all lie on a bound and fail it together, so one must have room."""
        # Results with the very same values took the same actions, so one stands for them all.
        distinct: dict[tuple[Any, ...], Result] = {}
        for each in self.ranked(results):
            distinct.setdefault(tuple(each.metrics.values()), each)
        best = list(distinct.values())[:count]
        safe = [r for r in distinct.values() if all(bound.has_room(r) for bound in self.bounds)]
        return [*best[:-1], safe[0]] if safe and safe[0] not in best else best

    def are_alike(self, one: Result, other: Result) -> bool:
        """Whether their intervals overlap."""
        estimates = [one.metrics[self.metric], other.metrics[self.metric]]
        lows, highs = zip(*map(_ends, filter(None, estimates)), strict=True)
        return bool(max(lows) <= min(highs))

    def has_few_events(self, result: Result) -> bool:
        """Near a ceiling, as throughput is, the events are what falls short of it."""
        estimate = result.metrics[self.metric]
        if result.is_solved or estimate is None:
            return False
        if _ends(estimate)[0] < 0:  # of either sign, so its size says nothing of its events
            return False
        ceiling = result.scenario.metrics.get(self.metric, Metric()).high
        size = min(estimate.value, ceiling - estimate.value)
        return estimate.margin > _WIDEST * size
