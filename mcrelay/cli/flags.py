"""Flags made from declared settings."""

import argparse
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import SettingError
from mcrelay.relay.learners.catalogue import BUILT_IN, LEARNERS
from mcrelay.relay.parameters import PRESETS, preset_fields
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import OneOrMore, Settings, Switch, read_value, spelled, typed

SWITCH = argparse.BooleanOptionalAction
"""Each has a --no- form, so that a flag can undo a study file."""


def add_settings(
    parser: Parser, title: str, settings: type[Settings], only: Iterable[str] | None = None
) -> Any:
    fields = [
        field for field in dataclasses.fields(settings) if field.name in (only or [field.name])
    ]
    group = parser.add_argument_group(title)
    for field in fields:
        _add(group, field, "" if field.default is None else spelled(field.default))
    return group


def add_hyperparameters(parser: Parser, learners: Mapping[str, type[Settings]] = LEARNERS) -> None:
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for learner, recipe in learners.items():
        for field in dataclasses.fields(recipe):
            fields.setdefault(field.name, {})[learner] = field
    group = parser.add_argument_group("learning")
    for owners in fields.values():
        defaults = {learner: spelled(field.default) for learner, field in owners.items()}
        is_shared = len(owners) > 1 and len(set(defaults.values())) == 1
        each = ", ".join(f"{value} for {learner}" for learner, value in defaults.items())
        _add(group, next(iter(owners.values())), min(defaults.values()) if is_shared else each)


def _add(group: Any, field: dataclasses.Field[Any], default: str) -> None:
    allowed, meaning = field.metadata["allowed"], field.metadata["meaning"]
    if isinstance(allowed, Switch):
        group.add_argument(flag(field.name), action=SWITCH, help=meaning)
        return
    group.add_argument(
        flag(field.name),
        type=typed,
        nargs="+" if isinstance(allowed, OneOrMore) else None,
        metavar="DB" if field.name.endswith("_db") else "X",
        help=f"{meaning} (default: {default})" if default else meaning,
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
    group = add_settings(parser, "scenario", Scenario)
    meaning = f"start from {' or '.join(PRESETS)}, not from the defaults"
    group.add_argument("--preset", metavar="NAME", help=meaning)


def scenario_fields(arguments: dict[str, Any]) -> dict[str, Any]:
    preset = preset_fields(arguments["preset"]) if "preset" in arguments else {}
    return preset | given(arguments, Scenario)


def parameter(word: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in word.partition("="))
    if not equals:
        raise SettingError("param", word, "must be NAME=VALUE, without spaces")
    return name.replace("-", "_"), read_value(value)


def policy_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    """The hyperparameters and the rules' parameters that the user gave."""
    settings = given(arguments, *LEARNERS.values())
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
