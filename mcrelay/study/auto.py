"""`--auto`: plain simulation while that is the cheapest way, and then a method that sees further.

The choice goes by counts alone, never by a clock, so it is the same on any machine.
"""

import contextlib
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcrelay.errors import SettingError, UnsolvableError
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.rare.sizes import ENSEMBLES, FEWEST_ENSEMBLES, PARTICLES, USUAL_LEAD
from mcrelay.methods.simulation import TraceSink
from mcrelay.model.metrics import ZERO, Estimate
from mcrelay.model.rule import BATCH
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import DEEP
from mcrelay.relay.metrics import in_line_with_waste
from mcrelay.relay.rare.sizes import rare_lead
from mcrelay.relay.refusals import can_run
from mcrelay.relay.scenario import Scenario
from mcrelay.results.files import estimate_from
from mcrelay.results.studies import Result
from mcrelay.study.methods import Running, begin_simulation, cost_of_solving, solved

QUICK_CHAIN, AFFORDABLE_CHAIN = 3_000, 50_000
"""In states. The first costs less than a short plain run, and the second than a rare one."""
_RARE_SLOTS_FOR_A_TENTH, _MOST_RARE_TRIES = 2.4e7, 10
_PLAIN_SLOTS_A_RARE_ONE, _THE_SAME_FOR_A_NETWORK = 12, 1.5
_LAST_RESORT_OVER_TRIAL = 30
_TRIAL, _FURTHER, _LAST_RESORT = range(3)
_STAGE, _COUNTED = "auto:stage", "auto:counted:"


class UnlessHopeless(Options):
    """A plain run that stops as soon as its slots plainly will not do."""

    def _growth_needed(self, estimate: Estimate | None) -> float:
        """By what factor the slots must grow, at the least, for this metric to be met."""
        assert self.precision
        if estimate is None or estimate.low is None or estimate.high is None:
            return 1 / self.precision**2
        # The lower side has no allowance for bursts that were not seen, which would fade.
        share = (estimate.value - estimate.low) / abs(estimate.value) if estimate.value else 1
        growth = (share / self.precision) ** 2
        if self.stop_below and estimate.value < self.stop_below:
            growth = min(growth, estimate.high / self.stop_below)
        return growth

    def early_stop(self, metrics: Mapping[str, Estimate | None], slots: int) -> str | None:
        needs = [slots * self._growth_needed(metrics.get(name)) for name in self.unmet(metrics)]
        if needs and min(needs) > 2 * self.slots:
            return "reach"
        return super().early_stop(metrics, slots)


def has_long_run(model: Any, options: Options) -> bool:
    """If not, the values are those of a finite run, which only a plain one gives."""
    return options.warmup != 0 and not (isinstance(model, Scenario) and model.can_jam)


def _ensembles(precision: float) -> int:
    return ENSEMBLES if precision < 0.2 else FEWEST_ENSEMBLES


def usual_rare_slots(model: Any, precision: float) -> float:
    """What the rare-event method tends to take, lead-in included."""
    lead = rare_lead(model) if isinstance(model, Scenario) else USUAL_LEAD
    for_precision = _RARE_SLOTS_FOR_A_TENTH * (0.1 / precision) ** 2
    return max(2 * lead * _ensembles(precision) * PARTICLES, for_precision)


def rare_options(result: Result, options: Options, slots: float) -> Options | None:
    """With `options`' aims and at most so many slots. None if the method cannot be used."""
    assert options.precision
    if result.rule and result.rule.form == BATCH:
        return None
    kept = ("seed", "warmup", "precision", "precision_of", "stop_below")
    rare = Options(
        **{name: getattr(options, name) for name in kept},
        rare=True,
        slots=int(slots),
        replicas=_ensembles(options.precision),
    )
    return rare if can_run(result.runnable, result.scenario, rare) else None


class Auto:
    """Goes on from the result's checkpoint, as a simulation does."""

    def __init__(self, result: Result, options: Options, workers: Workers) -> None:
        assert options.precision
        self._result, self._options, self._workers = result, options, workers
        stored = dict(result.checkpoint)
        self._counted = {
            name: estimate_from(*stored.pop(_COUNTED + name).tolist())
            for name in result.metrics
            if _COUNTED + name in stored
        }
        """The metrics of the trial, once it has ended."""
        self._stage = int(stored.pop(_STAGE, [_TRIAL])[0])
        self._checkpoint = stored
        self._running: Running | None = None
        self._found: Findings | None = None

        usual = usual_rare_slots(result.scenario, options.precision)
        is_network = result.trained and result.trained.name in DEEP
        speed = _THE_SAME_FOR_A_NETWORK if is_network else _PLAIN_SLOTS_A_RARE_ONE
        self._trial_slots = speed * usual
        self._rare: Options | None = None
        self._chain: float | None = math.inf
        if has_long_run(result.scenario, options) and not options.details:
            self._rare = rare_options(result, options, min(options.slots, _MOST_RARE_TRIES * usual))
            self._chain = cost_of_solving(result)
        if not self._rare and self._chain == math.inf:
            self._stage = _LAST_RESORT

    @property
    def has_checkpoint(self) -> bool:
        return bool(self._running and self._running.has_checkpoint)

    def run(self, progress: Progress, sink: TraceSink | None = None) -> None:
        steps = self._trial, self._look_further, self._last_resort
        while not (found := steps[self._stage](progress)):
            self._stage, self._checkpoint, self._running = self._stage + 1, {}, None
        self._found = found

    def report(self) -> Findings:
        if self._found:
            return self._found
        found = self._running.report() if self._running else Findings(checkpoint=self._checkpoint)
        stored = {_STAGE: np.array([self._stage])}
        for name, estimate in self._counted.items():
            if estimate:
                stored[_COUNTED + name] = np.array(dataclasses.astuple(estimate), float)
        return dataclasses.replace(found, stop="unfinished", checkpoint=found.checkpoint | stored)

    def _simulate(self, options: Options, progress: Progress) -> Findings:
        how = options, self._checkpoint, self._workers, progress
        self._running = begin_simulation(self._result, *how)
        self._running.run(progress)
        return self._running.report()

    def _plain(self, slots: float, progress: Progress) -> Findings:
        settings = self._options.as_dict()
        settings["slots"] = int(min(slots, self._options.slots))
        return self._simulate(UnlessHopeless(**settings), progress)

    def _trial(self, progress: Progress) -> Findings | None:
        if self._chain is not None and self._chain <= QUICK_CHAIN:
            return solved(self._result, progress)
        found = self._plain(self._trial_slots, progress)
        if not (unmet := self._options.unmet(found.values)):
            return found
        if not any(found.values.get(name) for name in unmet) and self._chain == math.inf:
            return found  # it has not settled, and the rare-event method would start from there
        self._counted = {name: found.values.get(name) for name in self._result.metrics}
        return None

    def _look_further(self, progress: Progress) -> Findings | None:
        limit = AFFORDABLE_CHAIN if self._rare else math.inf
        if not self._checkpoint and (self._chain is None or self._chain < limit):
            with contextlib.suppress(UnsolvableError):
                return solved(self._result, progress)
        unmet = self._options.unmet(self._counted)
        if self._rare and any(self._counted.get(name) for name in unmet):
            with contextlib.suppress(SettingError):  # it has too much state
                aimed = dataclasses.replace(self._rare, precision_of=tuple(unmet))
                found = self._simulate(aimed, progress)
                if found.stop == "floor" or any(found.values.get(name) for name in unmet):
                    return self._with_counted(found)
        return None

    def _with_counted(self, rare: Findings) -> Findings:
        """The trial's values stand where they were precise, or the rare-event method has none."""
        kept = {
            name: estimate
            for name, estimate in self._counted.items()
            if estimate and estimate != ZERO
            if self._options.is_precise(estimate) or not rare.values.get(name)
        }
        values = rare.values | kept
        if isinstance(self._result.scenario, Scenario):
            values = in_line_with_waste(values)
        doubted = [name for name in values if not rare.values.get(name)]
        unmet = self._options.unmet(values)
        is_lacking = any(not values[name] or name in unmet for name in doubted)
        named = [name for name in kept if values[name] == kept[name]]
        notes = rare.notes if is_lacking else ()
        notes += (f"from plain counts: {', '.join(named)}",) if named else ()
        return dataclasses.replace(rare, values=values, notes=notes)

    def _last_resort(self, progress: Progress) -> Findings:
        found = self._plain(_LAST_RESORT_OVER_TRIAL * self._trial_slots, progress)
        if not self._options.unmet(found.values):
            return found
        why = "could not vouch for a value" if self._rare else "does not apply"
        return dataclasses.replace(found, notes=(*found.notes, f"the rare-event method {why}"))
