"""`act`, `values`, `jitted`, the map of actions, and `dql` with another number of relays."""

import collections
import dataclasses
import functools

import numpy as np
import pytest
from lanes import watch
from numba import njit

import mcrelay
from mcrelay import Scenario, kernels, solve
from mcrelay.errors import InputError
from mcrelay.figures.policy_slices import slice_of
from mcrelay.learn.curve import CURVE
from mcrelay.learn.encoding import Encoding, Reading
from mcrelay.learn.learned import Learned
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe, DeepRecipe, Recipe
from mcrelay.relay.learners.features import feature_count
from mcrelay.relay.learners.policy import Policy

AF = Scenario(snr_db=16, gain_re_db=24, secrecy_rate=0.5, stall_limit=4)
DF = dataclasses.replace(AF, relaying="df")
FILLS, USABLE, STORED, INCOMING = [0, 1, 3], [2] * 6, np.full((3, 3), 1e5), [1e5] * 3


@functools.cache
def made(name, scenario):
    """Random weights and tables depend on every input, and take no training."""
    if name == "optimal":
        return mcrelay.train(scenario, name)
    rng, curve = np.random.default_rng(0), np.zeros(0, CURVE)
    if name == "tql":
        table = rng.integers(scenario.actions, size=scenario.state_count, dtype=np.uint8)
        return Policy(name, scenario, 0, Recipe(), curve, table=table)
    if name == "dql-paper":
        return Policy(
            name, scenario, 0, DeepRecipe(), curve, network=MLP.initialised((9, 8, 7), rng)
        )
    network = MLP.initialised((feature_count(scenario), 8, 4), rng)
    return Policy(name, scenario, 0, AfterstateRecipe(), curve, network=network)


class Pair(mcrelay.Model):
    actions, cost = 3, "lost"
    a, b = mcrelay.state(int), mcrelay.state(float)


@functools.cache
def own():
    readings = Reading("a", ()), Reading("b", ())
    encoding = Encoding.fitted(readings, np.array([np.arange(40) % 4, np.linspace(0, 1, 40)]))
    network = MLP.initialised((len(encoding.sources), 8, 3), np.random.default_rng(1))
    network.parameters *= 5
    learned = Learned(encoding, 3, 1.0, network)
    return Policy("dql-paper", Pair(), 0, DeepRecipe(), np.zeros(0, CURVE), learned=learned)


def traced(scenario, policy, slots=60, lanes=8):
    """The arguments of `act` in each slot and lane of the engine, and the actions that it took."""
    notes = {
        n: np.moveaxis(v[..., :lanes], -1, 1)
        for n, v in watch(scenario, policy, slots, lanes)[0].items()
    }
    relays, incoming = scenario.relays, notes["seen"][:, :, 0]
    stored = np.zeros((slots, lanes, relays, scenario.buffer))
    for lane, k in np.ndindex(lanes, relays):
        queue = collections.deque()
        for slot in range(slots):
            while len(queue) > notes["fills"][slot, lane, k]:  # forwarded or dropped
                queue.popleft()
            stored[slot, lane, k, : len(queue)] = queue
            if notes["action"][slot, lane] == k and notes["outcome"][slot, lane] == kernels.SUCCESS:
                queue.append(incoming[slot, lane, k])
    return (notes["fills"], notes["link_states"], stored, incoming), notes["action"]


@pytest.mark.parametrize("name", ["tql", "dql-paper", "dql", "optimal"])
def test_act_gives_the_engine_s_actions(name):
    policy = made(name, DF)
    (fills, states, *_), actions = traced(DF, policy)
    assert len(np.unique(actions)) > 1
    np.testing.assert_array_equal(policy.act(fills, states=states), actions)
    assert policy.act(fills[5, 0], states[5, 0]) == actions[5, 0]
    if name == "dql-paper":
        np.testing.assert_array_equal(policy.values(fills, states).argmin(axis=-1), actions)
    elif name != "dql":
        with pytest.raises(InputError, match=f"{name} keeps only its .* no values"):
            policy.values(fills, states)


def test_dql_weighs_packets_as_the_engine_does_with_another_number_of_relays():
    policy, there = made("dql", AF), dataclasses.replace(AF, relays=2, rate=6.5)
    arrays, actions = traced(there, policy)
    np.testing.assert_array_equal(policy.act(*arrays, scenario=there), actions)
    fills, states, stored, incoming = arrays
    assert (policy.act(fills, states, stored * 9, incoming, scenario=there) != actions).any()
    assert (policy.act(fills, states, stored, incoming * 9, scenario=there) != actions).any()
    values = policy.values(*arrays, scenario=there)
    is_open = (states == 2) & np.concatenate([fills < 3, fills > 0], axis=-1)
    np.testing.assert_array_equal(np.isfinite(values[..., :-1]), is_open)
    is_idle_best = values.argmin(axis=-1) == 4
    np.testing.assert_array_equal(values.argmin(axis=-1)[~is_idle_best], actions[~is_idle_best])


def test_a_policy_acts_in_a_user_s_loop():
    policy = made("dql", AF)
    act = policy.jitted()

    @njit
    def choose(network, states, sr):
        return act(network.fills, states, kernels.stored_snrs(network), sr)

    rng, network, queues = np.random.default_rng(0), kernels.new_network(), [[], [], []]
    for _ in range(100):
        sr, states = 2e4 + rng.exponential(3e4, 3), rng.integers(3, size=6)
        stored = [queue + [0] * (3 - len(queue)) for queue in queues]
        action = choose(network, states, sr)
        assert action == policy.act(network.fills, states, stored, sr)
        if action < 3:  # by hand, as `step` is slow to compile
            network.packets[action, (network.fronts[action] + network.fills[action]) % 3] = sr[
                action
            ]
            network.fills[action] += 1
            queues[action].append(sr[action])
        elif action < 6:
            network.fronts[action - 3] = (network.fronts[action - 3] + 1) % 3
            network.fills[action - 3] -= 1
            queues[action - 3].pop(0)
    for bad, name in [
        ((states[:5], sr), "states"),
        ((states + 3, sr), "states"),
        ((states, sr * np.nan), "incoming"),
    ]:
        with pytest.raises(InputError, match=f"`{name}` needs"):
            choose(network, *bad)


def test_a_policy_of_your_own_model_acts_on_arrays_and_in_numba():
    policy, rng = own(), np.random.default_rng(0)
    readings, allowed = rng.uniform(0, [3, 1], (50, 2)), rng.random((50, 3)) < [0.7, 0.7, 1]
    best = np.where(allowed, policy.values(readings), np.inf).argmin(axis=-1)
    act = policy.jitted()
    assert (
        list(map(act, readings, allowed, strict=True))
        == policy.act(readings, allowed).tolist()
        == best.tolist()
    )
    assert len(set(best)) == 3
    for asked in (act, policy.act):
        with pytest.raises(InputError, match="at least one action"):
            asked(readings[0], np.zeros(3, bool))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([0, 1], USABLE, STORED, INCOMING), r"`fills` needs 3 .* shape \(2,\)"),
        (([0, 1, 4], USABLE, STORED, INCOMING), "from 0 to 3, one a relay; it has 4"),
        (([0, 1, 0.5], USABLE, STORED, INCOMING), "it has 0.5"),
        ((FILLS, [-1] * 6, STORED, INCOMING), "`states` needs 6 .* it has -1"),
        ((FILLS, "usable", STORED, INCOMING), "no array of real numbers"),
        ((FILLS, USABLE), "`stored` needs 3 by 3 .* missing"),
        ((FILLS, USABLE, STORED, [1, np.nan, 1]), "`incoming` .* it has nan"),
        (([FILLS] * 2, [USABLE] * 3, STORED, INCOMING), "different numbers of cases"),
        ((FILLS, USABLE, STORED, INCOMING, 1), "takes the arrays fills, states"),
    ],
)
def test_bad_arrays_are_refused(arrays, message):
    for asked in (made("dql", AF).act, made("dql", AF).values):
        with pytest.raises(InputError, match=message):
            asked(*arrays)


def test_dql_is_solved_with_another_number_of_relays():
    policy = made("dql", dataclasses.replace(DF, gain_sr_db=(30, 30, 30)))
    there = dataclasses.replace(DF, relays=2)
    moved, at_home = solve(there, policy), solve(there, dataclasses.replace(policy, scenario=there))
    assert moved.waste.value == pytest.approx(at_home.waste.value, rel=1e-9)
    assert "relays 3 (here 2)" in " ".join(moved.notes)


@pytest.mark.parametrize(
    ("name", "home", "there", "cause"),
    [
        ("tql", {}, {"relays": 2}, "only dql"),
        ("dql", {"gain_rd_db": (30, 30, 27)}, {"relays": 2}, "unequal links"),
        ("dql", {}, {"buffer": 2}, "another buffer"),
    ],
)
def test_other_sizes_are_refused_with_the_cause(name, home, there, cause):
    with pytest.raises(InputError, match=cause):
        mcrelay.simulate(Scenario(**there), made(name, dataclasses.replace(DF, **home)))


def test_the_map_shows_the_policy_s_actions(cli):
    policy = made("optimal", DF)
    ax = mcrelay.plot(policy, kind="policy", x="fills[2]", where={"fills[1]": 3, "states[4]": 0})
    cells = {text.get_position(): text.get_text() for text in ax.texts[:16]}
    states = [2, 2, 2, 2, 0, 2]
    assert cells == {(x, y): str(policy.act([y, 3, x], states)) for x, y in np.ndindex(4, 4)}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("fills[2]", "fills[0]")
    shown = slice_of(own(), "b", None, {"allowed": [0, 2]})
    readings = np.stack(np.meshgrid(shown.axes["b"].points, range(4))[::-1], axis=-1)
    np.testing.assert_array_equal(shown.actions, own().act(readings, [True, False, True]))
    made("dql", AF).save("p.h5")
    assert cli("plot p.h5 --kind policy --x incoming[0] --where fills[1] 3 --out p.svg")[0] == 0
    for flags, message in [("--x snr", "one of fills[0]"), ("--where fills[2] 4", "from 0 to 3")]:
        assert message in cli(f"plot p.h5 --kind policy {flags} --out q.svg")[2]
