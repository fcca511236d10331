"""What an outside agent sees of any model: a row of numbers, and which actions are open."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.model.fields import Field, Queue, drawn
from mcrelay.model.model import Model
from mcrelay.model.part import Part, fields_of
from mcrelay.model.slot import looking, note

LARGEST = float(np.finfo(np.float32).max)


class Group(NamedTuple):
    """Neighbouring columns of an observation, with their bounds."""

    name: str
    shape: tuple[int, ...]
    low: float = -LARGEST
    high: float = LARGEST


class Seen(NamedTuple):
    """Each has a row a network."""

    observations: NDArray[np.float32]
    masks: NDArray[np.bool_]


def _group(name: str, shape: tuple[int, ...], kind: type) -> Group:
    return Group(name, shape, 0, 1) if kind is bool else Group(name, shape)


def _groups_of(field: Field, model: Model) -> Iterator[Group]:
    shape = field.shape(model)
    if not isinstance(field, Queue):
        yield _group(field.name, shape, field.kind)
        return
    capacity = field.size(model, field.capacity)
    yield Group(field.name, shape, 0, capacity)
    for name, kind in field.packet.items():
        yield _group(f"{field.name}.{name}", (*shape, capacity), kind)


def _by_network(field: NDArray[Any], dtype: type, count: int) -> NDArray[Any]:
    """A new array, from one that is shaped (block, column, lane)."""
    return field.transpose(0, 2, 1).astype(dtype, order="C").reshape(-1, field.shape[1])[:count]


class Sight(Part):
    """Shows all that a model declares and does not hide."""

    compiled_for: ClassVar[tuple[str, ...]] = ("copied",)
    row = drawn(float, "width")
    is_open = drawn(bool, "actions")

    def __init__(
        self, model: Model, own: tuple[Group, ...] = (), left_out: type[Model] = Model
    ) -> None:
        """A subclass fills the `own` columns, which come first, for the fields of `left_out`."""
        fields = fields_of(type(model))
        shown = [f for name, f in fields.items() if not (f.hidden or name in fields_of(left_out))]
        declared = [group for field in shown for group in _groups_of(field, model)]
        # Gymnasium has no space without columns.
        self.groups = [*own, *declared] or [Group("nothing", (), 0, 1)]
        self.actions, self.width = model.actions, 0
        self.columns: dict[str, slice] = {}
        for group in self.groups:
            first, self.width = self.width, self.width + math.prod(group.shape)
            self.columns[group.name] = slice(first, self.width)
        self.copied = tuple(self._plan(group, fields) for group in declared)

    def _plan(self, group: Group, fields: dict[str, Field]) -> tuple[Any, ...]:
        name, _, of_packets = group.name.partition(".")
        is_queue = isinstance(fields[name], Queue)
        return name, self.columns[group.name].start, group.shape, is_queue, of_packets

    def bounds(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The lowest and the highest value of each column."""
        counts = [math.prod(group.shape) for group in self.groups]
        ends = np.array([(group.low, group.high) for group in self.groups], np.float32)
        low, high = np.repeat(ends, counts, axis=0).T
        return low, high

    def seen(self, blocks: Blocks) -> Seen:
        part, memory = type(self).__name__, blocks.memory
        return Seen(
            _by_network(memory[f"{part}.row"], np.float32, blocks.count),
            _by_network(memory[f"{part}.is_open"], np.bool_, blocks.count),
        )

    # The rest runs in the lanes.

    def put(self, column: int, value: float) -> None:
        self.row[column] = min(max(float(value), -LARGEST), LARGEST)

    def copy(
        self, held: Any, first: int, shape: tuple[int, ...], is_queue: bool, of_packets: str
    ) -> None:
        """Numbers, or the lengths of queues, or the field `of_packets` of all that they hold."""
        if of_packets and len(shape) == 1:
            for place in range(shape[0]):
                value = getattr(held[place], of_packets) if place < len(held) else 0
                self.put(first + place, value)
        elif shape:
            for index in range(shape[0]):
                column = first + index * math.prod(shape[1:])
                self.copy(held[index], column, shape[1:], is_queue, of_packets)
        else:
            self.put(first, len(held) if is_queue else held)

    def is_advised(self, net: Any, action: int) -> bool:
        return bool(looking(net.allows, action))

    def show(self, net: Any) -> None:
        for name, first, shape, is_queue, of_packets in self.copied:
            self.copy(getattr(net, name), first, shape, is_queue, of_packets)
        for action in range(self.actions):
            self.is_open[action] = self.is_advised(net, action)

    def played_for(self, action: int) -> int:
        """A closed action gives way to the last open one, as `play` need not cope with it."""
        last = -1
        for each in range(self.actions):
            if self.is_open[each]:
                last = each
        if last < 0:
            raise ValueError("the model allows no action; let it always allow one, such as idling")
        return action if self.is_open[action] else last

    def report(self, net: Any, action: int) -> None:
        """Take notes of the slot that has just closed."""
        note("action", action)
