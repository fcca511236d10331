"""The optimum's time beside two general MDP solvers. Run: python bench/optimum.py

It needs pymdptoolbox and mdpsolver. Their state is the fills and which links are usable, 4,096 in
all, and only their solve is timed. mcrelay's time includes building its own, smaller chain.
"""

import copy
import itertools
import math
import warnings

import mdpsolver
import numpy as np
from harness import compare, seconds
from mdptoolbox.mdp import RelativeValueIteration
from scipy import sparse
from threadpoolctl import threadpool_limits

import mcrelay

# The total fill alternates in parity, so value iteration usually needs damping. Here the hops are
# equally good and the oscillation cancels, so the peers are fastest with none.
SCENARIO = mcrelay.Scenario(relaying="df", snr_db=20)
# The first proves six digits of the waste. The second proves none, but its policy is optimal too.
TOLERANCES = (1e-11, 0.1)


class Problem:
    """A `df` scenario as an MDP. The actions are those of docs/model.md."""

    def __init__(self, scenario):
        sr, rd, re = (np.array(scenario.mean_snr(hop)) for hop in ("sr", "rd", "re"))
        decode, leak = 4**scenario.rate - 1, 4 ** (scenario.rate - scenario.secrecy_rate) - 1
        chance = np.r_[np.exp(-decode / sr), np.exp(-decode / rd) * -np.expm1(-leak / re)]
        usable = np.array(list(itertools.product((False, True), repeat=len(chance))))
        self.weights = np.where(usable, chance, 1 - chance).prod(axis=1)

        shape = (scenario.buffer + 1,) * scenario.relays
        fills, unit = np.array(list(np.ndindex(shape))), np.eye(scenario.relays, dtype=int)
        moved = fills[:, None] + np.vstack([unit, -unit, 0 * unit[0]])
        available = ((moved >= 0) & (moved <= scenario.buffer)).all(axis=2)
        success = available[:, None] & np.pad(usable, ((0, 0), (0, 1)))
        after = np.where(success[..., None], moved[:, None], fills[:, None, None])
        after = after.reshape(-1, moved.shape[1], scenario.relays)
        self.next_fills = np.ravel_multi_index(after.T, shape).T  # by state and action
        self.rewards = success.reshape(self.next_fills.shape) - 1.0
        redraw = sparse.kron(sparse.identity(len(fills)), [self.weights], "csr")
        self.transitions = [redraw[column] for column in self.next_fills.T]

    def waste(self, policy):
        """A policy's long-run waste, from its chain on the fills alone."""
        chosen, links = (np.arange(len(policy)), np.array(policy)), len(self.weights)
        size = len(policy) // links
        chain = self.weights @ np.eye(size)[self.next_fills[chosen].reshape(size, links)]
        shares = np.linalg.solve((np.eye(size) - chain + 1).T, np.ones(size))
        return -shares @ self.rewards[chosen].reshape(size, links) @ self.weights


def with_pymdptoolbox(problem, tolerance):
    """A function that solves afresh by relative value iteration, for its seconds and policy."""
    with warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning):
        checked = RelativeValueIteration(problem.transitions, problem.rewards, tolerance)

    def solve():
        solver = copy.deepcopy(checked)  # its input check takes seconds
        return seconds(solver.run), solver.policy

    return solve


def with_mdpsolver(problem, tolerance):
    """Likewise by value iteration, which beats its policy iterations at a tight tolerance."""
    matrices = [matrix.tolil() for matrix in problem.transitions]
    chances = np.transpose([matrix.data for matrix in matrices]).tolist()
    columns = np.transpose([matrix.rows for matrix in matrices]).tolist()

    def solve():
        solver = mdpsolver.model()
        solver.mdp(rewards=problem.rewards.tolist(), tranMatProbs=chances, tranMatColumns=columns)
        taken = seconds(solver.solve, "vi", tolerance, criterion="average", parallel=False)
        return taken, solver.getPolicy()

    return solve


def ours():
    return mcrelay.solve(SCENARIO, "optimal").waste.value


def race(name, peer, problem, tolerance):
    solve, least = peer(problem, tolerance), ours()
    waste = problem.waste(solve()[1])
    print(f"waste: {least:.6e} here, {waste:.6e} in {name}")
    if not math.isclose(waste, least, rel_tol=1e-6):
        raise SystemExit(f"{name} and mcrelay disagree")
    title = f"optimum's time: {name} to {tolerance:g} / mcrelay"
    compare(title, lambda: solve()[0], lambda: seconds(ours), "s", rounds=15)


if __name__ == "__main__":
    problem = Problem(SCENARIO)
    with threadpool_limits(1):
        for tolerance in TOLERANCES:
            race("pymdptoolbox", with_pymdptoolbox, problem, tolerance)
            race("mdpsolver", with_mdpsolver, problem, tolerance)
