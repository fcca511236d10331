"""How the lines and the frame of every figure look. page.py has the settings behind them."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from mcrelay.errors import optional
from mcrelay.figures.legend import add_legend
from mcrelay.figures.page import new_figure
from mcrelay.figures.text import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 36
"""How many curves a legend can name."""
BLANK = "blank"
"""Marks a curve with nothing to show, which takes a look but no place in the legend."""

_MARKERS = "os^Dv<>pPXh"
_DASHES = (
    (5, 2),
    (1, 1.5),
    (6, 1.5, 1, 1.5),
    (2.5, 2.5),
    (11, 2),
    (5, 1.5, 1, 1.5, 1, 1.5),
    (1, 4),
    (9, 2, 3, 2),
)


def new_axes(with_pyplot: bool = True) -> Axes:
    """A figure's only axes. Without pyplot it can only be saved, and needs no display."""
    return new_figure(with_pyplot).add_subplot()


def setting(key: str) -> Any:
    """One of matplotlib's rcParams, as it stands."""
    return optional("matplotlib", "plot").rcParams[key]


def _cycled(name: str, ours: Sequence[Any], index: int) -> Any:
    values = setting("axes.prop_cycle").by_key().get(name, ours)
    return values[index % len(values)]


def dashes(index: int) -> Any:
    return _cycled("linestyle", ["-", *((0, pattern) for pattern in _DASHES)], index)


def looks(ax: Axes, families: Sequence[Hashable]) -> list[dict[str, Any]]:
    """Line properties for new curves. A family shares a colour, but never dashes or markers."""
    drawn = len(ax.get_legend_handles_labels()[0])
    drawn += sum(line.get_gid() == BLANK for line in ax.lines)
    colours = {family: index for index, family in enumerate(dict.fromkeys(families), drawn)}
    return [
        {
            "color": _cycled("color", [setting("text.color")], colours[family]),
            "marker": _cycled("marker", _MARKERS, index),
            "linestyle": dashes(index),
            "markerfacecolor": "none",
        }
        for index, family in enumerate(families, drawn)
    ]


def use_whole_ticks(axis: Any) -> None:
    ticker = optional("matplotlib.ticker", "plot")
    axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def finish(ax: Axes, x_label: str, y_label: str, is_dense: bool = False) -> None:
    """Add the axes' labels, the grid and the legend, which stands aside if the plot is dense."""
    if x_label:
        ax.set_xlabel(literal(x_label))
    if y_label:
        ax.set_ylabel(literal(y_label))
    ax.set_axisbelow(True)
    colour, width = setting("grid.color"), setting("grid.linewidth")
    ax.grid(which="major", color=colour, linewidth=width)
    ax.grid(which="minor", color=colour, linewidth=0.7 * width, alpha=0.4)
    add_legend(ax, is_dense)
