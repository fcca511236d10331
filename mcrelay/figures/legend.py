"""The legend, which goes where it covers nothing: inside the axes, or else beside or above."""

import math
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import optional
from mcrelay.figures.page import figure_of, may_heighten, may_widen, page_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INSIDE, OUTSIDE = "mcrelay-legend", "mcrelay-legend-outside"
"""Mark a legend as ours."""

_PLACES = (
    *("upper right", "lower left", "upper left", "lower right"),
    *("center right", "center left", "lower center", "upper center"),
)
_MOST_INSIDE, _MOST_ROWS, _MOST_COLUMNS = 8, 18, 6
_CLEARANCE_POINTS, _INCHES_FOR_A_SIDE = 1.5, 5

_inches_added: weakref.WeakKeyDictionary[Any, NDArray[Any]] = weakref.WeakKeyDictionary()
"""How much a figure has grown for the legend of each of its axes."""


def _make(ax: Axes, kind: str, **options: Any) -> Any:
    legend = ax.legend(**options)
    legend.set_gid(kind)
    legend.get_frame().set_linewidth(0.7 * ax.spines["left"].get_linewidth())
    legend.set_in_layout(False)  # until it has its place
    return legend


def add_legend(ax: Axes, is_dense: bool) -> None:
    """`place_legend` then finds its place, once the limits are known."""
    if entries := len(ax.get_legend_handles_labels()[0]):
        _make(ax, OUTSIDE if is_dense or entries > _MOST_INSIDE else INSIDE, loc="upper right")


def ink_of(ax: Axes) -> NDArray[np.bool_]:
    """Which of the figure's pixels the data touch, with the bottom row first."""
    figure = figure_of(ax)
    agg = optional("matplotlib.backends.backend_agg", "plot")
    renderer = agg.RendererAgg(*map(math.ceil, figure.bbox.size), figure.dpi)
    for artist in (*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.texts):
        artist.draw(renderer)
    return np.asarray(renderer.buffer_rgba())[::-1, :, 3] > 0


def is_clear(ax: Axes, box: Any, ink: NDArray[np.bool_]) -> bool:
    """Whether a box of pixels is within the axes, and keeps away from the ink."""
    if not (ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)):
        return False
    padded = box.padded(_CLEARANCE_POINTS * figure_of(ax).dpi / 72)
    left, bottom, right, top = (max(0, round(edge)) for edge in padded.extents)
    return not ink[bottom : top + 1, left : right + 1].any()


def _place_inside(ax: Axes) -> bool:
    ink, wanted = ink_of(ax), optional("matplotlib", "plot").rcParams["legend.loc"]
    for columns in (1, 2, 3):
        legend = _make(ax, INSIDE, ncols=columns)
        for place in _PLACES if wanted == "best" else (wanted, *_PLACES):
            legend.set_loc(place)
            if is_clear(ax, legend.get_window_extent(), ink):
                return True
    return False


def _grow(ax: Axes, width: float, height: float) -> None:
    """By so many pixels, in place of any room that an earlier legend was given."""
    figure = figure_of(ax)
    added = np.array([width, height]) / figure.dpi
    if (change := added - _inches_added.get(ax, 0)).any():
        figure.set_size_inches(figure.get_size_inches() + change)
    _inches_added[ax] = added


def _place_beside(ax: Axes, rows: int) -> None:
    columns = math.ceil(len(ax.get_legend_handles_labels()[0]) / rows)
    options = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
    legend = _make(ax, OUTSIDE, ncols=columns, **options)
    legend.set_in_layout(True)
    if may_widen(figure_of(ax)):
        _grow(ax, legend.get_window_extent().width, 0)


def _place_above(ax: Axes) -> None:
    """In as few rows as the width allows. It may overhang the labels of y, but not the right."""
    figure, entries = figure_of(ax), len(ax.get_legend_handles_labels()[0])
    options = {"bbox_to_anchor": (0.5, 1), "borderaxespad": 0.2, "frameon": False}
    for most in range(min(entries, _MOST_COLUMNS), 0, -1):
        columns = math.ceil(entries / math.ceil(entries / most))
        legend = _make(ax, OUTSIDE, loc="lower center", ncols=columns, **options)
        if (box := legend.get_window_extent()).width <= ax.bbox.width:
            break
    else:
        legend.set_loc("lower right")
        legend.set_bbox_to_anchor((1, 1))
    legend.set_in_layout(True)
    if title := ax.get_title():
        ax.set_title(title, pad=6 + box.height * 72 / figure.dpi)
    if may_heighten(figure):
        _grow(ax, 0, box.height)


def place_legend(ax: Axes) -> None:
    """Move our legend, if the axes have one. They must be laid out already."""
    legend, figure = ax.get_legend(), figure_of(ax)
    if legend is None or legend.get_gid() not in (INSIDE, OUTSIDE):
        return
    if legend.get_gid() == INSIDE and ax not in _inches_added and _place_inside(ax):
        return
    if not page_of(figure).inches:
        _place_beside(ax, _MOST_ROWS)
    elif ax.bbox.width >= _INCHES_FOR_A_SIDE * figure.dpi:
        row = legend.get_window_extent().height / len(legend.get_texts())
        _place_beside(ax, max(1, int(0.9 * ax.bbox.height / row)))
    else:
        _place_above(ax)


def covers_data(ax: Axes) -> bool:
    """Whether our legend is in the way, as it may be once the user has drawn more."""
    legend = ax.get_legend()
    if legend is None or legend.get_gid() != INSIDE:
        return False
    return not is_clear(ax, legend.get_window_extent(), ink_of(ax))
