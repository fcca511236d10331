"""The model as docs/model.md states it, in plain Python. It shares no code with the package."""

import math
from collections import deque

SUCCESS, CONNECTION_OUTAGE, SECRECY_OUTAGE = 0, 1, 2


def af(x, y):
    return x * y / (x + y + 1)


def capacity(snr):
    return math.log2(1 + snr) / 2


class PlainNetwork:
    def __init__(self, scenario):
        self.scenario, self.relays = scenario, scenario.relays
        self.queues = [deque() for _ in range(self.relays)]
        self.stalls = [0] * self.relays
        self.slot, self.births = 0, [deque() for _ in range(self.relays)]

    @property
    def fills(self):
        return [len(queue) for queue in self.queues]

    def head(self, k):
        """The oldest packet's SNR and age."""
        return (self.queues[k][0], self.slot - self.births[k][0]) if self.queues[k] else (0, 0)

    def state(self, receiver, eavesdropper):
        s = self.scenario
        if s.secrecy_test == "capacity":
            return 2 if capacity(receiver) - capacity(eavesdropper) >= s.secrecy_rate else 1
        leaks = s.eavesdropper and max(0, s.rate - capacity(eavesdropper)) < s.secrecy_rate
        return 0 if capacity(receiver) < s.rate else 1 if leaks else 2

    def states(self, sr, rd, re, se=0):
        s = self.scenario
        first, second = [self.state(a, se) for a in sr], []
        for queue, a, b, e in zip(self.queues, sr, rd, re, strict=True):
            if s.relaying != "df":
                stored = queue[0] if queue and s.relaying == "af" else a
                b, e = af(stored, b), af(stored, e)
            second.append(self.state(b, e))
        return first + second

    def seen_states(self, sr, rd, re, se=0):
        """What the controller makes of its estimates."""
        if self.scenario.eavesdropper_known:
            return self.states(sr, rd, re, se)
        return [2 * (state == 2) for state in self.states(sr, rd, [0] * self.relays)]

    def available(self):
        fills = self.fills
        return [fill < self.scenario.buffer for fill in fills] + [fill > 0 for fill in fills]

    def baseline(self, name, sr, rd, re, se=0):
        s, snrs = self.scenario, [*sr, *rd]
        links = [link for link, is_open in enumerate(self.available()) if is_open]
        scores = snrs
        if name == "max-ratio" and s.eavesdropper:
            first = [se] * self.relays if s.eavesdropper_hears_source else s.mean_snr("re")
            scores = [snr / e for snr, e in zip(snrs, [*first, *re], strict=True)]
        elif name == "balance":
            states = self.seen_states(sr, rd, re, se)
            links = [link for link in links if states[link] == 2]
            scores = [s.buffer - f for f in self.fills] + [f + 0.5 for f in self.fills]
        return max(links, key=lambda link: (scores[link], snrs[link]), default=2 * self.relays)

    def step(self, sr, rd, re, action, se=0):
        """Takes the true SNRs. Returns the outcome and the number of drops."""
        states, available = [*self.states(sr, rd, re, se), 0], [*self.available(), False]
        stalling = 1 if self.scenario.secrecy_test == "capacity" else 0
        for k, queue in enumerate(self.queues):
            stalls = queue and states[self.relays + k] == stalling
            self.stalls[k] = self.stalls[k] + 1 if stalls else 0
        outcome = SECRECY_OUTAGE if states[action] == 1 else CONNECTION_OUTAGE
        if states[action] == 2 and available[action]:
            outcome = SUCCESS
            if action < self.relays:
                self.queues[action].append(sr[action])
                self.births[action].append(self.slot)
            else:
                self.queues[action - self.relays].popleft()
        drops = 0
        for k, queue in enumerate(self.queues):
            if self.scenario.relaying == "af" and self.stalls[k] == self.scenario.stall_limit:
                queue.popleft()
                self.stalls[k], drops = 0, drops + 1
            while len(self.births[k]) > len(queue):
                self.births[k].popleft()
        self.slot += 1
        return outcome, drops
