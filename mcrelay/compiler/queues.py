"""First-in, first-out queues in the lanes.

A short queue is a shift register, oldest first, which vectorises whole. A long one is a ring for
each lane, with a copy of its oldest packet at hand.
"""

import math
import operator
from collections import namedtuple
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcrelay.compiler.arithmetic import compare, fitted, unchecked
from mcrelay.compiler.ir import INT, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import (
    BLOCK,
    Array,
    Layout,
    flat,
    for_each,
    index_into,
    varying_axis,
    with_index,
)
from mcrelay.compiler.values import Mask, RefusedError

_SHIFT_DEPTHS = (3, 5, 8)
_RING_PADDING = 17
"""Spreads the lanes' rings over the cache's sets. Idle lanes write there."""


def depth_for(capacity: int) -> int:
    """Each depth is compiled apart, so there are few."""
    return min([depth for depth in _SHIFT_DEPTHS if depth >= capacity], default=0) or (
        1 << (capacity - 1).bit_length()
    )


class Queues:
    """All the queues of one declaration."""

    def __init__(
        self,
        layout: Layout,
        name: str,
        shape: tuple[int, ...],
        capacity: Any,
        depth: int,
        kinds: dict[str, Kind],
        unread: set[str],
    ) -> None:
        def array(part: str, kind: Kind, *sizes: int, is_ring: bool = False) -> Array:
            own = (*shape, *sizes)
            return Array(name + part, kind, own, BLOCK, layout.add(name + part, kind, own, is_ring))

        self.name, self.shape, self.capacity, self.kinds = name, shape, capacity, kinds
        self.packet: Any = namedtuple("Packet", list(kinds), rename=True)  # type: ignore[misc]
        setattr(self.packet, "__bool__", lambda _: True)  # noqa: B010 (even with no fields)
        kept = {field: kind for field, kind in kinds.items() if f"{name}.{field}" not in unread}
        self.depth, self.is_ring = depth, depth > _SHIFT_DEPTHS[-1] and bool(kept)
        self.lengths = array("", INT)
        places = 1 if self.is_ring else depth
        self.near = {field: array(f".{field}", kind, places) for field, kind in kept.items()}
        """Of a shift register all, and of a ring the oldest packet."""
        if self.is_ring:
            self.fronts = array(":front", INT)
            self.rings = {
                field: array(f".{field}:ring", kind, depth + _RING_PADDING, is_ring=True)
                for field, kind in kept.items()
            }


@dataclass(eq=False, frozen=True)
class QueueRow:
    """One queue, once it has all its indices."""

    queues: Queues
    indices: tuple[Any, ...] = ()

    @property
    def is_single(self) -> bool:
        return len(self.indices) == len(self.queues.shape)

    def length(self, lanes: Lanes) -> Any:
        if self.is_single:
            return self.queues.lengths.load(lanes, self.indices)
        return self.queues.shape[len(self.indices)]

    def is_full(self, lanes: Lanes) -> Mask:
        return compare(lanes, operator.ge, self.length(lanes), self.queues.capacity)

    def item(self, lanes: Lanes, index: Any) -> Any:
        index = index_into(lanes, index, self.length(lanes), self.queues.name)
        if not self.is_single:
            return QueueRow(self.queues, (*self.indices, index))
        return self._packet(lanes, index)

    def _packet(self, lanes: Lanes, place: Any) -> Any:
        queues = self.queues
        values: dict[str, Any] = dict.fromkeys(queues.kinds, 0)
        for field, near in queues.near.items():
            if queues.is_ring and place != 0:
                values[field] = self._from_ring(lanes, field, self._ring_place(lanes, place))
            elif isinstance(place, Value) or place < queues.depth:
                values[field] = near.load(lanes, (*self.indices, place))
        return queues.packet(*values.values())

    def _ring_place(self, lanes: Lanes, place: Any, mask: Mask = True) -> Value:
        queues, stride = self.queues, self.queues.depth + _RING_PADDING
        ahead = unchecked(lanes, "add", queues.fronts.load(lanes, self.indices), place)
        place = lanes.merge(mask, unchecked(lanes, "and", ahead, queues.depth - 1), queues.depth)
        own = unchecked(lanes, "mul", lanes.lane_numbers(), math.prod(queues.shape))
        ring = unchecked(lanes, "add", own, flat(lanes, self.indices, queues.shape))
        return unchecked(lanes, "add", unchecked(lanes, "mul", ring, stride), place)

    def _from_ring(self, lanes: Lanes, field: str, places: Value) -> Value:
        ring = self.queues.rings[field]
        start = lanes.offset(BLOCK, ring.offset, 1)
        return lanes.gather(ring.kind, start, places, self.queues.near[field].name)

    def _each_queue(
        self, lanes: Lanes, change: Callable[[QueueRow, Mask], None], mask: Mask
    ) -> None:
        """Call `change` with each queue that some lane may have picked, and with those lanes."""
        axis = varying_axis(self.indices)
        if axis is None or self.queues.is_ring:
            change(self, mask)
            return

        def with_one(index: Any) -> None:
            own = lanes.both(mask, compare(lanes, operator.eq, self.indices[axis], index))
            one = QueueRow(self.queues, with_index(self.indices, axis, index))
            one._each_queue(lanes, change, own)

        for_each(lanes, self.queues.shape[axis], with_one)

    def _write(self, lanes: Lanes, place: Any, values: dict[str, Any], mask: Mask) -> None:
        queues = self.queues
        for field in [field for field in values if field in queues.near]:
            near, value = queues.near[field], values[field]
            if not queues.is_ring:
                if isinstance(place, Value) or place < queues.depth:
                    near.store(lanes, (*self.indices, place), value, mask)
                continue
            is_oldest = lanes.both(mask, compare(lanes, operator.eq, place, 0))
            near.store(lanes, (*self.indices, 0), value, is_oldest)
            start = lanes.offset(BLOCK, queues.rings[field].offset, 1)
            places = self._ring_place(lanes, place, mask)
            lanes.scatter(lanes.value(value, near.kind), start, places, near.name)

    def _fitted(self, lanes: Lanes, values: dict[str, Any]) -> dict[str, Any]:
        kinds = self.queues.kinds
        if not self.is_single:
            raise RefusedError(f"{self.queues.name} is several queues; pick one by its index")
        for field in values.keys() - kinds.keys():
            raise RefusedError(
                f"a packet has no {field}; its fields are {', '.join(kinds) or 'none'}"
            )
        return {field: fitted(lanes, values[field], kinds[field], field) for field in values}

    def set_field(self, lanes: Lanes, place: Any, field: str, value: Any) -> None:
        values = self._fitted(lanes, {field: value})
        place = index_into(lanes, place, self.length(lanes), self.queues.name)
        self._write(lanes, place, values, lanes.mask)

    def push(self, lanes: Lanes, /, **given: Any) -> None:
        queues = self.queues
        values = self._fitted(lanes, dict.fromkeys(queues.kinds, 0) | given)
        if lanes.mode is not Mode.OURS or not lanes.trusts_indices:
            name = queues.name + "[{}]" * len(self.indices)
            problem = f"{name} is full, with {{}} packets; test `.full` before a push"
            shown = *self.indices, self.length(lanes)
            lanes.check(
                self.is_full(lanes), lambda *each: IndexError(problem.format(*each)), *shown
            )

        def add(queue: QueueRow, mask: Mask) -> None:
            length = queue.length(lanes)
            queue._write(lanes, length, values, mask)
            queues.lengths.store(
                lanes, queue.indices, unchecked(lanes, "add", length, lanes.one), mask
            )

        self._each_queue(lanes, add, lanes.mask)

    def clear(self, lanes: Lanes) -> None:
        self._fitted(lanes, {})
        self.queues.lengths.store(lanes, self.indices, 0, lanes.mask)

    def pop(self, lanes: Lanes) -> Any:
        queues = self.queues
        self._fitted(lanes, {})
        oldest = self.item(lanes, 0)

        def remove(queue: QueueRow, mask: Mask) -> None:
            at = queue.indices
            shorter = unchecked(lanes, "sub", queue.length(lanes), lanes.one)
            queues.lengths.store(lanes, at, shorter, mask)
            if queues.is_ring:
                behind = queue._ring_place(lanes, 1)
                for field, near in queues.near.items():
                    near.store(lanes, (*at, 0), queue._from_ring(lanes, field, behind), mask)
                front = unchecked(lanes, "add", queues.fronts.load(lanes, at), 1)
                queues.fronts.store(lanes, at, front, mask)
                return
            for near in queues.near.values():
                for place in range(queues.depth - 1):
                    near.store(lanes, (*at, place), near.load(lanes, (*at, place + 1)), mask)

        self._each_queue(lanes, remove, lanes.mask)
        return oldest
