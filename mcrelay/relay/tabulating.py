"""Asking a policy what it does in given states, by the very code that plays it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.program import Entry
from mcrelay.kernels.outcomes import FORWARD, RECEIVE
from mcrelay.model.fields import state
from mcrelay.model.slot import Chooser, note
from mcrelay.relay.rules.views import LaneLink
from mcrelay.relay.scenario import Scenario

_AT_ONCE = 2**15


class _Posed(Scenario):
    posed = state(int, "links")

    def seen_state(self, link: int) -> int:
        return self.posed[link]


def action(net: Any, chooser: Chooser) -> None:
    note("answer", chooser.choose(net))


def scores(net: Any, scoring: Any) -> None:
    """Of every link, and -inf for one that the rule may not take."""
    links = [LaneLink(net, hop, k, 0.0) for hop in (RECEIVE, FORWARD) for k in range(net.relays)]
    note("answer", [float(scoring.score(net, link)) for link in links])


def ask(
    question: Entry, chooser: Chooser, scenario: Scenario, fills: NDArray[Any], states: NDArray[Any]
) -> NDArray[Any]:
    """The answers for each row of `fills` with each row of `states`, shaped (fills, states, …)."""
    count, posed = len(fills) * len(states), _Posed.unchecked(**scenario.as_dict())
    blocks, answers = Blocks([question], [posed, chooser], min(count, _AT_ONCE)), []
    for first in range(0, count, _AT_ONCE):
        rows, cases = np.divmod(np.arange(first, first + blocks.count) % count, len(states))
        blocks["packets"], blocks["posed"] = fills[rows].T, states[cases].T
        blocks.run(question)
        answer = blocks.notes["answer"][0, ..., : min(blocks.count, count - first)].T
        answers.append(answer.astype(np.uint8 if question is action else float))
    return np.concatenate(answers).reshape(len(fills), len(states), *answers[0].shape[1:])
