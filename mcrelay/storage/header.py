"""Telling a table's numbers from the titles, headings and units above them."""

import re
import sys
from collections import Counter
from dataclasses import dataclass

from mcrelay.errors import InputError
from mcrelay.storage.cells import Cells, Row, is_number

_FAULTY_NUMBER = re.compile(r"[-+.]?\d|#[A-Z]|nan$|-?inf$", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_UNIT = re.compile(rf"|-|%|{_BRACKETED.pattern}|dB|k?m|ft|m?s|k?Hz|slots|bit/s/Hz", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    headings: list[str]
    units: list[str]
    title: list[str]
    """The cells of the line above the headings, or above the numbers if there are none."""


def used_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _first_row_of_numbers(rows: list[Row]) -> int:
    numeric = [{i for i, cell in enumerate(cells) if is_number(cell)} for _, cells in rows]
    # The leftmost column of numbers. The lowest rows settle a tie, as they are not titles.
    key, _ = Counter(min(columns) for columns in reversed(numeric) if columns).most_common(1)[0]
    first = next(index for index, columns in enumerate(numeric) if key in columns)
    of_numbers = {column for columns in numeric[first:] for column in columns if column >= key}
    # A mistyped first row must be reported, and not be taken for the header.
    while first and numeric[first - 1] & of_numbers:
        is_below_header = first > 1 and used_width(rows[first - 2][1]) > 1
        if not (is_below_header or _FAULTY_NUMBER.match(rows[first - 1][1][key])):
            break
        first -= 1
    return first


def _join_units(words: list[str]) -> list[str]:
    """Between spaces, `SNR (dB)` is still one heading."""
    headings: list[str] = []
    for word in words:
        if headings and _BRACKETED.fullmatch(word) and not _BRACKETED.fullmatch(headings[-1]):
            headings[-1] += f" {word}"
        else:
            headings.append(word)
    return headings


def _from_lines(lines: list[list[str]], separator: str, widths: range) -> Header:
    """The last line holds the headings if their number is in `widths`, and else is a title."""
    if separator == " ":
        lines = list(map(_join_units, lines))
    units = []
    if len(lines) > 1 and used_width(lines[-2]) > 1 and all(map(_UNIT.fullmatch, lines[-1])):
        *lines, units = lines
    last = lines[-1] if lines else []
    title = lines[-2] if len(lines) > 1 else []
    if used_width(last) in widths:
        return Header(last[: used_width(last)], units, title)
    return Header([], units, last)


def _header(table: Cells, above: list[Row], body: list[Row]) -> Header:
    """From the lines above the numbers, or else from the comments there, as numpy.savetxt's."""
    width = max(used_width(cells) for _, cells in body)
    # More words than columns make a sentence. Other separators allow for empty columns.
    most = width if table.separator == " " else sys.maxsize
    header = _from_lines([cells for _, cells in above], table.separator, range(2, most + 1))
    comments = [
        cells
        for line, cells in table.comments
        if line < body[0][0] and not all(map(is_number, filter(None, cells)))
    ]
    if header.headings or not comments:
        return header
    return _from_lines(comments, table.separator, range(width, width + 1))


def split_header(name: str, table: Cells) -> tuple[Header, list[Row]]:
    """What stands above the numbers, and the rows from there on."""
    rows, count = table.rows, ""
    if rows and len(rows[0][1]) == 1 < len(rows[-1][1]) and rows[0][1][0].isdecimal():
        count, rows = rows[0][1][0], rows[1:]
    if not any(is_number(cell) for _, cells in rows for cell in cells):
        raise InputError(f"{name} has no rows of numbers")
    first = _first_row_of_numbers(rows)
    body = rows[first:]
    if count and count != str(len(body)):
        raise InputError(
            f"{name}, line {table.rows[0][0]}: a lone {count[:40]} looks like a count of the rows, "
            f"but there are {len(body)}; correct it or delete it"
        )
    return _header(table, rows[:first], body), body
