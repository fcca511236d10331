"""The metrics that come on request, from following each packet."""

from typing import Any

import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from mcrelay.kernels.outcomes import SECRECY_OUTAGE, SUCCESS
from mcrelay.methods.deployment import Follower, Notes
from mcrelay.model.fields import drawn, state
from mcrelay.model.intervals import event_rate, student
from mcrelay.model.metrics import Estimate
from mcrelay.model.model import Totals
from mcrelay.model.slot import note
from mcrelay.relay.metrics import PERCENTILES, throughput_from

_GROUPS = 8
"""Of replicas, each with a histogram of delays, whose spread gives the intervals."""
_BITS = 8
_SHIFT, _FIRST = 23 - _BITS, 127 << _BITS
_DELAY_BINS = ((np.arange(32 << _BITS, dtype=int32) + _FIRST) << _SHIFT).view(float32)
"""Each bin's least delay. It is the only one below 512 slots, and within 0.4% of all above."""


def _percentile(histograms: NDArray[Any], share: float) -> Estimate:
    """Woodruff's interval: that of the share of packets below the value, read back as delays."""
    below = histograms[histograms.any(axis=1)].cumsum(axis=1)
    sizes, pooled = below[:, -1], below.sum(axis=0) / below[:, -1].sum()

    def delay_at(level: float) -> float:
        return float(_DELAY_BINS[np.searchsorted(pooled, np.clip(level, 1e-300, 1))])

    if len(sizes) < 2:
        return Estimate(delay_at(share), None, None)
    place = int(np.searchsorted(pooled, share))
    errors = [np.std(below[:, i] - pooled[i] * sizes, ddof=1) for i in (max(place - 1, 0), place)]
    margin = student(len(sizes)) * max(errors) * np.sqrt(len(sizes)) / sizes.sum()
    margin = max(margin, 2 * np.sqrt(share * (1 - share) / sizes.sum()))
    return Estimate(delay_at(share), delay_at(share - margin), delay_at(share + margin))


def _distribution(histograms: NDArray[Any]) -> NDArray[np.float64]:
    packets = histograms.sum(axis=0)
    return np.array([_DELAY_BINS[packets > 0], packets[packets > 0] / packets.sum()])


class Details(Follower):
    is_next_overheard = state(bool, grows=True)
    """Whether the eavesdropper has heard the packet that the source will send next."""
    fills = drawn(int, "relays")
    ages = drawn(int, "relays")
    was_overheard = drawn(bool, "relays")
    """These three are as the policy chose, and the last two are of the oldest packets."""

    def __init__(self, relays: int, follows_packets: bool) -> None:
        self.relays, self.follows_packets = relays, follows_packets

    def chosen(self, net: Any, action: int) -> None:
        for k in range(self.relays):
            self.fills[k] = len(net.packets[k])
            if net.packets[k]:
                self.ages[k] = max(net._slot - net.packets[k][0].born, 1)
                self.was_overheard[k] = net.packets[k][0].overheard

    def closing(self, net: Any, action: int) -> None:
        has_moved, has_leaked = net.outcome == SUCCESS, net.outcome == SECRECY_OUTAGE
        delays = [0] * self.relays
        for k in range(self.relays):
            enters, forwards = has_moved and action == k, action == self.relays + k
            if len(net.packets[k]) < self.fills[k] + enters:
                delays[k] = self.ages[k]
            elif forwards and has_leaked and net.packets[k]:
                net.packets[k][0].overheard = True
            if enters:
                net.packets[k][len(net.packets[k]) - 1].overheard = self.is_next_overheard
            net.count("overheard", has_moved and forwards and self.was_overheard[k])
        if action < self.relays and (has_moved or (has_leaked and net.eavesdropper_hears_source)):
            self.is_next_overheard = has_leaked
        net.count("acted", action < net.links)
        note("delays", delays)
        note("chosen", action)

    def pooled(self, notes: Notes | None) -> Notes:
        delays = notes["delays"] if notes else np.zeros((0, 0), int32)
        actions = notes["chosen"].ravel() if notes else np.zeros(0, int32)
        histograms = np.zeros((_GROUPS, len(_DELAY_BINS)), np.int64)
        for group, histogram in enumerate(histograms):
            own = delays[..., group::_GROUPS].ravel()
            bins = (own[own.nonzero()].astype(float32).view(int32) >> _SHIFT) - _FIRST
            histogram[:] = np.bincount(bins, minlength=len(_DELAY_BINS))
        return {
            "actions": np.bincount(actions, minlength=2 * self.relays + 1),
            "delays": histograms,
        }

    def estimate(self, totals: Totals, pooled: Notes, fewest: int) -> dict[str, Any]:
        def rate(events: NDArray[Any], among: NDArray[Any]) -> Estimate | None:
            if not among.any():
                return None
            if np.count_nonzero(among) < fewest:
                return Estimate(min(1.0, float(events.sum() / among.sum())), None, None)
            return event_rate(events[among > 0], among[among > 0])

        # A delivery that was overheard wastes, as far as secrecy goes, both of its packet's slots.
        wasted = totals["cop"] + totals["sop"] + totals["drop"] + 2 * totals["overheard"]
        lost, has_delays = rate(wasted, totals["slots"]), pooled["delays"].any()
        return {
            "sop_per_transmission": rate(totals["sop"], totals["acted"]),
            "secure_throughput": throughput_from(lost) if lost and self.follows_packets else None,
            **{n: _percentile(pooled["delays"], p) for n, p in PERCENTILES.items() if has_delays},
            "delay_distribution": _distribution(pooled["delays"]) if has_delays else None,
            "relay_use": tuple((pooled["actions"][:-1] / pooled["actions"].sum()).tolist()),
        }
