"""The memory of a block of lanes, and arrays in it. Each item holds a value for every lane."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcrelay.compiler.arithmetic import compare, fitted, unchecked
from mcrelay.compiler.inputs import Input, table_kind
from mcrelay.compiler.ir import BOOL, BYTE, INT, POINTER, WORD, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.values import Items, Mask, RefusedError, Span

BLOCK = Value(POINTER, "%block")
MOST_UNROLLED = 8
_MOST_SELECTS = 24
"""In a longer array, each lane fetches its own item."""


@dataclass
class Layout:
    """Each name's type, shape and offset. The lane is the last axis, except in a ring."""

    width: int
    fields: dict[str, tuple[Any, int]] = field(default_factory=dict)
    size: int = 0

    def add(self, name: str, kind: Kind, shape: tuple[int, ...], is_ring: bool = False) -> int:
        if name not in self.fields:
            shape = (self.width, *shape) if is_ring else (*shape, self.width)
            dtype = np.dtype(((INT if kind is BOOL else kind).dtype, shape))
            self.fields[name] = dtype, self.size
            self.size += -(-dtype.itemsize // (align := min(8 * self.width, 64))) * align
        return self.fields[name][1]

    @property
    def dtype(self) -> np.dtype[np.void]:
        formats, offsets = zip(*self.fields.values(), strict=True)
        parts = {"formats": formats, "offsets": offsets, "itemsize": self.size}
        return np.dtype({"names": list(self.fields), **parts})  # type: ignore[call-overload]


def index_into(lanes: Lanes, index: Any, size: Any, name: str) -> Any:
    """An index as Python reads it. In an idle lane it may still be anything."""
    index = fitted(lanes, index, INT, "an index")
    if lanes.mode is Mode.OURS and lanes.trusts_indices and isinstance(index, Value):
        return index
    given = index
    if (is_negative := compare(lanes, operator.lt, index, 0)) is not False:
        index = lanes.merge(is_negative, unchecked(lanes, "add", index, size), index)

    def error(index: int, size: int) -> Exception:
        return IndexError(f"index {index} is out of range for {name}, of length {size}")

    if isinstance(index, int) and isinstance(size, int):
        if not 0 <= index < size:
            lanes.fail(error, given, size)
    elif lanes.mode is not Mode.OURS or not lanes.trusts_indices:
        unsigned = lanes.cast(lanes.value(index), WORD)
        lanes.check(
            compare(lanes, operator.ge, unsigned, lanes.value(size, WORD)), error, given, size
        )
    return index


def within(lanes: Lanes, index: Any, size: Any) -> Any:
    """The index, or 0 in an idle lane where it is out of range."""
    if isinstance(index, int) or lanes.mask is True:
        return index
    fits = compare(lanes, operator.lt, lanes.cast(index, WORD), lanes.value(size, WORD))
    return lanes.merge(fits, index, 0)


def for_each(lanes: Lanes, count: int, body: Callable[[Any], None]) -> None:
    if count <= MOST_UNROLLED:
        for index in range(count):
            body(index)
    else:
        with lanes.repeat(count) as turn:
            body(turn)


def flat(lanes: Lanes, indices: tuple[Any, ...], shape: tuple[Any, ...]) -> Any:
    total = 0
    for index, size in zip(indices, shape, strict=True):
        total = unchecked(
            lanes, "add", unchecked(lanes, "mul", total, size), within(lanes, index, size)
        )
    return total


def varying_axis(indices: tuple[Any, ...]) -> int | None:
    axes = [axis for axis, index in enumerate(indices) if getattr(index, "varies", False)]
    return axes[0] if axes else None


def with_index(indices: tuple[Any, ...], axis: int, index: Any) -> tuple[Any, ...]:
    return *indices[:axis], index, *indices[axis + 1 :]


@dataclass(eq=False, frozen=True)
class Array:
    name: str
    kind: Kind
    shape: tuple[int, ...]
    start: Value
    offset: int = 0
    is_state: bool = True
    """False for a list of a function's own, which a policy may change."""
    site: Any = None
    is_numpys: bool = False

    @property
    def _item_bytes(self) -> int:
        return 4 if self.kind is BOOL else self.kind.bytes

    def _address(self, lanes: Lanes, indices: tuple[Any, ...] = ()) -> Value:
        start = lanes.offset(self.start, self.offset, 1)
        index = flat(lanes, indices, self.shape) if indices else 0
        return lanes.offset(start, index, self._item_bytes * lanes.width)

    def _own_items(self, lanes: Lanes, indices: tuple[Any, ...]) -> Value:
        row = unchecked(lanes, "mul", flat(lanes, indices, self.shape), lanes.width)
        return unchecked(lanes, "add", row, lanes.lane_numbers())

    def _is_long(self, indices: tuple[Any, ...]) -> bool:
        sizes = [n for n, i in zip(self.shape, indices, strict=True) if getattr(i, "varies", False)]
        return math.prod(sizes) > _MOST_SELECTS

    def load(self, lanes: Lanes, indices: tuple[Any, ...]) -> Value:
        if (axis := varying_axis(indices)) is None:
            return lanes.load(self.kind, True, self._address(lanes, indices), self.name)
        if self._is_long(indices):
            items = self._own_items(lanes, indices)
            return lanes.gather(self.kind, self._address(lanes), items, self.name)
        value = self.load(lanes, with_index(indices, axis, 0))
        for index in range(1, self.shape[axis]):
            is_it = compare(lanes, operator.eq, indices[axis], index)
            value = lanes.merge(is_it, self.load(lanes, with_index(indices, axis, index)), value)
        return value

    def store(self, lanes: Lanes, indices: tuple[Any, ...], value: Any, mask: Mask) -> None:
        if self.name in lanes.lessons.unread:
            return
        value, axis = lanes.value(value, self.kind), varying_axis(indices)
        if axis is not None and not self._is_long(indices):
            for index in range(self.shape[axis]):
                is_it = lanes.both(mask, compare(lanes, operator.eq, indices[axis], index))
                self.store(lanes, with_index(indices, axis, index), value, is_it)
            return
        if mask is not True:
            old = self.load(lanes, indices)
            if not lanes.has_quick_masked_stores:  # or LLVM would make one of this
                old = lanes.emit(old.kind, "freeze {0}", old)
            value = lanes.merge(mask, value, old)
        if axis is None:
            lanes.store(lanes.spread(value), self._address(lanes, indices), self.name)
        else:
            lanes.scatter(value, self._address(lanes), self._own_items(lanes, indices), self.name)

    def clear(self, lanes: Lanes) -> None:
        size = math.prod(self.shape) * self._item_bytes * lanes.width
        template = f"call void @llvm.memset(ptr align 4 {{0.name}}, i8 0, i64 {size}, i1 false)"
        lanes.do(template, self._address(lanes), changes=self.name)


@dataclass(eq=False, frozen=True)
class Row:
    """An array, or the part of one that some indices pick."""

    array: Array
    indices: tuple[Any, ...] = ()
    taken_at: int | None = None
    """How long `Lanes.replaced` was when a user's code took it."""

    @property
    def is_array(self) -> bool:
        return self.array.is_numpys

    @property
    def length(self) -> int:
        return self.array.shape[len(self.indices)]

    def at(self, lanes: Lanes, index: Any) -> Row:
        name, axes = self.array.name, len(self.indices)
        since = [] if self.taken_at is None else lanes.replaced[self.taken_at :]
        if any(other == name and depth <= axes for other, depth in since):
            raise RefusedError(  # Python would still have the old items
                f"this was taken from {name} before that was assigned to; copy it with `list(...)`"
            )
        return Row(self.array, (*self.indices, index_into(lanes, index, self.length, name)))

    def loaded(self, lanes: Lanes) -> Any:
        if len(self.indices) == len(self.array.shape):
            return self.array.load(lanes, self.indices)
        return Row(self.array, self.indices, len(lanes.replaced))


def is_array(lanes: Lanes, value: Any) -> bool:
    """Whether it is NumPy's, so that operators go item by item."""
    value = lanes.inputs.peek(value) if isinstance(value, Input) else value
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Items | Row | Span | Table) and value.is_array


def _as_table(values: Any, real: Kind) -> Any:
    table = np.asarray(values)
    if not (table.ndim and table.size and (kind := table_kind(table, real))):
        return None
    return np.ascontiguousarray(table, (INT if kind is BOOL else kind).dtype)


def _size(table: Any, axis: int) -> int:
    return int(table.shape[axis])


@dataclass(eq=False, frozen=True)
class Table:
    """An array that follows from the settings, for indices that do not."""

    given: Input
    indices: tuple[Any, ...] = ()
    is_array: bool = False

    @classmethod
    def of(cls, lanes: Lanes, given: Any) -> Table | None:
        """None unless it holds numbers, in rows of one length."""
        table = lanes.inputs.derive(_as_table, given, lanes.real)
        if not isinstance(lanes.inputs.peek(table), np.ndarray):
            return None
        return cls(table, (), is_array(lanes, given))

    def size(self, lanes: Lanes, axis: int | None = None) -> Input:
        return lanes.inputs.derive(_size, self.given, len(self.indices) if axis is None else axis)

    def item(self, lanes: Lanes, index: Any) -> Any:
        indices = *self.indices, index_into(lanes, index, lanes.lower(self.size(lanes)), "a table")
        if len(indices) < self.given.value.ndim:
            return Table(self.given, indices, self.is_array)
        shape = tuple(lanes.lower(self.size(lanes, axis)) for axis in range(len(indices)))
        kind = table_kind(self.given.value, lanes.real)
        assert kind
        value = self.fetch(lanes, kind, lanes.value(flat(lanes, indices, shape)))
        return lanes.cast(value, INT) if kind is BYTE else value

    def fetch(self, lanes: Lanes, kind: Kind, index: Value) -> Value:
        start = lanes.read(self.given, POINTER)
        if index.varies:
            return lanes.gather(kind, start, index)
        return lanes.load(kind, False, lanes.offset(start, index, kind.bytes))
