"""How much to simulate, and on what."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from mcrelay.errors import SettingError
from mcrelay.model.metrics import Estimate
from mcrelay.settings import SEEDS, OrNone, Real, Settings, Switch, Text, Whole, checked, setting

ENGINE = 4
"""Raise it with any change to the counts that a seed gives: a run resumes only on its own."""

THREADS = Whole(1, 4096)
_DEFAULT_SLOTS = {  # by (rare, with a precision)
    (False, False): 10**6,
    (False, True): 10**11,
    (True, False): 2 * 10**7,
    (True, True): 10**9,
}


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """With the scenario and the policy, these fix a simulation's counts."""

    slots: int = setting(
        None,
        OrNone(Whole(1, 10**13)),
        "slots to count for each policy (default: 1e6, or 2e7 with --rare); with --precision, "
        "the most to count (default: 1e11, or 1e9 with --rare)",
    )
    seed: int = setting(0, SEEDS, "the seed of all randomness")
    replicas: int | None = setting(
        None,
        OrNone(Whole(1, 2**17)),
        "independent networks that share the slots (default: chosen to suit)",
    )
    warmup: int | None = setting(
        None,
        OrNone(Whole(0, 10**10)),
        "uncounted slots that each replica plays first (default: measured)",
    )
    trace: bool = setting(False, Switch(), "store each slot's state and action")
    details: bool = setting(
        False, Switch(), "add delay percentiles, relay use, SOP per transmission, secure throughput"
    )
    precision: float | None = setting(
        None, OrNone(Real(1e-6, 1)), "stop once a metric's interval is within this share of it"
    )
    precision_of: str = setting(
        "cop",
        Text(),
        "the metric that --precision is about; in your own model, by default its cost",
    )
    train_seeds: int = setting(
        1, Whole(1, 1000), "train each learner this often, and put the spread into its intervals"
    )
    rare: bool = setting(False, Switch(), "estimate rare events, by weighted ensembles")
    exact: bool = setting(False, Switch(), "solve the Markov chain in place of simulating")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.slots is None:
            object.__setattr__(self, "slots", _DEFAULT_SLOTS[self.rare, bool(self.precision)])
        if self.precision_of != "cop" and not self.precision:
            raise SettingError("precision_of", self.precision_of, "needs --precision")
        if self.train_seeds > 1 and self.trace:
            raise SettingError("trace", True, "cannot go with --train-seeds; trace one seed")
        if self.train_seeds > self.slots:
            raise SettingError("train_seeds", self.train_seeds, "must be at most the slots")
        for name in ("trace", "details"):
            if self.rare and getattr(self, name):
                raise SettingError(name, True, "cannot go with --rare, which follows no trajectory")
        if self.rare and self.replicas and not 16 <= self.replicas <= 256:
            raise SettingError("replicas", self.replicas, "with --rare, must be from 16 to 256")
        for name in ("rare", "trace", "details", "precision"):
            if self.exact and getattr(self, name):
                raise SettingError(name, getattr(self, name), "applies only to a simulation")

    @property
    def method(self) -> str:
        return "exact" if self.exact else "rare" if self.rare else "monte-carlo"

    def for_training(self, index: int) -> "Options":
        """For one of `train_seeds` trainings: the next seed, and its share of the slots.

        With --rare each has all the slots, as it could not do with fewer.
        """
        share = self.slots // self.train_seeds + (index < self.slots % self.train_seeds)
        seed = (self.seed + index) % (int(SEEDS.high) + 1)
        return replace(self, seed=seed, slots=self.slots if self.rare else share, train_seeds=1)

    def for_solving(self) -> "Options":
        """For a point of a sweep that is solved."""
        return Options(seed=self.seed, train_seeds=self.train_seeds, exact=True)

    def is_precise(self, metrics: Mapping[str, Estimate | None]) -> bool:
        """Whether the interval that `precision` is about is narrow enough."""
        estimate = metrics.get(self.precision_of)
        if not (self.precision and estimate and estimate.low and estimate.high):
            return False
        widest = max(estimate.value - estimate.low, estimate.high - estimate.value)
        return widest <= self.precision * abs(estimate.value)


@dataclass(frozen=True)
class Workers:
    """Who does the work. They have no say in the counts."""

    threads: int
    """The cores that this process may use."""
    executor: Executor | None = None
    width: Callable[[], int] = lambda: 1
    """How many tasks the executor can run at once, just now."""
    is_local: bool = False
    """Whether the executor's workers share those cores."""


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the cores that this process may use."""
    if threads is not None:
        return int(checked("threads", threads, THREADS))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def next_check(steps: int, first: int) -> int:
    """When to look at the precision next. The times are fixed, so that no clock has a say."""
    check = first
    while check <= steps:
        check += 1 + check // 8
    return check
