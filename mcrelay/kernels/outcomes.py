"""What a slot leads to: the paper's Table 2, the learners' reward, and which link a rule takes."""

import math

from mcrelay.kernels.links import INSECURE, USABLE, where

SUCCESS, CONNECTION_OUTAGE, SECRECY_OUTAGE = range(3)
RECEIVE, FORWARD = range(2)
"""Hops."""
NEVER = -math.inf
"""The score of a link that must not be used. With no other link left, the network idles."""


def is_available(hop: int, fill: int, buffer: int) -> bool:
    """Whether the buffer allows a link: not full to receive, not empty to forward."""
    return where(hop == FORWARD, fill > 0, fill < buffer)


def outcome(state: int, available: bool) -> int:
    """Table 2, for the chosen link. Idling counts as choosing an `UNRELIABLE` one.

    >>> outcome(INSECURE, False) == SECRECY_OUTAGE
    True
    """
    moves = (state == USABLE) & (available != 0)
    return where(state == INSECURE, SECRECY_OUTAGE, where(moves, SUCCESS, CONNECTION_OUTAGE))


def reward(result: int, idled: bool) -> float:
    """+1 for a success, 0 for idling, -1 for any other outage."""
    return where(result == SUCCESS, 1.0, where(idled, 0.0, -1.0))


def beats(score: float, snr: float, best_score: float, best_snr: float) -> bool:
    """Whether a link displaces the best so far. Start from a score of `NEVER` and infinite SNR."""
    return (score > best_score) | ((score == best_score) & (snr > best_snr))
