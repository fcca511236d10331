"""What a trace keeps of each slot."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mcrelay.model.fields import Queue
from mcrelay.model.model import Model
from mcrelay.model.part import fields_of
from mcrelay.model.slot import Observer, note


def _lengths(queues: Any, axes: int) -> Any:
    return [_lengths(each, axes - 1) for each in queues] if axes else len(queues)


class Tracer(Observer):
    """The state as a slot opens, and what the policy found drawn, and the action."""

    compiled_for = ("state", "queues", "drawn", "has_actions")

    def __init__(
        self, model: Model, own_columns: Sequence[Any] = (), left_out: Collection[str] = ()
    ) -> None:
        """A subclass takes the notes for its `own_columns`."""
        left_out = {*left_out, *[column[0] for column in own_columns]}
        fields = fields_of(type(model))
        fields = {n: fields[n] for n in fields if not (n.startswith("_") or n in left_out)}
        self.queues = tuple((n, len(f.sizes)) for n, f in fields.items() if isinstance(f, Queue))
        self.drawn = tuple(name for name, field in fields.items() if field.is_drawn)
        self.state = tuple(n for n in fields if n not in (*self.drawn, *dict(self.queues)))
        kinds = {int: "i4", bool: "?", float: "f4" if model.single_precision else "f8"}
        columns = [*own_columns, *[(n, kinds[f.kind], f.shape(model)) for n, f in fields.items()]]
        self.has_actions = model.actions > 0 and "action" not in fields
        if self.has_actions and "action" not in left_out:
            columns.append(("action", "i4"))
        self.row = np.dtype(columns)
        """The trace's columns."""

    def opening(self, net: Any) -> None:
        for name in self.state:
            note(name, getattr(net, name))
        for name, axes in self.queues:
            note(name, _lengths(getattr(net, name), axes))

    def chosen(self, net: Any, action: int) -> None:
        for name in self.drawn:
            note(name, getattr(net, name))
        if self.has_actions:
            note("action", action)
