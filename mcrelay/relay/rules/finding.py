"""From a rule's name, or its place in a file, to the rule."""

import dataclasses
import difflib
import functools
import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from mcrelay.errors import RuleError, SettingError
from mcrelay.kernels import schemes
from mcrelay.model.rule import BATCH, FRAME, USABLE_PREFIX, Rule, make_rule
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


def _run_file(path: Path) -> dict[str, Any]:
    sys.path.insert(0, str(path.parent))  # as for a script, so that it can import its neighbours
    try:
        return runpy.run_path(str(path), run_name="mcrelay_rules")
    except SyntaxError as error:
        raise RuleError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise RuleError(f"{place}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(path.parent))


def _with_values(rule: Rule, words: list[str], text: str) -> Rule:
    """With parameters fixed for this rule alone, by words such as `weight=2`."""
    for name, _, value in (word.partition("=") for word in words):
        name = name.replace("-", "_")
        if name not in rule.free_parameters:
            has = ", ".join(rule.free_parameters) or "none"
            raise SettingError("policy", text, f"{name} is not among its free parameters: {has}")
        rule = dataclasses.replace(rule.given({name: read_value(value)}), bound=rule.bound | {name})
    return rule


def _from_file(text: str) -> Rule:
    file, _, rest = text.rpartition(".py")
    if ".py:" in text:
        file, _, rest = text.rpartition(".py:")
    file, (name, *values) = f"{file}.py", rest.split(":")
    if not all("=" in value for value in values):
        raise SettingError("policy", text, "must be FILE.py:NAME, or FILE.py:NAME:PARAMETER=VALUE")
    if not (path := Path(file).expanduser().absolute()).is_file():
        raise SettingError("policy", text, f"there is no file {file}")
    scope = _run_file(path)
    found = scope.get(name)
    if not (callable(found) or isinstance(found, Rule)):
        own = [key for key in scope if getattr(scope[key], "__module__", "") == "mcrelay_rules"]
        near = difflib.get_close_matches(name, own, n=1, cutoff=0)
        hint = "".join(f", as in {file}:{each}" for each in near)
        raise SettingError("policy", text, f"must name a function of that file{hint}")
    rule = found if isinstance(found, Rule) else make_rule(found)
    rule = _with_values(rule, values, text)
    return dataclasses.replace(rule, name=short_name(text), origin=f"{path}:{name}")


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


def _function_name(rule: Rule) -> str:
    return rule.name.rpartition(".py:")[2].split(":")[0]


def find_again(stored: Rule, given: list[Rule], folder: Path) -> Rule:
    """The live rule for one that a file in `folder` describes. No code in that file is run."""
    namesakes = [rule for rule in given if _function_name(rule) == _function_name(stored)]
    live = max(namesakes, key=lambda rule: rule.source == stored.source, default=None)
    if not live and stored.origin is None:
        problem = "came from Python, so resume it there: mcrelay.resume(path, rules=[...])"
        raise SettingError("policy", stored.name, problem)
    if not live and stored.origin and stored.origin not in SCHEMES:
        # A results file must not get just any script run.
        file, _, name = stored.origin.rpartition(":")
        path = Path(os.path.normpath(folder / os.path.expanduser(file)))
        if not path.is_file():
            raise SettingError("policy", stored.name, f"{path} is gone; name it with --policy")
        first_line = stored.source.partition("\n")[0]
        if "def " not in stored.source or first_line.encode() not in path.read_bytes():
            problem = "was edited after the run began, or must be named again with --policy"
            raise SettingError("policy", stored.name, problem)
        live = find_rule(f"{path}:{name}")
    live = live or find_rule(stored.origin)
    if live.source != stored.source and not is_built_in(stored):
        problem = "was edited after the run began; restore it from the file's copy, or run again"
        raise SettingError("policy", stored.name, problem)
    kept = {name: getattr(stored, name) for name in ("name", "parameters", "bound", "usable_only")}
    return dataclasses.replace(live, **kept)
