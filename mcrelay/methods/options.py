"""How much to simulate, and on what."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace

from mcrelay.errors import SettingError
from mcrelay.model.metrics import ZERO, Estimate
from mcrelay.settings import (
    SEEDS,
    OneOrMore,
    OrNone,
    Real,
    Settings,
    Switch,
    Text,
    Whole,
    checked,
    setting,
)

ENGINE = 5
"""Raise it with any change to the counts that a seed gives: a run resumes only on its own."""

THREADS = Whole(1, 4096)
_DEFAULT_SLOTS = {  # by (rare, with a precision)
    (False, False): 10**6,
    (False, True): 10**11,
    (True, False): 2 * 10**7,
    (True, True): 10**9,
}
_AUTO_PRECISION, _AUTO_SLOTS = 0.1, 10**10


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """With the scenario and the policy, these fix a simulation's counts."""

    slots: int = setting(
        None,
        OrNone(Whole(1, 10**13)),
        "slots to count for each policy (default: 1e6, or 2e7 with --rare); with --precision, "
        "the most to count (default: 1e11, or 1e9 with --rare, or 1e10 with --auto)",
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
    precision_of: str | tuple[str, ...] = setting(
        "cop",
        OneOrMore(Text()),
        "the metrics that --precision is about; with --auto, by default cop, sop and waste; "
        "in your own model, by default its cost",
    )
    stop_below: float | None = setting(
        None,
        OrNone(Real(1e-300, 1e300)),
        "a floor for --precision or --auto: stop once a metric is known to lie below this",
    )
    auto: bool = setting(
        False, Switch(), "give each result the cheapest method that reaches --precision (0.1)"
    )
    ranking: bool = setting(
        True, Switch(), "rank the policies, looking closer at those with too few events"
    )
    paired: bool = setting(
        False, Switch(), "forgo max-link's short cut, so that it meets the others' fading too"
    )
    train_seeds: int = setting(
        1, Whole(1, 1000), "train each learner this often, and put the spread into its intervals"
    )
    rare: bool = setting(False, Switch(), "estimate rare events, by weighted ensembles")
    exact: bool = setting(False, Switch(), "solve the Markov chain in place of simulating")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.auto and not self.precision:
            object.__setattr__(self, "precision", _AUTO_PRECISION)
        if self.slots is None:
            usual = _AUTO_SLOTS if self.auto else _DEFAULT_SLOTS[self.rare, bool(self.precision)]
            object.__setattr__(self, "slots", usual)
        for name in ("precision_of", "stop_below"):
            if getattr(self, name) != getattr(Options, name) and not self.precision:
                raise SettingError(name, getattr(self, name), "needs --precision or --auto")
        for name in ("rare", "exact", "trace"):
            if self.auto and getattr(self, name):
                raise SettingError(name, True, "cannot go with --auto, which picks the method")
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

    @property
    def targets(self) -> tuple[str, ...]:
        """The metrics that `precision` is about."""
        return (self.precision_of,) if isinstance(self.precision_of, str) else self.precision_of

    def for_training(self, index: int) -> Options:
        """For one of `train_seeds` trainings: the next seed, and its share of the slots.

        With --rare or --auto each has all the slots, as it could not do with fewer.
        """
        share = self.slots // self.train_seeds + (index < self.slots % self.train_seeds)
        seed = (self.seed + index) % (int(SEEDS.high) + 1)
        slots = self.slots if self.rare or self.auto else share
        return replace(self, seed=seed, slots=slots, train_seeds=1)

    def for_solving(self) -> Options:
        """For a result that is solved, among others that are not."""
        return Options(seed=self.seed, train_seeds=self.train_seeds, exact=True)

    def is_precise(self, estimate: Estimate | None) -> bool:
        if not (self.precision and estimate and estimate.low and estimate.high):
            return estimate == ZERO
        return estimate.margin <= self.precision * abs(estimate.value)

    def is_below_floor(self, estimate: Estimate | None) -> bool:
        floor = self.stop_below
        return bool(floor and estimate and estimate.high and estimate.high < floor)

    def unmet(self, metrics: Mapping[str, Estimate | None]) -> list[str]:
        """The targets that need more work."""
        return [
            name
            for name in self.targets
            if not (self.is_precise(metrics.get(name)) or self.is_below_floor(metrics.get(name)))
        ]

    def early_stop(self, metrics: Mapping[str, Estimate | None], slots: int) -> str | None:
        """Why to stop now, with these values from so many slots; or None, to go on."""
        if self.unmet(metrics):
            return None
        is_precise = all(self.is_precise(metrics[name]) for name in self.targets)
        return "precision" if is_precise else "floor"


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
