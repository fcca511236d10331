"""What is known of one policy in one scenario."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.policies.policy import Policy
from mcrelay.scenario import Scenario

METRICS = ("cop", "sop", "drop", "waste", "throughput", "delay")
COUNTS = ("slots", "cop", "sop", "drop", "delivered", "held")

FINISHED = ("slots", "diverged")
"""The values of `Result.stop` that leave nothing to resume."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. The ends are None if the run was too short to give them."""

    value: float
    low: float | None
    high: float | None

    def map(self, monotone: Callable[[float], float]) -> "Estimate":
        if self.low is None or self.high is None:
            return Estimate(monotone(self.value), None, None)
        return Estimate(monotone(self.value), *sorted([monotone(self.low), monotone(self.high)]))


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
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
    stop: str = "unfinished"
    """Why it ended: `slots` (all were counted), `diverged` (in training) or `unfinished`."""
    replicas: int | None = None
    warmup: int | None = None
    start: str | None = None
    """The fills before the warm-up: `empty`, or `spread` uniformly at random."""
    settled: bool | None = None
    """False if the values may still depend on the start."""
    notes: tuple[str, ...] = ()
    counts: dict[str, NDArray[np.int64]] = field(default_factory=dict, repr=False)
    """For each name in `COUNTS`, a count a replica."""
    trained: Policy | None = field(default=None, repr=False)
    """The policy that ran, unless it was a baseline."""
    checkpoint: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)

    @property
    def complete(self) -> bool:
        return self.stop in FINISHED

    def facts(self) -> dict[str, Any]:
        """The fields that are single values."""
        names = ("policy", "slots", "seed", "stop", "replicas", "warmup", "start", "settled")
        return {name: getattr(self, name) for name in names}

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        estimates = {name: getattr(self, name) for name in METRICS}
        return {
            **self.facts(),
            "scenario": self.scenario.as_dict(),
            **{name: value and dataclasses.asdict(value) for name, value in estimates.items()},
            "complete": self.complete,
            "notes": list(self.notes),
        }
