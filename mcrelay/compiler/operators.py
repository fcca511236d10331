"""Operators and truth, for values of any sort."""

import operator
from typing import Any

import numpy as np

from mcrelay.compiler import arithmetic
from mcrelay.compiler.containers import (
    check_length,
    entries_of,
    in_python,
    is_plain,
    is_settled,
    items_of,
    length,
    list_of,
    new_list,
)
from mcrelay.compiler.inputs import Input, kind_of
from mcrelay.compiler.ir import BOOL, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import Row, Table, is_array
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import Either, Items, Mask, RefusedError, Span


def is_number(lanes: Lanes, value: Any) -> bool:
    now = value.value if isinstance(value, Input) else value
    return isinstance(now, Value) or bool(kind_of(now, lanes.real))


def can_fold(lanes: Lanes, *values: Any) -> bool:
    """Whether Python may work it out. Not so a rule's arithmetic, where 1 / 0 is no error."""
    if lanes.mode is Mode.NUMPY and all(is_number(lanes, each) for each in values):
        return all(is_plain(each) and each != 0 for each in values)
    return is_settled(*values)


def truth(lanes: Lanes, value: Any) -> Mask:
    if isinstance(value, Input):
        value = lanes.lower(lanes.inputs.derive(bool, value))
    if isinstance(value, Value):
        return lanes.cast(value, BOOL)
    if isinstance(value, Either):
        return truth(lanes, lanes.either(value, lambda each: truth(lanes, each)))
    if is_array(lanes, value):
        raise RefusedError("an array is neither true nor false; use `any` or `all`")
    if isinstance(value, Items | Row | QueueRow | Span | Table):
        return arithmetic.compare(lanes, operator.gt, length(lanes, value), 0)
    return bool(in_python(lanes, bool, value))


def _is_list(value: Any) -> bool:
    """Or a tuple."""
    if isinstance(value, Items | Row):
        return not value.is_array
    return isinstance(value, tuple | list)


def _opened(lanes: Lanes, value: Any) -> Any:
    """A tuple or list that follows from the settings, as one that holds such items."""
    if not (isinstance(value, Input) and _is_list(lanes.inputs.peek(value))):
        return value
    items = items_of(lanes, value)
    return tuple(items) if isinstance(value.value, tuple) else new_list(lanes, items)


def binary(lanes: Lanes, function: Any, a: Any, b: Any) -> Any:
    if isinstance(a, Either) and not is_number(lanes, a.yes):
        return lanes.either(a, lambda each: binary(lanes, function, each, b))
    if isinstance(b, Either) and not is_number(lanes, b.yes):
        return lanes.either(b, lambda each: binary(lanes, function, a, each))
    if any(isinstance(each, Row) and each.array.is_state for each in (a, b)):
        raise RefusedError(
            "state is a list, which + joins and * repeats; say which is meant, with "
            "`np.array(...)` for item by item, or else with `list(...)`"
        )
    is_repeat = function is operator.mul and (_is_list(a) or _is_list(b))
    if is_repeat and not (is_array(lanes, a) or is_array(lanes, b)):
        items, times = (a, b) if _is_list(a) else (b, a)
        times, once = lanes.fixed(times, "a list's length"), items_of(lanes, items)
        if not isinstance(times, int | np.integer):
            raise RefusedError("a list can only be repeated, a whole number of times; write a loop")
        check_length(len(once) * int(times))
        return tuple(once * times) if isinstance(items, tuple) else new_list(lanes, once * times)
    if can_fold(lanes, a, b):
        return in_python(lanes, function, a, b)
    a, b = _opened(lanes, a), _opened(lanes, b)
    if function is operator.add and _is_list(a) and _is_list(b):
        if isinstance(a, tuple):
            return *a, *items_of(lanes, b)
        return list_of(lanes, entries_of(lanes, a) + entries_of(lanes, b))
    if function in (operator.mod, operator.floordiv, operator.truediv):
        lanes.note_span(a, b)
    return arithmetic.binary(lanes, function, a, b)


def unary(lanes: Lanes, function: Any, a: Any) -> Any:
    if is_settled(a) and not (function is operator.invert and lanes.mode is Mode.NUMPY):
        return in_python(lanes, function, a)
    if function is operator.not_:
        return lanes.invert(truth(lanes, a))
    a = lanes.value(a)
    if function is not operator.invert:
        return binary(lanes, operator.mul, a, -1 if function is operator.neg else 1)
    if a.kind is BOOL and lanes.mode is Mode.PYTHON:
        raise RefusedError("~ of a bool is -1 or -2; write `not`")
    return lanes.invert(a) if a.kind is BOOL else arithmetic.binary(lanes, operator.xor, a, -1)


def _compare_in_order(lanes: Lanes, relation: Any, a: list[Any], b: list[Any]) -> Mask:
    result: Mask = relation(len(a), len(b))
    for x, y in reversed(list(zip(a, b, strict=False))):
        is_tied = truth(lanes, compare(lanes, operator.eq, x, y))
        result = lanes.merge(is_tied, result, truth(lanes, compare(lanes, relation, x, y)))
    return result


def compare(lanes: Lanes, relation: Any, a: Any, b: Any) -> Any:
    """`relation` may also be `is_`, or `contains` with the container first."""
    if isinstance(a, Either):
        return lanes.either(a, lambda each: compare(lanes, relation, each, b))
    if isinstance(b, Either):
        return lanes.either(b, lambda each: compare(lanes, relation, a, each))
    is_equality = relation in (operator.eq, operator.ne)
    if is_equality and any(
        is_number(lanes, x) and isinstance(y, str) and lanes.mode is Mode.NUMPY
        for x, y in ((a, b), (b, a))
    ):
        raise RefusedError("it compares a number with text")
    if is_settled(a, b) and not (relation is operator.contains and lanes.mode is Mode.NUMPY):
        return in_python(lanes, relation, a, b)
    if relation is operator.contains:
        return lanes.one_of(
            *[
                lanes.both(present, truth(lanes, compare(lanes, operator.eq, item, b)))
                for present, item in entries_of(lanes, a)
            ]
        )
    lanes.note_span(a, b)
    lanes.note_span(b, a)
    a, b = (_opened(lanes, lanes.lower(each)) for each in (a, b))
    if relation is operator.is_:
        if not any(each is None or type(each) is object for each in (a, b)):
            raise RefusedError("`is` works only with None; write `==`, `if x` or `if not x`")
        return a is b
    if a is None or b is None:
        return relation is operator.ne if is_equality else lanes.number(None)
    if _is_list(a) and _is_list(b):
        if isinstance(a, tuple) != isinstance(b, tuple):
            raise RefusedError("a list never equals a tuple; make both lists")
        return _compare_in_order(lanes, relation, items_of(lanes, a), items_of(lanes, b))
    return arithmetic.compare(lanes, relation, a, b)
