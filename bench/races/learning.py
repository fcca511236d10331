"""Training, and the policies that come of it."""

import sys

from harness import PEERS, Target, compare, run, seconds

import mcrelay
from mcrelay.learn.recipes import DeepRecipe
from races.rates import DEFAULT, LARGE, RATE, SLOTS, against_max_link, rate, steady_rate

EPISODES = DeepRecipe().episodes
PEER_EPISODES = EPISODES // 20
# These can hold OpenBLAS to slower kernels than the processor allows.
UNRESTRICTED_BLAS = {"OPENBLAS_CORETYPE": None, "OPENBLAS_L2_SIZE": None}


def tables():
    for learner in ("tql", "dql-paper"):
        against_max_link(f"{learner}'s table", rate(mcrelay.train(DEFAULT, learner)))
    for learner in ("dql", "optimal"):
        policy = mcrelay.train(mcrelay.Scenario(relaying="df"), learner)
        against_max_link(f"{learner}'s table, df", rate(policy, relaying="df"))


def networks():
    # Every network of one size costs the same a slot, so a short training will do. But a poor
    # policy is slow to settle, so this row leaves out the pilot and the warm-up.
    policy = mcrelay.train(mcrelay.Scenario(**LARGE), "dql-paper", episodes=20)
    widths = policy.network.sizes

    def products_rate():
        command = sys.executable, PEERS / "matrix_products.py", *widths
        return float(run(*command, **UNRESTRICTED_BLAS).stdout.split()[0]) / 1e6

    title = f"dql-paper, K = L = 8 / products of {'-'.join(map(str, widths))}"
    ours = steady_rate(policy, SLOTS / 5, **LARGE)
    compare(title, ours, products_rate, RATE, 3, Target(">=", 0.5))
    policy = mcrelay.train(DEFAULT, "dql")
    against_max_link("dql's network, af", rate(policy, SLOTS / 5), target=None)


def training():
    def ours():
        return seconds(mcrelay.train, DEFAULT, "dql-paper")

    def theirs():
        printed = run(sys.executable, PEERS / "sb3_dqn.py", PEER_EPISODES, EPISODES).stdout
        return float(printed.split()[0]) * EPISODES / PEER_EPISODES

    mcrelay.train(DEFAULT, "dql-paper", episodes=1)  # compiles
    print(f"Stable-Baselines3's time is scaled up from {PEER_EPISODES} of {EPISODES} episodes")
    compare(
        "Algorithm 1's time: Stable-Baselines3 / mcrelay", theirs, ours, "s", 2, Target(">=", 10)
    )
