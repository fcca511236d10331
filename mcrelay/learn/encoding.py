"""What a learner sees of any model: a list of readings, and a network's inputs made from them.

A reading's range is cut into stretches, and each input says how far along one stretch it is. So a
whole number gets an input for each step, and an SNR that spans decades is as easy as a fill.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import h5py
import numpy as np

from mcrelay.errors import ModelError
from mcrelay.learn.mlp import Array
from mcrelay.model.fields import Queue
from mcrelay.model.model import Model
from mcrelay.model.part import fields_of
from mcrelay.storage.formats import put_array

ABSENT = -1e30
"""The reading of a packet that is not there."""
_MOST_READINGS, _MOST_PACKETS = 512, 8
_MOST_INPUTS, _MOST_STRETCHES, _MOST_FOR_A_FLOAT = 192, 16, 8


class Reading(NamedTuple):
    field: str
    indices: tuple[int, ...]
    """In a queue, the last is the packet's place, unless this is the length."""
    part: str = ""
    """In a queue, `len` or the name of a packet's field."""
    is_time: bool = False
    """Whether it keeps pace with the slots, and so is read as its age."""

    def __str__(self) -> str:
        item = self.field + "".join(f"[{index}]" for index in self.indices)
        name = f"len({item})" if self.part == "len" else f"{item}.{self.part}".rstrip(".")
        return f"slot - {name}" if self.is_time else name


def readings_of(model: Model) -> tuple[Reading, ...]:
    """All that policies may see. Of a queue, that is its length and its oldest packets."""
    readings = []
    for name, field in fields_of(type(model)).items():
        if name.startswith("_") or field.hidden or field.grows:
            continue
        for at in np.ndindex(field.shape(model)):
            if not isinstance(field, Queue):
                readings.append(Reading(name, at))
                continue
            places = range(min(field.size(model, field.capacity), _MOST_PACKETS))
            readings.append(Reading(name, at, "len"))
            readings += [Reading(name, (*at, n), part) for n in places for part in field.packet]
    if not 0 < len(readings) <= _MOST_READINGS:
        raise ModelError(
            f"a learner takes from 1 to {_MOST_READINGS} numbers of state, and "
            f"{type(model).__name__} shows {len(readings):,}; mark what it need not see `hidden`"
        )
    return tuple(readings)


def knots_for(values: Array, most: int) -> Array:
    """The ends of at most so many stretches."""
    values = values[np.isfinite(values) & (values > ABSENT)]
    distinct = np.unique(values)
    if len(distinct) <= most + 1:
        return distinct
    if (distinct != np.round(distinct)).any():
        return np.unique(
            np.quantile(distinct, np.linspace(0, 1, min(most, _MOST_FOR_A_FLOAT) + 1)).astype(
                np.float32
            )
        )
    # A good policy keeps whole numbers, such as queues and ages, lower than a survey finds them.
    steps = np.round(np.geomspace(1, 1 + np.ptp(distinct), most + 1) - 1)
    return np.unique(np.maximum(steps, np.arange(most + 1)).astype(np.float32) + distinct[0])


@dataclass(frozen=True, eq=False)
class Encoding:
    readings: tuple[Reading, ...]
    sources: Array
    """For each input, the number of its reading."""
    lows: Array
    highs: Array

    def __post_init__(self) -> None:
        fits = self.sources.ndim == 1 and self.sources.shape == self.lows.shape == self.highs.shape
        if not (
            fits
            and (self.highs > self.lows).all()
            and {*self.sources.tolist()} <= {*range(len(self.readings))}
        ):
            raise ValueError("the policy's inputs do not fit its readings")

    @classmethod
    def fitted(cls, readings: tuple[Reading, ...], values: Array) -> Self:
        """`values` has a row for each reading. One that never changes gets no input."""
        most = min(max(_MOST_INPUTS // len(readings), 2), _MOST_STRETCHES)
        stretches = [
            (index, low, high)
            for index, row in enumerate(values)
            for low, high in itertools.pairwise(knots_for(row, most))
        ]
        sources, lows, highs = zip(*stretches or [(0, 0, 1)], strict=True)
        return cls(readings, np.array(sources, np.int32), *np.array([lows, highs], np.float32))

    @property
    def slopes(self) -> Array:
        return 1 / (self.highs - self.lows)

    def inputs(self, values: Array) -> Array:
        """From a row for each reading to a row for each input."""
        inputs = values.take(self.sources, axis=0)
        inputs -= self.lows[:, None]
        inputs *= self.slopes[:, None]
        return np.clip(inputs, 0, 1, out=inputs)

    @property
    def state_count(self) -> int:
        """Of a table, in which a reading counts by how many of its stretches it has passed."""
        return math.prod((np.bincount(self.sources) + 1).tolist())

    @functools.cached_property
    def strides(self) -> Array:
        """The rows of that table that each stretch adds."""
        levels = np.bincount(self.sources) + 1
        return (np.cumprod(levels) // levels)[self.sources]

    def state_index(self, values: Array) -> Array:
        return self.strides @ (values[self.sources] >= self.highs[:, None])

    def put(self, group: h5py.Group) -> None:
        columns: Any = zip(*self.readings, strict=True)
        for name, column in zip(Reading._fields, columns, strict=True):
            group[name] = [" ".join(map(str, n)) for n in column] if name == "indices" else column
        for name in ("sources", "lows", "highs"):
            put_array(group, name, getattr(self, name))

    @classmethod
    def get(cls, group: h5py.Group) -> Self:
        fields, places, parts = (group[name].asstr()[()] for name in Reading._fields[:3])
        indices = [tuple(map(int, each.split())) for each in places]
        readings = map(Reading, fields, indices, parts, group["is_time"][()].tolist(), strict=True)
        return cls(tuple(readings), *[group[name][()] for name in ("sources", "lows", "highs")])
