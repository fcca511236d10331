"""Flags made from declared settings."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import SettingError
from mcrelay.relay.learners.catalogue import BUILT_IN, LEARNERS
from mcrelay.relay.parameters import PRESETS, preset_fields
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import axis_name, expand, match_name, named_axes
from mcrelay.results.ties import LABEL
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


def add_ties(parser: Parser) -> None:
    repeated: dict[str, Any] = {"nargs": "+", "action": "append"}
    meaning = "these of --vary move together, value by value, and make one axis; may repeat"
    parser.add_argument("--together", **repeated, metavar="NAME", help=meaning)
    meaning = "a labelled scenario, with the settings that it changes; repeat it for each"
    parser.add_argument("--case", **repeated, metavar=("LABEL", "NAME=VALUE"), help=meaning)


def _tie(vary: dict[Any, Any], written: list[str]) -> dict[Any, Any]:
    single = [name for name in vary if isinstance(name, str)]
    names = tuple(match_name(name, single) for name in written)
    if len(set(names)) < max(len(names), 2) or not set(names) <= set(single):
        problem = f"must name two or more of --vary, each just once; varied are {', '.join(single)}"
        raise SettingError(
            "together", written, problem if single else "needs two or more of --vary"
        )
    try:
        columns = [list(expand(vary[name])) for name in names]
    except ValueError as error:
        raise SettingError("vary", written, str(error)) from None
    if len({len(column) for column in columns}) > 1:
        counts = " and ".join(str(len(column)) for column in columns)
        raise SettingError("together", written, f"need equally many values, and have {counts}")
    rows = list(zip(*columns, strict=True))
    kept = [name for name in vary if name not in names[1:]]
    return dict((names, rows) if name == names[0] else (name, vary[name]) for name in kept)


def given_vary(arguments: dict[str, Any]) -> dict[Any, Any]:
    """--vary, --together and --case, as `mcrelay.sweep` takes them."""
    vary: dict[Any, Any] = named_axes(arguments.get("vary", []))
    for names in arguments.get("together", []):
        vary = _tie(vary, names)
    cases: dict[str, dict[str, Any]] = {}
    for label, *words in arguments.get("case", []):
        changes = dict(parameter(word, "case") for word in words)
        if "=" in label and axis_name(label.partition("=")[0]) in model_of(arguments).names():
            raise SettingError("case", [label, *words], "needs a new label before its settings")
        if label in cases or len(changes) < len(words):
            problem = "must be a new label, and then NAME=VALUE once for each setting"
            raise SettingError("case", [label, *words], problem)
        cases[label] = changes
    for name in given(arguments, model_of(arguments)) if cases else ():
        if all(match_name(name, changes) in changes for changes in cases.values()):
            raise SettingError(name, arguments[name], "would have no effect, as every case sets it")
    return {LABEL: cases, **vary} if cases else vary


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


def parameter(word: str, of: str = "param") -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in word.partition("="))
    if not equals:
        raise SettingError(of, word, "must be NAME=VALUE, without spaces")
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
