"""Code that acts only in some lanes: masks, branches, merging their values, and faults."""

import ast
import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mcrelay.compiler.inputs import Input, Inputs, kind_of
from mcrelay.compiler.ir import BOOL, INT, POINTER, Builder, Kind, Value, constant
from mcrelay.compiler.values import (
    Either,
    Frame,
    Lost,
    Mask,
    NoLaneError,
    NotConstantError,
    RefusedError,
    Text,
    rebuilt,
)
from mcrelay.model.constants import Unusable
from mcrelay.model.source import is_ours

FAULT, INPUTS = Value(POINTER, "%fault"), Value(POINTER, "%inputs")
Path = tuple[Mask, dict[str, Any]]
_MOST_OPERATIONS, _LONGEST_CLOCK_SUM = 150_000, 60
_SORTS = {
    "an array": ("Row", "Table", "ndarray"),
    "a list": ("Items", "list"),
    "a range or generator": ("Span", "range"),
    "text": ("str", "Text"),
    "a function, not its result": ("Bound", "Closure", "function"),
    "a queue, whose length is `len(queue)`": ("QueueRow",),
    "a whole packet, not one of its fields": ("Packet",),
}


class Mode(enum.Enum):
    OURS = "our own code, which needs no checks"
    PYTHON = "a user's code, which stops wherever Python would raise"
    NUMPY = "a user's rule for the paper's model, where 1 / 0 is infinite"


class Place(NamedTuple):
    """The user's line that is being compiled."""

    frame: Frame
    node: Any
    is_policy: bool


class Fault(NamedTuple):
    place: Place
    error: Callable[..., Exception]
    """Makes what Python would have raised, from `shown`."""
    shown: tuple[Any, ...]
    variables: dict[str, Any]
    stored: list[Value]
    """The numbers in those two, as the kernel leaves them. The first is the mask."""


@dataclass
class Lessons:
    """What one reading of a program learns for the next. The last one learns nothing."""

    shapes: dict[Any, Any] = field(default_factory=dict)
    """Of the variables that a loop carries."""
    unrolled: set[Any] = field(default_factory=set)
    arrays: dict[Any, Kind] = field(default_factory=dict)
    """The lists whose items are assigned to, and so live in memory."""
    replaced: dict[Any, set[tuple[str, int]]] = field(default_factory=dict)
    """What each loop adds to `Lanes.replaced`."""
    has_passes: bool = True
    """False if a local variable would have to outlive `new_pass`."""
    carried: set[str] = field(default_factory=set)
    """What is `drawn` in one pass of the kernel and read in a later one."""
    unread: set[str] = field(default_factory=set)
    is_new: bool = False


def numbers_in(value: Any) -> list[Value]:
    if isinstance(value, Either):
        return numbers_in((value.test, value.yes, value.no))
    if isinstance(value, Text):
        return numbers_in(value.parts)
    if isinstance(value, tuple):
        return [each for part in value for each in numbers_in(part)]
    return [value] if isinstance(value, Value) else []


class Lanes(Builder):
    def __init__(self, width: int, real: Kind, inputs: Inputs, lessons: Lessons) -> None:
        super().__init__(width)
        self.real, self.inputs, self.lessons = real, inputs, lessons
        self.mask: Mask = True
        self.mode, self.trusts_indices = Mode.OURS, False
        self.frames: list[Frame] = []
        self.looking_from: int | None = None
        """While a policy is being compiled, how many frames lie below its own."""
        self.loops, self.copies = 0, 1
        """The loops around the line at hand, and how often unrolled ones repeat it."""
        self.counts_leading_zeros = self.has_quick_masked_stores = False
        self.has_open_loops = self.has_users_loops = False
        self.declarations: set[str] = set()
        self.faults: list[Fault] = []
        self.replaced: list[tuple[str, int]] = []
        """Each time that an array or a row was assigned whole: its name, and how many indices."""
        self.used_up: set[Any] = set()
        """The variables whose generators have been read."""
        self.spans: list[tuple[str, Any]] = []
        """A field, and a fixed number that it is compared with or divided by."""
        self._read: dict[int, Value] = {}
        self._operations = 0

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def place(self) -> Place:
        users = [frame for frame in self.frames if not is_ours(frame.function)]
        frame = (users or self.frames)[-1]
        return Place(frame, frame.node, self.looking_from is not None)

    def check_size(self) -> None:
        if self.mode is Mode.OURS:
            return
        self._operations += 1
        if max(self._operations, len(self.lines)) > _MOST_OPERATIONS:
            raise RefusedError(
                f"the slot has over {_MOST_OPERATIONS:,} operations, with its lists and calls "
                "written out; use `for` loops over `drawn` arrays"
            )

    def note_span(self, value: Any, bound: Any) -> None:
        """If the value is a clock, something may happen only once it gets to the bound."""
        is_fixed = kind_of(bound.value if isinstance(bound, Input) else bound, self.real)
        if self.mode is Mode.OURS or not (is_fixed and getattr(value, "varies", False)):
            return
        fields, waiting = set(), [value.name]
        for name in waiting:
            if len(waiting) > _LONGEST_CLOCK_SUM:
                return
            if name.startswith("%"):
                waiting += set(self.sources.get(name, ())) - {*waiting}
            elif name in self.places:
                fields.add(name)
        if len(fields) == 1:
            self.spans.append((fields.pop(), bound))

    # Numbers.

    def read(self, given: Input, kind: Kind) -> Value:
        """An input, loaded before all loops."""
        index = self.inputs.place(given, kind)
        if index not in self._read:
            inside, self.lines = self.lines, self.entry
            value = self.load(kind, False, self.offset(INPUTS, index, 8))
            self._read[index], self.lines = Value(kind, value.name), inside
        return self._read[index]

    @property
    def one(self) -> Any:
        """To add in some lanes. If LLVM knew its value, AVX-512 would take two steps for that."""
        return self.inputs.derive(int, 1) if self.width > 16 else 1

    def lower(self, value: Any) -> Any:
        """An input as a `Value` if it is a number, and as None if it is that."""
        if not isinstance(value, Input):
            return value
        now = self.inputs.peek(value)
        if isinstance(now, Exception):
            self.fail(lambda error: error, value)
        if kind := kind_of(now, self.real):
            return self.read(value, kind)
        return None if now is None else value

    def fixed(self, value: Any, what: str) -> Any:
        """A value that must be known now."""
        if isinstance(value, Input):
            if isinstance(value.value, Exception):
                self.lower(value)
            return self.inputs.fix(value)
        if isinstance(value, Value | Either | Lost | Text):
            raise NotConstantError(
                f"{what} must follow from the settings alone; loop over the cases, with an `if`"
            )
        return value

    def number(self, value: Any) -> Any:
        """A `Value`, or a constant of Python or NumPy."""
        value = self.lower(value)
        if isinstance(value, Either):
            return self.number(self.either(value, self.number))
        if value is None:
            self.fail(lambda: TypeError("a number is needed here, but this is None"))
        if isinstance(value, Value) or kind_of(value, self.real):
            return value
        raise self.wrong("a number", value)

    def wrong(self, wanted: str, value: Any) -> RefusedError:
        if isinstance(value, Unusable):
            return RefusedError(value.why)
        value = value.value if isinstance(value, Input) else value
        is_number = isinstance(value, Value) or kind_of(value, self.real)
        name = type(value).__name__
        sort = next((sort for sort in _SORTS if name in _SORTS[sort]), f"of type {name}")
        found = "a number" if is_number else sort
        advice = "; go through its items in a loop" if sort in ("a list", "an array") else ""
        return RefusedError(f"this needs {wanted}, and what it has is {found}{advice}")

    def kind(self, *numbers: Any) -> Kind:
        """That in which they meet. A constant of Python takes on the precision of the others."""
        own = [each.kind for each in numbers if isinstance(each, Value)]
        real = max([kind for kind in own if kind.is_float], default=self.real)
        kinds = [kind_of(each, real) for each in numbers if not isinstance(each, Value)]
        return max([*own, *filter(None, kinds)])

    def value(self, number: Any, kind: Kind | None = None) -> Value:
        number = self.number(number)
        kind = kind or self.kind(number)
        return self.cast(number, kind) if isinstance(number, Value) else constant(number, kind)

    # Masks.

    def both(self, a: Mask, b: Mask) -> Mask:
        if isinstance(a, bool) or isinstance(b, bool):
            return False if a is False or b is False else b if a is True else a
        return self.emit(BOOL, "and {0}, {1.name}", a, b)

    def one_of(self, *masks: Mask) -> Mask:
        total: Mask = False
        for mask in masks:
            if isinstance(total, bool) or isinstance(mask, bool):
                total = True if True in (total, mask) else mask if total is False else total
            else:
                total = self.emit(BOOL, "or {0}, {1.name}", total, mask)
        return total

    def invert(self, mask: Mask) -> Mask:
        if isinstance(mask, bool):
            return not mask
        return self.emit(BOOL, "xor {0}, {1.name}", mask, constant(True, BOOL))

    def merge(self, test: Mask, yes: Any, no: Any) -> Any:
        """`yes if test else no`, lane by lane, for values of any sort."""
        if isinstance(test, bool) or yes is no:
            return yes if test else no
        yes, no = (self._unless_failed(each) for each in (yes, no))
        if isinstance(yes, Lost) or isinstance(no, Lost):
            return yes if isinstance(yes, Lost) else no
        if isinstance(yes, int | float | str | None) and repr(yes) == repr(no):
            return yes
        if all(isinstance(each, Value) or kind_of(each, self.real) for each in (yes, no)):
            kind = self.kind(yes, no)
            template = "select {0}, {1}, {2}"
            return self.emit(kind, template, test, self.value(yes, kind), self.value(no, kind))
        if type(yes) is type(no) and isinstance(yes, tuple) and len(yes) == len(no):
            return rebuilt(yes, [self.merge(test, *pair) for pair in zip(yes, no, strict=True)])
        (has_yes, some_yes), (has_no, some_no) = self.optional(yes), self.optional(no)
        if has_yes is True and has_no is True:
            return Either(test, yes, no)
        some = some_no if has_yes is False else some_yes
        if has_yes is not False and has_no is not False:
            some = self.merge(test, some_yes, some_no)
        return Either(self.value(self.merge(test, has_yes, has_no)), some, None)

    def _unless_failed(self, value: Any) -> Any:
        is_failed = isinstance(value, Input) and isinstance(value.value, Exception)
        return value if is_failed else self.lower(value)

    @staticmethod
    def optional(value: Any) -> tuple[Mask, Any]:
        """Where it is not None, and what it is there."""
        if isinstance(value, Either) and value.no is None:
            return value.test, value.yes
        return value is not None, value

    def merge_variables(self, paths: Sequence[Path]) -> dict[str, Any]:
        """The last path stands for all other lanes. A variable that is not set is None."""
        merged = paths[-1][1]
        for test, own in reversed(paths[:-1]):
            merged = {n: self.merge(test, own.get(n), merged.get(n)) for n in {**merged, **own}}
        return merged

    def join(self, paths: list[Path]) -> None:
        """Go on with the lanes of all these paths."""
        if not paths:
            raise NoLaneError
        self.frame.variables = self.merge_variables(paths)
        self.mask = self.one_of(*[mask for mask, _ in paths])

    def branch(self, test: Mask, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Compile both sides, each for its own lanes. Gives what they give."""
        self.check_size()
        if isinstance(test, bool):
            return then() if test else otherwise()
        frame, mask, variables = self.frame, self.mask, self.frame.variables
        exits, paths, masks = sum(map(len, frame.exits.values())), [], []
        for side, compile_side in ((test, then), (self.invert(test), otherwise)):
            assert isinstance(side, Value)
            frame.variables = dict(variables)
            own = self.both(mask, side) if side.varies else side
            with self.skipped_unless(self.value(own)):
                # Made inside, it is 0 outside if this is jumped over; LLVM knows that it is true.
                self.mask = own if side.varies else self.both(mask, side)
                try:
                    result = compile_side()
                except NoLaneError:
                    continue
                paths.append((side, frame.variables | {"$result": result}))
                masks.append(self.mask)
        if not paths:
            raise NoLaneError
        frame.variables = self.merge_variables(paths)
        has_exits = exits != sum(map(len, frame.exits.values()))
        self.mask = self.one_of(*masks) if has_exits else mask
        return frame.variables.pop("$result")

    def entry_where(self, test: Mask, entry: Callable[[], tuple[Mask, Any]]) -> tuple[Mask, Any]:
        """An entry of a list or span, which is worked out, and is there, only in these lanes."""
        has, found = self.optional(self.branch(test, entry, lambda: None))
        return (self.both(has, found[0]), found[1]) if found else (False, None)

    def either(self, value: Either, use: Callable[[Any], Any]) -> Any:
        return self.branch(value.test, lambda: use(value.yes), lambda: use(value.no))

    # Faults.

    def check(self, is_bad: Mask, error: Callable[..., Exception], *shown: Any) -> None:
        """Stop the kernel if this holds in a lane in use, and leave the numbers for a message."""
        is_bad = self.both(self.mask, is_bad)
        if is_bad is False:
            return
        place, variables = self.place, self._variables_in_line()
        stored = [self.value(is_bad), *numbers_in((*shown, *variables.values()))]
        label = self.fresh("fault")
        test = self.any_lane(stored[0])
        self.do(f"br {{0}}, label %{label}, label %{label}.not, !prof !1", test, changes="fault")
        self.lines.append(f"{label}:")
        for row, value in enumerate(stored):
            self.store(self.spread(value), self.offset(FAULT, row, 8 * self.width), "fault")
        self.faults.append(Fault(place, error, shown, variables, stored))
        self.lines += [f"ret i32 {len(self.faults)}", f"{label}.not:"]

    def fail(self, error: Callable[..., Exception], *shown: Any) -> None:
        self.check(True, error, *shown)
        raise NoLaneError

    def _variables_in_line(self) -> dict[str, Any]:
        frame, node, _ = self.place
        if is_ours(frame.function) or not node:
            return {}
        names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
        held = {name: frame.variables.get(name) for name in names}
        return {n: v for n, v in held.items() if isinstance(v, Value | int | float | np.number)}

    # Lane by lane, for what has no quick vector form.

    def gather(self, kind: Kind, start: Value, indices: Value, place: str = "") -> Value:
        """Each lane's own item of an array. Every index must be in range, in idle lanes too."""
        kept = INT if kind is BOOL else kind
        wide = max(kept, INT)
        gathered = Value(wide, "poison", True)
        for lane, index in enumerate(self._each_lane(indices)):
            item = self.load(kept, False, self.offset(start, index, kept.bytes), place)
            template = f"insertelement {{0}}, {{1}}, i32 {lane}"
            gathered = self.raw(wide, True, template, gathered, self.cast(item, wide))
        return self.cast(gathered, BOOL) if kind is BOOL else gathered

    def scatter(self, values: Value, start: Value, indices: Value, place: str) -> None:
        values = self.cast(values, INT) if values.kind is BOOL else values
        for value, index in zip(self._each_lane(values), self._each_lane(indices), strict=True):
            self.store(value, self.offset(start, index, values.kind.bytes), place)

    def _each_lane(self, value: Value) -> Iterator[Value]:
        """By way of memory, which is quicker than taking a vector apart."""
        if self.width == 1:
            yield self.raw(value.kind, False, "extractelement {0}, i32 0", self.spread(value))
            return
        room, size = self.room(self.width * value.kind.bytes), value.kind.bytes
        self.do("store volatile {0}, {1}, align 64", self.spread(value), room, changes=room.name)
        template = f"load volatile {{t}}, {{0}}, align {size}"
        for lane in range(self.width):
            yield self.raw(value.kind, False, template, self.offset(room, lane, size))

    def lane_numbers(self) -> Value:
        return Value(INT, f"<{', '.join(f'i32 {lane}' for lane in range(self.width))}>", True)
