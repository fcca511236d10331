"""Results as MATLAB arrays: a dimension for each axis, and the policies last."""

import io
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError
from mcrelay.results.axes import Tied
from mcrelay.results.record import Record
from mcrelay.results.tidy import (
    coordinates,
    estimate_columns,
    exported_name,
    outcome,
    relay_shares,
    varying,
)

_LIMITS = ("stall_limit",)
"""Where `none` means infinity. For any other setting it means unset."""


def _plain(name: str) -> str:
    """MATLAB's names are ASCII and begin with a letter, which a user's need not."""
    return re.sub(r"^_|[^\x00-\x7f]", lambda odd: f"u{ord(odd[0]):x}", name)


def _identifier(setting: str, measured: Collection[str] = ()) -> str:
    return _plain(exported_name(setting, measured))


def _value(name: str, setting: Any) -> Any:
    """Numbers become doubles, as MATLAB rounds whatever meets an integer."""
    if setting is None:
        return math.inf if name in _LIMITS else math.nan
    return setting if isinstance(setting, str | bool) else np.array(setting, float)


def _cells(values: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def _axis(name: str, settings: Sequence[Any]) -> NDArray[Any]:
    values = [_value(name, setting) for setting in settings]
    is_plain = not any(isinstance(setting, str | tuple) for setting in settings)
    return (np.array(values) if is_plain else _cells(values)).reshape(-1, 1)


def _variables(results: Sequence[Record], tied: Tied) -> dict[str, Any]:
    settings = list(map(coordinates, results))
    followers = {name: values for each in tied.values() for name, values in each.items()}
    names = [
        n for n in dict.fromkeys([*results[0].point, *varying(settings)]) if n not in followers
    ]
    keys = [
        (*(own.get(name) for name in names), result.policy)
        for own, result in zip(settings, results, strict=True)
    ]
    if len(set(keys)) < len(keys):
        raise InputError("some results share a policy and a point, so they fit no array; use .csv")
    places = [
        {value: place for place, value in enumerate(dict.fromkeys(values))}
        for values in zip(*keys, strict=True)
    ]
    shape = tuple(map(len, places))
    indices = tuple(
        [place[value] for value in values]
        for place, values in zip(places, zip(*keys, strict=True), strict=True)
    )

    def on_grid(values: NDArray[Any], missing: Any = math.nan) -> NDArray[Any]:
        grid = np.full(shape + values.shape[1:], missing, values.dtype)
        grid[indices] = values
        return grid

    outcomes = list(map(outcome, results))
    numbers: dict[str, Any] = {**estimate_columns(results), **relay_shares(results)}
    numbers |= {name: [each[name] for each in outcomes] for name in ("slots", "settled")}
    arrays: dict[str, Any] = {_plain(n): on_grid(np.array(numbers[n], float)) for n in numbers}
    for name in ("method", "stop"):
        arrays[name] = on_grid(_cells([each[name] or "" for each in outcomes]), "")
    for name in dict.fromkeys(name for result in results for name in result.parameters):
        values = np.array([result.parameters.get(name) for result in results], float)
        arrays.setdefault("parameters", {})[_identifier(name, numbers)] = on_grid(values)
    axes = [_identifier(name, numbers) for name in names] or ["scenario"]
    moving = {*names, *followers}
    fixed = {_identifier(n): _value(n, v) for n, v in settings[0].items() if n not in moving}
    return {
        **{
            _identifier(name, numbers): _axis(name, list(values))
            for name, values in zip(names, places, strict=False)
        },
        **{_identifier(name, numbers): _axis(name, values) for name, values in followers.items()},
        **arrays,
        "policies": _cells(list(places[-1])),
        "dimensions": _cells([*axes, "policies"]),
        "scenario": fixed,
        "seed": np.array(list(dict.fromkeys(result.seed for result in results)), np.int64),
    }


def mat_bytes(results: Sequence[Record], tied: Tied) -> bytes:
    from scipy.io import savemat

    content = io.BytesIO()
    savemat(content, _variables(results, tied), long_field_names=True, do_compression=True)
    return content.getvalue()
