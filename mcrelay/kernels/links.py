"""SNRs, capacities and link states. Every SNR is linear."""

import math
from typing import Any

import numpy as np

UNRELIABLE, INSECURE, USABLE = range(3)
"""The paper's link states."""
RELAYING_MODES = ("af", "af-memoryless", "df")
AF, AF_MEMORYLESS, DF = range(3)


def where(condition: Any, yes: Any, no: Any) -> Any:
    """A choice that, under Numba, also works on arrays."""
    return yes if condition else no


def af_snr(first: float, second: float) -> float:
    """Eq. 6: the end-to-end SNR of two amplify-and-forward hops, xy / (x + y + 1).

    >>> af_snr(3.0, 4.0)
    1.5
    """
    return first / (first + 1.0 + second) * second


def capacity(snr: float) -> float:
    """Eq. 7: ½ log₂(1 + SNR) in bit/s/Hz. The half is the price of two slots a packet.

    >>> print(round(capacity(15.0), 12))
    2.0
    """
    return np.log1p(snr) / math.log(4.0)


def threshold_snr(rate: float) -> float:
    """The least SNR whose capacity reaches `rate`.

    >>> threshold_snr(7.0)
    16383.0
    """
    return 4.0**rate - 1.0


def leak_snr(rate: float, secrecy_rate: float) -> float:
    """The eavesdropper's SNR above which max(0, θ - its capacity) < ζ (Eq. 8).

    That never holds at ζ = 0, so the result is then infinite.
    """
    return threshold_snr(rate - secrecy_rate) if secrecy_rate > 0 else math.inf


def first_hop_state(snr: float, threshold_snr: float) -> int:
    """`USABLE` if the source's link carries the rate, else `UNRELIABLE`."""
    return where(snr >= threshold_snr, USABLE, UNRELIABLE)


def second_hop_state(
    destination_snr: float, eavesdropper_snr: float, threshold_snr: float, leak_snr: float
) -> int:
    """The state of a relay's link, from the end-to-end SNRs at its two listeners."""
    if_reliable = where(eavesdropper_snr <= leak_snr, USABLE, INSECURE)
    return where(destination_snr >= threshold_snr, if_reliable, UNRELIABLE)


def secrecy_capacity_state(receiver_snr: float, eavesdropper_snr: float, least_snr: float) -> int:
    """The usual test: the receiver's capacity less the eavesdropper's must reach ζ.

    `least_snr` is `threshold_snr(ζ)`. There is no gate at the rate, and so no state 0.
    """
    needed = least_snr + eavesdropper_snr * (1.0 + least_snr)
    return where(receiver_snr >= needed, USABLE, INSECURE)
