"""The values that a rule may refer to: those that a fingerprint can pin down in full."""

import enum
import inspect
import numbers
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

KEEP_TO = "Keep to numbers, lists, tuples, arrays, `math` and plain functions"

_PACKAGES = ("numpy", "numba", "scipy")
_RANDOM = ("random.", "_random.", "secrets.", "numpy.random.")
_PLAIN = (numbers.Number, np.bool, str, bytes, range, slice, np.dtype, enum.Enum, type(None))


@dataclass(frozen=True)
class Unusable:
    """Stands in for any other value. Only a rule that really uses it is refused."""

    why: str


def is_library(scope: dict[str, Any]) -> bool:
    """Whether these are a library's globals. A user's `statistics.py` has only the name of one."""
    top, file = str(scope.get("__name__")).partition(".")[0], Path(scope.get("__file__") or "")
    is_standard = file.suffix != ".py" or file.is_relative_to(Path(os.__file__).parent)
    return top in _PACKAGES or (top in sys.stdlib_module_names and is_standard)


def home_of(value: Any) -> str:
    """The name of the module that defines it."""
    if isinstance(value, ModuleType):
        return value.__name__
    return str(
        getattr(value, "__module__", None) or home_of(getattr(value, "__self__", type(value)))
    )


def _is_from_a_library(value: Any) -> bool:
    return is_library(getattr(sys.modules.get(home_of(value)), "__dict__", {}))


def is_random(value: Any) -> bool:
    return f"{home_of(value)}.".startswith(_RANDOM) and _is_from_a_library(value)


def _is_known_callable(value: Any) -> bool:
    """Whether its name tells what it does. That of a C function or of `objmode` does not."""
    if isinstance(value, type) and issubclass(value, enum.Enum | tuple):
        return True
    home = home_of(value)
    is_named = hasattr(value, "__name__") or home.startswith("numba.core.types")
    is_fixed = _is_from_a_library(value) or home.startswith("mcrelay.")
    return callable(value) and is_named and is_fixed and home != "ctypes"


def constant(name: str, value: Any) -> Any:
    """A copy of `value` that later changes do not reach, or else an `Unusable`."""
    if is_random(value):
        return Unusable(
            f"`{name}` draws random numbers that the seed does not fix; "
            "use `link.random` or `network.random`"
        )
    if isinstance(value, np.ndarray | np.void):
        return value.copy()
    if isinstance(value, tuple | list):
        parts = [constant(f"{name}[{i}]", each) for i, each in enumerate(value)]
        faulty = [part for part in parts if isinstance(part, Unusable)]
        return faulty[0] if faulty else getattr(value, "_make", tuple)(parts)
    if isinstance(value, dict):
        items = constant(name, list(value.items()))
        return items if isinstance(items, Unusable) else dict(items)
    if isinstance(value, (*_PLAIN, Unusable)) or _is_known_callable(value):
        return value
    kind = "a class" if isinstance(value, type) else f"of type {type(value).__name__}"
    return Unusable(f"`{name}` is {kind}, which a rule cannot use. {KEEP_TO}")


def spelling(value: Any) -> str:
    """The same text in every process, and different for different constants or code."""
    if isinstance(value, np.ndarray | np.generic):
        # A record may hold an array, whose repr is cut short.
        content = value.tobytes().hex() if value.dtype.names else value.tolist()
        return f"{'array' * isinstance(value, np.ndarray)}({content}, {value.dtype})"
    if isinstance(value, tuple):
        labels = [f"{name}=" for name in getattr(value, "_fields", ())] or [""] * len(value)
        return f"({''.join(f'{a}{spelling(b)},' for a, b in zip(labels, value, strict=True))})"
    if isinstance(value, dict):
        return f"dict({spelling(tuple(value.items()))})"
    if isinstance(value, frozenset):
        return str(sorted(map(spelling, value)))
    if isinstance(value, CodeType):
        shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags & inspect.CO_VARARGS
        keywords = value.co_varnames[1 : value.co_argcount + value.co_kwonlyargcount]
        steps = value.co_code, value.co_exceptiontable, value.co_consts, value.co_names
        return spelling((*steps, *shape, keywords))
    if isinstance(value, enum.Enum):
        return f"<{type(value).__name__}.{value.name}: {spelling(value.value)}>"
    if isinstance(value, enum.EnumMeta):
        return spelling(tuple(value.__members__.items()))
    if isinstance(value, type) and hasattr(value, "_field_defaults"):
        named: Any = value
        return spelling((named._fields, tuple(named._field_defaults.items())))
    return f"{home_of(value)}.{value.__name__}" if hasattr(value, "__name__") else repr(value)
