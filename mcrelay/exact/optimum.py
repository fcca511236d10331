"""The policy of least long-run cost, by policy iteration.

A slot costs 1 if it is wasted, and `delay_cost` for each packet held. Given the bias of each state,
the best policy takes the usable link that leads to the least, so it is a list of links a state.
"""

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import McrelayError
from mcrelay.exact.chain import NEGLIGIBLE, Anchored, Chain
from mcrelay.exact.links import Floats
from mcrelay.exact.moves import Moves, preference_moves, usable_chances
from mcrelay.exact.space import Space, equal_relays
from mcrelay.progress import Progress
from mcrelay.scenario import Scenario

_MOST_ROUNDS = 60
_SWEEPS = 8
_WANTED_GAP = 1e-9
_ROUNDING = 2e-15
_SLACK = 1e-12


class _Problem:
    def __init__(self, scenario: Scenario, delay_cost: float) -> None:
        self.space = Space(equal_relays(scenario), scenario.buffer)
        self._usable, self._delay_cost = usable_chances(scenario), delay_cost
        receives, forwards = self._usable[:, 1].sum(axis=1), self._usable[:, :, 1].sum(axis=1)
        if delay_cost:  # a packet that can never leave would be paid for for ever
            receives = receives * (forwards > NEGLIGIBLE)
        self._allowed = self.space.available & (np.hstack([receives, forwards]) > NEGLIGIBLE)
        self.states = Chain(self.space, self._allowed.astype(float)).states
        self.counts_moves = False
        """Whether costs are lowered by 1, which keeps their digits when most slots are wasted."""

    def greedy(self, bias: Floats) -> tuple[NDArray[np.uint8], Moves]:
        successors, idle = self.space.successors, self._allowed.shape[1]
        ahead = np.where(self._allowed, bias[successors], np.inf)
        if self._delay_cost:
            # Nothing else is ever worth an idle slot: a packet more or less wastes at most one.
            receiving = ahead[:, : idle // 2]
            receiving[receiving - bias[:, None] > 1] = np.inf
        order = np.lexsort((successors, ahead))
        is_listed = np.take_along_axis(ahead, order, axis=1) < np.inf
        preferences = np.where(is_listed, order, idle).astype(np.uint8)
        return preferences, preference_moves(self._usable, self.space, preferences)

    def costs(self, moves: Moves) -> Floats:
        wasted = -moves.success.sum(axis=1) if self.counts_moves else moves.cop
        return wasted + self._delay_cost * self.space.held

    def gains(self, bias: Floats) -> tuple[Floats, Floats]:
        """One step of Bellman's operator less the bias, and the size of the terms in that sum."""
        moves = self.greedy(bias)[1]
        ahead, here, costs = bias[self.space.successors], bias[:, None], self.costs(moves)
        gains = costs + (moves.success * (ahead - here)).sum(axis=1)
        return gains, np.abs(costs) + (moves.success * (np.abs(ahead) + np.abs(here))).sum(axis=1)

    def floor(self, solved: Anchored, bias: Floats) -> float:
        """A cost that no policy can beat: for any bias, the least gain over the states is one.

        Rounding in a rare, costly state could swamp a tiny optimum. So we also try the bias of
        costs that are a little lower in such states.
        """
        gains, sizes = self.gains(bias)
        tries = (gains, sizes), self.gains(bias - _SLACK * solved.bias(sizes))
        return max((gains - _ROUNDING * sizes)[self.states].min() for gains, sizes in tries)

    def look_ahead(self, bias: Floats, cost: float) -> Floats:
        """Some value iteration, which is cheap beside a round. Parity calls for the damping."""
        for _ in range(_SWEEPS):
            bias = bias + (self.gains(bias)[0] - cost) / 2
        return bias


def find_optimum(
    scenario: Scenario, delay_cost: float, progress: Progress
) -> tuple[NDArray[np.uint8], float]:
    """Each state's links in order of preference, and how much less a policy could cost."""
    problem = _Problem(scenario, delay_cost)
    share = problem.space.fills / scenario.buffer
    bias = np.square(share - (0 if delay_cost else 0.5)).sum(axis=1) / 4
    best, least_gap, cost, stale = None, np.inf, 0.0, 0
    for done in range(_MOST_ROUNDS):
        progress("finding the optimum", done, _MOST_ROUNDS)
        preferences, moves = problem.greedy(bias)
        chain = Chain(problem.space, moves.success, problem.states)
        if len(chain.closed_classes) == 1:
            solved = chain.anchored(chain.closed_classes[0], chain.states)
            problem.counts_moves = bool(solved.shares @ moves.cop > 0.5)
            costs = problem.costs(moves)
            previous, cost, bias = cost, float(solved.shares @ costs), solved.bias(costs)
            gap = max(0.0, cost - problem.floor(solved, bias))
            has_gained = gap < least_gap / 2 or abs(cost - previous) > _WANTED_GAP * abs(cost)
            stale = 0 if has_gained else stale + 1
            if gap < least_gap:
                best, least_gap = preferences, gap
            if gap <= _WANTED_GAP * abs(cost) or stale == 4:
                break
        bias = problem.look_ahead(bias, cost)
    if best is None:
        raise McrelayError("the optimum could not be found in double precision")
    return best, least_gap
