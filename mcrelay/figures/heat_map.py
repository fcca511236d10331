"""A metric as colours over two settings, with a panel for each policy."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcrelay.errors import InputError, SettingError, optional
from mcrelay.figures.arranging import split
from mcrelay.figures.caption import add_caption
from mcrelay.figures.curves import RING, Point, draw_marks
from mcrelay.figures.followers import behind_labels, follower_notes, followers_of, in_order
from mcrelay.figures.grouping import Labels, Name, choose_labels
from mcrelay.figures.page import figure_of, restyle
from mcrelay.figures.quantities import (
    check_metric,
    check_setting,
    declared,
    default_metric,
    point_of,
    ranked_settings,
    setting_title,
    spans_decades,
)
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.style import setting
from mcrelay.figures.text import literal
from mcrelay.results.tidy import varying
from mcrelay.results.wording import shared_settings, title_of
from mcrelay.settings import as_word, plain_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS, _PANEL_INCHES = 9, 1.7
_TICK_LETTERS = 85  # for each inch of a panel, at a font size of one point
_NO_COLOUR = "0.88"

_Cells = dict[tuple[int, int], Point]
"""By column and row."""


def _two_settings(entries: Sequence[Entry], x: str, y: str) -> tuple[str, str]:
    """With those left open filled in."""

    def first_apart_from(other: str) -> str:
        taken = {other, *followers_of(entries, other), *behind_labels(entries)}
        if not (free := [name for name in ranked_settings(entries) if name not in taken]):
            raise InputError("a heat map needs two settings that vary, as from two --vary flags")
        return free[0]

    x = x or first_apart_from(y)
    y = y or first_apart_from(x)
    for option, name in (("x", x), ("y", y)):
        if name == "policy" or any(name in entry.result.metrics for entry in entries):
            raise SettingError(option, name, "must be a setting in a heat map; --z is its metric")
        check_setting(entries, option, name)
    if x == y:
        raise SettingError("y", plain_name(y), "must differ from x")
    return x, y


def _cells(entries: Sequence[Entry], axes: dict[str, list[Any]], z: str) -> _Cells:
    (x, columns), (y, rows) = axes.items()
    found: dict[tuple[int, int], Entry] = {}
    for entry in entries:
        cell = columns.index(entry.coordinates[x]), rows.index(entry.coordinates[y])
        if (other := found.setdefault(cell, entry)) is not entry:
            names = varying([entry.coordinates, other.coordinates])
            remedy = f"pick one {plain_name(names[0])} with --where" if names else "plot one file"
            raise InputError(f"{entry.result.policy} has several results in one cell; {remedy}")
    return {cell: point_of(entry, x, z) for cell, entry in found.items()}


def _shown_value(point: Point) -> float:
    return point.high if point.is_bound else point.value


def _draw_panel(ax: Axes, cells: _Cells, shape: tuple[int, int], norm: Any) -> Any:
    grid = np.full(shape, np.nan)
    for cell, point in cells.items():
        grid[cell] = _shown_value(point)
    colours = optional("matplotlib", "plot").colormaps[setting("image.cmap")]
    edges = [np.arange(length + 1) - 0.5 for length in shape]
    mesh = ax.pcolormesh(*edges, grid.T, norm=norm, cmap=colours.with_extremes(bad=_NO_COLOUR))
    mesh.set(edgecolor="face", linewidth=0.2)  # or PDF viewers show seams
    marks: dict[str, Any] = {"linestyle": "none", "color": "black", "markerfacecolor": "white"}
    if bounds := [cell for cell, point in cells.items() if point.is_bound]:
        ax.plot(*np.transpose(bounds), marker="v", gid="bounds", **marks)
    for cell, point in cells.items():
        if point.value == 0 and np.ma.is_masked(norm(_shown_value(point))):
            ax.text(*cell, "0", ha="center", va="center", fontsize="small", color="black")
    draw_marks(ax, RING, np.array([c for c, point in cells.items() if point.is_doubtful]), "0.6")
    ax.grid(False)
    return mesh


def _set_ticks(axis: Any, values: Sequence[Any], inches: float, is_level: bool) -> None:
    words = [literal(as_word(value)) for value in values]
    letters = max(map(len, words)) + 1 if is_level else 2
    step = math.ceil(len(words) * letters * setting("font.size") / (_TICK_LETTERS * inches))
    axis.set_ticks(range(0, len(words), step), words[::step])


def _notes(panels: Sequence[_Cells], size: int) -> list[str]:
    points = [point for cells in panels for point in cells.values() if not math.isnan(point.value)]
    notes = {
        "All values are exact.": all(point.is_exact for point in points),
        "Triangles: no events, so an upper bound.": any(point.is_bound for point in points),
        "Rings: unfinished or unsettled.": any(point.is_doubtful for point in points),
        "Empty grey cells: no value.": len(points) < size * len(panels),
    }
    return [note for note, applies in notes.items() if applies]


def draw_heat_map(
    ax: Axes,
    sources: Sequence[Source],
    entries: Sequence[Entry],
    names: tuple[str, str, str],
    labels: Labels,
    log: bool | None,
) -> list[Axes]:
    """`names` are the two settings and the metric. Each is empty if the results must decide."""
    x, y = _two_settings(entries, *names[:2])
    check_metric(entries, z := names[2] or default_metric(entries, []))
    policies: dict[str, list[Entry]] = {}
    for entry in entries:
        policies.setdefault(entry.result.policy, []).append(entry)
    if len(policies) > _MOST_PANELS:
        raise InputError(f"a heat map shows up to {_MOST_PANELS} policies; pick some with --policy")
    axes = {name: in_order([entry.coordinates[name] for entry in entries]) for name in (x, y)}
    grids = [_cells(own, axes, z) for own in policies.values()]
    titles = choose_labels([Name(e[0].source, (p,)) for p, e in policies.items()], sources, labels)

    values = np.array([_shown_value(point) for cells in grids for point in cells.values()])
    metric, scales = declared(entries, z), optional("matplotlib.colors", "plot")
    is_log = (spans_decades(values.tolist(), metric) if log is None else log) and any(values > 0)
    values = values[values > 0] if is_log else values[np.isfinite(values)]
    norm = (scales.LogNorm if is_log else scales.Normalize)(values.min(), values.max())

    figure, shape = figure_of(ax), (len(axes[x]), len(axes[y]))
    panels = split(ax, len(grids), _PANEL_INCHES)
    rows, columns = grid.get_geometry() if (grid := ax.get_gridspec()) else (1, 1)
    for index, (panel, cells, title) in enumerate(zip(panels, grids, titles, strict=True)):
        mesh = _draw_panel(panel, cells, shape, norm)
        _set_ticks(panel.xaxis, axes[x], 0.7 * figure.get_figwidth() / columns, is_level=True)
        _set_ticks(panel.yaxis, axes[y], 0.6 * figure.get_figheight() / rows, is_level=False)
        panel.set_title(literal(title))
        if index + columns >= len(panels):
            panel.set_xlabel(literal(setting_title(entries, x)))
        if index % columns == 0:
            panel.set_ylabel(literal(setting_title(entries, y)))
        else:
            panel.tick_params(labelleft=False)
    restyle(figure.colorbar(mesh, ax=panels, label=literal(title_of(z, metric)), pad=0.03).ax)
    settings = shared_settings([entry.result.scenario for entry in entries], x)
    for name, other in ((x, y), (y, x)):
        line = [e for e in entries if e.coordinates[other] == entries[0].coordinates[other]]
        settings += follower_notes([line], name)
    add_caption(ax, [*settings, *_notes(grids, math.prod(shape))])
    return panels
