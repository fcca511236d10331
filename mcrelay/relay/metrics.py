"""The paper's metrics: how each is shown, and how it follows from the counts."""

from typing import Any

from numpy.typing import NDArray

from mcrelay.model.intervals import event_rate, ratio
from mcrelay.model.metrics import Estimate, Metric
from mcrelay.model.model import Totals

COUNTS = ("slots", "cop", "sop", "drop", "delivered", "held")
METRICS = {
    "cop": Metric("Connection outage probability", low=0, high=1, log=True, heading="COP"),
    "sop": Metric("Secrecy outage probability", low=0, high=1, log=True, heading="SOP"),
    "drop": Metric("Dropped packets per slot", low=0, high=1, log=True),
    "waste": Metric("Waste", "share of slots", 0, 1, log=True),
    "throughput": Metric("Throughput", "packets per slot", 0, 0.5, digits=".6f"),
    "delay": Metric("Mean delay", "slots", 1),
}
PERCENTILES = {"delay_p50": 0.5, "delay_p90": 0.9, "delay_p99": 0.99}
DETAILS = {
    "sop_per_transmission": Metric("Secrecy outages per transmission", low=0, high=1, log=True),
    "secure_throughput": Metric("Secure throughput", "packets per slot", 0, 0.5, digits=".6f"),
    "delay_p50": Metric("Median delay", "slots", 1, digits=".0f"),
    "delay_p90": Metric("90th percentile of delay", "slots", 1, digits=".0f"),
    "delay_p99": Metric("99th percentile of delay", "slots", 1, digits=".0f"),
}
"""The metrics that come on request."""


def usual_metrics(with_details: bool) -> list[str]:
    return [*METRICS, *DETAILS] if with_details else list(METRICS)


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


def in_line_with_waste(values: dict[str, Any]) -> dict[str, Any]:
    """For metrics from several methods: the waste gives the throughput, and bounds its parts."""
    if not ((waste := values.get("waste")) and waste.high):
        return values
    values = values | {"throughput": throughput_from(waste)}
    for name in ("cop", "sop", "drop"):
        if (part := values.get(name)) and not part.value and part.high:
            values[name] = Estimate(0.0, 0.0, min(part.high, waste.high))
    return values


def terms_of(name: str, units: Totals) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each unit, the two totals whose ratio one of `METRICS` is."""
    slots, wasted = units["slots"], units["cop"] + units["sop"] + units["drop"]
    if name == "waste":
        return wasted, slots
    if name == "throughput":
        return (slots - wasted) / 2, slots
    if name == "delay":
        # Little's law. Packets come and go at one rate, and their mean is free of parity.
        return units["held"], (slots - wasted) / 2 + units["drop"]
    return units[name], slots


def estimate_metrics(
    units: Totals, stall_limit: int | None, fewest: int
) -> dict[str, Estimate | None]:
    """Every metric, from the counts of independent units. Too few units give no intervals."""
    slots, cop, sop, drop, delivered, _ = (units[name] for name in COUNTS)
    longest = int(units["longest_stall"].max()) if "longest_stall" in units else 0
    stall = plausible_stall(longest, stall_limit)
    has_intervals = len(slots) >= fewest

    def rate(events: NDArray[Any], stall: float = 0) -> Estimate:
        if has_intervals:
            return event_rate(events, slots, _unseen_burst(events, stall))
        return Estimate(min(1.0, float(events.sum() / slots.sum())), None, None)

    delay = None
    if (delivered + drop).any():
        held, departures = terms_of("delay", units)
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
