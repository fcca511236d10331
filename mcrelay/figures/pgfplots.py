"""A figure of lines and markers as pgfplots source, to be set in the document's own font."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, optional
from mcrelay.figures.caption import CAPTION
from mcrelay.figures.curves import DOWN_ARROW, LEFT_ARROW
from mcrelay.figures.legend import OUTSIDE, ink_of, is_clear
from mcrelay.figures.text import as_latex

# matplotlib's marker: pgf's open one, and how far it is turned.
_MARKS = {
    "o": ("o", 0),
    "s": ("square", 0),
    "D": ("square", 45),
    "d": ("diamond", 0),
    "^": ("triangle", 0),
    "v": ("triangle", 180),
    "<": ("triangle", 90),
    ">": ("triangle", 270),
    "p": ("pentagon", 0),
    "h": ("pentagon", 180),
    "*": ("star", 0),
    "P": ("+", 0),
    "+": ("+", 0),
    "X": ("x", 0),
    "x": ("x", 0),
}
_FILLED = {"o": "*", **{name: f"{name}*" for name in ("square", "triangle", "diamond", "pentagon")}}
_RADII = {"square": 0.45, "triangle": 0.62}  # as shares of matplotlib's size; for others, a half
_ARROW_ENDS = {DOWN_ARROW: "(0pt,-{0:.1f}pt)", LEFT_ARROW: "(-{0:.1f}pt,0pt)"}
_ANCHORS = {"top": "north", "bottom": "south", "left": "west", "right": "east"}
_WIDER_FONT = 1.3
"""The document's font is not known, so a legend must be clear of the data at this scale."""
_WIDER_LABELS = 0.12
"""Inches that pgfplots takes for the labels of y, beyond what matplotlib does."""
_FARTHEST = 10
"""In widths of the axes. TeX's arithmetic overflows far beyond them."""


def _colour(colour: Any) -> str:
    red, green, blue = optional("matplotlib.colors", "plot").to_rgb(colour)
    return f"{{rgb,1:red,{red:.3f};green,{green:.3f};blue,{blue:.3f}}}"


def _font(text: Any) -> str:
    points = text.get_fontsize()
    return rf"font=\fontsize{{{points:.3g}}}{{{1.2 * points:.3g}}}\selectfont"


def _words(text: str) -> str:
    lines = list(map(as_latex, text.split("\n")))
    return lines[0] if len(lines) == 1 else r"\shortstack{" + r"\\".join(lines) + "}"


def _coordinates(ax: Any, places: NDArray[Any]) -> str:
    """A gap where there is no value. The end of a bar that leaves a log axis is brought closer."""
    to_frame = ax.transData + ax.transAxes.inverted()
    in_frame = to_frame.transform(places)
    is_far = (abs(in_frame) > _FARTHEST) & np.isfinite(places)
    near = to_frame.inverted().transform(np.clip(np.nan_to_num(in_frame), -1, 2))
    pairs = [f"({x:.8g},{y:.8g})" for x, y in np.where(is_far, near, places)]
    rows = [" ".join(pairs[start : start + 4]) for start in range(0, len(pairs), 4)]
    return "coordinates {\n" + "".join(f"  {row}\n" for row in rows) + "}"


def _stroke(line: Any) -> list[str]:
    if line.get_linestyle() == "None":
        return ["only marks"]
    options = [f"line width={line.get_linewidth():.3g}pt"]
    if pattern := line._dash_pattern[1]:  # matplotlib has no public way to read it
        parts = [f"{('on', 'off')[n % 2]} {length:.3g}pt" for n, length in enumerate(pattern)]
        options.append(f"dash pattern={' '.join(parts)}")
    steps = {"steps-post": ["const plot"], "steps-mid": ["const plot mark mid"]}
    return options + steps.get(line.get_drawstyle(), [])


def _marks(line: Any) -> list[str]:
    if str(line.get_marker()).lower() in ("none", "", " "):
        return ["mark=none"]
    name, angle = _MARKS.get(str(line.get_marker()), _MARKS["o"])
    radius = _RADII.get(name, 0.5) * line.get_markersize()
    name = name if line.get_markerfacecolor() == "none" else _FILLED.get(name, name)
    look = f"solid, rotate={angle}, line width={line.get_markeredgewidth():.3g}pt"
    return [f"mark={name}", f"mark size={radius:.3g}pt", f"mark options={{{look}}}"]


def _marked(line: Any) -> NDArray[Any]:
    """The places that have a marker."""
    every, places = line.get_markevery(), line.get_xydata()
    if isinstance(every, tuple):
        every = slice(every[0], None, every[1])
    places = places[every] if isinstance(every, list | slice) else places
    return places[np.isfinite(places).all(axis=1)]


def _line(ax: Any, line: Any) -> Iterator[str]:
    colour, places = f"color={_colour(line.get_color())}", line.get_xydata().copy()
    if end := _ARROW_ENDS.get(line.get_gid()):
        tip = end.format(line.get_markersize() / 2)
        for x, y in places:
            yield rf"\draw[{colour}, ->] (axis cs:{x:.8g},{y:.8g}) -- ++{tip};"
        return
    if ax.get_yscale() == "log" and line.get_gid() != "intervals":
        places[places[:, 1] <= 0, 1] = math.nan
    stroke, marks, marked = _stroke(line), _marks(line), _marked(line)
    if stroke != ["only marks"] and np.isfinite(places).all(axis=1).any():
        options = ", ".join([colour, *stroke, "mark=none", "forget plot"])
        yield rf"\addplot[{options}] {_coordinates(ax, places)};"
    if marks != ["mark=none"] and len(marked):
        options = ", ".join([colour, "only marks", *marks, "forget plot"])
        yield rf"\addplot[{options}] {_coordinates(ax, marked)};"
    if ax.get_legend() and not line.get_label().startswith("_"):
        yield rf"\addlegendimage{{{', '.join([colour, *stroke, *marks])}}}"
        yield rf"\addlegendentry{{{_words(line.get_label())}}}"


def _shading(ax: Any, shade: Any) -> Iterator[str]:
    colour = shade.get_facecolor()[0]
    options = f"draw=none, fill={_colour(colour)}, fill opacity={colour[3]:.3g}, forget plot"
    for path in shade.get_paths():
        yield rf"\addplot[{options}] {_coordinates(ax, path.vertices)};"


def _note(text: Any) -> str:
    x, y = getattr(text, "xy", text.get_position())
    sides = [text.get_verticalalignment(), text.get_horizontalalignment()]
    anchor = " ".join(_ANCHORS[side] for side in sides if side in _ANCHORS) or "center"
    options = f"anchor={anchor}, inner xsep=0pt, {_font(text)}"
    return rf"\node[{options}] at (axis cs:{x:.8g},{y:.8g}) {{{_words(text.get_text())}}};"


def _legend_place(ax: Any, legend: Any) -> str:
    box = legend.get_window_extent()
    (left, bottom), (right, top) = ax.transAxes.inverted().transform(box)
    if left > 1:
        return "at={(1.02,1)}, anchor=north west"
    x, side = (left, "west") if left + right < 1 else (right, "east")
    y, end = (bottom, "south") if bottom + top < 1 else (top, "north")
    corner = ax.transAxes.transform((x, y))
    larger = type(box)(corner + _WIDER_FONT * (box.get_points() - corner))
    if legend.get_gid() != OUTSIDE and is_clear(ax, larger, ink_of(ax)):
        return f"at={{({x:.3f},{y:.3f})}}, anchor={end} {side}"
    return "at={(0.5,1.02)}, anchor=south, draw=none"


def _legend(ax: Any) -> Iterator[str]:
    if legend := ax.get_legend():
        texts, place = legend.get_texts(), _legend_place(ax, legend)
        columns = len({round(text.get_window_extent().x0) for text in texts})
        width = _WIDER_FONT * legend.get_window_extent().width / columns
        if "draw=none" in place:
            columns = max(1, min(len(texts), int(1.1 * ax.bbox.width / width)))
        rows = math.ceil(len(texts) / columns)
        if "draw=none" in place:
            yield f"title style={{yshift={1.5 * rows * texts[0].get_fontsize():.3g}pt}}"
        if 1 in (rows, columns):
            yield f"legend columns={columns}, legend cell align=left"
        else:  # so that its entries run down each column, as matplotlib's do
            yield f"transpose legend, legend columns={rows}, legend cell align=left"
        spacing = "inner sep=1.5pt, row sep=-2pt, column sep=2pt"
        yield f"legend style={{{place}, {_font(texts[0])}, {spacing}}}"


def _axis(name: str, axis: Any) -> Iterator[str]:
    low, high = axis.get_view_interval()
    yield f"{name}min={min(low, high):.8g}, {name}max={max(low, high):.8g}"
    ticks = [tick for tick in axis.get_majorticklocs() if min(low, high) <= tick <= max(low, high)]
    if axis.get_scale() == "log":
        yield f"{name}mode=log"
        if len(ticks) > 1:
            yield f"{name}tickten={{{','.join(f'{math.log10(tick):.6g}' for tick in ticks)}}}"
    else:
        yield f"{name}tick={{{','.join(f'{tick:.10g}' for tick in ticks)}}}"
        if axis.get_units() is not None:  # categories
            words = axis.get_major_formatter().format_ticks(ticks)
            yield f"{name}ticklabels={{{','.join(f'{{{_words(word)}}}' for word in words)}}}"
    if not (labels := axis.get_majorticklabels()):
        yield rf"{name}ticklabels={{\empty}}"
    elif angle := labels[0].get_rotation():
        anchor = "east" if angle > 45 else "north east"
        yield f"{name} tick label style={{rotate={angle:g}, anchor={anchor}}}"
    yield f"{name}label={{{_words(axis.label.get_text())}}}"


def _panel(ax: Any) -> Iterator[str]:
    x, y, width, height = ax.bbox.bounds / np.float64(ax.figure.dpi)
    options = [
        f"at={{({x:.3f}in,{y:.3f}in)}}, width={width - _WIDER_LABELS:.3f}in, height={height:.3f}in",
        "scale only axis, unbounded coords=jump, grid=major, grid style={black!15}",
        "scaled ticks=false, /pgf/number format/precision=8, every axis title shift=0pt",
        *_axis("x", ax.xaxis),
        *_axis("y", ax.yaxis),
        *([f"title={{{_words(ax.get_title())}}}"] if ax.get_title() else []),
        *_legend(ax),
    ]
    yield "\\begin{axis}[\n" + "".join(f"  {option},\n" for option in options) + "]"
    for shade in ax.collections:
        yield from _shading(ax, shade)
    for line in ax.lines:
        yield from _line(ax, line)
    yield from (_note(text) for text in ax.texts if text.get_gid() != CAPTION)
    yield r"\end{axis}"


def pgfplots_source(figure: Any) -> str:
    """A `tikzpicture`. The small print becomes a comment, for the figure's own caption."""
    shading = optional("matplotlib.collections", "plot").PolyCollection
    for ax in figure.axes:
        if ax.patches or ax.images or not all(isinstance(c, shading) for c in ax.collections):
            raise InputError("pgfplots output holds curves, but not maps; write this one as .pdf")
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for ax in figure.axes for text in ax.texts)]
    small_print = "\n".join(text.get_text() for text in texts if text.get_gid() == CAPTION)
    lines = [
        r"% Made by mcrelay. \input it inside a figure; it needs \usepackage{pgfplots}.",
        *(f"% {as_latex(line)}" for line in small_print.splitlines()),
        rf"\begin{{tikzpicture}}[{_font(figure.axes[0].xaxis.label)}]",
        r"\pgfplotsset{compat=1.12}",
        *(line for ax in figure.axes for line in _panel(ax)),
    ]
    if title := figure.get_suptitle():
        lines.append(rf"\node[anchor=south] at (current bounding box.north) {{{_words(title)}}};")
    return "\n".join([*lines, r"\end{tikzpicture}%", ""])
