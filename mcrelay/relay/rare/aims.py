"""Where in each link's law the trouble lies, for `stress.py` to aim at.

A link's depth is the chance that it is worse still: weaker for a hop, and stronger for the
eavesdropper. So a depth is uniform from 0 to 1, whatever the fading law.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcrelay.relay.parameters import FADING_HOPS, RD, RE, SR
from mcrelay.relay.rare.quantiles import log_quantiles, unwarped
from mcrelay.relay.scenario import Scenario

SE = 3
"""The row of the link from the source to the eavesdropper."""
_BAND_SHARES, _MOST_BANDED_RELAYS = (0.4, 0.25, 0.25, 0.25), 3
_LEAST_CHANCE = 1e-30


class Aim(NamedTuple):
    """For one link; or, with arrays shaped (hop, relay), for all."""

    edge: Any
    """Below this depth a hop fails, or the eavesdropper hears."""
    fade: Any = 1.0
    """About how deep a hop fades to fail, where no one edge says whether it does."""
    fade_share: Any = 0.0
    """How often a hop that is made to fail has such a fade, and not one below the edge."""
    band_share: Any = 0.0
    """How often a hop is made to work only just, or an eavesdropper to fade, on a log scale."""
    band_low: Any = 1.0
    band_high: Any = 2.0
    band_octaves: Any = 1.0


def has_no_sharp_edge(scenario: Scenario) -> bool:
    is_capacity = scenario.secrecy_test == "capacity"
    return is_capacity or any(scenario.is_aged) or type(scenario) is not Scenario


def moving_edges(scenario: Scenario) -> tuple[bool, ...]:
    """For each hop, whether its edge is worked out in each slot, from the eavesdropper's SNR."""
    is_simple = scenario.is_rayleigh and not scenario.has_own_fading
    moves = scenario.secrecy_test == "capacity" and is_simple
    return moves and scenario.eavesdropper_hears_source, moves, False, False


def warps(scenario: Scenario) -> Any:
    """Each hop's `log_quantiles`, unless a unit exponential needs only to be scaled."""
    if scenario.is_rayleigh or scenario.has_own_fading:
        return None
    return np.array([log_quantiles(*scenario.law(hop)) for hop in FADING_HOPS])


def _as_exponential(scenario: Scenario, hop: int, snr: float, mean: float) -> float:
    """The unit exponential at the same quantile."""
    level, tables = snr / max(mean, _LEAST_CHANCE), warps(scenario)
    return level if tables is None else float(unwarped(np.array(level), tables[min(hop, RE)]))


def _band(scenario: Scenario, hop: int, low: float, high: float) -> tuple[float, ...]:
    if not _LEAST_CHANCE < low <= high / 2:
        return ()
    share = _BAND_SHARES[hop] * min(_MOST_BANDED_RELAYS / scenario.relays, 1)
    lowest, highest = math.floor(math.log2(low)), math.floor(math.log2(high))
    return share, 2.0**lowest, 2.0**highest, highest - lowest


def _at_the_eavesdropper(scenario: Scenario, hop: int, mean: float) -> Aim:
    if scenario.secrecy_test == "capacity":  # a source that is heard well fails every relay
        edge = math.exp(-0.7 * scenario.relays) if hop == SE else 1.0
    else:
        edge = math.exp(-_as_exponential(scenario, hop, scenario.leak_snr, mean))
    # A link that fails has the best ratio to the eavesdropper's only if that has faded as far.
    fading = scenario.threshold_snr / scenario.means[:RE].max() / 64
    quiet = max(-math.expm1(-_as_exponential(scenario, hop, fading * mean, mean)), 1e-20)
    return Aim(edge if edge > _LEAST_CHANCE else 1.0, 1.0, 0.0, *_band(scenario, hop, quiet, 0.25))


def _at_a_hop(scenario: Scenario, hop: int, k: int) -> Aim:
    threshold, means = scenario.threshold_snr, scenario.means[:, k]

    def depth(snr: float) -> float:
        return max(-math.expm1(-_as_exponential(scenario, hop, snr, means[hop])), _LEAST_CHANCE)

    overheard = means[RE] if hop == RD else scenario.se_mean
    needed = threshold + (1 + threshold) * overheard * (scenario.secrecy_test == "capacity")
    unknown = 1 - scenario.by_hop["correlation"][hop] ** 2
    edge, fade = depth(threshold), min(depth(needed) + unknown, 1.0)
    fade_share = 1.0 if needed > 2 * threshold else 0.8 if unknown > edge else 0.5
    if moving_edges(scenario)[hop]:
        fade_share = 0.2
    # A packet stored this close to the threshold stalls until it is dropped.
    hopeless = threshold * min(threshold / means[RD], 1) / (8 * (scenario.stall_limit or 1))
    least = max(hopeless, 1e-6 * threshold) if hop == SR else threshold / 4
    low, high = (depth(threshold + excess) - edge for excess in (least, means[hop] / 4))
    return Aim(edge, fade, fade_share, *_band(scenario, hop, low, high))


def aims_of(scenario: Scenario) -> Aim:
    relays = range(scenario.relays)
    rows = [[_at_a_hop(scenario, hop, k) for k in relays] for hop in (SR, RD)]
    rows += [[_at_the_eavesdropper(scenario, RE, mean) for mean in scenario.means[RE]]]
    rows += [[_at_the_eavesdropper(scenario, SE, scenario.se_mean)] * scenario.relays]
    return Aim(*np.moveaxis(np.array(rows), -1, 0).copy())
