"""The axes of a sweep, as users write them."""

import difflib
import itertools
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.settings import Settings, as_word, is_text, read_value, spelled, typed

Axes = dict[str, tuple[Any, ...]]
Tied = dict[str, Axes]
"""For an axis, the settings that move with it, and their value at each of its places."""

MOST_RESULTS = 200_000
_MAY_VARY = "the model's settings, hyperparameters and rules' parameters"


def axis_name(text: str) -> str:
    return text.lstrip("-").lower().replace("-", "_")


def match_name(written: str, names: Iterable[str]) -> str:
    """The one of `names` that this spells, in any case and with - for _. Or else `written`."""
    alike = [name for name in names if axis_name(name) == axis_name(written)]
    same_case = [name for name in alike if name.replace("-", "_") == written.replace("-", "_")]
    return [*same_case, *alike, written][0]


def _range(text: str) -> list[int | float | str]:
    """MATLAB's start:step:stop or start:stop, in decimal arithmetic so that 0.1:0.1:0.3 ends."""
    words = [word.strip() for word in text.split(":")]
    try:
        start, step, stop = map(Decimal, words if len(words) != 2 else [words[0], "1", words[1]])
        if not all(abs(number) < 10**100 for number in (start, step, stop)):
            raise ValueError
    except ValueError, InvalidOperation:
        raise ValueError("a range is start:step:stop, such as 25:5:50") from None

    def steps(step: Decimal, stop: Decimal) -> Decimal:
        return (stop - start) / step if abs(step) > 1e-100 else Decimal(-1)

    def whole(number: Decimal) -> bool:
        return number == number.to_integral_value()

    count, swapped = steps(step, stop), steps(stop, step)
    # As in 0:30:5, which has one point, or -10:10:2, which misses its end where -10:2:10 meets it.
    if len(words) == 3 and swapped >= 1 and (count < 1 or (not whole(count) and whole(swapped))):
        raise ValueError(
            f"a range is start:step:stop, so write {words[0]}:{words[2]}:{words[1]}; if you meant "
            "the other, list its values"
        )
    if count < 0 or (0 < count < 1):
        raise ValueError("a range is start:step:stop, and this step does not lead to its stop")
    if count >= MOST_RESULTS:
        raise ValueError(f"a sweep takes at most {MOST_RESULTS:,} results")
    return [typed(str(start + index * step)) for index in range(int(count) + 1)]


def _rounded(value: Any) -> Any:
    """To the digits that are shown, so that NumPy's 0.30000000000000004 is 0.3."""
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    return float(spelled(value)) if isinstance(value, float) else value


def expand(values: Any, as_text: bool = False) -> Iterable[Any]:
    """Each of one or several values, with words read and ranges filled in. Raises `ValueError`."""
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    for value in [values] if is_one else values:
        if not isinstance(value, str):
            yield value
            continue
        if "," in value:
            raise ValueError("part values with spaces, and a value for each relay with /")
        for word in re.sub(r"\s*:\s*", ":", value).split():
            if as_text:
                yield word
            else:
                yield from _range(word) if ":" in word else [read_value(word)]


def named_axes(lists: Iterable[list[Any]]) -> dict[str, list[Any]]:
    """From lists that each hold a name and then its values."""
    vary: dict[str, list[Any]] = {}
    for name, *values in lists:
        if vary.setdefault(name, values) is not values:
            raise SettingError("vary", name, "is given twice")
    return vary


def axis_values(
    written: str, values: Any, owners: Iterable[type[Settings]], what: str = _MAY_VARY
) -> tuple[str, tuple[Any, ...]]:
    """The name of a setting of one of `owners`, and its clean values."""
    owner = {name: settings for settings in owners for name in settings.names()}
    if not isinstance(written, str) or (name := match_name(written, owner)) not in owner:
        near = difflib.get_close_matches(str(written), owner, n=1)
        hint = "".join(f"; did you mean {each.replace('_', '-')}?" for each in near)
        raise SettingError("vary", written, f"only {what} can vary{hint}")
    try:
        each = expand(values, is_text(owner[name], name))
        cleaned = [owner[name].clean(name, value) for value in each]
    except SettingError as error:
        raise SettingError("vary", [written, error.value], error.problem) from None
    except ValueError as error:
        raise SettingError("vary", [written, values], str(error)) from None
    if not cleaned:
        raise SettingError("vary", written, "needs at least one value")
    return name, tuple(map(_rounded, cleaned))


def make_axes(vary: Mapping[str, Any], owners: list[type[Settings]], what: str = _MAY_VARY) -> Axes:
    if not isinstance(vary, Mapping) or not vary:
        raise InputError("a sweep needs something to vary, such as --vary snr-db 25:5:50")
    axes: Axes = {}
    for written, given in vary.items():
        name, values = axis_values(written, given, owners, what)
        if name in axes:
            raise SettingError("vary", written, "is given twice")
        axes[name] = tuple(dict.fromkeys(values))
    return axes


def varied(axes: Axes, tied: Tied) -> Axes:
    """Each axis, and after it the settings that move with it."""
    return {n: v for name in axes for n, v in {name: axes[name], **tied.get(name, {})}.items()}


def points(
    model: Any, axes: Axes, tied: Tied, fixed: Mapping[str, Any]
) -> list[tuple[dict[str, Any], Any]]:
    """Each point in row-major order, with a model whose settings may not go together."""
    names = list(varied(axes, tied))
    steps = [zip(axes[name], *tied.get(name, {}).values(), strict=True) for name in axes]
    grid = [dict(zip(names, sum(rows, ()), strict=True)) for rows in itertools.product(*steps)]
    own = {*names} & {*model.names()}
    return [(p, model.unchecked(**fixed, **{name: p[name] for name in own})) for p in grid]


def describe_axes(axes: Axes, tied: Tied | None = None) -> str:
    """The grid in one line."""

    def listed(name: str, values: tuple[Any, ...]) -> str:
        texts = [as_word(value) for value in values]
        gap = ", " if any(" " in text for text in texts) else " "
        if len(texts) > 12:
            return f"{name} = {gap.join(texts[:3])} ... {texts[-1]} ({len(texts):,} values)"
        return f"{name} = {gap.join(texts)}"

    each = [varied({name: values}, tied or {}) for name, values in axes.items()]
    return "; ".join(", with ".join(itertools.starmap(listed, own.items())) for own in each)
