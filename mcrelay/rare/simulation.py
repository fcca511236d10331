"""One policy's rare-event run. Like a plain one, it can stop between turns and go on unchanged."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.cautions import cautions
from mcrelay.engine.options import Options, Workers, next_check
from mcrelay.engine.plan import Plan, make_plan
from mcrelay.engine.replicas import Replicas
from mcrelay.engine.witnesses import contradicted
from mcrelay.lanes.layout import COUNTERS, LANES
from mcrelay.policies.catalogue import RANKING, Runner, impossible_events
from mcrelay.policies.deploy import deploy
from mcrelay.policies.policy import Policy
from mcrelay.progress import Progress
from mcrelay.rare.ensemble import FILL, FRONT, Particles
from mcrelay.rare.loop import breed, children_loop
from mcrelay.rare.sizes import ENSEMBLES, PARTICLES, rare_lead
from mcrelay.rare.stress import make_stress
from mcrelay.rare.verdict import judge
from mcrelay.result import Result
from mcrelay.rules.rule import NETWORK, Rule

_WORK_A_TURN = 12


class RareSimulation:
    """Each ensemble starts from one block of ordinary, warmed-up replicas, and then runs on it."""

    def __init__(
        self,
        result: Result,
        policy: Runner,
        options: Options,
        workers: Workers,
        progress: Progress,
    ) -> None:
        scenario, count = result.scenario, options.replicas or ENSEMBLES
        deployed = deploy(policy, scenario, may_be_blind=False)
        if result.checkpoint:
            self._plan = Plan.from_arrays(result.checkpoint)
        else:
            self._plan = make_plan(scenario, deployed, options, progress)._replace(replicas=count)
        self._result, self._options, self._check = result, options, deployed.check
        self._replicas = Replicas(
            scenario, deployed, count * LANES, options.seed, threads=workers.threads
        )
        model = self._replicas.blocks[0].model
        self._loop = children_loop(deployed.chooser, int(model.relaying))
        sees_every_link = isinstance(policy, Policy) and policy.name not in RANKING
        sees_every_link |= isinstance(policy, Rule) and policy.form == NETWORK
        self._stress = make_stress(scenario, sees_every_link)
        self._turn = 1 + int(_WORK_A_TURN / deployed.cost)
        self._stalling = max(
            2, int(math.log(min(scenario.mean_snr("rd")) / model.threshold_snr, 4))
        )
        self._impossible = impossible_events(policy, scenario)
        self._lead = rare_lead(scenario)
        self._most = options.slots // (count * PARTICLES)
        self._is_precise = False
        self._state = {name: a.copy() for name, a in result.checkpoint.items() if name != "plan"}
        if self._state:
            counts = self._state["buffers"][..., [FILL, FRONT]]
            if counts.min() < 0 or (counts > [scenario.buffer, scenario.buffer - 1]).any():
                raise ValueError("a buffer is out of range")

    @property
    def has_checkpoint(self) -> bool:
        return bool(self._state)

    @property
    def _steps(self) -> int:
        return max(0, int(self._state["played"][0]) - self._lead) if self._state else 0

    @property
    def _stop(self) -> str:
        if self._is_precise:
            return "precision"
        return "slots" if self._steps == self._most else "unfinished"

    def _warm_up(self, progress: Progress) -> None:
        plan, replicas = self._plan, self._replicas
        if plan.spread:
            replicas.spread()
        replicas.stagger(plan.span, progress)
        replicas.advance(plan.warmup, "warming up", progress)
        lanes = replicas.get_state()

        def as_particles(array: NDArray[Any]) -> NDArray[Any]:
            return np.moveaxis(array, -1, 1).repeat(PARTICLES // LANES, axis=1).copy()

        self._state = {
            "played": np.zeros(1, np.int64),
            "sums": np.zeros((plan.replicas, len(COUNTERS))),
            "streams": lanes["stream"][..., 0].copy(),
            "weights": np.full((plan.replicas, PARTICLES), 1 / PARTICLES),
            "buffers": as_particles(
                np.stack([lanes[n] for n in ("fill", "stall", "front")], axis=2)
            ),
            "packets": as_particles(lanes.get("ring", lanes["queue"])),
        }

    def _play(self, steps: int) -> None:
        state, stress = self._state, self._stress
        sums = state["sums"] if state["played"][0] >= self._lead else np.zeros_like(state["sums"])

        def play_ensemble(i: int) -> None:
            block, stream = self._replicas.blocks[i], state["streams"][i]
            kept = now = Particles(*[state[name][i] for name in Particles._fields])
            after = Particles(*map(np.empty_like, now))
            snrs = np.empty((PARTICLES, len(stress.means)))
            for _ in range(steps):
                parents = breed(
                    now, block.model, self._stalling, stress, stream, after.weights, snrs
                )
                policy = self._replicas.policy_data[i]
                self._loop(*block.arguments, policy, now, parents, snrs, after, sums[i])
                self._check(block)
                now, after = after, now
            kept.weights[:], kept.buffers[:], kept.packets[:] = now

        self._replicas.each_block(play_ensemble)
        state["played"] += steps

    def run(self, progress: Progress, sink: object = None) -> None:
        options, per_step = self._options, self._plan.replicas * PARTICLES
        with self._replicas:
            if not self._state:
                self._warm_up(progress)
            while (played := int(self._state["played"][0])) < self._lead:
                self._play(min(self._turn, self._lead - played))
                progress("finding rare states", played, self._lead)
            while self._stop == "unfinished":
                check = next_check(self._steps, self._lead) if options.precision else self._most
                self._play(min(self._turn, min(check, self._most) - self._steps))
                self._is_precise = self._steps == check and options.is_precise(self._judge()[0])
                progress("simulating", self._steps * per_step, self._most * per_step)

    def _rates(self) -> dict[str, NDArray[Any]]:
        return dict(zip(COUNTERS, self._state["sums"].T / self._steps, strict=True))

    def _judge(self) -> tuple[dict[str, Any], tuple[str, ...]]:
        if self._steps < self._lead // 2:
            return {}, ("cannot vouch for anything yet",)
        return judge(self._rates(), self._result.scenario, self._impossible)

    def report(self) -> Result:
        """The result so far."""
        metrics, doubts = self._judge()
        checkpoint = {}
        if self._state and self._stop == "unfinished":
            checkpoint = {name: array.copy() for name, array in self._state.items()}
            checkpoint |= self._plan.as_arrays()
        result = dataclasses.replace(
            self._result,
            slots=self._steps * self._plan.replicas * PARTICLES,
            stop=self._stop,
            counts=self._rates() if self._steps else {},
            checkpoint=checkpoint,
            notes=(),
            **metrics,
        )
        unsettled = contradicted(metrics, self._plan.agreed)
        result = self._plan.describe(result, [n for n in unsettled if n not in self._impossible])
        notes = result.notes + cautions(result, self._options) + doubts
        return dataclasses.replace(result, notes=notes)
