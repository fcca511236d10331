"""One policy's rare-event run. Like a plain one, it can stop between turns and go on unchanged."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers, next_check
from mcrelay.methods.plan import Plan, make_plan
from mcrelay.methods.replicas import Replicas
from mcrelay.methods.witnesses import contradicted
from mcrelay.model.slot import play_slot
from mcrelay.progress import Progress
from mcrelay.relay.deploy import deploy
from mcrelay.relay.learners.catalogue import RANKING
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.rare.given_fading import with_given_fading
from mcrelay.relay.rare.loop import COUNTERS, Places, Sorter, breed, sort
from mcrelay.relay.rare.sizes import ENSEMBLES, PARTICLES, rare_lead
from mcrelay.relay.rare.stress import make_stress
from mcrelay.relay.rare.verdict import judge
from mcrelay.relay.rules.choosers import WholeNetwork
from mcrelay.relay.scenario import Scenario

_WORK_A_TURN, _FOUNDERS = 4000, 128
_BRIEF_MEMORY, _MOST_LEAD_A_STEP = 1024, 16
_STATE = "state:"


class RareSimulation:
    """Each ensemble starts from ordinary, warmed-up replicas."""

    def __init__(
        self,
        scenario: Scenario,
        policy: Runnable,
        options: Options,
        checkpoint: Mapping[str, NDArray[Any]],
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._scenario, self._options, self._threads = scenario, options, workers.threads
        self._deployment = deployment = deploy(policy, scenario, may_cut_short=False)
        count = options.replicas or ENSEMBLES
        if checkpoint:
            self._plan = Plan.from_arrays(checkpoint)
        else:
            self._plan = make_plan(deployment, options, progress)._replace(replicas=count)
        stalling = max(2, int(math.log(min(scenario.mean_snr("rd")) / scenario.threshold_snr, 4)))
        sees_every_link = isinstance(deployment.chooser, WholeNetwork) or (
            isinstance(policy, Policy) and policy.name not in RANKING
        )
        parts = with_given_fading(scenario), deployment.chooser, Sorter(stalling)
        self._ensembles = [Blocks([sort, play_slot], parts, PARTICLES) for _ in range(count)]
        first = self._ensembles[0]
        self._carried = [
            name for name in first.get_state() if name.startswith(("packets", "stalls"))
        ]
        self._places = Places.of(first, self._carried)
        self._stress = make_stress(scenario, sees_every_link)
        self._turn, self._lead = 1 + _WORK_A_TURN // first.program.work, rare_lead(scenario)
        self._most, self._is_precise = options.slots // (count * PARTICLES), False
        # Such a policy may linger in rare states as it does in common ones, so they fill slowly.
        lingers = sees_every_link and self._plan.memory > _BRIEF_MEMORY
        lingering = self._plan.memory // 2 if lingers else 0
        self._missing_slots = (lingering // _MOST_LEAD_A_STEP - self._most) * count * PARTICLES
        self._uncounted = self._lead + (lingering if self._missing_slots <= 0 else 0)
        self._state = {
            n: checkpoint[n].copy() for n in ("played", "sums", "streams", "weights") if checkpoint
        }
        if checkpoint:
            self._found({name: checkpoint[_STATE + name] for name in self._carried})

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
            ensemble.run(sort)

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
            "sums": np.zeros((plan.replicas, len(COUNTERS))),
            "streams": state["_stream"][:, ::_FOUNDERS].T.copy(),
            "weights": np.full((plan.replicas, PARTICLES), 1 / PARTICLES),
        }

    def _play(self, steps: int, pool: ThreadPoolExecutor) -> None:
        state = self._state
        is_counted = state["played"][0] >= self._uncounted
        sums = state["sums"] if is_counted else np.zeros_like(state["sums"])

        def play_ensemble(i: int) -> None:
            blocks, weights, stream = self._ensembles[i], state["weights"][i], state["streams"][i]
            for _ in range(steps):
                breed(
                    self._places, blocks.words, blocks["Sorter.kind"], weights, self._stress, stream
                )
                blocks.run(play_slot)
                sums[i] += [(blocks.notes[name][0] * weights).sum() for name in COUNTERS]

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
        return dict(zip(COUNTERS, self._state["sums"].T / self._steps, strict=True))

    def _judge(self) -> tuple[dict[str, Any], tuple[str, ...]]:
        if self._missing_slots > 0:
            needed = self._options.slots + self._missing_slots
            return {}, (
                f"cannot vouch for anything: rare states fill slowly; try --slots {needed}",
            )
        if self._steps < self._lead // 2:
            return {}, ("cannot vouch for anything yet",)
        return judge(self._rates(), self._scenario, self._deployment.impossible)

    def _checkpoint(self) -> dict[str, NDArray[Any]]:
        checkpoint = self._plan.as_arrays() | {name: a.copy() for name, a in self._state.items()}
        for name in self._carried:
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
