import numpy as np
import pytest

from mcrelay import DivergenceError, InputError, Scenario, load_policy, simulate, train
from mcrelay.learn.action_values import ActionValues, Steps
from mcrelay.learn.dql import train_dql
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import DeepRecipe, Recipe
from mcrelay.learn.replay import Replay
from mcrelay.progress import silent
from mcrelay.relay.learners.environment import NetworkEnvironment, TableEnvironment


@pytest.mark.parametrize("sizes", [(9, 64, 64, 7), (3, 5, 3), (4, 3, 6, 2, 5)])
def test_gradients_match_finite_differences(sizes):
    rng = np.random.default_rng(0)
    network = MLP(sizes, MLP.initialised(sizes, rng).parameters.astype(float))
    batch = Steps(rng.random((sizes[0], 8)), rng.integers(sizes[-1], size=8), None, None)
    targets = rng.normal(size=8)
    head = ActionValues(sizes[0], sizes[-1], DeepRecipe())
    gradient = head.loss_and_gradient(network, batch, targets)[1].copy()

    def loss_at(index, shift):
        network.parameters[index] += shift
        errors = network(batch.states)[batch.actions, range(8)] - targets
        network.parameters[index] -= shift
        return np.mean(errors**2)

    slopes = [(loss_at(i, 1e-7) - loss_at(i, -1e-7)) / 2e-7 for i in range(len(gradient))]
    np.testing.assert_allclose(gradient, slopes, atol=1e-7)
    assert np.abs(gradient).max() > 0.01


@pytest.mark.parametrize("size", [3, 10, 25])
def test_replay_keeps_whole_steps_and_only_the_latest(size):
    replay, rng = Replay(10), np.random.default_rng(0)
    for end in range(size, 8 * size, size):
        new = np.arange(end - size, end)
        replay.add(Steps(np.stack([new, -new]), new, new, np.stack([new + 1, new])))
        batch = replay.sample(500, rng)
        assert set(batch.actions) == set(range(max(0, end - 10), end))
        np.testing.assert_array_equal(batch.states[0] + 1, batch.next_states[0])
        np.testing.assert_array_equal(batch.states[0], batch.rewards)


class TwoRooms:
    """Each action leads to its own room, and only staying in room 1 pays."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def score(self, network):
        return 0.0

    def collect(self, network, epsilon):
        rooms, actions = self.rng.integers(2, size=(2, 64))
        return Steps(np.eye(2)[:, rooms], actions, 1.0 * (rooms & actions), np.eye(2)[:, actions])


def test_deep_q_learning_finds_the_q_values_of_another_problem():
    recipe = DeepRecipe(episodes=3000, discount=0.5, hidden=16)
    head = ActionValues(2, 2, recipe)
    network, _ = train_dql(TwoRooms(), head, recipe, np.random.default_rng(0), silent)
    np.testing.assert_allclose(network(np.eye(2)), [[0.5, 0.5], [1, 2]], atol=1e-3)


def test_tabular_q_learning_finds_the_q_values_of_perfect_links():
    scenario = Scenario(relays=1, buffer=1, snr_db=100, eavesdropper=False)
    environment, q = TableEnvironment(scenario, 2000, seed=0), np.zeros((12, 3))
    for _ in range(30):
        environment.learn(q, 1.0, 0.9, 0.1)
    # The right move earns 1 a step, worth 10; a wrong one costs 1, and idling nothing.
    np.testing.assert_allclose(q[[5, 11]], [[10, 8, 9], [8, 10, 9]], atol=1e-6)
    assert not np.delete(q, [5, 11], axis=0).any()


@pytest.mark.parametrize("episode_steps", [2000, 131, 96])
def test_experience_follows_table_2_and_carries_over(episode_steps):
    environment = NetworkEnvironment(Scenario(snr_db=15, relaying="df"), episode_steps, seed=0)
    network = MLP.initialised((9, 8, 7), np.random.default_rng(0))
    episodes = [environment.collect(network, 0.5) for _ in range(10)]
    states, actions, rewards, after = map(np.hstack, zip(*episodes, strict=True))
    assert len(actions) == 10 * episode_steps
    fills, step = np.rint(1.5 * (states[6:] + 1)), np.arange(len(actions))
    usable = np.vstack([states[:6] == 1, np.zeros(len(step), bool)])
    available = np.vstack([fills < 3, fills > 0, np.zeros(len(step), bool)])
    succeeds = (usable & available)[actions, step]
    np.testing.assert_array_equal(rewards, np.select([succeeds, actions == 6], [1, 0], -1))
    moves = np.hstack([np.eye(3), -np.eye(3), np.zeros((3, 1))])[:, actions] * succeeds
    np.testing.assert_array_equal(np.rint(1.5 * (after[6:] + 1)), fills + moves)
    lanes = {2000: 125, 131: 1, 96: 96}[episode_steps]
    np.testing.assert_array_equal(states[:, lanes:], after[:, :-lanes])
    greedy = np.mean(actions == network(states).argmax(axis=0))
    assert abs(greedy - (0.5 + 0.5 / 7)) <= 4 * 0.5 / np.sqrt(len(step))


@pytest.mark.parametrize("name", ["tql", "dql-paper"])
def test_the_paper_s_schedule_learns_to_use_good_links(name, trained):
    policy = trained[name]
    assert len(policy.curve) * policy.recipe.episode_steps == 40_000_000
    np.testing.assert_allclose(
        policy.curve["epsilon"][[0, 1, 500, -1]], [1, 0.998, 0.998**500, 0.1]
    )
    assert policy.curve["reward"][-1000:].mean() > policy.curve["reward"][:10].mean() + 0.3
    assert simulate(Scenario(), policy).waste.high < 0.02  # random actions waste over a third


@pytest.mark.parametrize("name", ["tql", "dql-paper"])
def test_a_seed_gives_one_policy(name):
    first, again, other = (train(Scenario(), name, seed=s, episodes=200) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.curve, again.curve)
    np.testing.assert_equal(simulate(Scenario(), first).counts, simulate(Scenario(), again).counts)
    assert (first.curve != other.curve).any()


@pytest.mark.parametrize("name", ["tql", "dql-paper"])
def test_a_saved_policy_runs_as_it_did(name, trained):
    trained[name].save("policy.h5")
    loaded = load_policy("policy.h5")
    assert (loaded.scenario, loaded.recipe) == (Scenario(), trained[name].recipe)
    np.testing.assert_array_equal(loaded.curve, trained[name].curve)
    elsewhere = Scenario(snr_db=25, relaying="df")
    expected = simulate(elsewhere, trained[name]).counts
    np.testing.assert_equal(simulate(elsewhere, "policy.h5").counts, expected)
    with pytest.raises(InputError, match="policy.h5.*buffer=3.*buffer=4"):
        simulate(Scenario(buffer=4), "policy.h5")
    with pytest.raises(InputError, match="exists"):
        loaded.save("policy.h5")


def test_where_no_table_fits_dql_learns_and_tql_gives_its_size():
    scenario = Scenario(relays=8, buffer=8, relaying="df")
    assert simulate(scenario, "dql-paper").waste.high < 0.05
    with pytest.raises(InputError, match=r"7.23e\+13 states.*9.16e\+6 GiB"):
        train(scenario, "tql")


@pytest.mark.parametrize("hidden", [(64, 64), (5, 3)])
def test_exploring_follows_every_weight_as_it_changes(hidden):
    rng = np.random.default_rng(0)
    network = MLP.initialised((9, *hidden, 7), rng)
    environment = NetworkEnvironment(Scenario(snr_db=15), episode_steps=2000, seed=0)
    for _ in range(5):
        steps = environment.collect(network, epsilon=0.0)
        assert (steps.actions == network(steps.states).argmax(axis=0)).all()
        network.parameters[:] = rng.normal(size=len(network.parameters))


def test_divergence_is_an_error_not_a_policy():
    with pytest.raises(DivergenceError, match="learning rate"):
        train(Scenario(), "dql-paper", learning_rate=1, hidden=(1024, 1024), episodes=300)


def test_epsilon_stops_at_its_floor():
    assert Recipe(epsilon_decay=0.5).epsilon(10_000) == 0.1
