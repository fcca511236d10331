"""Python's and NumPy's functions, written in the plain Python that the compiler takes.

The C library's logarithm and exponential do not vectorise, so they are here too.
"""

import bisect
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mcrelay.kernels.words import LOG_2, polynomial

_LOG_2_HIGH = 0.693359375  # so short that its product with an exponent is exact
_LOG_2_LOW = -2.1219444005469058e-4
# log₂((1 + s) / (1 - s)) / s in s², and exp(r), as Taylor series with the highest power first.
_LOGARITHM = tuple(2 / LOG_2 / n for n in range(19, 0, -2))
_EXPONENTIAL = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_NOT_GIVEN = object()


# These have no Python form: `primitives.py` compiles each.


def is_single(x: float) -> bool: ...  # type: ignore[empty-body]
def split_float(x: float) -> tuple[float, float]: ...  # type: ignore[empty-body]
def times_power_of_two(x: float, whole: float) -> float: ...  # type: ignore[empty-body]
def nearest(x: float) -> float: ...  # type: ignore[empty-body]
def real(x: Any) -> float: ...  # type: ignore[empty-body]
def wide(x: Any) -> float: ...  # type: ignore[empty-body]
def like(x: float, *others: Any) -> float: ...  # type: ignore[empty-body]
def root(x: float) -> float: ...  # type: ignore[empty-body]
def raises() -> bool: ...  # type: ignore[empty-body]
def unchecked(function: Callable[..., Any], *arguments: Any) -> Any: ...
def call_out(address: int, *values: Any) -> float: ...  # type: ignore[empty-body]
def sorted_pairs(pairs: Any, reverse: bool) -> Any: ...


# These are compiled there too, and also run in ordinary Python.


def number(x: Any) -> Any:
    return x + 0


def stop(error: Callable[..., Exception], *values: Any) -> None:
    raise error(*values)


def array_of(count: int, item: Callable[[int], Any]) -> Any:
    """In the lanes, an item is worked out only where it is read."""
    return np.array([item(index) for index in range(count)])


def long_range(count: int) -> range:
    """For a loop whose body is too long to be worth unrolling."""
    return range(count)


def _log2(x: float) -> float:
    is_tiny = x < (2.0**-126 if is_single(x) else 2.0**-1022)
    mantissa, exponent = split_float(x * 2.0**64 if is_tiny else x)
    s = (mantissa - 1) / (mantissa + 1)
    series = polynomial(_LOGARITHM[-5:] if is_single(x) else _LOGARITHM, s * s)
    usual = s * series + (exponent - 64 if is_tiny else exponent)
    if 0 < x < math.inf:
        return usual
    return -math.inf if x == 0 else math.nan if x < 0 else x


def _scaled_exp(rest: float, whole: float) -> float:
    series = polynomial(_EXPONENTIAL[-8:] if is_single(rest) else _EXPONENTIAL, rest)
    half = nearest(whole * 0.5)  # in two factors, it overflows and underflows where it should
    return times_power_of_two(times_power_of_two(series, half), whole - half)


def _exp(x: float) -> float:
    most = 110.0 if is_single(x) else 760.0
    x = -most if x < -most else most if x > most else x
    whole = nearest(x * (1 / LOG_2))
    return _scaled_exp(x - whole * _LOG_2_HIGH - whole * _LOG_2_LOW, whole)


def _exp2(x: float) -> float:
    most = 160.0 if is_single(x) else 1100.0
    x = -most if x < -most else most if x > most else x
    return _scaled_exp((x - nearest(x)) * LOG_2, nearest(x))


def _power(x: float, y: float) -> float:
    size = 1.0 if y == 0 or abs(x) == 1 else _exp2(y * _log2(abs(x)))
    is_whole = nearest(y) == y
    if is_whole and y > 0 and nearest(x) == x and size < 2.0**40:
        size = nearest(size)
    if x < 0 and is_whole:
        return size if nearest(y * 0.5) == y * 0.5 else -size
    return math.nan if -math.inf < x < 0 else size


def _log1p(x: float) -> float:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded if 0 < rounded < math.inf else 0.0
    return _log2(rounded) * LOG_2 + lost


def _in_domain(x: float, is_outside: bool, name: str) -> float:
    if raises() and is_outside:
        raise ValueError(f"math domain error: {name} of {x}")
    return x


def _in_range(result: float, x: float, name: str) -> float:
    if raises() and abs(result) == math.inf and abs(x) != math.inf:
        raise OverflowError(f"math range error: {name} of {x}")
    return result


def log2(x: float) -> float:
    return unchecked(_log2, _in_domain(real(x), not x > 0, "the logarithm"))


def log(x: float, base: float | None = None) -> float:
    return log2(x) * LOG_2 if base is None else log2(x) / log2(base)


def log10(x: float) -> float:
    return log2(x) * math.log10(2)


def log1p(x: float) -> float:
    return unchecked(_log1p, _in_domain(real(x), not x > -1, "log1p"))


def sqrt(x: float) -> float:
    return root(_in_domain(real(x), not x >= 0, "the square root"))


def exp(x: float) -> float:
    return _in_range(unchecked(_exp, real(x)), x, "exp")


def power(x: float, y: float) -> float:
    """`x ** y` in general. Small whole powers are products."""
    if raises() and x == 0 and -math.inf < y < 0:
        raise ZeroDivisionError(f"0 is raised to the power {y}")
    result = like(unchecked(_power, wide(x), wide(y)), x, y)
    _in_domain(x, result != result, "a fractional power")
    return result if abs(y) == math.inf else _in_range(result, x, "a power")


def whole_power(x: Any, n: int) -> Any:
    result = 1
    for _ in range(-n if n < 0 else n):
        result = result * x
    return _in_range(1 / result if n < 0 else result, x, "a power")


def _quietly(function: Callable[[float], float]) -> Callable[[float], float]:
    """NumPy's form, which gives an infinity where `math` raises."""

    def quiet(x: float) -> float:
        result = unchecked(function, x)
        _in_domain(x, result != result, "this function")
        return result

    return quiet


def total(items: Iterable[Any], start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def product(items: Iterable[Any], start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def any_of(items: Iterable[Any]) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_of(items: Iterable[Any]) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _best(is_most: bool, arguments: tuple[Any, ...], key: Any, default: Any) -> Any:
    best = best_key = None
    for item in arguments[0] if len(arguments) == 1 else arguments:
        own = item if key is None else key(item)
        if best_key is None or (own > best_key if is_most else own < best_key):
            best, best_key = item, own
    if best_key is None:
        if default is _NOT_GIVEN:
            raise ValueError("there is nothing to take the min or max of")
        return default
    return best


def most(*arguments: Any, key: Any = None, default: Any = _NOT_GIVEN) -> Any:
    return _best(True, arguments, key, default)


def least(*arguments: Any, key: Any = None, default: Any = _NOT_GIVEN) -> Any:
    return _best(False, arguments, key, default)


def first(items: Iterable[Any], default: Any = _NOT_GIVEN) -> Any:
    """`next`, of a generator that is used only once."""
    for item in items:
        return item
    if default is _NOT_GIVEN:
        raise StopIteration("there is no first item")
    return default


def in_order(items: Iterable[Any], key: Any = None, reverse: bool = False) -> Any:
    pairs = [(item if key is None else key(item), item) for item in list(items)]
    return sorted_pairs(pairs, reverse)


def index_of(items: Any, wanted: Any) -> int:
    for index, item in enumerate(items):
        if item == wanted:
            return index
    raise ValueError(f"{wanted} is not in the list")


def contains(items: Iterable[Any], wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item == wanted:
            return True
    return False


def count_of(items: Any, wanted: Any) -> int:
    return total(item == wanted for item in items)


def look_up(table: dict[Any, Any], wanted: Any, default: Any = _NOT_GIVEN) -> Any:
    for key in table:
        if key == wanted:
            return table[key]
    if default is _NOT_GIVEN:
        raise KeyError(wanted)
    return default


def _filled(size: int, value: Any, dtype: Any = None) -> Any:
    return np.array([value] * size, dtype)


def _clipped(x: float, low: float | None, high: float | None) -> float:
    x = x if low is None else most(x, low)
    return x if high is None else least(x, high)


def _numbers(items: Any) -> Any:
    """NumPy's reductions go through all axes, and these through just one."""
    return (number(item) for item in items)


def _interpolated(x: float, xs: Any, ys: Any) -> float:
    right = least(most(_place_among(xs, x, "right"), 1), len(xs) - 1)
    low, high = xs[right - 1], xs[right]
    if x >= high or x < low:
        return float(ys[right] if x >= high else ys[right - 1])
    return ys[right - 1] + (ys[right] - ys[right - 1]) / (high - low) * (x - low)


def _place_among(levels: Any, x: float, side: str = "left") -> int:
    return total(level < x if side == "left" else level <= x for level in levels)


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": lambda items: total(items),
    "prod": lambda items: product(items),
    "mean": lambda items: total(items) / len(items),
    "max": lambda items: most(_numbers(items)),
    "min": lambda items: least(_numbers(items)),
    "any": lambda items: any_of(_numbers(items)),
    "all": lambda items: all_of(_numbers(items)),
    "argmax": lambda items: most(range(len(items)), key=lambda index: number(items[index])),
    "argmin": lambda items: least(range(len(items)), key=lambda index: number(items[index])),
}
METHODS: dict[str, Callable[..., Any]] = {
    **_REDUCTIONS,
    "index": index_of,
    "count": count_of,
    "get": lambda table, key, default=None: look_up(table, key, default),
    "values": lambda table: [table[key] for key in table],
    "items": lambda table: [(key, table[key]) for key in table],
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, each.__name__): each for each in (log, log2, log10, log1p, sqrt, exp)},
    **{getattr(np, each.__name__): _quietly(each) for each in (log, log2, log10, log1p, sqrt, exp)},
    sum: total,
    max: most,
    min: least,
    any: any_of,
    all: all_of,
    next: first,
    sorted: in_order,
    iter: lambda items: (item for item in items),
    map: lambda function, items: (function(item) for item in items),
    filter: lambda test, items: (item for item in items if (test or bool)(item)),
    bisect.bisect_left: lambda levels, x: _place_among(levels, x),
    bisect.bisect_right: lambda levels, x: _place_among(levels, x, "right"),
    pow: lambda x, y: x**y,
    math.pow: lambda x, y: float(x) ** y,
    math.exp2: lambda x: 2.0**x,
    math.fsum: total,
    math.prod: product,
    math.hypot: lambda *sides: sqrt(total(side * side for side in sides)),
    math.degrees: lambda x: x * (180 / math.pi),
    math.radians: lambda x: x * (math.pi / 180),
    math.isnan: lambda x: x != x,
    math.isinf: lambda x: abs(x) == math.inf,
    math.isfinite: lambda x: abs(x) < math.inf,
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    np.power: lambda x, y: x**y,
    np.square: lambda x: x * x,
    np.sign: lambda x: (x > 0) - (x < 0),
    np.maximum: lambda x, y: y if y != y else most(x, y),
    np.minimum: lambda x, y: y if y != y else least(x, y),
    np.clip: _clipped,
    np.where: lambda test, yes, no: yes if test else no,
    **{getattr(np, name): reduction for name, reduction in _REDUCTIONS.items()},
    np.count_nonzero: lambda items: total(item != 0 for item in items),
    np.dot: lambda a, b: total(x * y for x, y in zip(a, b, strict=True)),
    np.interp: _interpolated,
    np.searchsorted: _place_among,
    np.full: _filled,
    np.zeros: lambda size, dtype=float: _filled(size, 0, dtype),
    np.ones: lambda size, dtype=float: _filled(size, 1, dtype),
    np.empty: lambda size, dtype=float: _filled(size, 0, dtype),
}
