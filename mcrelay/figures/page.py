"""A figure's size and type: what was asked for, then the user's rcParams, then our defaults."""

import contextlib
import dataclasses
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcrelay.errors import SettingError, optional
from mcrelay.settings import Choice, Real, Switch, checked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STYLES = {"column": (3.5, 2.7), "wide": (7.16, 3.0)}
"""Inches, for one and for both columns of an IEEE journal."""

_USUAL_INCHES, _INCHES, _POINTS = (5.4, 4.2), Real(1, 30), Real(4, 40)
_OUR_FIGURE = "mcrelay-figure"
# Okabe and Ito's palette for colour-blind readers, with a wine red for their faint yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
_USUAL = {
    "lines.linewidth": 1.3,
    "lines.markersize": 5.5,
    "grid.color": "0.85",
    "grid.linewidth": 0.6,
    "legend.handlelength": 3.6,
}
_JOURNAL = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.linewidth": 0.6,
    "lines.linewidth": 0.9,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
    "grid.linewidth": 0.4,
    "legend.handlelength": 2.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.0,
    "legend.fancybox": False,
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.minor.width": 0.4 for axis in "xy"},
}
# STIX is a Times that comes with matplotlib, so it looks the same on every machine.
_TIMES, _FALLBACK_FONT = "STIXGeneral", "DejaVu Sans"
_SANS_SERIF = re.compile("sans|arial|helvetica|calibri|verdana", re.IGNORECASE)
_TEXT_SIZES = ("axes.labelsize", "axes.titlesize", "xtick.labelsize", "ytick.labelsize")


@dataclass(frozen=True)
class Page:
    """What was asked of a figure. Later plots in the same figure keep to it."""

    style: str | None = None
    size: tuple[float, float] | None = None
    font: str | None = None
    font_size: float | None = None
    caption: bool = True

    @property
    def inches(self) -> tuple[float, float] | None:
        return self.size or STYLES.get(self.style or "")


_pages: weakref.WeakKeyDictionary[Any, Page] = weakref.WeakKeyDictionary()


def figure_of(ax: Axes) -> Any:
    """The whole figure, even if the axes are in a subfigure."""
    figure: Any = ax.figure
    return figure.figure


def page_of(figure: Any) -> Page:
    return _pages.get(figure, Page())


def may_widen(figure: Any) -> bool:
    return figure.get_gid() == _OUR_FIGURE and not page_of(figure).inches


def may_heighten(figure: Any) -> bool:
    """A style states only the width."""
    page = page_of(figure)
    return not page.size and (figure.get_gid() == _OUR_FIGURE or page.style is not None)


def heighten(figure: Any, factor: float) -> None:
    if may_heighten(figure):
        figure.set_figheight(factor * figure.get_figheight())


def is_set_by_user(key: str) -> bool:
    matplotlib = optional("matplotlib", "plot")
    return bool(matplotlib.rcParams[key] != matplotlib.rcParamsDefault[key])


def unless_set_by_user(ours: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in ours.items() if not is_set_by_user(key)}


def new_figure(with_pyplot: bool) -> Any:
    module = optional("matplotlib.pyplot" if with_pyplot else "matplotlib.figure", "plot")
    make = module.figure if with_pyplot else module.Figure
    inches = None if is_set_by_user("figure.figsize") else _USUAL_INCHES
    figure = make(figsize=inches, layout="constrained")
    figure.set_gid(_OUR_FIGURE)
    return figure


def _clean_size(size: Any) -> tuple[float, float]:
    try:
        width, height = map(_INCHES.clean, size)
    except TypeError, ValueError:
        problem = f"must be a width and a height in inches, each {_INCHES}"
        raise SettingError("size", size, problem) from None
    return width, height


def _clean_font(font: Any) -> str:
    fonts = optional("matplotlib.font_manager", "plot")
    try:
        fonts.findfont(fonts.FontProperties(family=[str(font)]), fallback_to_default=False)
    except ValueError:
        problem = f"no such font is installed; serif, sans-serif and {_TIMES} always are"
        raise SettingError("font", font, problem) from None
    return str(font)


def clean_wishes(**wishes: Any) -> dict[str, Any]:
    """The fields of a `Page` that were given, each checked."""
    cleaners: dict[str, Callable[[Any], Any]] = {
        "style": lambda style: checked("style", style, Choice(tuple(STYLES))),
        "size": _clean_size,
        "font": _clean_font,
        "font_size": lambda points: checked("font_size", points, _POINTS),
        "caption": lambda caption: checked("caption", caption, Switch()),
    }
    return {name: cleaners[name](wish) for name, wish in wishes.items() if wish is not None}


def _font_settings(page: Page) -> dict[str, Any]:
    font = page.font
    if page.style and not font and not any(map(is_set_by_user, ["font.family", "font.sans-serif"])):
        font = "serif" if is_set_by_user("font.serif") else _TIMES
    if not font:
        return {}
    formulas = {"mathtext.fontset": "stixsans" if _SANS_SERIF.search(font) else "stix"}
    return {"font.family": [font, _FALLBACK_FONT], **unless_set_by_user(formulas)}


def settings_of(page: Page) -> dict[str, Any]:
    """The rcParams to draw with."""
    matplotlib = optional("matplotlib", "plot")
    ours: dict[str, Any] = {"axes.prop_cycle": matplotlib.cycler(color=_COLOURS), **_USUAL}
    settings = unless_set_by_user(ours | _JOURNAL if page.style else ours) | _font_settings(page)
    points = page.font_size or settings.get("font.size", matplotlib.rcParams["font.size"])
    legend = {"legend.fontsize": points * (0.875 if page.style else 0.8)}
    if page.font_size:
        return settings | legend | dict.fromkeys(["font.size", *_TEXT_SIZES], points)
    return settings | unless_set_by_user(legend)


def restyle(ax: Axes) -> None:
    """Fix the page's type in axes that were made before `drawing_on`, and are drawn after it."""
    page, rc = page_of(figure_of(ax)), optional("matplotlib", "plot").rcParams
    if not (page.style or page.font or page.font_size):
        return
    family, formulas = rc["font.family"], rc["mathtext.fontset"]
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        points = optional("matplotlib.font_manager", "plot").FontProperties(
            size=rc[f"{name}tick.labelsize"]
        )
        for which in ("major", "minor"):
            width = rc[f"{name}tick.{which}.width"]
            axis.set_tick_params(
                which=which, width=width, labelsize=points.get_size(), labelfontfamily=family
            )
        axis.label.set_fontsize(rc["axes.labelsize"])
        axis.offsetText.set_fontsize(points.get_size())
        ticks = [tick.label1 for tick in (*axis.majorTicks, *axis.minorTicks)]
        for text in (axis.label, axis.offsetText, ax.title, *ticks):
            text.set(fontfamily=family, math_fontfamily=formulas)
    ax.spines[:].set_linewidth(rc["axes.linewidth"])


@contextlib.contextmanager
def measuring() -> Iterator[None]:
    """A figure is laid out many times, but only its last drawing should give these warnings."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied|Glyph ")
        yield


@contextlib.contextmanager
def drawing_on(ax: Axes, wishes: dict[str, Any]) -> Iterator[None]:
    """Within it, matplotlib's settings are those of the figure's page. They are then restored."""
    matplotlib, figure = optional("matplotlib", "plot"), figure_of(ax)
    old = page_of(figure)
    page = _pages[figure] = dataclasses.replace(old, **wishes)
    if page.inches != old.inches:
        figure.set_size_inches(page.inches)
        if figure.get_layout_engine() is None:  # or the labels would be cut off
            figure.set_layout_engine("constrained")
    with matplotlib.rc_context(settings_of(page)), measuring():
        yield
