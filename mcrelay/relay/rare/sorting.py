"""How near a relay network is to trouble, which gives its particle's bin."""

import math
from typing import Any

from numpy import float32, uint32

from mcrelay.methods.rare.thinning import mixed
from mcrelay.model import slot
from mcrelay.model.fading_laws import float_bits
from mcrelay.relay.scenario import Scenario


class Sorter(slot.Observer):
    compiled_for = ("has_frames",)

    def __init__(self, scenario: Scenario, has_frames: bool) -> None:
        self.has_frames, self.scale = has_frames, scenario.threshold_snr
        """A packet is weak if its SNR is less than `scale` above the threshold."""
        self.stalling = max(2, int(math.log(min(scenario.mean_snr("rd")) / self.scale, 4)))
        """Packets of this weakness stall often."""
        if scenario.secrecy_test == "capacity":  # where it is the eavesdropper that holds them up
            weaker = int(math.log(max(*scenario.mean_snr("re"), 1), 4))
            self.scale, self.stalling = self.scale * 4**weaker, 2 if weaker else self.stalling

    def weakness(self, net: Any, snr: float) -> int:
        """About log₄ of how many thresholds the second hop needs, to deliver this packet."""
        ratio = self.scale / max(snr - net.threshold_snr, 1e-9 * self.scale)
        return min(max(int(float_bits(float32(ratio)) >> uint32(24)) - 63, 0), self.stalling + 5)

    def closing(self, net: Any, action: int) -> None:
        held = squares = empty = full = weakest = stallers = 0
        for packets in net.packets:
            fill = len(packets)
            held, squares = held + fill, squares + fill * fill
            empty, full = empty + (fill == 0), full + (fill == net.buffer)
            for packet in packets if net.relaying == "af" else ():
                weakness = self.weakness(net, packet.snr)
                weakest, stallers = max(weakest, weakness), stallers + (weakness >= self.stalling)
        # A frame that has failed in its first slot will count again in its second.
        kind = uint32(net.outcome if self.has_frames else 0)
        for part in (squares, held, empty, full, weakest, min(stallers, 7)):
            kind = mixed(kind, part)
        slot.note("kind", kind)
        slot.note("share", net._fading_share())
