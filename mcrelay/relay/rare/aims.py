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
_BAND_SHARES, _MOST_BANDED_RELAYS = (0.4, 0.25), 3
_LEAST_CHANCE = 1e-30


class Aim(NamedTuple):
    """For one link; or, with arrays shaped (hop, relay), for all."""

    edge: Any
    """Below this depth a hop fails, or the eavesdropper hears."""
    fade: Any = 1.0
    """About how deep a hop fades to fail, where no one edge says whether it does."""
    band_share: Any = 0.0
    """How often a hop that works is made to work only just, on a log scale of its excess."""
    band_low: Any = 1.0
    band_high: Any = 2.0
    band_octaves: Any = 1.0


def has_no_sharp_edge(scenario: Scenario) -> bool:
    is_capacity = scenario.secrecy_test == "capacity"
    return is_capacity or any(scenario.is_aged) or type(scenario) is not Scenario


def warps(scenario: Scenario) -> Any:
    """Each hop's `log_quantiles`, unless a unit exponential needs only to be scaled."""
    if scenario.is_rayleigh or scenario.has_own_fading:
        return None
    return np.array([log_quantiles(*scenario.law(hop)) for hop in FADING_HOPS])


def _as_exponential(scenario: Scenario, hop: int, snr: float, mean: float) -> float:
    """The unit exponential at the same quantile."""
    level, tables = snr / max(mean, _LEAST_CHANCE), warps(scenario)
    return level if tables is None else float(unwarped(np.array(level), tables[min(hop, RE)]))


def _at_the_eavesdropper(scenario: Scenario, hop: int, mean: float) -> Aim:
    if scenario.secrecy_test == "capacity":  # a source that is heard well fails every relay
        return Aim(math.exp(-0.7 * scenario.relays) if hop == SE else 1.0)
    edge = math.exp(-_as_exponential(scenario, hop, scenario.leak_snr, mean))
    return Aim(edge if edge > _LEAST_CHANCE else 1.0)


def _at_a_hop(scenario: Scenario, hop: int, k: int) -> Aim:
    threshold, means = scenario.threshold_snr, scenario.means[:, k]

    def depth(snr: float) -> float:
        return max(-math.expm1(-_as_exponential(scenario, hop, snr, means[hop])), _LEAST_CHANCE)

    overheard = means[RE] if hop == RD else scenario.se_mean
    needed = threshold + (1 + threshold) * overheard * (scenario.secrecy_test == "capacity")
    unknown = 1 - scenario.by_hop["correlation"][hop] ** 2
    edge, fade = depth(threshold), min(depth(needed) + unknown, 1.0)
    # A packet stored this close to the threshold stalls until it is dropped.
    hopeless = threshold * min(threshold / means[RD], 1) / (8 * (scenario.stall_limit or 1))
    least = max(hopeless, 1e-6 * threshold) if hop == SR else threshold / 4
    low, high = (depth(threshold + excess) - edge for excess in (least, means[hop] / 4))
    if scenario.relaying == "df" or not _LEAST_CHANCE < low <= high / 2:
        return Aim(edge, fade)
    share = _BAND_SHARES[hop] * min(_MOST_BANDED_RELAYS / scenario.relays, 1)
    lowest, highest = math.floor(math.log2(low)), math.floor(math.log2(high))
    return Aim(edge, fade, share, 2.0**lowest, 2.0**highest, highest - lowest)


def aims_of(scenario: Scenario) -> Aim:
    relays = range(scenario.relays)
    rows = [[_at_a_hop(scenario, hop, k) for k in relays] for hop in (SR, RD)]
    rows += [[_at_the_eavesdropper(scenario, RE, mean) for mean in scenario.means[RE]]]
    rows += [[_at_the_eavesdropper(scenario, SE, scenario.se_mean)] * scenario.relays]
    return Aim(*np.moveaxis(np.array(rows), -1, 0).copy())
