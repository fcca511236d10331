"""Schemes that fix both slots of a frame from one draw of the fading.

A frame moves two packets or none, so the total fill never changes. If either link fails, both
slots count as that outage.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.kernels.links import UNRELIABLE, USABLE
from mcrelay.kernels.outcomes import SUCCESS, outcome
from mcrelay.model.fields import state
from mcrelay.model.slot import Chooser
from mcrelay.relay.parameters import RD, SR

_NOBODY = (0.0, 0, UNRELIABLE, False)
"""A contest's winner is its SNR, its relay, its true state and whether its buffer bars it."""


def start_fills(name: str, relays: int, buffer: int) -> NDArray[np.int32]:
    """Half of the places that can stay taken. `hybrid` keeps one free, for best relay."""
    places = {"best-relay": 0, "max-max": buffer, "hybrid": buffer - 1}[name]
    return (np.arange(relays * places // 2) % relays == np.c_[:relays]).sum(axis=1, dtype=np.int32)


def _better(best: tuple[Any, ...], may_enter: bool, *entry: Any) -> tuple[Any, ...]:
    return entry if may_enter & (entry[0] > best[0]) else best


class Frames(Chooser):
    compiled_for = ("name", "usable_only")
    closing = state(int)
    """In a frame's second slot, its action, which is never 0."""
    result = state(int, grows=True)

    def __init__(self, name: str, usable_only: bool) -> None:
        self.name, self.usable_only = name, usable_only

    def pair(self, net: Any) -> tuple[int, int, int]:
        """The frame's two actions, and the worse of their links' states."""
        receiver = forwarder = both = _NOBODY
        for k in range(net.relays):
            fill, sr, rd = len(net.packets[k]), net.seen_snr(SR, k), net.seen_snr(RD, k)
            first, second = net.states[k], net.states[net.relays + k]
            receives = not self.usable_only or net.seen_state(k) == USABLE
            forwards = not self.usable_only or net.seen_state(net.relays + k) == USABLE
            has_room = self.name == "best-relay" or fill < net.buffer
            both = _better(
                both, receives & forwards & has_room, min(sr, rd), k, min(first, second), False
            )
            if self.name == "hybrid":
                receiver = _better(receiver, receives, sr, k, first, fill >= net.buffer - 1)
                forwarder = _better(forwarder, forwards, rd, k, second, fill == 0)
            elif self.name == "max-max":
                receiver = _better(receiver, receives & has_room, sr, k, first, False)
                forwarder = _better(forwarder, forwards & (fill > 0), rd, k, second, False)
        if receiver[0] > 0 and forwarder[0] > 0 and not (receiver[3] or forwarder[3]):
            return receiver[1], net.relays + forwarder[1], min(receiver[2], forwarder[2])
        if both[0] > 0:
            return both[1], net.relays + both[1], both[2]
        return net.links, net.links, UNRELIABLE

    def choose(self, net: Any) -> int:
        opening, closing, worse = self.pair(net)
        if self.closing:
            action, self.closing = self.closing, 0
            return action
        self.closing, self.result = closing, outcome(worse, True)
        return opening

    def play(self, net: Any, action: int) -> None:
        net.tally(self.result, action, sum(len(packets) for packets in net.packets))
        if self.result == SUCCESS:
            net.move(action, 0.0)
