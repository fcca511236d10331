"""Metrics from the ensembles' weighted counts, and whether each can be vouched for."""

from collections.abc import Collection, Mapping

import numpy as np

from mcrelay.methods.rare.ensembles import doubt_about
from mcrelay.model.intervals import ratio
from mcrelay.model.metrics import Estimate
from mcrelay.relay.exact.links import Floats, limits
from mcrelay.relay.metrics import throughput_from
from mcrelay.relay.scenario import Scenario

_FINEST_MARGIN = 1e-6
"""Float32 resolves a stored SNR to 1e-7 of the threshold."""


def _drops_are_too_fine(scenario: Scenario) -> bool:
    margin = limits(scenario)[0] / max(scenario.mean_snr("rd")) / (scenario.stall_limit or 1)
    return scenario.relaying == "af" and margin < _FINEST_MARGIN


def judge(
    rates: Mapping[str, Floats], scenario: Scenario, impossible: Collection[str]
) -> tuple[dict[str, Estimate | None], tuple[str, ...]]:
    """The metrics, from each ensemble's counts a slot, and notes on those that are withheld."""
    events = {name: rates[name] for name in ("cop", "sop", "drop")}
    events["waste"] = rates["cop"] + rates["sop"] + rates["drop"]
    metrics: dict[str, Estimate | None] = {}
    doubts: dict[str, list[str]] = {}
    for name, amounts in events.items():
        # Near 1 it is the other outcomes that are rare, and that carry the error.
        is_common = amounts.mean() > 0.5
        rarer = np.maximum(1 - amounts, 0) if is_common else amounts
        doubt = doubt_about(rarer)
        if is_common and (doubt or rarer.mean() < 1e-9):
            doubt = "nearly every slot fails, and only failures are stressed; run without --rare"
        is_about_drops = name == "drop" or (name == "waste" and "drop" not in impossible)
        if (
            is_about_drops
            and _drops_are_too_fine(scenario)
            and (name == "drop" or amounts.mean() < 1e-6)
        ):
            doubt = "the packets that stall are closer to the threshold than float32 resolves"
        if name in impossible:
            metrics[name] = Estimate(0.0, 0.0, 0.0)
        elif doubt:
            metrics[name] = None
            doubts.setdefault(doubt, []).append(name)
        else:
            estimate = ratio(rarer, np.ones(len(rarer))).map(lambda share: min(share, 1.0))
            metrics[name] = estimate.map(lambda share: 1 - share) if is_common else estimate

    # A waste that is too small to vouch for still leaves these two known to every digit shown.
    waste, is_tiny = metrics["waste"], events["waste"].max() < 1e-9
    bound = Estimate(float(events["waste"].mean()), 0.0, 1e-8) if is_tiny else None
    metrics["throughput"] = metrics["delay"] = None
    if known := waste or bound:
        departures = (1 - rates["cop"] - rates["sop"] + rates["drop"]) / 2
        metrics["throughput"], metrics["delay"] = (
            throughput_from(known),
            ratio(rates["held"], departures),
        )
    for names in doubts.values():
        names += ["throughput", "delay"] if "waste" in names and not known else []
    notes = (f"cannot vouch for {', '.join(names)}: {doubt}" for doubt, names in doubts.items())
    return metrics, tuple(notes)
