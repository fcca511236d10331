"""Checking what a user asks to run, before any work starts."""

import dataclasses
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.methods.options import Options
from mcrelay.model.rule import USABLE_PREFIX, Rule
from mcrelay.relay.learners.catalogue import (
    BUILT_IN,
    LEARNERS,
    RANDOMISED,
    RUN_BY_DEFAULT,
    SOLVED_BY_DEFAULT,
    recipes,
)
from mcrelay.relay.learners.policy import Policy, load_policy
from mcrelay.relay.obstacles import check_simulation, find_obstacle
from mcrelay.relay.rules.finding import SCHEMES, find_rule, names_a_rule
from mcrelay.relay.scenario import Scenario, check_scenario
from mcrelay.result import Result
from mcrelay.settings import plain_name
from mcrelay.storage.folders import short_name
from mcrelay.study.parts import training_for
from mcrelay.study.remarks import unused_settings
from mcrelay.study.results import Results

PolicyLike = str | os.PathLike[str] | Policy | Rule | Callable[..., Any]
"""A built-in name, a policy's file, FILE.py:NAME, a trained policy or a function."""
Policies = Iterable[PolicyLike] | PolicyLike | None

Named = dict[str, Policy | Rule | None]
"""Policies by label. None stands for the built-in one of that name."""


def policy_label(policy: PolicyLike) -> str:
    """The label of a trained policy, or of what --policy names."""
    text = policy.name if isinstance(policy, Policy) else str(policy)
    if text.lower().startswith(USABLE_PREFIX):
        return USABLE_PREFIX + policy_label(text[len(USABLE_PREFIX) :])
    return plain_name(text) if plain_name(text) in BUILT_IN else short_name(text)


def check_rule(rule: Rule) -> None:
    for name in rule.parameters.keys() & {*Scenario.names(), *Options.names()}:
        problem = f"its parameter {name} has the name of a setting of the run; rename it"
        raise SettingError("policy", rule.name, problem)


def _resolve(policy: PolicyLike) -> tuple[str, Policy | Rule | None]:
    if isinstance(policy, Policy):
        return policy.name, policy
    if isinstance(policy, Rule) or callable(policy) or names_a_rule(str(policy)):
        check_rule(rule := find_rule(policy))
        return rule.label, rule
    if plain_name(text := str(policy)) in BUILT_IN:
        return plain_name(text), None
    if not os.path.exists(Path(text).expanduser()):
        problem = (
            f"must be one of {', '.join(BUILT_IN)}, FILE.py:NAME, or a policy file that exists"
        )
        raise SettingError("policy", text, problem)
    return short_name(text), load_policy(text)


def load_policies(policies: Iterable[PolicyLike] | PolicyLike) -> Named:
    """Each policy under a label of its own."""
    named: Named = {}
    is_several = isinstance(policies, Iterable) and not isinstance(policies, str)
    several: Any = policies if is_several and not callable(policies) else [policies]
    for label, policy in map(_resolve, several):
        if label in named and (policy or named[label]):
            label = f"{label} ({len(named) + 1})"
        named[label] = policy
    if not named:
        raise SettingError("policy", [], "must name at least one policy")
    return named


def blank_result(
    label: str, policy: Policy | Rule | None, values: Mapping[str, Any], **facts: Any
) -> Result:
    """One that has not begun. A rule takes its parameters from `values`."""
    if isinstance(policy, Rule):
        return Result(policy=label, rule=policy.given(values), **facts)
    return Result(policy=label, trained=policy, **facts)


def check_policy(result: Result, options: Options) -> None:
    if result.trained:
        result.trained.check_fits(result.scenario, result.policy)
    if why := find_obstacle(result.runner, result.scenario, options):
        raise SettingError("policy", result.policy, why)
    if not result.point and (result.rule or (options.replicas and result.runner in SCHEMES)):
        from mcrelay.methods.plan import check_fits
        from mcrelay.relay.deploy import deploy

        check_fits(deploy(result.runner, result.scenario), options)


def check_training(
    results: list[Result], options: Options, hyperparameters: Mapping[str, Any]
) -> dict[str, Any]:
    """Refuse settings that none of these policies would use. Returns them in their clean form."""
    learners = [result.runner for result in results if result.runner in LEARNERS]
    if options.train_seeds > 1 and not set(learners) & set(RANDOMISED):
        problem = f"applies only when training {' or '.join(RANDOMISED)}"
        raise SettingError("train_seeds", options.train_seeds, problem)
    values = {n: v for r in results if r.rule for n, v in r.rule.free_parameters.items()}
    for recipe in recipes(map(str, learners), hyperparameters, values).values():
        values |= dataclasses.asdict(recipe)
    return {name: values[name] for name in hyperparameters}


def request(
    scenario: Scenario,
    policies: Policies,
    options: Options,
    hyperparameters: Mapping[str, Any],
    given_fields: Collection[str] = (),
) -> Results:
    """A run that has not begun. With no `policies`, it has those of the usual ones that can run."""
    check_scenario(scenario)
    check_simulation(scenario, options)
    notes = []
    if policies is None:
        usual = SOLVED_BY_DEFAULT if options.exact else RUN_BY_DEFAULT
        obstacles = {name: find_obstacle(name, scenario, options) for name in usual}
        notes = [f"{name} is left out: {why}." for name, why in obstacles.items() if why]
        policies = [name for name, why in obstacles.items() if not why]
        if not policies:
            raise InputError(f"this scenario cannot be solved: {obstacles['balance']}")
    facts = {"scenario": scenario, "seed": options.seed, "method": options.method}
    named = load_policies(policies)
    results = [blank_result(label, named[label], hyperparameters, **facts) for label in named]
    for result in results:
        check_policy(result, options)
    cleaned = check_training(results, options, hyperparameters)
    for result in results:
        training_for(result, hyperparameters)  # refuses one that would not fit
    notes += unused_settings([scenario], given_fields)
    return Results(scenario, options, results, cleaned, tuple(notes))
