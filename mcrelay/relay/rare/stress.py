"""Stressed fading: a law under which rare slots are common, and its ratio to the true one.

Each link's SNR range is cut into cells, and stress only changes the chances of the cells. The law
is an equal mixture of several patterns of stress. Every draw is exponential: under other fading
than Rayleigh's, cells and draws are those of a unit exponential, which is then warped.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline
from mcrelay.kernels.jitted import Stream, rayleigh_snr, uniform
from mcrelay.relay.exact.links import Floats, limits
from mcrelay.relay.parameters import FADING_HOPS
from mcrelay.relay.rare.quantiles import log_quantiles, unwarped, warped
from mcrelay.relay.scenario import Scenario

Fills = NDArray[np.int32]

_CELLS = 32
_MARGINAL_SHARES = (0.4, 0.25, 0.0)
"""Under af, how often a working link of each hop is made marginal, on a log scale."""
_LEAST_CHANCE = 1e-100
_MOST_SHARE = 0.5
"""The most of a particle's weight that its stressed child can take."""


class Stress(NamedTuple):
    """Links are numbered 3 x relay + (source, destination, eavesdropper). Cells run downwards."""

    means: Floats
    """Of the exponential draws."""
    floors: Floats
    """Each cell's least draw, shaped (link, cell), like `spans`."""
    spans: Floats
    """The chance of being in the cell, given being above its floor."""
    cumulative: Floats
    """Of the stressed chances, shaped (pattern, link, whether the link matters, cell)."""
    ratios: Floats
    """Stressed chance over true chance, shaped (link, whether it matters, cell, pattern)."""
    mean_snrs: Floats
    warps: Floats
    """Each hop's `log_quantiles`. Empty under Rayleigh fading, where a draw is an SNR."""
    room: int
    """A first hop matters below this fill."""


def _patterns(relays: int) -> Floats:
    """How often each is made to fail: a first hop, a second by fading, and a second by leaking."""
    levels = (0.2, 0.55, 0.85, 1 - 0.15 / relays)
    both_hops = [(x, x, 0) for x in levels] + [(x, 0, x) for x in levels]
    mixed = [(x, 0.7 * x, 0.7 * x) for x in levels[1:]]
    one_hop = [(0.85, 0, 0), (0, 0.85, 0), (0, 0, 0.85), (0, 0.6, 0.6), (0, 0, 0)]
    return np.array(both_hops + mixed + one_hop)


def _floors(scenario: Scenario, hop: int, mean: float, rd_mean: float) -> Floats:
    """Ascending. A hop fails in its first cell, and the eavesdropper hears in its last."""
    threshold, leak = map(float, map(np.float32, limits(scenario)))
    if hop == 2:
        return np.array([0, leak] if leak < math.inf else [0.0])
    excesses = np.zeros(0)
    if scenario.relaying != "df":
        # A packet stored this close to the threshold stalls until it is dropped.
        hopeless = threshold * min(threshold / rd_mean, 1) / (8 * (scenario.stall_limit or 1))
        least = max(hopeless, 1e-6 * threshold) if hop == 0 else threshold / 4
        if least < mean / 4:
            count = min(2 + int(math.log(mean / 4 / least, 4)), _CELLS - 2)
            excesses = np.geomspace(least, mean / 4, count)
    return np.array([0, threshold, *(threshold + excesses)])


def make_stress(scenario: Scenario, sees_every_link: bool, is_calm: bool = False) -> Stress:
    """Links that no move could use are spared, as stress there only thins the useful slots.

    If the policy looks at them all the same, a second copy of the patterns stresses them too.
    `is_calm` turns all stress off.
    """
    means = mean_snrs = np.transpose([scenario.mean_snr(hop) for hop in FADING_HOPS]).ravel()
    warps = np.zeros((0, 0))
    if not (scenario.is_rayleigh or scenario.has_own_fading):
        warps = np.array([log_quantiles(*scenario.law(hop)) for hop in FADING_HOPS])
        means = np.ones(len(mean_snrs))
    patterns = _patterns(scenario.relays)
    sparing, patterns = len(patterns), np.tile(patterns, (1 + sees_every_link, 1))
    floors, spans = np.zeros((2, len(means), _CELLS))
    cumulative = np.ones((len(patterns), len(means), 2, _CELLS))
    ratios = np.ones((len(means), 2, _CELLS, len(patterns)))
    for link, mean in enumerate(np.maximum(mean_snrs, _LEAST_CHANCE)):
        hop = link % 3
        lows = _floors(scenario, hop, mean, mean_snrs[link - hop + 1])[::-1]
        lows, scale = (unwarped(lows / mean, warps[hop]), 1) if len(warps) else (lows, mean)
        span = -np.expm1(np.diff(lows, prepend=math.inf) / scale)
        true = np.exp(-lows / scale) * span
        is_possible, cell = (true > _LEAST_CHANCE) & (not is_calm), np.arange(len(lows))
        failing = is_possible & (cell == (0 if hop == 2 else cell[-1]))
        marginal = is_possible & (cell > 0) & (cell < cell[-1])
        rest = _mix(true, marginal, _MARGINAL_SHARES[hop])
        stressed = np.array([_mix(rest, failing, share) for share in patterns[:, hop]])
        floors[link, cell], spans[link, cell] = lows, span
        for matters in (1, 0):
            cumulative[:, link, matters, cell[:-1]] = stressed.cumsum(axis=1)[:, :-1]
            ratios[link, matters, cell] = (
                np.maximum(stressed, 1e-300) / np.maximum(true, 1e-300)
            ).T
            stressed[:sparing] = true
    room = scenario.buffer + (scenario.relaying == "af-memoryless")
    return Stress(means, floors, spans, cumulative, ratios, mean_snrs, warps, room)


def _mix(chances: Floats, cells: NDArray[np.bool], share: float) -> Floats:
    """Move a share of the probability evenly onto some cells."""
    return (1 - share) * chances + share * cells / cells.sum() if cells.any() else chances


@inline
def _matters(stress: Stress, link: int, fills: Fills) -> int:
    fill, is_first_hop = fills[link // 3], link % 3 == 0
    receives = fill < stress.room
    return int(receives if is_first_hop else fill > 0)


@inline
def _multiply(products: Floats, ratios: Floats, is_first: bool) -> None:
    for pattern in range(len(products)):
        products[pattern] = (1.0 if is_first else products[pattern]) * ratios[pattern]


@inline
def _mean(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total / len(values)


@inline
def _turn_into_snrs(stress: Stress, draws: Floats) -> None:
    for link in range(len(draws) if len(stress.warps) else 0):
        draws[link] = stress.mean_snrs[link] * warped(draws[link], stress.warps[link % 3])


@inline
def draw_stressed(
    stress: Stress, fills: Fills, stream: Stream, snrs: Floats, products: Floats
) -> float:
    """Draw a stressed slot into `snrs`. Returns the share of its parent's weight that it takes.

    That is true / stressed density, capped; `draw_ordinary` supplies just what the cap leaves out.
    """
    pattern = int(uniform(stream) * len(products))
    for link in range(len(snrs)):
        chance, cell = uniform(stream), 0
        while chance > stress.cumulative[pattern, link, _matters(stress, link, fills), cell]:
            cell += 1
        if cell:
            excess = -stress.means[link] * math.log1p(-uniform(stream) * stress.spans[link, cell])
        else:
            excess = rayleigh_snr(stream, stress.means[link])
        snrs[link] = stress.floors[link, cell] + excess
        _multiply(products, stress.ratios[link, _matters(stress, link, fills), cell], link == 0)
    _turn_into_snrs(stress, snrs)
    return min(1 / _mean(products), _MOST_SHARE)


@inline
def draw_ordinary(
    stress: Stress, fills: Fills, stream: Stream, snrs: Floats, products: Floats
) -> None:
    """Draw a slot from the part of the true law that stressed slots do not stand for."""
    while True:
        for link in range(len(snrs)):
            snrs[link], cell = rayleigh_snr(stream, stress.means[link]), 0
            while snrs[link] < stress.floors[link, cell]:
                cell += 1
            _multiply(products, stress.ratios[link, _matters(stress, link, fills), cell], link == 0)
        if uniform(stream) > _MOST_SHARE * _mean(products):
            _turn_into_snrs(stress, snrs)
            return
