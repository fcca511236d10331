"""The policy of least long-run cost, with a bound on what another could save."""

import abc
from typing import Any, NamedTuple

import numpy as np

from mcrelay.methods.exact.chain import Anchored
from mcrelay.methods.exact.transitions import Floats
from mcrelay.progress import Progress

WANTED_GAP = 1e-9
_MOST_ROUNDS, _MOST_STALE_ROUNDS = 60, 4
_SWEEPS = 8
_ROUNDING = 2e-15
_SLACK = 1e-12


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

    def look_ahead(self, bias: Floats, cost: float) -> Floats:
        """Some value iteration, which is cheap beside a round. Periods call for the damping."""
        for _ in range(_SWEEPS):
            bias = bias + (self.gains(bias)[0] - cost) / 2
        return bias


def _appraise(problem: Problem, trial: Trial) -> tuple[Answer, Floats]:
    """With the policy's bias."""
    policy, solved, costs = trial
    cost, bias = float(solved.shares @ costs), solved.bias(costs)
    floor = problem.floor(bias)
    if not cost - floor <= WANTED_GAP * abs(cost):
        for _ in range(2):  # a slow move makes the first solution lose digits
            bias += solved.bias(costs + solved.chain.moves.drift(bias))
        # Rounding in a rare, costly state could swamp a tiny optimum. So also try the bias
        # of costs that are a little lower in such states.
        slack = _SLACK * solved.bias(problem.gains(bias)[1])
        floor = max(problem.floor(bias), problem.floor(bias - slack))
    return Answer(policy, cost, float(np.maximum(0, cost - floor))), bias


def iterate(problem: Problem, bias: Floats, progress: Progress) -> Answer | None:
    """From a first guess at the bias. None if no policy could be solved."""
    best, cost, stale = None, 0.0, 0
    for done in range(_MOST_ROUNDS):
        progress("finding the optimum", done, _MOST_ROUNDS)
        if trial := problem.trial(bias):
            answer, bias = _appraise(problem, trial)
            del trial  # its matrices are large
            if not np.isfinite(answer.gap):
                break
            has_moved = abs(answer.cost - cost) > WANTED_GAP * abs(answer.cost)
            stale = 0 if not best or answer.gap < best.gap / 2 or has_moved else stale + 1
            cost = answer.cost
            if not best or answer.gap < best.gap:
                best = answer
            if answer.gap <= WANTED_GAP * abs(cost) or stale == _MOST_STALE_ROUNDS:
                break
        bias = problem.look_ahead(bias, cost)
    return best
