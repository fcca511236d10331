"""A user's own curves, from a CSV file or from arrays."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcrelay.errors import InputError
from mcrelay.figures.curves import Curve, Point
from mcrelay.figures.table_shapes import (
    refuse_rows_as_curves,
    refuse_stacked_curves,
    side_by_side,
    without_row_numbers,
)
from mcrelay.relay.metrics import DETAILS, METRICS
from mcrelay.relay.scenario import Scenario
from mcrelay.storage.spreadsheet import Sheet, column_key, is_summary

_ENDS = ("low", "high")
_COLUMNS_OF_AN_EXPORT = {"policy", "method", "stop", "seed"}


def curve_from_arrays(arrays: Sequence[Any]) -> Curve:
    """From `(x, y)` or `(x, y, low, high)`."""
    try:
        table = np.array([np.asarray(array, float) for array in arrays])
    except TypeError, ValueError:
        table = np.empty(0)
    if table.ndim != 2 or len(table) not in (2, 4) or not table.size:
        raise InputError("a curve is (x, y) or (x, y, low, high): lists of numbers, equally long")
    if not np.isfinite(table[0]).all():
        raise InputError("a curve's x values must all be finite")
    return Curve("own curve", [Point(*row) for row in table.T.tolist()], "own curve")


def named_axes(sheet: Sheet) -> tuple[list[str], list[str]]:
    """The scenario fields and the metrics that head a sheet's columns."""
    keys = list(map(column_key, sheet.headings))
    fields = [key for key in keys if key in Scenario.names()]
    return fields, [key for key in keys if key in METRICS | DETAILS]


def is_export(sheet: Sheet) -> bool:
    return set(sheet.headings) >= _COLUMNS_OF_AN_EXPORT


def _columns(sheet: Sheet, x: str, y: str) -> tuple[int, list[int]]:
    """The column of x, and those to plot against it."""
    keys = list(map(column_key, sheet.headings))
    used = [i for i, key in enumerate(keys) if key != "policy" and sheet.has_numbers(i)]
    if len(used) < 2:
        raise InputError(f"{sheet.path} needs a column of x values and a column of y values")
    fields, metrics = named_axes(sheet)
    for wanted, named in ((x, fields), (y, metrics)):
        if named and wanted not in keys:
            raise InputError(f"{sheet.path} has {', '.join(named)}, but the plot shows {wanted}")
    refuse_rows_as_curves(sheet, used)
    used = without_row_numbers(sheet, used)
    across = sheet.find(x if x and x in keys else "x")
    up = sheet.find(y) if y else None
    if across is None:
        across = next(i for i in used if i != up)
    if up is not None:
        return across, [up]
    ends = {*_ENDS, *(f"{key}_{end}" for key in keys for end in _ENDS)}
    if columns := [i for i in used if i != across and keys[i] not in ends]:
        return across, columns
    raise InputError(f"{sheet.path} has the ends of intervals, but no column of values")


def _interval_end(sheet: Sheet, column: int, end: str, is_alone: bool) -> list[float]:
    found = sheet.find(f"{sheet.headings[column]}_{end}")
    found = sheet.find(end) if found is None and is_alone else found
    return [math.nan] * len(sheet.rows) if found is None else sheet.numbers(found)


def _policies(sheet: Sheet, across: int, places: list[float]) -> list[str]:
    """The policy of each row, which is empty text if there is no such column."""
    if (column := sheet.find("policy")) is None:
        refuse_stacked_curves(sheet, places)
        return [""] * len(places)
    policies = sheet.texts(column)
    if len(set(zip(policies, places, strict=True))) < len(places):
        raise InputError(
            f"{sheet.path} has several rows for one policy and {sheet.headings[across]}"
        )
    for (line, _), policy in zip(sheet.rows, policies, strict=True):
        if is_summary(policy) and policies.count(policy) == 1:
            raise InputError(f"{sheet.path}, line {line}: {policy!r} is no curve; delete that row")
    return policies


def _curves(sheet: Sheet, title: str, x: str, y: str) -> list[Curve]:
    """`title` names a curve whose heading does not."""
    across, columns = _columns(sheet, x, y)
    places = sheet.numbers(across, may_be_missing=False)
    policies = _policies(sheet, across, places)
    curves = []
    for column in columns:
        heading, unit = sheet.headings[column], sheet.units[column]
        if y and ("%" in unit or heading.endswith(("(%)", "[%]"))):
            raise InputError(f"{sheet.path}: column {heading} has percentages; divide them by 100")
        ends = [_interval_end(sheet, column, end, len(columns) == 1) for end in _ENDS]
        rows = zip(places, sheet.numbers(column), ends[0], ends[1], strict=True)
        points = [Point(*row) for row in rows]
        if heading:
            name = title if column_key(heading) in (y, "y", "value") else heading
        else:
            name = title if len(columns) == 1 else f"{title}, column {column + 1}"
        for policy in dict.fromkeys(policies):
            label = f"{policy} ({name})" if policy else name
            own = [point for point, of in zip(points, policies, strict=True) if of == policy]
            curves.append(Curve(label, own, label))
    return curves


def curves_from_sheet(sheet: Sheet, x: str, y: str) -> list[Curve]:
    """The column named `y`, or else every column, against the one named `x`, or else the first."""
    parts, stem = side_by_side(sheet), Path(sheet.path).stem
    curves = []
    for number, (title, part) in enumerate(parts, 1):
        own = _curves(part, title or (f"{stem} {number}" if len(parts) > 1 else stem), x, y)
        if title and len(own) == 1:
            own = [Curve(title, own[0].points, title)]
        curves += own
    if not any(math.isfinite(point.value) for curve in curves for point in curve.points):
        raise InputError(f"{sheet.path} has no values to plot")
    return curves


def sheet_titles(sheet: Sheet, x: str, y: str) -> tuple[str, str]:
    """What the axes are called if the sheet is plotted alone."""
    parts = [part for _, part in side_by_side(sheet)]
    across, _ = _columns(parts[0], x, y)
    ups = {part.headings[column] for part in parts for column in _columns(part, x, y)[1]}
    return parts[0].headings[across], ups.pop() if len(ups) == 1 else ""
