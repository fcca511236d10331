"""From a rule's name, or its place in a file, to the rule."""

import dataclasses
import functools
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.kernels import schemes
from mcrelay.model.files import find_in_file, split_reference
from mcrelay.model.rule import BATCH, FRAME, USABLE_PREFIX, Rule, make_rule
from mcrelay.model.storing import is_model
from mcrelay.settings import plain_name, read_value
from mcrelay.storage.folders import short_name

_SCORES = {
    "max-link": schemes.max_link,
    "max-ratio": schemes.max_ratio,
    "balance": schemes.balance,
    "max-ratio-mean": schemes.max_ratio_mean,
    "relay-first": schemes.relay_first,
    "buffer-state": schemes.buffer_state,
    "random": schemes.random_link,
}
FRAME_SCHEMES = ("best-relay", "max-max", "hybrid")
SCHEMES = (*_SCORES, *FRAME_SCHEMES)


@functools.cache
def scheme(name: str) -> Rule:
    rule = Rule(name, FRAME) if name in FRAME_SCHEMES else make_rule(_SCORES[name], name)
    return dataclasses.replace(rule, origin=name)


def is_built_in(rule: Rule) -> bool:
    return rule.origin in SCHEMES


def is_copy(rule: Rule, name: str) -> bool:
    """Whether its code is that of a built-in rule, whoever wrote it."""
    return rule.fingerprint == scheme(name).fingerprint


def names_a_rule(text: str) -> bool:
    """Whether this is FILE.py:NAME, or has the modifier."""
    return text.lower().startswith(USABLE_PREFIX) or ".py:" in text or text.endswith(".py")


def _with_values(rule: Rule, words: list[str], text: str) -> Rule:
    """With parameters fixed for this rule alone, by words such as `weight=2`."""
    for name, _, value in (word.partition("=") for word in words):
        name = name.replace("-", "_")
        if name in rule.bound:
            raise SettingError("policy", text, f"{name} is given twice")
        if name not in rule.free_parameters:
            has = ", ".join(rule.free_parameters) or "none"
            raise SettingError("policy", text, f"{name} is not among its free parameters: {has}")
        rule = dataclasses.replace(rule.given({name: read_value(value)}), bound=rule.bound | {name})
    return rule


def _may_be_a_rule(value: Any) -> bool:
    return isinstance(value, Rule) or (callable(value) and not is_model(value))


def _from_file(text: str) -> Rule:
    file, rest = split_reference(text)
    name, *values = rest.split(":")
    if not all("=" in value for value in values):
        raise SettingError("policy", text, "must be FILE.py:NAME, or FILE.py:NAME:PARAMETER=VALUE")
    found, origin = find_in_file("policy", file, name, _may_be_a_rule, "a function")
    rule = found if isinstance(found, Rule) else make_rule(found)
    rule = _with_values(rule, values, text)
    return dataclasses.replace(rule, name=short_name(text), origin=origin)


def find_rule(rule: Any) -> Rule:
    """From a function, a scheme's name or FILE.py:NAME, the last two with or without `usable:`."""
    if isinstance(rule, Rule):
        return rule
    if callable(rule):
        return make_rule(rule)
    if (text := str(rule)).lower().startswith(USABLE_PREFIX):
        return usable(text[len(USABLE_PREFIX) :])
    if plain_name(text) in SCHEMES:
        return scheme(plain_name(text))
    if not names_a_rule(text):
        raise SettingError("policy", text, f"a rule is FILE.py:NAME or one of {', '.join(SCHEMES)}")
    return _from_file(text)


def usable(rule: Any) -> Rule:
    """A rule, or the name of one, limited to links in state 2."""
    found = find_rule(rule)
    if found.form == BATCH:
        raise SettingError("policy", found.name, "an agent has its action mask, and no modifier")
    return dataclasses.replace(found, usable_only=True)
