"""Results as text: the one table of runs, sweeps and routes."""

import textwrap
from collections.abc import Sequence

from mcrelay.model.metrics import Estimate, Metric
from mcrelay.results.record import Record, metrics_of
from mcrelay.settings import as_word

_LINE, _METRICS_ABREAST, _POINTS_A_NOTE = 96, 6, 4
_NO_EVENTS = "<x: no events were seen, and x is the interval's upper end."
_ONE_LINE_EACH = (
    "Each 95% interval is given by its wider side (+-) or its upper end (<); --json and `export` "
    "have both ends. With no value before <, no events were seen."
)


def wrapped(lines: Sequence[str], indent: int) -> str:
    wrap = textwrap.TextWrapper(_LINE, subsequent_indent=" " * indent, break_on_hyphens=False)
    return "\n".join(map(wrap.fill, lines))


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def _number(value: float | None, digits: str = "", small: str = ".3e") -> str:
    if not value:
        return "-" if value is None else "0"
    usual = digits or (".5f" if abs(value) < 1 else "#.6g")
    return format(value, usual if abs(value) >= 0.01 else small).rstrip(".")


def _cells(result: Record, name: str, metric: Metric) -> list[str]:
    """The value, and then the interval's ends if it has sampling error."""
    estimate = result.metrics.get(name)
    if result.is_solved:
        return [_number(estimate.value if estimate else None, "#.7g", ".6e")]
    if estimate is None:
        return ["-", "-", "-"]
    cells = [_number(x, metric.digits) for x in (estimate.value, estimate.low, estimate.high)]
    if estimate.value == 0 and estimate.high and not estimate.low:
        cells[0] = f"<{cells[2]}"
    return cells


def _with_margin(text: str, estimate: Estimate | None) -> str:
    if not estimate or not estimate.value or estimate.low is None or estimate.high is None:
        return text
    margin = max(estimate.value - estimate.low, estimate.high - estimate.value)
    if (share := margin / abs(estimate.value)) < 1:
        return f"{text} +-{max(share, 1e-4):.{0 if share >= 0.01 else 2}%}" if share else text
    if estimate.low < 0:
        return f"{estimate.value:.1e} +-{margin:.1e}"
    return f"{estimate.value:.1e} (<{estimate.high:.1e})"


def _rows(result: Record, metrics: dict[str, Metric]) -> list[Sequence[str]]:
    columns = [_cells(result, name, metric) for name, metric in metrics.items()]
    if not result.point:
        has_values = result.slots or any(result.metrics.values())
        labels = [result.policy, "  95% low", "  95% high"] if has_values else [result.policy]
        return list(zip(labels, *columns, strict=False))
    cells = [
        column[0] if result.is_solved else _with_margin(column[0], result.metrics.get(name))
        for name, column in zip(metrics, columns, strict=True)
    ]
    method = "-" if result.stop == "impossible" else result.method
    return [[result.policy, *map(as_word, result.point.values()), method, *cells]]


def _block(results: Sequence[Record], metrics: dict[str, Metric]) -> str:
    axes = [*results[0].point, "method"] if results[0].point else []
    headings = ["policy", *axes, *[metric.heading or name for name, metric in metrics.items()]]
    return _aligned([headings, *[row for result in results for row in _rows(result, metrics)]])


def _notes_by_policy(results: Sequence[Record], slots: int) -> list[str]:
    """Each note once, with the policies that it is about."""
    about: dict[str, list[str]] = {}
    for result in results:
        notes = result.remarks()
        if not result.complete:
            counted = f"incomplete, with {result.slots:,} of {slots:,} slots counted"
            notes.append(counted if slots else "incomplete")
        for note in notes:
            about.setdefault(note, []).append(result.policy)
    return [f"{', '.join(policies)}: {note}." for note, policies in about.items()]


def _notes_by_point(results: Sequence[Record]) -> list[str]:
    """Each note once for a policy, with the first points that it is about."""
    about: dict[tuple[str, str], list[str]] = {}
    for result in results:
        place = "(" + ", ".join(map(as_word, result.point.values())) + ")"
        prefix = f"{result.stop}: " if result.stop in ("failed", "impossible") else ""
        for note in (*result.notes, "incomplete") if result.stop == "unfinished" else result.notes:
            about.setdefault((result.policy, prefix + note), []).append(place)
    lines = []
    for (policy, note), places in about.items():
        if (more := len(places) - _POINTS_A_NOTE) > 0:
            places = [*places[:_POINTS_A_NOTE], f"and {more:,} more"]
        lines.append(f"{policy} at {' '.join(places)}: {note}.")
    return lines


def format_table(
    header: Sequence[str], results: Sequence[Record], notes: Sequence[str], slots: int
) -> str:
    """`slots` are those that each result is to have, if it counts any."""
    metrics = list(metrics_of(results).items())
    if results[0].point:
        blocks, footer = [_block(results, dict(metrics))], _notes_by_point(results)
        if any(each.method != "exact" and each.stop != "impossible" for each in results):
            footer.insert(0, _ONE_LINE_EACH)
    else:
        starts = range(0, len(metrics), _METRICS_ABREAST)
        blocks = [_block(results, dict(metrics[n : n + _METRICS_ABREAST])) for n in starts]
        footer = _notes_by_policy(results, slots)
        if any(" <" in block for block in blocks):
            footer.insert(0, _NO_EVENTS)
    return "\n\n".join([wrapped(header, 11), *blocks, wrapped([*footer, *notes], 2)]).rstrip()
