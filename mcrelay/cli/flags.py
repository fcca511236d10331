"""Flags made from declared settings."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import SettingError
from mcrelay.relay.learners.catalogue import BUILT_IN, LEARNERS
from mcrelay.relay.parameters import PRESETS, preset_fields
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import (
    OneOrMore,
    Settings,
    Switch,
    allowed_of,
    is_text,
    meaning_of,
    read_value,
    spelled,
    typed,
)

SWITCH = argparse.BooleanOptionalAction
"""Each has a --no- form, so that a flag can undo a study file."""


def add_settings(
    parser: Parser, title: str, settings: type[Settings], only: Iterable[str] | None = None
) -> Any:
    group = parser.add_argument_group(title)
    for name, default in settings.defaults().items():
        if only is None or name in only:
            _add(group, settings, name, "" if default is None else spelled(default))
    return group


def add_hyperparameters(parser: Parser, learners: Mapping[str, type[Settings]] = LEARNERS) -> None:
    """A name that a setting of the model has taken is left to --param."""
    owners: dict[str, list[str]] = {}
    for learner, recipe in learners.items():
        for name in recipe.names():
            owners.setdefault(name, []).append(learner)
    group = parser.add_argument_group("learning")
    for name in [name for name in owners if flag(name) not in parser.flags]:
        defaults = {each: spelled(learners[each].defaults()[name]) for each in owners[name]}
        is_shared = len(defaults) > 1 and len(set(defaults.values())) == 1
        listed = ", ".join(f"{value} for {learner}" for learner, value in defaults.items())
        _add(
            group, learners[owners[name][0]], name, min(defaults.values()) if is_shared else listed
        )


def _add(group: Any, settings: type[Settings], name: str, default: str) -> None:
    allowed, meaning = allowed_of(settings, name), meaning_of(settings, name)
    if isinstance(allowed, Switch):
        group.add_argument(flag(name), action=SWITCH, help=meaning)
        return
    meaning = f"{meaning} (default: {default})" if default else meaning
    group.add_argument(
        flag(name),
        type=str if is_text(settings, name) else typed,
        nargs="+" if isinstance(allowed, OneOrMore) else None,
        metavar="DB" if name.endswith("_db") else "X",
        help=meaning.replace("%", "%%"),
    )


def add_vary(parser: Parser, meaning: str) -> None:
    parser.add_argument(
        "--vary", nargs="+", action="append", metavar=("NAME", "VALUE"), help=meaning
    )


def add_policies(parser: Parser, usual: Iterable[str]) -> None:
    default = f"default: those that apply of {' '.join(usual)}"
    parser.add_argument(
        "--policy",
        nargs="+",
        action="extend",
        metavar="NAME_OR_FILE",
        help=f"saved policies, your own rules as FILE.py:NAME[:PARAMETER=VALUE], "
        f"or any of {', '.join(BUILT_IN)}; "
        f"usable:RULE limits a rule to usable links ({default})",
    )
    parser.add_argument(
        "--param", nargs="+", action="extend", metavar="NAME=VALUE", help="set a rule's parameter"
    )


def add_scenario(parser: Parser) -> None:
    model = parser.model or Scenario
    group = add_settings(parser, "scenario", model)
    meaning = "your own model, whose settings then are the flags here (default: the paper's)"
    group.add_argument("--model", metavar="FILE.py:CLASS", help=meaning)
    if issubclass(model, Scenario):
        meaning = f"start from {' or '.join(PRESETS)}, not from the defaults"
        group.add_argument("--preset", metavar="NAME", help=meaning)


def model_of(arguments: dict[str, Any]) -> Any:
    return arguments.get("model", Scenario)


def scenario_fields(arguments: dict[str, Any]) -> dict[str, Any]:
    model = model_of(arguments)
    has_preset = "preset" in arguments and issubclass(model, Scenario)
    return (preset_fields(arguments["preset"]) if has_preset else {}) | given(arguments, model)


def parameter(word: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in word.partition("="))
    if not equals:
        raise SettingError("param", word, "must be NAME=VALUE, without spaces")
    return name.replace("-", "_"), read_value(value)


def policy_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    """The hyperparameters and the rules' parameters that the user gave."""
    taken = model_of(arguments).names()
    settings = {n: v for n, v in given(arguments, *LEARNERS.values()).items() if n not in taken}
    for word in arguments.get("param", []):
        name, value = parameter(word)
        if name in settings:
            problem = (
                f"{name} is given twice; to run a rule with each value, name it once for each, "
                f"as in --policy FILE.py:NAME:{word.strip()}"
            )
            raise SettingError("param", word, problem)
        settings[name] = value
    return settings


def add_output(parser: Parser, out_help: str) -> None:
    parser.add_argument("--out", metavar="FILE", help=out_help)
    parser.add_argument("--overwrite", action=SWITCH, help="replace FILE if it exists")
    add_json(parser)


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action=SWITCH, help="print one JSON document")


def _unpacked(value: Any) -> Any:
    """Several values may be one word, as they are in --vary: 30/26/22."""
    match value:
        case [str(word)] if "/" in word:
            return read_value(word)
    return value


def given(arguments: dict[str, Any], *settings: type[Settings]) -> dict[str, Any]:
    """The values of those flags of `settings` that the user gave."""
    names = [name for each in settings for name in each.names()]
    return {name: _unpacked(arguments[name]) for name in names if name in arguments}
