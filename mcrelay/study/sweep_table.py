"""A sweep as text: a line for each policy at each point."""

from collections.abc import Sequence

from mcrelay.methods.options import Options
from mcrelay.result import DETAILS, METRICS, Result
from mcrelay.study.axes import Axes, axis_text, describe_axes
from mcrelay.study.table import (
    HEADINGS,
    aligned,
    cells,
    describe,
    describe_run,
    exact_cell,
    wrapped,
)

_POINTS_A_NOTE = 4
_LEGEND = (
    "Each 95% interval is given by its wider side (+-) or its upper end (<); --json and `export` "
    "have both ends. With no value before <, no events were seen."
)


def _cell(result: Result, metric: str) -> str:
    estimate = getattr(result, metric)
    if result.method == "exact" and not result.trainings:
        return exact_cell(estimate)
    text = cells(metric, estimate)[0]
    if not (estimate and estimate.value and estimate.high) or metric.endswith("throughput"):
        return text
    share = max(estimate.value - estimate.low, estimate.high - estimate.value) / estimate.value
    if share >= 1:
        return f"{estimate.value:.1e} (<{estimate.high:.1e})"
    return f"{text} +-{share:.{0 if share >= 0.01 else 2}%}"


def _notes(results: Sequence[Result]) -> list[str]:
    """Each note once for a policy, with the first points that it is about."""
    about: dict[tuple[str, str], list[str]] = {}
    for result in results:
        place = "(" + ", ".join(map(axis_text, result.point.values())) + ")"
        prefix = f"{result.stop}: " * (result.stop in ("failed", "impossible"))
        for note in (*result.notes, *["incomplete"] * (result.stop == "unfinished")):
            about.setdefault((result.policy, prefix + note), []).append(place)
    return [
        f"{policy} at {' '.join(places[:_POINTS_A_NOTE])}"
        + f" and {len(places) - _POINTS_A_NOTE:,} more" * (len(places) > _POINTS_A_NOTE)
        + f": {note}."
        for (policy, note), places in about.items()
    ]


def format_sweep(
    axes: Axes, options: Options, results: Sequence[Result], notes: Sequence[str]
) -> str:
    possible = [result for result in results if result.stop != "impossible"]
    is_solved = all(result.method == "exact" for result in possible)
    details = DETAILS * options.details
    header = [
        *describe(*{result.scenario: None for result in possible}),
        f"Grid       {describe_axes(axes)}",
        f"Run        {describe_run(Options(exact=True) if is_solved else options)}",
    ]
    rows = [[HEADINGS[0], *axes, "method", *HEADINGS[1:], *details]] + [
        [
            result.policy,
            *map(axis_text, result.point.values()),
            "-" if result.stop == "impossible" else result.method,
            *[_cell(result, metric) for metric in METRICS + details],
        ]
        for result in results
    ]
    footer = [*[_LEGEND] * (not is_solved), *_notes(results), *notes]
    return "\n".join([wrapped(header, 11), "", *aligned(rows), "", wrapped(footer, 2)]).rstrip()
