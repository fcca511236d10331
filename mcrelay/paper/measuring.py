"""Running the plan's sweeps, each into a file of its own and from wherever it last stopped."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mcrelay.methods.options import Workers
from mcrelay.paper.claims import Readings, policies_judged
from mcrelay.paper.plan import DQL, OUR_DQL, PAPER, POLICIES, TQL, VARIANTS, Experiment
from mcrelay.paper.rules import envelope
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
    """For each other value of each setting in `VARIANTS`, keyed like `readings`."""
    jam: dict[int, list[Result]] = field(default_factory=dict)
    """By replica length."""


def summarise(trainings: Sequence[Result]) -> Result:
    """One result for all of a policy's trainings: see `envelope`."""
    metrics: dict[str, Any] = {
        name: envelope([getattr(each, name) for each in trainings]) for name in METRICS
    }
    return dataclasses.replace(
        trainings[0],
        slots=sum(each.slots for each in trainings),
        settled=all(each.settled for each in trainings),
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

    def _train_at_each_point(self) -> None:
        plan, axes = self.plan, self.plan.unshared_axes()
        groups: dict[str, tuple[list[str], dict[str, Any]]] = {
            "paper": (
                [DQL, TQL, *BASELINES],
                {"slots": plan.slots, "train_seeds": plan.train_seeds},
            ),
            "dql": ([OUR_DQL], {"slots": plan.our_dql_slots}),
        }
        shortened = {"episodes": plan.episodes} if plan.episodes else {}
        counts = [0, *itertools.accumulate(map(len, axes.values()))]
        for step, (group, (policies, settings)) in enumerate(groups.items(), 1):
            activity = f"step {step} of 4, training {' and '.join(policies[:2])}"
            for (axis, values), before in zip(axes.items(), counts, strict=False):
                share = _Share(activity, before, len(values), counts[-1])
                name, own = f"points-{axis}-{group}", settings | shortened
                for result in self._sweep(name, share, PAPER, policies, {axis: values}, **own):
                    summary = summarise(result.trainings or [result])
                    self._made.readings[result.scenario, result.policy] = summary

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
                _Share("step 3 of 4, other stall limits and relaying", index, 1, len(checks)),
                scenario,
                policies,
                vary={setting: VARIANTS[setting]},
                slots=plan.slots // plan.train_seeds,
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
