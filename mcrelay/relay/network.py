"""The paper's network: its whole slot. `variants.py` has the other channels."""

from mcrelay.kernels.links import UNRELIABLE, af_snr, first_hop_state, second_hop_state
from mcrelay.kernels.outcomes import (
    CONNECTION_OUTAGE,
    FORWARD,
    RECEIVE,
    SECRECY_OUTAGE,
    SUCCESS,
    is_available,
    outcome,
)
from mcrelay.model.fields import drawn, queue, state
from mcrelay.model.part import new_pass
from mcrelay.relay.parameters import RD, RE, SR, Parameters


class Network(Parameters):
    packets = queue("buffer", "relays", snr=float, born=int, overheard=bool)
    """Each relay's buffer. A packet keeps the SNR at which it arrived."""
    stalls = state(int, "relays")
    """For how many slots in a row each relay's oldest packet could not be delivered."""

    snrs = drawn(float, 3, "relays")
    """Source-relay, relay-destination and relay-eavesdropper."""
    states = drawn(int, "links")
    """Of the first hops and then the second, as the actions are numbered."""
    outcome = drawn(int)
    drops = drawn(int)

    def fade(self, hop: int, mean: float) -> float:
        """One link's SNR in this slot, under Rayleigh fading."""
        return self.exponential(mean)

    def link_state(self, hop: int, snr: float, eavesdropper_snr: float) -> int:
        """The test of a link, from the end-to-end SNRs at its receiver and at the eavesdropper."""
        if hop == RECEIVE:
            return first_hop_state(snr, self.threshold_snr)
        return second_hop_state(snr, eavesdropper_snr, self.threshold_snr, self.leak_snr)

    def relayed_snr(self, k: int, sr: float, snr: float) -> float:
        """Eq. 6: the end-to-end SNR at whoever hears relay k with `snr`."""
        if self.relaying == "df":
            return snr
        has_stored = self.relaying == "af" and len(self.packets[k]) > 0
        return af_snr(self.packets[k][0].snr if has_stored else sr, snr)

    def link_states(self, k: int, sr: float, rd: float, re: float, se: float) -> tuple[int, int]:
        ends = self.relayed_snr(k, sr, rd), self.relayed_snr(k, sr, re)
        return self.link_state(RECEIVE, sr, se), self.link_state(FORWARD, *ends)

    def draw_link(self, hop: int, k: int) -> float:
        return self.fade(hop, self.means[hop][k])

    def source_overheard(self) -> float:
        return 0.0

    def draw(self) -> None:
        for k in range(self.relays):
            for hop in (SR, RD, RE):
                self.snrs[hop][k] = self.draw_link(hop, k)
        new_pass()
        for k in range(self.relays):
            snrs = self.snrs[SR][k], self.snrs[RD][k], self.snrs[RE][k], self.source_overheard()
            self.states[k], self.states[self.relays + k] = self.link_states(k, *snrs)

    def play(self, action: int) -> None:
        """Actions 0 to K - 1 receive at a relay, K to 2K - 1 forward from one, and 2K idles."""
        state, fill, snr, held = UNRELIABLE, 0, 0.0, 0
        for k in range(self.relays):
            held += len(self.packets[k])
            self.count_stall(k)
            if action == k:
                state, fill, snr = self.states[k], len(self.packets[k]), self.snrs[SR][k]
            if action == self.relays + k:
                state, fill = self.states[self.relays + k], len(self.packets[k])
        hop = RECEIVE if action < self.relays else FORWARD
        self.tally(outcome(state, is_available(hop, fill, self.buffer)), action, held)
        if self.outcome == SUCCESS:
            self.move(action, snr)
        self.drop_stalled()

    def move(self, action: int, snr: float) -> None:
        if action < self.relays:
            self.packets[action].push(snr=snr, born=self._slot)
        else:
            self.packets[action - self.relays].pop()

    def tally(self, outcome: int, action: int, held: int) -> None:
        self.outcome = outcome
        self.count("cop", outcome == CONNECTION_OUTAGE)
        self.count("sop", outcome == SECRECY_OUTAGE)
        self.count("delivered", outcome == SUCCESS and action >= self.relays)
        self.count("held", held)
        self.count("drop", 0)  # it exists, even where no packet is ever dropped

    def is_undeliverable(self, k: int) -> bool:
        return self.states[self.relays + k] == UNRELIABLE

    def count_stall(self, k: int) -> None:
        if self.relaying == "af":
            is_stalled = len(self.packets[k]) > 0 and self.is_undeliverable(k)
            self.stalls[k] = self.stalls[k] + 1 if is_stalled else 0

    def drop_stalled(self) -> None:
        """Our addition to the paper: without it, weak packets jam the buffers for good."""
        if self.relaying == "af":
            longest = 0
            for stall in self.stalls:
                longest = max(longest, stall)
            self._raise_to("longest_stall", longest)
            if longest >= self.most_stalls:
                for k in range(self.relays):
                    if self.stalls[k] >= self.most_stalls:
                        self.drop(k)

    def drop(self, k: int) -> None:
        self.packets[k].pop()
        self.stalls[k] = 0
        self.drops += 1
        self.count("drop")

    # What the controller sees. Here, that is the truth.

    def seen_snr(self, hop: int, k: int) -> float:
        return self.snrs[hop][k]

    def seen_source_overheard(self) -> float:
        return self.source_overheard()

    def seen_state(self, link: int) -> int:
        return self.states[link]
