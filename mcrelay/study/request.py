"""Checking a run or a sweep, and laying out its results, before any work starts."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.methods.deployment import RANDOM
from mcrelay.methods.exact.limits import OPTIMAL
from mcrelay.methods.options import Options
from mcrelay.model.model import Model
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.catalogue import (
    LEARNERS,
    RANDOMISED,
    RUN_BY_DEFAULT,
    SOLVED_BY_DEFAULT,
    recipes,
)
from mcrelay.relay.metrics import DETAILS
from mcrelay.relay.refusals import check_options, find_obstacle
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import MOST_RESULTS, Axes, Tied, points, varied
from mcrelay.results.studies import Result, Results, Sweep
from mcrelay.results.ties import LABEL, make_tied_axes
from mcrelay.settings import Choice, Settings, checked
from mcrelay.study.methods import has_small_chain
from mcrelay.study.names import check_model, metric_names
from mcrelay.study.policies import Named, Policies, load_policies
from mcrelay.study.remarks import unused_settings
from mcrelay.study.seeds import is_solved_for, training_for


def owners(model: type[Model], policies: Iterable[Any]) -> list[type[Settings]]:
    """Whatever has settings that can vary. Of two with one name, the later has it."""
    rules = [policy.settings for policy in policies if isinstance(policy, Rule)]
    return [*LEARNERS.values(), *rules, model]


def grid_of(
    vary: Mapping[Any, Any], model: Model, named: Named, hyperparameters: Mapping[str, Any]
) -> tuple[Axes, Tied]:
    rules = [policy for policy in named.values() if isinstance(policy, Rule)]
    parameters = {name: value for rule in rules for name, value in rule.free_parameters.items()}
    usual = {**hyperparameters, **parameters, **model.as_dict()}
    return make_tied_axes(vary, owners(type(model), rules), usual)


def _named(model: Model, policies: Policies, is_solved: bool) -> Named:
    kind = type(model)
    usual: tuple[str, ...]
    if isinstance(model, Scenario):
        usual = SOLVED_BY_DEFAULT if is_solved else RUN_BY_DEFAULT
        return load_policies(usual if policies is None else policies, kind)
    if model.actions:
        usual = (RANDOM, OPTIMAL) if is_solved else (RANDOM,)
        return load_policies(usual if policies is None else policies, kind)
    if policies is not None:
        raise InputError(f"{kind.__name__} has no `actions`, so it takes no policy")
    return {kind.__name__: None}


@dataclasses.dataclass
class _Layout:
    """Makes each policy's results, which have not begun."""

    grid: list[tuple[dict[str, Any], Any]]
    options: Options
    hyperparameters: dict[str, Any]
    may_solve: bool

    def _method(self, result: Result) -> str:
        """Raises `SettingError` if there is no way to get this result."""
        model, policy, options = dataclasses.replace(result.scenario), result.runnable, self.options
        if result.trained:
            result.trained.check_fits(model, result.policy)
        is_only_solved = options.auto and is_solved_for(policy, model)
        may_solve = (self.may_solve or is_only_solved) and not find_obstacle(
            policy, model, options.for_solving()
        )
        if may_solve and has_small_chain(result):
            options = options.for_solving()
        check_options(model, options)
        if why := find_obstacle(policy, model, options):
            raise SettingError("policy", result.policy, why)
        training_for(result, self.hyperparameters | result.point)  # refuses one that would not fit
        return options.method

    def row(self, label: str, policy: Any) -> list[Result]:
        """Raises the first `SettingError` if the policy can run at no point."""
        row, errors, names = [], [], None
        for point, model in self.grid:
            held = (
                {"rule": policy.given(point)}
                if isinstance(policy, Rule)
                else {"trained": policy and policy.at(model)}
            )
            result = Result(
                policy=label, scenario=model, seed=self.options.seed, point=point, **held
            )
            try:
                facts: dict[str, Any] = {"method": self._method(result)}
                names = names or metric_names(result, self.options)
            except SettingError as error:
                errors.append(error)
                why = error.problem if error.name == "policy" else f"{error.name} {error.problem}"
                facts = {"stop": "impossible", "notes": (why,)}
            row.append((result, facts))
        if not names:
            raise errors[0]
        return [dataclasses.replace(r, metrics=dict.fromkeys(names), **facts) for r, facts in row]

    def rows(self, named: Named, are_usual: bool) -> tuple[list[list[Result]], list[str]]:
        """Of the usual policies, those that cannot run are left out, with a note."""
        rows, notes, errors = [], [], []
        for label, policy in named.items():
            try:
                rows.append(self.row(label, policy))
            except SettingError as error:
                if not (are_usual and error.name == "policy"):
                    raise
                errors.append(error)
                notes.append(f"{label} is left out: {error.problem}.")
        if not rows:
            raise InputError(f"none of the usual policies can run: {errors[0].problem}")
        return rows, notes


def _used_settings(
    rows: list[list[Result]], options: Options, hyperparameters: dict[str, Any]
) -> dict[str, Any]:
    """Refuse settings that none of these policies would use. Returns them in their clean form."""
    results = [next(result for result in row if not result.complete) for row in rows]
    trainable = [r.runnable for r in results if not is_solved_for(r.runnable, r.scenario)]
    learners = [policy for policy in trainable if policy in LEARNERS]
    if options.train_seeds > 1 and not set(learners) & set(RANDOMISED):
        problem = f"applies only when training {' or '.join(RANDOMISED)}"
        raise SettingError("train_seeds", options.train_seeds, problem)
    example = max(results, key=lambda result: result.runnable in LEARNERS)
    values = {n: v for r in results if r.rule for n, v in r.rule.free_parameters.items()}
    others = (*example.scenario.names(), LABEL)
    swept = {name: value for name, value in example.point.items() if name not in others}
    for recipe in recipes(
        type(example.scenario), map(str, learners), hyperparameters | swept, values
    ).values():
        values |= dataclasses.asdict(recipe)
    return {name: values[name] for name in hyperparameters if name not in swept}


def _aimed(options: Options, results: list[Result], is_named: bool) -> Options:
    """With the metrics that `precision` is about: in a user's model, by default its cost."""
    if not options.precision:
        return options
    model, names = results[0].scenario, list(results[0].metrics)
    if isinstance(model, Scenario):
        names = [name for name in names if name not in DETAILS]
        if options.auto and not is_named:
            options = dataclasses.replace(options, precision_of=("waste", "cop", "sop"))
    elif not is_named:
        if not (usual := names[0] if len(names) == 1 else model.cost):
            problem = f"needs --precision-of, with one of {', '.join(names)}"
            raise SettingError("precision", options.precision, problem)
        options = dataclasses.replace(options, precision_of=usual)
    targets = [checked("precision_of", name, Choice(tuple(names))) for name in options.targets]
    return dataclasses.replace(options, precision_of=tuple(targets))


def _fixed(model: type[Model], fields: Mapping[str, Any], axes: Axes) -> dict[str, Any]:
    values = model.defaults() | dict(fields)
    return {name: model.clean(name, values[name]) for name in values if name not in axes}


def request(
    model: type[Model],
    fields: Mapping[str, Any],
    policies: Policies,
    settings: Mapping[str, Any],
    vary: Mapping[Any, Any] | None = None,
    given_fields: Collection[str] = (),
) -> Any:
    """A sweep that has not begun or, with no `vary`, a run. `settings` are options and the like."""
    check_model(model)
    chosen = {name: value for name, value in settings.items() if name in Options.names()}
    hyperparameters = {name: value for name, value in settings.items() if name not in chosen}
    for name in hyperparameters.keys() & model.names():
        raise SettingError(name, settings[name], f"belongs in the {model.__name__}")
    may_solve = vary is not None and Options.clean("exact", chosen.pop("exact", False))
    options = Options(**chosen)
    if vary is not None and options.trace:
        raise SettingError("trace", True, "applies only to `run`")
    example = model(**fields) if vary is None else model.unchecked(**_fixed(model, fields, {}))
    named = _named(example, policies, options.exact)
    named |= {n: rule.given(hyperparameters) for n, rule in named.items() if isinstance(rule, Rule)}
    axes, tied = ({}, {}) if vary is None else grid_of(vary, example, named, hyperparameters)
    if (count := len(named) * math.prod(map(len, axes.values()))) > MOST_RESULTS:
        problem = f"gives {count:,} results, and the limit is {MOST_RESULTS:,}"
        raise SettingError("vary", list(axes), problem)

    grid = points(model, axes, tied, fixed := _fixed(model, fields, varied(axes, tied)))
    layout = _Layout(grid, options, hyperparameters, may_solve and not options.details)
    rows, notes = layout.rows(named, are_usual=policies is None and len(named) > 1)
    notes += unused_settings([each for _, each in grid], {*varied(axes, tied), *given_fields})
    results = [result for row in rows for result in row]
    shared: dict[str, Any] = {"results": results, "model": model, "fixed": fixed}
    shared["options"] = _aimed(options, results, "precision_of" in chosen)
    shared["hyperparameters"] = _used_settings(rows, options, hyperparameters)
    if vary is None:
        run = Results(**shared, notes=tuple(notes), awaits_trace=options.trace)
        run.awaits_ranking = run.is_ranked
        return run
    given = {label: policy for label, policy in named.items() if policy}
    return Sweep(**shared, notes=tuple(notes), axes=axes, tied=tied, exact=may_solve, given=given)
