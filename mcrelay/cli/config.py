"""Study files: a command's flags, as TOML."""

import argparse
import datetime
import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcrelay.cli.flags import parameter
from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import InputError
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import axis_name, match_name
from mcrelay.settings import as_word
from mcrelay.study.request import owners

_SECTIONS = ("scenario", "field", "simulation", "learning")
_TUNING_TABLES = ("parameter_ranges", "upper_bounds", "lower_bounds")
_MOST_CHARACTERS = 10**7
_QUOTES = 'text and ranges need quotes, as in "df" or "10:5:30"'
_BACKSLASHES = "write a path with / or in 'single quotes'"


def _is_undecoded(text: str) -> bool:
    """Whether it has bytes that are not UTF-8. Only comments may have those."""
    return any(unicodedata.category(character) == "Cs" for character in text)


def _diagnose(text: str, complaint: str) -> str:
    """The likely mistake behind a complaint of the TOML parser."""
    place = re.search(r"at line (\d+), column (\d+)", complaint)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    rest = line[int(place[2]) - 1 :] if place else ""
    culprit = rest[:1]
    if "\0" in text or _is_undecoded(culprit):  # UTF-16 is full of zeros
        return "save it as UTF-8"
    if not (culprit.isalpha() or (culprit.isascii() and culprit.isprintable())):
        name = unicodedata.name(culprit, "control character").lower()
        return f"TOML does not allow this {name} (U+{ord(culprit):04X}); retype it in plain ASCII"
    if "\\" in line:
        return _BACKSLASHES
    if re.match(r"(true|false)\b", rest, re.IGNORECASE):
        return "write true and false in lower case"
    if re.search(r"=\s*-?(\d+(,\d+)+|\.\d+|\d+\.)\s*(#|$)", line):
        return "write a number as 0.5 or 20000, and a list in [brackets]"
    if complaint.startswith(("Invalid value", "Expected newline", "Unclosed array")):
        return f"{_QUOTES}, and lists need commas"
    return "this is not TOML"


def _refuse_misread(path: str, key: str, value: Any) -> None:
    """Values that are good TOML, but not what their writer meant."""
    if isinstance(value, dict):
        for name, each in value.items():
            _refuse_misread(path, name, each)
    elif isinstance(value, list):
        for each in value:
            _refuse_misread(path, key, each)
    elif isinstance(value, datetime.date | datetime.time):
        raise InputError(f"{path}: TOML reads {key} = {value} as a time or a date; {_QUOTES}")
    elif isinstance(value, str) and _is_undecoded(value):
        raise InputError(f"{path}: {key} has letters in another encoding; save it as UTF-8")


def _read(path: str) -> dict[str, Any]:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(_MOST_CHARACTERS)
        if len(text) == _MOST_CHARACTERS:
            raise InputError(f"{path} is too large for a study file: the limit is 10 MB")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {_diagnose(text, str(error))}. {error}") from None


def _entries(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and key.lower() in _SECTIONS:
            yield from _entries(value)
        else:
            yield key, value


def _values(action: argparse.Action, value: Any) -> list[Any]:
    """What the flag would be given, for each time that it was typed. Raises `ValueError`."""
    if action.dest in _TUNING_TABLES and not isinstance(value, dict):
        raise ValueError("must be a table, such as [range] above weight = [0, 5]")
    if action.dest in ("vary", *_TUNING_TABLES):
        if not isinstance(value, dict):
            raise ValueError("must be a table, such as [vary] above snr_db = '25:5:50'")
        return [[name, *(v if isinstance(v, list) else [v])] for name, v in value.items()]
    if action.dest == "case":
        if not (isinstance(value, dict) and all(isinstance(c, dict) for c in value.values())):
            raise ValueError("needs a table for each label, such as [case.near] above relays = 2")
        return [[label, *[f"{n}={as_word(v)}" for n, v in c.items()]] for label, c in value.items()]
    if action.dest == "param" and isinstance(value, dict):
        return [[f"{name}={each}" for name, each in value.items()]]
    if action.nargs in (None, "?"):
        if isinstance(value, list):
            raise ValueError("takes one value; for several, put it under [vary] in a sweep")
        return _words(action, [value])
    values = value if isinstance(value, list) else [value]
    is_repeated = action.dest in ("where", "together") and values and isinstance(values[0], list)
    return [_words(action, each) for each in (values if is_repeated else [values])]


def _words(action: argparse.Action, values: list[Any]) -> list[Any]:
    if any(isinstance(value, dict | list) for value in values):
        raise ValueError("must be a number, text or a list of them")
    words = [str(value) for value in values]
    if any(character < " " for word in words for character in word):
        raise ValueError(f"has a control character; {_BACKSLASHES}")
    return [action.type(word) for word in words] if callable(action.type) else words


def model_in(path: str) -> str | None:
    named = [value for key, value in _entries(_read(path)) if axis_name(key) == "model"]
    return str(named[0]) if named else None


def read_config(path: str, parser: Parser) -> dict[str, Any]:
    """The file's values, under the names that `parser` gives its flags."""
    actions = {n: each for n, each in parser.flags.items() if each.dest not in ("help", "config")}
    read = argparse.Namespace()
    for key, value in _entries(_read(path)):
        _refuse_misread(path, key, value)
        name = match_name(flag(key), actions)
        if name not in actions and (home := parser.home_of(name)):
            raise InputError(f"{path}: {key} belongs to {home}")
        if not (action := actions.get(name)):
            known = list(map(axis_name, actions))
            if isinstance(value, dict):
                known += _SECTIONS
            near = difflib.get_close_matches(axis_name(key), known, n=1)
            hint = f"the nearest is {near[0]}" if near else f"see {parser.prog} --help"
            raise InputError(f"{path}: there is no key {key}; {hint}")
        if action.dest in read:
            raise InputError(f"{path}: {key} is given twice")
        if action.nargs == 0:
            if not isinstance(value, bool):
                raise InputError(f"{path}: {key} must be true or false, without quotes")
            is_negated = name != action.option_strings[0]  # as in no-eavesdropper = true
            setattr(read, action.dest, value != is_negated)
            continue
        try:
            for values in _values(action, value):
                action(parser, read, values)
        except ValueError as error:
            raise InputError(f"{path}: {key} {error}") from None
    arguments, may_vary = vars(read), owners(parser.model or Scenario, [])
    fixed = {*map(axis_name, actions)} - {axis_name(n) for each in may_vary for n in each.names()}
    for key, *_ in arguments.get("vary", []):
        if axis_name(key) in fixed:
            raise InputError(f"{path}: {key} cannot vary; move it above the line [vary]")
    return arguments


def with_config(flags: dict[str, Any], parser: Parser) -> dict[str, Any]:
    """`flags`, over the values of the study file that they name. Each axis counts as a flag."""
    stored = read_config(flags.pop("config"), parser)
    varied = {axis_name(axis[0]) for axis in flags.get("vary", [])}
    taken = {*map(axis_name, flags), *varied}
    axes = [axis for axis in stored.get("vary", []) if axis_name(axis[0]) not in taken]
    merged = {
        name: value for name, value in stored.items() if axis_name(name) not in varied
    } | flags
    if "param" in merged:
        replaced = {parameter(word)[0] for word in flags.get("param", [])}
        kept = [word for word in stored.get("param", []) if parameter(word)[0] not in replaced]
        merged["param"] = kept + flags.get("param", [])
    for table in stored.keys() & flags.keys() & {*_TUNING_TABLES}:
        named = {axis_name(row[0]) for row in flags[table]}
        merged[table] = [r for r in stored[table] if axis_name(r[0]) not in named] + flags[table]
    if "vary" in merged:
        merged["vary"] = axes + flags.get("vary", [])
    return merged
