"""Rayleigh fading: a link's SNR is exponential."""

import math

from numpy import uint32

from mcrelay.kernels.compiler import f32, i32, rule
from mcrelay.kernels.simd import leading_zeros
from mcrelay.kernels.streams import Stream, next_bits

# The minimax fit of -log₂(1 + m) / m on [-½, 0].
_C5, _C4, _C3, _C2, _C1, _C0 = map(
    f32, (1.22106187, 0.44880845, 0.58192867, -0.45253156, 0.72263943, -1.44268568)
)
_LOG_2 = f32(math.log(2))


@rule
def exponential(bits: uint32, mean: float) -> float:
    """-mean · log(u), where u is `bits` / 2³² made odd: from 2.3e-10 to 22.2 means.

    With u = (1 + m) / 2ⁿ, m is cut from the integer, not from its rounded float. So deep fades,
    where u is near 1, keep all 31 bits.
    """
    odd = uint32(bits | uint32(1))
    n = leading_zeros(odd)
    m = f32(i32(odd << n)) * f32(2.0**-32)
    series = ((((_C5 * m + _C4) * m + _C3) * m + _C2) * m + _C1) * m + _C0
    return (mean * _LOG_2) * (m * series + f32(i32(n)))


@rule
def rayleigh_snr(stream: Stream, mean_snr: float) -> float:
    """One slot's SNR on a Rayleigh link."""
    if not mean_snr >= 0:
        raise ValueError("a mean SNR must be linear, and not negative")
    return exponential(next_bits(stream), mean_snr)
