"""Loops. A short one is unrolled. A long one stays a loop, which goes on while any lane does."""

import dataclasses
import operator
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from mcrelay.compiler.arithmetic import compare, unchecked
from mcrelay.compiler.containers import MOST_ITEMS, bound
from mcrelay.compiler.inputs import Input, kind_of
from mcrelay.compiler.ir import BOOL, INT, POINTER, Kind, Value
from mcrelay.compiler.lanes import Lanes, Mode, Path
from mcrelay.compiler.memory import MOST_UNROLLED
from mcrelay.compiler.values import (
    UNSET,
    Either,
    Lost,
    Mask,
    NoLaneError,
    NotConstantError,
    RefusedError,
    Span,
    rebuilt,
)

MOST_EFFORT, _LEAST_EFFORT = 2 * 10**8, 200
"""Of all of a user's loops in one slot, and of one turn: a million turns, or fewer long ones."""
TURNS = Value(POINTER, "%turns")
_MOST_COPIES, _LIKELY_TURNS = 64, 8
_LOST = "lost"


class _Number(NamedTuple):
    kind: Kind
    varies: bool


class _Shape(NamedTuple):
    """What a variable may hold as a loop goes round."""

    content: Any
    """A `_Number`, a tuple of shapes, `_LOST`, or None if it is always None."""
    may_be_none: bool


def _shape_of(lanes: Lanes, value: Any) -> _Shape:
    is_failed = isinstance(value, Input) and isinstance(value.value, Exception)
    has, some = lanes.optional(value if is_failed else lanes.lower(value))
    if isinstance(some, Value) or kind_of(some, lanes.real):
        content: Any = _Number(lanes.kind(some), getattr(some, "varies", False))
    elif isinstance(some, tuple):
        content = rebuilt(some, [_shape_of(lanes, part) for part in some])
    else:
        content = None if some is None else _LOST
    return _Shape(content, has is not True)


def _widest(a: _Shape, b: _Shape) -> _Shape:
    x, y = a.content, b.content
    if x is None or y is None:
        content = y if x is None else x
    elif type(x) is not type(y) or x is _LOST or len(x) != len(y):
        content = _LOST
    elif isinstance(x, _Number):
        content = _Number(max(x.kind, y.kind), x.varies or y.varies)
    else:
        content = rebuilt(x, map(_widest, x, y, strict=True))
    return _Shape(content, a.may_be_none or b.may_be_none)


class _Cell:
    """Room for a variable of one shape. LLVM keeps it in registers."""

    def __init__(self, lanes: Lanes, shape: _Shape, lost: Lost) -> None:
        self._lanes, self.shape, self._lost = lanes, shape, lost
        self._has, self._some = lanes.room(4 * lanes.width), lanes.room(8 * lanes.width)
        is_tuple = isinstance(shape.content, tuple) and not isinstance(shape.content, _Number)
        self._parts = [_Cell(lanes, part, lost) for part in shape.content] if is_tuple else []

    def _put(self, value: Any, number: _Number, room: Value) -> None:
        value = self._lanes.value(value, number.kind)
        value = self._lanes.spread(value) if number.varies else value
        self._lanes.do("store {0}, {1}", value, room, changes=room.name)

    def _get(self, number: _Number, room: Value) -> Value:
        return self._lanes.raw(*number, "load {t}, {0}", room)

    def store(self, value: Any) -> None:
        content, may_be_none = self.shape
        if content is None or content is _LOST:
            return
        has, some = self._lanes.optional(self._lanes.lower(value))
        if may_be_none:
            self._put(has, _Number(BOOL, True), self._has)
        if isinstance(content, _Number):
            self._put(0 if some is None else some, content, self._some)
        for cell, part in (
            zip(self._parts, some or [None] * len(self._parts), strict=False) if self._parts else ()
        ):
            cell.store(part)

    def load(self) -> Any:
        content, may_be_none = self.shape
        if content is None or content is _LOST:
            return content and self._lost
        if isinstance(content, _Number):
            some: Any = self._get(content, self._some)
        else:
            some = rebuilt(content, [cell.load() for cell in self._parts])
        return (
            Either(self._get(_Number(BOOL, True), self._has), some, None) if may_be_none else some
        )


class Loop:
    """`turn(item)` compiles the body once. With no `span`, it goes on until every lane breaks."""

    def __init__(
        self, lanes: Lanes, site: Any, span: Span | None, turn: Callable[[Any], None]
    ) -> None:
        self._lanes, self._site, self._span, self._turn = lanes, site, span, turn
        self._exits = lanes.frame.exits
        self._node = lanes.frame.node

    def compile(self, assigned: Collection[str], otherwise: Callable[[], None]) -> None:
        """`assigned` names the variables that the body sets. `otherwise` is the loop's `else`."""
        lanes, exits = self._lanes, self._exits
        mask, outer = lanes.mask, {name: exits[name] for name in ("break", "continue")}
        before = sum(map(len, exits.values()))
        breaks = exits["break"] = []
        count, finished = self._count_to_unroll(), []
        try:
            try:
                self._go_round(assigned) if count is None else self._unroll(count)
            finally:
                exits.update(outer)
            if self._span:
                lanes.frame.node = self._node
                self._span.check_lists()
            otherwise()
            finished.append((lanes.mask, lanes.frame.variables))
        except NoLaneError:
            pass
        lanes.join(breaks + finished)
        if sum(map(len, exits.values())) == before:
            lanes.mask = mask

    def _count_to_unroll(self) -> int | None:
        lanes, span = self._lanes, self._span
        if span is None:
            return None
        count = bound(span)
        if span.must_unroll or self._site in lanes.lessons.unrolled:
            if isinstance(span.count, Input):
                count = lanes.fixed(span.count, "")
                self._span = dataclasses.replace(span, count=count)
            return count if count is not None and count <= MOST_ITEMS else None
        is_short = count is not None and count <= MOST_UNROLLED and not span.is_long
        return count if is_short and (count or 0) * lanes.copies <= _MOST_COPIES else None

    def _one_turn(self, index: Any) -> list[Path]:
        """The paths that come to the end of a turn."""
        lanes, span = self._lanes, self._span
        continues = self._exits["continue"] = []
        lanes.frame.node = self._node

        def with_entry() -> None:
            present, item = span.entry(index) if span else (True, None)
            lanes.branch(present, lambda: self._turn(item), lambda: None)

        is_due: Mask = True
        if span and (self._count_varies or isinstance(index, int)):  # unrolled up to a bound
            is_due = compare(lanes, operator.lt, index, span.count)
        try:
            lanes.branch(is_due, with_entry, lambda: None)
        except NoLaneError:
            return continues
        return [*continues, (lanes.mask, lanes.frame.variables)]

    @property
    def _count_varies(self) -> bool:
        return self._span is not None and getattr(self._span.count, "varies", False)

    def _unroll(self, count: int) -> None:
        lanes, copies = self._lanes, self._lanes.copies
        lanes.copies *= max(count, 1)
        try:
            for index in range(count):
                mask, left = lanes.mask, self._have_left()
                lanes.join(self._one_turn(index))
                if self._have_left() == left:
                    lanes.mask = mask
        finally:
            lanes.copies = copies

    def _have_left(self) -> int:
        return len(self._exits["break"]) + len(self._exits["return"])

    def _store(self, cells: dict[str, _Cell], values: dict[str, Any]) -> None:
        lessons = self._lanes.lessons
        for name, cell in cells.items():
            shape = _widest(cell.shape, _shape_of(self._lanes, values.get(name)))
            if shape == cell.shape:
                cell.store(values.get(name))
            else:
                lessons.shapes[self._site, name], lessons.is_new = shape, True

    def _new_cells(self, values: dict[str, Any]) -> dict[str, _Cell]:
        lanes, cells = self._lanes, {}
        for name, value in values.items():
            shape = _shape_of(lanes, value)
            shape = _widest(shape, lanes.lessons.shapes.get((self._site, name), shape))
            cells[name] = _Cell(lanes, shape, Lost(name, self._site))
        self._store(cells, values)
        return cells

    def _check_effort(self) -> None:
        """An inner loop is allowed a little more, so that an endless one around it is blamed."""
        lanes, most = self._lanes, MOST_EFFORT + (self._lanes.loops - 1) * MOST_EFFORT // 8
        problem = "loops have gone round too often in one slot; this one may never end"
        is_over = compare(lanes, operator.gt, lanes.load(INT, False, TURNS), most)
        lanes.check(is_over, lambda: RuntimeError(problem))

    def _add_effort(self, before: int) -> None:
        lanes = self._lanes
        own = max(lanes.effort - before, _LEAST_EFFORT)
        lanes.store(unchecked(lanes, "add", lanes.load(INT, False, TURNS), own), TURNS, "turns")
        lanes.effort = before

    def _go_round(self, assigned: Collection[str]) -> None:
        lanes, exits, span = self._lanes, self._exits, self._span
        frame, mask, returns, breaks = lanes.frame, lanes.mask, exits["return"], exits["break"]
        variables, count = frame.variables, span and lanes.lower(span.count)
        unset = [UNSET + name for name in assigned if variables.get(UNSET + name)]
        assigned, is_users = [*assigned, *unset], lanes.mode is not Mode.OURS
        first = {name: variables.get(name) for name in assigned}
        flags = {"$active": mask, "$broke": False, "$returned": False, "$result": None}
        cells = self._new_cells(first | flags)
        exits["return"], exits["break"], lanes.loops = [], [], lanes.loops + 1
        repeats, most = lanes.repeats, span and bound(span)
        lanes.repeats *= most or _LIKELY_TURNS
        lanes.has_users_loops |= is_users
        lanes.has_open_loops |= not most and is_users
        replaced = lanes.lessons.replaced.setdefault(self._site, set())
        lanes.replaced += replaced  # by the turns before the one at hand
        effort, replaced_before = lanes.effort, len(lanes.replaced)
        try:
            with lanes.loop() as (index, after):
                held = {name: cell.load() for name, cell in cells.items()}
                frame.variables, lanes.mask = variables | held, held["$active"]
                is_due = compare(lanes, operator.lt, index, count) if span else True
                lanes.leave_unless(lanes.any_lane(lanes.value(self._goes_on(is_due))), after)
                if is_users:
                    self._check_effort()
                self._store(cells, self._after_turn(self._one_turn(index), held))
                if is_users:
                    self._add_effort(effort)
        except NotConstantError as error:
            raise unrolling(lanes, self._site, error) from None
        finally:
            lanes.repeats = repeats
            has_breaks, has_returns = bool(exits["break"]), bool(exits["return"])
            exits["return"], exits["break"], lanes.loops = returns, breaks, lanes.loops - 1
        if new := {*lanes.replaced[replaced_before:]} - replaced:
            replaced |= new
            lanes.lessons.is_new = True
        held = {name: cell.load() for name, cell in cells.items()}
        frame.variables = variables | {name: held[name] for name in assigned}
        if has_returns:
            returns.append((held["$returned"], {"$result": held["$result"]}))
        if has_breaks:
            breaks.append((held["$broke"], dict(frame.variables)))
        if span is None:
            raise NoLaneError
        lanes.mask = held["$active"] if has_breaks or has_returns else mask

    def _goes_on(self, is_due: Any) -> Any:
        """With one test for all lanes, which is quicker, unless it might then run long in vain."""
        lanes = self._lanes
        may_shrink = self._span is None or (self._site, "leaves") in lanes.lessons.unrolled
        is_open = lanes.mode is Mode.NUMPY and not (self._span and bound(self._span))
        if may_shrink or self._count_varies or is_open or lanes.mode is Mode.PYTHON:
            return lanes.both(lanes.mask, is_due)
        return is_due

    def _after_turn(self, ends: list[Path], held: dict[str, Any]) -> dict[str, Any]:
        """The carried variables, from all the ways in which a turn can end."""
        lanes, breaks, returns = self._lanes, self._exits["break"], self._exits["return"]
        if not (breaks or returns):
            paths = [(mask, {name: own.get(name) for name in held}) for mask, own in ends]
            return lanes.merge_variables(paths or [(True, held)])
        if (self._site, "leaves") not in lanes.lessons.unrolled:
            lanes.lessons.unrolled.add((self._site, "leaves"))
            lanes.lessons.is_new = True
        paths = [(mask, {name: own.get(name) for name in held}) for mask, own in ends + breaks]
        paths += [(mask, held | {"$result": own["$result"]}) for mask, own in returns]
        return lanes.merge_variables([*paths, (True, held)]) | {
            "$active": lanes.one_of(*[mask for mask, _ in ends]),
            "$broke": lanes.one_of(held["$broke"], *[mask for mask, _ in breaks]),
            "$returned": lanes.one_of(held["$returned"], *[mask for mask, _ in returns]),
        }


def unrolling(lanes: Lanes, site: Any, error: RefusedError) -> RefusedError:
    """The error to raise, having asked the next reading to unroll a loop if this one did not."""
    if site in lanes.lessons.unrolled:
        return error
    lanes.lessons.unrolled.add(site)
    lanes.lessons.is_new = True
    return RefusedError()
