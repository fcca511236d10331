"""Running the plan's sweeps, each into a file of its own and from wherever it last stopped."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mcrelay.methods.options import Workers
from mcrelay.paper.claims import Readings, policies_judged
from mcrelay.paper.plan import (
    DQL,
    FIXED_EAVESDROPPER,
    OUR_DQL,
    PAPER,
    POLICIES,
    TARGETS,
    TQL,
    VARIANTS,
    Experiment,
)
from mcrelay.paper.rules import median
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import BASELINES
from mcrelay.relay.metrics import METRICS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.loading import load_grid
from mcrelay.results.studies import Result, Sweep
from mcrelay.storage.output import OutputFile
from mcrelay.study.policies import PolicyLike, policy_label
from mcrelay.study.request import request
from mcrelay.study.runner import Runner

_JAM_REPLICAS = 128


@dataclass
class Measurements:
    readings: dict[tuple[Scenario, str], Result] = field(default_factory=dict)
    variants: dict[str, dict[Any, Readings]] = field(default_factory=dict)
    """For each other value of each setting that is checked, keyed like `readings`."""
    jam: dict[int, list[Result]] = field(default_factory=dict)
    """By replica length."""


def summarise(trainings: Sequence[Result]) -> Result:
    """One result for all of a policy's trainings: see `median`."""
    metrics: dict[str, Any] = {
        name: median([getattr(each, name) for each in trainings]) for name in METRICS
    }
    return dataclasses.replace(
        trainings[0],
        slots=sum(each.slots for each in trainings),
        settled=all(each.settled is not False for each in trainings),
        trainings=tuple(trainings) if len(trainings) > 1 else (),
        notes=tuple(dict.fromkeys(note for each in trainings for note in each.notes)),
        point={},
        metrics=metrics,
    )


def _as_trained(result: Result) -> list[PolicyLike]:
    """The policies behind a result, to run them elsewhere. Their curves are stored already."""
    if result.policy in BASELINES:
        return [result.policy]
    trained = [each.trained for each in result.trainings or [result]]
    if not all(trained):
        return []
    return [dataclasses.replace(each, curve=each.curve[:0]) for each in trained if each]


def _question(sweep: Sweep) -> tuple[Any, ...]:
    return sweep.policies, sweep.axes, sweep.options, sweep.hyperparameters


class _Share(NamedTuple):
    """One sweep's part in an activity, in any unit of work."""

    activity: str
    before: int
    own: int
    total: int


@dataclass
class Measuring:
    plan: Experiment
    seed: int
    folder: Path
    command: str
    workers: Workers
    progress: Progress
    _made: Measurements = field(default_factory=Measurements, init=False)

    def run(self) -> Measurements:
        self._train_at_each_point()
        self._try_variants()
        self._fix_the_eavesdropper()
        self._let_buffers_jam()
        return self._made

    def _sweep(
        self,
        name: str,
        share: _Share,
        scenario: Scenario,
        policies: Sequence[PolicyLike],
        vary: dict[str, Any],
        **settings: Any,
    ) -> Sweep:
        def progress(_: str, done: float, total: int) -> None:
            self.progress(share.activity, share.before + share.own * done / total, share.total)

        new = request(Scenario, scenario.as_dict(), policies, settings | {"seed": self.seed}, vary)
        new.command = self.command
        with OutputFile(self.folder / "results" / f"{name}.h5", overwrite=True) as output:
            stored = load_grid(output.path) if output.path.exists() else None
            # They differ if a training that had failed has since been made.
            if isinstance(stored, Sweep) and _question(stored) == _question(new):
                Runner(stored, output, self.workers, progress).resume()
                return stored
            Runner(new, output, self.workers, progress).start()
            return new

    def _curves(
        self, name: str, share: _Share, scenario: Scenario, axis: str
    ) -> dict[tuple[Scenario, str], Result]:
        """Every policy, trained at each point of one axis, and keyed as in the paper's reading."""
        plan, values, readings = self.plan, self.plan.unshared_axes()[axis], {}
        settings: dict[str, Any] = {"auto": True, "precision": plan.precision, "slots": plan.slots}
        settings |= {"episodes": plan.episodes} if plan.episodes else {}
        trained_once = share.own // (1 + plan.train_seeds)
        first = share._replace(own=share.own - trained_once)
        second = share._replace(before=share.before + first.own, own=trained_once)
        for group, part, policies, seeds in (
            ("paper", first, [DQL, TQL, *BASELINES], plan.train_seeds),
            ("dql", second, [OUR_DQL], 1),
        ):
            how = f"{name}-{group}", part, scenario, policies, {axis: values}
            for result in self._sweep(
                *how, train_seeds=seeds, precision_of=TARGETS[axis], **settings
            ):
                place = dataclasses.replace(PAPER, **result.point)
                readings[place, result.policy] = summarise(result.trainings or [result])
        return readings

    def _train_at_each_point(self) -> None:
        axes = self.plan.unshared_axes()
        sizes = [len(values) * (1 + self.plan.train_seeds) for values in axes.values()]
        for index, axis in enumerate(axes):
            share = _Share("step 1 of 4, the figures", sum(sizes[:index]), sizes[index], sum(sizes))
            self._made.readings |= self._curves(f"points-{axis}", share, PAPER, axis)

    def _fix_the_eavesdropper(self) -> None:
        """At the paper's power nothing changes, so only the other powers are trained again."""
        size = 1 + self.plan.train_seeds
        share = _Share("step 3 of 4, an eavesdropper of fixed SNR", 0, size, size)
        scenario = dataclasses.replace(PAPER, **FIXED_EAVESDROPPER)
        retrained = self._curves("points-fixed_eavesdropper", share, scenario, "snr_db")
        for setting, value in FIXED_EAVESDROPPER.items():
            self._made.variants[setting] = {value: {**self._made.readings, **retrained}}

    def _try_variants(self) -> None:
        """The policies that the claims are about, as trained, under each of `VARIANTS`."""
        plan, readings = self.plan, self._made.readings
        points = [
            (axis, value) for axis, values in plan.unshared_axes().items() for value in values
        ]
        found: dict[str, dict[Any, dict[tuple[Scenario, str], Result]]] = {
            setting: {value: {} for value in values} for setting, values in VARIANTS.items()
        }
        checks = list(itertools.product(points, VARIANTS))
        for index, ((axis, value), setting) in enumerate(checks):
            scenario = plan.scenarios(axis)[plan.axes[axis].index(value)]
            judged = policies_judged(plan, scenario)
            policies = [each for name in judged for each in _as_trained(readings[scenario, name])]
            if not policies:
                continue
            done = self._sweep(
                f"check-{axis}-{value:g}-{setting}",
                _Share("step 2 of 4, other stall limits and relaying", index, 1, len(checks)),
                scenario,
                policies,
                vary={setting: VARIANTS[setting]},
                auto=True,
                precision=plan.precision,
                precision_of=TARGETS[axis],
                slots=plan.check_slots,
            )
            labels: dict[str, list[str]] = {}
            for policy, label in zip(policies, done.policies, strict=True):
                labels.setdefault(policy_label(policy), []).append(label)
            for other, name in itertools.product(VARIANTS[setting], labels):
                each = [done.at(label, **{setting: other}) for label in labels[name]]
                found[setting][other][scenario, name] = summarise(each)
        self._made.variants = {setting: dict(others) for setting, others in found.items()}

    def _let_buffers_jam(self) -> None:
        """Ever longer replicas from empty buffers, with the stall limit and without."""
        results = [self._made.readings[PAPER, name] for name in POLICIES]
        policies = [policy for result in results for policy in _as_trained(result)[:1]]
        lengths = self.plan.jam_lengths
        for length, before in zip(lengths, [0, *itertools.accumulate(lengths)], strict=False):
            done = self._sweep(
                f"jam-{length}",
                _Share("step 4 of 4, no stall limit", before, length, sum(lengths)),
                PAPER,
                policies,
                vary={"stall_limit": [None, PAPER.stall_limit]},
                slots=_JAM_REPLICAS * length,
                replicas=_JAM_REPLICAS,
                warmup=0,
            )
            self._made.jam[length] = list(done)
