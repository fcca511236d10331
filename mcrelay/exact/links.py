"""The probabilities of link states. Each is a sum of positive terms, so tiny ones stay exact."""

import math

import numpy as np
from numpy.typing import NDArray

from mcrelay.kernels.links import INSECURE, UNRELIABLE, USABLE, leak_snr, threshold_snr
from mcrelay.scenario import Scenario

Floats = NDArray[np.float64]


def log_grid(low: float, high: float, step: float) -> tuple[Floats, Floats]:
    """Nodes and weights for the trapezoid rule in log x.

    For a smooth integrand that dies out at both ends, its error falls exponentially with 1 / step.
    """
    nodes = low * np.exp(step * np.arange(math.log(high / low) / step))
    return nodes, step * nodes


def below_and_above(level: Floats | float, mean: Floats | float) -> tuple[Floats, Floats]:
    """The chances that a Rayleigh link's SNR is below, and above, a level. The mean may be 0."""
    with np.errstate(divide="ignore"):
        ratio = np.divide(level, mean)
    return -np.expm1(-ratio), np.exp(-ratio)


def limits(scenario: Scenario) -> tuple[float, float]:
    """The threshold SNR, and the eavesdropper's SNR above which a link is insecure."""
    secrecy_rate = scenario.secrecy_rate if scenario.eavesdropper else 0.0
    return threshold_snr(scenario.rate), leak_snr(scenario.rate, secrecy_rate)


def _second_hop(needed: Floats | float, leak: Floats | float, rd: float, re: float) -> Floats:
    (weak, strong), (secure, leaks) = below_and_above(needed, rd), below_and_above(leak, re)
    chances = {UNRELIABLE: weak, INSECURE: strong * leaks, USABLE: strong * secure}
    return np.array([chances[state] for state in sorted(chances)])


def state_chances(scenario: Scenario) -> Floats:
    """Shaped (relay, whether its first hop is usable, its second hop's state)."""
    threshold, leak = limits(scenario)
    chances = np.zeros((scenario.relays, 2, 3))
    means = np.array([scenario.mean_snr(hop) for hop in ("sr", "rd", "re")])
    if scenario.relaying == "df":
        first, second = (
            below_and_above(threshold, means[0]),
            _second_hop(threshold, leak, *means[1:]),
        )
        return np.transpose(first)[:, :, None] * second.T[:, None, :]
    for relay, (sr, rd, re) in zip(chances, means.T, strict=True):
        weak, strong = below_and_above(threshold, sr)
        # af(a, x) reaches a level c once x reaches c (a + 1) / (a - c). Integrate over a.
        excess, weights = log_grid(1e-16 * min(sr, threshold**2 / rd), 750 * sr, 0.025)
        a = threshold + excess
        leak_at = leak * (a + 1) / (threshold - leak + excess) if leak < math.inf else a * math.inf
        second = _second_hop(threshold * (a + 1) / excess, leak_at, rd, re)
        relay[0, UNRELIABLE] = weak
        relay[1] = strong * (second @ (weights * np.exp(-excess / sr) / sr))
    return chances
