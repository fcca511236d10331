"""The small print under a figure."""

import textwrap
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mcrelay.errors import optional
from mcrelay.figures.page import figure_of, page_of
from mcrelay.figures.text import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CAPTION = "mcrelay-caption"
_LEAST_POINTS, _FEWEST_LETTERS, _MARGIN = 6, 20, 0.015
_TIE = "\N{NO-BREAK SPACE}"

_sentences: weakref.WeakKeyDictionary[Any, list[str]] = weakref.WeakKeyDictionary()


def small_points() -> float:
    points: float = optional("matplotlib", "plot").rcParams["font.size"]
    return min(points, max(_LEAST_POINTS, 0.7 * points))


def add_caption(ax: Axes, sentences: Iterable[str]) -> None:
    """Add to the small print of the axes. `write_caption` shows it, once the width is known."""
    known = _sentences.setdefault(ax, [])
    for sentence in sentences:
        if sentence not in known:
            known.append(sentence)


def erase_caption(ax: Axes) -> None:
    for text in [text for text in ax.texts if text.get_gid() == CAPTION]:
        text.remove()


def _fill(text: Any, sentences: Sequence[str], pixels: float) -> None:
    """Break the lines so that none is wider than `pixels`."""
    words = " ".join(sentences).replace(" = ", f"{_TIE}={_TIE}")
    letters = len(words)
    while True:
        lines = textwrap.fill(words, letters, break_on_hyphens=False)
        text.set_text(literal(lines.replace(_TIE, " ")))
        width = text.get_window_extent().width
        if width <= pixels or letters <= _FEWEST_LETTERS:
            return
        letters = max(_FEWEST_LETTERS, min(letters - 1, int(1.03 * letters * pixels / width)))


def write_caption(panels: Sequence[Axes]) -> None:
    """Under the axes or, if there are several, across the foot of their figure."""
    ax, figure = panels[0], figure_of(panels[0])
    if any(text.get_gid() == CAPTION for text in figure.texts):  # a further plot in one panel
        panels = figure.axes
    sentences = list(dict.fromkeys(each for panel in panels for each in _sentences.get(panel, [])))
    if not sentences or not page_of(figure).caption:
        return
    look: dict[str, Any] = {"fontsize": small_points(), "alpha": 0.8, "gid": CAPTION}
    if len(panels) > 1:
        text = figure.supxlabel("", x=_MARGIN, horizontalalignment="left", **look)
        _fill(text, sentences, (1 - 2 * _MARGIN) * figure.bbox.width)
        return
    text = ax.annotate(
        "",
        xy=(0, 0),
        xycoords=("axes fraction", ax.xaxis.label),
        xytext=(0, -4),
        textcoords="offset points",
        verticalalignment="top",
        annotation_clip=False,
        **look,
    )
    _fill(text, sentences, 0.98 * ax.bbox.width)
