"""Declared settings: one dataclass field gives a setting's default, checks, help and flag."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from mcrelay.errors import SettingError


class Allowed(Protocol):
    """A set of values. `str` describes it."""

    def clean(self, value: Any) -> Any:
        """The value in its plain Python form. Raises `ValueError` if it is not in the set."""


@dataclass(frozen=True)
class Real:
    low: float
    high: float

    def clean(self, value: Any) -> float:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not (is_number and self.low <= value <= self.high):
            raise ValueError
        return float(value)

    def __str__(self) -> str:
        if math.isinf(self.low) and math.isinf(self.high):
            return "a number"
        return f"a number from {self.low:g} to {self.high:g}"


class Whole(Real):
    def clean(self, value: Any) -> int:
        if not super().clean(value).is_integer():
            raise ValueError
        return int(value)

    def __str__(self) -> str:
        if -self.low == self.high == 2**53:
            return "a whole number"
        return f"a whole number from {self.low:,} to {self.high:,}"


@dataclass(frozen=True)
class Choice:
    names: tuple[str, ...]

    def clean(self, value: Any) -> str:
        names = [plain_name(name) for name in self.names]
        return self.names[names.index(plain_name(str(value)))]

    def __str__(self) -> str:
        return "one of " + ", ".join(self.names)


class Switch:
    def clean(self, value: Any) -> bool:
        if value not in (True, False):
            raise ValueError
        return bool(value)

    def __str__(self) -> str:
        return "true or false"


@dataclass(frozen=True)
class OrNone:
    allowed: Allowed

    def clean(self, value: Any) -> Any:
        is_none = value is None or (isinstance(value, str) and plain_name(value) == "none")
        return None if is_none else self.allowed.clean(value)

    def __str__(self) -> str:
        return f"{self.allowed}, or none"


@dataclass(frozen=True)
class OneOrMore:
    """One value, kept bare, or a tuple of several."""

    allowed: Allowed

    def clean(self, value: Any) -> Any:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        values = tuple(map(self.allowed.clean, value if several else [value]))
        if not values:
            raise ValueError
        return values if len(values) > 1 else values[0]

    def __str__(self) -> str:
        return f"one or more values, each {self.allowed}"


class Text:
    def clean(self, value: Any) -> str:
        if not isinstance(value, str | None):
            raise ValueError
        return spelled(value)  # a file's `none` is read as None

    def __str__(self) -> str:
        return "text"


class Anything:
    def clean(self, value: Any) -> Any:
        return tuple(value) if isinstance(value, list) else value


class Several(OneOrMore):
    """A tuple, even of one value."""

    def clean(self, value: Any) -> tuple[Any, ...]:
        values = super().clean(value)
        return values if isinstance(values, tuple) else (values,)


_BY_TYPE: dict[Any, Allowed] = {
    bool: Switch(),
    int: Whole(-(2**53), 2**53),
    float: Real(-math.inf, math.inf),
    str: Text(),
}


def unaliased(kind: Any) -> Any:
    """What the name in a `type` statement stands for."""
    return unaliased(kind.__value__) if isinstance(kind, typing.TypeAliasType) else kind


def allowed_for(kind: Any) -> Allowed | None:
    """The values that an annotation stands for, if a flag and a file can hold them."""
    kind = unaliased(kind)
    origin, parts = typing.get_origin(kind), tuple(map(unaliased, typing.get_args(kind)))
    if kind in (tuple, list) or origin in (tuple, list, Sequence):
        return Several(_BY_TYPE[int if parts[:1] == (int,) else float])
    if origin is typing.Literal:
        return Choice(parts) if all(isinstance(part, str) for part in parts) else None
    if origin not in (typing.Union, types.UnionType):
        return _BY_TYPE.get(kind)
    each = [allowed_for(part) for part in parts if part is not type(None)]
    widest = max(each, key=lambda allowed: (isinstance(allowed, Several), type(allowed) is Real))
    if len(each) > 1 and isinstance(widest, Several):
        widest = OneOrMore(widest.allowed)
    return OrNone(widest) if widest and type(None) in parts else widest


_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
SEEDS = Whole(0, 2**63 - 1)


def plain_name(text: str) -> str:
    """A name as this package spells it: `Max_Link` is `max-link`."""
    return text.lower().replace("_", "-")


def typed(text: str) -> int | float | str:
    """A number if the text is one. The setting's own check judges it either way."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def read_value(text: str) -> Any:
    """A number, a switch, none, or several numbers written as 30/26. Other text stays text."""
    if "/" in text:
        return tuple(map(typed, text.split("/")))
    return None if text.lower() == "none" else _SWITCHES.get(text.lower(), typed(text))


def spelled(value: object) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return " ".join(map(spelled, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return "none" if value is None else str(value)


def as_word(value: Any) -> str:
    """A value as `--vary` takes it: one for each relay is written 30/26."""
    if isinstance(value, list | tuple):
        return "/".join(map(as_word, value))
    return str(value).lower() if isinstance(value, bool) else spelled(value)


def span(values: Iterable[Any], form: str = "g") -> str:
    """What a setting is over several points."""
    distinct = list(dict.fromkeys(values))
    are_numbers = all(type(value) in (int, float) for value in distinct)
    if are_numbers and len(distinct) > 2:
        return f"{min(distinct):{form}} to {max(distinct):{form}}"
    return " or ".join(format(each, form) if are_numbers else as_word(each) for each in distinct)


def allowed_of(settings: type[Settings], name: str) -> Allowed:
    """Apart from None."""
    allowed = settings.__dataclass_fields__[name].metadata["allowed"]
    return allowed.allowed if isinstance(allowed, OrNone) else allowed


def meaning_of(settings: type[Settings], name: str) -> str:
    return str(
        settings.__dataclass_fields__[name].metadata["meaning"] or allowed_of(settings, name)
    )


def is_text(settings: type[Settings], name: str) -> bool:
    return isinstance(allowed_of(settings, name), Text | Choice)


def setting(default: Any, allowed: Allowed, meaning: str) -> Any:
    """Declare a field of a `Settings` dataclass."""
    return dataclasses.field(default=default, metadata={"allowed": allowed, "meaning": meaning})


def with_default(settings: type[Settings], name: str, default: Any) -> Any:
    """Declare an inherited field again, with another default."""
    return setting(default, **settings.__dataclass_fields__[name].metadata)


def checked(name: str, value: Any, allowed: Allowed) -> Any:
    """The clean form of a value, or a `SettingError` that says what is allowed."""
    try:
        return allowed.clean(value)
    except ValueError, TypeError:
        raise SettingError(name, value, f"must be {allowed}") from None


@dataclass(frozen=True)
class Settings:
    """The base of frozen dataclasses whose fields are all made by `setting`."""

    def __post_init__(self) -> None:
        for name in self.names():
            object.__setattr__(self, name, self.clean(name, getattr(self, name)))

    @classmethod
    def unchecked(cls, **values: Any) -> Self:
        """With a value for every field, whether or not they go together."""
        settings = cls.__new__(cls)
        settings.__dict__.update(values)
        return settings

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {field.name: field.default for field in dataclasses.fields(cls)}

    @classmethod
    def clean(cls, name: str, value: Any) -> Any:
        return checked(name, value, cls.__dataclass_fields__[name].metadata["allowed"])

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}
