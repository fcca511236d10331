"""Results as a LaTeX `tabular`, with a row a result."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from mcrelay.model.metrics import Metric
from mcrelay.relay.metrics import DETAILS
from mcrelay.results.latex import escaped, number, upper_bound, with_interval
from mcrelay.results.record import Record, metrics_of
from mcrelay.results.tidy import coordinates, varying
from mcrelay.results.wording import title_of
from mcrelay.settings import Choice, as_word, checked

_MISSING = "--"
# What shows that a cell has a mark, and the note on that mark.
_NOTES = {
    "^{+": r"Raised and lowered: the distances to the 95\% interval's ends.",
    "{<}": r"$<$: no events were seen; this is the 95\% interval's upper end.",
    r"\ast": r"$\ast$: too short a run for an interval.",
    r"\dagger": r"$\dagger$: unfinished or unsettled.",
    _MISSING: f"{_MISSING}: no value.",
}
_METHODS = {"monte-carlo": "simulated", "rare": "rare events"}
_WRAP_HEADING = textwrap.TextWrapper(18, break_long_words=False).wrap
_NOTE_LETTERS, _DIGITS_OF_A_NARROW_METRIC = 70, 6
_PAGE_POINTS, _POINTS_A_METRIC, _POINTS_A_HEADING = 516, 84, 45
_POINTS_A_LETTER, _MOST_LETTERS = 4.3, 40


def _setting(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return escaped(as_word(value))
    mantissa, _, power = as_word(value).replace("inf", r"\infty").partition("e")
    return rf"${mantissa}\times10^{{{int(power)}}}$" if power else f"${mantissa}$"


def _cell(result: Record, name: str, metric: Metric) -> str:
    estimate = result.metrics.get(name)
    if estimate is None or math.isnan(estimate.value):
        return _MISSING
    marks = r"\dagger" if not result.complete or result.settled is False else ""
    if result.is_solved and metric.digits:  # such as a throughput of 0.499987
        text = number(estimate.value, _DIGITS_OF_A_NARROW_METRIC)
    elif result.is_solved:
        text = number(estimate.value)
    elif estimate.high is None:
        text, marks = number(estimate.value, 3), marks + r"\ast"
    elif estimate.value == 0 and estimate.high > 0 and not estimate.low:
        text = upper_bound(estimate.high)
    else:
        text = with_interval(estimate)
    return f"${text}{{}}^{{{marks}}}$" if marks else f"${text}$"


def _heading(title: str) -> str:
    """In short lines, which keep the column narrow."""
    name, bracket, unit = title.partition(" (")
    parts = [name, f"({unit}"] if bracket else [name]
    lines = [line for part in parts for line in _WRAP_HEADING(part)]
    source = r"\\[-3pt]".join(map(escaped, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}c@{{}}}}{source}\end{{tabular}}" if lines[1:] else source


def _method(result: Record) -> str:
    if result.stop == "impossible":
        return _MISSING
    return _METHODS.get(result.method, result.method)


def _leading_columns(results: Sequence[Record]) -> list[list[str]]:
    """What tells the rows apart, each column below its heading."""
    columns = [["Policy", *(escaped(result.policy) for result in results)]]
    settings = list(map(coordinates, results))
    for name in varying(settings):
        cells = [_setting(own[name]) if name in own else "" for own in settings]
        columns.append([_heading(title_of(name)), *cells])
    if len(set(methods := list(map(_method, results))) - {_MISSING}) > 1:
        columns.append(["Method", *methods])
    return columns


def _metrics_abreast(leading: Sequence[Sequence[str]]) -> int:
    """As many as fit across two columns of a journal's page."""
    letters = [min(max(map(len, cells)), _MOST_LETTERS) for _, *cells in leading]
    taken = sum(max(_POINTS_A_LETTER * count, _POINTS_A_HEADING) + 8 for count in letters)
    return max(int((_PAGE_POINTS - taken) // _POINTS_A_METRIC), 1)


def _tabular(columns: Sequence[Sequence[str]], notes: Sequence[str]) -> list[str]:
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    return [
        rf"\begin{{tabular}}{{l{'c' * (len(columns) - 1)}}}",
        *(r"\hline", heading, r"\hline", *rows, r"\hline"),
        *(rf"\multicolumn{{{len(columns)}}}{{l}}{{\scriptsize {note}}} \\[-4pt]" for note in notes),
        r"\end{tabular}",
    ]


def latex_table(results: Sequence[Record], names: Sequence[str], settings: Sequence[str]) -> str:
    """A column for each metric in `names`, or the usual ones. `settings` are sentences below."""
    metrics = metrics_of(results)
    usual = [name for name in metrics if name not in DETAILS]
    columns, cells = [], []
    for name in [checked("y", name, Choice(tuple(metrics))) for name in names] or usual:
        own = [_cell(result, name, metrics[name]) for result in results]
        columns.append([_heading(metrics[name].heading or title_of(name, metrics[name])), *own])
        cells += own
    notes = [escaped(line) for each in settings for line in textwrap.wrap(each, _NOTE_LETTERS)]
    if all(result.is_solved for result in results if any(result.metrics.values())):
        notes.append("All values are exact.")
    notes += [note for mark, note in _NOTES.items() if any(mark in cell for cell in cells)]
    leading = _leading_columns(results)
    count = math.ceil(len(columns) / _metrics_abreast(leading))
    *upper, last = itertools.batched(columns, math.ceil(len(columns) / count), strict=False)
    lines = [
        r"% Made by mcrelay. \input it inside a table or table* environment; it needs no package.",
        r"{\footnotesize\renewcommand{\arraystretch}{1.45}\setlength{\tabcolsep}{4pt}%",
    ]
    for part in upper:
        lines += [*_tabular([*leading, *part], []), r"\par\medskip"]
    return "\n".join([*lines, *_tabular([*leading, *last], notes)]) + "}\n"
