"""A learned policy of a user's model, in the lanes: it takes the readings, and asks its network."""

import math
from typing import Any

from mcrelay.learn.dense import Dense
from mcrelay.learn.encoding import ABSENT, Encoding, Reading
from mcrelay.learn.learned import Learned
from mcrelay.learn.mlp import MLP, Array
from mcrelay.methods.deployment import NO_ACTION
from mcrelay.model.fields import drawn
from mcrelay.model.slot import Chooser, looking


def _read(net: Any, field: str, indices: tuple[int, ...], part: str, is_time: bool) -> float:
    item, is_packet = getattr(net, field), part not in ("", "len")
    for index in indices[:-1] if is_packet else indices:
        item = item[index]
    if is_packet and len(item) <= indices[-1]:
        return ABSENT
    value = getattr(item[indices[-1]], part) if is_packet else len(item) if part else item
    return float(net._slot - value if is_time else value)


class Seeing(Chooser):
    compiled_for = ("readings",)
    values = drawn(float, "reading_count")
    allowed = drawn(bool, "action_count")

    def __init__(self, readings: tuple[Reading, ...], actions: int) -> None:
        self.readings: Any = tuple(map(tuple, readings))
        self.reading_count, self.action_count = len(readings), actions

    def look(self, net: Any) -> None:
        for index, reading in enumerate(self.readings):
            self.values[index] = _read(net, *reading)
        for action in range(self.action_count):
            self.allowed[action] = looking(net.allows, action)
        if not any(self.allowed):
            raise ValueError(NO_ACTION)

    def costs(self) -> Any:
        """Something for each action that rises with its cost to come."""
        return [0.0] * self.action_count

    def best(self) -> int:
        """Ties go to the lowest action."""
        costs, best, least = self.costs(), -1, math.inf
        for action in range(self.action_count):
            if self.allowed[action] and (costs[action] < least or best < 0):
                best, least = action, costs[action]
        return best

    def choose(self, net: Any) -> int:
        self.look(net)
        return self.best()


class ByNetwork(Seeing):
    def __init__(self, encoding: Encoding, actions: int, network: MLP) -> None:
        super().__init__(encoding.readings, actions)
        self.sources, self.lows, self.slopes = encoding.sources, encoding.lows, encoding.slopes
        self.dense, self.sign = Dense(network), 1 if network.sizes[-1] > actions else -1

    def costs(self) -> Any:
        for index in range(self.dense.input_count):
            along = (self.values[self.sources[index]] - self.lows[index]) * self.slopes[index]
            self.dense.inputs[index] = min(max(along, 0.0), 1.0)
        self.dense.forward()
        return [self.sign * self.dense.outputs[action] for action in range(self.action_count)]


class ByTable(Seeing):
    def __init__(self, encoding: Encoding, table: Array) -> None:
        super().__init__(encoding.readings, table.shape[1])
        self.sources, self.highs, self.strides = encoding.sources, encoding.highs, encoding.strides
        self.table = table

    def costs(self) -> Any:
        row = 0
        for index in range(len(self.sources)):
            row += self.strides[index] * (self.values[self.sources[index]] >= self.highs[index])
        return [-self.table[row][action] for action in range(self.action_count)]


def chooser_of(learned: Learned) -> Seeing:
    if learned.network:
        return ByNetwork(learned.encoding, learned.actions, learned.network)
    assert learned.table is not None
    return ByTable(learned.encoding, learned.table)
