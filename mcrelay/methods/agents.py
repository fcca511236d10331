"""Asking an outside agent for its actions, once a slot for all replicas."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.errors import RuleError
from mcrelay.methods.sight import Seen, Sight
from mcrelay.methods.stepping import Given, checked_actions, open_and_show
from mcrelay.model.rule import Rule
from mcrelay.model.slot import close_slot

# A sweep runs its points on threads, and a user's function need not be safe on them.
_ONE_CALL_AT_A_TIME = threading.RLock()
_LONGEST_CAUSE = 200


def _failure(agent: Rule, error: Exception) -> RuleError:
    own = traceback.extract_tb(error.__traceback__)[1:2]  # the frame below `_ask`
    place = "".join(f"{frame.filename}, line {frame.lineno}: " for frame in own)
    cause = " ".join(str(error).split())[:_LONGEST_CAUSE]
    return RuleError(f"{place}{agent.name} fails: {type(error).__name__}: {cause}")


def _ask(agent: Rule, seen: Seen) -> NDArray[np.int32]:
    masks = {"action_masks": seen.masks} if "action_masks" in agent.reads else {}
    try:
        answer = agent.function(seen.observations, **masks)
    except Exception as error:
        raise _failure(agent, error) from error
    try:
        return checked_actions(answer, seen.masks.shape[:1], seen.masks.shape[1])
    except ValueError as error:
        is_pair = type(answer) is tuple and len(answer) == 2
        hint = "; return only the first of the pair" if is_pair else ""
        raise RuleError(f"{agent.name} gives no proper answer: {error}{hint}") from None


class OutsideAgent(Given):
    def __init__(self, agent: Rule, sight: Sight) -> None:
        super().__init__(sight)
        self.agent = agent

    def entries(self) -> list[Callable[..., Any]]:
        return [open_and_show, close_slot]

    def play_slot(self, blocks: Blocks) -> None:
        blocks.run(open_and_show)
        with _ONE_CALL_AT_A_TIME:
            self.give(blocks, _ask(self.agent, self.sight.seen(blocks)))
        blocks.run(close_slot)
