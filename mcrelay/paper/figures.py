"""The paper's figures, each with the waste beside it, and the jam without a stall limit."""

import dataclasses
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcrelay.figures.curves import Curve, Point
from mcrelay.figures.plot import plot
from mcrelay.figures.saving import save
from mcrelay.paper.claims import Readings
from mcrelay.paper.measuring import Measurements
from mcrelay.paper.plan import (
    DQL,
    FIXED_EAVESDROPPER,
    LEARNERS,
    OUR_DQL,
    PAPER,
    POLICIES,
    TQL,
    Experiment,
)
from mcrelay.relay.learners.catalogue import never_leaks
from mcrelay.results.studies import Result
from mcrelay.results.wording import shared_settings

_WIDTH_INCHES, _CAPTION_LETTERS = 9.0, 160


def _new_figure(rows: int, columns: int, **sharing: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH_INCHES, 1.2 + 2.7 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)


def _finish(figure: Figure, plan: Experiment, sentences: Sequence[str]) -> Figure:
    """One legend and one caption, in place of each panel's own."""
    entries = max((ax.get_legend_handles_labels() for ax in figure.axes), key=lambda e: len(e[0]))
    has_rings = any(line.get_gid() == "doubtful" for ax in figure.axes for line in ax.lines)
    for ax in figure.axes:
        ax.set_ymargin(0.12)  # panels this low need more room for the arrows
        ax.set_ylim(top=min(ax.get_ylim()[1], 3))  # but no tick for a probability of 10
        for part in filter(None, [ax.get_legend(), *ax.texts]):
            part.remove()
    figure.legend(
        *entries, loc="outside upper center", ncols=len(POLICIES), handlelength=3, frameon=False
    )
    caption = [*sentences, "Rings: not settled."] if has_rings else list(sentences)
    if plan.episodes:
        caption.append(f"QUICK LOOK: training is cut to {plan.episodes:,} episodes.")
    text = textwrap.fill(" ".join(caption), _CAPTION_LETTERS)
    figure.supxlabel(text, x=0.01, horizontalalignment="left", fontsize=7.5, color="0.25")
    return figure


def _figure(
    plan: Experiment,
    readings: Readings,
    panels: Sequence[tuple[str, str, str]],
    policies: Sequence[str],
    *remarks: str,
) -> Figure:
    """Each panel has a title, an axis and a metric."""
    rows = 2 if len(panels) > 3 else 1
    figure, places = _new_figure(rows, len(panels) // rows)
    points = []
    for ax, (title, axis, metric) in zip(places, panels, strict=True):
        results = [
            dataclasses.replace(readings[at, name], scenario=at)
            for name in policies
            for at in plan.scenarios(axis)
        ]
        if any(getattr(result, metric) for result in results):
            plot(results, x=axis, y=metric, ax=ax)
        points += [getattr(result, metric) for result in results]
        ax.set_xticks(plan.axes[axis])
        ax.set_title(title, fontsize=10)
    sentences = [
        f"Unless varied: secrecy rate {PAPER.secrecy_rate:g},",
        *shared_settings([PAPER]),
        *remarks,
        f"{DQL} and {TQL}: the median of {plan.train_seeds} trainings at each point, with its",
        f"interval. {OUR_DQL} (one training) and baselines: 95% intervals.",
    ]
    if any(point and point.high and not point.value for point in points):
        sentences.append("Arrows: no events (in the median training), so an upper bound.")
    if any(metric == "sop" for _, _, metric in panels):
        safe = " and ".join(name for name in policies if never_leaks(name, PAPER))
        sentences.append(f"By construction, SOP is 0 for {safe}.")
    return _finish(figure, plan, sentences)


def _paper_figure(
    plan: Experiment,
    measured: Measurements,
    number: int,
    axes: tuple[str, str],
    policies: Sequence[str],
) -> Figure:
    """COP along the first of `axes` and SOP along the second, then the waste along each."""
    panels = [
        (f"Figure {number}a: COP", axes[0], "cop"),
        (f"Figure {number}b: SOP", axes[1], "sop"),
    ]
    panels += [("Waste", axis, "waste") for axis in dict.fromkeys(axes)]
    return _figure(plan, measured.readings, panels, policies)


def _fixed_eavesdropper_figure(plan: Experiment, measured: Measurements) -> Figure:
    ((setting, value),) = FIXED_EAVESDROPPER.items()
    panels = [("COP", "snr_db", "cop"), ("Waste", "snr_db", "waste")]
    remark = f"The eavesdropper's mean SNR stays at {value:g} dB."
    return _figure(plan, measured.variants[setting][value], panels, POLICIES, remark)


def _waste_over(length: int, result: Result) -> Point:
    parts = dataclasses.astuple(result.waste) if result.waste else (None,) * 3
    value, low, high = (math.nan if part is None else part for part in parts)
    return Point(length, value, low, high)


def _jam_figure(plan: Experiment, measured: Measurements) -> Figure:
    figure, places = _new_figure(1, 2, sharey=True)
    for ax, limit in zip(places, (None, PAPER.stall_limit), strict=True):
        points: dict[str, list[Point]] = {}
        for length, results in measured.jam.items():
            for result in results:
                if result.scenario.stall_limit == limit:
                    points.setdefault(result.policy, []).append(_waste_over(length, result))
        plot(*[Curve(name, each, name) for name, each in points.items()], ax=ax)
        ax.set(xscale="log", xlabel="Replica length (slots)")
        ax.set_title(f"Stall limit {limit}" if limit else "No stall limit", fontsize=10)
    places[0].set_ylabel("Waste (share of slots)")
    sentences = [
        "The paper's scenario, with af relaying. Each point is the mean over whole replicas that",
        "start from empty buffers, with its 95% interval. Each learner is its first training, made",
        f"with a stall limit of {PAPER.stall_limit}.",
        "Arrows: no events, so an upper bound.",
    ]
    return _finish(figure, plan, sentences)


def save_figures(plan: Experiment, measured: Measurements, folder: Path) -> list[Path]:
    figures = {
        "figure-7": _paper_figure(plan, measured, 7, ("snr_db", "secrecy_rate"), LEARNERS),
        "figure-8": _paper_figure(plan, measured, 8, ("relays", "relays"), LEARNERS),
        "figure-9": _paper_figure(plan, measured, 9, ("buffer", "buffer"), LEARNERS),
        "figure-10": _paper_figure(plan, measured, 10, ("snr_db", "secrecy_rate"), POLICIES),
        "fixed-eavesdropper": _fixed_eavesdropper_figure(plan, measured),
        "jam": _jam_figure(plan, measured),
    }
    paths = [folder / f"{name}.png" for name in figures]
    for path, figure in zip(paths, figures.values(), strict=True):
        save(figure, path, overwrite=True)
    return paths
