"""First-in, first-out buffers of the SNRs at which packets arrived. Only `af` needs them.

A short buffer is a shift register in `relay.queue`, newest first, which vectorises whole. A long
one is a ring, with a copy of its head in `relay.queue[0]`; one relay a slot touches its ring.
"""

from numpy import float32, int32, uint32
from numpy.typing import NDArray

from mcrelay.kernels.compiler import i32, inline
from mcrelay.kernels.links import AF, Model
from mcrelay.kernels.outcomes import must_drop
from mcrelay.kernels.simd import LANE_GROUP, each_lane, where
from mcrelay.lanes.layout import DROP, LANES, Record

Ring = NDArray[float32] | None

SHIFT_DEPTHS = (3, 5, 8)
"""Each depth is compiled apart, so there are few. A register may be deeper than its buffer."""


@inline
def head_snr(lane: int, relay: Record) -> float:
    """The oldest packet's first-hop SNR. It means nothing if the buffer is empty."""
    head: float = relay.queue[0, lane]
    for place in range(1, len(relay.queue)):
        head = where(relay.fill[lane] > place, relay.queue[place, lane], head)
    return head


@inline
def _wrap(place: int, model: Model) -> int:
    return where(int32(place) >= model.buffer, int32(place - model.buffer), int32(place))


@inline
def _ring_place(lane: int, relay: Record, model: Model, offset: int) -> uint32:
    # An odd stride spreads the lanes over the cache's sets.
    start = int32(relay.index * LANES + lane) * int32(model.buffer | 1)
    return uint32(start + _wrap(relay.front[lane] + offset, model))


@inline
def packet_at(lane: int, relay: Record, ring: Ring, model: Model, place: int) -> tuple[float, int]:
    """For places below the fill, each packet's SNR and how many are ahead of it."""
    if ring is None:
        return relay.queue[uint32(place), lane], i32(relay.fill[lane] - 1 - place)
    return ring[_ring_place(lane, relay, model, place)], place


@inline
def _move(
    lane: int, block: Record, relay: Record, ring: Ring, model: Model, k: int, out: int
) -> None:
    enters, leaves = block.move[lane] == k, block.move[lane] == out
    fill = relay.fill[lane]
    if ring is not None:
        tail = _ring_place(lane, relay, model, fill)
        relay.front[lane] = _wrap(relay.front[lane] + leaves, model)
        head = _ring_place(lane, relay, model, 0)
        moved = enters | leaves
        block.mover[lane] = where(moved, uint32(k), block.mover[lane])
        block.read_at[lane] = where(moved | (k == 0), head, block.read_at[lane])
        block.write_at[lane] = where(enters, tail, block.write_at[lane])
    elif model.relaying == AF:
        newer = block.packet[lane]
        for place in range(len(relay.queue)):
            older = relay.queue[place, lane]
            relay.queue[place, lane] = where(enters, newer, older)
            newer = older
    fill = where(enters, int32(fill + 1), fill)
    relay.fill[lane] = where(leaves, int32(fill - 1), fill)


@inline
def move_packets(block: Record, relays: Record, ring: Ring, model: Model) -> None:
    """Carry out each lane's `move`."""
    if ring is not None:
        for lane in range(LANES):  # a lane with no move writes to a spare place, and rereads a head
            block.mover[lane], block.write_at[lane] = 0, len(ring) - 1
    for k in range(len(relays)):
        each_lane(_move, block, relays[k], ring, model, int32(k), int32(len(relays) + k))
    if ring is not None:
        for lane in range(
            block.groups * LANE_GROUP
        ):  # scalar on purpose: gathers and scatters are slower
            ring[block.write_at[lane]] = block.packet[lane]
            relays[block.mover[lane]].queue[0, lane] = ring[block.read_at[lane]]


@inline
def _drop(lane: int, block: Record, relay: Record, ring: Ring, model: Model) -> None:
    dropped = must_drop(model, relay.stall[lane])
    relay.stall[lane] = where(dropped, int32(0), relay.stall[lane])
    relay.fill[lane] -= dropped
    block.counts[DROP, lane] += dropped
    if ring is not None and dropped:
        relay.front[lane] = _wrap(relay.front[lane] + 1, model)
        relay.queue[0, lane] = ring[_ring_place(lane, relay, model, 0)]


@inline
def drop_stalled(block: Record, relays: Record, ring: Ring, model: Model) -> None:
    """Drop each head packet that has reached the stall limit."""
    if must_drop(model, block.stall):
        for k in range(len(relays)):
            each_lane(_drop, block, relays[k], ring, model)
