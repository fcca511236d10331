"""The places and roles of a network's nodes, from a user's table."""

import re

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.storage.spreadsheet import Sheet, column_key, is_summary

_AXES = {"x": ("x",), "y": ("y",), "depth": ("depth", "z")}
_ROLES = {"sink": "sink", "source": "source", "relay": "", "node": "", "sensor": "", "": ""}
_FLAG_HEADING = re.compile(r"(?:is_?)?(sink|source)(?:_?flag|_?node)?")
_YES, _NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n", "-", ""}
_HINT_IN_HEADING = re.compile(r"sink|gateway|role|type|kind")
_HINT_IN_CELL = re.compile(r"(sink|gateway)(_?(node|\d+))?")


def _column(sheet: Sheet, axis: str) -> int | None:
    keys = [name + unit for name in _AXES[axis] for unit in ("", "_m")]
    found = [column for column in map(sheet.find, keys) if column is not None]
    if len(found) > 1:
        raise InputError(f"{sheet.path} has more than one column for {axis}")
    return found[0] if found else None


def _axis_columns(sheet: Sheet) -> list[int]:
    if not any(sheet.headings) and len(sheet.headings) == 3:
        words = column_key(" ".join(sheet.title)).split("_")
        order = [axis for word in words for axis, names in _AXES.items() if word in names]
        if len(order) > 2 and order[:3] != list(_AXES):
            raise InputError(
                f"{sheet.path}: the line above the numbers lists {', '.join(order)}, but is not "
                "a header; give each column one heading"
            )
        return [0, 1, 2]
    columns = [column for axis in _AXES if (column := _column(sheet, axis)) is not None]
    if len(columns) < 3:
        found = ", ".join(filter(None, sheet.headings)) or f"{len(sheet.headings)} without a header"
        raise InputError(f"{sheet.path} needs columns x, y and depth, in metres; it has {found}")
    return columns


def node_places(sheet: Sheet) -> NDArray[np.float64]:
    """x, y and depth, a row a node."""
    for line, cells in sheet.rows:
        if is_summary(label := next(filter(None, cells))):
            raise InputError(f"{sheet.path}, line {line}: {label!r} is not a node; delete that row")
    columns = _axis_columns(sheet)
    for column in columns:
        if re.fullmatch(r"km|ft|feet", column_key(sheet.units[column])):
            raise InputError(
                f"{sheet.path}: column {sheet.column_name(column)} is in {sheet.units[column]}; "
                "convert it to metres"
            )
    places = np.transpose([sheet.numbers(column, may_be_missing=False) for column in columns])
    if (places[:, 2] <= 0).all():  # z, pointing up
        places[:, 2] = np.abs(places[:, 2])
    return places


def _meanings(sheet: Sheet, column: int, meanings: dict[str, str], allowed: str) -> list[str]:
    for line, cells in sheet.rows:
        if cells[column].lower() not in meanings:
            place = f"{sheet.path}, column {sheet.column_name(column)}, line {line}"
            raise InputError(f"{place}: {allowed}, not {cells[column][:40]!r}")
    return [meanings[text.lower()] for text in sheet.texts(column)]


def _flagged_roles(sheet: Sheet) -> dict[str, list[str]]:
    """From columns such as `is_sink`."""
    found = {}
    for column, heading in enumerate(sheet.headings):
        if not (match := _FLAG_HEADING.fullmatch(column_key(heading))):
            continue
        if match[0] == "source" and _YES.isdisjoint(map(str.lower, sheet.texts(column))):
            continue  # it says where the row came from
        meanings = dict.fromkeys(_YES, match[1]) | dict.fromkeys(_NO, "")
        found[match[1]] = _meanings(sheet, column, meanings, "a flag is 1 or 0, or true or false")
    return found


def _first_is_sink(sheet: Sheet) -> list[str]:
    """Unless some column seems to know better."""
    for column, heading in enumerate(sheet.headings):
        texts = set(map(column_key, sheet.texts(column)))
        has_codes = len(texts) > 1 and texts <= {*_YES, *_NO, "2"}
        is_coded = has_codes and _HINT_IN_HEADING.search(heading.lower())
        if is_coded or any(map(_HINT_IN_CELL.fullmatch, texts)):
            raise InputError(
                f"{sheet.path}: column {sheet.column_name(column)} seems to hold the nodes' "
                "roles; give it the heading role, and write sink, source or relay in it"
            )
    return ["sink"] + [""] * (len(sheet.rows) - 1)


def node_roles(sheet: Sheet) -> list[str]:
    """For each row: sink, source, or empty text."""
    flagged = _flagged_roles(sheet)
    opinions = list(flagged.values())
    if columns := [column for column in map(sheet.find, ("role", "type")) if column is not None]:
        allowed = "a role is sink, source, relay or empty"
        opinions.append(_meanings(sheet, columns[0], _ROLES, allowed))
    elif "sink" not in flagged:
        opinions.append(_first_is_sink(sheet))
    roles = []
    for (line, _), *own in zip(sheet.rows, *opinions, strict=True):
        if {"sink", "source"} <= set(own):
            raise InputError(f"{sheet.path}, line {line}: a node cannot be both sink and source")
        roles.append(next(filter(None, own), ""))
    return roles
