"""What a model keeps for each network: `state`, `drawn` and `queue`."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcrelay.errors import ModelError

Size = int | str
"""A number, or the name of a setting or property."""

MOST_NUMBERS = 2**18
"""In the state of one network."""
_KINDS = (int, float, bool, np.uint32)


class NoStateError(AttributeError):
    """State was read from a model's settings, where only a network in play has any."""


@dataclass(eq=False)
class Field:
    kind: type
    sizes: tuple[Size, ...]
    is_drawn: bool = False
    start: Any = 0
    hidden: bool = False
    grows: bool = False
    name: str = field(default="", init=False)

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ModelError(f"state holds an int, a float or a bool, not {self.kind!r}")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, part: Any, owner: type) -> Any:
        if part is None:
            return self
        raise NoStateError(
            f"{owner.__name__}.{self.name} is state, which only a network in play has; "
            "see mcrelay.play"
        )

    def size(self, part: Any, size: Size) -> int:
        value = getattr(part, size, None) if isinstance(size, str) else size
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
            raise ModelError(
                f"{type(part).__name__}.{self.name} has the size {size!r}, which is {value!r}; a "
                "size is a whole number above 0, or the name of a setting or property that is one"
            )
        return int(value)

    def shape(self, part: Any) -> tuple[int, ...]:
        return tuple(self.size(part, size) for size in self.sizes)

    def first_value(self, part: Any) -> Any:
        start = getattr(part, self.start) if isinstance(self.start, str) else self.start
        values = np.broadcast_to(np.asarray(start, float), self.shape(part))
        is_whole = (values == np.rint(values)) & (abs(values) < 2**31)
        if np.isnan(values).any() or (self.kind is int and not is_whole.all()):
            raise ValueError(f"it holds {self.kind.__name__}s, and cannot start at {start}")
        return values != 0 if self.kind is bool else values

    def numbers(self, part: Any) -> int:
        return math.prod(self.shape(part))


@dataclass(eq=False, kw_only=True)
class Queue(Field):
    capacity: Size
    packet: dict[str, type]

    def numbers(self, part: Any) -> int:
        return super().numbers(part) * (1 + self.size(part, self.capacity) * len(self.packet))


def state(
    kind: type, *sizes: Size, start: Any = 0, hidden: bool = False, grows: bool = False
) -> Any:
    """Carried from slot to slot.

    `start` is a number, or the name of a setting or property. Policies cannot read what is
    `hidden`. What `grows` for ever by design, as a running total does, need not settle.
    """
    return Field(kind, sizes, start=start, hidden=hidden, grows=grows)


def drawn(kind: type, *sizes: Size, hidden: bool = False) -> Any:
    """Like `state`, but 0 again as each slot opens."""
    return Field(kind, sizes, is_drawn=True, hidden=hidden)


def queue(capacity: Size, *sizes: Size, hidden: bool = False, **packet: type) -> Any:
    """First-in, first-out queues. Each other keyword is a field of a packet, with its type."""
    for name, kind in packet.items():
        if kind not in _KINDS:
            raise ModelError(f"a packet's {name} must be int, float or bool, not {kind!r}")
    return Queue(int, sizes, hidden=hidden, capacity=capacity, packet=packet)
