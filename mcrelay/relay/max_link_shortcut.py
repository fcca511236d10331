"""Max-link over equal Rayleigh links, with one logarithm a slot in place of one a link.

A link's SNR falls as its random word rises, so the strongest link has the least word, and an SNR
reaches a level if its word is below that level's. In place of a packet's SNR, the buffers keep the
word below which the second hop delivers it.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from mcrelay.kernels.links import INSECURE, UNRELIABLE, USABLE
from mcrelay.kernels.outcomes import SUCCESS, outcome
from mcrelay.kernels.words import LOG_2, octaves, polynomial
from mcrelay.model.fields import drawn, queue
from mcrelay.model.part import Draws, new_pass
from mcrelay.model.slot import Chooser
from mcrelay.relay.parameters import RD, RE, SR
from mcrelay.relay.scenario import Scenario

_Curve = tuple[float, float, float]
"""a, b and c in a (x + b) / (x + c), which takes one link's octaves to those that another needs."""
_WEAKEST = uint32(2**32 - 1)
_MOST_HEADROOM = 2**14
"""With a mean SNR over so many thresholds, a word is too coarse to give a packet's SNR back."""
# The fit of (2⁻ᶠ - 1) / f on [0, 1], times 2³², highest power first.
_POWER = tuple(
    float32(c * 2**32)
    for c in (-0.000999506937, 0.00933586704, -0.0554032186, 0.240213582, -0.693146907)
)


def word_at(depth: Any) -> Any:
    """The inverse of `octaves`: words below this one give at least that depth."""
    depth = min(depth, float32(31.99))
    whole = int32(depth)
    part = depth - float32(whole)
    below_whole = max(part * polynomial(_POWER, part) - float32(1), float32(-(2**31)))
    return uint32(int32(below_whole)) >> uint32(whole)


def along(curve: _Curve, depth: float) -> float:
    scale, above, below = curve
    return scale * ((depth + above) / max(depth + below, 1e-30))


def state_of(word: uint32, limit: uint32, heard: uint32, leaking: uint32) -> int:
    """`heard` is made odd, as in `octaves`, so that no word reaches an infinite SNR."""
    return UNRELIABLE if word >= limit else INSECURE if heard | uint32(1) < leaking else USABLE


def suits(scenario: Scenario) -> bool:
    links, heard = {*scenario.mean_snr("sr"), *scenario.mean_snr("rd")}, {*scenario.mean_snr("re")}
    is_fine = scenario.relaying == "af" and max(links) <= _MOST_HEADROOM * scenario.threshold_snr
    is_plain = type(scenario) is Scenario and scenario.is_rayleigh and not scenario.channel_features
    return len(links) == len(heard) == 1 and is_plain and (is_fine or scenario.relaying == "df")


class MaxLinkShortcut(Scenario):
    """It draws, chooses and judges in one go."""

    packets = queue("buffer", "relays", limit=uint32, born=int, overheard=bool)
    words = drawn(uint32, 2, "relays")
    heard = drawn(uint32)
    """The one link of the eavesdropper's that is drawn: that from the chosen relay."""
    best = drawn(int)
    best_word = drawn(uint32)
    best_limit = drawn(uint32)
    depth = drawn(float)
    next_limit = drawn(uint32)
    """That of the packet which arrives, or the eavesdropper's for the packet which leaves."""

    def in_octaves(self, snr: float, hop: int) -> float:
        mean = float(self.means[hop][0])
        return snr / (mean * LOG_2) if mean else math.inf

    def word_for(self, snr: float, hop: int) -> uint32:
        """That below which a link reaches this SNR."""
        return uint32(min(2 ** (32 - self.in_octaves(snr, hop)), 2**32 - 1))

    @property
    def needed(self) -> uint32:
        return self.word_for(self.threshold_snr, SR)

    @property
    def leaking(self) -> uint32:
        return self.word_for(self.leak_snr, RE)

    @property
    def to_deliver(self) -> _Curve:
        """Eq. 6, solved for the second hop, from the first."""
        threshold = self.in_octaves(self.threshold_snr, SR)
        return threshold, self.in_octaves(1.0, SR), -threshold

    @property
    def to_overhear(self) -> _Curve:
        """Eq. 6, solved for the eavesdropper's link, from what the second hop needs."""
        threshold, leak = self.threshold_snr, self.leak_snr
        if leak >= threshold:  # at a secrecy rate of 0
            return math.inf, 0.0, 0.0
        scale = self.in_octaves(leak * (threshold + 1) / (threshold - leak), RE)
        return scale, 0.0, self.in_octaves(threshold * (leak + 1) / (threshold - leak), SR)

    def stored(self, snrs: Any) -> dict[str, Any]:
        needed = self.threshold_snr * (snrs + 1.0) / np.maximum(snrs - self.threshold_snr, 1e-30)
        return {"limit": np.minimum(2**32 * np.exp(-needed / self.means[RD][0]), 2**32 - 1)}

    def limit(self, k: int) -> uint32:
        return self.packets[k][0].limit if self.relaying == "af" else self.needed

    def is_undeliverable(self, k: int) -> bool:
        return self.words[RD][k] >= self.limit(k)

    def find_best(self) -> None:
        best, least, limit, held = 0, _WEAKEST, self.needed, 0
        for k in range(self.relays):
            fill = len(self.packets[k])
            self.words[SR][k], self.words[RD][k] = sr, rd = self._word(), self._word()
            if fill < self.buffer and sr < least:
                best, least = k, sr
            if fill > 0 and rd < least:
                best, least, limit = self.relays + k, rd, self.limit(k)
            held += fill
            self.count_stall(k)
        self.best, self.best_word, self.best_limit = best, least, limit
        self.count("held", held)

    def find_next_limit(self) -> None:
        new_pass()
        self.depth = octaves(self.best_limit if self.best >= self.relays else self.best_word)
        new_pass()
        curve = self.to_overhear if self.best >= self.relays else self.to_deliver
        self.depth = along(curve, self.depth)
        new_pass()
        self.next_limit = word_at(self.depth)

    def draw(self) -> None:
        self.find_best()
        self.heard = self._word()
        if self.relaying == "af":
            self.find_next_limit()
        new_pass()

    def play(self, action: int) -> None:
        forwards = action >= self.relays
        leaking = self.next_limit if self.relaying == "af" else self.leaking
        limit, leaking = (self.best_limit, leaking) if forwards else (self.needed, uint32(0))
        self.tally(outcome(state_of(self.best_word, limit, self.heard, leaking), True), action, 0)
        if self.outcome == SUCCESS and not forwards:
            self.packets[action].push(limit=self.next_limit, born=self._slot)
        if self.outcome == SUCCESS and forwards:
            self.packets[action - self.relays].pop()
        self.drop_stalled()

    def true_states(self, action: int, spare: Draws) -> list[int]:
        """For a trace. What the slot never drew comes from `spare`, so that no count changes."""
        states = [0] * self.links
        for k in range(self.relays):
            sr, rd, limit, leaking = self.words[SR][k], self.words[RD][k], self.needed, self.leaking
            unseen = spare._word()
            heard = self.heard if action == self.relays + k else unseen
            if self.relaying == "af":
                if_received = word_at(along(self.to_deliver, octaves(sr)))
                limit = self.limit(k) if self.packets[k] else if_received
                leaking = word_at(along(self.to_overhear, octaves(limit)))
            states[k] = USABLE if sr < self.needed else UNRELIABLE
            states[self.relays + k] = state_of(rd, limit, heard, leaking)
        return states


class AlreadyChosen(Chooser):
    def choose(self, net: MaxLinkShortcut) -> int:
        return net.best
