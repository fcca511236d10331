"""A hash table that numbers keys in the order in which they are first seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import borrowing_kernel, inline
from mcrelay.methods.exact.keys import Words

FULL = _EMPTY = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Numbering(NamedTuple):
    keys: Words
    """A row for each key that there is room for. Their number is a power of 2."""
    buckets: NDArray[np.int32]
    used: NDArray[np.int64]
    """One number, in an array so that kernels can change it."""


@inline
def _first_bucket(key: Words, buckets: int) -> int:
    mixed = np.uint64(0)
    for word in range(len(key)):
        mixed = (mixed ^ np.uint64(key[word])) * _MIXER
        mixed ^= mixed >> np.uint64(29)
    return int(np.int64(mixed * _MIXER >> np.uint64(32)) & (buckets - 1))


@inline
def _is_row(key: Words, keys: Words, row: int) -> bool:
    differences = 0
    for word in range(len(key)):
        differences |= keys[row, word] ^ key[word]
    return differences == 0


@inline
def number_of(numbering: Numbering, key: Words) -> int:
    """`FULL` if the key is new, and there is no room for it."""
    keys, buckets, used = numbering
    bucket = _first_bucket(key, len(buckets))
    while buckets[bucket] != _EMPTY:
        if _is_row(key, keys, buckets[bucket]):
            return buckets[bucket]
        bucket = (bucket + 1) & (len(buckets) - 1)
    number = used[0]
    if number == len(keys):
        return FULL
    for word in range(len(key)):
        keys[number, word] = key[word]
    buckets[bucket], used[0] = number, number + 1
    return number


@borrowing_kernel
def _enter(numbering: Numbering, keys: Words) -> None:
    for row in range(len(keys)):
        number_of(numbering, keys[row])


def numbering_of(keys: Words, room: int) -> Numbering:
    rows, buckets = np.empty((room, keys.shape[1]), np.uint32), np.full(2 * room, _EMPTY, np.int32)
    numbering = Numbering(rows, buckets, np.zeros(1, np.int64))
    _enter(numbering, keys)
    return numbering


def _is_full(numbering: Numbering) -> bool:
    return bool(numbering.used[0] == len(numbering.keys))


def with_room(numbering: Numbering) -> Numbering:
    """The same numbers, with room for another key."""
    keys = numbering.keys
    return numbering_of(keys, 2 * len(keys)) if _is_full(numbering) else numbering


def bytes_with_room(numbering: Numbering) -> int:
    return (numbering.keys.nbytes + numbering.buckets.nbytes) * (2 if _is_full(numbering) else 1)
