"""Max-link over equal Rayleigh links, with one logarithm a slot in place of one a link.

A link's SNR falls as its random word rises, so the strongest link has the least word, and an SNR
reaches a level if its word is below that level's. In place of a packet's SNR, the buffers keep the
word below which the second hop delivers it.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from mcrelay.kernels.links import INSECURE, UNRELIABLE, USABLE, af_snr
from mcrelay.kernels.outcomes import SUCCESS, outcome
from mcrelay.kernels.words import LOG_2, octaves, polynomial
from mcrelay.model.fields import drawn, queue
from mcrelay.model.part import Draws, new_pass
from mcrelay.model.slot import Chooser
from mcrelay.relay.parameters import RD, RE, SR
from mcrelay.relay.scenario import Scenario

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


def suits(scenario: Scenario) -> bool:
    links, heard = {*scenario.mean_snr("sr"), *scenario.mean_snr("rd")}, {*scenario.mean_snr("re")}
    is_fine = scenario.relaying == "af" and max(links) <= _MOST_HEADROOM * scenario.threshold_snr
    is_plain = type(scenario) is Scenario and scenario.is_rayleigh and not scenario.channel_features
    return len(links) == len(heard) == 1 and is_plain and (is_fine or scenario.relaying == "df")


class MaxLinkShortcut(Scenario):
    """It draws, chooses and judges in one go."""

    packets = queue("buffer", "relays", limit=uint32, born=int, overheard=bool)
    words = drawn(uint32, 2, "relays")
    best = drawn(int)
    best_word = drawn(uint32)
    best_limit = drawn(uint32)
    snr = drawn(float)
    new_limit = drawn(uint32)
    heard = drawn(float)
    """The one link of the eavesdropper's that is drawn: that from the chosen relay."""

    @property
    def octave(self) -> float:
        """The SNR of one."""
        return float(self.means[SR][0]) * LOG_2

    @property
    def needed(self) -> uint32:
        """The word below which one link reaches the threshold."""
        return uint32(min(2**32 * math.exp(-self.threshold_snr / self.means[SR][0]), 2**32 - 1))

    def snr_of(self, word: uint32) -> float:
        return self.octave * octaves(word)

    def across(self, snr: float) -> float:
        """Eq. 6, solved for one hop: the SNR that it needs if the other has this one."""
        margin = max(snr - self.threshold_snr, self.threshold_snr * 1e-12)
        return self.threshold_snr * ((snr + 1) / margin)

    def stored(self, snrs: Any) -> dict[str, Any]:
        needed = self.threshold_snr * (snrs + 1.0) / np.maximum(snrs - self.threshold_snr, 1e-30)
        return {"limit": np.minimum(2**32 * np.exp(-needed / self.means[RD][0]), 2**32 - 1)}

    def limit(self, k: int) -> uint32:
        return self.packets[k][0].limit if self.relaying == "af" else self.needed

    def is_undeliverable(self, k: int) -> bool:
        return self.words[RD][k] >= self.limit(k)

    def state_of(self, word: uint32, limit: uint32, heard: float) -> int:
        return UNRELIABLE if word >= limit else INSECURE if heard > self.leak_snr else USABLE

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

    def draw(self) -> None:
        self.find_best()
        is_af = self.relaying == "af"
        if is_af:
            new_pass()
            self.snr = self.snr_of(self.best_limit if self.best >= self.relays else self.best_word)
            new_pass()
            # Eq. 6 is symmetric, so one sum gives a new packet's need, or the head packet's SNR.
            self.snr = self.across(self.snr)
        self.heard = self.exponential(self.means[RE][0])
        if is_af:
            new_pass()
            self.heard = af_snr(self.snr, self.heard)
            self.new_limit = word_at(self.snr * (1 / self.octave))
        new_pass()

    def play(self, action: int) -> None:
        forwards = action >= self.relays
        limit, heard = (self.best_limit, self.heard) if forwards else (self.needed, 0.0)
        self.tally(outcome(self.state_of(self.best_word, limit, heard), True), action, 0)
        if self.outcome == SUCCESS and not forwards:
            self.packets[action].push(limit=self.new_limit, born=self._slot)
        if self.outcome == SUCCESS and forwards:
            self.packets[action - self.relays].pop()
        self.drop_stalled()

    def true_states(self, action: int, spare: Draws) -> list[int]:
        """For a trace. What the slot never drew comes from `spare`, so that no count changes."""
        states = [0] * self.links
        for k in range(self.relays):
            sr, rd, limit = self.words[SR][k], self.words[RD][k], self.needed
            heard = spare.exponential(self.means[RE][0])
            if self.relaying == "af":
                if_received = word_at(self.across(self.snr_of(sr)) * (1 / self.octave))
                limit = self.limit(k) if self.packets[k] else if_received
                heard = af_snr(self.across(self.snr_of(limit)), heard)
            if action == self.relays + k:
                heard = self.heard
            states[k] = self.state_of(sr, self.needed, 0.0)
            states[self.relays + k] = self.state_of(rd, limit, heard)
        return states


class AlreadyChosen(Chooser):
    def choose(self, net: MaxLinkShortcut) -> int:
        return net.best
