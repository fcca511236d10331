"""Curves of estimates, and how they are drawn."""

import dataclasses
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.figures.page import figure_of
from mcrelay.figures.style import BLANK, MOST_NAMED, dashes, looks, setting, use_whole_ticks
from mcrelay.figures.text import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DOWN_ARROW, LEFT_ARROW, RING = "upper-bound", "left-bound", "doubtful"
"""Each marks the lines that draw it."""

_ARROW = [(0, -0.2), (0, -1), (-0.2, -0.7), (0, -1), (0.2, -0.7)]
_MOST_MARKERS, _MOST_TICKS = 30, 30
_ARROW_SIZE, _RING_SIZE, _BAR_WIDTH = 4.4, 2.2, 0.7  # as multiples of a marker and a line
_TICK_LETTERS_IN_A_FIGURE = 100  # for each inch of width, at a font size of one point


@dataclass(frozen=True)
class Point:
    """NaN stands for what is not known. An `x` that is text names a category."""

    x: float | str
    value: float
    low: float = math.nan
    high: float = math.nan
    is_exact: bool = False
    is_doubtful: bool = False
    x_low: float = math.nan
    x_high: float = math.nan
    is_x_bound: bool = False
    """These three are for an x that is itself a metric. A bound's `x` is its upper end."""

    @property
    def is_bound(self) -> bool:
        """Whether no event was seen, so that only the interval's upper end is known."""
        return self.value == 0 and self.high > 0 and not self.is_exact


@dataclass(frozen=True)
class Curve:
    label: str
    points: Sequence[Point]
    family: str = ""
    """Curves of one family share a colour, unless all are of one."""
    colour: Hashable = None
    """Or else those that are alike in this do."""
    dashes: int | None = None
    """Which pattern it has, if not one of its own."""
    role: str = ""
    """`line` for theory, and `markers` for the simulation that goes with it."""
    is_path: bool = False
    """Whether its points are joined as they come, and not from left to right."""

    def is_blank(self, is_log: bool) -> bool:
        floor = 0 if is_log else -math.inf
        placed = [p for p in self.points if isinstance(p.x, str) or not math.isnan(p.x)]
        return not any(point.value > floor or point.is_bound for point in placed)


def _categories(curves: Sequence[Curve]) -> dict[float | str, int]:
    """Each category's place, or nothing if every x is a number."""
    values = list(dict.fromkeys(point.x for curve in curves for point in curve.points))
    words = [value for value in values if isinstance(value, str)]
    ordered: list[float | str] = [*sorted(x for x in values if not isinstance(x, str)), *words]
    return {value: place for place, value in enumerate(ordered)} if words else {}


def _scale_x(ax: Axes, curves: Sequence[Curve]) -> None:
    values = [point.x for curve in curves for point in curve.points]
    places = np.unique(np.array(values, float))
    # Such as 10, 100, 1000, which a linear axis would heap up at its left end.
    if len(places) > 2 and 0 < 100 * places[0] <= places[-1] > 5 * np.median(places):
        ax.set_xscale("log")
    elif ax.get_xscale() == "linear" and (places % 1 == 0).all():
        use_whole_ticks(ax.xaxis)


def _place_categories(ax: Axes, categories: dict[float | str, int]) -> dict[float | str, float]:
    """Where each category lies. matplotlib keeps the places, so a later plot lines up."""
    names = [literal(x if isinstance(x, str) else f"{x:.15g}") for x in categories]
    axis: Any = ax.xaxis
    axis.update_units(names)
    places = axis.convert_units(names)
    ax.update_datalim([(places.min() - 0.3, 1), (places.max() + 0.3, 1)], updatey=False)
    if len(names) > _MOST_TICKS:
        ax.set_xticks(places[:: -(-len(names) // _MOST_TICKS)])
    room = _TICK_LETTERS_IN_A_FIGURE * figure_of(ax).get_figwidth() / setting("font.size")
    if len(names) * max(map(len, names)) > room:
        ax.tick_params("x", labelrotation=90 if len(names) > 10 else 25)
        for label in ax.get_xticklabels():
            label.set_horizontalalignment("center" if len(names) > 10 else "right")
    return dict(zip(categories, places, strict=True))


def _draw_bars(ax: Axes, starts: NDArray[Any], ends: NDArray[Any], colour: Any) -> None:
    """As one broken line, from rows of (x, y)."""
    if len(starts):
        corners = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
        width = _BAR_WIDTH * setting("lines.linewidth")
        ax.plot(*corners.T, "-", marker="none", color=colour, linewidth=width, gid="intervals")


def draw_marks(ax: Axes, kind: str, places: NDArray[Any], colour: Any) -> None:
    """Arrows or rings, at rows of (x, y)."""
    shapes = {DOWN_ARROW: _ARROW, LEFT_ARROW: [(y, x) for x, y in _ARROW], RING: "o"}
    size = (_RING_SIZE if kind == RING else _ARROW_SIZE) * setting("lines.markersize")
    look: dict[str, Any] = {"marker": shapes[kind], "markersize": size, "markerfacecolor": "none"}
    if len(places):
        ax.plot(*places.T, linestyle="none", color=colour, gid=kind, **look)


def _draw_one(
    ax: Axes, curve: Curve, x: NDArray[np.float64], look: dict[str, Any], is_joined: bool
) -> None:
    order = np.arange(len(x)) if curve.is_path else np.argsort(x, kind="stable")
    x, points = x[order], [curve.points[index] for index in order]
    numbers = [(p.value, p.low, p.high, p.x_low, p.x_high) for p in points]
    value, low, high, left, right = np.array(numbers, float).T
    facts = [(p.is_exact, p.is_doubtful, p.is_bound, p.is_x_bound) for p in points]
    exact, doubtful, y_bound, x_bound = np.array(facts).T
    value[(value <= 0) & (ax.get_yscale() == "log")] = np.nan
    places = np.column_stack([x, np.where(y_bound, high, value)])
    placed = np.isfinite(places).all(axis=1)
    bound = placed & (y_bound | x_bound)
    shown = placed & ~bound

    # A point with no neighbour has no line to show it, so it needs a marker, even if exact.
    padded = np.pad(shown & is_joined, 1)
    alone = shown & ~padded[:-2] & ~padded[2:]
    spaced = np.arange(len(x)) % -(-len(x) // _MOST_MARKERS) == 0
    wants_markers = (~exact | curve.is_path) & (curve.role != "line")
    marked = alone | (shown & wants_markers & spaced)
    line = {**look, "markevery": np.flatnonzero(marked).tolist()}
    if not is_joined:
        line["linestyle"] = "none"
    if not (marked | bound).any():
        line["marker"] = "none"
    elif exact.all():
        line["markerfacecolor"] = look["color"]
    if curve.is_blank(ax.get_yscale() == "log"):
        line["gid"] = BLANK
    else:
        line["label"] = literal(curve.label)
    ax.plot(x, np.where(shown, value, np.nan), **line)

    colour, sampled = look["color"], placed & ~exact
    upright, level = sampled & ~y_bound & (low < high), sampled & ~x_bound & (left < right)
    _draw_bars(ax, np.c_[x, low][upright], np.c_[x, high][upright], colour)
    _draw_bars(ax, np.c_[left, places[:, 1]][level], np.c_[right, places[:, 1]][level], colour)
    unjoined: dict[str, Any] = {**look, "linestyle": "none"}
    if (filled := marked & exact).any() and not exact.all():
        ax.plot(*places[filled].T, **unjoined | {"markerfacecolor": colour})
    if bound.any():
        ax.plot(*places[bound].T, **unjoined)
    draw_marks(ax, DOWN_ARROW, places[placed & y_bound], colour)
    draw_marks(ax, LEFT_ARROW, places[placed & x_bound], colour)
    draw_marks(ax, RING, places[placed & doubtful], "0.5")


def count_points(points: int) -> str:
    return f"{points:,} point{'s' * (points > 1)}"


def _explain_marks(curves: Sequence[Curve], is_log: bool) -> list[str]:
    points = [point for curve in curves for point in curve.points]
    known = [point for point in points if math.isfinite(point.value)]
    marks = {
        "Bars: 95% intervals.": any(p.low < p.high and p.value and not p.is_exact for p in known),
        "Arrows: no events, so an upper bound.": any(p.is_bound or p.is_x_bound for p in known),
        "Rings: unfinished or unsettled.": any(p.is_doubtful for p in known),
    }
    if any(curve.role == "line" and not curve.points[0].is_exact for curve in curves):
        marks["Bare lines are theory."] = True
    elif exact := sum(point.is_exact for point in known):
        which = "All values" if exact == len(known) else "Bare lines and filled markers"
        marks[f"{which} are exact."] = True
    notes = [text for text, applies in marks.items() if applies]
    if missing := len(points) - len(known):
        notes.append(f"No value at {count_points(missing)}.")
    zeros = [
        curve.family or curve.label or str(point.x)
        for curve in curves
        for point in curve.points
        if is_log and point.value <= 0 and not point.is_bound
    ]
    if zeros:
        names = ", ".join(dict.fromkeys(zeros))
        notes.append(f"Not above 0, so off the log axis: {count_points(len(zeros))} of {names}.")
    return notes


def _thin_legend(curves: Sequence[Curve], is_log: bool) -> tuple[Sequence[Curve], list[str]]:
    """The curves, with only their families named if they are too many, and a note on that."""
    if len(curves) <= MOST_NAMED:
        return curves, []
    first = {curve.family: curve for curve in reversed(curves) if not curve.is_blank(is_log)}
    thinned = [
        dataclasses.replace(curve, label=curve.family if first.get(curve.family) is curve else "")
        for curve in curves
    ]
    return thinned, [f"The {len(curves):,} curves are too many to name; pick some with --where."]


def _looks(ax: Axes, curves: Sequence[Curve]) -> list[dict[str, Any]]:
    families = [curve.family for curve in curves]
    usual = families if len(set(families)) > 1 else range(len(curves))
    found = looks(ax, [curve.colour or each for curve, each in zip(curves, usual, strict=True)])
    has_lines = not _categories(curves) and all(len(curve.points) > 1 for curve in curves)
    is_grid = 1 < len(set(families)) < len(curves) and not any(curve.colour for curve in curves)
    for index, (curve, look) in enumerate(zip(curves, found, strict=True)):
        if is_grid and has_lines:  # a marker for each policy, and dashes for each setting
            look["marker"] = found[families.index(curve.family)]["marker"]
            look["linestyle"] = found[families[:index].count(curve.family)]["linestyle"]
        if curve.dashes is not None:
            look["linestyle"] = dashes(curve.dashes)
    return found


def draw_curves(ax: Axes, curves: Sequence[Curve], is_log: bool) -> list[str]:
    """Draw the curves, and return the sentences that explain their marks."""
    # With nothing above 0, a log axis would be blank.
    is_log &= not all(curve.is_blank(is_log=True) for curve in curves)
    if is_log:
        ax.set_yscale("log")
    has_arrows = any(point.is_bound for curve in curves for point in curve.points)
    ax.set_ymargin(max(ax.get_ymargin(), 0.12 if has_arrows else 0.08))
    if categories := _categories(curves):
        places = _place_categories(ax, categories)
    elif not any(curve.is_path for curve in curves):
        _scale_x(ax, curves)
    named, notes = _thin_legend(curves, is_log)
    for index, (curve, look) in enumerate(zip(named, _looks(ax, curves), strict=True)):
        x = np.array([places[p.x] if categories else p.x for p in curve.points], float)
        if categories:
            x += (index - (len(curves) - 1) / 2) * min(0.15, 0.6 / len(curves))
        # Missing points keep their place on the axis.
        ax.update_datalim(np.c_[x, np.ones(len(x))], updatey=False)
        _draw_one(ax, curve, x, look, is_joined=not categories and curve.role != "markers")
    return [*_explain_marks(curves, ax.get_yscale() == "log"), *notes]
