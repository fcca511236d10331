"""Results as an xarray `Dataset`: the policies first, then a dimension for each axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcrelay.errors import optional
from mcrelay.results.axes import Axes, Tied
from mcrelay.results.record import Record, metrics_of
from mcrelay.results.tidy import coordinates, estimate_columns, exported_name, outcome, relay_shares
from mcrelay.settings import as_word


def _plain(values: Sequence[Any]) -> list[Any]:
    """Numbers if they all are, or else words, so that netCDF can hold them."""
    are_numbers = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    return list(values) if are_numbers else list(map(as_word, values))


def to_dataset(results: Sequence[Record], axes: Axes, tied: Tied) -> Any:
    """`results` are in row-major order. `tied` has the settings that follow each axis."""
    xarray = optional("xarray", "plot")
    measured, shares = estimate_columns(results), relay_shares(results)

    def named(setting: str) -> str:
        return exported_name(setting, [*measured, *shares, "relay", "slots"])

    lengths = [len(values) for values in axes.values()]
    dimensions = ["policy", *map(named, axes)]

    def on_grid(values: Sequence[Any], kind: type, *inner: str) -> Any:
        array: Any = np.array(values, kind)
        return xarray.Variable([*dimensions, *inner], array.reshape(-1, *lengths, *array.shape[1:]))

    arrays = {name: on_grid(column, float) for name, column in measured.items()}
    for name, metric in metrics_of(results).items():
        described = {"long_name": metric.label, "units": metric.unit}
        arrays[name].attrs = {key: text for key, text in described.items() if text}
    arrays |= {name: on_grid(rows, float, "relay") for name, rows in shares.items()}
    outcomes = list(map(outcome, results))
    for name in ("slots", "settled"):
        arrays[name] = on_grid([each[name] for each in outcomes], float)
    for name in ("method", "stop"):
        arrays[name] = on_grid([each[name] or "" for each in outcomes], str)

    labels: dict[str, Any] = {"policy": [each.policy for each in results[:: math.prod(lengths)]]}
    for leader, values in axes.items():
        for name, own in {leader: values, **tied.get(leader, {})}.items():
            labels[named(name)] = (named(leader), _plain(own))
    for name in dict.fromkeys(name for result in results for name in result.parameters):
        if named(name) not in labels:
            arrays[named(name)] = on_grid([each.parameters.get(name) for each in results], float)
    settings = coordinates(results[0]) | {"seed": results[0].seed}
    fixed = {name: _plain([v])[0] for name, v in settings.items() if named(name) not in labels}
    return xarray.Dataset(arrays, labels, fixed)
