"""SNRs, capacities and link states. Every SNR is linear."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from mcrelay.kernels.compiler import f32, i32, rule
from mcrelay.kernels.simd import where

UNRELIABLE, INSECURE, USABLE = i32(0), i32(1), i32(2)
"""The paper's link states."""

AF, AF_MEMORYLESS, DF = i32(0), i32(1), i32(2)
"""Relaying modes."""

NO_STALL_LIMIT = i32(2**31 - 1)

_ONE = f32(1)  # a Python 1 would turn float32 into float64
_LEAST_MARGIN = f32(1e-12)


class Model(NamedTuple):
    """The constants that a slot's rules need."""

    buffer: int
    relaying: int
    stall_limit: int
    threshold_snr: float
    leak_snr: float


@rule
def af_snr(first: float, second: float) -> float:
    """Eq. 6: the end-to-end SNR of two amplify-and-forward hops, xy / (x + y + 1).

    >>> af_snr(3.0, 4.0)
    1.5
    """
    return first / (first + _ONE + second) * second


@rule
def needed_snr(first: float, threshold_snr: float) -> float:
    """Eq. 6, solved for the second hop: the least SNR at which `af_snr` reaches the threshold.

    It is huge, though finite, if the first hop itself is too weak.

    >>> needed_snr(3.0, 1.5)
    4.0
    """
    margin, least = first - threshold_snr, threshold_snr * _LEAST_MARGIN
    return threshold_snr * ((first + _ONE) / where(margin > least, margin, least))


@rule
def capacity(snr: float) -> float:
    """Eq. 7: ½ log₂(1 + SNR) in bit/s/Hz. The half is the price of two slots a packet.

    >>> round(capacity(15.0), 12)
    2.0
    """
    return np.log1p(snr) / math.log(4.0)


@register_jitable
def threshold_snr(rate: float) -> float:
    """The least SNR whose capacity reaches `rate`.

    >>> threshold_snr(7.0)
    16383.0
    """
    return 4.0**rate - 1.0


@register_jitable
def leak_snr(rate: float, secrecy_rate: float) -> float:
    """The eavesdropper's SNR above which max(0, θ - its capacity) < ζ (Eq. 8).

    That never holds at ζ = 0, so the result is then infinite.
    """
    return threshold_snr(rate - secrecy_rate) if secrecy_rate > 0 else math.inf


@rule
def relayed_snr(relaying: int, stored: float, second_snr: float) -> float:
    """The SNR at whoever hears a relay, for a packet that reached it at the SNR `stored`."""
    return where(relaying != DF, af_snr(stored, second_snr), second_snr)


@rule
def against(relaying: int, stored: float, second_snr: float, level: float) -> tuple[float, float]:
    """`relayed_snr` and a level, both times Eq. 6's denominator: to compare with no division."""
    if relaying == DF:
        return second_snr, level
    return stored * second_snr, level * (stored + _ONE + second_snr)


@rule
def first_hop_state(snr: float, threshold_snr: float) -> int:
    """`USABLE` if the source's link carries the rate, else `UNRELIABLE`."""
    return where(snr >= threshold_snr, USABLE, UNRELIABLE)


@rule
def secrecy_state(eavesdropper_snr: float, leak_snr: float) -> int:
    """The state of a link that is reliable."""
    return where(eavesdropper_snr <= leak_snr, USABLE, INSECURE)


@rule
def second_hop_state(
    destination_snr: float, eavesdropper_snr: float, threshold_snr: float, leak_snr: float
) -> int:
    """The state of a relay's link, from the end-to-end SNRs at its two listeners."""
    secrecy = secrecy_state(eavesdropper_snr, leak_snr)
    return where(destination_snr >= threshold_snr, secrecy, UNRELIABLE)


@rule
def secrecy_capacity_state(receiver_snr: float, eavesdropper_snr: float, least_snr: float) -> int:
    """The usual test: the receiver's capacity less the eavesdropper's must reach ζ.

    `least_snr` is `threshold_snr(ζ)`. There is no gate at the rate, and so no state 0.
    """
    needed = least_snr + eavesdropper_snr * (_ONE + least_snr)
    return where(receiver_snr >= needed, USABLE, INSECURE)


@rule
def stored_snr(model: Model, fill: int, head_snr: float, sr: float) -> float:
    """The first-hop SNR that goes into Eq. 6: the head packet's under `af`, else this slot's."""
    return where((model.relaying == AF) & (fill > 0), head_snr, sr)


@rule
def forwarding_state(model: Model, stored: float, rd: float, re: float) -> int:
    """The second hop's state, from the SNRs of single links."""
    destination, threshold = against(model.relaying, stored, rd, model.threshold_snr)
    eavesdropper, leak = against(model.relaying, stored, re, model.leak_snr)
    return second_hop_state(destination, eavesdropper, threshold, leak)


@rule
def relay_states(
    model: Model, fill: int, head_snr: float, sr: float, rd: float, re: float
) -> tuple[int, int]:
    """The states of one relay's two links, from its buffer and this slot's three SNRs."""
    stored = stored_snr(model, fill, head_snr, sr)
    return first_hop_state(sr, model.threshold_snr), forwarding_state(model, stored, rd, re)
