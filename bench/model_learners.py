"""The learners on users' models: against the exact optimum, and against Stable-Baselines3.

Run: python bench/model_learners.py [optimum] [peers]. The peers need the `bench` extra.
"""

import runpy
from pathlib import Path

from harness import Target, chosen_sections, report, timed

import mcrelay

ROOT = Path(__file__).resolve().parents[1]
SEEDS, PEER_TIME = 5, 10


class Bits(mcrelay.Model):
    """A relay with a buffer of bits, and links that carry their capacity."""

    held = mcrelay.state(float)
    waiting = mcrelay.state(float)
    rate = mcrelay.drawn(float, 2)
    actions, cost = 2, "lost"

    def draw(self):
        self.waiting += self.exponential(1.6)
        self.count("lost", max(self.waiting - 12, 0))
        self.waiting = min(self.waiting, 12)
        for hop in range(2):
            self.rate[hop] = mcrelay.kernels.capacity(self.exponential(30)) * 2

    def play(self, action):
        if action == 0:
            moved = min(self.rate[0], self.waiting, 10 - self.held)
            self.waiting, self.held = self.waiting - moved, self.held + moved
        else:
            self.held = max(self.held - self.rate[1], 0)


def cost_of(result):
    return getattr(result, result.scenario.cost).value


def optimum():
    for kind, by_hand in runpy.run_path(str(ROOT / "tests" / "solvable.py"))["SOLVABLE"].items():
        model = kind()
        least = cost_of(mcrelay.solve(model, "optimal"))
        trainings = [timed(mcrelay.train, model, "dql", seed=seed) for seed in range(SEEDS)]
        ratios = [cost_of(mcrelay.solve(model, policy)) / least for policy, _ in trainings]
        others = {"by hand": by_hand, "tql": "tql", "dql-paper": "dql-paper"}
        detail = f"up to {max(took for _, took in trainings):.1f} s; optimum {least:.3g}"
        for name, policy in others.items():
            detail += f"; {name} {cost_of(mcrelay.solve(model, policy)) / least:.2f}"
        report(f"{kind.__name__}: dql / optimum", ratios, detail, Target("<=", 1.1))


def peers():
    from peers import sb3_models

    harvesting = runpy.run_path(str(ROOT / "examples" / "harvest.py"))["Harvesting"]
    for model in (harvesting(arrival=0.4), Bits()):
        policy, took = timed(mcrelay.train, model, "dql")
        costs = {"dql": cost_of(mcrelay.simulate(model, policy, slots=1e7))}
        for learner in (sb3_models.dqn, sb3_models.masked_ppo):
            agent = learner(model, PEER_TIME * took)
            costs[learner.__name__] = cost_of(
                mcrelay.simulate(model, agent, slots=2e6, warmup=1000)
            )
        print(f"{type(model).__name__}, {took:.1f} s:", {n: f"{c:.3g}" for n, c in costs.items()})


if __name__ == "__main__":
    for section in chosen_sections([optimum, peers], __doc__):
        section()
