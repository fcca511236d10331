"""One policy's rare-event run. Like a plain one, it can stop between turns and go on unchanged."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers, next_check
from mcrelay.methods.plan import Plan, make_plan
from mcrelay.methods.rare.sizes import ENSEMBLES, PARTICLES
from mcrelay.methods.rare.thinning import DECADES, Floats
from mcrelay.methods.replicas import Replicas
from mcrelay.methods.witnesses import contradicted
from mcrelay.model.intervals import ratio
from mcrelay.model.metrics import Estimate
from mcrelay.progress import Progress

Verdict = tuple[dict[str, Estimate | None], tuple[str, ...]]
"""The metrics, and notes on those that are withheld."""

_WORK_A_TURN, _FOUNDERS, _MOST_LEAD_A_STEP = 4000, 128, 16
_STATE = "state:"
_MOST_SHARE = 0.2
"""Of the total, in one ensemble. More shows a heavy tail, which the interval cannot follow."""
_SMALLEST = 10.0 ** (5 - DECADES)


def doubt_about(amounts: Floats, widest_factor: float = 1.5) -> str | None:
    """Why the mean of the ensembles' counts cannot be vouched for, if it cannot."""
    total = amounts.sum()
    if total <= 0:
        return "no event was seen, even under stress"
    estimate = ratio(amounts, np.ones(len(amounts)))
    if estimate.value < _SMALLEST:
        return f"it seems to be below {_SMALLEST:.0e}, which is out of reach"
    if amounts.max() > _MOST_SHARE * total or (estimate.high or 0) > widest_factor * estimate.value:
        return "the ensembles disagree too much; more slots may help"
    return None


class Ensembles:
    """Each starts from ordinary, warmed-up replicas. A subclass says how it plays a slot."""

    def __init__(
        self,
        deployment: Deployment,
        options: Options,
        checkpoint: Mapping[str, NDArray[Any]],
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._deployment, self._options, self._threads = deployment, options, workers.threads
        if checkpoint:
            self._plan = Plan.from_arrays(checkpoint)
        else:
            plan = make_plan(deployment, options, progress)
            self._plan = plan._replace(replicas=options.replicas or ENSEMBLES)
        self._ensembles = [self._new_ensemble(index) for index in range(self._plan.replicas)]
        self._carried, self._counters = self._layout(self._ensembles[0])
        per_step, (self._lead, lingering) = self._plan.replicas * PARTICLES, self._leads()
        self._turn = 1 + _WORK_A_TURN // self._ensembles[0].program.work
        self._most, self._is_precise = options.slots // per_step, False
        self._missing_slots = (lingering // _MOST_LEAD_A_STEP - self._most) * per_step
        self._uncounted = self._lead + (lingering if self._missing_slots <= 0 else 0)
        self._state = {
            n: checkpoint[n].copy() for n in ("played", "sums", "streams", "weights") if checkpoint
        }
        if checkpoint:
            self._found({name: checkpoint[_STATE + name] for name in [*self._carried, "_stream"]})

    def _new_ensemble(self, index: int) -> Blocks:
        raise NotImplementedError

    def _layout(self, ensemble: Blocks) -> tuple[list[str], Sequence[str]]:
        """The fields that a child has from its parent, and the names of what `_step` counts."""
        raise NotImplementedError

    def _leads(self) -> tuple[int, int]:
        """The uncounted slots, and those to add as rare states may fill slowly."""
        raise NotImplementedError

    def _sort(self, ensemble: Blocks) -> None:
        """Find each particle's bin."""
        raise NotImplementedError

    def _step(self, ensemble: Blocks, weights: Floats, stream: NDArray[np.uint32]) -> Any:
        """Thin, branch and play. Gives the weighted counts."""
        raise NotImplementedError

    def _verdict(self, rates: dict[str, Floats]) -> Verdict:
        raise NotImplementedError

    @property
    def has_checkpoint(self) -> bool:
        return bool(self._state)

    @property
    def _steps(self) -> int:
        return max(0, int(self._state["played"][0]) - self._uncounted) if self._state else 0

    @property
    def _stop(self) -> str:
        if self._is_precise:
            return "precision"
        return "slots" if self._steps == self._most else "unfinished"

    def _found(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Set every ensemble's particles. The last axis of each array runs over all of them."""
        for index, ensemble in enumerate(self._ensembles):
            own = slice(index * PARTICLES, (index + 1) * PARTICLES)
            ensemble.set_state(ensemble.get_state() | {n: state[n][..., own] for n in state})
            self._sort(ensemble)

    def _warm_up(self, progress: Progress) -> None:
        plan, seed = self._plan, self._options.seed
        with Replicas(
            self._deployment, plan.replicas * _FOUNDERS, seed, 0, self._threads
        ) as replicas:
            plan.warm_up(replicas, self._deployment, progress)
            replicas.advance(plan.warmup, "warming up", progress)
            state = replicas.blocks.get_state()
        self._found(
            {n: state[n].repeat(PARTICLES // _FOUNDERS, -1) for n in self._carried if n in state}
        )
        self._state = {
            "played": np.zeros(1, np.int64),
            "sums": np.zeros((plan.replicas, len(self._counters))),
            "streams": state["_stream"][:, ::_FOUNDERS].T.copy(),
            "weights": np.full((plan.replicas, PARTICLES), 1 / PARTICLES),
        }

    def _play(self, steps: int, pool: ThreadPoolExecutor) -> None:
        state = self._state
        is_counted = state["played"][0] >= self._uncounted
        sums = state["sums"] if is_counted else np.zeros_like(state["sums"])

        def play_ensemble(i: int) -> None:
            for _ in range(steps):
                sums[i] += self._step(self._ensembles[i], state["weights"][i], state["streams"][i])

        list(pool.map(play_ensemble, range(len(self._ensembles))))
        state["played"] += steps

    def run(self, progress: Progress, sink: object = None) -> None:
        options, per_step = self._options, self._plan.replicas * PARTICLES
        if not self._state:
            self._warm_up(progress)
        with ThreadPoolExecutor(self._threads) as pool:
            while (played := int(self._state["played"][0])) < self._uncounted:
                self._play(min(self._turn, self._uncounted - played), pool)
                progress("finding rare states", played, self._uncounted)
            while self._stop == "unfinished":
                check = next_check(self._steps, self._lead) if options.precision else self._most
                self._play(min(self._turn, min(check, self._most) - self._steps), pool)
                self._is_precise = self._steps == check and options.is_precise(self._judge()[0])
                progress("simulating", self._steps * per_step, self._most * per_step)

    def _rates(self) -> dict[str, NDArray[Any]]:
        return dict(zip(self._counters, self._state["sums"].T / self._steps, strict=True))

    def _judge(self) -> Verdict:
        if self._missing_slots > 0:
            needed = self._options.slots + self._missing_slots
            return {}, (
                f"cannot vouch for anything: rare states fill slowly; try --slots {needed}",
            )
        if self._steps < self._lead // 2:
            return {}, ("cannot vouch for anything yet",)
        return self._verdict(self._rates())

    def _checkpoint(self) -> dict[str, NDArray[Any]]:
        checkpoint = self._plan.as_arrays() | {name: a.copy() for name, a in self._state.items()}
        for name in [*self._carried, "_stream"]:
            checkpoint[_STATE + name] = np.concatenate([each[name] for each in self._ensembles], -1)
        return checkpoint

    def report(self) -> Findings:
        """The result so far."""
        values, doubts = self._judge()
        found = Findings(
            stop=self._stop,
            slots=self._steps * self._plan.replicas * PARTICLES,
            values=values,
            notes=doubts,
            counts=self._rates() if self._steps else {},
            checkpoint=self._checkpoint() if self._state and self._stop == "unfinished" else {},
        )
        return self._plan.describe(found, self._deployment, contradicted(values, self._plan.agreed))
