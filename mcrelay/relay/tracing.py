"""What a trace keeps of a slot of the relay network."""

from typing import Any

import numpy as np

from mcrelay.model.part import Draws, fields_of
from mcrelay.model.slot import note
from mcrelay.model.source import is_ours
from mcrelay.model.tracing import Tracer
from mcrelay.relay.scenario import Scenario


class RelayTracer(Tracer, Draws):
    """The paper's quantities, and then whatever state a subclass has added."""

    def __init__(self, scenario: Any) -> None:
        columns = [
            ("link_states", np.uint8, (scenario.links,)),
            ("fills", np.uint16, (scenario.relays,)),
            ("action", np.uint8),
            ("outcome", np.uint8),
            ("drops", np.uint8),
        ]
        is_papers = is_ours(type(scenario))
        super().__init__(scenario, columns, fields_of(type(scenario) if is_papers else Scenario))

    def chosen(self, net: Any, action: int) -> None:
        super().chosen(net, action)
        note("link_states", net.true_states(action, self))
        note("fills", [len(packets) for packets in net.packets])

    def closing(self, net: Any, action: int) -> None:
        note("outcome", net.outcome)
        note("drops", net.drops)
