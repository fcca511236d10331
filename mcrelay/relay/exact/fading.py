"""The law of one link's SNR, with both tails to full relative precision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mcrelay.model.fading_laws import fading_law
from mcrelay.relay.scenario import Scenario

Floats = NDArray[np.float64]

_DEEP_FADE, _TERMS_IN_A_DEEP_FADE = 1e-20, 120


def _rice_deep_fade(k: float, ratios: Floats) -> Floats:
    """As a Poisson mixture of gamma laws. At a large K, scipy's own function gives 0 here."""
    counts = np.arange(_TERMS_IN_A_DEEP_FADE)
    poisson = np.exp(counts * math.log(k) - k - special.gammaln(counts + 1))
    return np.asarray(special.gammainc(counts + 1, (k + 1) * ratios[:, None]) @ poisson)


class Fading(NamedTuple):
    mean: float
    """0 for a link that is absent."""
    nakagami_m: float
    rician_k: float

    @property
    def _is_rayleigh(self) -> bool:
        return (self.nakagami_m, self.rician_k) == (1, 0)

    @property
    def narrowness(self) -> float:
        """About how many times finer than Rayleigh's a grid in log SNR must be."""
        return math.sqrt(max(self.nakagami_m, 1 + self.rician_k))

    def below_and_above(self, level: Floats | float) -> tuple[Floats, Floats]:
        """The chances that the SNR is below, and above, a level."""
        with np.errstate(divide="ignore"):
            ratio = np.divide(level, self.mean)
        if self._is_rayleigh:
            return -np.expm1(-ratio), np.exp(-ratio)
        law = fading_law(self.nakagami_m, self.rician_k)
        below = np.asarray(law.cdf(ratio))
        if self.rician_k:
            is_deep = below < _DEEP_FADE
            below[is_deep] = _rice_deep_fade(self.rician_k, np.asarray(ratio)[is_deep])
        return below, law.sf(ratio)

    def density(self, snr: Floats) -> Floats:
        if self._is_rayleigh:
            return np.exp(-snr / self.mean) / self.mean
        if k := self.rician_k:  # scipy's density too is cut off in deep fades
            direct, total = math.sqrt(k), np.sqrt((k + 1) * snr / self.mean)
            shape = np.exp(-np.square(total - direct)) * special.i0e(2 * direct * total)
            return np.asarray((k + 1) * shape / self.mean)
        law = fading_law(self.nakagami_m, self.rician_k)
        return np.asarray(law.pdf(snr / self.mean) / self.mean)


def fadings(scenario: Scenario, hop: str) -> list[Fading]:
    """One for each relay."""
    return [Fading(mean, *scenario.law(hop)) for mean in scenario.mean_snr(hop)]
