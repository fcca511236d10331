"""Steps a second of the Gymnasium environments, and slots a second of an outside agent.

python bench/environments.py
"""

import runpy
import statistics
from pathlib import Path

import gymnasium
from harness import compare, seconds
from user_rules import first_usable

import mcrelay
import mcrelay.gym

RELAY = "mcrelay/Relay-v0"
Harvesting = runpy.run_path(str(Path(__file__).parents[1] / "examples/harvest.py"))["Harvesting"]


def stepping(env, count=1, steps=5000):
    """A function that times random actions, drawn beforehand, with checks and autoresets."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(100)] * (steps // 100)

    def play():
        for action in actions:
            env.step(action)

    play()
    return lambda: count * steps / seconds(play) / 1e6


def vector(name, count, **keywords):
    return stepping(gymnasium.make_vec(name, count, **keywords), count)


def report(title, rate):
    print(f"{title:58} {statistics.median(rate() for _ in range(5)):6.3g} million a second")


def agent_rate(slots=20_000_000):
    return slots / seconds(mcrelay.simulate, mcrelay.Scenario(), first_usable, slots=slots) / 1e6


if __name__ == "__main__":
    ours, peer = vector(RELAY, 1024), vector("CartPole-v1", 1024)
    compare("1,024 environments, over Gymnasium's vector CartPole", ours, peer, "million a second")
    report("1,024 environments with SNRs", vector(RELAY, 1024, snrs=True))
    as_dql = {"snrs": True, "packets": True, "reward": "cost"}
    report("1,024 environments with the sight and cost of dql", vector(RELAY, 1024, **as_dql))
    report("1,024 environments of examples/harvest.py", vector(RELAY, 1024, scenario=Harvesting()))
    report("128 environments", vector(RELAY, 128))
    report("one environment", stepping(gymnasium.make(RELAY)))
    report("simulate, with an agent that takes the first usable link", agent_rate)
