"""Users' own models as environments, and outside agents that are scored on them."""

import copy
import math
import pickle
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import mcrelay
from mcrelay import InputError, ModelError
from mcrelay.gym import RelayEnv, RelayVectorEnv

RELAY = "mcrelay/Relay-v0"
HARVEST = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "harvest.py"))
Harvesting = HARVEST["Harvesting"]


class Downlink(mcrelay.Model):
    """It has every kind of field, and pays both before and after the choice."""

    capacity: int = 2

    waiting = mcrelay.queue("capacity", 2, size=float, urgent=bool)
    secret = mcrelay.state(float, hidden=True)
    sent = mcrelay.state(int, 2, 2, start=[[1, 2], [3, 4]], grows=True)
    arrives = mcrelay.drawn(bool, 2)
    size = mcrelay.drawn(float)
    unheard = mcrelay.queue(3, hidden=True)
    deadline = mcrelay.state(float, start=math.inf)

    actions = 3
    cost = "bill"

    def draw(self):
        self.size, self.secret = self.uniform(1, 2), self.uniform()
        for k in range(2):
            self.arrives[k] = self.chance(0.7)
            if self.arrives[k] and self.waiting[k].full:
                self.count("bill", 10)
            elif self.arrives[k]:
                self.waiting[k].push(size=self.size, urgent=self.size > 1.5)

    def allows(self, action):
        return action == 2 or len(self.waiting[action]) > 0

    def play(self, action):
        if action < 2:
            packet = self.waiting[action].pop()
            self.sent[action][packet.urgent] += 1
            self.count("bill", packet.size)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [Harvesting(), Downlink()], ids=["Harvesting", "Downlink"])
def test_a_model_passes_gymnasiums_checker_without_a_warning(model):
    check_env(gymnasium.make(RELAY, scenario=model).unwrapped)


@pytest.mark.parametrize("capacity", [2, 11], ids=["shift register", "ring"])
def test_observations_masks_and_rewards_follow_the_model(capacity):
    envs = gymnasium.make_vec(RELAY, 37, scenario=Downlink(), capacity=capacity)
    names = ["waiting", "waiting.size", "waiting.urgent", "sent", "arrives", "size", "deadline"]
    assert list(envs.columns) == names
    queues, sent = [([], []) for _ in range(37)], np.tile([[1, 2], [3, 4]], (37, 1, 1))
    rng, met = np.random.default_rng(0), set()
    (observations, info), rewards, bills = envs.reset(seed=0), np.zeros(37), np.zeros(37)
    for _ in range(60):
        assert observations in envs.observation_space
        for i, row in enumerate(observations):
            seen = {name: row[columns].tolist() for name, columns in envs.columns.items()}
            for queue, arrives in zip(queues[i], seen["arrives"], strict=True):
                if arrives and len(queue) == capacity:
                    bills[i] += 10
                    met.add("overflow")
                elif arrives:
                    queue += seen["size"]
            sizes = [size for q in queues[i] for size in q + [0] * (capacity - len(q))]
            assert seen["waiting"] == [len(queue) for queue in queues[i]]
            assert seen["waiting.size"] == sizes
            assert seen["waiting.urgent"] == [size > 1.5 for size in sizes]
            assert seen["sent"] == sent[i].ravel().tolist()
            assert info["action_mask"][i].tolist() == [*map(bool, queues[i]), True]
        np.testing.assert_allclose(rewards, -bills, rtol=1e-6)
        actions, bills = rng.integers(3, size=37), np.zeros(37)
        observations, rewards, _, _, info = envs.step(actions)
        for i, action in enumerate(actions):
            is_served = action < 2 and bool(queues[i][action])
            assert info["action"][i] == (action if is_served else 2)
            if is_served:
                bills[i] = queues[i][action].pop(0)
                sent[i, action, int(bills[i] > 1.5)] += 1
            elif action < 2:
                met.add("closed")
    assert met == {"overflow", "closed"}


def test_a_subclass_of_scenario_shows_its_own_state_last_and_may_have_its_own_cost():
    class Metered(mcrelay.Scenario):
        used = mcrelay.state(int, grows=True)
        cost = "energy"

        def play(self, action):
            super().play(action)
            self.used += action < self.links
            self.count("energy", 0.5 * (action < self.links))

    env = RelayEnv(Metered(relays=1, relaying="df"), reward="cost")
    env.reset(seed=0)
    steps = [env.step(action) for action in (0, 2, 1)]
    assert list(env.columns) == ["states", "fills", "used"]
    assert [(step[0][-1], step[1]) for step in steps] == [(1, -0.5), (1, 0), (2, -0.5)]


class Blind(mcrelay.Model):
    stuck: bool = False
    actions = 2
    cost = "paid"

    def allows(self, action):
        return not self.stuck

    def play(self, action):
        self.count("paid", action)


def test_a_model_that_shows_nothing_has_one_column_of_zeros():
    env = RelayEnv(Blind())
    assert env.reset(seed=0)[0].tolist() == [0]
    assert [env.step(action)[1] for action in (0, 1)] == [0, -1]


def test_a_fault_stops_the_episode():
    env = RelayEnv(Blind(stuck=True))
    env.reset(seed=0)
    with pytest.raises(ModelError, match="allows no action"):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(
    ("members", "keywords", "cause"),
    [
        ({"cost": None}, {}, "needs a `cost`"),
        ({"cost": "pay"}, {}, "'pay', which must be the name in a `self.count`"),
        ({"play": lambda self, action: self.record("paid", action)}, {}, "name in a `self.count`"),
        ({"actions": 0}, {}, "no `actions`"),
        ({}, {"snrs": True}, "snrs=True: is no setting of Odd"),
        ({}, {"stuck": 3}, "stuck=3"),
    ],
)
def test_what_cannot_be_an_environment_is_refused(members, keywords, cause):
    with pytest.raises(InputError, match=cause):
        RelayEnv(type("Odd", (Blind,), members)(), **keywords)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("model", [Downlink(capacity=11), mcrelay.Scenario(snr_db=15)])
def test_a_copy_steps_as_its_original_does(model, copied):
    def play(env, steps):
        return [env.step(env.action_space.sample()) for _ in range(steps)]

    single = gymnasium.make(RELAY, scenario=model, max_episode_steps=30)
    for env in (single, RelayVectorEnv(3, model, max_episode_steps=30)):
        env.reset(seed=0)
        env.action_space.seed(0)
        play(env, 20)
        twin = copied(env)
        np.testing.assert_equal(twin.unwrapped.action_masks(), env.unwrapped.action_masks())
        np.testing.assert_equal(play(twin, 20), play(env, 20))
        np.testing.assert_equal(twin.reset(), env.reset())


def test_each_seed_of_a_list_plays_as_a_single_environment_with_it():
    seeds, envs = [7, 2**62 + 1, 7], RelayVectorEnv(3, Harvesting(), max_episode_steps=2)
    rows = [envs.reset(seed=seeds)[0], *[envs.step([0, 0, 0])[0] for _ in range(3)]]
    rows.append(envs.reset(seed=[None, None, None])[0])
    for index, seed in enumerate(seeds):
        env = RelayEnv(Harvesting())
        own = [env.reset(seed=seed), env.step(0), env.step(0), env.reset(), env.reset()]
        np.testing.assert_array_equal([row[index] for row in rows], [each[0] for each in own])
    np.testing.assert_equal(envs.reset(seed=1), RelayVectorEnv(3, Harvesting()).reset(seed=1))
    for bad in ([1, 2], [1, 2, -3], [1, 2, 0.5]):
        with pytest.raises(InputError, match="^seed="):
            envs.reset(seed=bad)


def test_the_vector_action_space_samples_each_open_action_equally_often():
    envs = RelayVectorEnv(4000, Downlink())
    masks = envs.reset(seed=0)[1]["action_mask"]
    envs.action_space.seed(0)
    for given in (masks, envs.action_masks(), tuple(masks)):
        actions = envs.action_space.sample(given)
        assert actions in envs.action_space and masks[range(4000), actions].all()
        shares = np.bincount(actions[masks.all(axis=1)]) / masks.all(axis=1).sum()
        assert shares == pytest.approx([1 / 3] * 3, abs=0.04)
    with pytest.raises(ValueError, match="shape"):
        envs.action_space.sample(masks[0])


def forward_first(observations, action_masks):
    order = np.array([3, 4, 5, 0, 1, 2, 6])
    return order[action_masks[:, order].argmax(axis=1)]


def test_an_agent_on_a_model_has_the_counts_of_the_same_policy_in_the_lanes():
    policies = [forward_first, HARVEST["forward_first"]]
    outside, own = mcrelay.run(Harvesting(), policies, slots=30_000, replicas=100, warmup=20)
    np.testing.assert_equal(outside.counts, own.counts)
    assert outside.delivered.value > 0


def test_a_scored_agent_sees_the_environments_columns_and_closed_actions_give_way():
    def fullest(observations):
        return observations[:, :2].argmax(axis=1)

    def fullest_or_idle(net):
        k = int(len(net.waiting[1]) > len(net.waiting[0]))
        return k if net.waiting[k] else 2

    outside, own = mcrelay.run(Downlink(), [fullest, fullest_or_idle], slots=20_000, replicas=100)
    np.testing.assert_equal(outside.counts, own.counts)
    with pytest.raises(InputError, match="`snrs` is for the relay network"):
        mcrelay.simulate(Downlink(), mcrelay.agent(fullest, snrs=True))
    with pytest.raises(InputError, match="not frames or an outside agent"):
        mcrelay.play(Downlink(), fullest)
