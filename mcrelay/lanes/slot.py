"""One slot in every lane, as short passes that each call the scalar rules of `kernels`.

A slot opens (draws, link states), the policy decides, and the slot closes (moves, drops).
"""

from typing import Any, NamedTuple

from numpy import int32

from mcrelay.kernels.compiler import Jitted, inline
from mcrelay.kernels.fading import exponential
from mcrelay.kernels.links import Model, relay_states
from mcrelay.kernels.outcomes import CONNECTION_OUTAGE, SECRECY_OUTAGE, count_stall
from mcrelay.kernels.simd import each_lane, where
from mcrelay.kernels.streams import lane_bits
from mcrelay.lanes.buffers import Ring, drop_stalled, head_snr, move_packets
from mcrelay.lanes.layout import COP, HELD, OUTCOME_SHIFT, SOP, Record

States = tuple[int, int]


class Chooser(NamedTuple):
    """The compiled half of a policy. Its data comes at run time, as the argument `policy`."""

    name: str
    look: Jitted
    """`look(lane, block, relay, relays, model, states, policy)` sees one relay in one lane."""
    decide: Jitted
    """`decide(block, relays, ring, model, policy)` takes each lane's action and tallies it."""
    blind: bool = False
    """Whether it ignores the eavesdropper, so that only the chosen link's needs drawing."""


@inline
def _draw(lane: int, block: Record, relay: Record, means: tuple[float, ...], draws: int) -> None:
    sr, rd = lane_bits(block.stream, lane), lane_bits(block.stream, lane)
    if draws == 3:
        relay.re[lane] = exponential(lane_bits(block.stream, lane), means[2])
    relay.sr[lane] = exponential(sr, means[0])
    relay.rd[lane] = exponential(rd, means[1])


@inline
def lane_states(lane: int, relay: Record, model: Model) -> States:
    """The states of a relay's two links in an open slot."""
    snrs = relay.sr[lane], relay.rd[lane], relay.re[lane]
    states: States = relay_states(model, relay.fill[lane], head_snr(lane, relay), *snrs)
    return states


@inline
def _sense(
    lane: int, block: Record, relay: Record, relays: int, model: Model, look: Jitted, policy: Any
) -> int:
    fill, states = relay.fill[lane], lane_states(lane, relay, model)
    stall: int = count_stall(model, relay.stall[lane], fill, states[1])
    look(lane, block, relay, relays, model, states, policy)
    relay.stall[lane] = stall
    block.counts[HELD, lane] += fill
    return stall


@inline
def open_slot(
    block: Record, relays: Record, model: Model, draws: int, look: Jitted, policy: Any
) -> None:
    """Draw the fading, count stalls, and let the policy `look` at each relay.

    Of each relay's links, `draws` are drawn: 3, or 2 for a blind policy, or 0 if they are given.
    """
    stall = int32(0)
    for k in range(len(relays)):
        relay = relays[k]
        if draws:
            each_lane(_draw, block, relay, (relay.sr_mean, relay.rd_mean, relay.re_mean), draws)
        stall = max(stall, each_lane(_sense, block, relay, int32(len(relays)), model, look, policy))
    block.stall = stall
    block.longest_stall = max(block.longest_stall, stall)


@inline
def tally(lane: int, block: Record, action: int, result: int) -> None:
    """Count the outcome of the chosen link, and note the move that follows from it."""
    cop, sop = block.counts[COP, lane], block.counts[SOP, lane]
    block.counts[COP, lane] = where(result == CONNECTION_OUTAGE, int32(cop + 1), cop)
    block.counts[SOP, lane] = where(result == SECRECY_OUTAGE, int32(sop + 1), sop)
    block.move[lane] = action | int32(result << OUTCOME_SHIFT)


@inline
def close_slot(block: Record, relays: Record, ring: Ring, model: Model) -> None:
    """Move the packet of a successful link, then drop stalled ones."""
    move_packets(block, relays, ring, model)
    drop_stalled(block, relays, ring, model)
