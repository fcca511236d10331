"""The other channels. Each part changes a method of the network, and costs nothing when off."""

import math

from mcrelay.kernels.links import (
    INSECURE,
    UNRELIABLE,
    USABLE,
    second_hop_state,
    secrecy_capacity_state,
)
from mcrelay.kernels.words import quarter_sine, unit
from mcrelay.model.fields import drawn
from mcrelay.relay.network import Network
from mcrelay.relay.parameters import RD, RE, SR


class OtherFading(Network):
    def fade(self, hop: int, mean: float) -> float:
        if self.is_nakagami[hop]:
            return self.nakagami(self.by_hop["nakagami_m"][hop], mean)
        if self.is_rician[hop]:
            return self.rician(self.by_hop["rician_k"][hop], mean)
        return super().fade(hop, mean)


class OverheardSource(Network):
    se = drawn(float)
    """The link from the source to the eavesdropper, which all first hops share."""

    def draw(self) -> None:
        if self.eavesdropper_hears_source:
            self.se = self.draw_source()
        super().draw()

    def draw_source(self) -> float:
        return self.fade(RE, self.se_mean)

    def source_overheard(self) -> float:
        return self.se if self.eavesdropper_hears_source else 0.0

    def link_state(self, hop: int, snr: float, eavesdropper_snr: float) -> int:
        if self.eavesdropper_hears_source:
            return second_hop_state(snr, eavesdropper_snr, self.threshold_snr, self.leak_snr)
        return super().link_state(hop, snr, eavesdropper_snr)


class CapacityTest(Network):
    def link_state(self, hop: int, snr: float, eavesdropper_snr: float) -> int:
        if self.secrecy_test == "capacity":
            return secrecy_capacity_state(snr, eavesdropper_snr, self.threshold_snr)
        return super().link_state(hop, snr, eavesdropper_snr)

    def is_undeliverable(self, k: int) -> bool:
        if self.secrecy_test == "capacity":  # which has no state 0
            return self.states[self.relays + k] == INSECURE
        return super().is_undeliverable(k)


class ImperfectKnowledge(OverheardSource):
    """The controller sees outdated estimates, or nothing of the eavesdropper's channel."""

    estimates = drawn(float, 3, "relays")
    se_estimate = drawn(float)

    def aged(self, hop: int, estimate: float, mean: float) -> float:
        """The SNR of ρh + √(1 - ρ²) w, where h has the SNR `estimate` and w is a new draw.

        The law of cosines is written as a sum of squares, so that deep fades keep their digits.
        """
        rho = self.by_hop["correlation"][hop]
        kept, new = rho * rho * estimate, self.exponential(mean * (1 - rho * rho))
        cross, sine = 2 * math.sqrt(kept * new), quarter_sine(unit(self._word()) + 2.0**-25)
        return (kept - new) / (kept + new + cross) * (kept - new) + 2 * cross * (sine * sine)

    def draw_link(self, hop: int, k: int) -> float:
        snr = super().draw_link(hop, k)
        if not self.is_aged[hop]:
            return snr
        self.estimates[hop][k] = snr
        return self.aged(hop, snr, self.means[hop][k])

    def draw_source(self) -> float:
        self.se_estimate = super().draw_source()
        return (
            self.aged(RE, self.se_estimate, self.se_mean) if self.is_aged[RE] else self.se_estimate
        )

    def seen_snr(self, hop: int, k: int) -> float:
        if hop == RE and not self.eavesdropper_known:
            return 0.0
        return self.estimates[hop][k] if self.is_aged[hop] else self.snrs[hop][k]

    def seen_source_overheard(self) -> float:
        is_seen = self.eavesdropper_hears_source and self.eavesdropper_known
        return self.se_estimate if is_seen else 0.0

    def seen_state(self, link: int) -> int:
        if self.sees_true_states:
            return super().seen_state(link)
        k = link if link < self.relays else link - self.relays
        snrs = self.seen_snr(SR, k), self.seen_snr(RD, k), self.seen_snr(RE, k)
        first, second = self.link_states(k, *snrs, self.seen_source_overheard())
        state = first if link < self.relays else second
        return state if self.eavesdropper_known or state == USABLE else UNRELIABLE
