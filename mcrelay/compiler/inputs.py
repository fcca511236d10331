"""What compiled code takes from its settings, and what must hold for it to serve other settings.

An expression of the settings alone is not compiled. Python works it out for each run, and the code
reads the answer, so it can use any library, and other settings need no other code.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.ir import BOOL, BYTE, DOUBLE, INT, POINTER, SINGLE, WORD, Kind
from mcrelay.model.constants import spelling


@dataclass(eq=False, frozen=True)
class Input:
    index: int
    value: Any
    """With the settings at hand. An exception, if working it out raised one."""


class _Step(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def kind_of(value: Any, real: Kind) -> Kind | None:
    """None if it is not a number."""
    if isinstance(value, bool | np.bool):
        return BOOL
    if isinstance(value, np.uint32 | np.float32):
        return WORD if isinstance(value, np.uint32) else SINGLE
    if isinstance(value, int | np.integer):
        return INT if -(2**31) <= value < 2**31 else real
    return real if isinstance(value, float | np.floating) else None


def table_kind(table: NDArray[Any], real: Kind) -> Kind | None:
    if table.dtype in (np.uint8, np.float32):
        return BYTE if table.dtype == np.uint8 else SINGLE
    if table.dtype.kind in "iu" and table.size and np.abs(table).max() >= 2**31:
        return real
    return {"b": BOOL, "i": INT, "u": INT, "f": real}.get(table.dtype.kind)


def _is_error(value: Any) -> bool:
    return isinstance(value, Exception)


def _sort(value: Any) -> Any:
    """All that the code depends on, of a value that it reads when it runs."""
    if isinstance(value, np.ndarray):
        return table_kind(value, DOUBLE), value.ndim
    return kind_of(value, DOUBLE) or (Exception if isinstance(value, Exception) else type(value))


def _identity(value: Any) -> Any:
    """All that the code depends on, of a value that is compiled in."""
    if isinstance(value, FunctionType):
        defaults = value.__defaults__, value.__kwdefaults__  # a notebook's reload edits in place
        return getattr(value, "fingerprint", None) or (value, value.__code__, _identity(defaults))
    if isinstance(value, ModuleType | type) or callable(value):
        return value
    if isinstance(value, list | tuple):
        return type(value), *map(_identity, value)
    if isinstance(value, dict):
        return _identity(list(value.items()))
    return spelling(value)


def _work_out(step: _Step, known: list[Any]) -> Any:
    values = [known[each.index] if isinstance(each, Input) else each for each in step.arguments]
    for value in values:
        if isinstance(value, Exception):
            return value
    try:
        return step.function(*values)
    except Exception as error:  # it matters only if a lane gets to the line that needs it
        return error


def _key(argument: Any) -> Any:
    is_plain = isinstance(argument, int | float | str)
    return (type(argument), repr(argument)) if is_plain else id(argument)


class Inputs:
    def __init__(self, roots: Sequence[Any]) -> None:
        self.roots = [Input(index, root) for index, root in enumerate(roots)]
        self._values, self._steps = list(roots), list[_Step]()
        self._made: dict[Any, Input] = {}
        self._guards: dict[tuple[int, Callable[[Any], Any]], Any] = {}
        self._read: dict[tuple[int, Kind], int] = {}

    def derive(self, function: Callable[..., Any], *arguments: Any) -> Input:
        """`function(*arguments)`, where some of those are inputs."""
        key = function, *map(_key, arguments)
        if key not in self._made:
            self._steps.append(_Step(function, arguments))
            with np.errstate(all="ignore"):
                self._values.append(_work_out(self._steps[-1], self._values))
            self._made[key] = Input(len(self._values) - 1, self._values[-1])
        return self._made[key]

    def peek(self, given: Input) -> Any:
        """Its value, of which only the sort may shape the code."""
        self._guards[given.index, _sort] = _sort(given.value)
        return given.value

    def has_failed(self, given: Input) -> bool:
        self._guards[given.index, _is_error] = _is_error(given.value)
        return _is_error(given.value)

    def fix(self, given: Input) -> Any:
        """Its value, to be compiled in."""
        self._guards[given.index, _identity] = _identity(given.value)
        return given.value

    def place(self, given: Input, kind: Kind) -> int:
        """Which of the kernel's 8-byte inputs holds it. That of an array is its address."""
        return self._read.setdefault((given.index, kind), len(self._read))

    @property
    def first_values(self) -> list[Any]:
        return self._values

    def values_for(self, roots: Sequence[Any]) -> list[Any] | None:
        """Every input's value for these roots, or None if they need other code."""
        values = list(roots)
        with np.errstate(all="ignore"):
            for step in self._steps:
                values.append(_work_out(step, values))
        for (index, aspect), expected in self._guards.items():
            if aspect(values[index]) != expected:
                return None
        return values

    def packed(self, values: list[Any]) -> bytes:
        formats = {BOOL: "i4x", INT: "i4x", WORD: "I4x", SINGLE: "f4x", DOUBLE: "d", POINTER: "Q"}
        numbers = []
        with np.errstate(over="ignore"):
            for index, kind in self._read:
                is_array = kind is POINTER and isinstance(values[index], np.ndarray)
                value = values[index].ctypes.data if is_array else values[index]
                numbers.append(np.dtype(kind.dtype).type(value).item())
        return struct.pack("=" + "".join(formats[kind] for _, kind in self._read), *numbers)
