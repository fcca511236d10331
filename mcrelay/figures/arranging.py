"""Fitting the panels, their legends and the small print into a figure."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcrelay.errors import InputError
from mcrelay.figures.caption import erase_caption, write_caption
from mcrelay.figures.legend import covers_data, place_legend
from mcrelay.figures.page import drawing_on, figure_of, heighten, page_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_INCHES, _HEIGHT_OF_A_FURTHER_ROW = 0.4, 0.45


def split(ax: Axes, count: int, least_inches: float, **sharing: bool) -> list[Axes]:
    """`ax` and further panels, with as many abreast as leaves each `least_inches` of width."""
    if count == 1:
        return [ax]
    figure = figure_of(ax)
    if figure.axes != [ax] or ax.has_data():
        raise InputError(
            f"this plot has {count} panels, so it needs a figure of its own; leave out `ax`, or "
            "draw one metric or policy in each of your axes"
        )
    rows = math.ceil(count / max(1, int(figure.get_figwidth() / least_inches)))
    grid = figure.add_gridspec(rows, math.ceil(count / rows))
    heighten(figure, 1 + _HEIGHT_OF_A_FURTHER_ROW * (rows - 1))
    ax.set_subplotspec(grid[0])
    shared = {name: ax for name, is_shared in sharing.items() if is_shared}
    return [ax, *(figure.add_subplot(grid[index], **shared) for index in range(1, count))]


def _lay_out(figure: Any) -> None:
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    for ax in figure.axes:
        ax.apply_aspect()


def spills(figure: Any) -> bool:
    """Whether anything lies beyond the edges of a figure that is laid out."""
    drawn, paper = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    return not (paper.contains(*drawn.min) and paper.contains(*drawn.max))


def _break_long_text(text: Any, length: float, room: float) -> None:
    """Only plain words: a break inside a formula would spoil it."""
    words = text.get_text()
    if length > room and not {"$", "\\", "\n"} & set(words):
        letters = max(1, int(0.9 * len(words) * room / length))
        text.set_text(textwrap.fill(words, letters, break_long_words=False))


def _check_room(panels: Sequence[Axes]) -> None:
    figure = figure_of(panels[0])
    if spills(figure) or min(min(ax.bbox.size) for ax in panels) < _LEAST_INCHES * figure.dpi:
        width, height = figure.get_size_inches()
        raise InputError(
            f"the text leaves no room for the plot in {width:.3g} by {height:.3g} inches; try a "
            "larger --size, a smaller --font-size, shorter labels, fewer curves or --no-caption"
        )


def arrange(panels: Sequence[Axes]) -> None:
    """The last step of a plot, as it depends on the limits and on every label."""
    figure = figure_of(panels[0])
    is_sized = page_of(figure).inches is not None
    is_tight = is_sized or len(panels) > 1  # if not, fewer of the slow layouts will do
    erase_caption(panels[0])
    if is_tight:
        _lay_out(figure)
    write_caption(panels)
    _lay_out(figure)
    if is_tight:
        for ax in panels:
            _break_long_text(ax.title, ax.title.get_window_extent().width, ax.bbox.width)
            label = ax.yaxis.label
            _break_long_text(label, label.get_window_extent().height, 1.1 * ax.bbox.height)
        _lay_out(figure)
    for ax in panels:
        place_legend(ax)
    if is_tight:
        clear_legends(figure)
    if is_sized:
        _check_room(panels)


def clear_legends(figure: Any) -> None:
    """Lay it out, and move our legends off the data. One that moves out may squeeze the others."""
    for _ in range(len(figure.axes) + 1):
        _lay_out(figure)
        if not (ax := next(filter(covers_data, figure.axes), None)):
            return
        with drawing_on(ax, {}):
            place_legend(ax)
