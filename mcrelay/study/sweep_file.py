"""A sweep's file: an array over the grid for each quantity. docs/files.md gives the layout."""

import dataclasses
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcrelay.methods.options import Options
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.scenario import Scenario
from mcrelay.result import COUNTS, DETAILS, METRICS, PARTS, Estimate, Result
from mcrelay.settings import read_value
from mcrelay.storage.folders import folder_of
from mcrelay.storage.formats import (
    SWEEP,
    get_attributes,
    get_members,
    put_array,
    put_attributes,
    stamp,
)
from mcrelay.study.axes import axis_text
from mcrelay.study.grid import Sweep
from mcrelay.study.results import get_result, put_result
from mcrelay.study.sweep_request import points

_ESTIMATES = (*METRICS, *DETAILS, "objective")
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
    for name in _ESTIMATES:
        estimates = [getattr(result, name) for result in results]
        for part in PARTS if name not in DETAILS or any(estimates) else ():
            numbers = [getattr(estimate, part, None) for estimate in estimates]
            columns[f"metrics/{name}/{part}"] = np.array(numbers, float)
    for name in COUNTS:  # a float holds every count up to 9e15, and a rare run's rates
        totals = [r.counts[name].sum() if name in r.counts else math.nan for r in results]
        columns[f"counts/{name}"] = np.array(totals, float)
    return columns


def put_sweep(file: h5py.File, sweep: Sweep) -> None:
    stamp(file, SWEEP, sweep.command)
    facts = {"complete": sweep.complete, "engine": sweep.engine, "notes": "\n".join(sweep.notes)}
    put_attributes(file, facts | {"axes": " ".join(["policy", *sweep.axes])})
    put_attributes(file.create_group("scenario"), sweep.fixed)
    put_attributes(file.create_group("options"), sweep.options.as_dict() | {"exact": sweep.exact})
    put_attributes(file.create_group("hyperparameters"), sweep.hyperparameters)
    put_array(file, "axes/policy", _texts(sweep.policies))
    for name, values in sweep.axes.items():
        is_numeric = all(type(value) in (int, float) for value in values)
        put_array(file, f"axes/{name}", values if is_numeric else _texts([*map(axis_text, values)]))
    scales = {name: file["axes"][name] for name in ("policy", *sweep.axes)}
    for name, scale in scales.items():
        scale.make_scale(name)
    for name, column in _columns(sweep.results).items():
        put_array(file, f"grid/{name}", column.reshape(sweep.shape), compress=name == "notes")
        for dimension, scale in zip(file["grid"][name].dims, scales.values(), strict=True):
            dimension.attach_scale(scale)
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


def _facts(row: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `_columns`, for one result."""
    facts: dict[str, Any] = {name: row[name].decode() or None for name in _WORDS}
    facts |= {name: None if row[name] == _ABSENT else row[name] for name in _NUMBERS}
    facts["settled"] = None if facts["settled"] is None else bool(facts["settled"])
    facts["notes"] = tuple(row["notes"].decode().splitlines())
    for name in _ESTIMATES:
        value, *ends = (row.get(f"metrics/{name}/{part}", math.nan) for part in PARTS)
        if not math.isnan(value):
            facts[name] = Estimate(value, *[None if math.isnan(end) else end for end in ends])
    kind = float if facts["method"] == "rare" else np.int64
    totals = {name: row[f"counts/{name}"] for name in COUNTS}
    facts["counts"] = {name: np.array([n], kind) for name, n in totals.items() if not math.isnan(n)}
    return facts


def get_sweep(file: h5py.File, path: str | os.PathLike[str]) -> Sweep:
    def axis(name: str) -> list[Any]:
        values = file["axes"][name][()].tolist()
        return [value.decode() if isinstance(value, bytes) else value for value in values]

    attributes, options = get_attributes(file), get_attributes(file["options"])
    policies, exact = tuple(axis("policy")), options.pop("exact")
    axes = {
        name: tuple(read_value(value) if isinstance(value, str) else value for value in axis(name))
        for name in attributes["axes"].split()[1:]
    }
    axes |= {
        n: tuple(Scenario.clean(n, v) for v in axes[n]) for n in axes.keys() & Scenario.names()
    }
    stored = Scenario.defaults() | get_attributes(file["scenario"])
    fixed = {name: Scenario.clean(name, stored[name]) for name in stored if name not in axes}
    readers: dict[str, Any] = {"given": Policy.get, "rules": Rule.get}
    given = {
        policies[int(index)]: get(group)
        for kind, get in readers.items()
        for index, group in get_members(file, kind).items()
    }
    names: list[str] = []
    file["grid"].visititems(lambda n, node: names.extend([n] * isinstance(node, h5py.Dataset)))
    columns = {name: file["grid"][name][()].ravel().tolist() for name in names}
    groups, grid = get_members(file, "points"), points(axes, fixed)
    results = []
    for index, values in enumerate(zip(*columns.values(), strict=True)):
        label, (point, scenario) = policies[index // len(grid)], grid[index % len(grid)]
        if group := groups.get(str(index)):
            result = get_result(group, scenario, point)
        else:
            facts = _facts(dict(zip(columns, values, strict=True)))
            result = Result(
                policy=label, scenario=scenario, seed=options["seed"], point=point, **facts
            )
        if isinstance(policy := given.get(label), Rule):
            result = dataclasses.replace(result, rule=policy.given(point))
        results.append(
            dataclasses.replace(result, trained=policy) if isinstance(policy, Policy) else result
        )
    if len(results) != len(policies) * len(grid):
        raise ValueError("its arrays do not match its axes")
    return Sweep(
        policies=policies,
        axes=axes,
        fixed=fixed,
        options=Options(**options),
        exact=exact,
        results=results,
        given=given,
        hyperparameters=get_attributes(file["hyperparameters"]),
        notes=tuple(attributes["notes"].splitlines()),
        command=attributes["command"],
        file=Path(path),
        engine=attributes["engine"],
    )
