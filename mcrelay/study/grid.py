"""The results of a sweep: one for each policy at each point of a grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.methods.options import ENGINE, Options
from mcrelay.model.rule import Rule
from mcrelay.relay.learners.policy import Policy
from mcrelay.result import DETAILS, METRICS, PARTS, Result, Tabular
from mcrelay.settings import Choice, checked
from mcrelay.storage.folders import short_name
from mcrelay.study.axes import Axes, axis_name, axis_text
from mcrelay.study.sweep_table import format_sweep


@dataclass(eq=False)
class Sweep(Tabular):
    """Iterate it for every `Result`, or use `at` and `array`."""

    policies: tuple[str, ...]
    axes: Axes
    """The values of each varied setting."""
    fixed: dict[str, Any]
    """The other fields of the scenario."""
    options: Options
    exact: bool
    """Whether points are solved wherever they can be."""
    results: list[Result]
    """Row-major over `shape`."""
    given: dict[str, Policy | Rule] = field(default_factory=dict, repr=False)
    """The policies that came trained, and the rules."""
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    command: str = ""
    file: Path | None = None
    engine: int = ENGINE

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of policies, then each axis's length."""
        return len(self.policies), *map(len, self.axes.values())

    @property
    def complete(self) -> bool:
        """Whether nothing is left for `resume` to do."""
        return all(result.complete for result in self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    @overload
    def __getitem__(self, key: int) -> Result: ...

    @overload
    def __getitem__(self, key: str) -> Self: ...

    def __getitem__(self, key: int | str) -> Result | Self:
        """A result by its position, or by a policy's name the sweep of that policy alone."""
        if not isinstance(key, str):
            return self.results[key]
        key = self.policies[self._position(key)]
        points = len(self) // len(self.policies)
        first = self._position(key) * points
        given = {label: policy for label, policy in self.given.items() if label == key}
        results = self.results[first : first + points]
        return replace(self, policies=(key,), results=results, given=given)

    def __str__(self) -> str:
        return format_sweep(self.axes, self.options, self.results, self.notes)

    def _position(self, policy: str) -> int:
        policy = policy if policy in self.policies else short_name(policy)
        if policy not in self.policies:
            raise InputError(f"this sweep has no policy {policy!r}: {', '.join(self.policies)}")
        return self.policies.index(policy)

    def at(self, policy: str, **point: Any) -> Result:
        """One policy's result at one point, as in `at("max-link", snr_db=30)`."""
        point = {n if n in self.axes else axis_name(n): value for n, value in point.items()}
        if point.keys() != self.axes.keys():
            raise InputError(f"a point needs a value for each of {', '.join(self.axes)}")
        place = [self._position(policy)]
        for name, values in self.axes.items():
            texts, text = [axis_text(value) for value in values], axis_text(point[name])
            if text not in texts:
                raise InputError(f"this sweep has no {name} of {text}: {', '.join(texts)}")
            place.append(texts.index(text))
        return self.results[int(np.ravel_multi_index(place, self.shape))]

    def array(
        self, metric: str, policy: str | None = None, part: str = "value"
    ) -> NDArray[np.float64]:
        """A metric's `value`, `low` or `high` over the grid, with NaN where it is missing.

        With no `policy`, the first axis runs over `policies`.
        """
        metric = checked("metric", metric, Choice(METRICS + DETAILS))
        part = checked("part", part, Choice(PARTS))
        numbers = [getattr(getattr(result, metric), part, math.nan) for result in self.results]
        grid = np.array(numbers, float).reshape(self.shape)
        return grid if policy is None else grid[self._position(policy)]

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return {
            "file": self.file and str(self.file),
            "complete": self.complete,
            "notes": list(self.notes),
            "axes": {name: list(values) for name, values in self.axes.items()},
            "results": [result.as_dict() for result in self.results],
        }
