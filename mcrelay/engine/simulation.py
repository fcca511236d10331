"""One policy's simulation, which can stop between any two turns and later go on unchanged."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.cautions import cautions
from mcrelay.engine.details import estimate_details
from mcrelay.engine.metrics import estimate_metrics, plausible_stall
from mcrelay.engine.options import Options, Workers, next_check
from mcrelay.engine.pilot import has_drifted
from mcrelay.engine.plan import Plan, make_plan
from mcrelay.engine.remote import RemoteReplicas
from mcrelay.engine.replicas import Replicas
from mcrelay.engine.witnesses import contradicted, overlaps
from mcrelay.lanes.ledger import LEDGER_COUNTS
from mcrelay.lanes.recorder import Recording, new_recording
from mcrelay.policies.catalogue import Runner, impossible_events
from mcrelay.policies.deploy import deploy
from mcrelay.progress import Progress
from mcrelay.result import COUNTS, DETAILS, METRICS, Estimate, Result

TraceSink = Callable[[int, Mapping[str, NDArray[Any]]], None]
"""Takes a first row, and arrays with a row a counted slot. Replicas take turns by row."""

_FEWEST_BATCHES, _MOST_BATCHES = 8, 64
_FEWEST_REPLICAS_TO_SEE_DRIFT = 32
_STRETCH_AGAINST_CHANCE = 1.7  # two intervals then part at 4.7 standard errors
_TRACE_BYTES_A_TURN = 2**23
_SLOTS_BEFORE_A_CHECK = 2**16


class Simulation:
    """Takes `result` on from its checkpoint, or from nothing if it has none."""

    def __init__(
        self,
        result: Result,
        policy: Runner,
        options: Options,
        workers: Workers,
        progress: Progress,
    ) -> None:
        scenario, deployed = result.scenario, deploy(policy, result.scenario)
        if result.checkpoint:
            plan = Plan.from_arrays(result.checkpoint)
        else:
            plan = make_plan(scenario, deployed, options, progress)
        self._result, self._scenario, self._options, self._plan = result, scenario, options, plan
        layout = deployed, plan.replicas, options.seed
        self._replicas = (
            RemoteReplicas(scenario, policy, *layout, workers, lambda: progress(*self._status))
            if workers.executor
            else Replicas(scenario, *layout, threads=workers.threads, details=options.details)
        )
        self._played = 0
        """Slots that each replica has played, warm-up included."""
        self._longest_stall, self._is_precise = 0, False
        self._impossible = impossible_events(policy, scenario)
        # One replica is cut into batches, which merge in pairs whenever they run out.
        batches, self._batch_length = (
            (_MOST_BATCHES, plan.memory) if plan.replicas == 1 else (1, options.slots)
        )
        self._names = COUNTS + LEDGER_COUNTS * options.details
        self._pooled, self._start = self._replicas.take_pooled(), deployed.start
        self._units = np.zeros((len(self._names), batches, plan.replicas), np.int64)
        # The counts and the fills at the last two doublings of the count, to see a slow drift.
        self._marks = np.zeros((2, len(self._names) + scenario.relays, plan.replicas), np.int64)
        if result.checkpoint:
            self._restore(result.checkpoint)

    @property
    def has_checkpoint(self) -> bool:
        return self._played > 0

    @property
    def _status(self) -> tuple[str, int, int]:
        if not self._counted:
            return "warming up", self._played, self._plan.warmup
        return "simulating", self._counted, self._options.slots

    @property
    def _steps(self) -> int:
        return max(0, self._played - self._plan.warmup)

    @property
    def _counted(self) -> int:
        return min(self._options.slots, self._steps * self._plan.replicas)

    @property
    def _stop(self) -> str:
        if self._is_precise:
            return "precision"
        return "slots" if self._counted == self._options.slots else "unfinished"

    def run(self, progress: Progress, sink: TraceSink | None = None) -> None:
        plan, replicas, options = self._plan, self._replicas, self._options
        first_check = max(plan.memory // 8, _SLOTS_BEFORE_A_CHECK // plan.replicas)
        with replicas:
            if not self._played and plan.warmup:
                if plan.spread:
                    replicas.spread()
                replicas.stagger(plan.span, progress)
            while self._played < plan.warmup:
                replicas.play(steps := min(plan.warmup - self._played, replicas.turn))
                replicas.take_longest_stall()
                replicas.take_pooled()
                self._played += steps
                progress(*self._status)
            while self._stop == "unfinished":
                check = next_check(self._steps, first_check) if options.precision else options.slots
                mark = max(plan.memory, 1 << self._steps.bit_length())
                self._count_a_turn(min(replicas.turn, min(check, mark) - self._steps), sink)
                if self._steps == mark:
                    now = np.concatenate([self._units.sum(axis=1), replicas.fills])
                    self._marks = np.stack([self._marks[1], now])
                self._is_precise = self._steps == check and options.is_precise(self._metrics())
                progress(*self._status)

    def _count_a_turn(self, most: int, sink: TraceSink | None) -> None:
        replicas, relays, done = self._plan.replicas, self._scenario.relays, self._counted
        if done == _MOST_BATCHES * self._batch_length:
            merged = self._units[:, ::2] + self._units[:, 1::2]
            self._units = np.concatenate([merged, np.zeros_like(merged)], axis=1)
            self._batch_length *= 2
        batch = done // self._batch_length
        left = min((batch + 1) * self._batch_length, self._options.slots) - done
        # When the slots do not share out evenly, a last step counts only in the first replicas.
        steps, counting = min(max(1, left // replicas), most), min(left, replicas)
        recording: Recording | None = None
        if sink:
            steps = min(steps, 1 + _TRACE_BYTES_A_TURN // (replicas * (4 * relays + 3)))
            recording = new_recording(steps, replicas, relays)
        counts = self._replicas.play(steps, recording)
        if sink and recording:
            columns = recording._asdict().items()
            rows = steps * counting
            sink(done, {name: a.reshape(-1, *a.shape[2:])[:rows] for name, a in columns})
        for totals, name in zip(self._units, self._names, strict=True):
            totals[batch, :counting] += counts[name][:counting]
        self._longest_stall = max(self._longest_stall, self._replicas.take_longest_stall())
        self._pooled = {
            name: self._pooled[name] + new for name, new in self._replicas.take_pooled().items()
        }
        self._played += steps

    def _checkpoint(self) -> dict[str, NDArray[Any]]:
        return {
            **self._plan.as_arrays(),
            "position": np.array([self._played, self._longest_stall, self._batch_length]),
            "marks": self._marks,
            "units": self._units.copy(),
            **self._pooled,
            **self._replicas.get_state(),
        }

    def _restore(self, checkpoint: Mapping[str, NDArray[Any]]) -> None:
        self._played, self._longest_stall, self._batch_length = checkpoint["position"].tolist()
        self._marks[:] = checkpoint["marks"]
        self._units[:] = checkpoint["units"]
        self._pooled = {name: checkpoint[name] for name in self._pooled}
        self._replicas.set_state(checkpoint)

    def _metrics(self) -> dict[str, Any]:
        if not self._counted:
            return {}
        units = dict(zip(self._names, self._units.reshape(len(self._names), -1), strict=True))
        stall = plausible_stall(self._longest_stall, self._scenario.stall_limit)
        fewest = _FEWEST_BATCHES if self._plan.replicas == 1 else 2
        metrics = estimate_metrics(units, stall, fewest)
        if self._options.details:
            metrics |= estimate_details(units, self._pooled, fewest, self._start is None)
        return metrics | {n: Estimate(0.0, 0.0, 0.0) for n in self._impossible if metrics.get(n)}

    def _drifting(self) -> list[str]:
        """The metrics that changed between the early part of the count and the rest."""
        early, fills = np.split(self._marks[0], [len(self._names)])
        is_finite = not self._plan.warmup or self._scenario.can_jam
        if is_finite or not early.any() or self._plan.replicas < _FEWEST_REPLICAS_TO_SEE_DRIFT:
            return []
        if self._plan.settles and has_drifted(fills, self._replicas.fills):
            return list(METRICS)
        stall = plausible_stall(self._longest_stall, self._scenario.stall_limit)
        parts = [
            estimate_metrics(dict(zip(self._names, counts, strict=True)), stall, 2)
            for counts in (early, self._units.sum(axis=1) - early)
        ]
        agreed = overlaps(parts, _STRETCH_AGAINST_CHANCE).items()
        return [n for n, (low, high) in agreed if low > high and all(part[n] for part in parts)]

    def report(self) -> Result:
        """The result so far."""
        metrics: dict[str, Any] = dict.fromkeys(METRICS + DETAILS) | self._metrics()
        result = dataclasses.replace(
            self._result,
            slots=self._counted,
            stop=self._stop,
            counts=dict(zip(self._names, self._units.sum(axis=1), strict=True)),
            checkpoint=self._checkpoint() if self._stop == "unfinished" and self._played else {},
            notes=(),
            **metrics,
        )
        unsettled = {*contradicted(metrics, self._plan.agreed), *self._drifting()}
        unsettled -= set(self._impossible)
        result = self._plan.describe(result, [name for name in METRICS if name in unsettled])
        if self._start is not None and self._start.any():
            result = dataclasses.replace(result, start="half-full")
        return dataclasses.replace(result, notes=result.notes + cautions(result, self._options))
