"""One metric against another. A curve is then a path, along which a setting changes."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mcrelay.figures.caption import small_points
from mcrelay.figures.curves import Curve, Point, count_points
from mcrelay.figures.followers import in_order
from mcrelay.figures.grouping import setting_phrase
from mcrelay.figures.quantities import point_of, spans_decades
from mcrelay.figures.sources import Entry
from mcrelay.figures.text import literal
from mcrelay.model.metrics import Metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFFSET_POINTS, _MARGIN = 4, 0.14

_Place = tuple[float, float]


def _in_order(entries: Sequence[Entry], along: str) -> list[Entry]:
    order = in_order([entry.coordinates.get(along) for entry in entries])
    return sorted(entries, key=lambda entry: order.index(entry.coordinates.get(along)))


def path_of(entries: Sequence[Entry], x: str, y: str, along: str) -> list[Point]:
    points = []
    for entry in _in_order(entries, along):
        across, up = point_of(entry, along, x), point_of(entry, along, y)
        points.append(
            dataclasses.replace(
                up,
                x=across.high if across.is_bound else across.value,
                value=math.nan if math.isnan(across.value) else up.value,
                x_low=across.low,
                x_high=across.high,
                is_x_bound=across.is_bound,
            )
        )
    return points


def scale_across(
    ax: Axes, curves: Sequence[Curve], x: str, metric: Metric
) -> tuple[list[Curve], list[str]]:
    """Give x its metric's scale. Returns the curves without what is off it, and a note on that."""
    places = [float(point.x) for curve in curves for point in curve.points]
    ax.set_xmargin(_MARGIN)  # room for the arrows, and for the words at the ends
    if not (spans_decades(places, metric) and any(place > 0 for place in places)):
        return list(curves), []
    ax.set_xscale("log")

    def kept(point: Point) -> Point:
        return dataclasses.replace(point, x=math.nan) if float(point.x) <= 0 else point

    shown = [dataclasses.replace(curve, points=list(map(kept, curve.points))) for curve in curves]
    zeros = sum(place <= 0 for place in places)
    return shown, [f"No {x}, so off the log axis: {count_points(zeros)}."] if zeros else []


def _shown(ax: Axes, entries: Sequence[Entry], curve: Curve) -> list[tuple[Entry, _Place]]:
    floor = 0 if ax.get_yscale() == "log" else -math.inf
    places = [(float(p.x), p.high if p.is_bound else p.value) for p in curve.points]
    pairs = zip(entries, places, strict=True)
    return [(entry, (x, y)) for entry, (x, y) in pairs if math.isfinite(x) and y > floor]


def _write_at_end(ax: Axes, words: str, end: _Place, before: _Place) -> None:
    """On the side that the path does not come from, and towards the middle of the axes."""
    is_above = end[1] >= before[1]
    is_on_left = ax.transData.transform(end)[0] < (ax.bbox.x0 + ax.bbox.x1) / 2
    line = next(line for line in ax.lines if (np.asarray(line.get_xydata()) == end).all(1).any())
    ax.annotate(
        literal(words),
        end,
        (0, _OFFSET_POINTS if is_above else -_OFFSET_POINTS),
        textcoords="offset points",
        horizontalalignment="left" if is_on_left else "right",
        verticalalignment="bottom" if is_above else "top",
        color=line.get_color(),
        fontsize=small_points(),
        in_layout=False,
    )


def mark_ends(
    ax: Axes, curves: Sequence[Curve], groups: Sequence[Sequence[Entry]], along: str
) -> list[str]:
    """Write the setting at both ends of the longest path. Returns a sentence on its range."""
    paths = [_in_order(group, along) for group in groups if group]
    drawn = [curve for curve in curves if curve.is_path]
    of_first_metric = drawn[:: len(drawn) // len(paths)]
    longest = max((_shown(ax, *pair) for pair in zip(paths, of_first_metric, strict=True)), key=len)
    if len(longest) > 1:
        ax.set_ymargin(max(ax.get_ymargin(), _MARGIN))
        ax.autoscale_view()
        for (entry, end), (_, before) in (longest[:2], longest[:-3:-1]):
            _write_at_end(ax, setting_phrase(entry, along), end, before)
    everything = _in_order([entry for entries in paths for entry in entries], along)
    first, last = (setting_phrase(everything[end], along) for end in (0, -1))
    return [f"The curves run from {first} to {last}."]
