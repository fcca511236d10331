"""An ensemble of weighted networks, and how it is thinned so that rare states keep particles."""

import math
from typing import Any

import numpy as np
from numpy import int64, uint32
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline, inlined, kernel
from mcrelay.kernels.jitted import Stream, uniform
from mcrelay.methods.rare.sizes import PARTICLES

Floats = NDArray[np.float64]
Words = NDArray[uint32]

PARENTS = PARTICLES // 2

DECADES = 30
"""All that is rarer than 10 to the minus this shares one bin."""
_MOST_BINS = PARENTS // 2
_SHARE_BY_MASS = 0.25
_TABLE_BITS = 12


def mixed(kind: Any, part: int) -> Any:
    """A particle's kind is a hash of what it is sorted by."""
    return (kind ^ uint32(part)) * uint32(0x9E3779B1)


@inlined
def _bin_by_kind(kinds: NDArray[uint32], weights: Floats, bins: NDArray[int64]) -> Floats:
    """Put each particle in the bin of its kind. Returns the bins' masses."""
    held, numbers = np.full(2**_TABLE_BITS, -1), np.empty(2**_TABLE_BITS, int64)
    masses, count = np.zeros(PARTICLES), 0
    for i in range(PARTICLES):
        kind = int64(kinds[i])
        slot = kind >> (32 - _TABLE_BITS)
        while held[slot] >= 0 and held[slot] != kind:
            slot = (slot + 1) % len(held)
        if held[slot] < 0:
            held[slot], numbers[slot], count = kind, count, count + 1
        bins[i] = numbers[slot]
        masses[bins[i]] += weights[i]
    return masses[:count]


@inlined
def _pool_light_bins(masses: Floats, bins: NDArray[int64]) -> Floats:
    """Where there are too many bins, merge the light ones by their decade of mass."""
    decades, in_decade = np.empty(len(masses), int64), np.zeros(DECADES + 1, int64)
    for b, mass in enumerate(masses):
        decades[b] = int(min(-math.log10(mass), DECADES))
        in_decade[decades[b]] += 1
    pooled_from, room = 0, _MOST_BINS - DECADES
    while pooled_from < DECADES and in_decade[pooled_from] <= room:
        pooled_from, room = pooled_from + 1, room - in_decade[pooled_from]
    pooled, merged, count = np.zeros(_MOST_BINS + 1), decades, DECADES + 1
    for b, mass in enumerate(masses):
        if decades[b] < pooled_from:
            merged[b], count = count, count + 1
        pooled[merged[b]] += mass
    for i in range(PARTICLES):
        bins[i] = merged[bins[i]]
    return pooled[:count]


@inlined
def _quotas(masses: Floats) -> NDArray[int64]:
    """Parents for each bin: mostly alike, some by mass, and the rest for the heaviest."""
    used = heaviest = 0
    for b, mass in enumerate(masses):
        used, heaviest = used + (mass > 0), b if mass > masses[heaviest] else heaviest
    quotas, left = np.zeros(len(masses), int64), PARENTS
    for b, mass in enumerate(masses):
        if mass > 0:
            share = (1 - _SHARE_BY_MASS) / used + _SHARE_BY_MASS * mass
            quotas[b] = 1 + int((PARENTS - used) * share)
            left -= int(quotas[b])
    quotas[heaviest] += left
    return quotas


@inlined
def _choose_parents(
    kinds: NDArray[uint32], own_weights: Floats, stream: Stream
) -> tuple[NDArray[int64], Floats]:
    """Resample systematically within each bin. Returns the parents' numbers and weights.

    Each bin keeps its mass exactly, and each particle its weight on average.
    """
    bins = np.empty(PARTICLES, int64)
    masses = _pool_light_bins(_bin_by_kind(kinds, own_weights, bins), bins)
    quotas = _quotas(masses)
    parents, weights, count = np.empty(PARENTS, int64), np.empty(PARENTS), 0
    owed, given = np.empty(len(masses)), np.zeros(len(masses), int64)
    last = np.zeros(len(masses), int64)
    for b in range(len(masses)):
        owed[b] = uniform(stream)
    for i in range(PARTICLES):
        last[bins[i]] = i
    for i in range(PARTICLES):
        b = int(bins[i])
        if quotas[b]:
            owed[b] += own_weights[i] / masses[b] * quotas[b]
        while given[b] < quotas[b] and (given[b] + 1 <= owed[b] or i == last[b]):
            parents[count], weights[count] = i, masses[b] / quotas[b]
            given[b] += 1
            count += 1
    return parents, weights


@inline
def copy_network(
    places: NDArray[int64], width: int, source: Words, parent: int, target: Words, child: int
) -> None:
    """`places` are as `Blocks.word_places` gives them."""
    old, new = source[parent // width], target[child // width]
    old_lane, new_lane = parent % width, child % width
    for word in range(places.shape[1]):
        column, step = places[0, word], places[1, word]
        new[column + step * new_lane] = old[column + step * old_lane]


@kernel
def breed(
    places: NDArray[int64], width: int, words: Words, kinds: Words, weights: Floats, stream: Stream
) -> None:
    """Choose parents. Each has a child in either half, with its state and its weight."""
    parents, own_weights = _choose_parents(kinds, weights, stream)
    flat, row = words.reshape(-1), words.shape[1]
    blocks, lanes, held = parents // width * row, parents % width, np.empty(PARENTS, uint32)
    for word in range(places.shape[1]):
        column, step = places[0, word], places[1, word]
        for i in range(PARENTS):
            held[i] = flat[uint32(blocks[i] + column + step * lanes[i])]
        for block in range(PARENTS // width):
            for lane in range(width):
                place = block * row + column + step * lane
                value = held[uint32(block * width + lane)]
                flat[uint32(place)] = flat[uint32(place + len(flat) // 2)] = value
    for i in range(PARENTS):
        weights[i] = weights[PARENTS + i] = own_weights[i]


@kernel
def weigh(
    columns: NDArray[int64], numbers: Floats, shares: Floats, weights: Floats, sums: Floats
) -> None:
    """Give each child its share, and move its counts from their `columns` into the sums."""
    total, width = 0.0, PARTICLES // len(numbers)
    for i in range(PARTICLES):
        weights[i] *= shares[i]
        total += weights[i]
    for i in range(PARTICLES):
        weights[i] *= 1 / total
    by_lane = np.empty(width)
    for index, column in enumerate(columns):
        for lane in range(width):
            by_lane[lane] = 0
        for block in range(len(numbers)):
            counts, own = numbers[block, column:], weights[block * width :]
            for lane in range(width):
                by_lane[lane] += counts[lane] * own[lane]
                counts[lane] = 0
        for lane in range(width):
            sums[index] += by_lane[lane]
