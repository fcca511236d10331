"""How every figure looks, whatever it shows. No global setting of matplotlib is changed."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mcrelay.errors import optional

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 36
"""How many curves a legend can name."""
BLANK = "blank"
"""Marks a curve with nothing to show, which takes a look but no place in the legend."""

# Okabe and Ito's palette for colour-blind readers, with a wine red for their faint yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
_MARKERS = "os^DvPX<>hp"
_DASHES = (
    (),
    (5, 2),
    (1, 1.5),
    (6, 1.5, 1, 1.5),
    (2.5, 2.5),
    (11, 2),
    (5, 1.5, 1, 1.5, 1, 1.5),
    (1, 4),
    (9, 2, 3, 2),
)
_INCHES = (5.4, 4.2)
_OUR_FIGURE, _CAPTION = "mcrelay-figure", "mcrelay-caption"
_MOST_INSIDE, _LEGEND_ROWS = 6, 18
_CAPTION_POINTS, _CAPTION_LETTERS_PER_INCH = 7, 19
# Control characters, a file name's undecodable bytes and non-characters: XML forbids them.
_UNPRINTABLE = ("Cc", "Cs", "Cn")


def new_axes(with_pyplot: bool = True) -> "Axes":
    """A figure's only axes. Without pyplot it can only be saved, and needs no display."""
    if with_pyplot:
        make = optional("matplotlib.pyplot", "plot").figure
    else:
        make = optional("matplotlib.figure", "plot").Figure
    figure = make(figsize=_INCHES, layout="constrained")
    figure.set_gid(_OUR_FIGURE)
    return figure.add_subplot()


def heighten(ax: "Axes", factor: float) -> None:
    """Make the figure taller, unless it is the user's."""
    figure: Any = ax.figure
    if figure.get_gid() == _OUR_FIGURE:
        figure.set_figheight(_INCHES[1] * factor)


def _visible(character: str) -> str:
    if character != "\n" and unicodedata.category(character) in _UNPRINTABLE:
        return character.encode("unicode_escape").decode()
    return character


def literal(text: str) -> str:
    """Text that matplotlib shows as it is: no formula, and no hiding from the legend."""
    shown = "".join(map(_visible, text)).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + shown if shown.startswith("_") else shown


def looks(ax: "Axes", families: Sequence[str]) -> list[dict[str, Any]]:
    """Line properties for new curves. A family shares a colour, but never dashes or markers."""
    drawn = len(ax.get_legend_handles_labels()[0])
    drawn += sum(line.get_gid() == BLANK for line in ax.lines)
    names = list(dict.fromkeys(families))
    colours = range(len(families)) if len(names) == 1 else map(names.index, families)
    return [
        {
            "color": _COLOURS[(drawn + colour) % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": (0, _DASHES[index % len(_DASHES)]),
            "linewidth": 1.3,
            "markersize": 5.5,
            "markerfacecolor": "none",
        }
        for index, colour in enumerate(colours, drawn)
    ]


def use_whole_ticks(axis: Any) -> None:
    ticker = optional("matplotlib.ticker", "plot")
    axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def finish(ax: "Axes", x_label: str, y_label: str, is_dense: bool = False) -> None:
    """Add the axes' labels, the grid and the legend, which stands aside if there is no room."""
    if x_label:
        ax.set_xlabel(literal(x_label))
    if y_label:
        ax.set_ylabel(literal(y_label))
    ax.set_axisbelow(True)
    ax.grid(which="major", color="0.85", linewidth=0.6)
    ax.grid(which="minor", color="0.94", linewidth=0.4)
    entries = len(ax.get_legend_handles_labels()[0])
    if not entries:
        return
    options: dict[str, Any] = {"fontsize": 8, "handlelength": 3.6, "edgecolor": "0.8"}
    if entries <= _MOST_INSIDE and not is_dense:
        ax.legend(**options)
        return
    columns = -(-entries // _LEGEND_ROWS)
    legend = ax.legend(
        loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, ncols=columns, **options
    )
    figure: Any = ax.figure
    if figure.get_gid() == _OUR_FIGURE:
        figure.set_figwidth(_INCHES[0] + legend.get_window_extent().width / figure.dpi)


def add_caption(ax: "Axes", sentences: Iterable[str]) -> None:
    """Put small print under the axes, after any that is there."""
    figure: Any = ax.figure
    inches = min(ax.get_window_extent().width / figure.dpi, _INCHES[0] - 0.8)
    lines = []
    for old in [text for text in ax.texts if text.get_gid() == _CAPTION]:
        lines += old.get_text().splitlines()
        old.remove()
    for sentence in sentences:
        wrapped = literal(textwrap.fill(sentence, max(20, int(inches * _CAPTION_LETTERS_PER_INCH))))
        if wrapped not in "\n".join(lines):
            lines.append(wrapped)
    if lines:
        ax.annotate(
            "\n".join(lines),
            xy=(0, 0),
            xycoords=("axes fraction", ax.xaxis.label),
            xytext=(0, -5),
            textcoords="offset points",
            verticalalignment="top",
            fontsize=_CAPTION_POINTS,
            color="0.25",
            annotation_clip=False,
            gid=_CAPTION,
        )
