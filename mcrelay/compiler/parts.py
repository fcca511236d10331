"""Models and other parts in the lanes: their memory, their attributes, and what they count."""

import functools
import inspect
import math
import operator
from types import FunctionType
from typing import Any

import numpy as np

from mcrelay.compiler.arithmetic import compare, is_not_finite, unchecked
from mcrelay.compiler.containers import assign, check_is_not_asked, items_of
from mcrelay.compiler.inputs import Input, Inputs
from mcrelay.compiler.ir import BOOL, BYTE, DOUBLE, INT, LONG, POINTER, SINGLE, WORD, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import BLOCK, Array, Layout, Row
from mcrelay.compiler.operators import is_number
from mcrelay.compiler.queues import QueueRow, Queues, depth_for
from mcrelay.compiler.values import Bound, Either, Live, RefusedError, Span
from mcrelay.model.fields import MOST_NUMBERS, Field, NoStateError, Queue
from mcrelay.model.model import RECORDS
from mcrelay.model.part import Derived, Part, fields_of
from mcrelay.model.source import is_ours

TOTAL = "total:"
"""Begins the name of each total in a block."""
PENDING = "pending:"
NOTES, NOTED_LANES = Value(POINTER, "%notes"), Value(LONG, "%noted")
FIRST_LANE, STEP = Value(LONG, "%lane"), Value(LONG, "%step")
_MOST_ON_THE_STACK, _MOST_TOTALS = 32, 256


class Declarations:
    """What all the entry points of a program share."""

    def __init__(self, width: int, keeps_drawn: bool) -> None:
        self.layout, self.keeps_drawn = Layout(width), keeps_drawn
        self.starts: dict[str, Input] = {}
        """The first value of each field that has one."""
        self.fields: dict[str, Field] = {}
        self.optional: set[str] = set()
        """What is left out of the block if nothing reads it."""
        self.notes: dict[str, tuple[Kind, tuple[int, ...]]] = {}
        self.capacities: dict[str, Input] = {}
        self.uses: dict[str, str] = {}
        """Whether each metric is counted or recorded."""
        self.amounts: set[str] = set()
        """The totals to which more than 1 may be added at once."""
        self.peaks: set[str] = set()
        self.fractional: set[str] = set()
        """The totals to which a float is added."""


def _compiled_in(part: Any) -> set[str]:
    kind: type = type(part)
    return _compiled_into(kind)


@functools.lru_cache
def _compiled_into(kind: Any) -> set[str]:
    sizes = {size for field in fields_of(kind).values() for size in field.sizes}
    return {size for size in sizes if isinstance(size, str)} | {*kind.compiled_for}


class _SizesOnly:
    """Stands in for a part, to see whether a property needs more than what is compiled in."""

    def __init__(self, part: Part) -> None:
        self._part = part

    def __getattr__(self, name: str) -> Any:
        if name in _compiled_in(self._part):
            return getattr(self._part, name)
        return inspect.getattr_static(self._part, name).function(self)


def _is_a_size(part: Part, member: Derived, value: Any) -> bool:
    try:
        return isinstance(value, int) and member.function(_SizesOnly(part)) == value
    except Exception:
        return False


def _derived(part: Part, member: Derived) -> Any:
    return member.__get__(part, type(part))


def _member(kind: type, after: type | None, name: str) -> tuple[Any, type | None]:
    bases = kind.__mro__[kind.__mro__.index(after) + 1 :] if after else kind.__mro__
    return next(((vars(base)[name], base) for base in bases if name in vars(base)), (None, None))


class Parts(Lanes):
    def __init__(
        self, declarations: Declarations, real: Kind, inputs: Inputs, lessons: Any
    ) -> None:
        super().__init__(declarations.layout.width, real, inputs, lessons)
        self.declared = declarations
        self.pending: dict[str, None] = {}
        """Small counts, which wait in 32 bits until the kernel ends."""
        self._on_the_stack: set[str] = set()
        self._first_written: dict[str, int] = {}
        self._parts: dict[int, Live] = {}

    def kind_for(self, declared: type) -> Kind:
        return {bool: BOOL, int: INT, float: self.real, np.uint32: WORD}[declared]

    def known(self, given: Input, is_compiled_in: bool) -> Any:
        """A value from outside: a part, a constant, or an input."""
        if isinstance(given.value, Part):
            return self.live(given)
        is_code = callable(given.value) or inspect.ismodule(given.value)
        if (is_compiled_in or is_code) and not isinstance(given.value, np.ndarray):
            return self.fixed(given, "")
        return given

    def live(self, handle: Input) -> Live:
        if id(part := handle.value) not in self._parts:
            self.inputs.fix(self.inputs.derive(type, handle))
            fields = fields_of(type(part))
            if (numbers := sum(field.numbers(part) for field in fields.values())) > MOST_NUMBERS:
                raise RefusedError(
                    f"{type(part).__name__} keeps {numbers:,} numbers for each network, and the "
                    f"limit is {MOST_NUMBERS:,}"
                )
            prefix = f"{type(part).__name__}." if self._parts else ""
            places = {name: self._place(handle, prefix + name, fields[name]) for name in fields}
            self._parts[id(part)] = Live(handle, places)
        return self._parts[id(part)]

    def _place(self, handle: Input, name: str, field: Field) -> Row | QueueRow:
        declared, derive = self.declared, self.inputs.derive
        shape = self.inputs.fix(derive(field.shape, handle))
        declared.fields[name] = field
        if isinstance(field, Queue):
            capacity = declared.capacities[name] = derive(field.size, handle, field.capacity)
            depth = self.inputs.fix(derive(depth_for, capacity))
            kinds = {part: self.kind_for(kind) for part, kind in field.packet.items()}
            declared.optional |= {f"{name}.{part}" for part in kinds}
            unread = self.lessons.unread
            return QueueRow(Queues(declared.layout, name, shape, capacity, depth, kinds, unread))
        kind = self.kind_for(field.kind)
        if name == "_slot":
            declared.optional.add(name)
        is_kept = declared.keeps_drawn or name in self.lessons.carried
        if field.is_drawn and not is_kept and math.prod(shape) <= _MOST_ON_THE_STACK:
            self._on_the_stack.add(name)
            room = self.room(math.prod(shape) * self.width * max(kind.bytes, 4))
            room = Value(POINTER, room.name)  # each pass has its own
            array, inside, self.lines = Array(name, kind, shape, room), self.lines, self.entry
            self._clear(array)  # `start` may read it
            self.lines = inside
            return Row(array)
        if not (isinstance(field.start, int) and field.start == 0):
            declared.starts[name] = derive(field.first_value, handle)
            if isinstance(error := self.inputs.peek(declared.starts[name]), Exception):
                raise RefusedError(f"the start of {name} does not fit it: {error}")
        return Row(Array(name, kind, shape, BLOCK, declared.layout.add(name, kind, shape)))

    def attribute(self, live: Live, name: str) -> tuple[Any, bool]:
        """Its value, and whether that is a property to call."""
        part, derive = live.handle.value, self.inputs.derive
        member, owner = _member(type(part), live.after, name)
        own = Live(live.handle, live.places)
        if isinstance(member, Field):
            self._check_may_see(member)
            place = live.places[name]
            return place.loaded(self) if isinstance(place, Row) else place, False
        is_compiled_in = name in _compiled_in(part)
        if isinstance(member, Derived):
            given = derive(_derived, live.handle, member)
            if isinstance(given.value, NoStateError):
                self.inputs.peek(given)
                return Bound(member.function, own), True
            return self.known(given, is_compiled_in or _is_a_size(part, member, given.value)), False
        if name in vars(part):
            return self.known(derive(getattr, live.handle, name), is_compiled_in), False
        if owner is None:
            raise self.no_such(type(part).__name__, name, [*dir(part)])
        if isinstance(member, property):  # of a base that is not a model
            return Bound(member.fget, own), True
        found = self.known(derive(getattr, owner, name), True)
        if isinstance(member, classmethod):
            return Bound(found.__func__, type(part)), False
        if hasattr(member, "cache_info"):
            return Bound(found, live.handle), False
        return Bound(found, own) if isinstance(member, FunctionType) else found, False

    def no_such(self, owner: str, name: str, names: list[str]) -> RefusedError:
        import difflib

        near = difflib.get_close_matches(name.lower(), [n for n in names if n[0] != "_"], n=1)
        hint = f"; the nearest is {near[0]}" if near else ""
        return RefusedError(f"{owner} has no {name}{hint}")

    def _check_may_see(self, field: Field) -> None:
        if field.hidden and self.looking_from is not None:
            frames = self.frames[self.looking_from :]
            if not any(isinstance(frame.receiver, Live) for frame in frames):
                raise RefusedError(f"{field.name} is hidden from policies")

    def set_attribute(self, live: Live, name: str, value: Any) -> None:
        if isinstance(place := live.places.get(name), Row):
            assign(self, place, value)
        elif place:
            raise RefusedError(f"{name} is a queue, which changes by `push` and `pop`")
        elif name in dir(live.handle.value):
            raise RefusedError(f"{name} is fixed for a run; keep what changes in mcrelay.state")
        else:
            raise RefusedError(
                f"declare {name} in the class, as in `{name} = mcrelay.state(float)`"
            )

    def clear_drawn(self, live: Live) -> None:
        for name, field in fields_of(type(live.handle.value)).items():
            if field.is_drawn:
                self._clear(live.places[name].array)

    def _clear(self, array: Array) -> None:
        is_set_anew = array.shape or array.name in self.lessons.carried  # in our own models
        if not (is_set_anew and self.trusts_indices):
            array.clear(self)

    def new_pass(self) -> None:
        is_outermost = self.mask is True and self._region is self._pass and not self.loops
        if is_outermost and self.lessons.has_passes:
            self.end_pass()

    def store(self, value: Value, pointer: Value, place: str) -> None:
        self._first_written.setdefault(place, len(self.passes))
        super().store(value, pointer, place)

    def load(self, kind: Kind, varies: bool, pointer: Value, place: str = "") -> Value:
        is_earlier = self._first_written.get(place, math.inf) < len(self.passes)
        if is_earlier and place in self._on_the_stack:
            self.lessons.carried.add(place)
            self.lessons.is_new = True
        return super().load(kind, varies, pointer, place)

    def _total(self, name: Any) -> Array:
        name = self.fixed(name, "a metric's name")
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
            raise RefusedError(f"a metric's name is made of letters, digits and _, unlike {name!r}")
        if name == "slots":
            raise RefusedError("the slots are counted already; give this metric another name")
        layout = self.declared.layout
        if sum(each.startswith(TOTAL) for each in {*layout.fields, TOTAL + name}) > _MOST_TOTALS:
            raise RefusedError(f"a model may have {_MOST_TOTALS} metrics; count fewer things")
        return Array(TOTAL + name, DOUBLE, (), BLOCK, layout.add(TOTAL + name, DOUBLE, ()))

    def _pending(self, total: Array) -> Array:
        self.pending[total.name] = None
        name = PENDING + total.name
        return Array(total.name, INT, (), BLOCK, self.declared.layout.add(name, INT, ()))

    def _check_name(self, live: Live, name: str) -> None:
        """Refuse one whose total would be mixed up with another's."""
        if len(self.frames) < 2 or is_ours(self.frames[-2].function):
            return
        use, uses = self.frame.function.__name__, self.declared.uses
        if name in live.handle.value._taken_names:
            raise RefusedError(f"the paper's network has its own {name}; use another name")
        is_tally = use == "record" and name in map(RECORDS.format, uses)
        if name.endswith(RECORDS.format("")) and not is_tally:
            raise RefusedError(f"a metric's name may not end in {RECORDS.format('')}")
        if uses.setdefault(name, use) != use:
            raise RefusedError(f"{name} is both counted and recorded; use two names")

    def add(self, live: Live, name: Any, amount: Any) -> None:
        if isinstance(name, Either):
            self.either(name, lambda each: self.add(live, each, amount))
            return
        check_is_not_asked(self, "count")
        total, amount, mask = self._total(name), self.number(amount), self.mask
        self._check_name(live, total.name.removeprefix(TOTAL))
        kind = self.kind(amount)
        if kind is not BOOL and (isinstance(amount, Value) or amount not in (0, 1)):
            self.declared.amounts.add(total.name.removeprefix(TOTAL))
        is_small = kind is BOOL or (kind is INT and isinstance(amount, int) and abs(amount) <= 8)
        if (is_small and not self.loops) or (self.mode is Mode.OURS and not kind.is_float):
            total = self._pending(total)
        if kind is BOOL and isinstance(amount, Value):
            mask, amount = self.both(mask, amount), self.one
        updated = unchecked(self, "add", total.load(self, ()), amount, total.kind)
        if kind.is_float:
            self.declared.fractional.add(total.name)
            problem = f"{total.name.removeprefix(TOTAL)} cannot count {{}}"
            is_bad = is_not_finite(self, updated)
            self.check(is_bad, lambda x: ValueError(problem.format(x)), amount)
        total.store(self, (), updated, mask)

    def raise_to(self, live: Live, name: Any, level: Any) -> None:
        peak = self._pending(self._total(name))
        self.declared.peaks.add(peak.name)
        held = peak.load(self, ())
        peak.store(
            self, (), self.merge(compare(self, operator.gt, level, held), level, held), self.mask
        )

    def flush(self) -> None:
        """Move the pending counts into the block's totals."""
        for name in self.pending:
            total = self._total(name.removeprefix(TOTAL))
            held, new = total.load(self, ()), self._pending(total).load(self, ())
            if name in self.declared.peaks:
                updated = self.merge(compare(self, operator.gt, new, held), new, held)
            else:
                updated = unchecked(self, "add", held, new, DOUBLE)
            total.store(self, (), updated, True)
            self._pending(total).store(self, (), 0, True)

    def _flattened(self, value: Any) -> tuple[list[Value], tuple[int, ...]]:
        if isinstance(value, Either) or is_number(self, value):
            return [self.value(value)], ()
        parts = [self._flattened(item) for item in items_of(self, value)]
        return [each for values, _ in parts for each in values], (len(parts), *parts[0][1])

    def stop(self, error: Any, *shown: Any) -> None:
        def plain(value: Any) -> Any:
            return (
                tuple(map(plain, items_of(self, value)))
                if isinstance(value, tuple | Span)
                else value
            )

        self.fail(error, *map(plain, shown))

    def call_out(self, address: Input, *values: Any) -> Value:
        rows = [self.value(self.mask), *self._flattened(values)[0]]
        room = self.room(4 * self.width * len(rows))
        for index, row in enumerate(rows):
            place = self.offset(room, index, 4 * self.width)
            self.store(self.spread(self.cast(row, SINGLE)), place, room.name)
        call = f"call void {{0.name}}({{1}}, i32 {len(rows)}, i32 {self.width})"
        self.do(call, self.read(address, POINTER), room, changes=room.name)
        self.work += 20 * len(rows) * self.repeats
        return self.load(SINGLE, True, room)

    def note(self, name: Any, value: Any) -> None:
        """Into an array shaped (step, …, lane), whose address is in the kernel's `notes`."""
        values, shape = self._flattened(value)
        kind, name, notes = self.kind(*values), self.fixed(name, ""), self.declared.notes
        notes[name] = kind, shape
        kept = BYTE if kind is BOOL else kind
        start = self.load(POINTER, False, self.offset(NOTES, list(notes).index(name), 8))
        for row, each in enumerate(values):
            rows = unchecked(
                self, "add", unchecked(self, "mul", STEP, len(values), LONG), row, LONG
            )
            first = unchecked(
                self, "add", unchecked(self, "mul", rows, NOTED_LANES, LONG), FIRST_LANE, LONG
            )
            self.store(
                self.spread(self.cast(each, kept)), self.offset(start, first, kept.bytes), "note"
            )
