"""An ensemble of weighted networks, and how it is thinned so that rare states keep particles."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint32, uint64
from numpy.typing import NDArray

from mcrelay.exact.links import Floats
from mcrelay.kernels.compiler import inline, rule
from mcrelay.kernels.links import AF, Model
from mcrelay.kernels.streams import Stream, uniform
from mcrelay.rare.sizes import PARTICLES

PARENTS = PARTICLES // 2
FILL, STALL, FRONT = range(3)

DECADES = 30
"""All that is rarer than 10 to the minus this shares one bin."""
_MOST_BINS = PARENTS // 2
_SHARE_BY_MASS = 0.25
_TABLE_BITS = 12


class Particles(NamedTuple):
    weights: Floats
    """They always sum to 1."""
    buffers: NDArray[int32]
    """Shaped (particle, relay, FILL or STALL or FRONT)."""
    packets: NDArray[float32]
    """Shaped (particle, relay, place), as a lane's queue or ring holds them."""


@inline
def _weakness(snr: float, threshold: float, most: int) -> int:
    """About log₄ of how many thresholds the second hop needs, to deliver this packet."""
    ratio = float32(threshold / max(snr - threshold, 1e-9 * threshold))
    return min(max(int(ratio.view(uint32) >> 24) - 63, 0), most)


@inline
def _kind(particles: Particles, i: int, model: Model, stalling: int) -> int:
    """A summary of how near a network is to trouble. Packets of weakness `stalling` stall often."""
    held = squares = empty = full = weakest = stallers = 0
    for k in range(particles.buffers.shape[1]):
        fill = particles.buffers[i, k, FILL]
        held, squares = held + fill, squares + fill * fill
        empty, full = empty + (fill == 0), full + (fill == model.buffer)
        for age in range(fill if model.relaying == AF else 0):
            place = particles.buffers[i, k, FRONT] + age
            snr = particles.packets[i, k, place - model.buffer * (place >= model.buffer)]
            weakness = _weakness(snr, model.threshold_snr, stalling + 5)
            weakest, stallers = max(weakest, weakness), stallers + (weakness >= stalling)
    summary = ((squares * 65537 + held) * 65 + empty) * 65 + full
    return 1 + (summary * 64 + weakest) * 8 + min(stallers, 7)


@rule
def _bin_by_kind(particles: Particles, model: Model, stalling: int, bins: NDArray[int64]) -> Floats:
    """Put each particle in the bin of its kind. Returns the bins' masses."""
    kinds, numbers = np.zeros(2**_TABLE_BITS, int64), np.empty(2**_TABLE_BITS, int64)
    masses, count = np.zeros(PARTICLES), 0
    for i in range(PARTICLES):
        kind = _kind(particles, i, model, stalling)
        slot = int64(uint64(kind) * uint64(0x9E3779B97F4A7C15) >> uint64(64 - _TABLE_BITS))
        while kinds[slot] != 0 and kinds[slot] != kind:
            slot = (slot + 1) % len(kinds)
        if kinds[slot] == 0:
            kinds[slot], numbers[slot], count = kind, count, count + 1
        bins[i] = numbers[slot]
        masses[bins[i]] += particles.weights[i]
    return masses[:count]


@rule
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


@rule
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


@rule
def choose_parents(
    particles: Particles, model: Model, stalling: int, stream: Stream
) -> tuple[NDArray[int64], Floats]:
    """Resample systematically within each bin. Returns the parents' numbers and weights.

    Each bin keeps its mass exactly, and each particle its weight on average.
    """
    bins = np.empty(PARTICLES, int64)
    masses = _pool_light_bins(_bin_by_kind(particles, model, stalling, bins), bins)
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
            owed[b] += particles.weights[i] / masses[b] * quotas[b]
        while given[b] < quotas[b] and (given[b] + 1 <= owed[b] or i == last[b]):
            parents[count], weights[count] = i, masses[b] / quotas[b]
            given[b] += 1
            count += 1
    return parents, weights
