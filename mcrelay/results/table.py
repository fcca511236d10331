"""Results as text: the one table of runs, sweeps and routes."""

import math
import textwrap
from collections.abc import Sequence

from mcrelay.model.metrics import Estimate, Metric
from mcrelay.results.pairing import Comparison
from mcrelay.results.ranking import Rank
from mcrelay.results.record import Record, metrics_of
from mcrelay.results.wording import describe_columns
from mcrelay.settings import as_word

_LINE, _METRICS_ABREAST, _POINTS_A_NOTE = 100, 6, 4
_MARKS = {
    "+-": "+- is the wider side of the 95% interval.",
    "(<": "(<x) is the interval's upper end.",
    " <": "<x: no events were seen, and x is the interval's upper end.",
}
_FOUND_BY = {"monte-carlo": "counted", "rare": "rare-event estimate", "exact": "exact"}


def wrapped(lines: Sequence[str], indent: int) -> str:
    wrap = textwrap.TextWrapper(_LINE, subsequent_indent=" " * indent, break_on_hyphens=False)
    return "\n".join(map(wrap.fill, lines))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def number(value: float, digits: int = 3) -> str:
    """With so many significant digits, and a short exponent if it is small or large."""
    if not value:
        return "0"
    if 0.01 <= abs(value) < 1e6:
        return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return f"{value:.{digits - 1}e}".replace("e-0", "e-").replace("e+0", "e+")


def rounded_up(high: float) -> float:
    """To two digits, so that it is still a bound."""
    step = 10.0 ** (math.floor(math.log10(high)) - 1)
    return math.ceil(round(high / step, 6)) * step


def with_margin(estimate: Estimate | None, digits: str = "") -> str:
    """The value, to the digits that its interval supports, and that interval."""
    if estimate is None:
        return "-"
    value, margin = estimate.value, estimate.margin
    if not value:
        if estimate.low and estimate.low < 0:
            return f"0 +-{number(margin, 2)}"
        return f"<{number(rounded_up(estimate.high), 2)}" if estimate.high else "0"
    if not 0 < margin < math.inf:
        return format(value, digits) if digits else number(value, 4)
    if (share := margin / abs(value)) >= 1:
        if estimate.low is None or estimate.high is None or estimate.low < 0:
            return f"{number(value, 2)} +-{number(margin, 2)}"
        return f"{number(value, 2)} (<{number(rounded_up(estimate.high), 2)})"
    decades = -math.floor(math.log10(max(share, 1e-5)))
    text = format(value, digits) if digits else number(value, min(decades + 1, 6))
    return f"{text.rstrip('.')} +-{max(share, 1e-4):.{min(max(decades - 2, 0), 2)}%}"


def _cell(result: Record, name: str, metric: Metric) -> str:
    estimate = result.metrics.get(name)
    if estimate and result.is_solved:
        return number(estimate.value, 7)
    return with_margin(estimate, metric.digits)


def _block(results: Sequence[Record], metrics: dict[str, Metric]) -> str:
    has_method = bool(results[0].point) or len({result.method for result in results}) > 1
    headings = [metric.heading or name for name, metric in metrics.items()]
    rows = [["policy", *results[0].point, *(["method"] if has_method else []), *headings]]
    for result in results:
        row = [result.policy, *map(as_word, result.point.values())]
        if has_method:
            row.append("-" if result.stop == "impossible" else result.method)
        rows.append(row + [_cell(result, name, metric) for name, metric in metrics.items()])
    return aligned(rows)


def _multiple(ratio: Comparison | None) -> str:
    def rounded(value: float) -> str:
        if 100 <= value < 1e6:
            return f"{float(f'{value:.2g}'):,.0f}"
        return number(value, 3 if value < 100 else 2)

    if not (ratio and ratio.low):
        return "-"
    if ratio.value is None or ratio.high is None:
        return f"over {rounded(ratio.low)}" if ratio.low > 1 else "-"
    if ratio.high - ratio.low < 1e-3 * ratio.value:
        return rounded(ratio.value)
    return f"{rounded(ratio.value)} ({rounded(ratio.low)} to {rounded(ratio.high)})"


def _ties(each: Rank, ranking: Sequence[Rank]) -> str:
    if len(each.tied_with) < 2:
        return "".join(f"cannot be told apart from {name}" for name in each.tied_with)
    places = [str(n) for n, other in enumerate(ranking, 1) if other.policy in each.tied_with]
    return f"cannot be told apart from {', '.join(places)}"


def format_ranking(ranking: Sequence[Rank]) -> str:
    metric = ranking[0].metric
    rows = [["rank", "policy", metric, "times the best", "found by", ""]]
    for place, each in enumerate(ranking, 1):
        if not each.estimate:
            rows.append(["-", each.policy, "-", "-", "-", "no value to rank it by"])
            continue
        is_solved = each.method == "exact" and each.estimate.margin < 1e-4 * each.estimate.value
        cost = number(each.estimate.value, 4) if is_solved else with_margin(each.estimate)
        multiple = _multiple(each.over_best) if place > 1 else "1"
        shown = f"{place}?" if each.tied_with else str(place)
        is_longer = each.is_refined and each.method == "monte-carlo"
        found_by = "counted in a longer run" if is_longer else _FOUND_BY[each.method]
        rows.append([shown, each.policy, cost, multiple, found_by, _ties(each, ranking)])
    return f"Ranking by {metric}, best first\n{aligned(rows)}"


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
    header: Sequence[str],
    results: Sequence[Record],
    notes: Sequence[str],
    slots: int,
    ranking: Sequence[Rank] = (),
) -> str:
    """`slots` are those that each result is to have, if it counts any."""
    metrics = list(metrics_of(results).items())
    if results[0].point:
        blocks, remarks = [_block(results, dict(metrics))], _notes_by_point(results)
    else:
        starts = range(0, len(metrics), _METRICS_ABREAST)
        blocks = [_block(results, dict(metrics[n : n + _METRICS_ABREAST])) for n in starts]
        remarks = _notes_by_policy(results, slots)
    marks = [meaning for mark, meaning in _MARKS.items() if any(mark in each for each in blocks)]
    key = [*describe_columns(results[0].scenario, dict(metrics)), *marks]
    parts = [wrapped(header, 11), *blocks, wrapped([" ".join(key), *remarks, *notes], 2).strip()]
    if ranking:
        parts.append(format_ranking(ranking))
    return "\n\n".join(filter(None, parts))
