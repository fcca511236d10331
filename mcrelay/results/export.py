"""Results for other tools: CSV, MAT and LaTeX tables."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from mcrelay.errors import InputError
from mcrelay.results.latex_table import latex_table
from mcrelay.results.loading import load
from mcrelay.results.matlab import mat_bytes
from mcrelay.results.routes import RouteResults
from mcrelay.results.studies import Result, results_of
from mcrelay.results.tidy import tidy_rows
from mcrelay.results.wording import shared_settings
from mcrelay.settings import as_word
from mcrelay.storage.output import OutputFile

# What a spreadsheet would run as a formula, or turn into a number or a date.
_NOT_KEPT_AS_TEXT = re.compile(r"\s*[=+@-]|[\t\r]|[$.]?\d[\d\s.,:/%eE+-]*$")

PathLike = str | os.PathLike[str]


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return as_word(value)
    return f"'{value}" if isinstance(value, str) and _NOT_KEPT_AS_TEXT.match(value) else value


def _csv_bytes(source: Any) -> bytes:
    rows = source.rows() if isinstance(source, RouteResults) else tidy_rows(results_of(source))
    content = io.StringIO()
    csv.writer(content).writerows([rows[0], *(map(_csv_cell, row.values()) for row in rows)])
    text = content.getvalue()
    # Excel needs the byte-order mark to read UTF-8, but simple readers trip over it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _mat_bytes(source: Any) -> bytes:
    if isinstance(source, RouteResults):
        raise InputError("underwater routes have no grid, so export them as .csv")
    return mat_bytes(results_of(source), getattr(source, "tied", {}))


def _fixed_parameters(results: Sequence[Result]) -> list[str]:
    sentences = []
    for result in results:
        fixed = [f"{n} {as_word(v)}" for n, v in result.parameters.items() if n not in result.point]
        if fixed:
            sentences.append(f"{result.policy}: {', '.join(fixed)}.")
    return list(dict.fromkeys(sentences))


def _tex_bytes(source: Any, metrics: Sequence[str]) -> bytes:
    if isinstance(source, RouteResults):
        results, settings = (
            source.results,
            [line.split(maxsplit=1)[1] + "." for line in source.describe()],
        )
    else:
        results = results_of(source)
        settings = shared_settings([result.scenario for result in results])
        settings += _fixed_parameters(results)
    return latex_table(results, metrics, settings).encode()


def refuse_input(out: PathLike, inputs: Iterable[PathLike]) -> None:
    """Not even `overwrite` lets an output replace what it is made from."""
    target = os.path.realpath(Path(out).expanduser())
    if target in [os.path.realpath(Path(path).expanduser()) for path in inputs]:
        raise InputError(f"cannot write {out}: it is an input; choose another name")


def opened(source: Any, out: PathLike) -> Any:
    """The results that are to be written to `out`, loaded if `source` is their file's path."""
    if isinstance(source, str | os.PathLike):
        source = load(source)
    if file := getattr(source, "file", None):
        refuse_input(out, [file])
    return source


def export(
    source: Any, out: PathLike, *, overwrite: bool = False, metrics: Sequence[str] = ()
) -> None:
    """Write results, or their file, by the ending of `out`. `metrics` are a LaTeX table's."""
    writers: dict[str, Callable[[Any], bytes]] = {
        ".csv": _csv_bytes,
        ".mat": _mat_bytes,
        ".tex": lambda results: _tex_bytes(results, metrics),
    }
    if not (write := writers.get(Path(out).suffix.lower())):
        raise InputError(
            f"cannot write {out}: its name must end in .csv or .mat, or for LaTeX in .tex "
            "(a table) or .tikz (a figure)"
        )
    content = write(opened(source, out))
    with OutputFile(out, overwrite) as output, output.replacing_raw() as raw:
        raw.write(content)
