"""One result from several trainings of a learner."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from mcrelay.model.intervals import mean_of
from mcrelay.result import DETAILS, METRICS, Result

_RANGES = {"throughput": (0.0, 0.5), "secure_throughput": (0.0, 0.5), "delay": (1.0, math.inf)}


def _clip(value: float, metric: str) -> float:
    return float(np.clip(value, *_RANGES.get(metric.split("_p")[0], (0.0, 1.0))))


def pool(result: Result, trainings: tuple[Result, ...]) -> Result:
    """`result` as the mean of those `trainings` that have values so far."""
    known = [each for each in trainings if each.slots or each.stop == "solved"]
    metrics: dict[str, Any] = dict.fromkeys(METRICS + DETAILS)
    for name in METRICS + DETAILS:
        estimates = [getattr(each, name) for each in known]
        if estimates and all(estimates):
            metrics[name] = mean_of(estimates).map(functools.partial(_clip, metric=name))

    if uses := [each.relay_use for each in known if each.relay_use]:
        metrics["relay_use"] = tuple(np.mean(uses, axis=0).tolist())

    notes = []
    if known:
        some = (
            f"{len(known)} of the {len(trainings)}" if len(known) < len(trainings) else len(known)
        )
        notes.append(f"the mean of {some} trainings, whose spread is in the intervals")
    if metrics["waste"]:
        wastes = [each.waste.value for each in known if each.waste]
        notes[0] += f"; their waste runs from {min(wastes):.6g} to {max(wastes):.6g}"
    for each in trainings:
        if each.stop == "diverged" or each.settled is False or (each in known and not each.waste):
            notes += [f"seed {each.seed}: {note}" for note in each.notes]
    stops = {each.stop for each in trainings}
    worst_first = ("unfinished", "diverged", "slots", "precision", "solved")
    return dataclasses.replace(
        result,
        trainings=trainings,
        slots=sum(each.slots for each in trainings),
        stop=min(stops, key=worst_first.index),
        settled=all(each.settled for each in known) if result.method != "exact" else None,
        notes=tuple(notes),
        **metrics,
    )
