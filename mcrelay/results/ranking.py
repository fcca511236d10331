"""A run's policies in order of their cost, and which of them can be told apart."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcrelay.model.metrics import Estimate
from mcrelay.results.pairing import Comparison, compare_pair
from mcrelay.results.record import PARTS, Record


@dataclass(frozen=True)
class Rank:
    """One policy's place. Its estimate is also an attribute under the metric's name."""

    policy: str
    method: str
    metric: str
    estimate: Estimate | None
    is_refined: bool = False
    """Whether the estimate is from further work, and not the run's own."""
    over_best: Comparison | None = None
    """Its cost as a multiple of the best policy's."""
    tied_with: tuple[str, ...] = ()
    """The policies that it cannot be told apart from."""

    def __getattr__(self, name: str) -> Estimate | None:
        if name != vars(self).get("metric"):
            raise AttributeError(name)
        return self.estimate

    def as_dict(self) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "method": self.method,
            self.metric: self.estimate and dataclasses.asdict(self.estimate),
            "over_best": self.over_best and {n: getattr(self.over_best, n) for n in PARTS},
            "tied_with": list(self.tied_with),
        }


def _are_tied(a: Record, b: Record, metric: str) -> bool:
    gap = compare_pair(a, b, metric, "difference")
    return gap.low is None or gap.high is None or gap.low <= 0 <= gap.high


def rank(results: Sequence[Record], metric: str) -> tuple[Rank, ...]:
    """Best first. One that saw no event stands at its upper bound, and one with no value last."""

    def order(result: Record) -> tuple[float, float]:
        estimate = result.metrics.get(metric)
        if not estimate:
            return math.inf, math.inf
        return estimate.value or estimate.high or 0, estimate.margin

    ordered = sorted((result.refined or result for result in results), key=order)
    known = [result for result in ordered if result.metrics.get(metric)]
    ranks = []
    for result in ordered:
        facts: dict[str, Any] = {"is_refined": result not in results}
        if result in known:
            others = [other for other in known if other is not result]
            facts["tied_with"] = tuple(o.policy for o in others if _are_tied(result, o, metric))
        if result in known[1:]:
            facts["over_best"] = compare_pair(result, known[0], metric)
        ranks.append(Rank(result.policy, result.method, metric, result.metrics[metric], **facts))
    return tuple(ranks)
