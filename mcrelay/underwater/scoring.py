"""A policy's delivery, delay, hops and energy, from the hops that an engine plays."""

import math
from typing import Any

import numpy as np

from mcrelay.compiler.jit import kernel
from mcrelay.model.intervals import event_rate, ratio
from mcrelay.model.metrics import Estimate
from mcrelay.progress import Progress
from mcrelay.underwater.field import Field
from mcrelay.underwater.hops import LOST, Engine, Forwarding, Hops
from mcrelay.underwater.links import Floats, Integers, Links

TOTALS = ("packets", "delivered", "delay", "hops", "energy", "objective", "decisions")
_PACKETS, _DELIVERED, _DELAY, _HOPS, _ENERGY, _OBJECTIVE, _DECISIONS = range(len(TOTALS))

_BATCHES, _FEWEST_BATCHES = 32, 8
_MOST_HOPS_AT_ONCE = 2**20


@kernel
def _add_up(
    hops: Hops, count: int, links: Links, joules: tuple[float, ...], patience: float, totals: Floats
) -> None:
    so_far = np.zeros((count, 2))
    totals[_PACKETS] += count
    totals[_DECISIONS] += len(hops)
    for hop in hops:
        totals[_ENERGY] += hop.sent * joules[0] + hop.received * joules[1] + hop.acked * joules[2]
        so_far[hop.packet, 0] += hop.seconds
        so_far[hop.packet, 1] += 1
        if hop.next_context != LOST and links.receivers[hop.link] == links.sink:
            totals[_DELIVERED] += 1
            totals[_DELAY] += so_far[hop.packet, 0]
            totals[_HOPS] += so_far[hop.packet, 1]
            totals[_OBJECTIVE] += math.exp(-so_far[hop.packet, 0] / patience)


def play_batches(
    engine: Engine,
    chosen: Integers,
    field: Field,
    links: Links,
    sources: tuple[int, ...],
    rounds: int,
    patience: float,
    progress: Progress,
) -> dict[str, Floats]:
    """`TOTALS` for each batch. In a round each source sends one packet, evenly spaced."""
    plan, gap = Forwarding(chosen, 0.0, np.zeros(0)), field.interval / len(sources)
    joules = (
        field.sending_watts * field.data_seconds,
        field.receive_watts * field.data_seconds + field.sending_watts * field.ack_seconds,
        field.receive_watts * field.ack_seconds,
    )
    ends = np.unique(np.linspace(0, rounds, _BATCHES + 1).astype(int))
    at_once = 1 + _MOST_HOPS_AT_ONCE // (links.hop_limit * len(sources))
    totals = np.zeros((len(ends) - 1, len(TOTALS)))
    for batch, first, end in zip(totals, ends, ends[1:], strict=False):
        for done in range(first, end, at_once):
            progress("routing", done * len(sources), rounds * len(sources))
            origins = np.tile(sources, min(at_once, end - done))
            _add_up(engine.play(plan, origins, gap), len(origins), links, joules, patience, batch)
    return dict(zip(TOTALS, totals.T, strict=True))


def estimate(totals: dict[str, Floats]) -> dict[str, Any]:
    """Metrics that do not exist, for want of a delivered packet, are None."""
    packets, delivered = totals["packets"], totals["delivered"]

    def per(name: str, sizes: Floats) -> Estimate | None:
        if not sizes.any():
            return None
        if np.count_nonzero(sizes) < _FEWEST_BATCHES:
            return Estimate(float(totals[name].sum() / sizes.sum()), None, None)
        is_share = name == "delivered" or not totals[name].any()
        return (event_rate if is_share else ratio)(totals[name], sizes)

    return {
        "delivery": per("delivered", packets),
        **{name: per(name, delivered) for name in ("delay", "hops", "energy")},
        "objective": per("objective", packets),
    }
