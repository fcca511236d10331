"""The cases that a user can put to a policy of the paper's network."""

import functools
from typing import Any

from mcrelay.errors import InputError
from mcrelay.kernels.links import USABLE
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.methods.queries import Argument, Query
from mcrelay.model.fields import state
from mcrelay.model.slot import Chooser
from mcrelay.relay.learners.afterstates import ByAfterstates
from mcrelay.relay.learners.choosers import ByNetwork, chooser_for
from mcrelay.relay.learners.trained import Trained
from mcrelay.relay.scenario import Scenario

_MOST_SNR = 1e30
"""Well within a float32."""


class _Case(Scenario):
    """A network that shows its policy what the user gave. It has SNRs only under af."""

    fills = state(float, "relays")
    states = state(float, "links")
    stored = state(float, "relays", "buffer")
    incoming = state(float, "relays")
    chosen = state(int)
    costs = state(float, "actions")

    def fill_buffers(self) -> None:
        for k in range(self.relays):
            self.packets[k].clear()
            for place in range(int(self.fills[k])):
                self.packets[k].push(snr=self.stored[k][place] if self.relaying == "af" else 0.0)

    def seen_state(self, link: int) -> int:
        return int(self.states[link])

    def seen_snr(self, hop: int, k: int) -> float:
        return self.incoming[k]  # no trained policy looks at another hop


def _choose(net: Any, chooser: Chooser) -> None:
    net.fill_buffers()
    net.chosen = chooser.choose(net)


def _weigh(net: Any, chooser: ByAfterstates | ByNetwork) -> None:
    net.fill_buffers()
    chooser.describe(net)
    chooser.weigh(net, net.costs)


def _case(policy: Trained, scenario: Scenario) -> tuple[_Case, tuple[Argument, ...]]:
    relays, buffer, sees_packets = scenario.relays, scenario.buffer, policy.sees_packets(scenario)
    fills = f"whole numbers from 0 to {buffer}, one a relay"
    states = "states of 0, 1 or 2: the first hops' and then the second hops'"
    snrs = f"linear SNRs from 0 to {_MOST_SNR:g}, as this policy weighs packets under af"
    arguments = (
        Argument("fills", (relays,), fills, 0, buffer, is_whole=True),
        Argument("states", (2 * relays,), states, 0, USABLE, is_whole=True),
        Argument("stored", (relays, buffer), snrs, 0, _MOST_SNR),
        Argument("incoming", (relays,), snrs, 0, _MOST_SNR),
    )
    settings = scenario.as_dict() | {"relaying": "af" if sees_packets else "df"}
    return _Case.unchecked(**settings), arguments if sees_packets else arguments[:2]


@functools.lru_cache(maxsize=4)  # the chooser may be a table that is slow to make
def action_query(policy: Trained, scenario: Scenario) -> Query:
    case, arguments = _case(policy, scenario)
    return Query(_choose, case, chooser_for(policy, scenario), arguments)


def value_query(policy: Trained, scenario: Scenario) -> Query:
    if not policy.network:
        kept = "its order of preference among the links" if policy.table is None else "its actions"
        raise InputError(f"{policy.name} keeps only {kept}, and no values; use `act`")
    chooser: Chooser = ByNetwork(policy.network)
    if isinstance(policy.recipe, AfterstateRecipe):
        home = policy.with_relays(scenario.relays)
        assert home.network
        chooser = ByAfterstates(home.scenario, home.network, policy.recipe, scenario.relaying)
    case, arguments = _case(policy, scenario)
    return Query(_weigh, case, chooser, arguments, "costs")
