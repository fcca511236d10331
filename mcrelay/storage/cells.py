"""From a text file to rows of cells."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mcrelay.errors import InputError

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_SEPARATORS = "\t;|, "  # the comma and the space last, as cells may hold them
_SAMPLE_LINES = 1000
# A spreadsheet's errors, such as #N/A and #DIV/0!, are cells.
_COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])[#%]+")
_COMMENT_AFTER_NUMBERS = re.compile(r"^([-+.,;|\deE\s]+)\s# .*")
_DECORATION = re.compile(r"\s*```.*|[|:+\s]*[-=]{3}[-=|:+\s]*")
_OTHER_FORMATS = {
    ".mat": "a MAT file; in MATLAB, save the columns with writematrix([x(:) y(:)], 'table.csv')",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook; save its sheet as CSV UTF-8"),
    **dict.fromkeys((".npy", ".npz"), "a NumPy file; save the columns with numpy.savetxt"),
}


@dataclass(frozen=True)
class Cells:
    separator: str
    rows: list[Row]
    comments: list[Row]
    """The lines that start with # or %, without that mark."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _tidy(cells: Iterable[str]) -> list[str]:
    """Names that look alike must be equal, however their spaces and accents are stored."""
    return [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.expandtabs().strip()
    return _tidy(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))


def _has_decimal_commas(line: str) -> bool:
    """Whether a line is like `20 0,5`, where commas cannot be what parts the cells."""
    words = line.split()
    with_commas = [word for word in words if "," in word]
    return len(words) > 1 and all(is_number(w) and w == w.strip(",") for w in with_commas)


def _separator(lines: list[str]) -> str:
    """The first mark that sets numbers apart in most lines. A title would mislead csv.Sniffer."""
    parted: dict[str, list[str]] = {mark: [] for mark in _SEPARATORS}
    for line in lines[:_SAMPLE_LINES]:
        for mark in _SEPARATORS:
            cells = _split(line, mark)
            if len(cells) > 1 and any(map(is_number, cells)):
                parted[mark].append(line)
    if all(map(_has_decimal_commas, parted[","])):
        del parted[","]
    most = max(map(len, parted.values()))
    return next((mark for mark, found in parted.items() if 2 * len(found) > most), ",")


def _rows(name: str, lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.expandtabs().strip() for line in lines]
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in map(_tidy, reader):
            if any(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{name}, line {line}: quotes must enclose a whole cell") from None
    return rows


def _parse(name: str, text: str) -> Cells:
    lines, comments = [], {}
    for number, line in enumerate(text.replace("\N{MINUS SIGN}", "-").split("\n"), 1):
        if _COMMENT.match(line):
            comments[number] = line
        is_skipped = number in comments or _DECORATION.fullmatch(line)
        lines.append("" if is_skipped else _COMMENT_AFTER_NUMBERS.sub(r"\1", line))
    if not re.search(r"\d", "".join(lines)):  # the marks are names then, as in #1, #2
        lines, comments = text.split("\n"), {}
    separator = _separator([line for line in lines if line])
    unmarked = {number: _COMMENT.sub("", line, count=1) for number, line in comments.items()}
    return Cells(
        separator,
        _rows(name, lines, separator),
        [(number, _split(line, separator)) for number, line in unmarked.items()],
    )


def read_cells(name: str) -> Cells:
    """Without empty rows, ruled lines and code fences."""
    path = Path(name).expanduser()
    if other := _OTHER_FORMATS.get(path.suffix.lower()):
        raise InputError(f"{name} is {other}")
    try:
        return _parse(name, path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeError, csv.Error:
        raise InputError(f"{name} is not a table in UTF-8 text; save it as CSV UTF-8") from None
