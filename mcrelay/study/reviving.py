"""Giving an unfinished file's model and rules their code again. None of it comes from the file."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.model.files import checked_origin
from mcrelay.model.model import Model
from mcrelay.model.rule import Rule
from mcrelay.model.storing import find_model, is_model, is_stand_in, text_of
from mcrelay.relay.rules.finding import SCHEMES, find_rule, is_built_in
from mcrelay.results.studies import Grid
from mcrelay.storage.folders import folder_of

_EDITED = "was edited after the run began; restore it from the file's copy, or run again"


def _function_name(rule: Rule) -> str:
    return rule.name.rpartition(".py:")[2].split(":")[0]


def _live_rule(stored: Rule, given: list[Rule], folder: Path) -> Rule:
    namesakes = [rule for rule in given if _function_name(rule) == _function_name(stored)]
    live = max(namesakes, key=lambda rule: rule.source == stored.source, default=None)
    if not live:
        if (origin := stored.origin) is None:
            problem = "came from Python, so resume it there: mcrelay.resume(path, rules=[...])"
            raise SettingError("policy", stored.name, problem)
        if origin not in SCHEMES:
            origin = checked_origin("policy", stored.name, origin, stored.source, folder)
        live = find_rule(origin)
    if live.source != stored.source and not is_built_in(stored):
        raise SettingError("policy", stored.name, _EDITED)
    kept = ("name", "form", "parameters", "bound", "usable_only")
    return dataclasses.replace(live, **{name: getattr(stored, name) for name in kept})


def _live_model(stored: type[Model], given: Any, folder: Path) -> type[Model]:
    given = type(given) if isinstance(given, Model) else given
    if not is_stand_in(stored):
        if given not in (None, stored):
            raise SettingError("model", given.__name__, "cannot change when resuming")
        return stored
    text = text_of(stored)
    if given is None and text.origin:
        given = find_model(checked_origin("model", text.name, text.origin, text.source, folder))
    if not is_model(given) or is_stand_in(given):
        problem = "came from Python, so give its class again: mcrelay.resume(path, model=...)"
        raise SettingError("model", text.name, problem)
    if text_of(given).fingerprint != text.fingerprint:
        raise SettingError("model", text.name, f"it, or data that it reads, {_EDITED}")
    return given


def revive(study: Grid, model: Any, rules: Iterable[Any]) -> None:
    """`model` and `rules` are what the user has named again, if anything."""
    if study.complete:
        return
    offered, live, folder = [find_rule(rule) for rule in rules], {}, folder_of(study.file)
    study.model = _live_model(study.model, model, folder)
    for index, result in enumerate(study):
        scenario = study.model.unchecked(**result.scenario.as_dict())
        if result.rule and (study.awaits_ranking or not result.complete):
            if result.policy not in live:
                live[result.policy] = _live_rule(result.rule, offered, folder)
            result = dataclasses.replace(result, rule=live[result.policy].given(result.parameters))
        study.results[index] = dataclasses.replace(result, scenario=scenario)
