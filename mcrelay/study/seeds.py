"""A result's parts, one for each training seed, and how they make one result."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcrelay.methods.exact.limits import OPTIMAL
from mcrelay.methods.options import Options
from mcrelay.model.intervals import mean_of
from mcrelay.model.model import Model
from mcrelay.relay.learners.catalogue import LEARNERS, RANDOMISED
from mcrelay.relay.learners.policy import Runnable
from mcrelay.relay.learners.training import Training
from mcrelay.relay.scenario import Scenario
from mcrelay.results.record import metrics_of
from mcrelay.results.studies import Result

_METHODS = ("rare", "monte-carlo", "exact")
"""A mean of trainings goes by the first of these that any of them used."""


def split(result: Result, options: Options) -> tuple[list[Result], list[Options]]:
    """The parts, as far as they have come, and the options of each."""
    if options.train_seeds == 1 or result.runnable not in RANDOMISED:
        return [result], [options]
    each = [options.for_training(index) for index in range(options.train_seeds)]
    return list(result.trainings or [dataclasses.replace(result, seed=o.seed) for o in each]), each


def is_solved_for(policy: Runnable, model: Model) -> bool:
    """Whether it is the optimum of a user's model, which is found as its chain is solved."""
    return policy == OPTIMAL and not isinstance(model, Scenario)


def training_for(part: Result, hyperparameters: Mapping[str, Any]) -> Training | None:
    """None if it has its policy, or needs none."""
    if part.complete or not isinstance(name := part.runnable, str) or name not in LEARNERS:
        return None
    if is_solved_for(name, part.scenario):
        return None
    own = (hyperparameters.keys() & LEARNERS[name].names()) - {*part.scenario.names()}
    return Training(part.scenario, name, part.seed, {key: hyperparameters[key] for key in own})


def pool(result: Result, trainings: tuple[Result, ...]) -> Result:
    """`result` as the mean of those `trainings` that have values so far."""
    known = [each for each in trainings if each.slots or each.stop == "solved"]
    metrics: dict[str, Any] = dict.fromkeys(result.metrics)
    for name, metric in metrics_of(known).items():
        estimates: list[Any] = [each.metrics.get(name) for each in known]
        metrics[name] = metric.clip(mean_of(estimates)) if all(estimates) else None
    uses = [each.relay_use for each in known if each.relay_use]
    notes = []
    if known:
        some = (
            f"{len(known)} of the {len(trainings)}" if len(known) < len(trainings) else len(known)
        )
        notes.append(f"the mean of {some} trainings, whose spread is in the intervals")
    cost = str(result.scenario.cost)
    if metrics[cost]:
        costs = [estimate.value for each in known if (estimate := each.metrics[cost])]
        notes[0] += f"; their {cost} runs from {min(costs):.6g} to {max(costs):.6g}"
    for each in trainings:
        is_withheld = each in known and not each.metrics[cost]
        if each.stop == "diverged" or each.settled is False or is_withheld:
            notes += [f"seed {each.seed}: {note}" for note in each.notes]
    stops = {each.stop for each in trainings}
    worst_first = ("unfinished", "diverged", "reach", "slots", "floor", "precision", "solved")
    methods = {each.method for each in trainings if each.complete}
    is_complete = "unfinished" not in stops  # till then, "exact" would be taken as a request
    method = min(methods, key=_METHODS.index) if is_complete else result.method
    return dataclasses.replace(
        result,
        method=method,
        trainings=trainings,
        slots=sum(each.slots for each in trainings),
        stop=min(stops, key=worst_first.index),
        settled=None if method == "exact" else all(each.settled is not False for each in known),
        notes=tuple(notes),
        metrics=metrics,
        relay_use=tuple(np.mean(uses, axis=0).tolist()) if uses else None,
    )
