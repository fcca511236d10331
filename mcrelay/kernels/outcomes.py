"""What a slot leads to: the paper's Table 2, its rewards, and the stall rule."""

from mcrelay.kernels.compiler import f32, i32, rule
from mcrelay.kernels.links import AF, INSECURE, UNRELIABLE, USABLE, Model
from mcrelay.kernels.simd import where

SUCCESS, CONNECTION_OUTAGE, SECRECY_OUTAGE = i32(0), i32(1), i32(2)

RECEIVE, FORWARD = i32(0), i32(1)
"""Hops."""


@rule
def is_available(hop: int, fill: int, buffer: int) -> bool:
    """Whether the buffer allows a link: not full to receive, not empty to forward."""
    return where(hop == FORWARD, fill > 0, fill < buffer)


@rule
def outcome(state: int, available: bool) -> int:
    """Table 2, for the chosen link. Idling counts as choosing an `UNRELIABLE` one.

    >>> outcome(INSECURE, False) == SECRECY_OUTAGE
    np.True_
    """
    moves = (state == USABLE) & (available != 0)
    return where(state == INSECURE, SECRECY_OUTAGE, where(moves, SUCCESS, CONNECTION_OUTAGE))


@rule
def reward(result: int, idled: bool) -> float:
    """The learners' reward: +1 for a success, 0 for idling, -1 for any other outage."""
    return where(result == SUCCESS, f32(1), where(idled, f32(0), f32(-1)))


@rule
def count_stall(model: Model, stall: int, fill: int, second_hop_state: int) -> int:
    """For how many slots in a row, this one included, the head packet could not be delivered."""
    stalled = (model.relaying == AF) & (fill > 0) & (second_hop_state == UNRELIABLE)
    return where(stalled, i32(stall + 1), i32(0))


@rule
def must_drop(model: Model, stall: int) -> bool:
    """Whether the head packet is dropped at the end of this slot."""
    return stall >= model.stall_limit
