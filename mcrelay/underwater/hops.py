"""What both engines share: how a next hop is chosen, and the record of each hop."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline
from mcrelay.kernels.jitted import Stream, uniform
from mcrelay.underwater.links import Floats, Integers, Links

LOST = -1

HOP = np.dtype(
    [
        ("packet", np.int32),
        ("link", np.int32),
        ("context", np.int8),
        ("next_context", np.int8),  # the receiver's when it decides, or LOST
        ("sent", np.int8),  # data frames
        ("received", np.int8),  # of those; each is acknowledged
        ("acked", np.int8),  # whether an acknowledgement came back
        ("seconds", np.float64),  # until the receiver decides, or the sink has the packet
    ],
    align=True,
)
Hops = NDArray[np.void]
"""A packet's hops are in order, but may lie among those of others."""


class Forwarding(NamedTuple):
    chosen: Integers
    """Each node's link in each context, or -1 to drop the packet."""
    epsilon: float
    cumulative: Floats
    """Of the chances of random hops, over all links. Node n's run from n to n + 1."""


class Engine(Protocol):
    def play(self, plan: Forwarding, origins: Integers, gap: float) -> Hops:
        """Send a packet from each origin, `gap` seconds apart, until all have ended.

        The next call may overwrite the hops.
        """


@inline
def choose(plan: Forwarding, links: Links, node: int, context: int, stream: Stream) -> int:
    """An ε-greedy link."""
    if plan.epsilon and uniform(stream) < plan.epsilon:
        first, end = links.first[node], links.first[node + 1]
        level = node + uniform(stream)
        return min(first + int(np.searchsorted(plan.cumulative[first:end], level)), end - 1)
    return int(plan.chosen[min(context, len(plan.chosen) - 1), node])
