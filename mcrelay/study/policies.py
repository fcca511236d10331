"""From what a user gives as policies to rules and trained policies, each under a label."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.methods.deployment import RANDOM
from mcrelay.methods.options import Options
from mcrelay.model.model import Model
from mcrelay.model.rule import BATCH, LINK, NETWORK, USABLE_PREFIX, Rule
from mcrelay.relay.learners.catalogue import BUILT_IN, LEARNERS
from mcrelay.relay.learners.policy import Policy, load_policy
from mcrelay.relay.rules.finding import find_rule, is_built_in, names_a_rule
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import plain_name
from mcrelay.storage.folders import short_name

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


def _resolve(policy: PolicyLike, model: type[Model]) -> tuple[str, Policy | Rule | None]:
    if isinstance(policy, Policy):
        return policy.name, policy
    if isinstance(policy, Rule) or callable(policy) or names_a_rule(str(policy)):
        rule = find_rule(policy)
        return rule.label, rule
    if plain_name(text := str(policy)) in BUILT_IN:
        return plain_name(text), None
    if not os.path.exists(Path(text).expanduser()):
        names = BUILT_IN if issubclass(model, Scenario) else (RANDOM, *LEARNERS)
        problem = f"must be one of {', '.join(names)}, FILE.py:NAME, or a policy file that exists"
        raise SettingError("policy", text, problem)
    return short_name(text), load_policy(text)


def suited_to(model: type[Model], label: str, policy: Policy | Rule | None) -> Policy | Rule | None:
    """The policy as this model takes it: in a user's own, any function is one of the network."""
    if isinstance(policy, Rule):
        for name in policy.parameters.keys() & {*model.names(), *Options.names()}:
            problem = f"its parameter {name} has the name of a setting of the run; rename it"
            raise SettingError("policy", policy.name, problem)
    if issubclass(model, Scenario) or (policy is None and label.split()[0] in (RANDOM, *LEARNERS)):
        return policy
    if isinstance(policy, Policy) and policy.learned:
        return policy
    if isinstance(policy, Rule) and policy.form == BATCH:
        for extra in policy.reads & {"snrs", "packets"}:
            problem = f"`{extra}` is for the relay network; it sees all of {model.__name__} without"
            raise SettingError("policy", label, problem)
        return policy
    is_function = isinstance(policy, Rule) and policy.form in (LINK, NETWORK)
    if isinstance(policy, Rule) and is_function and not (policy.usable_only or is_built_in(policy)):
        return dataclasses.replace(policy, form=NETWORK, reads=frozenset())
    problem = (
        f"is for the relay network; {model.__name__} takes {RANDOM}, a learner, an outside agent, "
        "or a plain function from the network to an action"
    )
    raise SettingError("policy", label, problem)


def load_policies(policies: Iterable[PolicyLike] | PolicyLike, model: type[Model]) -> Named:
    named: Named = {}
    is_several = isinstance(policies, Iterable) and not isinstance(policies, str)
    several: Any = policies if is_several and not callable(policies) else [policies]
    for label, policy in [_resolve(each, model) for each in several]:
        if label in named and (policy or named[label]):
            label = f"{label} ({len(named) + 1})"
        named[label] = suited_to(model, label, policy)
    if not named:
        raise SettingError("policy", [], "must name at least one policy")
    return named
