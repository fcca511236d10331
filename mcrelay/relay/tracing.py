"""What a trace keeps of a slot of the relay network."""

from typing import Any

import numpy as np

from mcrelay.model.part import Draws
from mcrelay.model.slot import Observer, note


class RelayTracer(Observer, Draws):
    def __init__(self, scenario: Any) -> None:
        self.row = np.dtype(
            [
                ("link_states", np.uint8, (scenario.links,)),
                ("fills", np.uint16, (scenario.relays,)),
                ("action", np.uint8),
                ("outcome", np.uint8),
                ("drops", np.uint8),
            ]
        )

    def chosen(self, net: Any, action: int) -> None:
        note("link_states", net.true_states(action, self))
        note("fills", [len(packets) for packets in net.packets])
        note("action", action)

    def closing(self, net: Any, action: int) -> None:
        note("outcome", net.outcome)
        note("drops", net.drops)
