"""The rare events of the paper's network, and of its subclasses."""

from typing import Any

from mcrelay.compiler.blocks import Blocks
from mcrelay.methods.rare.binning import Binning, kinds_of
from mcrelay.methods.rare.ensembles import Ensembles, Verdict
from mcrelay.methods.rare.simulation import judge_totals
from mcrelay.methods.rare.stressing import Stressed, stressed
from mcrelay.methods.rare.thinning import PARENTS, Floats, Words
from mcrelay.model import slot
from mcrelay.model.part import fields_of
from mcrelay.relay.deploy import deploy
from mcrelay.relay.learners.catalogue import RANKING
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.rare.fading import with_stressed_fading
from mcrelay.relay.rare.sizes import rare_lead
from mcrelay.relay.rare.sorting import Sorter
from mcrelay.relay.rare.verdict import judge
from mcrelay.relay.rules.choosers import WholeNetwork
from mcrelay.relay.rules.frames import Frames
from mcrelay.relay.scenario import Scenario

_BRIEF_MEMORY, _OWN_STRESS = 1024, 0.25
_OVERHEARD_SNRS = {"eavesdropper_snr", "re", "se"}


class _OwnDraws(slot.Observer):
    """Stresses, in some slots, the draws that a subclass has added."""

    def opening(self, net: Stressed) -> None:
        net._is_stressed = net._unit() < _OWN_STRESS
        net._choose_a_pattern()

    def closing(self, net: Any, action: int) -> None:
        ratio = 1 - _OWN_STRESS + _OWN_STRESS * net._density_ratio()
        slot.note("own_share", net._branch_share / ratio)


class RareSimulation(Ensembles):
    _stress_switch = "_is_fading_stressed"

    def __init__(self, scenario: Scenario, policy: Runnable, *rest: Any) -> None:
        deployment = deploy(policy, scenario, may_cut_short=False)
        self._scenario: Any = deployment.model
        self._is_subclass = type(scenario) is not Scenario
        self._sees_every_link = isinstance(deployment.chooser, WholeNetwork) or (
            isinstance(policy, Policy) and policy.name not in RANKING
        )
        super().__init__(deployment, *rest)

    def _parts(self) -> list[Any]:
        scenario, chooser = self._scenario, self._deployment.chooser
        has_frames = isinstance(chooser, Frames)
        model = with_stressed_fading(
            scenario,
            redraws=True,
            spares_links=not (self._sees_every_link or self._is_subclass),
            uses_every_link=has_frames,
            minds_eavesdropper=bool({*getattr(chooser, "fields", ())} & _OVERHEARD_SNRS),
        )
        if not self._is_subclass:
            return [model, chooser, Sorter(scenario, has_frames)]
        added = Binning(self._deployment, self._options.seed, self._plan, fields_of(Scenario))
        return [stressed(model), chooser, Sorter(scenario, has_frames), _OwnDraws(), added]

    def _leads(self) -> tuple[int, int]:
        # Such a policy may linger in rare states as it does in common ones.
        lingers = self._sees_every_link and self._plan.memory > _BRIEF_MEMORY
        lingers = lingers or not self._scenario.keeps_only_buffers
        return rare_lead(self._scenario), self._plan.memory // 2 if lingers else 0

    def _shares(self, ensemble: Blocks) -> Floats:
        shares = ensemble.notes["share"][0].astype(float)
        shares[PARENTS:] = 1 - shares[:PARENTS]
        return shares * ensemble.notes["own_share"][0] if self._is_subclass else shares

    def _kinds(self, ensemble: Blocks, weights: Floats) -> Words:
        kinds = ensemble.notes["kind"][0]
        return (
            kinds ^ kinds_of(ensemble.notes["levels"][0], weights) if self._is_subclass else kinds
        )

    def _verdict(self, rates: dict[str, Floats]) -> Verdict:
        added = {name: rates[name] for name in rates if name not in Scenario._taken_names}
        metrics, notes = judge(rates, self._scenario, self._deployment.impossible)
        own_metrics, own_notes = judge_totals(added, self._scenario)
        return metrics | own_metrics, notes + own_notes
