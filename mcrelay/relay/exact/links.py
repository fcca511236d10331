"""The probabilities of link states. Each is a sum of positive terms, so tiny ones stay exact.

A link has one of three grades: weak (below the threshold), leaky or secure. What the controller
sees of it, and what comes of choosing it, both follow from the grade.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.kernels.links import INSECURE, UNRELIABLE, USABLE, leak_snr, threshold_snr
from mcrelay.relay.exact.fading import Fading, fadings
from mcrelay.relay.exact.fading import Floats as Floats
from mcrelay.relay.exact.quadrature import log_grid, log_panels
from mcrelay.relay.scenario import Scenario

WEAK, LEAKY, SECURE = range(3)


class Grades(NamedTuple):
    """The links' grades, given a condition under which the relays are independent."""

    weight: float
    """The chance of that condition."""
    chances: Floats
    """Shaped (relay, its first hop's grade, its second's)."""
    seen_states: NDArray[np.int32]
    """One for each grade, like `true_states`."""
    true_states: NDArray[np.int32]

    @property
    def by_link(self) -> Floats:
        """Shaped (link, grade)."""
        return np.vstack([self.chances.sum(axis=2), self.chances.sum(axis=1)])

    @property
    def usable(self) -> Floats:
        """Shaped (relay, whether its first hop looks usable, whether its second does)."""
        looks = np.eye(2)[(self.seen_states == USABLE).astype(int)]
        return looks.T @ self.chances @ looks

    def cases(self) -> tuple[NDArray[np.uint8], Floats]:
        """Every way that all links can be graded, shaped (case, link), and the chance of each."""
        possible = [np.argwhere(relay).astype(np.uint8) for relay in self.chances]
        picks = np.indices(list(map(len, possible)), np.uint8).reshape(len(possible), -1)
        grades = np.stack([own[pick] for own, pick in zip(possible, picks, strict=True)], axis=2)
        chances = np.ones(1)
        for relay in self.chances:
            chances = np.kron(chances, relay[relay > 0])
        return grades.reshape(len(chances), -1), chances


def limits(scenario: Scenario) -> tuple[float, float]:
    """The threshold SNR, and the eavesdropper's SNR above which the paper's test fails."""
    secrecy_rate = scenario.secrecy_rate if scenario.eavesdropper else 0.0
    least_rate = secrecy_rate if scenario.secrecy_test == "capacity" else scenario.rate
    return threshold_snr(least_rate), leak_snr(scenario.rate, secrecy_rate)


def strong_masses(scenario: Scenario) -> Floats:
    """Under `df`, how SNRs above the threshold spread over the nodes of one grid of `log_panels`.

    Shaped (link, leaky or secure, node). The paper's test does not look at how strong a link is,
    so there both grades hold the whole mass.
    """
    threshold, laws = limits(scenario)[0], fadings(scenario, "sr") + fadings(scenario, "rd")
    # The capacity test passes if the excess is at least (1 + threshold) times the eavesdropper's.
    rivals = [re._replace(mean=re.mean * (1 + threshold)) for re in fadings(scenario, "re")]
    rivals *= scenario.secrecy_test == "capacity"
    excess, weights = log_panels(laws + rivals)
    masses = np.array([[law.density(threshold + excess) * weights] * 2 for law in laws])
    for link, rival in enumerate(rivals, scenario.relays):
        masses[link] *= rival.below_and_above(excess)[::-1]
    return masses


def _second_hop(needed: Floats | float, leak: Floats | float, rd: Fading, re: Fading) -> Floats:
    (weak, strong), (secure, leaks) = rd.below_and_above(needed), re.below_and_above(leak)
    return np.array([weak, strong * leaks, strong * secure])


def _memoryless_relay(threshold: float, leak: float, sr: Fading, rd: Fading, re: Fading) -> Floats:
    """af(a, x) reaches a level c once x reaches c (a + 1) / (a - c). This integrates over a."""
    step = 0.025 / max(law.narrowness for law in (sr, rd, re))
    excess, weights = log_grid(1e-16 * min(sr.mean, threshold**2 / rd.mean), 750 * sr.mean, step)
    a = threshold + excess
    leak_at = leak * (a + 1) / (threshold - leak + excess) if leak < math.inf else a * math.inf
    second = _second_hop(threshold * (a + 1) / excess, leak_at, rd, re)
    chances = np.zeros((3, 3))
    chances[WEAK, WEAK] = sr.below_and_above(threshold)[0]
    chances[SECURE] = second @ (weights * sr.density(a))
    return chances


def _chances_with_source_unheard(scenario: Scenario) -> Floats:
    threshold, leak = limits(scenario)
    relays = list(zip(*(fadings(scenario, hop) for hop in ("sr", "rd", "re")), strict=True))
    if scenario.relaying != "df":
        known = {laws: _memoryless_relay(threshold, leak, *laws) for laws in set(relays)}
        return np.array([known[laws] for laws in relays])
    first = np.zeros((scenario.relays, 3))
    first[:, [WEAK, SECURE]] = [sr.below_and_above(threshold) for sr, _, _ in relays]
    second = np.array([_second_hop(threshold, leak, rd, re) for _, rd, re in relays])
    if scenario.secrecy_test == "capacity":
        second[:, LEAKY:] = strong_masses(scenario)[scenario.relays :].sum(axis=2)
    return first[:, :, None] * second[:, None, :]


def link_grades(scenario: Scenario) -> list[Grades]:
    """One item if the source never leaks. Otherwise all first hops leak at once, in a second."""
    weak_state = INSECURE if scenario.secrecy_test == "capacity" else UNRELIABLE
    true = np.array([weak_state, INSECURE, USABLE])
    seen = true if scenario.eavesdropper_known else np.array([UNRELIABLE, USABLE, USABLE])
    chances = _chances_with_source_unheard(scenario)
    if not scenario.eavesdropper_hears_source:
        return [Grades(1.0, chances, seen, true)]
    secure, leaks = fadings(scenario, "se")[0].below_and_above(limits(scenario)[1])
    conditions = (secure, chances), (leaks, chances[:, [WEAK, SECURE, LEAKY]])
    return [Grades(float(weight), given, seen, true) for weight, given in conditions if weight]
