"""The picture of what a policy learned: a map of its actions."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mcrelay.errors import optional
from mcrelay.figures.caption import add_caption
from mcrelay.figures.policy_slices import Array, Input, slice_of
from mcrelay.figures.style import finish, setting, use_whole_ticks
from mcrelay.figures.text import literal
from mcrelay.relay.learners.policy import Policy
from mcrelay.results.wording import shared_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STATED, _MOST_NUMBERED = 24, 24


def _colours(policy: Policy, actions: int) -> Array:
    """Blues receive, oranges forward and grey idles. A user's actions just differ."""
    maps = optional("matplotlib", "plot").colormaps
    if policy.learned:
        return maps["Set3"](np.arange(actions) % maps["Set3"].N)
    shades = np.linspace(0.2, 0.7, policy.scenario.relays)
    return np.vstack([maps["Blues"](shades), maps["Oranges"](shades), maps["Greys"]([0.2])])


def _edges(axis: Input) -> Array:
    points = axis.points
    margin = 0.5 if points.dtype.kind == "i" or len(points) == 1 else 0
    return np.hstack([points[0] - margin, (points[1:] + points[:-1]) / 2, points[-1] + margin])


def _held(values: dict[str, float | None]) -> str:
    """Neighbours with one name and one value are stated together, as in `a[0] to a[5] = 2`."""
    phrases = []
    for (_, value), run in itertools.groupby(values, lambda n: (n.split("[")[0], values[n])):
        first, *others = run
        if value is not None:
            phrases.append(f"{first}{f' to {others[-1]}' if others else ''} = {value:.3g}")
    if len(phrases) > _MOST_STATED:
        phrases[_MOST_STATED:] = [f"and {len(phrases) - _MOST_STATED} more"]
    return f"With {', '.join(phrases)}." if phrases else ""


def draw_policy(
    ax: Axes, policy: Policy, x: str | None, y: str | None, where: Mapping[str, Any]
) -> None:
    shown = slice_of(policy, x, y, where)
    colours = _colours(policy, len(shown.action_names))
    across, up, *_ = *shown.axes.values(), Input(np.zeros(1), 0)
    is_coarse = max(shown.actions.shape) <= _MOST_NUMBERED
    lines: dict[str, Any] = {"edgecolors": "white", "linewidth": 0.5} if is_coarse else {}
    ax.pcolormesh(_edges(across), _edges(up), colours[shown.actions], rasterized=not lines, **lines)
    points = setting("legend.fontsize")
    for action in np.unique(shown.actions):
        name, (rows, columns) = shown.action_names[action], np.nonzero(shown.actions == action)
        label = literal(name if policy.learned else f"{action}: {name}")
        ax.fill([], [], color=colours[action], label=label)
        # Shades alone are hard to tell apart, so number each cell, or else one of each action's.
        for cell in range(len(rows)) if is_coarse else [_most_central(rows, columns)]:
            place = across.points[columns[cell]], up.points[rows[cell]]
            ax.text(*place, str(action), ha="center", va="center", fontsize=points, clip_on=True)
    for name, axis, each in (("x", ax.xaxis, across), ("y", ax.yaxis, up)):
        if each.is_log:
            ax.set(**{f"{name}scale": "log"})
        elif each.points.dtype.kind == "i":
            use_whole_ticks(axis)
        ax.set(**{f"{name}lim": _edges(each)[[0, -1]]})
    if len(shown.axes) == 1:
        ax.set_yticks([])
    x_label, y_label, *_ = *shown.axes, ""
    finish(ax, x_label, y_label, is_dense=True)
    ax.grid(False, which="both")
    first = f"The actions of {policy.name}. {_held(shown.held)} {shown.note}"
    add_caption(ax, [first, *shared_settings([policy.scenario])])


def _most_central(rows: Array, columns: Array) -> int:
    return int(np.hypot(rows - rows.mean(), columns - columns.mean()).argmin())
