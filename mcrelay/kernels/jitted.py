"""The plain rules and draws, compiled by Numba. Importing this lets jitted code call them too."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from mcrelay.kernels import links, outcomes, schemes, words

Stream = NDArray[np.uint32]

_OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "fastmath": {"contract"}}
scalar: Callable[..., Any] = njit(**_OPTIONS)


@overload(links.where, jit_options=_OPTIONS, strict=False)
def _where(condition: Any, yes: Any, no: Any) -> Any:
    if any(isinstance(each, types.Array) for each in (condition, yes, no)):
        return lambda condition, yes, no: np.where(condition, yes, no)
    return lambda condition, yes, no: yes if condition else no


overload(words.leading_zeros, jit_options=_OPTIONS, strict=False)(
    lambda word: lambda word: leading_zeros(word)
)
overload(words.multiply_add, jit_options=_OPTIONS, strict=False)(
    lambda a, b, c: lambda a, b, c: a * b + c
)
for _helper in (words.polynomial, words.scramble, words.first_words, words.advance, words.octaves):
    register_jitable(**_OPTIONS)(_helper)


def _compiled(function: Callable[..., Any]) -> Any:
    return scalar(register_jitable(**_OPTIONS)(function))


af_snr, capacity = _compiled(links.af_snr), _compiled(links.capacity)
threshold_snr = register_jitable(links.threshold_snr)
leak_snr = register_jitable(links.leak_snr)
first_hop_state = _compiled(links.first_hop_state)
second_hop_state = _compiled(links.second_hop_state)
secrecy_capacity_state = _compiled(links.secrecy_capacity_state)
is_available, outcome = _compiled(outcomes.is_available), _compiled(outcomes.outcome)
beats = _compiled(outcomes.beats)
max_link, max_ratio, balance = map(scalar, (schemes.max_link, schemes.max_ratio, schemes.balance))


@scalar
def new_stream(seed: int, index: int = 0) -> Stream:
    """Stream number `index` of a seed. Give each replica its own index, never each thread."""
    return np.array(words.first_words(seed, index))


@scalar
def next_word(stream: Stream) -> np.uint32:
    word, after = words.advance((stream[0], stream[1], stream[2], stream[3]))
    stream[0], stream[1], stream[2], stream[3] = after
    return word


@scalar
def uniform(stream: Stream) -> float:
    """Uniform on (0, 1), in steps of 2⁻³²."""
    return (next_word(stream) + 0.5) * 2.0**-32


@scalar
def rayleigh_snr(stream: Stream, mean_snr: float) -> float:
    """One slot's SNR on a Rayleigh link."""
    if not mean_snr >= 0:
        raise ValueError("a mean SNR must be linear, and not negative")
    return mean_snr * words.LOG_2 * words.octaves(next_word(stream))
