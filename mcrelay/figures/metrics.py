"""A metric against a setting, with a curve for each policy."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.curves import Curve, Point, draw_curves
from mcrelay.figures.grouping import Labels, Name, choose_labels, group_entries, x_value
from mcrelay.figures.own_curves import curves_from_sheet, is_export, named_axes, sheet_titles
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.style import add_caption, finish
from mcrelay.model.metrics import Metric
from mcrelay.relay.metrics import DETAILS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.record import metrics_of
from mcrelay.results.tidy import varying
from mcrelay.results.wording import shared_settings, title_of
from mcrelay.settings import as_word, plain_name
from mcrelay.storage.spreadsheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDEST_LINEAR = 50
_MOST_PROBABILITY = 1.1
"""Points digitised from a printed log axis overshoot 1 by a few percent."""


def _place(value: Any) -> float | str:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number else as_word(value)


def _default_x(entries: Sequence[Entry], fields_in_sheets: Sequence[str]) -> str:
    """The setting with the most values, preferring a sweep's axes and then numbers."""
    everywhere = set.intersection(*(set(entry.coordinates) for entry in entries))
    swept = {name for entry in entries for name in entry.result.point}

    def merit(name: str) -> tuple[bool, bool, int]:
        places = {_place(entry.coordinates[name]) for entry in entries}
        return name in swept, not all(isinstance(place, str) for place in places), len(places)

    names = [name for name in varying([e.coordinates for e in entries]) if name in everywhere]
    return max(names, key=merit, default=[*fields_in_sheets, "policy"][0])


def _default_y(entries: Sequence[Entry], metrics_in_sheets: Sequence[str]) -> str:
    """The metric that a sheet or --precision names, or else the first with events to show."""
    options = [getattr(entry.source.content, "options", None) for entry in entries]
    asked = [each.targets[0] for each in options if each and each.precision]
    if named := [*metrics_in_sheets, *asked]:
        return named[0]
    metrics = metrics_of(entry.result for entry in entries)
    if not isinstance(model := entries[0].result.scenario, Scenario) and model.cost in metrics:
        return model.cost
    rates = [name for name in metrics if metrics[name].log]
    for names, part in ((rates, "value"), (rates, "high"), (list(metrics), "value")):
        for name in names:
            if any(getattr(entry.result.metrics.get(name), part, 0) for entry in entries):
                return name
    return next(iter(metrics))


def _point(entry: Entry, x: str, y: str) -> Point:
    result = entry.result
    parts = dataclasses.astuple(estimate) if (estimate := result.metrics.get(y)) else (None,) * 3
    value, low, high = (math.nan if part is None else part for part in parts)
    is_doubtful = not result.complete or result.settled is False
    return Point(_place(x_value(entry, x)), value, low, high, result.is_solved, is_doubtful)


def _check_axes(entries: Sequence[Entry], x: str, y: str, has_own_curves: bool) -> None:
    if x != "policy" and not all(x in entry.coordinates for entry in entries):
        names = [n for n in entries[0].coordinates if all(n in e.coordinates for e in entries)]
        problem = f"must be one of {', '.join(map(plain_name, names))}, policy"
        raise SettingError("x", plain_name(x), problem)
    if x == "policy" and has_own_curves:
        raise InputError("say with --x which setting your own curve runs over, such as snr-db")
    if not any(entry.result.metrics.get(y) for entry in entries):
        notes = [note for entry in entries for note in entry.result.notes]
        if y in DETAILS and not any(entry.result.relay_use for entry in entries):
            notes = ["it is measured only with --details"]
        raise InputError(f"no result has a value of {y}" + "".join(f" ({n})" for n in notes[:1]))


def _own_curves(source: Source, x: str, y: str) -> list[Curve]:
    if not isinstance(source.content, Sheet):
        return [source.content] if isinstance(source.content, Curve) else []
    try:
        return curves_from_sheet(source.content, x, y)
    except InputError as error:
        if not is_export(source.content):
            raise
        raise InputError(f"{error}; plot the .h5 file that it was exported from") from None


def _check_probabilities(source: Source, curve: Curve, y: str, metric: Metric) -> None:
    excess = [point.value for point in curve.points if point.value > _MOST_PROBABILITY]
    if excess and metric.high == 1:
        cause = (
            "if its x values are in a row, lay them out in a column; if it has percentages, divide"
            " by 100"
            if isinstance(source.content, Sheet)
            else "a curve is (x, y), with no percentages"
        )
        raise InputError(f"{source.name} has {excess[0]:g}, but {y} is at most 1; {cause}")


def _suits_log(ax: "Axes", curves: Sequence[Curve], y: str, metric: Metric) -> bool:
    if metric != Metric():
        return metric.log
    if y:  # a metric that its model says nothing of
        sizes = [p.value or p.high for c in curves for p in c.points if not math.isnan(p.value)]
        return 0 < _WIDEST_LINEAR * min(sizes) < max(sizes)
    # A user's curve of an unknown quantity keeps the scale of the plot that it joins.
    values = [point.value for curve in curves for point in curve.points]
    return not ax.has_data() and not any(value < 0 or value > 1 for value in values)


def draw_metric(
    ax: "Axes",
    sources: Sequence[Source],
    entries: Sequence[Entry],
    x: str,
    y: str,
    labels: Labels,
    log: bool | None,
) -> None:
    sheets = [source.content for source in sources if isinstance(source.content, Sheet)]
    fields, metrics = named_axes(sheets[0]) if sheets else ([], [])
    if entries:
        x, y = x or _default_x(entries, fields), y or _default_y(entries, metrics)
        _check_axes(entries, x, y, any(isinstance(s.content, Sheet | Curve) for s in sources))
    else:
        x, y = x or "".join(fields[:1]), y or "".join(metrics[:1])
    own = [(Name(s, (c.label,)), c) for s in sources for c in _own_curves(s, x, y)]
    metric = {**Scenario.metrics, **metrics_of(entry.result for entry in entries)}.get(y, Metric())
    for name, curve in own:
        _check_probabilities(name.source, curve, y, metric)

    groups = group_entries(entries, x)
    if labels and not isinstance(labels, Mapping) and len(labels) != len(groups) + len(own):
        groups = group_entries(entries, x, keep_sources_apart=True)
    named = list(own)
    for name, group in groups:
        family = "" if x == "policy" else group[0].result.policy
        named.append((name, Curve("", [_point(entry, x, y) for entry in group], family)))
    named.sort(key=lambda pair: sources.index(pair[0].source))
    texts = choose_labels([name for name, _ in named], sources, labels)
    curves = [dataclasses.replace(c, label=t) for (_, c), t in zip(named, texts, strict=True)]

    notes = draw_curves(ax, curves, _suits_log(ax, curves, y, metric) if log is None else log)
    headings = sheet_titles(sheets[0], x, y) if sheets else ("", "")
    # A heading never replaces a label that the axes already have.
    x_label = title_of(x) or ("" if ax.get_xlabel() else headings[0])
    y_label = title_of(y, metric) or ("" if ax.get_ylabel() else headings[1])
    finish(ax, x_label, y_label)
    add_caption(ax, [*shared_settings([entry.result.scenario for entry in entries], x), *notes])
