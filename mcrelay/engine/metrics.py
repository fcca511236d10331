"""From raw counts to metrics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.intervals import event_rate, ratio
from mcrelay.result import Estimate

Counts = Mapping[str, NDArray[np.int64]]


def plausible_stall(longest_seen: int, limit: int | None) -> float:
    """How long a stall the run may have missed by chance.

    Plain fading stalls a packet for a few slots. Longer stalls come from weak packets, whose tail
    is so heavy that one of about 7 slots makes the limit itself plausible, whatever the limit is.
    bench/intervals.py checks this.
    """
    if limit is None:
        return longest_seen
    return min(max(longest_seen, max(limit, 100) * longest_seen**3 / 300), limit)


def _unseen_burst(events: NDArray[Any], stall: float) -> float:
    """How many outages such a stall would add: it wastes at most about half of its slots.

    Once the outages far outnumber that, their spread speaks for itself, so the allowance fades.
    """
    return max(1.0, stall / 2 * stall / max(1.0, stall + float(events.sum())))


def throughput_from(waste: Estimate) -> Estimate:
    """(1 - waste) / 2. Counting deliveries would be biased by the parity of the total fill."""
    return waste.map(lambda share: (1 - share) / 2)


def estimate_metrics(units: Counts, stall: float, fewest: int) -> dict[str, Estimate | None]:
    """Every metric, from the counts of independent units. Too few units give no intervals."""
    used = units["slots"] > 0
    slots, cop, sop, drop, held, delivered = (
        units[name][used] for name in ("slots", "cop", "sop", "drop", "held", "delivered")
    )
    has_intervals = len(slots) >= fewest

    def rate(events: NDArray[Any], stall: float = 0) -> Estimate:
        if has_intervals:
            return event_rate(events, slots, _unseen_burst(events, stall))
        return Estimate(min(1.0, float(events.sum() / slots.sum())), None, None)

    delay = None
    if (delivered + drop).any():
        # Little's law. Packets come and go at one rate, and their mean is free of parity.
        departures = (slots - cop - sop + drop) / 2
        if has_intervals:
            delay = ratio(held, departures)
        else:
            delay = Estimate(float(held.sum() / departures.sum()), None, None)
        delay = delay.map(lambda wait: max(wait, 1.0))
    waste = rate(cop + sop + drop, stall)
    return {
        "cop": rate(cop, stall),
        "sop": rate(sop),
        "drop": rate(drop),
        "waste": waste,
        "throughput": throughput_from(waste),
        "delay": delay,
    }
