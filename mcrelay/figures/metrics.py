"""Metrics against a setting or another metric, with a curve for each policy."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcrelay.errors import InputError
from mcrelay.figures.arranging import split
from mcrelay.figures.caption import add_caption
from mcrelay.figures.curves import Curve, draw_curves
from mcrelay.figures.followers import follower_notes
from mcrelay.figures.grouping import Name, choose_labels, group_entries
from mcrelay.figures.own_curves import curves_from_sheet, is_export, named_axes, sheet_titles
from mcrelay.figures.quantities import (
    check_metric,
    check_setting,
    declared,
    default_metric,
    default_setting,
    point_of,
    setting_title,
    suits_log,
)
from mcrelay.figures.request import Request
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.style import finish
from mcrelay.figures.text import joined
from mcrelay.figures.theory import Subject, match_looks
from mcrelay.figures.trade_offs import mark_ends, path_of, scale_across
from mcrelay.model.metrics import Metric
from mcrelay.results.wording import shared_settings, title_of
from mcrelay.storage.spreadsheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PROBABILITY = 1.1
"""Points digitised from a printed log axis overshoot 1 by a few percent."""
_PANEL_INCHES, _HIGHEST_SHOWN, _RANGE_KEPT = 3.0, 5, 1e-20


@dataclass(frozen=True)
class _Series:
    """What has one label: a curve for each metric that it has."""

    name: Name
    curves: dict[str, Curve]
    entries: Sequence[Entry] = ()
    """None, for the user's own."""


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


def _own_series(source: Source, x: str, metrics: dict[str, Metric]) -> list[_Series]:
    ys = list(metrics)
    if len(ys) > 1 and isinstance(source.content, Sheet | Curve):
        named = named_axes(source.content)[1] if isinstance(source.content, Sheet) else []
        if not (ys := [y for y in ys if y in named]):
            raise InputError(
                f"{source.name} does not say which metric it has; with several in --y, your own "
                f"curves need a CSV with columns headed {' or '.join(metrics)}"
            )
    series = []
    for curves in zip(*(_own_curves(source, x, y) for y in ys), strict=True):
        for y, curve in zip(ys, curves, strict=True):
            _check_probabilities(source, curve, y, metrics[y])
        series.append(_Series(Name(source, (curves[0].label,)), dict(zip(ys, curves, strict=True))))
    return series


def _curve(entries: Sequence[Entry], x: str, y: str, along: str) -> Curve:
    family = "" if along == "policy" else entries[0].result.policy
    if x != along:
        return Curve("", path_of(entries, x, y, along), family, is_path=True)
    return Curve("", [point_of(entry, x, y) for entry in entries], family)


def _share_axes(metrics: dict[str, Metric]) -> list[dict[str, Metric]]:
    """The metrics of each panel: all the probabilities, or those of one unit."""
    panels: dict[str, dict[str, Metric]] = {}
    for name, metric in metrics.items():
        is_probability = (metric.low, metric.high) == (0, 1)
        panels.setdefault("" if is_probability else metric.unit or name, {})[name] = metric
    return list(panels.values())


def _short_name(name: str, metric: Metric) -> str:
    return metric.heading or name.replace("_", " ")


def _y_title(metrics: dict[str, Metric]) -> str:
    (name, first), *others = metrics.items()
    if not others:
        return title_of(name, first)
    if (first.low, first.high) == (0, 1):
        return "Probability"
    names = ", ".join(_short_name(*each) for each in metrics.items())
    return title_of(names, Metric(unit=first.unit))


def _panel_curves(
    series: Sequence[_Series], labels: Sequence[str], metrics: dict[str, Metric]
) -> list[Curve]:
    curves, subjects = [], []
    for each, label in zip(series, labels, strict=True):
        for y in [y for y in metrics if y in each.curves]:
            curve = each.curves[y]
            text = joined([label, _short_name(y, metrics[y])]) if len(metrics) > 1 else label
            curves.append(dataclasses.replace(curve, label=text))
            if each.entries:
                subjects.append(Subject(y, curve.family, each.name.settings))
            else:
                subjects.append(Subject(y, words=f"{each.name} {label}"))
    return match_looks(curves, subjects)


def _choose_axes(
    sources: Sequence[Source], entries: Sequence[Entry], x: str, ys: Sequence[str], along: str
) -> tuple[str, Sequence[str], str]:
    """With what was left open filled in. Unless x is a metric, the curves run along it."""
    sheets = [source.content for source in sources if isinstance(source.content, Sheet)]
    fields, named = named_axes(sheets[0]) if sheets else ([], [])
    is_trade_off = any(x in e.result.metrics and x not in e.coordinates for e in entries)
    if along and not is_trade_off:
        raise InputError("--along is for one metric against another, as in --x waste --y delay")
    if not entries:
        x = x or "".join(fields[:1])
        return x, ys or ["".join([name for name in named if name != x][:1])], x
    if is_trade_off and not ys:
        raise InputError(f"say with --y which metric to draw against {x}, such as delay")
    ys = ys or [default_metric(entries, named)]
    if is_trade_off:
        check_metric(entries, x)
        along = along or default_setting(entries, [])
        check_setting(entries, "along", along)
        along = "" if along == "policy" else along  # each result stands alone
    else:
        x = along = x or default_setting(entries, fields)
        check_setting(entries, "x", x)
    if x == "policy" and any(isinstance(source.content, Sheet | Curve) for source in sources):
        raise InputError("say with --x which setting your own curve runs over, such as snr-db")
    for y in ys:
        check_metric(entries, y)
    return x, ys, along


def _trim_probabilities(ax: Axes) -> list[str]:
    """No tick at 100, and no exact 1e-200 that flattens the rest. Returns a note on any cut."""
    if ax.get_yscale() != "log" or not ax.get_autoscaley_on():
        return []
    bottom, top = ax.get_ylim()
    top = min(top, _HIGHEST_SHOWN)
    is_cut = ax.dataLim.minposy < top * _RANGE_KEPT**2
    ax.set_ylim(top * _RANGE_KEPT if is_cut else bottom, top, auto=None)
    return ["Smaller values lie below the axis; --ylim shows them."] if is_cut else []


def _drop_repeats(panels: Sequence[Axes]) -> None:
    """A legend that the first panel has already, and the x label of all but the lowest row."""

    def entries(ax: Axes) -> set[tuple[str, str]]:
        lines = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
        return {(str(e.get_label()), f"{e.get_color()} {e.get_marker()}") for e in lines}

    for ax in panels[1:]:
        if (legend := ax.get_legend()) and entries(ax) <= entries(panels[0]):
            legend.remove()
    if all(spec.is_first_col() for ax in panels if (spec := ax.get_subplotspec())):
        for ax in panels[:-1]:
            ax.label_outer()


def draw_metrics(
    ax: Axes, sources: Sequence[Source], entries: Sequence[Entry], asked: Request
) -> list[Axes]:
    """Returns the panels, of which each unit has one."""
    x, ys, along = _choose_axes(sources, entries, asked.x, asked.ys, asked.along)
    labels, log = asked.labels, asked.log
    metrics = {y: declared(entries, y) for y in ys}
    series = [each for source in sources for each in _own_series(source, x, metrics)]
    groups = group_entries(entries, along)
    if labels and not isinstance(labels, Mapping) and len(labels) != len(groups) + len(series):
        groups = group_entries(entries, along, keep_sources_apart=True)
    for name, group in groups:
        series.append(_Series(name, {y: _curve(group, x, y, along) for y in ys}, group))
    series.sort(key=lambda each: sources.index(each.name.source))
    texts = choose_labels([each.name for each in series], sources, labels)

    sheets = [source.content for source in sources if isinstance(source.content, Sheet)]
    headings = sheet_titles(sheets[0], x, ys[0]) if sheets and len(ys) == 1 else ("", "")
    is_x_a_metric = x != along or (not entries and declared([], x) != Metric())
    x_title = title_of(x, declared(entries, x)) if is_x_a_metric else setting_title(entries, x)
    sentences = shared_settings([entry.result.scenario for entry in entries], along)
    sentences += follower_notes([group for _, group in groups], along) if along != "policy" else []
    shares = _share_axes(metrics)
    panels = split(ax, len(shares), _PANEL_INCHES, sharex=True)
    for panel, own in zip(panels, shares, strict=True):
        curves, (y, metric) = _panel_curves(series, texts, own), next(iter(own.items()))
        is_log = suits_log(panel, curves, y, metric) if log is None else log
        if is_x_a_metric:
            curves, notes = scale_across(panel, curves, x, declared(entries, x))
            sentences += notes
        marks = draw_curves(panel, curves, is_log)
        if x != along and along:
            sentences += mark_ends(panel, curves, [each.entries for each in series], along)
        if metric.high == 1 and not asked.ylim:
            marks += _trim_probabilities(panel)
        # A heading never replaces a label that the axes already have.
        x_label = x_title or ("" if panel.get_xlabel() else headings[0])
        finish(panel, x_label, _y_title(own) or ("" if panel.get_ylabel() else headings[1]))
        add_caption(panel, [*sentences, *marks])
    _drop_repeats(panels)
    return panels
