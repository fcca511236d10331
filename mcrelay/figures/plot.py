"""`mcrelay.plot`: from what a user gives to the kind of figure that suits it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mcrelay.errors import InputError, SettingError, optional
from mcrelay.figures.curves import Curve
from mcrelay.figures.grouping import Labels
from mcrelay.figures.histories import LEARNING
from mcrelay.figures.metrics import draw_metric
from mcrelay.figures.policy_map import draw_policy
from mcrelay.figures.routes import draw_routes
from mcrelay.figures.sources import Entry, Source, choose_entries, open_sources
from mcrelay.figures.style import literal, new_axes
from mcrelay.figures.timelines import draw_fills, draw_learning
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.metrics import DETAILS, METRICS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import axis_name, match_name
from mcrelay.results.record import metrics_of
from mcrelay.results.routes import RouteResults
from mcrelay.settings import Choice, Real, checked
from mcrelay.storage.spreadsheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TIME_OF = {**dict.fromkeys(LEARNING, "episode"), "fills": "slot"}
_USUAL_OVER = {"episode": "greedy", "slot": "fills"}


def _axes(
    sources: Sequence[Source], entries: Sequence[Entry], x: str | None, y: str | None
) -> tuple[str, str]:
    """The names of x and y, which are empty where the results must decide."""
    settings = {name for entry in entries for name in entry.coordinates}
    x, given = match_name(str(x or ""), settings), y
    x = x if x in settings else axis_name(x)
    own = metrics_of(entry.result for entry in entries)
    is_papers = not entries or any(isinstance(e.result.scenario, Scenario) for e in entries)
    names = (*own, *METRICS, *DETAILS, *_TIME_OF) if is_papers else (*own, *LEARNING)
    policies = [source.name for source in sources if isinstance(source.content, Policy)]
    y = y or _USUAL_OVER.get(x) or ("greedy" if policies else "")
    curves = [source.content.curve for source in sources if isinstance(source.content, Policy)]
    if not given and y == "greedy" and any(np.isnan(curve[y]).all() for curve in curves):
        y = "reward"  # all that a policy of format 1 has
    y = checked("y", y, Choice(tuple(dict.fromkeys(names)))) if y else ""
    if y in own:
        return x, y
    if policies and y not in LEARNING:
        problem = f"{policies[0]} is a policy, which has only {', '.join(LEARNING)}; run it first"
        raise SettingError("y", y, problem)
    if y in _TIME_OF and x not in ("", _TIME_OF[y]):
        raise SettingError("x", x, f"must be {_TIME_OF[y]} in a plot of {y}")
    if y in _TIME_OF and any(isinstance(source.content, Sheet | Curve) for source in sources):
        raise InputError(f"your own curves can go with a metric, but not with {y}")
    return x, y


def _only_policy(entries: Sequence[Entry]) -> Policy:
    trained = [entry.result.trained for entry in entries if entry.result.trained]
    if len(trained) != 1:
        raise InputError(
            f"--kind policy draws one trained policy, and there are {len(trained)} here; "
            "pick one of a run's with --policy, or a point of `train --vary` with --where"
        )
    return trained[0]


def _limits(name: str, limits: Any) -> tuple[float, float] | None:
    if limits is None:
        return None
    try:
        low, high = map(Real(-1e300, 1e300).clean, limits)
        if low >= high:
            raise ValueError
    except (TypeError, ValueError):
        raise SettingError(name, limits, "must be two numbers, the lower first") from None
    return low, high


def _clean_labels(labels: Any) -> Labels:
    if labels is None or isinstance(labels, Mapping):
        return labels
    is_one = isinstance(labels, str) or not isinstance(labels, Iterable)
    return [str(label) for label in ([labels] if is_one else labels)]


def plot(
    *sources: Any,
    x: str | None = None,
    y: str | None = None,
    labels: Labels = None,
    ax: "Axes | None" = None,
    where: Mapping[str, Any] | None = None,
    policies: str | Sequence[str] | None = None,
    title: str | None = None,
    log: bool | None = None,
    xlim: Sequence[float] | None = None,
    ylim: Sequence[float] | None = None,
    replica: int = 0,
    kind: str = "curves",
) -> "Axes":
    """Draw on `ax`, or on a new pyplot figure, and return the Axes. docs/plots.md has more.

    A source is a file's path, a `Sweep`, a run's results, a `Result` or a list of them, a `Policy`,
    or a curve of your own: a CSV file, `(x, y)` or `(x, y, low, high)`.

    `x` is a setting or `policy`. `y` is a metric, or `greedy`, `reward`, `loss` or `epsilon` for
    learning curves, or `fills` for one `replica` of a traced run. `where`, such as
    `{"relays": [2, 3]}`, and `policies` choose among the results. `labels` has a text for each
    curve or for each source, or maps old words to new ones. `log` overrides the scale of y.

    `kind="policy"` maps one policy's actions over its inputs `x` and `y`; `where` sets the others.
    """
    opened = open_sources(sources)
    labels = _clean_labels(labels)
    is_underwater = any(isinstance(source.content, RouteResults) for source in opened)
    if is_map := checked("kind", kind, Choice(("curves", "policy"))) == "policy":
        if labels or log is not None or not isinstance(where, Mapping | None):
            raise InputError("a policy's map takes no --label or --log, and `where` as a mapping")
        varied = {
            name for s in opened if isinstance(s.content, Policy) for name in s.content.varied
        }
        point = {name: value for name, value in (where or {}).items() if axis_name(name) in varied}
        where = {name: value for name, value in (where or {}).items() if name not in point}
        policy = _only_policy(choose_entries(opened, point, policies))
    elif is_underwater:
        if x or where:
            raise InputError("underwater routes take --y and --policy, but not --x or --where")
    else:
        entries = choose_entries(opened, where, policies)
        x, y = _axes(opened, entries, x, y)
    xlim, ylim = _limits("xlim", xlim), _limits("ylim", ylim)
    drawn = ax or new_axes()
    try:
        if is_map:
            draw_policy(drawn, policy, x, y, where or {})
        elif is_underwater:
            draw_routes(drawn, opened, y, policies, labels, log)
        elif y not in _TIME_OF or any(y in entry.result.metrics for entry in entries):
            draw_metric(drawn, opened, entries, x or "", y or "", labels, log)
        elif y == "fills":
            draw_fills(drawn, opened, entries, labels, replica, xlim)
        else:
            draw_learning(drawn, opened, entries, y, labels, log)
        for axis, limits in (("x", xlim), ("y", ylim)):
            if limits and limits[0] <= 0 and getattr(drawn, f"get_{axis}scale")() == "log":
                raise SettingError(f"{axis}lim", limits, "must be above 0 on a log axis")
            if limits:
                drawn.set(**{f"{axis}lim": limits})
    except InputError:
        if ax is None:  # or a notebook would show an empty figure under the error
            optional("matplotlib.pyplot", "plot").close(drawn.figure)
        raise
    if title:
        drawn.set_title(literal(str(title)))
    return drawn
