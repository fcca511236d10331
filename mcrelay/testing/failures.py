"""What an invariant is given, and how a failure is told."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcrelay.model.model import Model
from mcrelay.model.part import fields_of
from mcrelay.model.playing import state_of

_MOST_SHOWN = 5


class Slot(NamedTuple):
    """One slot of one network. `before` and `after` have its settings, state and methods."""

    before: Any
    """As the policy found it, after `draw`."""
    action: int | None
    """None if the slot raised an error before there was one."""
    after: Any
    counts: Counter[str]
    """What was counted and recorded in this slot. Any other name gives 0."""


def _short(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({_listed(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_short, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_short(value)}" for name, value in values.items())


def _spelled(model: Model) -> str:
    usual = model.defaults()
    changed = [f"{n}={value!r}" for n, value in model.as_dict().items() if value != usual[n]]
    return f"{type(model).__name__}({', '.join(changed)})"


def _lines(number: int, slot: Slot) -> list[str]:
    before, after = state_of(slot.before), state_of(slot.after)
    fields = {n: field for n, field in fields_of(type(slot.before)).items() if n[0] != "_"}
    parts = {
        "state": {n: before[n] for n in fields if not fields[n].is_drawn},
        "drawn": {n: before[n] for n in fields if fields[n].is_drawn and np.any(before[n])},
        "changed": {n: after[n] for n in fields if after[n] != before[n]},
        "counted": {name: amount for name, amount in slot.counts.items() if amount},
    }
    has_action = slot.action is not None and slot.before.actions
    heading = f"slot {number}: action {slot.action}" if has_action else f"slot {number}"
    return [heading, *[f"  {name:8}{_listed(part)}" for name, part in parts.items() if part]]


class PropertyError(AssertionError):
    """`check` found a failure. The last of `slots` has it."""

    def __init__(self, problem: str, model: Model, slots: Sequence[Slot]) -> None:
        super().__init__(problem, model, slots)
        self.problem, self.model, self.slots = problem, model, slots

    def __str__(self) -> str:
        count = len(self.slots)
        when = f"in slot {count - 1}" if count else "at the start"
        lines = [self.problem, f"{when} of {_spelled(self.model)}"]
        for number in range(count)[-_MOST_SHOWN:]:
            lines += _lines(number, self.slots[number])
        return "\n".join(lines)
