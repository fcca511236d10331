"""Rayleigh fading: a link's SNR is exponential."""

from numpy import float32, int32, uint32

from mcrelay.kernels.compiler import rule
from mcrelay.kernels.streams import Stream, next_bits

# -log(1 + m) / m on [√½ - 1, √2 - 1], to a relative 1e-5.
_C5, _C4, _C3, _C2, _C1, _C0 = map(
    float32, (0.13976645, -0.21950912, 0.25438425, -0.33267210, 0.49989356, -1.00000361)
)
_ROOT_TWO_TIMES_2_32 = uint32(0x4FB504F2)  # as float32 bits


@rule
def exponential(bits: uint32) -> float32:
    """The unit exponential -log(u), where u is `bits` / 2³² made odd: from 2.3e-10 to 22.2.

    With u = (1 + m) / 2ⁿ, m is cut from the integer, not from its rounded float. So deep fades,
    where u is near 1, keep all 31 bits.
    """
    odd = uint32(bits | uint32(1))
    n = uint32(uint32(_ROOT_TWO_TIMES_2_32 - float32(odd).view(uint32)) >> uint32(23))
    m = float32(int32(odd << uint32(n & uint32(31)))) * float32(2.0**-32)
    series = ((((_C5 * m + _C4) * m + _C3) * m + _C2) * m + _C1) * m + _C0
    return float32(int32(n)) * float32(0.69314718) + m * series


@rule
def rayleigh_snr(stream: Stream, mean_snr: float) -> float:
    """One slot's SNR on a Rayleigh link."""
    return mean_snr * exponential(next_bits(stream))
