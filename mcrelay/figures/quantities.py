"""The settings and metrics on a plot's axes: the usual choices, checks, titles and values."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.curves import Curve, Point
from mcrelay.figures.followers import behind_labels, is_labelled, place_of
from mcrelay.figures.grouping import x_value
from mcrelay.figures.sources import Entry
from mcrelay.model.metrics import Metric
from mcrelay.relay.metrics import DETAILS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.record import metrics_of
from mcrelay.results.tidy import varying
from mcrelay.results.ties import LABEL
from mcrelay.results.wording import title_of
from mcrelay.settings import plain_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDEST_LINEAR = 50


def ranked_settings(entries: Sequence[Entry]) -> list[str]:
    """Those that vary: a sweep's axes first, then numbers, then those with the most values."""
    everywhere = set.intersection(*(set(entry.coordinates) for entry in entries))
    swept = {name for entry in entries for name in entry.result.point} - behind_labels(entries)

    def merit(name: str) -> tuple[bool, bool, int]:
        places = {place_of(entry.coordinates[name]) for entry in entries}
        return name in swept, not all(isinstance(place, str) for place in places), len(places)

    names = [name for name in varying([e.coordinates for e in entries]) if name in everywhere]
    return sorted(names, key=merit, reverse=True)


def default_setting(entries: Sequence[Entry], fields_in_sheets: Sequence[str]) -> str:
    return [*ranked_settings(entries), *fields_in_sheets, "policy"][0]


def default_metric(entries: Sequence[Entry], metrics_in_sheets: Sequence[str]) -> str:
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


def check_setting(entries: Sequence[Entry], option: str, name: str) -> None:
    if name in DETAILS and option == "x":
        check_metric(entries, name)
    if name != "policy" and not all(name in entry.coordinates for entry in entries):
        names = [n for n in entries[0].coordinates if all(n in e.coordinates for e in entries)]
        problem = f"must be one of {', '.join(map(plain_name, names))}, policy"
        raise SettingError(option, plain_name(name), problem)


def check_metric(entries: Sequence[Entry], name: str) -> None:
    if not any(entry.result.metrics.get(name) for entry in entries):
        notes = [note for entry in entries for note in entry.result.notes]
        if name in DETAILS and not any(entry.result.relay_use for entry in entries):
            notes = ["it is measured only with --details"]
        raise InputError(f"no result has a value of {name}" + "".join(f" ({n})" for n in notes[:1]))


def declared(entries: Sequence[Entry], name: str) -> Metric:
    metrics = {**Scenario.metrics, **metrics_of(entry.result for entry in entries)}
    return metrics.get(name, Metric())


def setting_title(entries: Sequence[Entry], name: str) -> str:
    return "Scenario" if name == LABEL and any(map(is_labelled, entries)) else title_of(name)


def point_of(entry: Entry, x: str, y: str) -> Point:
    """The metric `y`, at the setting `x`."""
    result = entry.result
    parts = dataclasses.astuple(estimate) if (estimate := result.metrics.get(y)) else (None,) * 3
    value, low, high = (math.nan if part is None else part for part in parts)
    is_doubtful = not result.complete or result.settled is False
    return Point(place_of(x_value(entry, x)), value, low, high, result.is_solved, is_doubtful)


def spans_decades(sizes: Sequence[float], metric: Metric) -> bool:
    """As its model declares, or else as its values show."""
    if metric != Metric():
        return metric.log
    known = [size for size in sizes if not math.isnan(size)]
    return 0 < _WIDEST_LINEAR * min(known, default=0) < max(known, default=0)


def suits_log(ax: Axes, curves: Sequence[Curve], y: str, metric: Metric) -> bool:
    points = [point for curve in curves for point in curve.points]
    if y:
        return spans_decades([point.value or point.high for point in points], metric)
    # A user's curve of an unknown quantity keeps the scale of the plot that it joins.
    return not ax.has_data() and not any(point.value < 0 or point.value > 1 for point in points)
