"""The rare events of a user's model: its draws are stressed, and its state gives the bins."""

from typing import Any

import numpy as np

from mcrelay.compiler.blocks import Blocks
from mcrelay.errors import SettingError
from mcrelay.methods.deployment import Agent
from mcrelay.methods.rare.binning import Binning, kinds_of
from mcrelay.methods.rare.ensembles import STRICT_FACTOR, Ensembles, Verdict, doubt_about
from mcrelay.methods.rare.sizes import USUAL_LEAD
from mcrelay.methods.rare.stressing import Stressed, stressed
from mcrelay.methods.rare.thinning import Floats, Words
from mcrelay.model import slot
from mcrelay.model.intervals import mean_amount, ratio
from mcrelay.model.metrics import Metric
from mcrelay.model.model import RECORDS, Model


def judge_totals(rates: dict[str, Floats], model: Model) -> Verdict:
    """The metrics, from each ensemble's counts a slot, and notes on those that are withheld."""
    metrics: dict[str, Any] = {}
    doubts: dict[str, list[str]] = {}
    for name in [name for name in rates if not name.endswith(RECORDS.format(""))]:
        amounts = rates[name]
        sizes = rates.get(RECORDS.format(name), np.ones(len(amounts)))
        is_signed, metrics[name] = amounts.min() < 0, None
        if doubt := doubt_about(sizes) or (not is_signed and doubt_about(amounts, STRICT_FACTOR)):
            doubts.setdefault(doubt, []).append(name)
            continue
        estimate: Any = mean_amount(amounts, sizes, 2) if is_signed else ratio(amounts, sizes)
        metrics[name] = model.metrics.get(name, Metric()).clip(estimate)
    notes = (f"cannot vouch for {', '.join(names)}: {doubt}" for doubt, names in doubts.items())
    return metrics, tuple(notes)


class _Weighing(slot.Observer):
    def opening(self, net: Stressed) -> None:
        net._choose_a_pattern()

    def closing(self, net: Stressed, action: int) -> None:
        slot.note("share", net._share())


class StressedDraws(Ensembles):
    _stress_switch = "_is_stressed"

    def _parts(self) -> list[Any]:
        deployment = self._deployment
        if isinstance(deployment.chooser, Agent):
            raise SettingError("rare", True, "does not support an outside agent")
        binning = Binning(deployment, self._options.seed, self._plan)
        return [stressed(deployment.model), deployment.chooser, _Weighing(), binning]

    def _leads(self) -> tuple[int, int]:
        return USUAL_LEAD, self._plan.memory // 2

    def _shares(self, ensemble: Blocks) -> Floats:
        return ensemble.notes["share"][0]

    def _kinds(self, ensemble: Blocks, weights: Floats) -> Words:
        return kinds_of(ensemble.notes["levels"][0], weights)

    def _verdict(self, rates: dict[str, Floats]) -> Verdict:
        return judge_totals(rates, self._deployment.model)
