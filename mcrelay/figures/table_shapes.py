"""Tables of curves that are not simply a column of x and then a column for each curve."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from mcrelay.errors import InputError
from mcrelay.relay.scenario import Scenario
from mcrelay.storage.spreadsheet import Sheet, column_key

_NAMES_OF_X = {"x", "snr", *Scenario.names()}
_ROW_NUMBERS = re.compile(r"unnamed_\d.*|index|id|row|no")


def _x_columns(sheet: Sheet) -> list[int]:
    """As in `A x, A y, B x, B y`, or wherever the first heading recurs, as in `snr1, a, snr2`."""
    words = [re.findall(r"[^\W\d_]+|\d+", heading.lower()) for heading in sheet.headings]
    before_y = [
        column
        for column, (own, following) in enumerate(pairwise(words))
        if "x" in own and following == ["y" if word == "x" else word for word in own]
    ]
    if len(before_y) > 1:
        return before_y
    stems = [re.sub(r"[ ._]?\d+$", "", heading.lower()) for heading in sheet.headings]
    first = stems[0] or next((stem for stem in stems if column_key(stem) in _NAMES_OF_X), None)
    return [column for column, stem in enumerate(stems) if stem == first]


def side_by_side(sheet: Sheet) -> list[tuple[str, Sheet]]:
    """A table for each column of x values, with the name above it, if there is one."""
    starts = _x_columns(sheet)
    spans = list(pairwise([*starts, len(sheet.headings)]))
    if len(spans) < 2 or any(stop - start < 2 for start, stop in spans):
        return [("", sheet)]
    above = sheet.title[: starts[-1] + 1]
    is_named = [column for column, cell in enumerate(above) if cell] == starts
    parts = [(sheet.title[a] if is_named else "", sheet.part(a, b)) for a, b in spans]
    return [(name, part) for name, part in parts if part.rows] or [("", sheet)]


def without_row_numbers(sheet: Sheet, columns: list[int]) -> list[int]:
    """`columns`, less those at the left that only number the rows, as pandas and R write them."""
    if len(columns) < 3 or not any(sheet.headings):
        return columns
    first, *others = columns
    key = column_key(sheet.headings[first])
    if _ROW_NUMBERS.fullmatch(key):
        return without_row_numbers(sheet, others)
    if key or not all(value.is_integer() for value in sheet.numbers(first)):
        return columns
    keys = map(column_key, sheet.headings)
    if any(each in _NAMES_OF_X or _ROW_NUMBERS.fullmatch(each) for each in keys):
        return without_row_numbers(sheet, others)
    steps = set(np.diff(sheet.numbers(first)))
    if len(steps) == 1 and steps.pop() > 1:  # a grid, below a spreadsheet's empty corner
        return columns
    raise InputError(
        f"{sheet.path}: column {first + 1} has no heading, and may hold x or only number the rows; "
        "give it a heading, or delete it"
    )


def _is_ordered(values: list[float]) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def refuse_rows_as_curves(sheet: Sheet, columns: list[int]) -> None:
    """MATLAB and NumPy save each vector as a row."""
    if any(sheet.headings) or len(columns) < 3:
        return
    values = [sheet.numbers(column) for column in columns]
    has_x_in_a_row = _is_ordered([column[0] for column in values]) and not _is_ordered(values[0])
    if len(columns) > len(sheet.rows) or has_x_in_a_row:
        raise InputError(
            f"{sheet.path} has {len(sheet.rows)} rows of {len(columns)} numbers and no header, so "
            "its x values may be in a row; lay each curve out in a column, below a heading"
        )


def refuse_stacked_curves(sheet: Sheet, places: list[float]) -> None:
    """Curves that lie one below another would be drawn as one zigzag."""
    shared = sum(count for count in Counter(places).values() if count > 1)
    line_steps, steps = np.diff([line for line, _ in sheet.rows]), np.diff(places)
    gaps_at_falls = line_steps[steps < 0] > 1
    if 2 * shared > len(places):
        sign = "most of its x values occur more than once"
    elif 0 < len(gaps_at_falls) < len(steps) / 2 and gaps_at_falls.all():
        sign = "its x values start again after a comment or an empty line"
    else:
        return
    raise InputError(
        f"{sheet.path} seems to hold several curves, as {sign}; give each its own column, or "
        "name them in a column headed policy"
    )
