"""One-line messages for what cannot be compiled, and for what stops a kernel."""

import traceback
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.inputs import Input
from mcrelay.compiler.ir import BOOL, INT, Value
from mcrelay.compiler.lanes import Fault, Place
from mcrelay.compiler.values import Either, Text, rebuilt
from mcrelay.errors import McrelayError, ModelError, RuleError
from mcrelay.model.source import is_our_file, is_ours, line_of

_LONGEST = 300


def _error(place: Place | None, problem: str) -> ModelError:
    if place is None:
        return ModelError(problem)
    kind, function = RuleError if place.is_policy else ModelError, place.frame.function
    if is_ours(function) or not place.node:
        return kind(problem)
    return kind(f"{line_of(function, place.node.lineno)}: {problem}")


def refusal(place: Place | None, problem: str) -> ModelError:
    return _error(place, f"cannot be compiled: {problem}")


def _origin(error: Exception) -> str:
    """For an error in a property: its own line."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_our_file(frame.filename)][:1]
    return "".join(f", in {frame.name} at line {frame.lineno}" for frame in own)


def _formatted(value: Any, form: str) -> str:
    try:
        return format(value, form)
    except TypeError, ValueError:  # what is an int in Python may be a float here
        return str(value)


def stopped(fault: Fault, rows: NDArray[np.uint8], inputs: list[Any]) -> Exception:
    """The error for a kernel that stopped. `rows` hold what it stored, a value a row."""
    columns = {
        value: row.view((INT if value.kind is BOOL else value.kind).dtype)
        for value, row in zip(fault.stored, rows, strict=False)
    }
    lane = int(np.argmax(columns[fault.stored[0]] != 0))

    def in_lane(value: Any) -> Any:
        if isinstance(value, Value):
            return bool(columns[value][lane]) if value.kind is BOOL else columns[value][lane].item()
        if isinstance(value, Either):
            return in_lane(value.yes if in_lane(value.test) else value.no)
        if isinstance(value, Text):
            return "".join(_formatted(in_lane(part), form) for part, form in value.parts)
        if isinstance(value, tuple):
            return rebuilt(value, map(in_lane, value))
        if isinstance(value, Input):
            return inputs[value.index]
        return "…" if type(value).__module__.startswith("mcrelay.compiler.") else value

    try:
        error = fault.error(*map(in_lane, fault.shown))
    except Exception as other:  # from a user's own class of error
        error = other
    if isinstance(error, McrelayError):
        return error
    values = ", ".join(f"{name} = {in_lane(value):.10g}" for name, value in fault.variables.items())
    problem = f"{type(error).__name__}: {str(error)[:_LONGEST]}".removesuffix(": ") + _origin(error)
    return _error(fault.place, f"{problem}, with {values}" if values else problem)
