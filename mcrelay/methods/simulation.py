"""One policy's simulation, which can stop between any two turns and later go on unchanged."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.methods.deployment import Deployment, Notes
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers, next_check
from mcrelay.methods.pilot import has_drifted
from mcrelay.methods.plan import Plan, make_plan, observers_for
from mcrelay.methods.remote import RemoteReplicas
from mcrelay.methods.replicas import WARMED_STREAMS, Replicas
from mcrelay.methods.witnesses import contradicted, overlaps
from mcrelay.model.metrics import ZERO, Estimate
from mcrelay.progress import Progress

TraceSink = Callable[[int, Mapping[str, NDArray[Any]]], None]
"""Takes a first row, and arrays with a row a counted slot. Replicas take turns by row."""

_FEWEST_BATCHES, _MOST_BATCHES = 8, 64
_FEWEST_REPLICAS_TO_SEE_DRIFT = 32
_STRETCH_AGAINST_CHANCE = 1.7  # two intervals then part at 4.7 standard errors
_SLOTS_BEFORE_A_CHECK = 2**16


class Simulation:
    """Goes on from `checkpoint`, or starts if that is empty. `deploy` may be sent to workers."""

    def __init__(
        self,
        deploy: Callable[[], Deployment],
        options: Options,
        checkpoint: Mapping[str, NDArray[Any]],
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._deployment = deployment = deploy()
        plan = (
            Plan.from_arrays(checkpoint) if checkpoint else make_plan(deployment, options, progress)
        )
        self._options, self._plan = options, plan
        self._observers = observers_for(deployment, options)
        layout = deployment, plan.replicas, options.seed
        self._replicas = (
            RemoteReplicas(deploy, *layout, workers, lambda: progress(*self._status))
            if workers.executor
            else Replicas(*layout, threads=workers.threads, observers=self._observers)
        )
        self._played = 0
        """Slots that each replica has played in lockstep, warm-up included."""
        self._early_stop: str | None = None
        self._names = ["slots", *self._replicas.blocks.totals()]
        self._follower = deployment.follower if options.details else None
        self._pooled = self._follower.pooled(None) if self._follower else {}
        # One replica is cut into batches, which merge in pairs whenever they run out.
        batches, self._batch_length = (
            (_MOST_BATCHES, plan.memory) if plan.replicas == 1 else (1, options.slots)
        )
        self._totals = np.zeros((len(self._names), batches, plan.replicas))
        """Of all counted slots, as they stood at the end of each batch."""
        self._marks = np.zeros((2, *self._mark().shape))
        """The totals and the levels at the last two doublings of the count, to see a slow drift."""
        if checkpoint:
            self._restore(checkpoint)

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
        if self._early_stop:
            return self._early_stop
        return "slots" if self._counted == self._options.slots else "unfinished"

    def run(self, progress: Progress, sink: TraceSink | None = None) -> None:
        plan, replicas, options = self._plan, self._replicas, self._options
        first_check = max(plan.memory // 8, _SLOTS_BEFORE_A_CHECK // plan.replicas)
        with replicas:
            if not self._played:
                plan.warm_up(replicas, self._deployment, progress)
            while self._played < plan.warmup:
                replicas.play(steps := min(plan.warmup - self._played, replicas.turn))
                self._played += steps
                progress(*self._status)
            if not self._steps:
                replicas.blocks.clear_totals()
                if plan.warmup:  # so policies count the same fading, whatever their warm-ups
                    replicas.blocks.start_streams(options.seed, WARMED_STREAMS)
            while self._stop == "unfinished":
                check = next_check(self._steps, first_check) if options.precision else options.slots
                mark = max(plan.memory, 1 << self._steps.bit_length())
                self._count_a_turn(min(replicas.turn, min(check, mark) - self._steps), sink)
                if self._steps == mark:
                    self._marks = np.stack([self._marks[1], self._mark()])
                if options.precision and self._steps == check:
                    known = self._estimates() | dict.fromkeys(self._deployment.impossible, ZERO)
                    self._early_stop = options.early_stop(known, self._counted)
                progress(*self._status)

    def _count_a_turn(self, most: int, sink: TraceSink | None) -> None:
        replicas, done = self._plan.replicas, self._counted
        if done == _MOST_BATCHES * self._batch_length:
            self._totals[:, : _MOST_BATCHES // 2] = self._totals[:, 1::2].copy()
            self._batch_length *= 2
        batch = done // self._batch_length
        left = min((batch + 1) * self._batch_length, self._options.slots) - done
        # When the slots do not share out evenly, a last step counts only in the first replicas.
        steps, counting = min(max(1, left // replicas), most), min(left, replicas)
        notes = {n: each[..., :counting] for n, each in self._replicas.play(steps).items()}
        self._played += steps
        totals = [np.full(replicas, self._steps), *self._replicas.blocks.totals().values()]
        self._totals[:, batch:, :counting] = np.array(totals)[:, None, :counting]
        if sink:
            sink(done, self._rows(notes))
        if self._follower:
            new = self._follower.pooled(notes)
            self._pooled = {name: self._pooled[name] + new[name] for name in new}

    def _rows(self, notes: Notes) -> Notes:
        row = self._observers[0].row  # type: ignore[attr-defined]
        return {
            name: np.moveaxis(notes[name], -1, 1)
            .astype(row[name].base, order="C")
            .reshape(-1, *row[name].shape)
            for name in row.names
        }

    def _mark(self) -> NDArray[np.float64]:
        return np.concatenate([self._totals[:, -1], *self._replicas.levels()])

    def _checkpoint(self) -> dict[str, NDArray[Any]]:
        return {
            **self._plan.as_arrays(),
            "position": np.array([self._played, self._batch_length]),
            "marks": self._marks,
            "totals": self._totals.copy(),
            **{f"pooled:{name}": array for name, array in self._pooled.items()},
            **{f"state:{n}": array for n, array in self._replicas.blocks.get_state().items()},
        }

    def _restore(self, checkpoint: Mapping[str, NDArray[Any]]) -> None:
        self._played, self._batch_length = checkpoint["position"].tolist()
        self._marks[:], self._totals[:] = checkpoint["marks"], checkpoint["totals"]
        self._pooled = {name: checkpoint[f"pooled:{name}"] for name in self._pooled}
        state = {
            n.removeprefix("state:"): checkpoint[n] for n in checkpoint if n.startswith("state:")
        }
        self._replicas.blocks.set_state(state)

    def _named(self, totals: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """A peak is that of the whole run, whichever part of it the other totals are for."""
        named = dict(zip(self._names, totals, strict=True))
        for name in self._replicas.program.peaks:
            named[name] = np.full(len(named[name]), self._totals[self._names.index(name)].max())
        return named

    def _units(self) -> dict[str, NDArray[np.float64]]:
        units = np.diff(self._totals, axis=1, prepend=0).reshape(len(self._names), -1)
        return self._named(units[:, units[0] > 0])

    @property
    def _fewest(self) -> int:
        return _FEWEST_BATCHES if self._plan.replicas == 1 else 2

    def _estimates(self) -> dict[str, Estimate | None]:
        estimates = self._deployment.model.estimate(self._units(), self._fewest)
        return estimates | dict.fromkeys(self._never_seen(estimates), Estimate(0.0, None, None))

    def _never_seen(self, values: Mapping[str, Any]) -> list[str]:
        """Amounts that were always 0. Nothing says how large one would be, so nothing bounds it."""
        amounts, totals = self._replicas.program.declared.amounts, self._named(self._totals[:, -1])
        return [n for n in values if n in amounts and values[n] and not totals[n].any()]

    def _drifting(self, names: list[str]) -> list[str]:
        """The metrics that changed between the early part of the count and the rest."""
        early, levels = np.split(self._marks[0], [len(self._names)])
        is_finite = not self._plan.warmup or self._deployment.for_pilot
        if is_finite or not early.any() or self._plan.replicas < _FEWEST_REPLICAS_TO_SEE_DRIFT:
            return []
        since, now = self._steps - early[0, 0], self._mark()[len(self._names) :]
        if self._plan.settles and has_drifted(levels, now, since):
            return names
        model, later = self._deployment.model, self._totals[:, -1] - early
        parts = [model.estimate(self._named(totals), 2) for totals in (early, later)]
        agreed = overlaps(parts, _STRETCH_AGAINST_CHANCE).items()
        return [n for n, (low, high) in agreed if low > high and all(part[n] for part in parts)]

    def _counts(self) -> dict[str, NDArray[Any]]:
        program = self._replicas.program
        return {
            name: totals.astype(float if name in program.fractional else np.int64)
            for name, totals in zip(self._names, self._totals[:, -1], strict=True)
            if name not in program.peaks
        }

    def _notes(self, values: dict[str, Any]) -> list[str]:
        plan, notes = self._plan, []
        if self._deployment.for_pilot:
            notes.append(
                "with no stall limit the buffers jam in time, so these metrics depend on the "
                f"replica length: {self._steps:,} slots, after {plan.warmup:,} of warm-up"
            )
        if unseen := self._never_seen(values):
            notes.append(f"no interval for {', '.join(unseen)}: every amount was 0")
        others = [values[name] for name in values if name not in unseen]
        if any(isinstance(each, Estimate) and each.low is None for each in others):
            notes.append("no intervals where there were too few independent replicas or batches")
        return [*notes, *self._deployment.model.explain(values)]

    def report(self) -> Findings:
        """The result so far."""
        deployment, unsettled = self._deployment, set()
        found = Findings(
            stop=self._stop,
            slots=self._counted,
            counts=self._counts(),
            checkpoint=self._checkpoint() if self._stop == "unfinished" and self._played else {},
        )
        if self._counted:
            values: dict[str, Any] = self._estimates()
            unsettled = {*contradicted(values, self._plan.agreed), *self._drifting(list(values))}
            if self._follower and not unsettled - deployment.impossible:
                values |= self._follower.estimate(self._units(), self._pooled, self._fewest)
            values |= {name: ZERO for name in deployment.impossible if values.get(name)}
            found = dataclasses.replace(found, values=values, notes=tuple(self._notes(values)))
        return self._plan.describe(found, deployment, unsettled)
