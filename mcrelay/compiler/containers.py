"""Indexing, measuring and going through tuples, lists, arrays and queues."""

import operator
from typing import Any

import numpy as np

from mcrelay.compiler.arithmetic import compare, fitted, unchecked
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.ir import BOOL, Value
from mcrelay.compiler.lanes import Lanes
from mcrelay.compiler.memory import MOST_UNROLLED, Array, Row, Table, index_into
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import Either, Items, Mask, NotConstantError, RefusedError, Span

MOST_ITEMS = 1024
"""In a list, and in a loop that must be unrolled."""


def is_plain(value: Any) -> bool:
    """Whether it is an ordinary Python constant."""
    if isinstance(value, tuple | dict):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, slice):
        return is_plain((value.start, value.stop, value.step))
    return not type(value).__module__.startswith("mcrelay.compiler.")


def is_settled(*values: Any) -> bool:
    """Whether Python can work with them before the run."""
    return all(isinstance(value, Input) or is_plain(value) for value in values)


def in_python(lanes: Lanes, function: Any, *values: Any) -> Any:
    """Apply a function to settled values. An error is raised only where a lane gets to it."""
    if any(isinstance(value, Input) for value in values):
        return lanes.inputs.derive(function, *values)
    try:
        with np.errstate(all="ignore"):
            return function(*values)
    except Exception as error:
        failure = error
    return lanes.fail(lambda: failure)


def new_list(lanes: Lanes, values: Any, is_array: bool = False) -> Items:
    entries = [(True, value) for value in values]
    if len(entries) > MOST_ITEMS:
        raise RefusedError(f"a list may have {MOST_ITEMS:,} items; declare a `drawn` array")
    return Items(list(entries), lanes.mask, lanes.loops, is_array=is_array)


def _choose(lanes: Lanes, index: Any, values: list[Any]) -> Any:
    if isinstance(index, int):
        return values[index]
    chosen = values[0]
    for place, value in enumerate(values[1:], 1):
        chosen = lanes.merge(compare(lanes, operator.eq, index, place), value, chosen)
    return chosen


def without_gaps(lanes: Lanes, entries: list[tuple[Mask, Any]]) -> Span:
    """Each lane's own entries, numbered from 0."""
    count, places = 0, []
    for present, _ in entries:
        places.append(count)
        count = unchecked(lanes, "add", count, present)

    def entry(index: Any) -> tuple[Mask, Any]:
        chosen = entries[-1][1]
        for (present, value), place in zip(entries[-2::-1], places[-2::-1], strict=True):
            is_it = lanes.both(present, compare(lanes, operator.eq, index, place))
            chosen = lanes.merge(is_it, value, chosen)
        return True, chosen

    return Span(count, entry, len(entries))


def span_of(lanes: Lanes, value: Any) -> Span:
    if isinstance(value, Span):
        return value
    if isinstance(value, Items) and not value.is_dense:
        entries = list(value.entries)
        return Span(len(entries), lambda i: entries[i], has_gaps=True, must_unroll=True)
    if isinstance(value, Either):
        yes, no = (dense_span(lanes, each) for each in (value.yes, value.no))
        return Span(
            lanes.merge(value.test, yes.count, no.count),
            lambda i: (True, get_item(lanes, value, i)),
            max(bound(yes) or MOST_ITEMS, bound(no) or MOST_ITEMS),
        )
    if isinstance(value, dict | set | frozenset):
        value = tuple(value)
    count = length(lanes, value)
    most = value.queues.depth if isinstance(value, QueueRow) and value.is_single else None
    must_unroll = isinstance(value, Items) or (isinstance(value, tuple) and not is_plain(value))
    return Span(count, lambda i: (True, get_item(lanes, value, i)), most, False, must_unroll)


def bound(span: Span) -> int | None:
    return span.count if isinstance(span.count, int) else span.most


def entries_of(lanes: Lanes, value: Any) -> list[tuple[Mask, Any]]:
    """All of them at once, which needs a bound on how many there are."""
    span = span_of(lanes, value)
    count = span.count if isinstance(span.count, Value) else lanes.fixed(span.count, "")
    most = count if isinstance(count, int) else span.most
    if most is None or most > MOST_ITEMS:
        raise NotConstantError(
            f"a list may have {MOST_ITEMS:,} items, and a bound on its length must follow from the "
            "settings; write a loop"
        )
    entries = []
    for index in range(most):
        present, item = lanes.branch(
            compare(lanes, operator.lt, index, count),
            lambda index=index: span.entry(index),  # type: ignore[misc]
            lambda: (False, None),
        )
        entries.append((present, item if present is True else lanes.optional(item)[1]))
    return [(present, item) for present, item in entries if present is not False]


def dense_span(lanes: Lanes, value: Any) -> Span:
    span = span_of(lanes, value)
    return without_gaps(lanes, entries_of(lanes, span)) if span.has_gaps else span


def items_of(lanes: Lanes, value: Any) -> list[Any]:
    """Its items, which must be as many in every lane."""
    if isinstance(value, Either):
        return list(lanes.either(value, lambda each: tuple(items_of(lanes, each))))
    entries = entries_of(lanes, value)
    if not all(present is True for present, _ in entries):
        raise RefusedError("how many items this has must follow from the settings alone")
    return [item for _, item in entries]


def length(lanes: Lanes, value: Any) -> Any:
    value = lanes.lower(value)
    if isinstance(value, Either):
        return lanes.either(value, lambda each: length(lanes, each))
    if isinstance(value, Input):
        return lanes.fixed(lanes.inputs.derive(len, value), "")
    if isinstance(value, Items):
        return without_gaps(lanes, value.entries).count
    if isinstance(value, Table):
        return lanes.fixed(value.size(lanes), "")
    if isinstance(value, Row | QueueRow):
        return value.length if isinstance(value, Row) else value.length(lanes)
    if isinstance(value, Span) and not value.has_gaps:
        return value.count
    if isinstance(value, tuple | list | range | str | dict | set | frozenset | np.ndarray):
        return len(value)
    if value is None:
        lanes.fail(lambda: TypeError("this is None or not set, and so has no items"))
    raise lanes.wrong("a list, an array or a range", value)


def _sliced(lanes: Lanes, value: Any, part: slice) -> Any:
    ends = [lanes.fixed(end, "a slice") for end in (part.start, part.stop, part.step)]
    items = items_of(lanes, value)[slice(*ends)]
    return tuple(items) if isinstance(value, tuple) else new_list(lanes, items, _is_array(value))


def _is_array(value: Any) -> bool:
    return isinstance(value, Table | Span) or getattr(value, "is_array", False)


def _is_long_and_numeric(value: Any) -> bool:
    is_long = isinstance(value, tuple | list) and len(value) > MOST_UNROLLED
    return is_long and all(isinstance(each, int | float) for each in value)


def get_item(lanes: Lanes, value: Any, index: Any) -> Any:
    if is_settled(value, index):
        return in_python(lanes, operator.getitem, value, index)
    if isinstance(value, Either):
        return lanes.either(value, lambda each: get_item(lanes, each, index))
    if isinstance(value, tuple) and hasattr(value, "__getattr__"):
        raise RefusedError("read the fields by name, not by position")
    if isinstance(value, dict):
        return in_python(lanes, value.__getitem__, lanes.fixed(index, "a dict's key"))
    if isinstance(index, slice):
        return _sliced(lanes, value, index)
    if isinstance(index, tuple):
        for each in index:
            if isinstance(each, slice):
                raise RefusedError("an array with several axes cannot be sliced; write a loop")
            value = get_item(lanes, value, each)
        return value
    if isinstance(value, Input | np.ndarray) or _is_long_and_numeric(value):
        value = Table.of(lanes, value)
    if isinstance(value, Row):
        return value.at(lanes, index).loaded(lanes)
    if isinstance(value, Table | QueueRow):
        return value.item(lanes, index)
    if isinstance(value, range):
        index = index_into(lanes, index, len(value), "a range")
        return unchecked(lanes, "add", value.start, unchecked(lanes, "mul", index, value.step))
    if isinstance(value, Items):
        is_dense = value.is_dense
        value = [x for _, x in value.entries] if is_dense else without_gaps(lanes, value.entries)
    index = index_into(lanes, index, length(lanes, value), "a list")
    if not (bound(value) != 0 if isinstance(value, Span) else value):
        lanes.fail(lambda: IndexError("the list is empty"))
    return value.entry(index)[1] if isinstance(value, Span) else _choose(lanes, index, value)


def check_may_change(lanes: Lanes, name: str) -> None:
    if lanes.looking_from is not None and not name.rpartition(".")[2].startswith("_"):
        raise RefusedError(
            f"it changes {name}, but a policy and `allows` only look; change it in `draw` or `play`"
        )


def assign(lanes: Lanes, row: Row, value: Any) -> None:
    array = row.array
    if array.is_state:
        check_may_change(lanes, array.name)
    if len(row.indices) < len(array.shape):
        items = items_of(lanes, value)
        if len(items) != row.length:
            raise RefusedError(f"{array.name} takes {row.length} items here, not {len(items)}")
        for index, item in enumerate(items):
            assign(lanes, row.at(lanes, index), item)
        return
    if array.site and lanes.kind(lanes.number(value)) > array.kind:
        lanes.lessons.arrays[array.site] = lanes.kind(lanes.number(value))
        lanes.lessons.is_new = True
    kept = fitted(lanes, value, array.kind, array.name) if array.is_state else value
    array.store(lanes, row.indices, kept, lanes.mask)


def set_item(lanes: Lanes, holder: Any, index: Any, value: Any) -> None:
    if isinstance(index, tuple):
        holder, index = get_item(lanes, holder, index[:-1]), index[-1]
    if isinstance(holder, Either):
        lanes.either(holder, lambda each: set_item(lanes, each, index, value))
    elif isinstance(index, slice):
        raise RefusedError("a slice cannot be assigned to; write a loop")
    elif isinstance(holder, Row):
        assign(lanes, holder.at(lanes, index), value)
    elif isinstance(holder, Items) and holder.site not in lanes.lessons.arrays:
        lanes.lessons.arrays[holder.site], lanes.lessons.is_new = BOOL, True
    else:
        raise RefusedError(
            "it changes a constant; keep what changes in a list of the function's own, or declare "
            "it with mcrelay.state"
        )


def in_memory(lanes: Lanes, items: Items) -> Row:
    """A new list whose items will be assigned to."""
    values = [lanes.number(each) for each in items_of(lanes, items)]
    if not values:
        raise RefusedError("a list that grows cannot have its items assigned to; make it whole")
    kind = max(lanes.kind(*values), lanes.lessons.arrays[items.site])
    room = lanes.room(len(values) * lanes.width * max(kind.bytes, 4))
    array = Array("a list", kind, (len(values),), room, is_state=False, site=items.site)
    for index, value in enumerate(values):
        array.store(lanes, (index,), value, True)
    return Row(array)


def append(lanes: Lanes, items: Any, value: Any) -> None:
    if not isinstance(items, Items) or items.is_array:
        raise RefusedError("only a list of the function's own can grow; or use a mcrelay.queue")
    if lanes.loops > items.loops:
        raise NotConstantError("a list can grow only in a `for` whose length the settings fix")
    items.entries.append((True if lanes.mask is items.mask else lanes.mask, value))
