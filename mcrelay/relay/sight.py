"""What an outside agent sees of the paper's network: only what its controller knows."""

from typing import Any

from numpy import float32

from mcrelay.kernels.links import USABLE
from mcrelay.kernels.outcomes import reward
from mcrelay.methods.sight import Group, Sight
from mcrelay.model.slot import note
from mcrelay.relay.rules.views import LaneNetwork
from mcrelay.relay.scenario import Scenario


class RelaySight(Sight):
    """Link states and fills, and on request SNRs. What a subclass declares comes last."""

    compiled_for = (*Sight.compiled_for, "shows_snrs", "shown_places")

    def __init__(self, scenario: Scenario, snrs: bool, packets: bool) -> None:
        relays = (scenario.relays,)
        own = [
            Group("states", (scenario.links,), 0, USABLE),
            Group("fills", relays, 0, scenario.buffer),
        ]
        if snrs:
            own += [Group(name, relays, 0) for name in ("sr", "rd", "re", "head_snr")]
            own.append(Group("se", (), 0))
        if packets:
            own.append(Group("packets.snr", (*relays, scenario.buffer), 0))
        super().__init__(scenario, tuple(own), left_out=Scenario)
        self.shows_snrs, self.shown_places = snrs, scenario.buffer if packets else 0

    def is_advised(self, net: Any, action: int) -> bool:
        is_usable = action == net.links or LaneNetwork(net, True, 0.0).available[action]
        return is_usable and super().is_advised(net, action)

    def show(self, net: Any) -> None:
        view = LaneNetwork(net, True, 0.0)
        row = [*view.states, *view.fills]
        if self.shows_snrs:
            row = [*row, *view.sr, *view.rd, *view.re, *view.head_snr, view.se]
        self.row[: len(row)] = row
        if self.shown_places:
            self.copy(net.packets, len(row), (net.relays, self.shown_places), True, "snr")
        super().show(net)

    def played_for(self, action: int) -> int:
        """The mask is only advice: any link can be tried, and has its outage."""
        return action

    def report(self, net: Any, action: int) -> None:
        note("reward", float32(reward(net.outcome, action == net.links)))
        note("outcome", net.outcome)
        note("drops", net.drops)
