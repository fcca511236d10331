"""`mcrelay.plot`: from what a user gives to the kind of figure that suits it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcrelay.errors import InputError, SettingError, optional
from mcrelay.figures.arranging import arrange
from mcrelay.figures.curves import Curve
from mcrelay.figures.delays import FORMS, draw_delays
from mcrelay.figures.grouping import Labels
from mcrelay.figures.heat_map import draw_heat_map
from mcrelay.figures.histories import LEARNING
from mcrelay.figures.metrics import draw_metrics
from mcrelay.figures.page import clean_wishes, drawing_on, figure_of, restyle
from mcrelay.figures.policy_map import draw_policy
from mcrelay.figures.request import Request, clean_labels, clean_limits, typed_text
from mcrelay.figures.routes import draw_routes
from mcrelay.figures.sources import Entry, Source, choose_entries, clean_where, listed, open_sources
from mcrelay.figures.style import new_axes, setting
from mcrelay.figures.text import literal
from mcrelay.figures.timelines import draw_fills, draw_learning
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.metrics import DETAILS, METRICS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import axis_name, match_name
from mcrelay.results.record import metrics_of
from mcrelay.results.routes import RouteResults
from mcrelay.settings import Choice, checked
from mcrelay.storage.spreadsheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TIME_OF = {**dict.fromkeys(LEARNING, "episode"), "fills": "slot"}
_USUAL_OVER = {"episode": "greedy", "slot": "fills"}


def _spelled(entries: Sequence[Entry], written: str) -> str:
    """The setting or metric that this names."""
    names = {name for entry in entries for name in (*entry.coordinates, *entry.result.metrics)}
    name = match_name(written, names)
    return name if name in names else axis_name(name)


def _y_name(sources: Sequence[Source], entries: Sequence[Entry], x: str, given: str) -> str:
    """A metric or a quantity over time. It is empty where the results must decide."""
    own = metrics_of(entry.result for entry in entries)
    is_papers = not entries or any(isinstance(e.result.scenario, Scenario) for e in entries)
    names = (*own, *METRICS, *DETAILS, *_TIME_OF) if is_papers else (*own, *LEARNING)
    policies = [source.name for source in sources if isinstance(source.content, Policy)]
    y = given or _USUAL_OVER.get(x) or ("greedy" if policies else "")
    curves = [source.content.curve for source in sources if isinstance(source.content, Policy)]
    if not given and y == "greedy" and any(np.isnan(curve[y]).all() for curve in curves):
        y = "reward"  # all that a policy of format 1 has
    y = checked("y", y, Choice(tuple(dict.fromkeys(names)))) if y else ""
    if y in own:
        return y
    if policies and y not in LEARNING:
        problem = f"{policies[0]} is a policy, which has only {', '.join(LEARNING)}; run it first"
        raise SettingError("y", y, problem)
    if y in _TIME_OF and x not in ("", _TIME_OF[y]):
        raise SettingError("x", x, f"must be {_TIME_OF[y]} in a plot of {y}")
    if y in _TIME_OF and any(isinstance(source.content, Sheet | Curve) for source in sources):
        raise InputError(f"your own curves can go with a metric, but not with {y}")
    return y


def _curves(ax: Axes, sources: Sequence[Source], asked: Request) -> list[Axes]:
    if any(isinstance(source.content, RouteResults) for source in sources):
        asked.check_for("routes")
        draw_routes(ax, sources, asked.y, asked.policies, asked.labels, asked.log)
        return [ax]
    entries = choose_entries(sources, asked.where, asked.policies)
    x = _spelled(entries, asked.x)
    ys = [y for given in asked.ys or [""] if (y := _y_name(sources, entries, x, given))]
    over_time = [y for y in ys if y in _TIME_OF and not any(y in e.result.metrics for e in entries)]
    if not over_time:
        asked.check_for("metrics")
        along = _spelled(entries, asked.along)
        asked = dataclasses.replace(asked, x=x, ys=list(dict.fromkeys(ys)), along=along)
        return draw_metrics(ax, sources, entries, asked)
    if over_time == ["fills"]:
        asked.check_for("fills")
        draw_fills(ax, sources, entries, asked.labels, asked.replica or 0, asked.xlim)
    else:
        asked.check_for("learning")
        draw_learning(ax, sources, entries, over_time[0], asked.labels, asked.log)
    return [ax]


def _policy(ax: Axes, sources: Sequence[Source], asked: Request) -> list[Axes]:
    asked.check_for("policy")
    varied = {name for s in sources if isinstance(s.content, Policy) for name in s.content.varied}
    point = {name: value for name, value in asked.where.items() if axis_name(name) in varied}
    entries = choose_entries(sources, point, asked.policies)
    trained = [entry.result.trained for entry in entries if entry.result.trained]
    if len(trained) != 1:
        raise InputError(
            f"--kind policy draws one trained policy, and there are {len(trained)} here; "
            "pick one of a run's with --policy, or a point of `train --vary` with --where"
        )
    inputs = {name: value for name, value in asked.where.items() if name not in point}
    draw_policy(ax, trained[0], asked.x or None, asked.y or None, inputs)
    return [ax]


def _only_results(sources: Sequence[Source], asked: Request, kind: str) -> list[Entry]:
    asked.check_for(kind)
    for source in sources:
        if isinstance(source.content, Sheet | Curve | Policy | RouteResults):
            raise InputError(f"--kind {kind} draws runs and sweeps, and {source.name} is neither")
    return choose_entries(sources, asked.where, asked.policies)


def _heat_map(ax: Axes, sources: Sequence[Source], asked: Request) -> list[Axes]:
    entries = _only_results(sources, asked, "heatmap")
    metrics = Choice(tuple(metrics_of(entry.result for entry in entries)))
    z = checked("z", asked.z, metrics) if asked.z else ""
    names = _spelled(entries, asked.x), _spelled(entries, asked.y), z
    return draw_heat_map(ax, sources, entries, names, asked.labels, asked.log)


def _delays(ax: Axes, sources: Sequence[Source], asked: Request) -> list[Axes]:
    entries = _only_results(sources, asked, "delays")
    form = checked("y", asked.y or "tail", Choice(tuple(FORMS)))
    draw_delays(ax, sources, entries, form, asked.labels, asked.log)
    return [ax]


_KINDS = {"curves": _curves, "heatmap": _heat_map, "delays": _delays, "policy": _policy}


def _frame(panels: Sequence[Axes], asked: Request, texts: Mapping[str, str]) -> None:
    """Apply the user's limits, labels and title."""
    if (asked.ylim or "ylabel" in texts) and len({ax.get_ylabel() for ax in panels} - {""}) > 1:
        raise InputError("these metrics have a panel each, so --ylim and --ylabel fit none of them")
    for ax in panels:
        restyle(ax)
        for axis, limits in (("x", asked.xlim), ("y", asked.ylim)):
            if limits and limits[0] <= 0 and getattr(ax, f"get_{axis}scale")() == "log":
                raise SettingError(f"{axis}lim", limits, "must be above 0 on a log axis")
            if limits:
                ax.set(**{f"{axis}lim": limits})
            name = f"{axis}label"
            if name in texts and (len(panels) == 1 or getattr(ax, f"get_{name}")()):
                ax.set(**{name: literal(texts[name])})
    if texts.get("title") and len(panels) > 1:
        figure_of(panels[0]).suptitle(literal(texts["title"]), size=setting("axes.titlesize"))
    elif texts.get("title"):
        panels[0].set_title(literal(texts["title"]))


def plot(
    *sources: Any,
    kind: str = "curves",
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    z: str | None = None,
    along: str | None = None,
    where: Mapping[str, Any] | None = None,
    policies: str | Sequence[str] | None = None,
    replica: int | None = None,
    labels: Labels = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    math: bool = False,
    log: bool | None = None,
    xlim: Sequence[float] | None = None,
    ylim: Sequence[float] | None = None,
    style: str | None = None,
    size: Sequence[float] | None = None,
    font: str | None = None,
    font_size: float | None = None,
    caption: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw on `ax`, or on a new pyplot figure, and return the Axes. docs/plots.md has more.

    A source is a file's path, a `Sweep`, a run's results, a `Result` or a list of them, a `Policy`,
    or a curve of your own: a CSV file, `(x, y)` or `(x, y, low, high)`.

    `x` is a setting, `policy`, or a metric, whose curves then run `along` a setting. `y` is one
    metric or several, or `greedy`, `reward`, `loss` or `epsilon` for learning curves, or `fills`
    for one `replica` of a traced run. `where`, such as `{"relays": [2, 3]}`, and `policies` choose
    among the results. `log` overrides the scale of y.

    `kind="heatmap"` colours the metric `z` over the settings `x` and `y`. `kind="delays"` draws
    the delays' distribution, as `y="tail"`, `"cdf"` or `"pmf"`. `kind="policy"` maps one policy's
    actions over its inputs `x` and `y`; `where` sets the others.

    `labels` has a text for each curve or for each source, or maps old words to new ones. With
    `math`, they and `title`, `xlabel` and `ylabel` may have formulas between dollars.

    `style` is `column` or `wide`, for a journal. `size` is in inches, and `font_size` in points.
    `caption=False` leaves out the small print. Later plots in the figure keep to these five.
    """
    opened, draw = open_sources(sources), _KINDS[checked("kind", kind, Choice(tuple(_KINDS)))]
    asked = Request(
        x=str(x or ""),
        ys=[] if y is None else [str(each) for each in listed(y) if each],
        z=str(z or ""),
        along=str(along or ""),
        where=clean_where(where),
        policies=policies,
        labels=clean_labels(labels, math),
        log=log,
        replica=replica,
        xlim=clean_limits("xlim", xlim),
        ylim=clean_limits("ylim", ylim),
    )
    typed = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    texts = {name: typed_text(name, text, math) for name, text in typed.items() if text is not None}
    wishes = clean_wishes(style=style, size=size, font=font, font_size=font_size, caption=caption)
    drawn = ax or new_axes()
    try:
        with drawing_on(drawn, wishes):
            panels = draw(drawn, opened, asked)
            _frame(panels, asked, texts)
            arrange(panels)
    except InputError:
        if ax is None:  # or a notebook would show an empty figure under the error
            optional("matplotlib.pyplot", "plot").close(drawn.figure)
        raise
    return drawn
