"""The policy of least long-run cost, by policy iteration.

A slot costs 1 if it is wasted, and `delay_cost` for each packet held. Given the bias of each state,
the best policy takes the usable link that leads to the least, so it is a list of links a state.
"""

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import McrelayError
from mcrelay.methods.exact.chain import NEGLIGIBLE
from mcrelay.methods.exact.policy_iteration import Problem, Trial, iterate
from mcrelay.progress import Progress
from mcrelay.relay.exact.chain import chain_of
from mcrelay.relay.exact.links import Floats, Grades, link_grades
from mcrelay.relay.exact.moves import Moves, mean_moves, preference_moves
from mcrelay.relay.exact.space import Space, equal_relays, space_of
from mcrelay.relay.scenario import Scenario

_SLOW_RELAY = 1e-9


class _LinkChoice(Problem):
    def __init__(
        self, space: Space, conditions: list[Grades], delay_cost: float, in_use: NDArray[np.bool]
    ) -> None:
        self.space, self._conditions, self._delay_cost = space, conditions, delay_cost
        self._allowed = space.available & np.tile(in_use, 2)
        self.states = np.flatnonzero(~space.fills[:, ~in_use].any(axis=1))
        self.counts_moves = False
        """Whether costs are lowered by 1, which keeps their digits when most slots are wasted."""
        middle = 0.0 if delay_cost else space.buffer / 2
        self.bowl = np.square(space.fills - middle).sum(axis=1) / (2 * space.buffer)
        """The first guess at the bias, with slopes of at most 1."""

    def greedy(self, bias: Floats) -> tuple[NDArray[np.uint8], Moves]:
        successors, idle = self.space.successors, self._allowed.shape[1]
        ahead = np.where(self._allowed, bias[successors], np.inf)
        if self._delay_cost:
            # Nothing else is ever worth an idle slot: a packet more or less wastes at most one.
            receiving = ahead[:, : idle // 2]
            receiving[receiving - bias[:, None] > 1] = np.inf
        preferences = self.space.ranked(ahead)
        return preferences, mean_moves(
            self._conditions, lambda grades: preference_moves(grades, self.space, preferences)
        )

    def costs(self, moves: Moves) -> Floats:
        wasted = -moves.success.sum(axis=1) if self.counts_moves else moves.cop
        return wasted + self._delay_cost * self.space.held

    def trial(self, bias: Floats) -> Trial | None:
        preferences, moves = self.greedy(bias)
        chain = chain_of(self.space, moves.success, self.states)
        if chain.class_count > 1:
            return None
        solved = chain.anchored(chain.states)
        self.counts_moves = bool(solved.shares @ moves.cop > 0.5)
        return Trial(preferences, solved, self.costs(moves))

    def gains(self, bias: Floats) -> tuple[Floats, Floats]:
        moves = self.greedy(bias)[1]
        ahead, here, costs = bias[self.space.successors], bias[:, None], self.costs(moves)
        gains = costs + (moves.success * (ahead - here)).sum(axis=1)
        return gains, np.abs(costs) + (moves.success * (np.abs(ahead) + np.abs(here))).sum(axis=1)

    def look_ahead(self, bias: Floats, cost: float, slack: Floats | float = 0.0) -> Floats:
        """A trace of the bowl stays on.

        Where the true bias is flatter than rounding, noise would otherwise choose the links, and
        build traps that no double can climb out of.
        """
        tilt = self.wanted_gap / 4 * (1 if self.counts_moves else cost)
        return super().look_ahead(bias, cost, slack) + tilt * self.bowl


def find_optimum(
    scenario: Scenario, delay_cost: float, progress: Progress
) -> tuple[NDArray[np.uint8], float]:
    """Each state's links in order of preference, and how much less a policy could cost."""
    space, conditions = space_of(equal_relays(scenario), scenario.buffer), link_grades(scenario)
    usable = np.sum([grades.weight * grades.usable for grades in conditions], axis=0)
    receives, forwards = usable[:, 1].sum(axis=1), usable[:, :, 1].sum(axis=1)
    # A packet spares two wasted slots, and waits 1 / forwards slots at the least.
    flows = np.minimum(receives, forwards) * (2 * forwards > delay_cost)
    # All but dead relays make the problem stiff. Try without them, and bound what they could add.
    answers = []
    for least in (_SLOW_RELAY * flows.max(), 0):
        in_use = flows > max(least, NEGLIGIBLE)
        problem = _LinkChoice(space, conditions, delay_cost, in_use)
        with np.errstate(over="ignore", invalid="ignore"):
            answer = iterate(problem, problem.bowl, progress)
        if answer:
            answers.append(answer._replace(gap=answer.gap + 2 * float(flows[~in_use].sum())))
            if answers[-1].gap <= 10 * problem.wanted_gap * abs(answer.cost) or in_use.all():
                break
    if not answers:
        raise McrelayError("the optimum cannot be found in double precision")
    best = min(answers, key=lambda answer: answer.gap)
    return best.policy, best.gap
