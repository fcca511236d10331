"""Checking a sweep, and laying out its points, before any work starts."""

import dataclasses
import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.methods.options import Options
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.catalogue import LEARNERS, RUN_BY_DEFAULT, check_memory, recipes
from mcrelay.relay.obstacles import check_simulation, find_obstacle
from mcrelay.relay.scenario import Scenario
from mcrelay.result import Result
from mcrelay.settings import Settings
from mcrelay.study.axes import MOST_RESULTS, Axes, make_axes
from mcrelay.study.grid import Sweep
from mcrelay.study.remarks import unused_settings
from mcrelay.study.request import (
    Policies,
    blank_result,
    check_policy,
    check_training,
    load_policies,
)


def points(axes: Axes, fixed: Mapping[str, Any]) -> list[tuple[dict[str, Any], Scenario]]:
    """Each point in row-major order, with a scenario whose fields may not go together."""
    grid = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    varied = axes.keys() & Scenario.names()
    return [(p, Scenario.unchecked(**fixed, **{name: p[name] for name in varied})) for p in grid]


def owners(policies: Iterable[Any]) -> list[type[Settings]]:
    """Whatever has settings that can vary."""
    rules = [policy.settings for policy in policies if isinstance(policy, Rule)]
    return [Scenario, *LEARNERS.values(), *rules]


def options_for(method: str, options: Options) -> Options:
    """What a point that uses this method runs with."""
    if method != "exact":
        return options
    return Options(seed=options.seed, train_seeds=options.train_seeds, exact=True)


def _method(result: Result, options: Options, exact: bool, settings: Mapping[str, Any]) -> str:
    """How to get a point's result. Raises `SettingError` if there is no way."""
    scenario, name = dataclasses.replace(result.scenario), result.runner
    if isinstance(name, str) and name in LEARNERS:
        own = settings.keys() & LEARNERS[name].names()
        check_memory(scenario, recipes([name], {key: settings[key] for key in own})[name])
    if result.trained:
        result.trained.check_fits(scenario, result.policy)
    if (
        exact
        and not options.details
        and not find_obstacle(name, scenario, options_for("exact", options))
    ):
        return "exact"
    check_simulation(scenario, options)
    check_policy(result, options)
    return options.method


def request_sweep(
    fields: Mapping[str, Any],
    policies: Policies,
    vary: Mapping[str, Any],
    settings: Mapping[str, Any],
    given_fields: Collection[str] = (),
) -> Sweep:
    """A sweep that has not begun. `settings` are options and hyperparameters."""
    chosen = {name: value for name, value in settings.items() if name in Options.names()}
    hyperparameters = {name: settings[name] for name in settings.keys() - chosen.keys()}
    exact = Options.clean("exact", chosen.pop("exact", False))
    named = load_policies(RUN_BY_DEFAULT if policies is None else policies)
    given = {
        label: policy.given(hyperparameters) if isinstance(policy, Rule) else policy
        for label, policy in named.items()
        if policy
    }
    options, axes = Options(**chosen), make_axes(vary, owners(given.values()))
    if options.trace:
        raise SettingError("trace", True, "applies only to `run`")
    fixed = {
        name: Scenario.clean(name, fields.get(name, default))
        for name, default in Scenario.defaults().items()
        if name not in axes
    }
    if (count := len(named) * math.prod(map(len, axes.values()))) > MOST_RESULTS:
        problem = f"gives {count:,} results, and the limit is {MOST_RESULTS:,}"
        raise SettingError("vary", list(axes), problem)

    grid, rows, notes = points(axes, fixed), {}, []
    for label in named:
        row, errors = [], []
        for point, scenario in grid:
            result = blank_result(
                label, given.get(label), point, scenario=scenario, seed=options.seed, point=point
            )
            try:
                method = _method(result, options, exact, hyperparameters | point)
                row.append(dataclasses.replace(result, method=method))
            except SettingError as error:
                errors.append(error)
                why = error.problem if error.name == "policy" else f"{error.name} {error.problem}"
                row.append(dataclasses.replace(result, stop="impossible", notes=(why,)))
        if len(errors) < len(grid):
            rows[label] = row
        elif policies is None and label != RUN_BY_DEFAULT[0] and errors[0].name == "policy":
            notes.append(f"{label} is left out: {errors[0].problem}.")
        else:
            raise errors[0]
    notes += unused_settings([scenario for _, scenario in grid], {*axes, *given_fields})
    possible = [next(r for r in row if not r.complete) for row in rows.values()]
    point = max(possible, key=lambda result: result.runner in LEARNERS).point
    varied = {name: value for name, value in point.items() if name not in Scenario.names()}
    cleaned = check_training(possible, options, hyperparameters | varied)
    return Sweep(
        policies=tuple(rows),
        axes=axes,
        fixed=fixed,
        options=options,
        exact=exact,
        results=[result for row in rows.values() for result in row],
        given=given,
        hyperparameters={name: value for name, value in cleaned.items() if name not in axes},
        notes=tuple(notes),
    )
