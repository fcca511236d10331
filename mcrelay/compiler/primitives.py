"""The functions that are compiled directly. Each takes the lanes, and then its own arguments."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mcrelay.compiler import library
from mcrelay.compiler.arithmetic import (
    binary,
    compare,
    divide,
    fitted,
    float_kind,
    intrinsic,
    is_nan,
    is_not_finite,
    unchecked,
    whole,
)
from mcrelay.compiler.containers import (
    bound,
    dense_span,
    entries_of,
    in_python,
    is_settled,
    items_of,
    length,
    list_of,
    new_list,
)
from mcrelay.compiler.ir import BOOL, DOUBLE, INT, LONG, SINGLE, WORD, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import Table
from mcrelay.compiler.operators import compare as compare_any
from mcrelay.compiler.operators import truth
from mcrelay.compiler.values import Items, Mask, RefusedError, Span
from mcrelay.kernels import words
from mcrelay.model import fading_laws

_MOST_SORTED = 64
_FORMATS = {SINGLE: (INT, 23, 127), DOUBLE: (LONG, 52, 1023)}
"""A float's bits as a whole number, the bits of its mantissa, and its exponent's bias."""
_IN_THE_C_LIBRARY = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "expm1", "erf", "erfc", "lgamma", "gamma", "fmod", "cbrt"),
)


def _bits_as(lanes: Lanes, value: Value, kind: Kind) -> Value:
    return lanes.emit(kind, "bitcast {0} to {t}", value)


def _split_float(lanes: Lanes, x: Value) -> tuple[Value, Value]:
    """A mantissa from √½ to √2, and the exponent."""
    kind, bits, _ = _FORMATS[x.kind]
    root_half = int(np.array(math.sqrt(0.5), x.kind.dtype).view(kind.dtype))
    shifted = unchecked(
        lanes, "sub", _bits_as(lanes, x, kind), _whole(lanes, root_half, kind), kind
    )
    fraction = unchecked(lanes, "and", shifted, _whole(lanes, 2**bits - 1, kind), kind)
    mantissa = unchecked(lanes, "add", fraction, _whole(lanes, root_half, kind), kind)
    exponent = lanes.cast(unchecked(lanes, "ashr", shifted, bits, kind), INT)
    return _bits_as(lanes, mantissa, x.kind), lanes.cast(exponent, x.kind)


def _whole(lanes: Lanes, number: int, kind: Kind) -> Value:
    return Value(kind, str(number))


def _times_power_of_two(lanes: Lanes, number: Any, power: Value) -> Value:
    x = lanes.value(number)
    kind, bits, bias = _FORMATS[x.kind]
    exponent = lanes.cast(unchecked(lanes, "add", lanes.cast(power, INT), bias), kind)
    scale = _bits_as(lanes, unchecked(lanes, "shl", exponent, bits, kind), x.kind)
    return unchecked(lanes, "mul", x, scale, x.kind)


def _leading_zeros(lanes: Lanes, word: Value) -> Value:
    if lanes.counts_leading_zeros:
        return lanes.emit(WORD, "call {t} @llvm.ctlz({0}, i1 true)", word)
    # Older x86 has no such vector instruction, so read a float's exponent. With the bit below the
    # top one cleared, rounding cannot carry into it. The top bit itself would be a sign.
    below = unchecked(
        lanes, "xor", unchecked(lanes, "lshr", word, 1, WORD), np.uint32(2**32 - 1), WORD
    )
    top = lanes.cast(lanes.cast(unchecked(lanes, "and", word, below, WORD), INT), SINGLE)
    exponent = unchecked(lanes, "lshr", _bits_as(lanes, top, WORD), 23, WORD)
    zeros = unchecked(lanes, "sub", 127 + 31, exponent)
    return lanes.cast(lanes.emit(INT, "call {t} @llvm.smax({0}, {1})", zeros, lanes.value(0)), WORD)


def _row_of(lanes: Lanes, table: Any, row: Any) -> tuple[Value, ...]:
    pairs, row = Table.of(lanes, lanes.lower(table)), lanes.value(row)
    assert pairs
    if lanes.mask is not True:
        row = lanes.merge(lanes.mask, row, 0)
    both = pairs.fetch(lanes, LONG, row)
    if not both.varies:
        halves = both, unchecked(lanes, "lshr", both, 32, LONG)
        return tuple(_bits_as(lanes, lanes.cast(half, INT), SINGLE) for half in halves)
    numbers = f"<{2 * lanes.width} x float>"
    mixed = lanes.raw(SINGLE, True, f"bitcast {{0}} to {numbers}", both)

    def every_other(first: int) -> Value:
        order = ", ".join(f"i32 {2 * lane + first}" for lane in range(lanes.width))
        shuffle = f"shufflevector {numbers} {{0.name}}, {numbers} poison"
        return lanes.raw(SINGLE, True, f"{shuffle}, <{lanes.width} x i32> <{order}>", mixed)

    return every_other(0), every_other(1)


def _in_c(name: str) -> Callable[..., Value]:
    """One lane at a time."""

    def call(lanes: Lanes, *numbers: Any) -> Value:
        values = [lanes.spread(lanes.value(each, DOUBLE)) for each in numbers]
        rooms = [lanes.room(8 * lanes.width) for _ in values]
        for value, room in zip(values, rooms, strict=True):
            lanes.store(value, room, room.name)
        symbol = "tgamma" if name == "gamma" else name
        lanes.declarations.add(f"declare double @{symbol}({', '.join(['double'] * len(values))})")
        with lanes.repeat(lanes.width) as lane:
            places = [lanes.offset(room, lane, 8) for room in rooms]
            own = [lanes.load(DOUBLE, False, place) for place in places]
            operands = ", ".join(f"{{{index}}}" for index in range(len(own)))
            answer = lanes.raw(DOUBLE, False, f"call double @{symbol}({operands})", *own)
            lanes.store(answer, places[0], rooms[0].name)
            lanes.effort += 50
        result = lanes.load(DOUBLE, True, rooms[0])
        if lanes.mode is Mode.PYTHON:
            problem = f"math domain or range error: {name} of {{}}"
            is_bad = lanes.merge(
                is_not_finite(lanes, values[0]), is_nan(lanes, result), is_not_finite(lanes, result)
            )
            lanes.check(is_bad, lambda x: ValueError(problem.format(x)), values[0])
        return lanes.cast(result, float_kind(lanes, *numbers))

    return call


def _short_range(start: int, stop: int, step: int) -> range:
    if max(abs(start), abs(stop), abs(stop - start), abs(step)) >= 2**31:
        raise OverflowError("a range must stay within 2**31; write `while True`")
    return range(start, stop, step)


def _range(lanes: Lanes, *ends: Any) -> Any:
    start, stop, step = (0, *ends, 1)[:3] if len(ends) == 1 else (*ends, 1)[:3]
    if is_settled(start, stop, step):
        whole_range = in_python(lanes, _short_range, start, stop, step)
        if isinstance(whole_range, range):
            return whole_range
        count = lanes.inputs.derive(len, whole_range)
    else:
        step = in_python(lanes, range, 0, 0, lanes.fixed(step, "a range's step")).step
        start, stop = (fitted(lanes, end, INT, "a range") for end in (start, stop))
        distance = binary(lanes, operator.sub, *((stop, start) if step > 0 else (start, stop)))
        count = divide(lanes, unchecked(lanes, "sub", distance, 1), abs(step))[0]
        is_some = compare(lanes, operator.gt, distance, 0)
        count = lanes.merge(is_some, unchecked(lanes, "add", count, 1), 0)

    def entry(index: Any) -> tuple[Mask, Any]:
        if is_settled(start, stop, index):
            return True, in_python(lanes, operator.getitem, whole_range, index)
        return True, unchecked(lanes, "add", start, unchecked(lanes, "mul", index, step))

    return Span(count, entry)


def _enumerate(lanes: Lanes, items: Any, start: Any = 0) -> Span:
    span = dense_span(lanes, items)

    def entry(index: Any) -> tuple[Mask, Any]:
        return True, (unchecked(lanes, "add", index, start), span.entry(index)[1])

    return dataclasses.replace(span, entry=entry, is_array=False, made_in=lanes.loops)


def _zip(lanes: Lanes, *each: Any, strict: bool = False) -> Span:
    spans = [dense_span(lanes, items) for items in each]
    count = spans[0].count
    for span in spans[1:]:
        if strict:
            differs = compare(lanes, operator.ne, count, span.count)
            lanes.check(differs, lambda: ValueError("zip's arguments differ in length"))
        if is_settled(count, span.count):
            count = in_python(lanes, min, count, span.count)
        else:
            count = lanes.merge(compare(lanes, operator.lt, span.count, count), span.count, count)
    return Span(
        count,
        lambda index: (True, tuple(span.entry(index)[1] for span in spans)),
        min([most for most in map(bound, spans) if most is not None], default=None),
        must_unroll=any(span.must_unroll for span in spans),
        made_in=lanes.loops,
        lists=tuple(pair for span in spans for pair in span.lists),
    )


def _reversed(lanes: Lanes, items: Any) -> Span:
    span = dense_span(lanes, items)

    def entry(index: Any) -> tuple[Mask, Any]:
        return span.entry(unchecked(lanes, "sub", unchecked(lanes, "sub", span.count, 1), index))

    return Span(span.count, entry, span.most, must_unroll=span.must_unroll, made_in=lanes.loops)


def _array(lanes: Lanes, items: Any, dtype: Any = None) -> Items:
    values = items_of(lanes, items)
    for value in values:
        lanes.number(value)
    if dtype is not None:
        values = [PRIMITIVES[dtype](lanes, value) for value in values]
    return new_list(lanes, values, is_array=True)


def _sorted_pairs(lanes: Lanes, pairs: Any, reverse: Any) -> Items:
    """By swapping neighbours, which keeps equals in order. Absent entries sink to the end."""
    entries = entries_of(lanes, pairs)
    if len(entries) > _MOST_SORTED:
        raise RefusedError(f"at most {_MOST_SORTED} items can be sorted; use `min` or `max`")
    relation = operator.gt if lanes.fixed(reverse, "`reverse`") else operator.lt
    for sweep in range(len(entries)):
        for place in range(sweep % 2, len(entries) - 1, 2):
            (has_a, a), (has_b, b) = pair = entries[place : place + 2]
            is_ahead = truth(lanes, compare_any(lanes, relation, b[0], a[0]))
            swaps = lanes.both(has_b, lanes.one_of(lanes.invert(has_a), is_ahead))
            entries[place : place + 2] = lanes.merge(swaps, (pair[1], pair[0]), (pair[0], pair[1]))
    return list_of(lanes, [(present, pair[1]) for present, pair in entries])


def _absolute(lanes: Lanes, x: Any) -> Any:
    if lanes.kind(x := lanes.value(x)).is_float:
        return intrinsic(lanes, "fabs", x)
    return lanes.merge(compare(lanes, operator.lt, x, 0), binary(lanes, operator.sub, 0, x), x)


def _round(lanes: Lanes, x: Any, digits: Any = None) -> Any:
    if digits is not None:
        raise RefusedError("`round` takes no digits here; write round(100 * x) / 100, say")
    return whole(lanes, x, "rint")


def _cast(kind: Kind) -> Callable[..., Value]:
    return lambda lanes, x: lanes.value(lanes.value(x), kind)


def _of_floats(name: str) -> Callable[..., Value]:
    return lambda lanes, *numbers: intrinsic(lanes, name, *numbers)


_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
PRIMITIVES: dict[Any, Callable[..., Any]] = {
    len: length,
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    list: lambda lanes, items=(): list_of(lanes, entries_of(lanes, items)),
    tuple: lambda lanes, items=(): tuple(items_of(lanes, items)),
    np.array: _array,
    bool: truth,
    int: whole,
    float: lambda lanes, x: lanes.value(lanes.value(x), lanes.real),
    round: _round,
    abs: _absolute,
    np.abs: _absolute,
    divmod: divide,
    math.trunc: whole,
    math.floor: functools.partial(whole, rounding="floor"),
    math.ceil: functools.partial(whole, rounding="ceil"),
    math.fabs: _of_floats("fabs"),
    math.copysign: _of_floats("copysign"),
    np.floor: _of_floats("floor"),
    np.ceil: _of_floats("ceil"),
    np.rint: _of_floats("rint"),
    np.bool: _cast(BOOL),
    np.int32: whole,
    np.int64: whole,
    np.uint32: _cast(WORD),
    np.float32: _cast(SINGLE),
    np.float64: _cast(DOUBLE),
    **{getattr(math, name): _in_c(name) for name in _IN_THE_C_LIBRARY},
    **{
        getattr(np, _NUMPY_NAMES.get(name, name)): _in_c(name)
        for name in _IN_THE_C_LIBRARY
        if hasattr(np, name)
    },
    words.leading_zeros: _leading_zeros,
    words.multiply_add: _of_floats("fmuladd"),
    fading_laws.float_bits: lambda lanes, x: _bits_as(lanes, x, WORD),
    fading_laws.row_of: _row_of,
    library.is_single: lambda lanes, x: float_kind(lanes, x) is SINGLE,
    library.split_float: _split_float,
    library.times_power_of_two: _times_power_of_two,
    library.nearest: _of_floats("rint"),
    library.root: _of_floats("sqrt"),
    library.number: lambda lanes, x: lanes.number(x),
    library.real: lambda lanes, x: lanes.value(x, float_kind(lanes, x)),
    library.wide: _cast(DOUBLE),
    library.like: lambda lanes, x, *others: lanes.value(x, float_kind(lanes, *others)),
    library.raises: lambda lanes: lanes.mode is Mode.PYTHON,
    library.long_range: lambda lanes, count: Span(count, lambda i: (True, i), is_long=True),
    library.sorted_pairs: _sorted_pairs,
}
