"""Indexing, measuring and going through tuples, lists, arrays and queues."""

import dataclasses
import functools
import operator
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mcrelay.compiler.arithmetic import compare, fitted, unchecked
from mcrelay.compiler.inputs import Input, kind_of
from mcrelay.compiler.ir import BOOL, Value
from mcrelay.compiler.lanes import Lanes, Mode
from mcrelay.compiler.memory import MOST_UNROLLED, Array, Row, Table, index_into, is_array
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import Either, Items, Live, Mask, NotConstantError, RefusedError, Span

MOST_ITEMS = 1024
"""In a list, and in a loop that must be unrolled."""
_MOST_STACK_BYTES = 2**20
_NUMBERS_ONLY = (
    "a list whose items are assigned to must keep its length and hold only numbers; "
    "make it whole at first, as in [0] * self.relays"
)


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


def check_length(count: int) -> None:
    if count > MOST_ITEMS:
        raise RefusedError(f"a list may have {MOST_ITEMS:,} items; declare a `drawn` array")


def list_of(lanes: Lanes, entries: list[tuple[Mask, Any]], is_array: bool = False) -> Items:
    check_length(len(entries))
    return Items(entries, lanes.mask, lanes.loops, is_array=is_array)


def new_list(lanes: Lanes, values: Any, is_array: bool = False) -> Items:
    return list_of(lanes, [(True, value) for value in values], is_array)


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
    if isinstance(value, Items):
        entries = list(value.entries)
        lists = ((value, len(entries)),)
        if not value.is_dense:
            return Span(len(entries), entries.__getitem__, None, True, True, lists=lists)
    now = lanes.inputs.peek(value) if isinstance(value, Input) else value
    is_unordered = isinstance(now, Collection) and not isinstance(now, Sequence | np.ndarray)
    if is_unordered:
        value = in_python(lanes, tuple, value)
    count, most = length(lanes, value), None
    if isinstance(value, Either):
        bounds = [bound(span_of(lanes, each)) for each in (value.yes, value.no) if each is not None]
        most = None if None in bounds else max(filter(None, bounds), default=0)
    elif isinstance(value, QueueRow) and value.is_single:
        most = value.queues.depth
    is_made_here = isinstance(value, Items) or (isinstance(value, tuple) and not is_plain(value))
    return Span(
        count,
        lambda index: (True, get_item(lanes, value, index)),
        most,
        must_unroll=is_made_here or is_unordered,
        lists=lists if isinstance(value, Items) else (),
    )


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
        is_due = compare(lanes, operator.lt, index, count)
        present, item = lanes.entry_where(is_due, functools.partial(span.entry, index))
        if span.is_nested:
            present, item = lanes.entry_where(present, lambda: (True, entries_of(lanes, item)))  # noqa: B023
            entries += [(lanes.both(present, inner), each) for inner, each in item or ()]
            check_length(len(entries))
        else:
            entries.append((present, item))
    span.check_lists()
    return [(present, item) for present, item in entries if present is not False]


def dense_span(lanes: Lanes, value: Any) -> Span:
    span = span_of(lanes, value)
    if not span.has_gaps:
        return span
    if isinstance(value, Span):
        raise RefusedError("a generator cannot be used here; make it a list, with [ ] for ( )")
    return dataclasses.replace(without_gaps(lanes, entries_of(lanes, span)), lists=span.lists)


def items_of(lanes: Lanes, value: Any) -> list[Any]:
    """Its items, which must be as many in every lane."""
    if isinstance(value, Either):
        value = lanes.either(value, lambda each: tuple(items_of(lanes, each)))
    entries = entries_of(lanes, value)
    if not all(present is True for present, _ in entries):
        raise RefusedError(
            "how many items this has must follow from the settings alone; go through them in a loop"
        )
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
    if isinstance(value, Span):
        return dense_span(lanes, value).count
    if isinstance(value, Collection):
        return len(value)
    if value is None:
        lanes.fail(lambda: TypeError("this is None, and so has no items"))
    raise lanes.wrong("a list, an array or a range", value)


def _places(lanes: Lanes, value: Any, part: slice) -> range:
    ends = [lanes.fixed(end, "a slice") for end in (part.start, part.stop, part.step)]
    return range(lanes.fixed(length(lanes, value), "the length of what is sliced"))[slice(*ends)]


def _sliced(lanes: Lanes, value: Any, part: slice) -> Any:
    places, is_view = _places(lanes, value, part), is_array(lanes, value)
    if is_view or isinstance(value, Table | Span):

        def entry(index: Any) -> tuple[Mask, Any]:
            return True, get_item(lanes, value, get_item(lanes, places, index))

        return Span(len(places), entry, is_array=is_view)
    check_length(len(places))
    items = [get_item(lanes, value, place) for place in places]
    return tuple(items) if isinstance(value, tuple) else new_list(lanes, items)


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
        value = Table.of(lanes, value) or items_of(lanes, value)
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
    if name == "_stream":
        check_is_not_asked(lanes, "draw")


def check_is_not_asked(lanes: Lanes, verb: str) -> None:
    for frame in lanes.frames:
        if isinstance(frame.receiver, Live) and frame.function.__name__ == "allows":
            raise RefusedError(
                f"`allows` is asked any number of times a slot, so it cannot {verb}; "
                "do that in `draw`, and keep the result in mcrelay.drawn"
            )


def _copied(lanes: Lanes, value: Any, axes: int) -> Any:
    if not axes:
        return value
    return tuple(_copied(lanes, each, axes - 1) for each in items_of(lanes, value))


def _assign_part(lanes: Lanes, row: Row, part: slice, value: Any) -> None:
    """All items are read before any is written, as they may come from the same array."""
    places = _places(lanes, row, part)
    items = _copied(lanes, value, len(row.array.shape) - len(row.indices))
    if len(items) != len(places):
        raise RefusedError(f"{row.array.name} takes {len(places)} items here, not {len(items)}")
    for place, item in zip(places, items, strict=True):
        assign(lanes, row.at(lanes, place), item)


def assign(lanes: Lanes, row: Row, value: Any) -> None:
    array = row.array
    if array.is_state:
        check_may_change(lanes, array.name)
    if len(row.indices) < len(array.shape):
        _assign_part(lanes, row, slice(None), value)
        if lanes.mode is not Mode.OURS:
            lanes.replaced.append((array.name, len(row.indices)))
        return
    if array.site and lanes.kind(lanes.number(value)) > array.kind:
        if array.is_numpys:
            raise RefusedError("NumPy would cut this down to the array's type; make that float")
        lanes.lessons.arrays[array.site] = lanes.kind(lanes.number(value))
        lanes.lessons.is_new = True
    kept = fitted(lanes, value, array.kind, array.name) if array.is_state else value
    array.store(lanes, row.indices, kept, lanes.mask)


def set_item(lanes: Lanes, holder: Any, index: Any, value: Any) -> None:
    if isinstance(index, tuple):
        holder, index = get_item(lanes, holder, index[:-1]), index[-1]
    if isinstance(holder, Either):
        lanes.either(holder, lambda each: set_item(lanes, each, index, value))
    elif isinstance(holder, Row) and isinstance(index, slice):
        _assign_part(lanes, holder, index, value)
    elif isinstance(holder, Row):
        assign(lanes, holder.at(lanes, index), value)
    elif isinstance(holder, QueueRow):
        raise RefusedError("a queue changes by `push` and `pop`, or as in queue[0].field = 1")
    elif isinstance(holder, Items) and holder.site not in lanes.lessons.arrays:
        lanes.lessons.arrays[holder.site], lanes.lessons.is_new = BOOL, True
    else:
        raise RefusedError(
            "it changes a constant, a dict or a slice; keep what changes in a list of the "
            "function's own, or declare it with mcrelay.state"
        )


def in_memory(lanes: Lanes, items: Items) -> Row:
    """A new list whose items will be assigned to."""
    values = [lanes.lower(value) for _, value in items.entries]
    are_numbers = all(isinstance(each, Value) or kind_of(each, lanes.real) for each in values)
    if not (values and are_numbers and items.is_dense):
        raise RefusedError(_NUMBERS_ONLY)
    kind = max(lanes.kind(*values), lanes.lessons.arrays[items.site])
    room = lanes.room(len(values) * lanes.width * max(kind.bytes, 4))
    if lanes.stack_bytes > _MOST_STACK_BYTES:
        raise RefusedError("the slot's lists take too much room; declare `drawn` arrays")
    array = Array("a list", kind, (len(values),), room, 0, False, items.site, items.is_array)
    for index, value in enumerate(values):
        array.store(lanes, (index,), value, True)
    return Row(array)


def extend(lanes: Lanes, items: Any, more: Any) -> None:
    if isinstance(items, Row) and not (items.array.is_state or items.is_array):
        raise RefusedError(_NUMBERS_ONLY)
    if not isinstance(items, Items) or items.is_array:
        raise RefusedError("only a list of the function's own can grow; or use a mcrelay.queue")
    if lanes.loops > items.loops:
        raise NotConstantError(
            "a list can grow only in a `for` whose length the settings fix; use a `drawn` array"
        )
    mask = True if lanes.mask is items.mask else lanes.mask
    items.entries += [(lanes.both(mask, has), item) for has, item in entries_of(lanes, more)]
    check_length(len(items.entries))
