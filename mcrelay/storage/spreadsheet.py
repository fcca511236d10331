"""A table of numbers, as people, their programs and their spreadsheets save it."""

import dataclasses
import functools
import math
import os
import re
from dataclasses import dataclass
from typing import Self

from mcrelay.errors import InputError
from mcrelay.storage.cells import Cells, Row, is_number, read_cells
from mcrelay.storage.header import split_header, used_width

_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = {"", "-", "nan", "na", "n/a", "#n/a", "null"}
_SUMMARY = re.compile(r"(grand_|sub_?)?(total|sum|mean|average|avg)s?")


def column_key(heading: str) -> str:
    """A heading without its case and punctuation.

    >>> column_key("SNR (dB)")
    'snr_db'
    """
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def is_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(column_key(label)))


@dataclass(frozen=True)
class Sheet:
    path: str
    headings: list[str]
    """Empty text where a column has none."""
    rows: list[Row]
    units: list[str]
    """From a row below the headings; empty text where there is none."""
    title: list[str]
    """The cells of the line above the table."""
    separator: str

    def part(self, start: int, stop: int) -> Self:
        """These columns, without the rows in which all of their numbers are missing."""
        columns = list(filter(self.has_numbers, range(start, stop)))
        rows = [
            (line, cells[start:stop])
            for line, cells in self.rows
            if any(cells[column].lower() not in _MISSING for column in columns)
        ]
        return dataclasses.replace(
            self, headings=self.headings[start:stop], units=self.units[start:stop], rows=rows
        )

    def find(self, name: str) -> int | None:
        keys, key = list(map(column_key, self.headings)), column_key(name)
        if keys.count(key) > 1:
            raise InputError(f"{self.path} has more than one column called {name}")
        return keys.index(key) if key in keys else None

    def column_name(self, column: int) -> str:
        return self.headings[column][:40] or str(column + 1)

    def texts(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.rows]

    def has_numbers(self, column: int) -> bool:
        """False for a column that is empty, or holds remarks."""
        return any(re.match(r"[-+.,]*\d", text) for text in self.texts(column))

    def numbers(self, column: int, may_be_missing: bool = True) -> list[float]:
        """A column's values, with NaN for those that are missing."""
        place = f"{self.path}, column {self.column_name(column)}"
        return [
            self._number(f"{place}, line {line}", cells[column], may_be_missing)
            for line, cells in self.rows
        ]

    @functools.cached_property
    def _decimal_marks(self) -> set[str]:
        """Those in numbers that can be read in only one way."""
        cells = [cell for _, cells in self.rows for cell in cells if is_number(cell)]
        plain = "".join(cell for cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
        if marks := set(plain) & set(".,"):
            return marks
        # Spreadsheets that write a thousand as 1.000 part their cells with these.
        return set() if self.separator in ";\t" else {"."}

    def _number(self, place: str, cell: str, may_be_missing: bool) -> float:
        if may_be_missing and cell.lower() in _MISSING:
            return math.nan
        if not cell:
            raise InputError(f"{place}: the cell is empty, and needs a number")
        if not is_number(cell) or math.isinf(number := float(cell.replace(",", "."))):
            raise InputError(f"{place}: {cell[:40]!r} is not a plain number, such as 0.001 or 1e-3")
        if _MAYBE_THOUSANDS.fullmatch(cell) and self._decimal_marks != {cell[-4]}:
            whole = cell[:-4] + cell[-3:]
            raise InputError(f"{place}: {cell} is ambiguous; write {whole} or {number:.4f}")
        return number


def _refuse_long_rows(name: str, rows: list[Row], width: int) -> None:
    for line, cells in rows:
        if used_width(cells) > width:
            raise InputError(
                f"{name}, line {line}: {used_width(cells)} cells in a table of {width} columns; "
                "give each column a heading, start a title with #, and with decimal commas part "
                "the columns with semicolons"
            )


def _refuse_short_rows(name: str, rows: list[Row]) -> None:
    needed = max(i + 1 for _, cells in rows for i, cell in enumerate(cells) if is_number(cell))
    for line, cells in rows:
        if len(cells) < needed:
            raise InputError(
                f"{name}, line {line}: only {len(cells)} of {needed} cells, and spaces do not "
                "show which is missing; write NaN for it, or start a remark with #"
            )


def _refuse_doubtful_comments(sheet: Sheet, table: Cells) -> None:
    """In a column of names, `#3` may be a name as well as the start of a comment."""
    if any(map(is_number, sheet.texts(0))):
        return
    for line, cells in table.comments:
        if len(cells) == len(sheet.headings) and any(map(is_number, cells)):
            raise InputError(
                f"{sheet.path}, line {line} may be a comment, or a row whose name starts with "
                "# or %; delete the line, or put the name in double quotes"
            )


def read_sheet(path: str | os.PathLike[str]) -> Sheet:
    """The header may be absent."""
    name = os.fspath(path)
    table = read_cells(name)
    header, rows = split_header(name, table)
    width = len(header.headings) or min((len(cells) for _, cells in rows if cells[1:]), default=1)

    def padded(cells: list[str]) -> list[str]:
        return (cells + [""] * width)[:width]

    if table.separator == " ":
        _refuse_short_rows(name, rows)
    _refuse_long_rows(name, rows, width)
    rows = [(line, padded(cells)) for line, cells in rows]
    headings, units = padded(header.headings), padded(header.units)
    sheet = Sheet(name, headings, rows, units, header.title, table.separator)
    _refuse_doubtful_comments(sheet, table)
    return sheet
