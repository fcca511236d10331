"""Slots that stop halfway, so that Python can choose the actions."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.kernels.links import USABLE
from mcrelay.kernels.outcomes import reward
from mcrelay.methods.deployment import Agent
from mcrelay.model import slot
from mcrelay.model.fields import state
from mcrelay.relay.rules.views import LaneNetwork
from mcrelay.relay.scenario import Scenario


class Seen(NamedTuple):
    observations: NDArray[float32]
    """K columns each of first-hop states, second-hop states and fills. With SNRs, K each of `sr`,
    `rd`, `re` and the head packet's follow, and one of `se`."""
    masks: NDArray[np.bool_]
    """For each action, whether it is idling or an available link in state 2."""


def upper_bounds(scenario: Scenario, snrs: bool) -> NDArray[float32]:
    """Of each column of the observations. The lower ones are 0."""
    relays, any_snr = scenario.relays, np.finfo(float32).max
    counts = 2 * relays, relays, 4 * relays + 1 if snrs else 0
    return np.repeat(np.array([USABLE, scenario.buffer, any_snr], float32), counts)


def checked_actions(given: Any, shape: tuple[int, ...], choices: int) -> NDArray[int32]:
    """Actions that are safe for the kernels, which check no bounds. Or a `ValueError`."""
    try:
        actions = np.asarray(given)
    except (ValueError, TypeError, RuntimeError):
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

    compiled_for = ("shows_snrs",)
    action = state(int, grows=True)

    def __init__(self, shows_snrs: bool) -> None:
        self.shows_snrs = shows_snrs

    def choose(self, net: Any) -> int:
        return self.action

    def show(self, net: Any) -> None:
        view = LaneNetwork(net, True, 0.0)
        row = [*view.states, *view.fills]
        if self.shows_snrs:
            row = [*row, *view.sr, *view.rd, *view.re, *view.head_snr, view.se]
        slot.note("observations", [float32(each) for each in row])
        slot.note("masks", [*view.available, True])

    def give(self, blocks: Blocks, actions: NDArray[int32]) -> None:
        blocks[f"{type(self).__name__}.action"] = actions

    @staticmethod
    def seen(blocks: Blocks) -> Seen:
        """New arrays, with a row a network."""
        rows = (blocks.notes[name][0, :, : blocks.count].T for name in Seen._fields)
        return Seen(*[each.copy() for each in rows])


def open_and_show(net: Any, given: Given, *observers: slot.Observer) -> None:
    slot.open_slot(net, given, *observers)
    given.show(net)


def step(net: Any, given: Given) -> None:
    """Close the open slot, and open the next."""
    action = slot.close_slot(net, given)
    slot.note("reward", float32(reward(net.outcome, action == net.links)))
    slot.note("outcome", net.outcome)
    slot.note("drops", net.drops)
    open_and_show(net, given)
