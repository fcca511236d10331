"""What is known of one policy in one scenario."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.model.metrics import Estimate as Estimate
from mcrelay.model.rule import Rule
from mcrelay.relay.exact.distribution import FillDistribution as FillDistribution
from mcrelay.relay.learners.catalogue import Runner
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.scenario import Scenario

METRICS = ("cop", "sop", "drop", "waste", "throughput", "delay")
PERCENTILES = {"delay_p50": 0.5, "delay_p90": 0.9, "delay_p99": 0.99}
DETAILS = ("sop_per_transmission", "secure_throughput", *PERCENTILES)
"""The metrics that come on request."""
PARTS = ("value", "low", "high")
COUNTS = ("slots", "cop", "sop", "drop", "delivered", "held")


class Tabular:
    """One result or several, as a table with a row a result."""

    def to_pandas(self) -> Any:
        """A tidy DataFrame."""
        from mcrelay.study.export import to_pandas

        return to_pandas(self)

    def _repr_html_(self) -> str:
        from mcrelay.study.export import to_html

        return to_html(self)


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Tabular):
    """A metric that does not exist is None, and `notes` say why."""

    policy: str
    scenario: Scenario
    seed: int
    slots: int = 0
    """How many were counted."""
    cop: Estimate | None = None
    sop: Estimate | None = None
    drop: Estimate | None = None
    waste: Estimate | None = None
    throughput: Estimate | None = None
    delay: Estimate | None = None
    sop_per_transmission: Estimate | None = None
    secure_throughput: Estimate | None = None
    delay_p50: Estimate | None = None
    delay_p90: Estimate | None = None
    delay_p99: Estimate | None = None
    relay_use: tuple[float, ...] | None = None
    """The share of slots in which each link was chosen, in the order of the actions."""
    stop: str = "unfinished"
    """Why it ended: `slots`, `precision`, `solved`, `diverged` (in training) or `unfinished`.

    In a sweep, also `failed` or `impossible`.
    """
    point: dict[str, Any] = field(default_factory=dict)
    """In a sweep, the value on each axis."""
    method: str = "monte-carlo"
    """Or `rare`, or `exact`."""
    objective: Estimate | None = None
    """From `solve`: waste plus the price of the packets held. For `optimal`, its least."""
    distribution: FillDistribution | None = field(default=None, repr=False)
    """For an exact result."""
    replicas: int | None = None
    warmup: int | None = None
    start: str | None = None
    """The fills before the warm-up: `empty`, `half-full`, or `spread` uniformly at random."""
    settled: bool | None = None
    """False if the values may still depend on the start."""
    notes: tuple[str, ...] = ()
    counts: dict[str, NDArray[np.int64]] = field(default_factory=dict, repr=False)
    """For each name in `COUNTS`, a count a replica."""
    trained: Policy | None = field(default=None, repr=False)
    """The policy that ran, unless it was a baseline."""
    rule: Rule | None = field(default=None, repr=False)
    """The rule that ran, unless it was a built-in one as it stands."""
    trainings: tuple["Result", ...] = field(default=(), repr=False)
    """With several training seeds, the result of each; this one is then their mean."""
    checkpoint: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)

    @property
    def complete(self) -> bool:
        return self.stop not in ("unfinished", "failed")

    @property
    def runner(self) -> Runner:
        """What to run. A built-in name loses the number that tells it from a namesake."""
        return self.trained or self.rule or self.policy.split()[0]

    def facts(self) -> dict[str, Any]:
        """The fields that are single values."""
        names = ("policy", "slots", "seed", "method", "stop", "replicas", "warmup", "start")
        return {name: getattr(self, name) for name in (*names, "settled")}

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        estimates = {name: getattr(self, name) for name in METRICS}
        extras: dict[str, Any] = {}
        if self.rule:
            extras["parameters"] = self.rule.parameters
        if use := self.relay_use:
            estimates |= {name: getattr(self, name) for name in DETAILS}
            relays = self.scenario.relays
            extras["relay_use"] = {"receive": list(use[:relays]), "forward": list(use[relays:])}
        if self.objective:
            estimates["objective"] = self.objective
        if self.method == "exact":
            extras["slots"] = None
        if self.distribution:
            extras["fill_distribution"] = self.distribution.marginals().tolist()
        return {
            **self.facts(),
            **({"point": self.point} if self.point else {}),
            "scenario": self.scenario.as_dict(),
            **{name: value and dataclasses.asdict(value) for name, value in estimates.items()},
            **extras,
            **(
                {"trainings": [each.as_dict() for each in self.trainings]} if self.trainings else {}
            ),
            "complete": self.complete,
            "notes": list(self.notes),
        }
