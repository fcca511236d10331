"""The file of a run, and the parts that other files share with it. docs/files.md has the layout."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py

from mcrelay.methods.options import Options
from mcrelay.model.metrics import Estimate
from mcrelay.model.rule import Rule
from mcrelay.model.storing import get_model, put_model
from mcrelay.relay.exact.distribution import FillDistribution
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.metrics import usual_metrics
from mcrelay.relay.scenario import Scenario
from mcrelay.results.record import Record, metrics_of
from mcrelay.results.studies import Grid, Result, Results, Study
from mcrelay.storage.folders import folder_of
from mcrelay.storage.formats import (
    LATEST_VERSION,
    RESULTS,
    get_attributes,
    get_members,
    put_array,
    put_attributes,
    stamp,
)

_LATER_OPTIONS = ("stop_below", "auto", "ranking", "paired")


def put_study(file: h5py.File, kind: str, study: Study) -> None:
    stamp(file, kind, study.command)
    notes = "\n".join(study.notes)
    put_attributes(file, {"complete": study.complete, "engine": study.engine, "notes": notes})


def get_study(file: h5py.File, path: Path) -> dict[str, Any]:
    """The fields of a `Study`, but for its results."""
    attributes = {"notes": "", "engine": 0} | get_attributes(file)
    facts = {name: attributes[name] for name in ("command", "engine")}
    return facts | {"notes": tuple(str(attributes["notes"]).splitlines()), "file": path}


def _put_options(file: h5py.File, options: Options) -> None:
    """Those that format 1 lacks are left out unless they are used."""
    values = options.as_dict()
    for name in _LATER_OPTIONS:
        if values[name] == getattr(Options, name):
            del values[name]
    if values.keys() & _LATER_OPTIONS or len(options.targets) > 1:
        file.attrs["format_version"] = LATEST_VERSION
    put_attributes(file.create_group("options"), values)


def put_grid(file: h5py.File, kind: str, grid: Grid) -> None:
    put_study(file, kind, grid)
    resumed_from = None if grid.complete else folder_of(grid.file)
    put_model(file, grid.model, Scenario, metrics_of(grid), resumed_from)
    put_attributes(file.create_group("scenario"), grid.fixed)
    _put_options(file, grid.options)
    put_attributes(file.create_group("hyperparameters"), grid.hyperparameters)


def get_grid(file: h5py.File, path: Path) -> dict[str, Any]:
    """The fields that a run and a sweep read alike."""
    hyperparameters = get_attributes(file["hyperparameters"])
    return get_study(file, path) | {
        "model": get_model(file, Scenario),
        "hyperparameters": hyperparameters,
    }


def metric_names(file: h5py.File) -> list[str]:
    """Those that each result has, with a value or without."""
    if "model" in file:
        return list(file["model/metrics"])
    return usual_metrics(file["options"].attrs.get("details", False))


def estimate_from(value: float, low: float, high: float) -> Estimate | None:
    """A file has NaN for what is missing."""
    if math.isnan(value):
        return None
    return Estimate(value, *[None if math.isnan(end) else end for end in (low, high)])


def put_metrics(group: h5py.Group, result: Record) -> None:
    for name, estimate in result.metrics.items():
        if estimate:
            ends = dataclasses.astuple(estimate)
            put_array(group, f"metrics/{name}", [math.nan if end is None else end for end in ends])


def get_metrics(group: h5py.Group, names: Iterable[str]) -> dict[str, Estimate | None]:
    stored = get_members(group, "metrics").items()
    return dict.fromkeys(names) | {n: estimate_from(*parts[()].tolist()) for n, parts in stored}


def get_arrays(group: h5py.Group, part: str) -> dict[str, Any]:
    return {name: array[()] for name, array in get_members(group, part).items()}


def put_result(group: h5py.Group, result: Record, resumed_from: Path | None = None) -> None:
    put_attributes(group, {**result.facts(), "notes": "\n".join(result.notes)})
    put_metrics(group, result)
    for part in ("counts", "checkpoint"):
        for name, array in getattr(result, part).items():
            put_array(group, f"{part}/{name}", array)
    if result.distribution:
        for name in ("fills", "probabilities", "groups"):
            put_array(group, f"distribution/{name}", getattr(result.distribution, name))
    for index, training in enumerate(result.trainings):
        put_result(group.create_group(f"trainings/{index}"), training)
    if result.relay_use:
        put_array(group, "relay_use", result.relay_use)
    if result.delay_distribution is not None:
        put_array(group, "delay_distribution", result.delay_distribution)
    if result.refined:
        put_result(group.create_group("refined"), result.refined)
    if result.rule:
        result.rule.put(group.create_group("rule"), resumed_from)
    if result.trained:
        result.trained.put(group.create_group("policy"))


def get_result(group: h5py.Group, scenario: Any, point: dict[str, Any]) -> Result:
    known = {each.name for each in dataclasses.fields(Result)}  # a user may have added others
    facts = {name: value for name, value in get_attributes(group).items() if name in known}
    facts["policy"] = group.attrs["policy"]  # text, even if it reads "none"
    facts["notes"] = tuple(facts["notes"].splitlines())
    if parts := get_arrays(group, "distribution"):
        parts["groups"] = tuple(parts["groups"].tolist())
        facts["distribution"] = FillDistribution(**parts, buffer=scenario.buffer)
    if "delay_distribution" in group:
        facts["delay_distribution"] = group["delay_distribution"][()]
    if "refined" in group:
        facts["refined"] = get_result(group["refined"], scenario, point)
    trainings = [group[f"trainings/{n}"] for n in range(len(get_members(group, "trainings")))]
    return Result(
        **facts,
        scenario=scenario,
        point=point,
        metrics=get_metrics(group, metric_names(group.file)),
        trainings=tuple(get_result(training, scenario, point) for training in trainings),
        relay_use=tuple(group["relay_use"][()].tolist()) if "relay_use" in group else None,
        rule=Rule.get(group["rule"]) if "rule" in group else None,
        counts=get_arrays(group, "counts"),
        checkpoint=get_arrays(group, "checkpoint"),
        trained=Policy.get(group["policy"]) if "policy" in group else None,
    )


def put_run(file: h5py.File, run: Results) -> None:
    put_grid(file, RESULTS, run)
    for index, result in enumerate(run):
        resumed_from = folder_of(run.file) if run.awaits_ranking or not result.complete else None
        put_result(file.create_group(f"results/{index}"), result, resumed_from)


def get_run(file: h5py.File, path: Path) -> Results:
    shared, options = get_grid(file, path), Options(**get_attributes(file["options"]))
    scenario = shared["model"](**get_attributes(file["scenario"]))
    groups = [file[f"results/{index}"] for index in range(len(file["results"]))]
    run = Results(
        **shared,
        fixed=scenario.as_dict(),
        options=options,
        results=[get_result(group, scenario, {}) for group in groups],
        awaits_trace=options.trace and not file.attrs["complete"],
    )
    run.awaits_ranking = run.is_ranked and not file.attrs["complete"]
    return run
