"""Slots that stop halfway, so that Python can choose the actions."""

from typing import Any

import numpy as np
from numpy import int32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.methods.deployment import Agent
from mcrelay.methods.sight import Sight
from mcrelay.model import slot
from mcrelay.model.fields import state


def checked_actions(given: Any, shape: tuple[int, ...], choices: int) -> NDArray[int32]:
    """Actions that are safe for the kernels, which check no bounds. Or a `ValueError`."""
    try:
        actions = np.asarray(given)
    except ValueError, TypeError, RuntimeError:
        actions = np.asarray(None)
    if actions.dtype.kind not in "iu":
        kind = type(given).__name__ if actions.dtype == object else actions.dtype
        raise ValueError(f"actions must be integers, not {kind}")
    if actions.shape != shape:
        raise ValueError(f"actions must have the shape {shape}, not {actions.shape}")
    for action in (actions.min(), actions.max()):
        if not 0 <= action < choices:
            raise ValueError(f"actions must be from 0 to {choices - 1}, not {action}")
    return actions.reshape(-1)


class Given(Agent):
    """Takes the actions that Python has put into the lanes."""

    action = state(int, grows=True)

    def __init__(self, sight: Sight) -> None:
        self.sight = sight

    def choose(self, net: Any) -> int:
        return self.sight.played_for(self.action)

    def give(self, blocks: Blocks, actions: NDArray[int32]) -> None:
        blocks[f"{type(self).__name__}.action"] = actions


def open_and_show(net: Any, given: Given, *observers: slot.Observer) -> None:
    slot.open_slot(net, given, *observers)
    given.sight.show(net)


def step(net: Any, given: Given) -> None:
    """Close the open slot, and open the next."""
    given.sight.report(net, slot.close_slot(net, given))
    open_and_show(net, given)
