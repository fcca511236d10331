"""The distribution of the packets' delays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.figures.caption import add_caption
from mcrelay.figures.grouping import Labels, choose_labels, group_entries
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.style import MOST_NAMED, finish, looks, use_whole_ticks
from mcrelay.figures.text import literal
from mcrelay.results.wording import shared_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMS = {
    "tail": "Share of packets with a longer delay",
    "cdf": "Share of packets with at most this delay",
    "pmf": "Share of packets with this delay",
}
"""How a distribution may be drawn, and each axis's label."""

_BINS_AN_OCTAVE = 256  # so from 512 slots on, a bin holds several delays


def _heights(delays: NDArray[Any], shares: NDArray[Any], form: str) -> NDArray[Any]:
    if form == "cdf":
        return np.cumsum(shares)
    if form == "tail":  # summed from the far end, as 1 - cdf would lose the smallest
        return np.append(np.cumsum(shares[::-1])[-2::-1], 0.0)
    slots_in_bin = np.maximum(1, 2 ** np.floor(np.log2(delays)) / _BINS_AN_OCTAVE)
    return shares / slots_in_bin


def draw_delays(
    ax: Axes,
    sources: Sequence[Source],
    entries: Sequence[Entry],
    form: str,
    labels: Labels,
    log: bool | None,
) -> None:
    measured = [
        e for e in entries if (held := e.result.delay_distribution) is not None and held.size
    ]
    if not measured:
        raise InputError("no result has a distribution of delays; simulate with --details")
    if len(measured) > MOST_NAMED:
        raise InputError(f"{len(measured):,} distributions are too many; pick some with --where")
    named = group_entries(measured, "")
    texts = choose_labels([name for name, _ in named], sources, labels)
    if form == "tail" if log is None else log:
        ax.set_yscale("log", nonpositive="mask")
    use_whole_ticks(ax.xaxis)
    for (_, [entry]), text, look in zip(named, texts, looks(ax, range(len(named))), strict=True):
        delays, shares = np.asarray(entry.result.delay_distribution)
        if form == "pmf":  # with no line, which would bridge the delays that never occurred
            look["linestyle"] = "none"
        else:
            look |= {"drawstyle": "steps-post", "marker": "none"}
        ax.plot(delays, _heights(delays, shares, form), label=literal(text), **look)
    finish(ax, "Delay (slots)", FORMS[form])
    notes = ["Shares of the packets that were counted, with no intervals."]
    if missing := len(entries) - len(measured):
        notes.append(f"No distribution for {missing:,} of the {len(entries):,} results.")
    if any(not e.result.complete or e.result.settled is False for e in measured):
        notes.append("Some results are unfinished or unsettled.")
    add_caption(ax, [*shared_settings([entry.result.scenario for entry in measured]), *notes])
