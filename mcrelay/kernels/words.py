"""Random words, and the draws that are made of them.

The streams are xoshiro128+ (Blackman and Vigna), one for each replica. Every step is cast, so that
Python, Numba and the lanes all work in 32 bits and give the same draws.
"""

import math
from typing import Any

from numpy import float32, int32, uint32, uint64

Words = tuple[uint32, uint32, uint32, uint32]

LOG_2 = math.log(2)
# The minimax fit of -log₂(1 + m) / m on [-½, 0], highest power first.
_LOGARITHM = tuple(
    map(float32, (1.22106187, 0.44880845, 0.58192867, -0.45253156, 0.72263943, -1.44268568))
)
# sin(πu / 2) / u, as a Taylor series in u².
_SINE = tuple(
    float32((-1) ** n * (math.pi / 2) ** (2 * n + 1) / math.factorial(2 * n + 1))
    for n in reversed(range(6))
)


def leading_zeros(word: Any) -> Any:
    return uint32(32 - int(word).bit_length())


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a · b + c, rounded once, as the processor does it."""
    return type(c)(float(a) * float(b) + float(c))


def polynomial(coefficients: tuple[Any, ...], x: Any) -> Any:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = multiply_add(total, x, coefficient)
    return total


def scramble(word: Any) -> Any:
    """SplitMix64's step, a bijection."""
    word = word + uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word ^ (word >> uint64(31))


def first_words(seed: Any, index: Any) -> Any:
    """The state of a seed's stream number `index`. No two pairs share one."""
    low = scramble(uint64(seed))
    high = scramble(low ^ scramble(uint64(index)))
    low = scramble(low ^ high)
    return uint32(low), uint32(low >> uint64(32)), uint32(high), uint32(high >> uint64(32))


def advance(words: Words) -> tuple[uint32, Words]:
    """32 random bits, of which the high ones are the best, and the state that follows."""
    a, b, c, d = words
    bits = uint32(a + d)
    c, d = uint32(c ^ a), uint32(d ^ b)
    rotated = uint32(uint32(d << uint32(11)) | uint32(d >> uint32(21)))
    return bits, (uint32(a ^ d), uint32(b ^ c), uint32(c ^ uint32(b << uint32(9))), rotated)


def octaves(word: uint32) -> Any:
    """-log₂ u, where u is `word` / 2³² made odd. Times log 2, it is a unit exponential.

    With u = (1 + m) / 2ⁿ, m is cut from the integer, not from its rounded float. So deep fades,
    where u is near 1, keep all 31 bits.
    """
    odd = uint32(word | uint32(1))
    n = leading_zeros(odd)
    m = float32(int32(uint32(odd << n))) * float32(2.0**-32)
    return multiply_add(m, polynomial(_LOGARITHM, m), float32(int32(n)))


def unit(word: uint32) -> Any:
    """Uniform on [0, 1), from the top 24 bits."""
    return float32(int32(word >> uint32(8))) * float32(2.0**-24)


def quarter_sine(u: Any) -> Any:
    """sin(πu / 2), for u from -1 to 1."""
    return u * polynomial(_SINE, u * u)
