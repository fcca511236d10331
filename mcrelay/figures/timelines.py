"""Results over time: how their policies learned, and how their buffers filled."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcrelay.errors import InputError
from mcrelay.figures.caption import add_caption
from mcrelay.figures.fills import fill_histories
from mcrelay.figures.grouping import Labels, Name, choose_labels, group_entries
from mcrelay.figures.histories import LEARNING, draw_histories, learning_history
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.style import finish, use_whole_ticks
from mcrelay.results.tidy import coordinates
from mcrelay.results.wording import shared_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _trainings(entries: Sequence[Entry]) -> list[Entry]:
    """An entry for each training, with the scenario and the seed that it was trained with."""
    found = {}
    for entry in entries:
        for result in entry.result.trainings or [entry.result]:
            held = getattr(entry.source.content, "given", {}).get(result.policy)
            if (policy := result.trained or held) and len(policy.curve):
                own = dataclasses.replace(
                    result,
                    policy=entry.result.policy,
                    point={} if held else entry.result.point,
                    scenario=policy.scenario,
                    seed=policy.seed,
                    trained=policy,
                )
                found[entry.source, id(policy)] = Entry(entry.source, own, coordinates(own))
    return list(found.values())


def _singles(entries: Sequence[Entry], sources: Sequence[Source]) -> list[tuple[Name, Entry]]:
    named = [(name, group[0]) for name, group in group_entries(entries, "")]
    return sorted(named, key=lambda pair: sources.index(pair[0].source))


def draw_learning(
    ax: Axes,
    sources: Sequence[Source],
    entries: Sequence[Entry],
    y: str,
    labels: Labels,
    log: bool | None,
) -> None:
    named = _singles(_trainings(entries), sources)
    if not named:
        raise InputError("there is no learning curve here; `mcrelay train` saves a policy with one")
    policies = [entry.result.trained for _, entry in named if entry.result.trained]
    notes = draw_histories(
        ax,
        [learning_history(policy.curve, y) for policy in policies],
        choose_labels([name for name, _ in named], sources, labels),
        "episode",
        is_log=y == "loss" if log is None else log,
    )
    title, costs = LEARNING[y], {str(policy.scenario.cost).capitalize() for policy in policies}
    if y == "greedy":
        notes.append("Each point is a short trial from the start, with no exploration.")
        title = title.replace("Waste", costs.pop() if len(costs) == 1 else "Cost")
    finish(ax, "Episode", title, is_dense=len(policies) > 1)
    add_caption(ax, [*shared_settings([policy.scenario for policy in policies]), *notes])


def draw_fills(
    ax: Axes,
    sources: Sequence[Source],
    entries: Sequence[Entry],
    labels: Labels,
    replica: int,
    window: Sequence[float] | None,
) -> None:
    """Each relay's fill for one policy, or each policy's total for several."""
    as_total = len(entries) > 1
    names, histories = [], []
    for name, entry in _singles(entries, sources):
        own = fill_histories(entry.source.content, entry.result, replica, window, as_total)
        histories += own
        each = [Name(name.source, (*name.parts, f"relay {k}")) for k in range(len(own))]
        names += [name] if as_total else each
    notes = draw_histories(ax, histories, choose_labels(names, sources, labels), "slot")
    results = [entry.result for entry in entries]
    most = max(r.scenario.buffer * (r.scenario.relays if as_total else 1) for r in results)
    ax.set_ylim(-0.04 * most, 1.04 * most)
    use_whole_ticks(ax.yaxis)
    if any(result.replicas != 1 for result in results):
        notes.append(f"Replica {replica} only; --replicas 1 gives one long history.")
    if not all(result.complete for result in results):
        notes.append("The run is unfinished.")
    y_label = "Packets in all buffers" if as_total else "Packets in the buffer"
    finish(ax, "Slot, after the warm-up", y_label, is_dense=True)
    add_caption(ax, [*shared_settings([result.scenario for result in results]), *notes])
