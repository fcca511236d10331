"""The policy of least long-run cost, with a bound on what another could save."""

import abc
from typing import Any, NamedTuple

import numpy as np

from mcrelay.methods.exact.chain import Anchored
from mcrelay.methods.exact.transitions import Floats
from mcrelay.progress import Progress

_MOST_ROUNDS, _MOST_STALE_ROUNDS = 60, 4
_ROUNDING = 2e-15
_SLACK = 1e-12
_ROUGHNESS = 1e-11
"""A gap above this share of the bias is the policy's own, and no more digits would close it."""


class Trial(NamedTuple):
    """A policy whose chain has one closed class."""

    policy: Any
    solved: Anchored
    costs: Floats


class Answer(NamedTuple):
    policy: Any
    cost: float
    gap: float
    """By how much at most another policy could cost less."""


class Problem(abc.ABC):
    """A Markov decision process."""

    states: Any = slice(None)
    """Those that a policy can reach."""
    wanted_gap = 1e-9
    smallest_cost = 0.0
    """Below this, the gap that is wanted shrinks no further."""
    sweeps = 8

    @abc.abstractmethod
    def trial(self, bias: Floats) -> Trial | None:
        """The policy that is greedy for this bias, unless it cannot be solved."""

    @abc.abstractmethod
    def gains(self, bias: Floats) -> tuple[Floats, Floats]:
        """One step of Bellman's operator less the bias, and the size of the terms in that sum."""

    def floor(self, bias: Floats) -> float:
        """A cost that no policy can beat: for any bias, the least gain over the states is one."""
        gains, sizes = self.gains(bias)
        return float((gains - _ROUNDING * sizes)[self.states].min())

    def is_close(self, cost: float, other: float) -> bool:
        return abs(cost - other) <= self.wanted_gap * max(abs(cost), self.smallest_cost)

    def look_ahead(self, bias: Floats, cost: float, slack: Floats | float = 0.0) -> Floats:
        """Some value iteration, which is cheap beside a round. Periods call for the damping."""
        for _ in range(self.sweeps):
            bias = bias + (self.gains(bias)[0] - slack - cost) / 2
        return bias


def _evaluate(solved: Anchored, costs: Floats, guess: Floats) -> tuple[float, Floats]:
    """The mean cost and the bias. Only the error in the guess is solved for, so digits add up."""
    guess = guess - guess[solved.anchors[0]]
    unexplained = costs + solved.chain.moves.drift(guess)
    # The two have the same mean, and the smaller one suffers less from rough shares.
    cost = solved.shares @ (unexplained if solved.is_rough else costs)
    return float(cost), guess + solved.bias(unexplained)


def _appraise(problem: Problem, trial: Trial, guess: Floats) -> tuple[Answer, Floats, Floats]:
    """With the policy's bias, and the slack by which the costs in that were lowered."""
    policy, solved, costs = trial
    cost, bias = _evaluate(solved, costs, guess if solved.is_rough else np.zeros(len(guess)))
    floor, slack = problem.floor(bias), np.zeros(len(bias))
    is_far = solved.is_rough and cost - floor > _ROUGHNESS * np.abs(bias).max()
    if not (problem.is_close(cost, floor) or is_far):
        for _ in range(2):  # a slow move makes the first solution lose digits
            cost, bias = _evaluate(solved, costs, bias)
        floor = problem.floor(bias)
        # Rounding in a rare, costly state could swamp a tiny optimum. So also try the bias
        # of costs that are a little lower in such states.
        slack = _SLACK * problem.gains(bias)[1]
        for _ in range(2):
            bias = _evaluate(solved, costs - slack, bias)[1]
        floor = max(floor, problem.floor(bias))
    return Answer(policy, cost, float(np.maximum(0, cost - floor))), bias, slack


def iterate(problem: Problem, bias: Floats, progress: Progress) -> Answer | None:
    """From a first guess at the bias. None if no policy could be solved."""
    best, cost, stale = None, 0.0, 0
    slack = np.zeros(len(bias))
    for done in range(_MOST_ROUNDS):
        progress("finding the optimum", done, _MOST_ROUNDS)
        if trial := problem.trial(bias):
            answer, bias, slack = _appraise(problem, trial, bias)
            del trial  # its matrices are large
            if not np.isfinite(answer.gap):
                break
            has_moved = not problem.is_close(answer.cost, cost)
            stale = 0 if not best or answer.gap < best.gap / 2 or has_moved else stale + 1
            cost = answer.cost
            if not best or answer.gap < best.gap:
                best = answer
            if problem.is_close(cost, cost - answer.gap) or stale == _MOST_STALE_ROUNDS:
                break
        # The search goes on with the slack, as the bound needs ties to be settled with it.
        bias = problem.look_ahead(bias, cost, slack)
    return best
