"""Checking what a user asks to run, before any work starts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mcrelay.engine.options import Options
from mcrelay.errors import SettingError
from mcrelay.policies.catalogue import BUILT_IN, LEARNERS, obstacle, recipes
from mcrelay.policies.policy import Policy, load_policy
from mcrelay.result import Result
from mcrelay.scenario import Scenario, check_scenario
from mcrelay.settings import plain_name
from mcrelay.study.results import Results

PolicyLike = str | os.PathLike[str] | Policy
"""A built-in name, a policy's file, or a trained policy."""


def policy_label(policy: PolicyLike) -> str:
    """The name under which a policy's result goes."""
    if isinstance(policy, Policy):
        return policy.name
    return plain_name(text) if plain_name(text := str(policy)) in BUILT_IN else text


def resolve(policy: PolicyLike, scenario: Scenario) -> Policy | None:
    """The trained policy that this stands for, or None for a built-in name."""
    label = policy_label(policy)
    if not isinstance(policy, Policy):
        if label in BUILT_IN:
            if problem := obstacle(label, scenario):
                raise SettingError("policy", label, problem)
            return None
        if not os.path.exists(Path(label).expanduser()):
            problem = f"must be one of {', '.join(BUILT_IN)}, or a policy file that exists"
            raise SettingError("policy", label, problem)
        policy = load_policy(label)
    policy.check_fits(scenario, label)
    return policy


def request(
    scenario: Scenario,
    policies: Iterable[PolicyLike] | None,
    options: Options,
    hyperparameters: Mapping[str, Any],
) -> Results:
    """A run that has not begun. With no `policies`, it has every built-in one that can run."""
    check_scenario(scenario)
    options.check_fits(scenario)
    notes = []
    if policies is None:
        obstacles = {name: obstacle(name, scenario) for name in BUILT_IN}
        notes = [f"{name} is left out: {why}." for name, why in obstacles.items() if why]
        policies = [name for name, why in obstacles.items() if not why]
    results: dict[str, Result] = {}
    for policy in policies:
        label = policy_label(policy)
        if label in results:
            if label in BUILT_IN and not isinstance(policy, Policy) and not results[label].trained:
                continue
            label = f"{label} ({len(results) + 1})"
        trained = resolve(policy, scenario)
        results[label] = Result(policy=label, scenario=scenario, seed=options.seed, trained=trained)
    if not results:
        raise SettingError("policy", [], "must name at least one policy")
    to_train = [builtin_name(result) for result in results.values() if not result.trained]
    made = recipes([name for name in to_train if name in LEARNERS], hyperparameters)
    cleaned = {
        name: getattr(recipe, name)
        for recipe in made.values()
        for name in hyperparameters
        if name in recipe.names()
    }
    return Results(scenario, options, list(results.values()), cleaned, tuple(notes))


def builtin_name(result: Result) -> str:
    """A built-in policy's name, less the number that tells it from a trained one of that name."""
    return result.policy.split()[0]
