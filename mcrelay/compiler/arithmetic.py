"""Python's operators on numbers in the lanes, with the faults that Python would raise."""

import math
import operator
from collections.abc import Callable
from typing import Any

from mcrelay.compiler.inputs import kind_of
from mcrelay.compiler.ir import BOOL, DOUBLE, INT, WORD, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.values import Mask, RefusedError

Operator = Callable[..., Any]

_PLAIN: dict[Operator, tuple[str, str]] = {
    operator.add: ("add", "+"),
    operator.sub: ("sub", "-"),
    operator.mul: ("mul", "*"),
}
_BITWISE: dict[Operator, str] = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
COMPARISONS: dict[Operator, str] = {
    getattr(operator, name): name for name in ("lt", "le", "gt", "ge", "eq", "ne")
}
_LARGEST_FACTOR = 2**15


def compare(lanes: Lanes, relation: Operator, a: Any, b: Any) -> Mask:
    a, b = lanes.number(a), lanes.number(b)
    if not (isinstance(a, Value) or isinstance(b, Value)):
        return bool(relation(a, b))
    kind, name = max(lanes.kind(a, b), INT), COMPARISONS[relation]
    if kind.is_float:
        test = "fcmp une" if name == "ne" else f"fcmp o{name}"
    else:
        test = (
            f"icmp {name}" if name in ("eq", "ne") else f"icmp {'u' if kind is WORD else 's'}{name}"
        )
    return lanes.emit(BOOL, test + " {0}, {1.name}", lanes.value(a, kind), lanes.value(b, kind))


def intrinsic(lanes: Lanes, name: str, *numbers: Any) -> Value:
    """One of LLVM's functions of floats."""
    kind = float_kind(lanes, *numbers)
    operands = ", ".join(f"{{{index}}}" for index in range(len(numbers)))
    values = [lanes.value(each, kind) for each in numbers]
    return lanes.emit(kind, f"call {{t}} @llvm.{name}({operands})", *values)


def float_kind(lanes: Lanes, *numbers: Any) -> Kind:
    kind = lanes.kind(*map(lanes.number, numbers))
    return kind if kind.is_float else lanes.real


def unchecked(lanes: Lanes, name: str, a: Any, b: Any, kind: Kind = INT) -> Any:
    """One instruction. With constants, `name` must be add, sub or mul."""
    a, b = lanes.number(a), lanes.number(b)
    if not (isinstance(a, Value) or isinstance(b, Value)):
        return getattr(operator, name)(a, b)
    if kind.is_float:  # only a user's code may care about the sign of 0
        name = f"f{name}" if lanes.mode is Mode.PYTHON else f"f{name} nsz"
    return lanes.emit(kind, name + " {0}, {1.name}", lanes.value(a, kind), lanes.value(b, kind))


def _overflow(symbol: str) -> Callable[[Any, Any], Exception]:
    return lambda a, b: OverflowError(
        f"{a} {symbol} {b} is past 2**31, the range of a whole number here; use a float"
    )


def _plain(lanes: Lanes, function: Operator, a: Any, b: Any) -> Any:
    kind, (name, symbol) = max(lanes.kind(a, b), INT), _PLAIN[function]
    is_checked = lanes.mode is Mode.PYTHON or (lanes.mode is Mode.NUMPY and name == "mul")
    if kind is INT and is_checked:
        pair = f"{{{{{lanes.type(INT, any(getattr(x, 'varies', 0) for x in (a, b)))}, "
        pair += f"{lanes.type(BOOL, any(getattr(x, 'varies', 0) for x in (a, b)))}}}}}"
        call = f"call {pair} @llvm.s{name}.with.overflow({{0}}, {{1}})"
        both = lanes.emit(INT, call, lanes.value(a, INT), lanes.value(b, INT))
        lanes.check(
            lanes.emit(BOOL, f"extractvalue {pair} {{0.name}}, 1", both), _overflow(symbol), a, b
        )
    return unchecked(lanes, name, a, b, kind)


def _check_divisor(lanes: Lanes, a: Any, b: Any) -> None:
    if lanes.mode is Mode.PYTHON:
        is_zero = compare(lanes, operator.eq, b, 0)
        lanes.check(is_zero, lambda a: ZeroDivisionError(f"{a} is divided by 0"), a)


def _divide_floats(lanes: Lanes, x: Value, y: Value, quotient: Value) -> tuple[Value, Value]:
    if lanes.mode is Mode.PYTHON:
        sizes = intrinsic(lanes, "fabs", x), intrinsic(lanes, "fabs", quotient)
        is_rounded = lanes.one_of(*[compare(lanes, operator.ge, size, 2.0**53) for size in sizes])
        problem = "{} is divided by {}, but // and % are exact only within 2**53"
        lanes.check(is_rounded, lambda *both: OverflowError(problem.format(*both)), x, y)
    rest = intrinsic(lanes, "fma", unchecked(lanes, "sub", 0, quotient, DOUBLE), y, x)
    rest = lanes.merge(compare(lanes, operator.eq, quotient, 0), x, rest)  # y may be infinite
    # The quotient may have been rounded up to a whole number.
    is_over = compare(lanes, operator.lt, unchecked(lanes, "mul", rest, y, DOUBLE), 0)
    quotient = lanes.merge(is_over, unchecked(lanes, "sub", quotient, 1, DOUBLE), quotient)
    rest = lanes.merge(is_over, unchecked(lanes, "add", rest, y, DOUBLE), rest)
    return quotient, intrinsic(lanes, "copysign", rest, y)


def divide(lanes: Lanes, a: Any, b: Any) -> tuple[Any, Any]:
    """`divmod`, which rounds down."""
    a, b = lanes.number(a), lanes.number(b)
    kind = max(lanes.kind(a, b), INT)
    if not kind.is_float and isinstance(b, int) and b > 0 and b.bit_count() == 1:
        shift = "lshr" if kind is WORD else "ashr"
        low = unchecked(lanes, "and", lanes.value(a, kind), b - 1, kind)
        return unchecked(lanes, shift, lanes.value(a, kind), b.bit_length() - 1, kind), low
    _check_divisor(lanes, a, b)
    x, y = lanes.value(a, DOUBLE), lanes.value(b, DOUBLE)  # exact for every whole number
    quotient = intrinsic(lanes, "floor", unchecked(lanes, "div", x, y, DOUBLE))
    if kind.is_float:
        quotient, rest = _divide_floats(lanes, x, y, quotient)
        return lanes.cast(quotient, kind), lanes.cast(rest, kind)
    rest = intrinsic(lanes, "fmuladd", unchecked(lanes, "sub", 0, quotient, DOUBLE), y, x)
    if lanes.mode is Mode.PYTHON and kind is INT and (isinstance(b, Value) or b == -1):
        lanes.check(compare(lanes, operator.ge, quotient, 2.0**31), _overflow("//"), a, b)
    is_zero = compare(lanes, operator.eq, b, 0)
    return (
        lanes.merge(is_zero, 0, lanes.cast(quotient, kind)),
        lanes.merge(is_zero, 0, lanes.cast(rest, kind)),
    )


def _shift(lanes: Lanes, function: Operator, a: Any, b: Any) -> Any:
    is_word, is_left = lanes.kind(a) is WORD, function is operator.lshift
    kind, name = WORD if is_word else INT, "shl" if is_left else "lshr" if is_word else "ashr"
    a = lanes.value(a, kind)
    if is_word or lanes.mode is Mode.OURS:
        return unchecked(lanes, name, a, unchecked(lanes, "and", lanes.value(b), 31, kind), kind)
    lanes.check(compare(lanes, operator.lt, b, 0), lambda b: ValueError(f"a shift by {b}"), b)
    is_long = compare(lanes, operator.gt, lanes.value(b, WORD), 31)
    bits = lanes.merge(is_long, 31, b)
    shifted = unchecked(lanes, name, a, bits)
    if is_left:
        is_lost = compare(lanes, operator.ne, unchecked(lanes, "ashr", shifted, bits), a)
        is_gone = lanes.both(is_long, compare(lanes, operator.ne, a, 0))
        lanes.check(lanes.one_of(is_lost, is_gone), _overflow("<<"), a, b)
    return shifted


def _needs_64_bits(function: Operator, a: Any, b: Any) -> bool:
    constants = [abs(each) for each in (a, b) if isinstance(each, int)]
    is_product = function is operator.mul and max(constants, default=0) > _LARGEST_FACTOR
    return is_product or function is operator.lshift or max(constants, default=0) >= 2**30


def binary(lanes: Lanes, function: Operator, a: Any, b: Any) -> Any:
    """Any operator but `**`, where one side at least is not a constant."""
    a, b = lanes.number(a), lanes.number(b)
    kind = lanes.kind(a, b)
    has_floats = any(
        isinstance(x, float) or (isinstance(x, Value) and x.kind.is_float) for x in (a, b)
    )
    if lanes.mode is Mode.NUMPY and not has_floats and _needs_64_bits(function, a, b):
        raise RefusedError("this needs whole numbers of 64 bits")
    if function in _PLAIN:
        return _plain(lanes, function, a, b)
    if function is operator.truediv:
        _check_divisor(lanes, a, b)
        kind = float_kind(lanes, a, b)
        return unchecked(lanes, "div", lanes.value(a, kind), b, kind)
    if function in (operator.floordiv, operator.mod):
        return divide(lanes, a, b)[function is operator.mod]
    if kind.is_float:
        raise RefusedError("bit operators take bools, or whole numbers within 2**31; use int(x)")
    if function in _BITWISE:
        return unchecked(lanes, _BITWISE[function], lanes.value(a, kind), b, kind)
    if function in (operator.lshift, operator.rshift):
        return _shift(lanes, function, a, b)
    raise RefusedError("this operator is not supported; write a loop")


def is_nan(lanes: Lanes, number: Any) -> Mask:
    return lanes.kind(lanes.number(number)).is_float and compare(lanes, operator.ne, number, number)


def is_not_finite(lanes: Lanes, number: Any) -> Mask:
    if not lanes.kind(lanes.number(number)).is_float:
        return False
    return lanes.invert(compare(lanes, operator.lt, intrinsic(lanes, "fabs", number), math.inf))


def whole(lanes: Lanes, number: Any, rounding: str = "trunc") -> Any:
    """`int(number)`, after one of LLVM's ways to round."""
    number = lanes.number(number)
    if not lanes.kind(number).is_float:
        return lanes.value(number, INT)
    rounded = lanes.value(number) if rounding == "trunc" else intrinsic(lanes, rounding, number)
    if lanes.mode is not Mode.OURS:
        is_above = compare(lanes, operator.ge, rounded, -(2.0**31))
        fits = lanes.both(is_above, compare(lanes, operator.lt, rounded, 2.0**31))
        problem = "{} cannot be made a whole number within 2**31"
        lanes.check(lanes.invert(fits), lambda x: OverflowError(problem.format(x)), number)
    return lanes.cast(rounded, INT)


def fitted(lanes: Lanes, number: Any, kind: Kind, name: str) -> Any:
    """A number as the state called `name` holds it, or as an index."""
    number = lanes.number(number)
    if lanes.mode is Mode.OURS or not lanes.kind(number).is_float:
        is_index = kind is INT and kind_of(number, lanes.real)
        return int(number) if is_index else lanes.value(number, kind)
    lanes.check(is_nan(lanes, number), lambda: ValueError(f"{name} would be NaN"))
    value = lanes.value(lanes.value(number), kind)
    if kind is INT:
        is_lost = compare(
            lanes, operator.ne, lanes.value(value, DOUBLE), lanes.value(number, DOUBLE)
        )
        problem = f"{name} holds whole numbers within 2**31, not {{}}"
        lanes.check(is_lost, lambda x: ValueError(problem.format(x)), number)
    return value
