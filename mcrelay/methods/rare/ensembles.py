"""One policy's rare-event run. Like a plain one, it can stop between turns and go on unchanged."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks, network_bytes
from mcrelay.compiler.parts import TOTAL
from mcrelay.errors import SettingError
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers, next_check
from mcrelay.methods.plan import Plan, make_plan
from mcrelay.methods.rare.sizes import ENSEMBLES, PARTICLES
from mcrelay.methods.rare.thinning import DECADES, PARENTS, Floats, Words, breed, weigh
from mcrelay.methods.replicas import PARTICLE_STREAMS, Replicas
from mcrelay.methods.witnesses import contradicted
from mcrelay.model import slot
from mcrelay.model.intervals import ratio
from mcrelay.model.metrics import Estimate
from mcrelay.progress import Progress

Verdict = tuple[dict[str, Estimate | None], tuple[str, ...]]
"""The metrics, and notes on those that are withheld."""

_WORK_A_TURN, _FOUNDERS, _MOST_LEAD_A_STEP = 4000, 128, 16
_STATE, _MOST_BYTES = "state:", 2**13
_MOST_SHARE = 0.2
"""Of the total, in one ensemble. More shows a heavy tail, which the interval cannot follow."""
_DISAGREEMENT = "the ensembles disagree too much; more slots may help"
STRICT_FACTOR = 1.3
"""For a user's model, as a stress that knows no model has heavier tails."""
_LEADS_BEFORE_GIVING_UP, _FAR_BELOW = 2, 1e-2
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
        return _DISAGREEMENT
    return None


class Ensembles:
    """Each starts from ordinary, warmed-up replicas. A subclass says how to stress and bin them."""

    _stress_switch: str
    """The field that is true in the stressed children, which are the first half."""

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
        self._make_ensembles()
        per_step, (self._lead, lingering) = self._plan.replicas * PARTICLES, self._leads()
        self._turn = 1 + _WORK_A_TURN // self._ensembles[0].program.work
        self._most = options.slots // per_step
        self._early_stop: str | None = None
        self._missing_slots = (lingering // _MOST_LEAD_A_STEP - self._most) * per_step
        self._uncounted = self._lead + (lingering if self._missing_slots <= 0 else 0)
        kept = ("played", "sums", "streams", "weights", "kinds")
        self._state = {name: checkpoint[name].copy() for name in kept if checkpoint}
        if checkpoint:
            self._found({name: checkpoint[_STATE + name] for name in self._carried + self._streams})

    def _make_ensembles(self) -> None:
        parts, seed, self._ensembles = self._parts(), self._options.seed, []
        for index in range(self._plan.replicas):
            streams = PARTICLE_STREAMS + index * PARTICLES
            ensemble = Blocks([slot.play_slot], parts, PARTICLES, seed, streams)
            if network_bytes(ensemble.program) > _MOST_BYTES:
                problem = f"takes up to {_MOST_BYTES:,} bytes of state a network"
                raise SettingError("rare", True, problem)
            ensemble[self._stress_switch] = np.arange(PARTICLES) < PARENTS
            self._ensembles.append(ensemble)
        program, fields = ensemble.program, ensemble.get_state()
        self._streams = [name for name in fields if name.split(".")[-1] == "_stream"]
        own = (self._stress_switch, *self._streams, *program.totals)
        self._carried = [name for name in fields if name not in own]
        """What a child has from its parent."""
        self._places = ensemble.word_places(self._carried)
        self._counters = [name for name in ensemble.totals() if name not in program.peaks]
        offsets = [program.layout.fields[TOTAL + name][1] for name in self._counters]
        self._columns = np.array(offsets, np.int64) // 8

    def _parts(self) -> list[Any]:
        """The model under stress, its chooser, and observers that note shares and kinds."""
        raise NotImplementedError

    def _leads(self) -> tuple[int, int]:
        """The uncounted slots, and those to add as rare states may fill slowly."""
        raise NotImplementedError

    def _shares(self, ensemble: Blocks) -> Floats:
        """Each child's, of its parent's weight, in the slot just played."""
        raise NotImplementedError

    def _kinds(self, ensemble: Blocks, weights: Floats) -> Words:
        """Particles of one kind share a bin."""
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
    def _slots(self) -> int:
        return self._steps * self._plan.replicas * PARTICLES

    @property
    def _stop(self) -> str:
        if self._early_stop:
            return self._early_stop
        return "slots" if self._steps == self._most else "unfinished"

    def _found(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Set every ensemble's particles. The last axis of each array runs over all of them."""
        for index, ensemble in enumerate(self._ensembles):
            own = slice(index * PARTICLES, (index + 1) * PARTICLES)
            ensemble.set_state(ensemble.get_state() | {n: state[n][..., own] for n in state})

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
            "kinds": np.zeros((plan.replicas, PARTICLES), np.uint32),
        }

    def _play(self, steps: int, pool: ThreadPoolExecutor) -> None:
        state = self._state
        is_counted = state["played"][0] >= self._uncounted
        sums = state["sums"] if is_counted else np.zeros_like(state["sums"])

        def play_ensemble(i: int) -> None:
            ensemble, weights, kinds = self._ensembles[i], state["weights"][i], state["kinds"][i]
            words, numbers = ensemble.words, ensemble.words.view(np.float64)
            for _ in range(steps):
                breed(self._places, ensemble.width, words, kinds, weights, state["streams"][i])
                ensemble.run(slot.play_slot)
                weigh(self._columns, numbers, self._shares(ensemble), weights, sums[i])
                kinds[:] = self._kinds(ensemble, weights)

        list(pool.map(play_ensemble, range(len(self._ensembles))))
        state["played"] += steps

    def run(self, progress: Progress, sink: object = None) -> None:
        options, per_step = self._options, self._plan.replicas * PARTICLES
        if self._missing_slots > 0:
            self._early_stop = "reach"
            return
        if not self._state:
            self._warm_up(progress)
        with ThreadPoolExecutor(self._threads) as pool:
            while (played := int(self._state["played"][0])) < self._uncounted:
                self._play(min(self._turn, self._uncounted - played), pool)
                progress("finding rare states", played, self._uncounted)
            while self._stop == "unfinished":
                check = next_check(self._steps, self._lead) if options.precision else self._most
                self._play(min(self._turn, min(check, self._most) - self._steps), pool)
                if options.precision and self._steps == check:
                    self._early_stop = self._reason_to_stop()
                progress("simulating", self._steps * per_step, self._most * per_step)

    def _reason_to_stop(self) -> str | None:
        options, values = self._options, self._judge()[0]
        if not (unmet := options.unmet(values)):
            return options.early_stop(values, self._slots)
        if any(values.get(name) for name in unmet):
            return None
        totals = self._rates() | {"slots": np.ones(self._plan.replicas)}
        amounts = [self._deployment.model._terms(name, totals)[0] for name in unmet]
        floor = _FAR_BELOW * (options.stop_below or 0)
        above = [each for each in amounts if np.abs(each).max() >= floor]
        if not above:
            return "floor"
        may_improve = any(doubt_about(each, STRICT_FACTOR) == _DISAGREEMENT for each in above)
        is_early = self._steps < _LEADS_BEFORE_GIVING_UP * self._lead
        return None if may_improve or is_early else "reach"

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
        for name in self._carried + self._streams:
            checkpoint[_STATE + name] = np.concatenate([each[name] for each in self._ensembles], -1)
        return checkpoint

    def report(self) -> Findings:
        """The result so far."""
        values, doubts = self._judge()
        found = Findings(
            stop=self._stop,
            method="rare",
            slots=self._slots,
            values=values,
            notes=doubts,
            counts=self._rates() if self._steps else {},
            checkpoint=self._checkpoint() if self._state and self._stop == "unfinished" else {},
        )
        return self._plan.describe(found, self._deployment, contradicted(values, self._plan.agreed))
