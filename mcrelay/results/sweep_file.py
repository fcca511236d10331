"""A sweep's file: an array over the grid for each quantity. docs/files.md gives the layout."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcrelay.methods.options import Options
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.metrics import COUNTS
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import Axes, points, varied
from mcrelay.results.files import (
    estimate_from,
    get_arrays,
    get_grid,
    get_result,
    metric_names,
    put_grid,
    put_result,
)
from mcrelay.results.pairing import GROUPS
from mcrelay.results.record import OBJECTIVE, PARTS, metrics_of
from mcrelay.results.studies import Result, Sweep
from mcrelay.results.ties import LABEL
from mcrelay.settings import as_word, is_text, read_value
from mcrelay.storage.folders import folder_of
from mcrelay.storage.formats import (
    LATEST_VERSION,
    SWEEP,
    get_attributes,
    get_members,
    put_array,
    put_attributes,
)

_NUMBERS, _WORDS = ("slots", "replicas", "warmup", "settled"), ("method", "stop", "start")
_ABSENT = -1


def _texts(texts: Sequence[str]) -> Any:
    """Of fixed width, which HDF5 can checksum and compress."""
    array = np.array([text.encode(errors="backslashreplace") for text in texts])
    return array.astype(h5py.string_dtype(length=array.itemsize))


def _columns(results: Sequence[Result]) -> dict[str, Any]:
    columns: dict[str, Any] = {"notes": _texts(["\n".join(result.notes) for result in results])}
    for name in _WORDS:
        columns[name] = _texts([getattr(result, name) or "" for result in results])
    for name in _NUMBERS:
        values = (getattr(result, name) for result in results)
        columns[name] = np.array(
            [_ABSENT if value is None else value for value in values], np.int64
        )
    for name in (*metrics_of(results), OBJECTIVE):
        for part in PARTS:
            numbers = [getattr(result.metrics.get(name), part, None) for result in results]
            columns[f"metrics/{name}/{part}"] = np.array(numbers, float)
    usual = COUNTS if isinstance(results[0].scenario, Scenario) else ()
    # A float holds every count up to 9e15, and a rare run's rates.
    for name in dict.fromkeys([*usual, *(name for each in results for name in each.counts)]):
        totals = [r.counts[name].sum() if name in r.counts else math.nan for r in results]
        columns[f"counts/{name}"] = np.array(totals, float)
    return columns


def _put_axes(group: h5py.Group, axes: Axes) -> None:
    for name, values in axes.items():
        is_numeric = all(type(value) in (int, float) for value in values)
        put_array(group, name, values if is_numeric else _texts([*map(as_word, values)]))


def _put_groups(file: h5py.File, sweep: Sweep) -> None:
    missing = np.full(GROUPS, math.nan)
    for name in dict.fromkeys(name for result in sweep for name in result.group_counts):
        rows = np.array([result.group_counts.get(name, missing) for result in sweep])
        put_array(file, f"groups/{name}", rows.reshape(*sweep.shape, GROUPS))


def put_sweep(file: h5py.File, sweep: Sweep) -> None:
    put_grid(file, SWEEP, sweep)
    put_attributes(file, {"axes": " ".join(["policy", *sweep.axes])})
    put_attributes(file["options"], {"exact": sweep.exact})
    put_array(file, "axes/policy", _texts(sweep.policies))
    _put_axes(file["axes"], sweep.axes)
    for name, followers in sweep.tied.items():
        file.attrs["format_version"] = LATEST_VERSION
        _put_axes(file.create_group(f"tied/{name}", track_order=True), followers)
    scales = {name: file["axes"][name] for name in ("policy", *sweep.axes)}
    for name, scale in scales.items():
        scale.make_scale(name)
    for name, column in _columns(sweep.results).items():
        put_array(file, f"grid/{name}", column.reshape(sweep.shape), compress=name == "notes")
        for dimension, scale in zip(file["grid"][name].dims, scales.values(), strict=True):
            dimension.attach_scale(scale)
    _put_groups(file, sweep)
    resumed_from = None if sweep.complete else folder_of(sweep.file)
    for label, policy in sweep.given.items():
        if isinstance(policy, Rule):
            policy.put(file.create_group(f"rules/{sweep.policies.index(label)}"), resumed_from)
        else:
            policy.put(file.create_group(f"given/{sweep.policies.index(label)}"))
    for index, result in enumerate(sweep):
        if result.policy in sweep.given:
            result = dataclasses.replace(result, trained=None, rule=None)
        if result.trained or result.trainings or result.checkpoint or result.relay_use:
            put_result(file.create_group(f"points/{index}"), result)


def _facts(row: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The inverse of `_columns`, for one result."""
    facts: dict[str, Any] = {name: row[name].decode() or None for name in _WORDS}
    facts |= {name: None if row[name] == _ABSENT else row[name] for name in _NUMBERS}
    facts["settled"] = None if facts["settled"] is None else bool(facts["settled"])
    facts["notes"] = tuple(row["notes"].decode().splitlines())
    facts["metrics"] = {}
    for name in (*names, OBJECTIVE):
        estimate = estimate_from(*[row.get(f"metrics/{name}/{part}", math.nan) for part in PARTS])
        if estimate or name != OBJECTIVE:
            facts["metrics"][name] = estimate
    facts["counts"] = {}
    for name, total in row.items():
        if name.startswith("counts/") and not math.isnan(total):
            kind = np.int64 if total.is_integer() and facts["method"] != "rare" else float
            facts["counts"][name.removeprefix("counts/")] = np.array([total], kind)
    return facts


def _axis(group: h5py.Group, name: str, model: Any) -> tuple[Any, ...]:
    values = [x.decode() if isinstance(x, bytes) else x for x in group[name][()].tolist()]
    if not (is_text(model, name) if name in model.names() else name in ("policy", LABEL)):
        values = [read_value(value) if isinstance(value, str) else value for value in values]
    return tuple(model.clean(name, x) if name in model.names() else x for x in values)


def get_sweep(file: h5py.File, path: Path) -> Sweep:
    shared, options = get_grid(file, path), get_attributes(file["options"])
    model, exact, metrics = shared["model"], options.pop("exact"), metric_names(file)
    axes = {name: _axis(file["axes"], name, model) for name in file.attrs["axes"].split()}
    tied = {
        leader: {name: _axis(group, name, model) for name in group}
        for leader, group in get_members(file, "tied").items()
    }
    policies, stored = axes.pop("policy"), model.defaults() | get_attributes(file["scenario"])
    swept = varied(axes, tied)
    fixed = {name: model.clean(name, stored[name]) for name in stored if name not in swept}
    readers: dict[str, Any] = {"given": Policy.get, "rules": Rule.get}
    given = {
        policies[int(index)]: get(group)
        for kind, get in readers.items()
        for index, group in get_members(file, kind).items()
    }
    names: list[str] = []
    file["grid"].visit(names.append)
    nodes = {name: file["grid"][name] for name in names}
    columns = {n: x[()].ravel().tolist() for n, x in nodes.items() if isinstance(x, h5py.Dataset)}
    groups, grid = get_members(file, "points"), points(model, axes, tied, fixed)
    grouped = {name: each.reshape(-1, GROUPS) for name, each in get_arrays(file, "groups").items()}
    results = []
    for index, values in enumerate(zip(*columns.values(), strict=True)):
        label, (point, scenario) = policies[index // len(grid)], grid[index % len(grid)]
        if group := groups.get(str(index)):
            result = get_result(group, scenario, point)
        else:
            facts = _facts(dict(zip(columns, values, strict=True)), metrics)
            result = Result(
                policy=label, scenario=scenario, seed=options["seed"], point=point, **facts
            )
        if own := {n: each[index] for n, each in grouped.items() if not np.isnan(each[index, 0])}:
            result = dataclasses.replace(result, group_counts=own)
        if isinstance(policy := given.get(label), Rule):
            result = dataclasses.replace(result, rule=policy.given(point))
        if isinstance(policy, Policy):
            result = dataclasses.replace(result, trained=policy.at(scenario))
        results.append(result)
    if len(results) != len(policies) * len(grid):
        raise ValueError("its arrays do not match its axes")
    shared |= {"axes": axes, "fixed": fixed, "options": Options(**options), "results": results}
    return Sweep(**shared, tied=tied, exact=exact, given=given)
