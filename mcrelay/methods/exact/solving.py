"""The exact metrics of a user's model."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mcrelay.errors import ModelError, UnsolvableError
from mcrelay.methods.exact.chain import RELATIVE_ERROR, Chain
from mcrelay.methods.exact.exploring import explore
from mcrelay.methods.exact.optimum import SMALLEST_COST, find_optimum
from mcrelay.methods.exact.process import Process
from mcrelay.methods.exact.transitions import Floats, Indices
from mcrelay.methods.findings import Findings
from mcrelay.model.metrics import Estimate, Metric
from mcrelay.model.model import RECORDS, Model
from mcrelay.model.slot import Chooser
from mcrelay.progress import Progress

_WIDEST_GAP = 1e-6


def _ratio(amount: Estimate, size: Estimate) -> Estimate | None:
    assert amount.low is not None and amount.high is not None and size.high is not None
    if not size.low or size.low < 0:
        return None
    ends = [each / its for each in (amount.low, amount.high) for its in (size.low, size.high)]
    return Estimate(amount.value / size.value, min(ends), max(ends))


def _metrics(
    model: Model, names: Sequence[str], totals: dict[str, Estimate]
) -> dict[str, Estimate | None]:
    metrics: dict[str, Estimate | None] = {}
    for name in names:
        records = totals.get(RECORDS.format(name))
        estimate = _ratio(totals[name], records) if records else totals[name]
        metrics[name] = estimate and model.metrics.get(name, Metric()).clip(estimate)
    return metrics


def _mean(amounts: Floats, shares: Floats, errors: Floats) -> Estimate:
    value = float(shares @ amounts)
    margin = float((RELATIVE_ERROR * shares + errors) @ np.abs(amounts))
    return Estimate(value, max(value - margin, min(float(amounts.min()), value)), value + margin)


def _findings(model: Model, names: Sequence[str], process: Process, options: Indices) -> Findings:
    moves, means = process.under(options)
    chain = Chain(moves, np.arange(moves.states))
    long_run = chain.long_run(process.start)
    totals = {name: _mean(means[:, i], *long_run) for i, name in enumerate(process.totals)}
    values = _metrics(model, names, totals)
    notes = [f"the chain has {moves.states:,} state{'s' if moves.states > 1 else ''}"]
    if chain.class_count > 1:
        notes[0] += f" and {chain.class_count:,} closed classes; this is their mean from the start"
    notes += model.explain(values)
    return Findings(stop="solved", start="declared", values=values, notes=tuple(notes))


def solve_policy(
    model: Model, chooser: Chooser, names: Sequence[str], progress: Progress
) -> Findings:
    """The metrics with these names, in the long run from the model's start."""
    process = explore(model, chooser, progress)
    return _findings(model, names, process, process.closing.first_options[:-1])


def solve_optimum(model: Model, names: Sequence[str], progress: Progress) -> Findings:
    """Likewise for a policy of least cost. The cost's interval holds the least that is possible."""
    process, name = explore(model, None, progress), str(model.cost)
    if name not in process.totals or RECORDS.format(name) in process.totals:
        raise ModelError(f"the cost must be a metric that self.count makes, and {name} is not")
    options, cost, gap = find_optimum(process, process.totals.index(name), progress)
    found, floor = _findings(model, names, process, options), cost - gap
    reached = found.values[name]
    if reached.value - floor > _WIDEST_GAP * max(abs(reached.value), SMALLEST_COST):
        raise UnsolvableError(
            f"the least {name} lies between {floor:.7g} and {reached.high:.7g}, and cannot be "
            "pinned down. That happens where a choice can never be undone, or where the chain "
            "mixes very slowly; give the model a way back, or make it smaller"
        )
    least = dataclasses.replace(reached, low=min(reached.low, floor))
    least = model.metrics.get(name, Metric()).clip(least)
    note = f"the least possible {name} lies between {least.low:.11g} and {least.high:.11g}"
    return dataclasses.replace(
        found, values=found.values | {name: least}, notes=(*found.notes, note)
    )
