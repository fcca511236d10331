"""The learners on users' models."""

import runpy
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from known import standard_error
from programs import small

import mcrelay
from mcrelay import InputError, Model, Scenario, drawn, load_policy, queue, simulate, state, train

HARVEST = Path(__file__).parents[1] / "examples" / "harvest.py"
BRIEF = {"dql": {"episodes": 600}, "dql-paper": {"episodes": 1500}, "tql": {"episodes": 300}}


class Toll(Model):
    """Paying now is dearer than waiting, but saves more in the next slot if the price is low."""

    owes = state(bool)
    price = drawn(int)
    actions, cost = 3, "paid"

    def draw(self):
        self.price = 1 + 3 * self.chance(0.5)

    def allows(self, action):
        return action < 2

    def play(self, action):
        self.count("paid", 3 * self.owes + self.price * action)
        self.owes = action == 0


class Guess(Model):
    secret = drawn(int, hidden=True)
    seen = drawn(float)
    actions, cost = 2, "wrong"

    def draw(self):
        self.secret = self.chance(0.5)
        self.seen = self.normal(2.0 * self.secret - 1)

    def play(self, action):
        self.count("wrong", action != self.secret)


class Stamps(Model):
    waiting = queue(2, born=int)
    served_at = state(int)
    total = state(int, grows=True)
    actions, cost = 2, "held"

    def play(self, action):
        if self.waiting and action:
            self.waiting.pop()
            self.served_at = self.slot
        if self.chance(0.3) and not self.waiting.full:
            self.waiting.push(born=self.slot)
        self.total += 1
        self.count("held", len(self.waiting))


@pytest.mark.parametrize("learner", BRIEF)
def test_each_finds_the_best_policy_and_keeps_it(learner):
    train(Toll(), learner, episode_steps=256, **BRIEF[learner]).save("p.h5")
    policy = load_policy("p.h5")
    paid = simulate(Toll(), policy).paid
    assert abs(paid.value - (1 + 3) / 2) <= 4 * standard_error(paid)
    assert policy.readings == ["owes", "price"] and policy.curve["greedy"][-1] < 2.05
    cases, allowed = [[0, 1], [1, 1], [0, 4], [1, 4]], [True, True, False]
    assert policy.act(cases, allowed).tolist() == [1, 1, 0, 0]
    assert policy.act(cases[0], allowed) == 1 and policy.values([cases] * 5).shape == (5, 4, 3)
    player = mcrelay.play(Toll(), policy)
    assert all(player.step() == (player.network.price == 1) for _ in range(5))


def test_values_are_in_the_model_s_own_unit():
    values = train(Toll(), "dql", episodes=3000).values([[0, 1], [0, 4]])
    np.testing.assert_allclose(values[:, 1] - values[:, 0], [1 - 3, 4 - 3], atol=0.05)


def test_what_is_hidden_is_not_seen():
    policy = train(Guess(), "dql", episodes=1000)
    wrong = simulate(Guess(), policy).wrong
    assert policy.readings == ["seen"]
    assert abs(wrong.value - 0.158655) <= 4 * standard_error(wrong)  # Q(1), by the sign of `seen`


def test_time_stamps_are_read_as_ages():
    assert train(Stamps(), "dql", episodes=2).readings == [
        *("len(waiting)", "slot - waiting[0].born", "slot - waiting[1].born", "slot - served_at")
    ]


def test_a_seed_fixes_the_training():
    a, b, c = (train(Toll(), "dql", episodes=20, seed=s).values([0, 1]) for s in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_a_policy_is_refused_where_it_does_not_fit(trained):
    policy = train(Toll(), "tql", episodes=2)
    for model, given in ((Guess(), policy), (Scenario(), policy), (Toll(), trained["tql"])):
        with pytest.raises(InputError, match="other state|for the relay network"):
            simulate(model, given)
    with pytest.raises(InputError, match="needs 2 numbers"):
        policy.act([1, 2, 3])
    policy.save("p.h5")
    with h5py.File("p.h5", "r+") as file:
        file["encoding/sources"][0] = 99
    with pytest.raises(InputError):
        load_policy("p.h5")


@pytest.mark.parametrize(
    ("members", "learner", "settings", "message"),
    [
        ("actions = 2", "dql", {}, "declare cost"),
        ("cost = 'c'", "dql", {}, "from 1 to 256 actions"),
        ("actions, cost = 2, 'lost'", "dql", {}, "cost is 'lost'"),
        ("actions, cost = 2, 'c'", "dql", {"stress": 0.1}, "no setting called 'stress'"),
        ("actions, cost = 2, 'c'", "tql", {}, "its table would have"),
    ],
)
def test_what_cannot_be_learned_is_refused(members, learner, settings, message):
    body = "self.count('c')\nfor k in range(30):\n    self.long[k] = self.uniform()"
    with pytest.raises(InputError, match=message):
        train(small(f"{members}\n---\n{body}"), learner, **settings)


def test_the_commands_take_a_learner(cli):
    shutil.copy(HARVEST, "harvest.py")
    named = "--model harvest.py:Harvesting --episodes 300"
    assert "Lost  " in cli(f"train {named} --learner dql --out p.h5")[1]
    assert cli("plot p.h5 --out curve.svg")[0] == 0
    assert cli("plot p.h5 --kind policy --out map.svg")[0] == 0
    words = f"run {named} --policy dql p.h5 random --train-seeds 2 --arrival 0.45 --slots 1e5"
    status, shown, _ = cli(f"{words} --threads 1 --json")
    fresh, saved, random = shown["results"]
    assert (
        status == 0 and max(fresh["lost"]["value"], saved["lost"]["value"]) < random["lost"]["low"]
    )
    assert "arrival 0.4 (here 0.45)" in saved["notes"][0]
    model = runpy.run_path("harvest.py")["Harvesting"]()
    study = mcrelay.sweep(model, "dql", {"arrival": [0.1, 0.2]}, episodes=5, slots=1e4, out="s.h5")
    assert str(mcrelay.load("s.h5")) == str(study)
