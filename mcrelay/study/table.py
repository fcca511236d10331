"""Results as text."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mcrelay.methods.options import Options
from mcrelay.relay.scenario import Scenario
from mcrelay.result import DETAILS, METRICS, PERCENTILES, Estimate, Result
from mcrelay.study.axes import axis_text

HEADINGS = ("policy", "COP", "SOP", "drop", "waste", "throughput", "delay")
_FORMATS = {"throughput": ".6f", "delay": "#.5g", "secure_throughput": ".6f"} | dict.fromkeys(
    PERCENTILES, ".0f"
)
_CHANNEL_FIELDS = (
    *("nakagami_m", "rician_k", "correlation", "source_snr_db", "relay_snr_db"),
    *("eavesdropper_snr_db", "eavesdropper_known", "secrecy_test"),
)
_LINE = 96


def wrapped(lines: list[str], indent: int) -> str:
    wrap = textwrap.TextWrapper(_LINE, subsequent_indent=" " * indent, break_on_hyphens=False)
    return "\n".join(map(wrap.fill, lines))


def _each(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:g}" for value in (values if len(set(values)) > 1 else values[:1]))


def _span(values: Iterable[Any], form: str = "g") -> str:
    """What a setting is over some scenarios."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 2 and all(isinstance(value, int | float) for value in distinct):
        return f"{min(distinct):{form}} to {max(distinct):{form}}"
    return " or ".join(v if isinstance(v, str) else format(v, form) for v in distinct)


def _mean_snrs(scenarios: Sequence[Scenario], hop: str) -> str:
    means = [scenario.mean_snr_db(hop) for scenario in scenarios if hop in scenario.hops]
    return _span(itertools.chain(*means)) if len(set(means)) > 1 else _each(means[0])


def describe(*scenarios: Scenario) -> list[str]:
    """The lines that stand above every table."""

    def span(name: str, form: str = "g") -> str:
        return _span((getattr(scenario, name) for scenario in scenarios), form)

    relaying = f"{span('relaying')} relaying"
    if limits := [each.stall_limit or "none" for each in scenarios if each.relaying == "af"]:
        relaying += f", stall limit {_span(limits, 'd')}"
    overheard = [scenario.secrecy_rate for scenario in scenarios if scenario.eavesdropper]
    secrecy = [f"secrecy rate {_span(overheard)}"] * bool(overheard)
    secrecy += ["no eavesdropper"] * (len(overheard) < len(scenarios))
    ends = {
        "se": "source-eavesdropper",
        "sr": "source-relay",
        "rd": "relay-destination",
        "re": "relay-eavesdropper",
    }
    hops = max((scenario.hops for scenario in scenarios), key=len)
    means = "; ".join(f"{ends[hop]} {_mean_snrs(scenarios, hop)} dB" for hop in hops)
    thresholds = [4**scenario.rate - 1 for scenario in scenarios]
    decibels = _span((10 * math.log10(threshold) for threshold in thresholds), ".2f")
    changed = [
        f"{name} {_span(map(axis_text, values))}"
        for name in _CHANNEL_FIELDS
        if set(values := [getattr(each, name) for each in scenarios]) != {getattr(Scenario, name)}
    ]
    gate = f"SNR {decibels} dB ({_span(thresholds)}), for rate {span('rate')} bit/s/Hz"
    if all(scenario.secrecy_test == "capacity" for scenario in scenarios):
        gate = "none, as the secrecy test compares capacities"
    return [
        f"Scenario   relays {span('relays')}, buffer {span('buffer')}, "
        f"SNR {span('snr_db')} dB, {relaying}",
        f"Mean SNR   {means}",
        f"Threshold  {gate}; {', or '.join(secrecy)}",
        *[f"Channel    {', '.join(changed)}"] * bool(changed),
    ]


def cells(metric: str, estimate: Estimate | None) -> list[str]:
    """A column's value, low and high."""
    if estimate is None:
        return ["-", "-", "-"]

    def number(value: float | None) -> str:
        if value is None:
            return "-"
        usual = ".5f" if value >= 0.01 else ".3e"
        return (
            format(value, _FORMATS.get(metric, usual) if value >= 0.01 else usual).rstrip(".")
            if value
            else "0"
        )

    cells = [number(estimate.value), number(estimate.low), number(estimate.high)]
    if estimate.value == 0 and estimate.high:
        cells[0] = f"<{cells[2]}"
    return cells


def exact_cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return (
        format(estimate.value, "#.7g" if estimate.value >= 0.01 else ".6e")
        if estimate.value
        else "0"
    )


def _grid(results: Sequence[Result], metrics: Sequence[str], headings: Sequence[str]) -> list[str]:
    rows: list[Sequence[str]] = [headings]
    for result in results:
        if result.method == "exact" and not result.trainings:
            rows.append([result.policy, *[exact_cell(getattr(result, name)) for name in metrics]])
            continue
        columns = [cells(metric, getattr(result, metric)) for metric in metrics]
        lines = list(zip([result.policy, "  95% low", "  95% high"], *columns, strict=True))
        rows += lines if result.slots or result.waste else lines[:1]
    return aligned(rows)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


def _notes(results: Sequence[Result], slots: int) -> list[str]:
    """Each note once, with the policies that it is about."""
    about: dict[str, list[str]] = {}
    for result in results:
        notes = list(result.notes)
        if result.replicas:
            unit = "weighted ensemble" if result.method == "rare" else "replica"
            replicas = f"{result.replicas:,} {unit}{'s' * (result.replicas > 1)}"
            notes.insert(0, f"{replicas}, {result.start} start, warm-up of {result.warmup:,} slots")
        if use := result.relay_use:
            halves = np.round(use, 4).reshape(2, -1).tolist()
            notes.append(
                "share of slots per relay: receiving {}; forwarding {}".format(
                    *[_each(tuple(half)) for half in halves]
                )
            )
        if result.rule and (values := result.rule.parameters):
            notes.append(", ".join(f"{name}={axis_text(value)}" for name, value in values.items()))
        if result.distribution:
            means = result.distribution.marginals() @ range(result.scenario.buffer + 1)
            notes.insert(0, f"mean fill {_each(tuple(means.round(4)))} per relay")
        if not result.complete:
            counted = f", with {result.slots:,} of {slots:,} slots counted"
            notes.append("incomplete" + counted * (result.method != "exact"))
        for note in notes:
            about.setdefault(note, []).append(result.policy)
    return [f"{', '.join(policies)}: {note}." for note, policies in about.items()]


def describe_run(options: Options) -> str:
    if options.exact:
        return "exact: the long run of the Markov chain, from empty buffers"
    slots = f"slots {'up to ' * bool(options.precision)}{options.slots:,} for each policy"
    return f"{'rare events, ' * options.rare}{slots}, seed {options.seed}"


def format_table(
    scenario: Scenario, options: Options, results: Sequence[Result], notes: Sequence[str]
) -> str:
    header = [
        *describe(scenario),
        f"Run        {describe_run(options)}",
    ]
    grid = _grid(results, METRICS, HEADINGS)
    if options.details:
        grid += ["", *_grid(results, DETAILS, ("policy", *DETAILS))]
    footer = [*_notes(results, options.slots), *notes]
    if any(" <" in row for row in grid):
        footer.insert(0, "<x: no events were seen, and x is the interval's upper end.")
    return "\n".join([wrapped(header, 11), "", *grid, "", wrapped(footer, 2)]).rstrip()
