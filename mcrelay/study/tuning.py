"""Finding a rule's best parameters: a search, a run-off of the best few, and a fresh run."""

import contextlib
import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mcrelay.errors import InputError, ModelError, SettingError, UnsolvableError
from mcrelay.methods.options import Workers
from mcrelay.methods.search import Point, Range, search
from mcrelay.model.model import Model
from mcrelay.model.rule import Rule
from mcrelay.progress import Progress, silent
from mcrelay.relay.support import kind_of
from mcrelay.results.axes import match_name
from mcrelay.results.studies import Result, Results
from mcrelay.results.tuned import Tuning
from mcrelay.settings import SEEDS, Whole, checked
from mcrelay.storage.commands import recorded_command
from mcrelay.storage.output import OutputFile
from mcrelay.study import tuning_notes
from mcrelay.study.goal import FINITE, Goal
from mcrelay.study.policies import PolicyLike, load_policies
from mcrelay.study.request import request
from mcrelay.study.runner import Runner
from mcrelay.study.running import Out
from mcrelay.study.workers import connect

OPTIONS = ("slots", "seed", "replicas", "warmup", "details", "rare", "exact")
"""Those of a run that a tuning takes."""
CANDIDATES_A_PARAMETER = 30
_CANDIDATES = Whole(2, 2000)  # fitting the surface costs the cube of their number
_FINALISTS = 6
_RUN_OFF_LENGTH, _FRESH_LENGTH = 5, 10  # times a candidate's slots
_SLOTS = Whole(1, 10**12)  # so that the fresh run is within a run's limit
_SHARED_REPLICAS = 256


def _rule(policy: Any, model: type[Model]) -> Rule:
    if policy is None or isinstance(policy, list | tuple):
        raise InputError("tune needs one rule, such as --policy FILE.py:NAME")
    ((label, rule),) = load_policies(policy, model).items()
    if not isinstance(rule, Rule) or not rule.free_parameters:
        problem = "has no free parameters to tune; give a rule of your own that has some"
        raise SettingError("policy", label, problem)
    return rule


def _range(rule: Rule, name: str, ends: Any) -> Range:
    if not isinstance(ends, Sequence) or isinstance(ends, str) or len(ends) != 2:
        raise SettingError("range", [name, ends], "must be two values, the low end and the high")
    try:
        low, high = (rule.settings.clean(name, end) for end in ends)
        for end in (low, high):
            checked(name, float(end), FINITE)
    except SettingError as error:
        raise SettingError("range", [name, *ends], f"each end {error.problem}") from None
    if not low < high:
        raise SettingError("range", [name, *ends], "the low end must be below the high end")
    return Range(low, high)


def _ranges(rule: Rule, written: Any, settings: Mapping[str, Any]) -> dict[str, Range]:
    free = ", ".join(rule.free_parameters)
    if not isinstance(written, Mapping) or not written:
        raise InputError(f"tune needs a range for one or more of {free}: --range NAME LOW HIGH")
    ranges = {}
    for spelling, ends in written.items():
        if (name := match_name(str(spelling), rule.free_parameters)) not in rule.free_parameters:
            problem = f"is not among the free parameters of {rule.label}: {free}"
            raise SettingError("range", spelling, problem)
        if name in ranges or name in settings:
            raise SettingError("range", spelling, "already has a value or a range")
        ranges[name] = _range(rule, name, ends)
    return ranges


def _check_settings(rule: Rule, settings: Mapping[str, Any]) -> None:
    for name in sorted(settings.keys() - {*OPTIONS, *rule.free_parameters}):
        problem = f"is neither a free parameter of {rule.label} nor an option of tune"
        raise SettingError(name, settings[name], problem)
    if settings.get("exact"):
        for name in sorted(settings.keys() & {"slots", "replicas", "warmup"}):
            raise SettingError(name, settings[name], "applies only to a simulation")


class Tuner:
    """Making one checks the whole request. After a `Stop`, `leader` is the best so far."""

    def __init__(
        self,
        model: type[Model],
        fields: Mapping[str, Any],
        policy: PolicyLike | None,
        ranges: Mapping[str, Sequence[Any]],
        settings: Mapping[str, Any],
        *,
        minimise: str | None = None,
        maximise: str | None = None,
        at_most: Mapping[str, float] | None = None,
        at_least: Mapping[str, float] | None = None,
        candidates: int | None = None,
    ) -> None:
        self._model, self._fields, self._settings = model, fields, settings
        self._rule = _rule(policy, model)
        _check_settings(self._rule, settings)
        self._ranges = _ranges(self._rule, ranges, settings)
        usual = min(CANDIDATES_A_PARAMETER * len(self._ranges), _CANDIDATES.high)
        self._count = checked(
            "candidates", usual if candidates is None else candidates, _CANDIDATES
        )
        example = self._request({}, {})
        self._options = example.options
        checked("slots", self._options.slots, _SLOTS)
        self._goal = Goal.checked(example[0], minimise, maximise, at_most, at_least)
        self._candidates: list[Result] = []
        self._finalists: list[Result] = []

    @property
    def leader(self) -> Result | None:
        ranked = self._goal.ranked(self._finalists) or self._goal.ranked(self._candidates)
        return ranked[0] if ranked else None

    def _request(self, parameters: Mapping[str, Any], changes: Mapping[str, Any]) -> Results:
        settings = {**self._settings, **changes, **parameters}
        return request(self._model, self._fields, self._rule, settings)

    def _tuned(self, result: Result) -> dict[str, Any]:
        return {name: result.parameters[name] for name in self._ranges}

    def _stage(self, number: int, length: int) -> dict[str, Any]:
        """Each stage has a seed of its own, so that luck in one is no help in the next."""
        if self._options.exact:
            return {}
        seed = (self._options.seed + number) % (int(SEEDS.high) + 1)
        return {"seed": seed, "slots": length * self._options.slots}

    def _try(
        self, parameters: dict[str, Any], stage: dict[str, Any], workers: Workers, watch: Progress
    ) -> Result:
        if self._options.method == "monte-carlo":  # only equal replicas meet the same fading
            stage = stage | {"replicas": self._options.replicas or _SHARED_REPLICAS}
        results = self._request(parameters, stage)
        try:
            Runner(results, None, workers, watch).start()
        except (ModelError, UnsolvableError) as error:
            raise type(error)(f"with {results[0].spelled_parameters()}: {error}") from None
        return dataclasses.replace(results[0], counts={}, distribution=None)

    def _search(self, workers: Workers, progress: Progress) -> None:
        def watch(*_: Any) -> None:
            progress("searching", len(self._candidates), self._count)

        def score(point: Point) -> list[float]:
            parameters = dict(zip(self._ranges, point, strict=True))
            self._candidates.append(self._try(parameters, {}, workers, watch))
            return self._goal.scores(self._candidates[-1])

        search(score, list(self._ranges.values()), self._count, self._options.seed)

    def _run_off(self, workers: Workers, progress: Progress) -> None:
        def watch(*_: Any) -> None:
            progress("running the best again", len(self._finalists), len(best))

        best = self._goal.shortlist(self._candidates, _FINALISTS)
        stage = self._stage(1, _RUN_OFF_LENGTH)
        for each in best:
            self._finalists.append(self._try(self._tuned(each), stage, workers, watch))

    def _winner(self) -> Result:
        last_round = self._finalists or self._candidates
        if not (ranked := self._goal.ranked(last_round)):
            why = "".join(f"; {note}" for note in last_round[0].notes)
            raise InputError(f"no candidate has the values needed to find {self._goal}{why}")
        return ranked[0]

    def run(
        self, output: OutputFile | None, command: str, workers: Workers, progress: Progress
    ) -> Tuning:
        self._search(workers, progress)
        if not self._options.exact:
            self._run_off(workers, progress)
        goal, chosen = self._goal, self._winner()
        results = self._request(self._tuned(chosen), self._stage(2, _FRESH_LENGTH))
        results.command = command
        Runner(results, output, workers, progress).start()
        fresh = results[0]
        return Tuning(
            parameters=self._tuned(chosen),
            ranges={name: (each.low, each.high) for name, each in self._ranges.items()},
            goal=str(goal),
            meets_bounds=not any(
                b.excess(chosen) > 0 or b.is_broken_by(fresh) for b in goal.bounds
            ),
            results=results,
            candidates=tuple(self._candidates),
            finalists=tuple(self._finalists),
            notes=(
                *tuning_notes.on_bounds(goal, chosen, fresh),
                *tuning_notes.on_noise(goal, self._candidates),
                *tuning_notes.on_withheld(goal, self._candidates, fresh),
                *tuning_notes.on_edges(self._ranges, chosen),
            ),
        )


def tune(
    scenario: Model,
    rule: PolicyLike,
    ranges: Mapping[str, Sequence[Any]],
    *,
    minimise: str | None = None,
    maximise: str | None = None,
    at_most: Mapping[str, float] | None = None,
    at_least: Mapping[str, float] | None = None,
    candidates: int | None = None,
    threads: int | None = None,
    out: Out = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Tuning:
    """Find a rule's best parameters within `ranges`, such as `{"weight": (0, 5)}`.

    It minimises the model's cost (waste, in the paper's network) unless you name a metric to
    `minimise` or `maximise`. `at_most={"delay": 5}` and `at_least` bound other metrics.
    It tries 30 `candidates` for each range, runs the best again, and reports the winner on a
    fresh seed. Read its `notes`.

    `settings` are `slots` (for each candidate), `seed`, `replicas`, `warmup`, `details`, `rare`,
    `exact`, and values for the rule's other parameters.
    Nothing is written unless `out` names a file, which then holds the winner's fresh run.
    """
    kind_of(scenario)
    tuner = Tuner(
        type(scenario),
        scenario.as_dict(),
        rule,
        ranges,
        settings,
        minimise=minimise,
        maximise=maximise,
        at_most=at_most,
        at_least=at_least,
        candidates=candidates,
    )
    file = contextlib.nullcontext() if out is None else OutputFile(out, overwrite)
    with connect(threads) as workers, file as output:
        return tuner.run(output, recorded_command(sys.orig_argv), workers, progress)
