"""An ensemble of weighted networks, and how it is thinned so that rare states keep particles."""

import math

import numpy as np
from numpy import int64, uint32
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline, inlined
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
def choose_parents(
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
