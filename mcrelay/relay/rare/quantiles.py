"""From a unit exponential to the same quantile of another fading law, far into both tails.

The engine's own table ends at chances near 1e-10, which stress goes well beyond.
"""

import functools
import math

import numpy as np

from mcrelay.relay.exact.fading import Fading, Floats

_FIRST_KNOT, _STEP = -240.0, 1 / 128
_KNOTS = np.arange(_FIRST_KNOT, math.log(-_FIRST_KNOT), _STEP)
"""Logarithms of the exponential. Each tail beyond them has a chance below 1e-100."""


@functools.lru_cache
def log_quantiles(nakagami_m: float, rician_k: float) -> Floats:
    """At each knot, the logarithm of the SNR over its mean."""
    # Inverting a tabulated distribution is quick, and safe where scipy's quantiles are not.
    log_snrs = np.append(np.arange(-500, -12, 1 / 16), np.arange(-12, 7, 1 / 1024))
    below, above = Fading(1.0, nakagami_m, rician_k).below_and_above(np.exp(log_snrs))
    is_resolved = np.minimum(below, above) > 1e-300
    below, above = below[is_resolved], above[is_resolved]
    draws = np.where(below < 0.5, -np.log1p(-np.minimum(below, 0.5)), -np.log(above))
    return np.asarray(np.interp(_KNOTS, np.log(draws), log_snrs[is_resolved]))


def warped(draw: float, quantiles: Floats) -> float:
    place = min(max((math.log(np.float64(draw)) - _FIRST_KNOT) / _STEP, 0.0), len(quantiles) - 1.0)
    knot = min(int(place), len(quantiles) - 2)
    return math.exp(quantiles[knot] + (place - knot) * (quantiles[knot + 1] - quantiles[knot]))


def unwarped(levels: Floats, quantiles: Floats) -> Floats:
    """The inverse of `warped`, so that a cell's edge falls on the very threshold."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.exp(np.interp(np.log(levels), quantiles, _KNOTS, left=-np.inf)))
