"""The built-in simulator. Packets do not meet, so each is followed alone from hop to hop."""

import numpy as np

from mcrelay.compiler.jit import borrowing_kernel, kernel
from mcrelay.kernels.jitted import Stream, new_stream, uniform
from mcrelay.underwater.hops import HOP, LOST, Forwarding, Hops, choose
from mcrelay.underwater.links import Integers, Links


@borrowing_kernel
def _play(
    plan: Forwarding,
    links: Links,
    origins: Integers,
    contexts: Integers,
    stream: Stream,
    hops: Hops,
) -> int:
    count = 0
    for packet, node in enumerate(origins):
        for _ in range(links.hop_limit):
            link = choose(plan, links, node, contexts[node], stream)
            if link < 0:
                break
            chance, sent, received, missed, acked = links.chances[link], 0, 0, 0, False
            while sent < links.tries and not acked:
                # One draw serves the frame and its acknowledgement, which fade independently.
                draw = uniform(stream)
                sent, received, acked = sent + 1, received + (draw < chance), draw < chance * chance
                missed += not received
            hop, count, after = hops[count], count + 1, links.receivers[link]
            hop.packet, hop.link, hop.context = packet, link, contexts[node]
            hop.sent, hop.received, hop.acked = sent, received, acked
            hop.seconds = missed * links.timeouts[link] + links.flights[link]
            hop.seconds += links.turnaround * (after != links.sink)
            hop.next_context = contexts[after] if received else LOST
            contexts[node], node = sent - acked, after
            if not received or node == links.sink:
                break
    return count


@kernel
def seeded_stream(seed: int, index: int) -> Stream:
    stream: Stream = new_stream(seed, index)
    return stream


class BuiltIn:
    def __init__(self, links: Links, stream: Stream) -> None:
        self._links, self._stream = links, stream
        self._contexts, self._hops = np.zeros(len(links.first) - 1, np.int64), np.zeros(0, HOP)

    def play(self, plan: Forwarding, origins: Integers, gap: float) -> Hops:
        if len(self._hops) < (most := len(origins) * self._links.hop_limit):
            self._hops = np.empty(most, HOP)
        count = _play(plan, self._links, origins, self._contexts, self._stream, self._hops)
        return self._hops[:count]
