"""The policy of least long-run cost, by policy iteration.

A slot costs 1 if it is wasted, and `delay_cost` for each packet held. Given the bias of each state,
the best policy takes the usable link that leads to the least, so it is a list of links a state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import McrelayError
from mcrelay.progress import Progress
from mcrelay.relay.exact.chain import NEGLIGIBLE, Anchored, Chain
from mcrelay.relay.exact.links import Floats, Grades, link_grades
from mcrelay.relay.exact.moves import Moves, mean_moves, preference_moves
from mcrelay.relay.exact.space import Space, equal_relays, space_of
from mcrelay.relay.scenario import Scenario

_MOST_ROUNDS = 60
_SWEEPS = 8
_WANTED_GAP = 1e-9
_ROUNDING = 2e-15
_SLACK = 1e-12
_SLOW_RELAY = 1e-9


class _Problem:
    def __init__(
        self, space: Space, conditions: list[Grades], delay_cost: float, in_use: NDArray[np.bool]
    ) -> None:
        self.space, self._conditions, self._delay_cost = space, conditions, delay_cost
        self._allowed = space.available & np.tile(in_use, 2)
        self.states = np.flatnonzero(~space.fills[:, ~in_use].any(axis=1))
        self.counts_moves = False
        """Whether costs are lowered by 1, which keeps their digits when most slots are wasted."""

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

    def gains(self, bias: Floats, moves: Moves | None = None) -> tuple[Floats, Floats]:
        """One step of Bellman's operator less the bias, and the size of the terms in that sum."""
        moves = moves or self.greedy(bias)[1]
        ahead, here, costs = bias[self.space.successors], bias[:, None], self.costs(moves)
        gains = costs + (moves.success * (ahead - here)).sum(axis=1)
        return gains, np.abs(costs) + (moves.success * (np.abs(ahead) + np.abs(here))).sum(axis=1)

    def _floor(self, bias: Floats) -> float:
        """A cost that no policy can beat: for any bias, the least gain over the states is one."""
        gains, sizes = self.gains(bias)
        return float((gains - _ROUNDING * sizes)[self.states].min())

    def appraise(self, solved: Anchored, moves: Moves) -> tuple[float, Floats, float]:
        """A policy's cost, its bias, and by how much at most another could cost less."""
        costs = self.costs(moves)
        cost, bias = float(solved.shares @ costs), solved.bias(costs)
        floor = self._floor(bias)
        if not cost - floor <= _WANTED_GAP * abs(cost):
            for _ in range(2):  # a slow relay makes the first solution lose digits
                bias += solved.bias(self.gains(bias, moves)[0])
            # Rounding in a rare, costly state could swamp a tiny optimum. So also try the bias
            # of costs that are a little lower in such states.
            slack = _SLACK * solved.bias(self.gains(bias)[1])
            floor = max(self._floor(bias), self._floor(bias - slack))
        return cost, bias, float(np.maximum(0, cost - floor))

    def look_ahead(self, bias: Floats, cost: float) -> Floats:
        """Some value iteration, which is cheap beside a round. Parity calls for the damping."""
        for _ in range(_SWEEPS):
            bias = bias + (self.gains(bias)[0] - cost) / 2
        return bias


class _Answer(NamedTuple):
    preferences: NDArray[np.uint8]
    cost: float
    gap: float


def _iterate(problem: _Problem, bowl: Floats, progress: Progress) -> _Answer | None:
    """`bowl` is the first guess at the bias, with slopes of at most 1.

    A trace of it stays on. Where the true bias is flatter than rounding, noise would otherwise
    choose the links, and build traps that no double can climb out of.
    """
    best, cost, stale, bias = None, 0.0, 0, bowl
    for done in range(_MOST_ROUNDS):
        progress("finding the optimum", done, _MOST_ROUNDS)
        preferences, moves = problem.greedy(bias)
        chain = Chain(problem.space, moves.success, problem.states)
        if len(chain.closed_classes) == 1:
            solved = chain.anchored(chain.closed_classes[0], chain.states)
            problem.counts_moves = bool(solved.shares @ moves.cop > 0.5)
            previous, (cost, bias, gap) = cost, problem.appraise(solved, moves)
            if not np.isfinite(gap):
                break
            has_gained = (
                not best or gap < best.gap / 2 or abs(cost - previous) > _WANTED_GAP * abs(cost)
            )
            stale = 0 if has_gained else stale + 1
            if not best or gap < best.gap:
                best = _Answer(preferences, cost, gap)
            if gap <= _WANTED_GAP * abs(cost) or stale == 4:
                break
        tilt = _WANTED_GAP / 4 * (1 if problem.counts_moves else cost)
        bias = problem.look_ahead(bias, cost) + tilt * bowl
    return best


def find_optimum(
    scenario: Scenario, delay_cost: float, progress: Progress
) -> tuple[NDArray[np.uint8], float]:
    """Each state's links in order of preference, and how much less a policy could cost."""
    space, conditions = space_of(equal_relays(scenario), scenario.buffer), link_grades(scenario)
    usable = np.sum([grades.weight * grades.usable for grades in conditions], axis=0)
    receives, forwards = usable[:, 1].sum(axis=1), usable[:, :, 1].sum(axis=1)
    # A packet spares two wasted slots, and waits 1 / forwards slots at the least.
    flows = np.minimum(receives, forwards) * (2 * forwards > delay_cost)
    bowl = np.square(space.fills - (0.0 if delay_cost else scenario.buffer / 2)).sum(axis=1)
    bowl = bowl / (2 * scenario.buffer)
    # All but dead relays make the problem stiff. Try without them, and bound what they could add.
    answers = []
    for least in (_SLOW_RELAY * flows.max(), 0):
        in_use = flows > max(least, NEGLIGIBLE)
        with np.errstate(over="ignore", invalid="ignore"):
            answer = _iterate(_Problem(space, conditions, delay_cost, in_use), bowl, progress)
        if answer:
            answers.append(answer._replace(gap=answer.gap + 2 * float(flows[~in_use].sum())))
            if answers[-1].gap <= 10 * _WANTED_GAP * abs(answer.cost) or in_use.all():
                break
    if not answers:
        raise McrelayError("the optimum cannot be found in double precision")
    best = min(answers, key=lambda answer: answer.gap)
    return best.preferences, best.gap
