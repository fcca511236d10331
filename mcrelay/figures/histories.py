"""Quantities over time, such as learning curves. A long one is drawn as means over bins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.figures.style import MOST_NAMED, looks, use_whole_ticks
from mcrelay.figures.text import literal
from mcrelay.learn.curve import Curve, trial_episodes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEARNING = {
    "greedy": "Waste of the greedy policy",
    "reward": "Mean reward per step, with exploration",
    "loss": "Loss",
    "epsilon": "Exploration rate ε",
}
"""What a learning curve records, and each axis's label."""

_BINS, _MARKERS = 200, 8

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class History:
    """For each bin of `width` steps: its middle, and the values' mean and extremes in it.

    A width of 0 stands for single trials, at any times.
    """

    width: int
    time: Floats
    mean: Floats
    least: Floats
    most: Floats


def summarise(blocks: Iterable[NDArray[Any]], steps: range, bins: int = _BINS) -> list[History]:
    """A history for each column of `blocks`, which have a row a step and are read one at a time."""
    width = -(-len(steps) // bins)
    starts = np.arange(0, len(steps), width)
    sizes = np.diff(starts, append=len(steps))
    folds: list[tuple[np.ufunc, float]] = [
        (np.add, 0.0),
        (np.minimum, np.inf),
        (np.maximum, -np.inf),
    ]
    totals: list[Floats] = []
    done = 0
    for block in blocks:
        totals = totals or [np.full((len(starts), block.shape[1]), start) for _, start in folds]
        touched = slice(done // width, (done + len(block) - 1) // width + 1)
        cuts = np.maximum(starts[touched] - done, 0)
        for total, (fold, _) in zip(totals, folds, strict=True):
            total[touched] = fold(total[touched], fold.reduceat(block, cuts, dtype=float))
        done += len(block)
    time = steps.start + starts + (sizes - 1) / 2
    return [
        History(width, time, sums / sizes, least, most)
        for sums, least, most in zip(*(total.T for total in totals), strict=True)
    ]


def learning_history(curve: Curve, y: str) -> History:
    values = curve[y].astype(float)
    if y != "greedy":
        return summarise([values.reshape(-1, 1)], range(1, len(values) + 1))[0]
    trials = np.array(sorted(trial_episodes(len(values))))
    if np.isnan(values).all():
        raise InputError(
            "this policy was saved without trials of its greedy self; train it again, or plot "
            "--y reward, which includes exploration"
        )
    return History(0, trials + 1.0, values[trials], values[trials], values[trials])


def draw_histories(
    ax: Axes,
    histories: Sequence[History],
    labels: Sequence[str],
    step: str,
    is_log: bool = False,
) -> list[str]:
    """Draw the histories, and return the sentences that explain them. `step` names time's unit."""
    if is_log and any((history.mean > 0).any() for history in histories):
        ax.set_yscale("log", nonpositive="mask")
    use_whole_ticks(ax.xaxis)
    styles = looks(ax, range(len(labels)))
    for index, (history, label, look) in enumerate(zip(histories, labels, styles, strict=True)):
        gap = max(1, len(history.time) // _MARKERS)
        ax.plot(
            history.time,
            history.mean,
            label=literal(label) if index < MOST_NAMED else "",
            markevery=(index * gap // len(histories), gap),
            drawstyle="steps-mid" if history.width == 1 else "default",
            **look,
        )
        if history.width > 1:
            shade = {"color": look["color"], "alpha": 0.14 / len(histories), "linewidth": 0}
            ax.fill_between(history.time, history.least, history.most, **shade)
    notes = []
    if max(widths := sorted({history.width for history in histories})) > 1:
        spans = " or ".join(f"{width:,}" for width in widths)
        notes.append(f"Lines: means over {spans} {step}s. Shading: the least to the most.")
    if len(histories) > MOST_NAMED:
        notes.append(f"Only the first {MOST_NAMED} of {len(histories):,} curves are named.")
    return notes
