"""What is known of one policy in one model."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.model.metrics import Estimate, Metric
from mcrelay.model.rule import Rule
from mcrelay.model.source import is_ours
from mcrelay.relay.exact.distribution import FillDistribution
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.wording import each_once
from mcrelay.settings import as_word

PARTS = ("value", "low", "high")
OBJECTIVE = "objective"
"""From `solve`: waste plus the price of the packets held. For `optimal`, its least."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """The fields of a `Result`. A metric that does not exist is None, and `notes` say why."""

    policy: str
    scenario: Any
    """The model, with its settings."""
    seed: int
    slots: int = 0
    """How many were counted."""
    metrics: dict[str, Estimate | None] = field(default_factory=dict)
    """An `Estimate` for each, or None with the reason in `notes`. Each is an attribute too."""
    relay_use: tuple[float, ...] | None = None
    """The share of slots in which each link was chosen, in the order of the actions."""
    delay_distribution: NDArray[np.float64] | None = field(default=None, repr=False)
    """Two rows: the delays that occurred, in slots, and each one's share of the packets."""
    stop: str = "unfinished"
    """Why it ended: `slots`, `precision`, `floor`, `reach` (more slots would not get there),
    `solved`, `diverged` (in training) or `unfinished`.

    In a sweep, also `failed` or `impossible`.
    """
    point: dict[str, Any] = field(default_factory=dict)
    """In a sweep, the value on each axis."""
    method: str = "monte-carlo"
    """How it was found: `monte-carlo`, `rare` or `exact`."""
    distribution: FillDistribution | None = field(default=None, repr=False)
    """Of the fills, in an exact result."""
    replicas: int | None = None
    warmup: int | None = None
    start: str | None = None
    """The fills before the warm-up: `empty`, `half-full`, or `spread` uniformly at random.

    In a user's model, `declared`.
    """
    settled: bool | None = None
    """False if the values may still depend on the start."""
    notes: tuple[str, ...] = ()
    counts: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    """For `slots` and each thing that was counted, a total a replica."""
    group_counts: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    """In a sweep, where `counts` has only totals: those of groups of replicas, for `compare`."""
    trained: Policy | None = field(default=None, repr=False)
    """The policy that ran, unless it was a baseline."""
    rule: Rule | None = field(default=None, repr=False)
    """The rule that ran, unless it was a built-in one as it stands."""
    trainings: tuple[Any, ...] = field(default=(), repr=False)
    """With several training seeds, the result of each; this one is then their mean."""
    refined: Any = field(default=None, repr=False)
    """With too few events to be ranked by, the `Result` of a closer look at its cost."""
    checkpoint: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)

    def __getattr__(self, name: str) -> Any:
        metrics = vars(self).get("metrics", {})  # absent while it is being unpickled
        if name in metrics or name in getattr(vars(self).get("scenario"), "metrics", ()):
            return metrics.get(name)
        raise AttributeError(f"this result has no {name}; its metrics are {', '.join(metrics)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.metrics]

    @property
    def complete(self) -> bool:
        return self.stop not in ("unfinished", "failed")

    @property
    def is_solved(self) -> bool:
        """Whether it has no sampling error. A mean over solved trainings has their spread."""
        return self.method == "exact" and not self.trainings

    @property
    def runnable(self) -> Runnable:
        """What to run. A built-in name loses the number that tells it from a namesake."""
        return self.trained or self.rule or self.policy.split()[0]

    @property
    def parameters(self) -> dict[str, Any]:
        return self.rule.parameters if self.rule else {}

    def facts(self) -> dict[str, Any]:
        """The fields that are single values."""
        names = ("policy", "slots", "seed", "method", "stop", "replicas", "warmup", "start")
        return {name: getattr(self, name) for name in (*names, "settled")}

    def plain_metrics(self) -> dict[str, Any]:
        return {name: each and dataclasses.asdict(each) for name, each in self.metrics.items()}

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        plain = self.facts()
        if self.method == "exact":
            plain["slots"] = None
        if self.point:
            plain["point"] = self.point
        if not is_ours(type(self.scenario)):
            plain["model"] = type(self.scenario).__name__
        plain |= {"scenario": self.scenario.as_dict(), **self.plain_metrics()}
        if self.rule:
            plain["parameters"] = self.parameters
        if self.relay_use:
            receive, forward = np.reshape(self.relay_use, (2, -1)).tolist()
            plain["relay_use"] = {"receive": receive, "forward": forward}
        if self.distribution:
            plain["fill_distribution"] = self.distribution.marginals().tolist()
        if self.trainings:
            plain["trainings"] = [each.as_dict() for each in self.trainings]
        return plain | {"complete": self.complete, "notes": list(self.notes)}

    def remarks(self) -> list[str]:
        """What stands under a run's table: how it was found, and its notes."""
        remarks = []
        if self.distribution:
            means = self.distribution.marginals() @ range(self.scenario.buffer + 1)
            remarks.append(f"mean fill {each_once(means.round(4))} per relay")
        if self.replicas:
            unit = "weighted ensemble" if self.method == "rare" else "replica"
            replicas = f"{self.replicas:,} {unit}{'s' if self.replicas > 1 else ''}"
            remarks.append(f"{replicas}, {self.start} start, warm-up of {self.warmup:,} slots")
        remarks += self.notes
        if self.relay_use:
            receive, forward = map(each_once, np.round(self.relay_use, 4).reshape(2, -1))
            remarks.append(f"share of slots per relay: receiving {receive}; forwarding {forward}")
        if self.parameters:
            remarks.append(self.spelled_parameters())
        return remarks

    def spelled_parameters(self) -> str:
        return ", ".join(f"{name}={as_word(value)}" for name, value in self.parameters.items())


def metrics_of(results: Iterable[Record]) -> dict[str, Metric]:
    """The declaration of each metric that a table of these results shows."""
    declared: dict[str, Metric] = {}
    for result in results:
        for name in result.metrics:
            if name not in declared and not (name == OBJECTIVE and result.method == "exact"):
                declared[name] = result.scenario.metrics.get(name, Metric())
    return declared
