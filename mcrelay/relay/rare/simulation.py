"""The rare events of the paper's network, whose fading Python draws."""

import math
from collections.abc import Sequence
from typing import Any

from mcrelay.compiler.blocks import Blocks
from mcrelay.methods.rare.ensembles import Ensembles, Verdict
from mcrelay.methods.rare.sizes import PARTICLES
from mcrelay.methods.rare.thinning import Floats, Words
from mcrelay.model.slot import play_slot
from mcrelay.relay.deploy import deploy
from mcrelay.relay.learners.catalogue import RANKING
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.rare.given_fading import with_given_fading
from mcrelay.relay.rare.loop import COUNTERS, Places, Sorter, breed, sort
from mcrelay.relay.rare.sizes import rare_lead
from mcrelay.relay.rare.stress import make_stress
from mcrelay.relay.rare.verdict import judge
from mcrelay.relay.rules.choosers import WholeNetwork
from mcrelay.relay.scenario import Scenario

_BRIEF_MEMORY = 1024


class RareSimulation(Ensembles):
    def __init__(self, scenario: Scenario, policy: Runnable, *rest: Any) -> None:
        self._scenario, deployment = scenario, deploy(policy, scenario, may_cut_short=False)
        stalling = max(2, int(math.log(min(scenario.mean_snr("rd")) / scenario.threshold_snr, 4)))
        self._sees_every_link = isinstance(deployment.chooser, WholeNetwork) or (
            isinstance(policy, Policy) and policy.name not in RANKING
        )
        self._parts = with_given_fading(scenario), deployment.chooser, Sorter(stalling)
        self._stress = make_stress(scenario, self._sees_every_link)
        super().__init__(deployment, *rest)
        self._places = Places.of(self._ensembles[0], self._carried)

    def _new_ensemble(self, index: int) -> Blocks:
        return Blocks([sort, play_slot], self._parts, PARTICLES)

    def _layout(self, ensemble: Blocks) -> tuple[list[str], Sequence[str]]:
        return [n for n in ensemble.get_state() if n.startswith(("packets", "stalls"))], COUNTERS

    def _leads(self) -> tuple[int, int]:
        # Such a policy may linger in rare states as it does in common ones.
        lingers = self._sees_every_link and self._plan.memory > _BRIEF_MEMORY
        return rare_lead(self._scenario), self._plan.memory // 2 if lingers else 0

    def _sort(self, ensemble: Blocks) -> None:
        ensemble.run(sort)

    def _step(self, ensemble: Blocks, weights: Floats, stream: Words) -> Any:
        breed(self._places, ensemble.words, ensemble["Sorter.kind"], weights, self._stress, stream)
        ensemble.run(play_slot)
        return [(ensemble.notes[name][0] * weights).sum() for name in COUNTERS]

    def _verdict(self, rates: dict[str, Floats]) -> Verdict:
        return judge(rates, self._scenario, self._deployment.impossible)
