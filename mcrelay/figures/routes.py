"""An underwater study: the field from above with its routes, learning curves, or a metric."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.caption import add_caption
from mcrelay.figures.curves import Curve, Point, draw_curves
from mcrelay.figures.grouping import Labels, Name, choose_labels
from mcrelay.figures.histories import LEARNING, draw_histories, learning_history
from mcrelay.figures.page import figure_of, heighten
from mcrelay.figures.sources import Source
from mcrelay.figures.style import finish, looks
from mcrelay.figures.text import literal
from mcrelay.results.record import PARTS
from mcrelay.results.routes import RouteResult, RouteResults
from mcrelay.results.wording import title_of
from mcrelay.settings import Choice, checked
from mcrelay.underwater.field import Field
from mcrelay.underwater.layout import Layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE_BY_SIDE = 0.006  # of the field's width, between routes that share a hop
_MOST_LEVEL_LETTERS = 40  # more would overlap along the axis


def _draw_nodes(ax: Axes, layout: Layout) -> None:
    x, y, depth = layout.positions.T
    size = min(22, 2500 / len(x))
    dots = ax.scatter(x, y, size, depth, cmap="Greys", edgecolors="0.3", linewidths=0.4, zorder=3)
    figure: Any = ax.figure
    figure.colorbar(dots, ax=ax, label="Depth (m)", location="top", shrink=0.5, aspect=30)
    marks: dict[str, Any] = {
        "linestyle": "",
        "color": "black",
        "markerfacecolor": "none",
        "zorder": 4,
    }
    ax.plot(*layout.positions[list(layout.sources), :2].T, "s", ms=8, label="source", **marks)
    ax.plot(*layout.positions[layout.sink, :2], "*", ms=15, label="sink", **marks)
    ax.set_aspect("equal", "datalim")


def _draw_field(
    ax: Axes, layout: Layout, results: Sequence[RouteResult], labels: Sequence[str]
) -> list[str]:
    notes, step = [], _SIDE_BY_SIDE * np.ptp(layout.positions[:, :2])
    styles = looks(ax, range(len(labels)))
    for index, (result, look) in enumerate(zip(results, styles, strict=True)):
        assert result.routes
        places = layout.positions[:, :2] + step * (index - (len(results) - 1) / 2) * np.array(
            [1, -0.6]
        )
        paths = [result.routes.path(source, layout.sink) for source in layout.sources]
        hops = {hop for path in paths for hop in zip(path, path[1:], strict=False)}
        line = np.full((len(hops), 3, 2), np.nan)  # each hop once, or its dashes would fill in
        line[:, :2] = places[np.array(sorted(hops), int).reshape(-1, 2)]
        look["marker"] = ""
        ax.plot(*line.reshape(-1, 2).T, label=literal(labels[index]), **look)
        if ends := [path[-1] for path in paths if path[-1] != layout.sink]:
            ax.plot(*places[ends].T, "x", color=look["color"], ms=9, mew=2, zorder=5)
            notes = ["A cross marks where a route sticks, or closes a loop."]
    _draw_nodes(ax, layout)
    heighten(figure_of(ax), 1.6)
    finish(ax, "x (m)", "y (m)", is_dense=True)
    return ["Each source's route when no frame is lost, seen from above.", *notes]


def _draw_metric(
    ax: Axes, results: Sequence[RouteResult], labels: Sequence[str], y: str, log: bool
) -> list[str]:
    def point(label: str, result: RouteResult) -> Point:
        numbers = [getattr(getattr(result, y), part, None) for part in PARTS]
        value, low, high = (math.nan if number is None else number for number in numbers)
        return Point(label, value, low, high)

    if not any(getattr(result, y) for result in results):
        cause = "delivered a packet" if any(r.packets for r in results) else "was scored"
        raise InputError(f"there is no {y} to draw, as no policy here {cause}")
    notes, missing = [], []
    for label, result in zip(labels, results, strict=True):
        marks = draw_curves(ax, [Curve(label, [point(label, result)])], log)
        if getattr(result, y):
            notes += marks
        else:
            missing.append(label)
    if len("".join(labels)) > _MOST_LEVEL_LETTERS:
        ax.tick_params("x", labelrotation=90)
    finish(ax, "Policy", title_of(y, Field.metrics[y]))
    return [*notes, f"No value for {'; '.join(missing)}."] if missing else notes


def _name_results(studies: Mapping[Source, RouteResults]) -> list[tuple[Name, RouteResult]]:
    """By policy; by engine, if there are two; and by file, where names would still be alike."""
    has_two_engines = len({study.aim.engine for study in studies.values()}) > 1
    found = [
        (source, (result.policy, study.aim.engine) if has_two_engines else (result.policy,), result)
        for source, study in studies.items()
        for result in study
        if result.routes
    ]
    uses = Counter(parts for _, parts, _ in found)
    return [
        (Name(source, (*parts, source.name) if uses[parts] > 1 else parts), result)
        for source, parts, result in found
    ]


def _trainings(results: Sequence[RouteResult], labels: Sequence[str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for label, result in zip(labels, results, strict=True):
        for words in result.describe_training():
            alike.setdefault(words, []).append(label)
    return [f"{'; '.join(names)}: {words}." for words, names in alike.items()]


def draw_routes(
    ax: Axes,
    sources: Sequence[Source],
    y: str | None,
    policies: Any,
    labels: Labels,
    log: bool | None,
) -> None:
    y = checked("y", y or "routes", Choice(("routes", *LEARNING, *Field.metrics)))
    studies = {s: s.content for s in sources if isinstance(s.content, RouteResults)}
    if len(studies) < len(sources):
        raise InputError("underwater routes can share a plot only with others of their kind")
    named = _name_results(studies)
    known = list(dict.fromkeys(result.policy for _, result in named))
    wanted = [policies] if isinstance(policies, str) else policies or known
    for name in set(wanted) - set(known):
        raise SettingError("policy", name, f"must be one of {', '.join(known)}")
    named = [
        (name, result)
        for name, result in named
        if result.policy in wanted
        and result.routes
        and (y not in LEARNING or len(result.routes.curve))
    ]
    if not named:
        raise InputError(f"no policy here has {'a learning curve' if y in LEARNING else 'routes'}")
    results, (first, *others) = [result for _, result in named], studies.values()
    texts = choose_labels([name for name, _ in named], sources, labels)
    if y == "routes":
        if log is not None:
            raise InputError("a field's routes take no --log")
        if any(not np.array_equal(first.layout.positions, o.layout.positions) for o in others):
            raise InputError("these files have different layouts; draw each field alone")
        notes = _draw_field(ax, first.layout, results, texts)
    elif y in LEARNING:
        histories = [learning_history(r.routes.curve, y) for r in results if r.routes]
        notes = draw_histories(ax, histories, texts, "episode", y == "loss" if log is None else log)
        title = "Objective of the greedy routes" if y == "greedy" else LEARNING[y]
        finish(ax, "Episode", title, is_dense=True)
    else:
        notes = _draw_metric(ax, results, texts, y, bool(log))
    shared = [line for line in first.describe() if all(line in o.describe() for o in others)]
    settings = [line.split(maxsplit=1)[1] + "." for line in shared]
    add_caption(ax, [*settings, *_trainings(results, texts), *notes])
