"""A closer look, for a run's ranking, at a policy whose cost had too few events."""

import contextlib
import dataclasses

from mcrelay.errors import SettingError, UnsolvableError
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.model.metrics import Estimate
from mcrelay.progress import Progress
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result
from mcrelay.study.auto import AFFORDABLE_CHAIN, has_long_run, rare_options, usual_rare_slots
from mcrelay.study.methods import begin_simulation, cost_of_solving, solved
from mcrelay.study.seeds import pool

_PRECISION = 0.3
_MOST_RELAY_SLOTS = 1.2e8
"""Of the rare-event method, times the relays, since each adds to a slot's work."""
_RARE_SLOTS_A_COUNTED_ONE = 100
"""So that a quick run stays quick."""
_LONGEST_WARMUP = 2**12
"""The lead-in of a policy that mixes slowly is half of this."""


def _has_few_events(estimate: Estimate | None) -> bool:
    return bool(estimate and estimate.value >= 0 and estimate.margin > _PRECISION * estimate.value)


def _closer(result: Result, run: Options, workers: Workers, progress: Progress) -> Findings | None:
    model, chain = result.scenario, cost_of_solving(result)
    if chain is None or chain < AFFORDABLE_CHAIN:
        with contextlib.suppress(UnsolvableError):
            return solved(result, progress)
    relays = max(model.relays if isinstance(model, Scenario) else 0, Scenario.relays)
    slots = min(_MOST_RELAY_SLOTS / relays, _RARE_SLOTS_A_COUNTED_ONE * run.slots)
    if slots < usual_rare_slots(model, _PRECISION) / 2 or (result.warmup or 0) > _LONGEST_WARMUP:
        return None
    aims = Options(seed=result.seed, precision=_PRECISION, precision_of=model.cost)
    if options := rare_options(result, aims, slots):
        with contextlib.suppress(SettingError):  # it has too much state
            rare = begin_simulation(result, options, {}, workers, progress)
            rare.run(progress)
            return rare.report()
    return None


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
    found = _closer(result, run, workers, progress)
    if not (found and (estimate := found.values.get(cost))):
        return None
    if counted and estimate.margin >= counted.margin:
        return None
    facts = {name: getattr(found, name) for name in ("method", "stop", "slots", "settled")}
    return dataclasses.replace(blank, metrics=blank.metrics | {cost: estimate}, **facts)
