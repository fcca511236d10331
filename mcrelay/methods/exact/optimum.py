"""The option for each decision that gives a process its least long-run cost."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from mcrelay.compiler.jit import kernel
from mcrelay.errors import UnsolvableError
from mcrelay.methods.exact.chain import NEGLIGIBLE, Chain, closed_classes, real_moves
from mcrelay.methods.exact.policy_iteration import Answer, Problem, Trial, iterate
from mcrelay.methods.exact.process import Process
from mcrelay.methods.exact.transitions import Floats, Indices, Transitions
from mcrelay.progress import Progress

Rows = tuple[Indices, Indices, Floats]
"""A sparse matrix: where each row starts, and the columns and the entries."""

SMALLEST_COST = 1e-12
_TIE = 1e-14
"""A smaller share of the values may be rounding, which must not change the policy."""


def _rows(matrix: csr_array) -> Rows:
    return matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data


@kernel
def _best_options(
    first_options: Indices, moves: Rows, costs: Floats, bias: Floats, held: Indices
) -> tuple[Indices, Floats]:
    """For each decision, the best option. And its value, with the size of the terms in that."""
    starts, targets, chances = moves
    best, found = held.copy(), np.empty((len(held), 2))
    for decision in range(len(held)):
        least, least_size, of_held, cheapest = np.inf, 0.0, 0.0, held[decision]
        for option in range(first_options[decision], first_options[decision + 1]):
            # Summed as differences from one target, many terms lose no more digits than few.
            base, change = bias[targets[starts[option]]], costs[option]
            size = abs(change) + chances[starts[option]] * abs(base)
            for move in range(starts[option] + 1, starts[option + 1]):
                change += chances[move] * (bias[targets[move]] - base)
                size += chances[move] * abs(bias[targets[move]])
            value = base + change
            of_held = value if option == held[decision] else of_held
            if value < least:
                least, least_size, cheapest = value, size + abs(base), option
        if of_held - least > _TIE * least_size:
            best[decision] = cheapest
        found[decision, 0], found[decision, 1] = least, least_size
    return best, found


@kernel
def _gains(moves: Rows, costs: Floats, found: Floats, bias: Floats) -> tuple[Floats, Floats]:
    starts, decisions, chances = moves
    gains, sizes = np.empty(len(bias)), np.empty(len(bias))
    for state in range(len(bias)):
        gain, size = costs[state], abs(costs[state]) + abs(bias[state])
        for move in range(starts[state], starts[state + 1]):
            gain += chances[move] * (found[decisions[move], 0] - bias[state])
            size += chances[move] * found[decisions[move], 1]
        gains[state], sizes[state] = gain, size
    return gains, sizes


class _OptionChoice(Problem):
    wanted_gap, smallest_cost = 1e-7, SMALLEST_COST
    sweeps = 24

    def __init__(self, process: Process, total: int) -> None:
        self._process, self._total = process, total
        self._opening_costs = np.ascontiguousarray(process.opening.means[:, total])
        self._closing_costs = np.ascontiguousarray(process.closing.means[:, total])
        self._options = process.closing.first_options[:-1]
        self._every_state = np.arange(len(process.start))
        self._visits: Floats | None = None

    def _best(self, bias: Floats) -> tuple[Indices, Floats]:
        first_options, moves, _ = self._process.closing
        return _best_options(first_options, _rows(moves), self._closing_costs, bias, self._options)

    def gains(self, bias: Floats) -> tuple[Floats, Floats]:
        opening = _rows(self._process.opening.moves)
        return _gains(opening, self._opening_costs, self._best(bias)[1], bias)

    def _chain(self) -> tuple[Chain, Floats]:
        moves, means = self._process.under(self._options)
        return Chain(moves, self._every_state), means[:, self._total]

    def trial(self, bias: Floats) -> Trial | None:
        self._options = self._best(bias)[0]
        chain, costs = self._chain()
        if chain.class_count > 1:
            self._steer(chain, costs)
            chain, costs = self._chain()
        if chain.class_count > 1:
            return None
        solved = chain.anchored(chain.states, self._visits)
        self._visits = solved.visits
        return Trial(self._options, solved, costs)

    @functools.cached_property
    def _possible(self) -> Transitions:
        """The moves that some policy can make."""
        first_options, moves, _ = self._process.closing
        rows = moves.data, moves.indices, moves.indptr[first_options]
        shape = len(self._options), len(self._every_state)
        return real_moves(self._process.transitions(csr_array(rows, shape)))

    def _steer(self, chain: Chain, costs: Floats) -> None:
        """Lead every state to the cheapest closed class, of those that all states can reach."""
        inescapable = closed_classes(self._possible, self._every_state)
        if inescapable.max() > 0:
            raise UnsolvableError(
                f"the model has {inescapable.max() + 1} sets of states that no policy can leave, "
                "and the optimum needs one; make each a setting of its own, or give a way back"
            )
        means = chain.class_totals(chain.anchored(chain.recurrent).shares * costs)
        candidates = np.unique(chain.classes[(inescapable == 0) & (chain.classes >= 0)])
        goal = chain.classes == candidates[means[candidates].argmin()]
        distances = _slots_to(self._possible, np.isfinite(_slots_to(chain.moves, goal)))
        first_options, moves, _ = self._process.closing
        ahead = np.where(moves.data > NEGLIGIBLE, distances[moves.indices], np.inf)
        nearest = np.minimum.reduceat(ahead, moves.indptr[:-1])
        # With no bias, the best option is the one whose `nearest` is least, and ties stay.
        no_bias, rows = np.zeros(len(distances)), _rows(moves)
        self._options, _ = _best_options(first_options, rows, nearest, no_bias, self._options)


def _slots_to(moves: Transitions, is_goal: NDArray[np.bool]) -> Floats:
    """The fewest from each state."""
    goals = np.flatnonzero(is_goal)
    return csgraph.dijkstra(moves.matrix().T, indices=goals, unweighted=True, min_only=True)


def find_optimum(process: Process, total: int, progress: Progress) -> Answer:
    """`total` is the place of the cost in the process's totals."""
    problem, no_bias = _OptionChoice(process, total), np.zeros(len(process.start))
    with np.errstate(over="ignore", invalid="ignore"):
        answer = iterate(problem, problem.look_ahead(no_bias, 0.0), progress)
    if not answer:
        raise UnsolvableError("the optimum cannot be found in double precision")
    # No policy beats the cheapest slot. That settles an optimum that is 0, or all but 0.
    return answer._replace(gap=min(answer.gap, max(answer.cost - problem.floor(no_bias), 0.0)))
