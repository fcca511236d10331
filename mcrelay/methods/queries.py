"""Putting a user's own cases to a policy, through the very code that plays it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.program import Entry
from mcrelay.errors import InputError
from mcrelay.learn.learned import Learned
from mcrelay.methods.seeing import Seeing, chooser_of
from mcrelay.model.fields import state
from mcrelay.model.model import Model
from mcrelay.model.slot import Chooser

NONE_ALLOWED = "at least one action must be allowed"
_MOST_CASES_AT_ONCE, _MOST_NUMBERS_AT_ONCE = 2**12, 2**22


class Argument(NamedTuple):
    """An array that describes a case. The lanes check no bounds, so it must keep to these."""

    name: str
    shape: tuple[int, ...]
    meaning: str
    low: float = -math.inf
    high: float = math.inf
    is_whole: bool = False
    default: float | None = None

    @property
    def needs(self) -> str:
        return f"`{self.name}` needs {' by '.join(map(str, self.shape))} {self.meaning}"

    def checked(self, given: Any) -> NDArray[np.float64]:
        """Any axes before its own count the cases."""
        if given is None and self.default is None:
            raise InputError(f"{self.needs}; it is missing")
        try:
            array = np.asarray(self.default if given is None else given)
            array = array.astype(float, casting="same_kind", copy=False)
        except TypeError, ValueError:
            raise InputError(f"{self.needs}; it is no array of real numbers") from None
        if self.default is not None and not array.ndim:
            array = np.full(self.shape, array)
        if array.shape[-len(self.shape) :] != self.shape:
            raise InputError(f"{self.needs}; it has the shape {array.shape}")
        fits = is_within(array, self.low, self.high, self.is_whole)
        if not fits.all():
            raise InputError(f"{self.needs}; it has {array[~fits][0]:g}")
        return array


def is_within(values: Any, low: float, high: float, is_whole: bool) -> Any:
    """NaN never is."""
    return (low <= values) & (values <= high) & ((values == np.floor(values)) | (not is_whole))


class Query(NamedTuple):
    """The model has a field of floats for each argument, and `entry` fills in its `answer`."""

    entry: Entry
    model: Model
    chooser: Chooser
    arguments: tuple[Argument, ...]
    answer: str = "chosen"

    def blocks(self, count: int, width: int | None = None) -> Blocks:
        return Blocks([self.entry], [self.model, self.chooser], count, width=width)

    def answers(self, given: Mapping[str, Any]) -> NDArray[Any]:
        """The arguments' leading axes broadcast, and are those of the answers."""
        arrays = {each: each.checked(given.get(each.name)) for each in self.arguments}
        leading = {each.name: array.shape[: -len(each.shape)] for each, array in arrays.items()}
        try:
            cases = np.broadcast_shapes(*leading.values())
        except ValueError:
            raise InputError(f"the arrays hold different numbers of cases: {leading}") from None
        count, numbers = math.prod(cases), sum(math.prod(each.shape) for each in arrays)
        blocks = self.blocks(min(count, _MOST_CASES_AT_ONCE, _MOST_NUMBERS_AT_ONCE // numbers) or 1)
        blank = blocks[self.answer][..., 0]
        answers = np.empty((count, *blank.shape), blank.dtype)
        for first in range(0, count, blocks.count):
            rows = np.unravel_index(np.arange(first, first + blocks.count) % count, cases or (1,))
            for each, array in arrays.items():
                spread = np.broadcast_to(array, (*(cases or (1,)), *each.shape))
                blocks[each.name] = np.moveaxis(spread[rows], 0, -1)
            blocks.run(self.entry)
            answers[first : first + blocks.count] = blocks[self.answer].T[: count - first]
        return answers.reshape(cases + blank.shape)


class _Readings(Model):
    """Stands in for a user's model, whose code a policy's file does not bring."""

    reading_count: int = 1
    actions: int = 1
    readings = state(float, "reading_count")
    allowed = state(float, "actions")
    chosen = state(int)


class _SingleReadings(_Readings):
    single_precision = True


def _choose(net: Any, chooser: Seeing) -> None:
    for index in range(net.reading_count):
        chooser.values[index] = net.readings[index]
    for action in range(net.actions):
        chooser.allowed[action] = net.allowed[action] > 0
    net.chosen = chooser.best()


def readings_argument(learned: Learned) -> Argument:
    meaning = "numbers along the last axis, in the order of policy.readings, and no NaN"
    return Argument("readings", (len(learned.encoding.readings),), meaning)


def action_query(learned: Learned, model: Model) -> Query:
    """For a policy of a user's model. Its answer is -1 if no action is allowed."""
    readings = readings_argument(learned)
    allowed = Argument("allowed", (learned.actions,), "booleans, one an action", 0, 1, True, 1)
    kind: Any = _SingleReadings if model.single_precision else _Readings
    stand_in = kind(reading_count=readings.shape[0], actions=learned.actions)
    return Query(_choose, stand_in, chooser_of(learned), (readings, allowed))
