"""One policy's simulation, which can stop between any two turns and later go on unchanged."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.metrics import estimate_metrics, plausible_stall
from mcrelay.engine.options import Options
from mcrelay.engine.plan import Plan, make_plan
from mcrelay.engine.replicas import Replicas
from mcrelay.engine.warmup import has_drifted
from mcrelay.lanes.recorder import Recording, new_recording
from mcrelay.policies.deploy import deploy
from mcrelay.policies.policy import Policy
from mcrelay.progress import Progress
from mcrelay.result import COUNTS, Result

TraceSink = Callable[[int, Mapping[str, NDArray[Any]]], None]
"""Takes a first row, and arrays with a row a counted slot. Replicas take turns by row."""

_FEWEST_BATCHES = 8
_FEWEST_REPLICAS_TO_SEE_DRIFT = 32
_TRACE_BYTES_A_TURN = 2**23


class Simulation:
    """Takes `result` on from its checkpoint, or from nothing if it has none."""

    def __init__(
        self,
        result: Result,
        policy: str | Policy,
        options: Options,
        threads: int,
        progress: Progress,
    ) -> None:
        scenario, deployed = result.scenario, deploy(policy, result.scenario.relays)
        if result.checkpoint:
            plan = Plan(*result.checkpoint["plan"].tolist())
        else:
            plan = make_plan(scenario, deployed, options, progress)
        self._result, self._scenario, self._options, self._plan = result, scenario, options, plan
        self._replicas = Replicas(scenario, deployed, plan.replicas, options.seed, threads=threads)
        self._played = 0
        """Slots that each replica has played, warm-up included."""
        self._longest_stall = 0
        self._opening_fills = self._replicas.fills
        self._units = np.zeros((len(COUNTS), plan.batches, plan.replicas), np.int64)
        if result.checkpoint:
            self._restore(result.checkpoint)

    @property
    def _counted(self) -> int:
        return min(
            self._options.slots, max(0, self._played - self._plan.warmup) * self._plan.replicas
        )

    def run(self, progress: Progress, sink: TraceSink | None = None) -> None:
        plan, replicas = self._plan, self._replicas
        with replicas:
            if not self._played and plan.warmup:
                if plan.spread:
                    replicas.spread()
                replicas.stagger()
            while self._played < plan.warmup:
                replicas.play(steps := min(plan.warmup - self._played, replicas.turn))
                replicas.take_longest_stall()
                self._played, self._opening_fills = self._played + steps, replicas.fills
                progress("warming up", self._played, plan.warmup)
            while self._counted < self._options.slots:
                self._count_a_turn(sink)
                progress("simulating", self._counted, self._options.slots)

    def _count_a_turn(self, sink: TraceSink | None) -> None:
        plan, slots, done = self._plan, self._options.slots, self._counted
        batch = done * plan.batches // slots
        left = -(-(batch + 1) * slots // plan.batches) - done
        # When the slots do not share out evenly, a last step counts only in the first replicas.
        steps, counting = (
            min(max(1, left // plan.replicas), self._replicas.turn),
            min(left, plan.replicas),
        )
        recording: Recording | None = None
        if sink:
            step_bytes = plan.replicas * (4 * self._scenario.relays + 3)
            steps = min(steps, 1 + _TRACE_BYTES_A_TURN // step_bytes)
            recording = new_recording(steps, plan.replicas, self._scenario.relays)
        counts = self._replicas.play(steps, recording)
        if sink and recording:
            columns = recording._asdict().items()
            rows = steps * counting
            sink(done, {name: a.reshape(-1, *a.shape[2:])[:rows] for name, a in columns})
        for totals, name in zip(self._units, COUNTS, strict=True):
            totals[batch, :counting] += counts[name][:counting]
        self._longest_stall = max(self._longest_stall, self._replicas.take_longest_stall())
        self._played += steps

    def _checkpoint(self) -> dict[str, NDArray[Any]]:
        return {
            "plan": np.array(self._plan, np.int64),
            "position": np.array([self._played, self._longest_stall]),
            "opening_fills": self._opening_fills,
            "units": self._units.copy(),
            **self._replicas.get_state(),
        }

    def _restore(self, checkpoint: Mapping[str, NDArray[Any]]) -> None:
        self._played, self._longest_stall = checkpoint["position"].tolist()
        self._opening_fills[:] = checkpoint["opening_fills"]
        self._units[:] = checkpoint["units"]
        self._replicas.set_state(checkpoint)

    def report(self) -> Result:
        """The result so far."""
        plan, is_done = self._plan, self._counted == self._options.slots
        drifts = plan.replicas >= _FEWEST_REPLICAS_TO_SEE_DRIFT and plan.warmup > 0
        drifts = drifts and has_drifted(self._opening_fills, self._replicas.fills)
        metrics: dict[str, Any] = {}
        if self._counted:
            units = dict(zip(COUNTS, self._units.reshape(len(COUNTS), -1), strict=True))
            fewest = _FEWEST_BATCHES if plan.replicas == 1 else 2
            stall = plausible_stall(self._longest_stall, self._scenario.stall_limit)
            metrics = estimate_metrics(units, stall, fewest)
        result = dataclasses.replace(
            self._result,
            slots=self._counted,
            stop="slots" if is_done else "unfinished",
            replicas=plan.replicas,
            warmup=plan.warmup,
            start="spread" if plan.spread else "empty",
            settled=bool(plan.settles and not drifts and not self._scenario.can_jam),
            counts=dict(zip(COUNTS, self._units.sum(axis=1), strict=True)),
            checkpoint={} if is_done else self._checkpoint(),
            **metrics,
        )
        return dataclasses.replace(result, notes=_cautions(result))


def _cautions(result: Result) -> tuple[str, ...]:
    if not (result.waste and result.replicas):
        return ()
    notes = []
    if result.scenario.can_jam:
        length = -(-result.slots // result.replicas)
        notes.append(
            "with no stall limit the buffers jam in time, so these metrics depend on the replica "
            f"length: {length:,} slots, after {result.warmup:,} of warm-up"
        )
    elif not result.settled:
        notes.append(
            f"not settled after {result.warmup:,} slots of warm-up, so the values, above all the "
            "delay, may depend on the start; raise --warmup"
        )
    if result.waste.low is None:
        notes.append("no intervals: too few slots for independent batches of one replica")
    if result.delay is None:
        notes.append("no delay: no packet left a buffer")
    return tuple(notes)
