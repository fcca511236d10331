"""What the compiler holds in a variable, besides numbers, inputs and ordinary Python constants."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from mcrelay.compiler.inputs import Input
from mcrelay.compiler.ir import Value

Mask = Value | bool
"""Which lanes something holds in."""

UNSET = "?"
"""Before the name of a user's variable, it names the mask of the lanes that have not set it."""


class RefusedError(Exception):
    """The line at hand cannot be compiled. The message says how else to write it."""

    place: Any = None


class NotConstantError(RefusedError):
    """The line needs to know something now. It may, once a loop around it is unrolled."""


class NoLaneError(Exception):
    """No lane gets past this point."""


@dataclass(eq=False, frozen=True)
class Either:
    """`yes` in the lanes where `test` holds, else `no`. One of them, at least, is no number."""

    test: Value
    yes: Any
    no: Any


@dataclass(eq=False)
class Items:
    """A list. An entry that was added under a condition is there only in some lanes."""

    entries: list[tuple[Mask, Any]]
    mask: Mask = True
    loops: int = 0
    """These two say where it was made."""
    site: Any = None
    is_array: bool = False
    """Whether NumPy made it, so that + and * would not mean what they do for a list."""

    @property
    def is_dense(self) -> bool:
        return all(present is True for present, _ in self.entries)


@dataclass(eq=False, frozen=True)
class Span:
    """Anything that a `for` can run over. `entry(i)` gives where it is there, and its value."""

    count: Any
    entry: Callable[[Any], tuple[Mask, Any]]
    most: int | None = None
    """A bound on `count`, if one is known now."""
    has_gaps: bool = False
    """True of every generator, as only going through one tells what it holds."""
    must_unroll: bool = False
    is_long: bool = False
    """Whether its body is too long to be worth unrolling."""
    is_array: bool = False
    is_nested: bool = False
    """Whether each entry is a span of its own, as in a generator with several `for`s."""
    made_in: int | None = None
    """For one that Python can go through only once: the loops around where it was made."""
    lists: tuple[tuple[Items, int], ...] = ()
    """Those that it goes through, each with its length at the start."""

    def check_lists(self) -> None:
        if any(len(items.entries) != count for items, count in self.lists):
            raise RefusedError("a list grows while a loop goes through it; append to another list")


@dataclass(eq=False, frozen=True)
class Text:
    """An f-string with a lane's numbers in it. Each part is a value and its format."""

    parts: tuple[tuple[Any, str], ...]


@dataclass(eq=False, frozen=True)
class Live:
    """A model or another part, with its state. `after` is the class that `super` starts behind."""

    handle: Input
    places: dict[str, Any]
    after: type | None = None


@dataclass(eq=False)
class Frame:
    """One call of a function, which is compiled into its caller."""

    function: FunctionType
    path: tuple[Any, ...]
    """The calls that led here."""
    variables: dict[str, Any]
    outer: Frame | None = None
    """For a lambda, an inner function or a comprehension."""
    receiver: Any = None
    """For a method."""
    node: ast.stmt | ast.expr | None = None
    """The statement at hand, or the part of it that is on its first lines."""
    exits: dict[str, list[tuple[Mask, dict[str, Any]]]] = field(
        default_factory=lambda: {"return": [], "break": [], "continue": []}
    )
    """For `return`, `break` and `continue`: the lanes that took each, with their variables."""


@dataclass(eq=False, frozen=True)
class Closure:
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Any]


@dataclass(eq=False, frozen=True)
class Bound:
    """A method with its object."""

    function: Any
    receiver: Any


@dataclass(eq=False, frozen=True)
class Lost:
    """A variable that changes in a loop, and holds what cannot be carried round it."""

    name: str
    site: Any


@dataclass(eq=False, frozen=True)
class Raised:
    kind: type[Exception]
    arguments: tuple[Any, ...]


def rebuilt(model: tuple[Any, ...], parts: Any) -> tuple[Any, ...]:
    """A tuple of the same type, which may be a named one."""
    return getattr(model, "_make", tuple)(parts)
