"""One slot of an ensemble. Its particles are lanes, and a child copies its parent's whole state."""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32, uint32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.jit import inline, kernel
from mcrelay.kernels.jitted import Stream
from mcrelay.kernels.outcomes import CONNECTION_OUTAGE, SECRECY_OUTAGE
from mcrelay.methods.rare.thinning import Words, choose_parents, copy_network
from mcrelay.model import slot
from mcrelay.model.fading_laws import float_bits
from mcrelay.model.fields import state
from mcrelay.relay.exact.links import Floats
from mcrelay.relay.rare.stress import Stress, draw_ordinary, draw_stressed

COUNTERS = ("cop", "sop", "drop", "held")


class Sorter(slot.Observer):
    """Notes what a slot counted, and sums up how near the network is to trouble."""

    kind = state(uint32)

    def __init__(self, stalling: int) -> None:
        self.stalling = stalling
        """Packets of this weakness stall often."""

    def weakness(self, net: Any, snr: float) -> int:
        """About log₄ of how many thresholds the second hop needs, to deliver this packet."""
        ratio = net.threshold_snr / max(snr - net.threshold_snr, 1e-9 * net.threshold_snr)
        return min(max(int(float_bits(ratio) >> uint32(24)) - 63, 0), self.stalling + 5)

    def opening(self, net: Any) -> None:
        slot.note("held", sum(len(packets) for packets in net.packets))

    def closing(self, net: Any, action: int) -> None:
        slot.note("cop", int(net.outcome == CONNECTION_OUTAGE))
        slot.note("sop", int(net.outcome == SECRECY_OUTAGE))
        slot.note("drop", net.drops)
        self.sort(net)

    def sort(self, net: Any) -> None:
        held = squares = empty = full = weakest = stallers = 0
        for packets in net.packets:
            fill = len(packets)
            held, squares = held + fill, squares + fill * fill
            empty, full = empty + (fill == 0), full + (fill == net.buffer)
            for packet in packets if net.relaying == "af" else ():
                weakness = self.weakness(net, packet.snr)
                weakest, stallers = max(weakest, weakness), stallers + (weakness >= self.stalling)
        kind = uint32(0)
        for part in (squares, held, empty, full, weakest, min(stallers, 7)):
            kind = (kind ^ uint32(part)) * uint32(0x9E3779B1)
        self.kind = kind


def sort(net: Any, chooser: slot.Chooser, sorter: Sorter) -> None:
    sorter.sort(net)


class Places(NamedTuple):
    """Where things lie among a block's words, as `Blocks.word_places` gives them."""

    carried: NDArray[np.int64]
    fills: NDArray[np.int64]
    snrs: NDArray[np.int64]
    width: int

    @classmethod
    def of(cls, blocks: Blocks, carried: list[str]) -> "Places":
        places = blocks.word_places
        return cls(places(carried), places(["packets"]), places(["given"]), blocks.width)


@inline
def read_fills(places: Places, words: Words, network: int, fills: NDArray[int32]) -> None:
    for k in range(len(fills)):
        fills[k] = words[network // places.width, places.fills[0, k] + network % places.width]


@inline
def give_snrs(places: Places, words: Words, network: int, snrs: Floats) -> None:
    row, lane = words[network // places.width], network % places.width
    for link in range(len(snrs)):
        row[places.snrs[0, link] + lane] = np.float32(snrs[link]).view(uint32)


@kernel
def breed(
    places: Places, words: Words, kinds: Words, weights: Floats, stress: Stress, stream: Stream
) -> None:
    """Choose parents, and give each a stressed and an ordinary child, which share its weight."""
    parents, parents_weights = choose_parents(kinds, weights, stream)
    before, fills = words.copy(), np.empty(places.fills.shape[1], int32)
    snrs, products = np.empty(len(stress.means)), np.empty(stress.ratios.shape[-1])
    for i, weight in enumerate(parents_weights):
        read_fills(places, before, parents[i], fills)
        weights[2 * i] = weight * draw_stressed(stress, fills, stream, snrs, products)
        weights[2 * i + 1] = weight - weights[2 * i]
        give_snrs(places, words, 2 * i, snrs)
        draw_ordinary(stress, fills, stream, snrs, products)
        give_snrs(places, words, 2 * i + 1, snrs)
        copy_network(places.carried, places.width, before, parents[i], words, 2 * i)
        copy_network(places.carried, places.width, before, parents[i], words, 2 * i + 1)
