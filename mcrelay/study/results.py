"""The results of a run, and their file. docs/files.md gives the layout."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

import h5py

from mcrelay.methods.options import ENGINE, Options
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.scenario import Scenario
from mcrelay.result import DETAILS, METRICS, Estimate, FillDistribution, Result, Tabular
from mcrelay.storage.folders import folder_of, short_name
from mcrelay.storage.formats import (
    RESULTS,
    get_attributes,
    get_members,
    put_array,
    put_attributes,
    stamp,
)
from mcrelay.study.table import format_table

Each = TypeVar("Each")


class ByPolicy(Generic[Each]):
    """Results with a `policy` each. Iterate them, or index them by position or by that name."""

    results: list[Each]

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Each]:
        return iter(self.results)

    def __getitem__(self, key: int | str) -> Each:
        if isinstance(key, str):
            named = {attrgetter("policy")(result): result for result in self.results}
            return named[key if key in named else short_name(key)]
        return self.results[key]


@dataclass(eq=False)
class Results(Tabular, ByPolicy[Result]):
    """One `Result` a policy. Index it by position or by the policy's name."""

    scenario: Scenario
    options: Options
    results: list[Result]
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    """Those that replace the learners' defaults."""
    notes: tuple[str, ...] = ()
    command: str = ""
    file: Path | None = None
    complete: bool = False
    engine: int = ENGINE

    def __str__(self) -> str:
        return format_table(self.scenario, self.options, self.results, self.notes)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return {
            "file": self.file and str(self.file),
            "complete": self.complete,
            "notes": list(self.notes),
            "results": [result.as_dict() for result in self.results],
        }

    def put(self, file: h5py.File) -> None:
        stamp(file, RESULTS, self.command)
        notes = "\n".join(self.notes)
        put_attributes(file, {"complete": self.complete, "engine": self.engine, "notes": notes})
        put_attributes(file.create_group("scenario"), self.scenario.as_dict())
        put_attributes(file.create_group("options"), self.options.as_dict())
        put_attributes(file.create_group("hyperparameters"), self.hyperparameters)
        for index, result in enumerate(self.results):
            resumed_from = None if result.complete else folder_of(self.file)
            put_result(file.create_group(f"results/{index}"), result, resumed_from)


def put_estimates(group: h5py.Group, result: object, names: Iterable[str]) -> None:
    for name in names:
        if estimate := getattr(result, name):
            ends = dataclasses.astuple(estimate)
            put_array(group, f"metrics/{name}", [math.nan if end is None else end for end in ends])


def get_estimates(group: h5py.Group) -> dict[str, Any]:
    stored = {name: parts[()].tolist() for name, parts in get_members(group, "metrics").items()}
    return {
        name: Estimate(value, *[None if math.isnan(end) else end for end in ends])
        for name, (value, *ends) in stored.items()
    }


def put_result(group: h5py.Group, result: Result, resumed_from: Path | None = None) -> None:
    put_attributes(group, {**result.facts(), "notes": "\n".join(result.notes)})
    put_estimates(group, result, (*METRICS, *DETAILS, "objective"))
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
    if result.rule:
        result.rule.put(group.create_group("rule"), resumed_from)
    if result.trained:
        result.trained.put(group.create_group("policy"))


def get_result(group: h5py.Group, scenario: Scenario, point: dict[str, Any]) -> Result:
    def arrays(part: str) -> dict[str, Any]:
        return {name: array[()] for name, array in get_members(group, part).items()}

    known = {each.name for each in dataclasses.fields(Result)}  # a user may have added others
    facts = {name: value for name, value in get_attributes(group).items() if name in known}
    facts["policy"] = group.attrs["policy"]  # text, even if it reads "none"
    facts["notes"] = tuple(facts["notes"].splitlines())
    facts |= get_estimates(group)
    if parts := arrays("distribution"):
        parts["groups"] = tuple(parts["groups"].tolist())
        facts["distribution"] = FillDistribution(**parts, buffer=scenario.buffer)
    trainings = [
        group[f"trainings/{index}"] for index in range(len(get_members(group, "trainings")))
    ]
    return Result(
        **facts,
        scenario=scenario,
        point=point,
        trainings=tuple(get_result(training, scenario, point) for training in trainings),
        relay_use=tuple(group["relay_use"][()].tolist()) if "relay_use" in group else None,
        rule=Rule.get(group["rule"]) if "rule" in group else None,
        counts=arrays("counts"),
        checkpoint=arrays("checkpoint"),
        trained=Policy.get(group["policy"]) if "policy" in group else None,
    )


def get_results(file: h5py.File, path: str | os.PathLike[str]) -> Results:
    scenario, attributes = Scenario(**get_attributes(file["scenario"])), get_attributes(file)
    groups = [file[f"results/{index}"] for index in range(len(file["results"]))]
    return Results(
        scenario=scenario,
        options=Options(**get_attributes(file["options"])),
        results=[get_result(group, scenario, {}) for group in groups],
        hyperparameters=get_attributes(file["hyperparameters"]),
        notes=tuple(attributes["notes"].splitlines()),
        command=attributes["command"],
        file=Path(path),
        complete=attributes["complete"],
        engine=attributes["engine"],
    )
