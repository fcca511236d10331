"""A closer look, for a run's ranking, at a policy whose cost had too few events."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from mcrelay.errors import SettingError, UnsolvableError
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.model.metrics import Estimate
from mcrelay.model.rule import BATCH
from mcrelay.progress import Progress
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result
from mcrelay.study.auto import (
    AFFORDABLE_CHAIN,
    UnlessHopeless,
    has_long_run,
    rare_options,
    usual_rare_slots,
)
from mcrelay.study.methods import begin_simulation, cost_of_solving, solved
from mcrelay.study.seeds import pool

_PRECISION = 0.3
_MOST_PLAIN_SLOTS, _MOST_RARE_SLOTS, _MOST_RARE_SLOTS_OF_AN_OWN_MODEL = 3e7, 4e7, 1e7
_SLOTS_A_COUNTED_ONE = 100
"""So that a quick run stays quick."""
_LONGEST_WARMUP = 2**10
"""For the rare-event method, whose lead-in can be half of it."""


def _has_few_events(estimate: Estimate | None) -> bool:
    return bool(estimate and estimate.value >= 0 and estimate.margin > _PRECISION * estimate.value)


def _rare_slots(result: Result, run: Options) -> float:
    """0 if the method would take too long."""
    model, most = result.scenario, _MOST_RARE_SLOTS_OF_AN_OWN_MODEL
    if isinstance(model, Scenario):  # each relay adds to a slot's work
        most = _MOST_RARE_SLOTS * min(1, Scenario.relays / model.relays)
    slots = min(most, _SLOTS_A_COUNTED_ONE * run.slots)
    is_enough = slots >= usual_rare_slots(model, _PRECISION) / 2
    return slots if is_enough and (result.warmup or 0) <= _LONGEST_WARMUP else 0


def _closer(
    result: Result, run: Options, workers: Workers, progress: Progress
) -> Iterator[Findings]:
    """What each method that is within bounds finds, the cheapest first."""

    def simulated(options: Options) -> Findings:
        simulation = begin_simulation(result, options, {}, workers, progress)
        simulation.run(progress)
        return simulation.report()

    model, chain = result.scenario, cost_of_solving(result)
    if chain is None or chain < AFFORDABLE_CHAIN:
        with contextlib.suppress(UnsolvableError):
            yield solved(result, progress)
    aims: dict[str, Any] = {
        "seed": result.seed,
        "precision": _PRECISION,
        "precision_of": model.cost,
    }
    longer = int(min(_MOST_PLAIN_SLOTS, _SLOTS_A_COUNTED_ONE * run.slots))
    is_compiled = not (result.rule and result.rule.form == BATCH)
    if getattr(result, model.cost).value and longer > result.slots and is_compiled:
        yield simulated(UnlessHopeless(**aims, slots=longer, warmup=run.warmup))
    slots = _rare_slots(result, run)
    if slots and (options := rare_options(result, Options(**aims), slots)):
        with contextlib.suppress(SettingError):  # it has too much state
            yield simulated(options)


def refine(result: Result, run: Options, workers: Workers, progress: Progress) -> Result | None:
    """None if there were events enough, or if no method can do better within the bounds."""
    cost = result.scenario.cost
    blank = Result(
        policy=result.policy,
        scenario=result.scenario,
        seed=result.seed,
        metrics=dict.fromkeys(result.metrics),
    )
    if result.trainings:
        closer = [refine(each, run, workers, progress) for each in result.trainings]
        if not any(closer):
            return None
        parts = [new or old for new, old in zip(closer, result.trainings, strict=True)]
        return dataclasses.replace(pool(blank, tuple(parts)), trainings=())
    counted = result.metrics.get(cost)
    is_plain = result.method == "monte-carlo" and not run.auto
    if not (is_plain and _has_few_events(counted) and has_long_run(result.scenario, run)):
        return None
    best, refined = result.metrics[cost], None
    for found in _closer(result, run, workers, progress):
        if (estimate := found.values.get(cost)) and best and estimate.margin < best.margin:
            facts = {name: getattr(found, name) for name in ("method", "stop", "slots", "settled")}
            refined = dataclasses.replace(blank, metrics=blank.metrics | {cost: estimate}, **facts)
            best = estimate
        if not _has_few_events(best):
            break
    return refined
