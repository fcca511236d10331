"""Results as users hold them: one, those of a run, and those of a sweep."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, optional
from mcrelay.methods.options import ENGINE, Options
from mcrelay.model.model import Model
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import Axes, Tied, describe_axes, match_name, varied
from mcrelay.results.dataset import to_dataset
from mcrelay.results.notebook import ranking_html, to_html
from mcrelay.results.ranking import Rank, rank
from mcrelay.results.record import PARTS, Record, metrics_of
from mcrelay.results.table import format_table
from mcrelay.results.tidy import measured_columns, tidy_rows
from mcrelay.results.wording import describe, describe_aim
from mcrelay.settings import Choice, as_word, checked
from mcrelay.storage.folders import short_name


class Tabular:
    """One result or several, as a table with a row a result."""

    def to_pandas(self) -> Any:
        """A DataFrame with the CSV's columns, and NaN for a missing metric."""
        results = results_of(self)
        frame = optional("pandas", "plot").DataFrame(tidy_rows(results))
        floats = dict.fromkeys(measured_columns(results), float)
        return frame.astype({**floats, "slots": "Int64", "settled": "boolean"})

    def to_xarray(self) -> Any:
        """A labelled Dataset, with a dimension for the policies and one for each axis."""
        return to_dataset(results_of(self), getattr(self, "axes", {}), getattr(self, "tied", {}))

    def _repr_html_(self) -> str:
        return to_html(results_of(self))


class Result(Record, Tabular):
    """What is known of one policy in one model. Each metric is an attribute."""


def results_of(source: Any) -> list[Result]:
    """Every result in a `Result`, a run, a sweep, or a list of those."""
    if isinstance(source, Result):
        return [source]
    parts = list(source) if isinstance(source, Iterable) else []
    if not parts or not all(isinstance(part, Tabular) for part in parts):
        raise InputError(f"this needs results, such as a run or a sweep, and got {source!r:.60}")
    return [result for part in parts for result in results_of(part)]


@dataclass(eq=False, kw_only=True)
class Study:
    """Whatever the runner fills in. Iterate it, or index it by position or by a policy's name."""

    results: list[Any]
    axes: Axes = field(default_factory=dict)
    """The values of each varied setting. A run has none."""
    tied: Tied = field(default_factory=dict)
    """For an axis, the settings that move with it."""
    notes: tuple[str, ...] = ()
    command: str = ""
    file: Path | None = None
    engine: int = ENGINE
    awaits_trace: bool = False
    """Whether the rows of a trace have yet to be moved into the file."""
    awaits_ranking: bool = False

    @property
    def complete(self) -> bool:
        """Whether nothing is left for `resume` to do."""
        is_waiting = self.awaits_trace or self.awaits_ranking
        return all(result.complete for result in self.results) and not is_waiting

    @property
    def policies(self) -> tuple[str, ...]:
        points = math.prod(map(len, self.axes.values()))
        return tuple(result.policy for result in self.results[::points])

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __getitem__(self, key: int | str) -> Any:
        if isinstance(key, str):
            named = {result.policy: result for result in self.results}
            return named[key if key in named else short_name(key)]
        return self.results[key]

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        plain: dict[str, Any] = {"file": self.file and str(self.file), "complete": self.complete}
        plain["notes"] = list(self.notes)
        if self.axes:
            plain["axes"] = {name: list(values) for name, values in self.axes.items()}
        if self.tied:
            plain["tied"] = self.tied
        return plain | {"results": [result.as_dict() for result in self.results]}


@dataclass(eq=False, kw_only=True)
class Grid(Study, Tabular):
    """A `Result` for each policy at each point, in row-major order. A run has one point."""

    model: type[Model]
    fixed: dict[str, Any]
    """The model's settings that do not vary."""
    options: Options
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    """Those that replace the learners' defaults, and the rules'."""

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __str__(self) -> str:
        possible, options = [each for each in self if each.stop != "impossible"], self.options
        header, slots = describe(*dict.fromkeys(each.scenario for each in possible)), options.slots
        if self.axes:
            header.append(f"Grid       {describe_axes(self.axes, self.tied)}")
        if options.auto:
            run, slots = f"{describe_aim(options)}, each by the cheapest method", 0
            run += f"; seed {options.seed}"
        elif all(each.method == "exact" for each in possible):
            start = "empty buffers" if issubclass(self.model, Scenario) else "the model's start"
            run, slots = f"exact: the long run of the Markov chain, from {start}", 0
        else:
            run = "rare events, slots" if options.rare else "slots"
            run += f" up to {slots:,}" if options.precision else f" {slots:,}"
            run += f" for each policy, seed {options.seed}"
        header.append(f"Run        {run}")
        return format_table(header, self.results, self.notes, slots, self.ranking)

    @property
    def ranking(self) -> tuple[Rank, ...]:
        """A finished run's policies by their cost, best first. Empty if there is no ranking."""
        return ()


class Results(Grid):
    """One `Result` a policy. Index it by position or by the policy's name."""

    @property
    def scenario(self) -> Any:
        return self.results[0].scenario

    @property
    def is_ranked(self) -> bool:
        return self.options.ranking and len(self) > 1 and self.scenario.cost is not None

    @property
    def ranking(self) -> tuple[Rank, ...]:
        return rank(self.results, self.scenario.cost) if self.is_ranked and self.complete else ()

    def as_dict(self) -> dict[str, Any]:
        ranks = [each.as_dict() for each in self.ranking]
        return super().as_dict() | ({"ranking": ranks} if ranks else {})

    def _repr_html_(self) -> str:
        return super()._repr_html_() + ranking_html(self.ranking)


@dataclass(eq=False, kw_only=True)
class Sweep(Grid):
    """A `Result` for each policy at each point. Iterate it, or use `at` and `array`."""

    exact: bool
    """Whether points are solved wherever they can be."""
    given: dict[str, Policy | Rule] = field(default_factory=dict, repr=False)
    """The policies that came trained, and the rules."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of policies, then each axis's length."""
        return len(self.policies), *map(len, self.axes.values())

    def __getitem__(self, key: int | str) -> Any:
        """A result by its position, or by a policy's name the sweep of that policy alone."""
        if not isinstance(key, str):
            return self.results[key]
        position, points = self._position(key), math.prod(self.shape[1:])
        given = {
            label: self.given[label] for label in self.given.keys() & {self.policies[position]}
        }
        results = self.results[position * points : (position + 1) * points]
        return replace(self, results=results, given=given)

    def _position(self, policy: str) -> int:
        policy = policy if policy in self.policies else short_name(policy)
        if policy not in self.policies:
            raise InputError(f"this sweep has no policy {policy!r}: {', '.join(self.policies)}")
        return self.policies.index(policy)

    def _places(self, values: dict[str, Any]) -> dict[str, int]:
        """For each axis that these settings name or move with, the place that has their values."""
        places, names = {}, varied(self.axes, self.tied)
        values = {match_name(name, names): value for name, value in values.items()}
        for axis, own in self.axes.items():
            columns = varied({axis: own}, self.tied)
            if not (asked := {n: as_word(values.pop(n)) for n in columns if n in values}):
                continue
            rows = [{n: as_word(columns[n][place]) for n in asked} for place in range(len(own))]
            if rows.count(asked) != 1:
                wanted = " and ".join(f"{name} of {text}" for name, text in asked.items())
                known = ", ".join(" with ".join(row.values()) for row in rows)
                how_many = "more than one" if asked in rows else "no"
                raise InputError(f"this sweep has {how_many} {wanted}: {known}")
            places[axis] = rows.index(asked)
        for name in values:
            raise InputError(f"this sweep has no axis {name}: {', '.join(self.axes)}")
        return places

    def at(self, policy: str | None = None, **point: Any) -> Result:
        """One policy's result at one point, as in `at("max-link", snr_db=30)`."""
        if (places := self._places(point)).keys() != self.axes.keys():
            raise InputError(f"a point needs a value for each of {', '.join(self.axes)}")
        row = 0 if policy is None and len(self.policies) == 1 else self._position(str(policy))
        return self.results[int(np.ravel_multi_index([row, *places.values()], self.shape))]

    def where(self, **values: Any) -> Self:
        """The sweep with some axes held at one value, as in `where(label="near")`."""
        places = self._places(values)
        axes = {name: self.axes[name] for name in self.axes if name not in places}
        tied = {name: self.tied[name] for name in self.tied if name in axes}
        indices = np.arange(len(self)).reshape(self.shape)
        kept = indices[:, *[places.get(name, slice(None)) for name in self.axes]].ravel()
        names, results = varied(axes, tied), [self.results[index] for index in kept]
        results = [replace(each, point={n: each.point[n] for n in names}) for each in results]
        return replace(self, results=results, axes=axes, tied=tied)

    def array(
        self, metric: str, policy: str | None = None, part: str = "value"
    ) -> NDArray[np.float64]:
        """A metric's `value`, `low` or `high` over the grid, with NaN where it is missing.

        With no `policy`, the first axis runs over `policies`.
        """
        metric = checked("metric", metric, Choice((*{**metrics_of(self), **self.model.metrics},)))
        part = checked("part", part, Choice(PARTS))
        numbers = [getattr(result.metrics.get(metric), part, math.nan) for result in self.results]
        grid = np.array(numbers, float).reshape(self.shape)
        return grid if policy is None else grid[self._position(policy)]
