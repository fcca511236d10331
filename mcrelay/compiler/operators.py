"""Operators and truth, for values of any sort."""

import operator
from typing import Any

from mcrelay.compiler import arithmetic
from mcrelay.compiler.containers import (
    entries_of,
    in_python,
    is_plain,
    is_settled,
    items_of,
    length,
    new_list,
)
from mcrelay.compiler.inputs import Input, kind_of
from mcrelay.compiler.ir import BOOL, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import Row, Table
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
    if isinstance(value, Items | Row | QueueRow | Span | Table):
        return arithmetic.compare(lanes, operator.gt, length(lanes, value), 0)
    return bool(in_python(lanes, bool, value))


def _is_list(value: Any) -> bool:
    return isinstance(value, tuple | list) or (isinstance(value, Items) and not value.is_array)


def binary(lanes: Lanes, function: Any, a: Any, b: Any) -> Any:
    if function is operator.mul and (_is_list(a) or _is_list(b)):
        items, times = (a, b) if _is_list(a) else (b, a)
        repeated = items_of(lanes, items) * lanes.fixed(times, "a list's length")
        return tuple(repeated) if isinstance(items, tuple) else new_list(lanes, repeated)
    if can_fold(lanes, a, b):
        return in_python(lanes, function, a, b)
    if function is operator.add and _is_list(a) and _is_list(b):
        if isinstance(a, tuple):
            return *a, *b
        return Items(entries_of(lanes, a) + entries_of(lanes, b), lanes.mask, lanes.loops)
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
    a, b = lanes.lower(a), lanes.lower(b)
    if relation is operator.is_:
        if isinstance(a, bool) or isinstance(b, bool):
            raise RefusedError("write `if x` or `if not x`, in place of `is True` or `is False`")
        return a is b
    if is_equality and (a is None or b is None):
        return relation is operator.ne
    if _is_list(a) and _is_list(b):
        return _compare_in_order(lanes, relation, items_of(lanes, a), items_of(lanes, b))
    return arithmetic.compare(lanes, relation, a, b)
