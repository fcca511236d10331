"""`dql`, and training with several seeds. bench/learners.py checks more scenarios and seeds."""

import numpy as np
import pytest

from mcrelay import (
    DivergenceError,
    InputError,
    Scenario,
    Stop,
    load,
    load_policy,
    resume,
    run,
    simulate,
    solve,
    sweep,
    train,
)
from mcrelay.learn import afterstates
from mcrelay.learn.afterstates import Afterstates, WeightedSteps
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.relay.exact.links import link_grades
from mcrelay.relay.learners.catalogue import BASELINES
from mcrelay.relay.learners.stressed_environment import StressedEnvironment


@pytest.mark.parametrize(
    "changes",
    [
        {"snr_db": 30},
        {"snr_db": 40},
        {"snr_db": 50},
        {"snr_db": 20, "relaying": "af-memoryless"},
        {"relays": 2, "buffer": 5, "snr_db": 28, "gain_sr_db": [30, 24], "gain_re_db": [12, 7]},
        {"snr_db": 22, "nakagami_m": [2, 1, 1], "rician_k": [0, 2, 0]},
    ],
)
def test_it_comes_near_the_optimum(changes):
    scenario = Scenario(**{"relaying": "df", **changes})
    learned, best = solve(scenario, "dql"), solve(scenario, "optimal")
    assert learned.waste.value <= 2 * best.waste.value
    assert learned.throughput.value >= 0.98 * best.throughput.value


def test_under_af_it_avoids_weak_packets():
    scenario = Scenario(snr_db=20)
    best = min(simulate(scenario, name, slots=1e7).waste.value for name in BASELINES)
    assert simulate(scenario, "dql", slots=1e7).waste.high <= best / 10


def test_a_delay_cost_brings_it_near_that_optimum():
    scenario, price = Scenario(relaying="df", snr_db=20), 0.01
    learned, best = (solve(scenario, name, delay_cost=price) for name in ("dql", "optimal"))
    assert learned.objective.value <= 1.1 * best.objective.value
    assert learned.delay.value < solve(scenario, "optimal").delay.value / 2


def test_the_gradient_is_that_of_the_weighted_deviance(monkeypatch):
    monkeypatch.setattr(afterstates, "_LIFT", 0)
    rng, head = np.random.default_rng(0), Afterstates(4, 3, AfterstateRecipe(hidden=5))
    network = MLP((4, 5, 4), MLP.initialised((4, 5, 4), rng).parameters.astype(float))
    batch = WeightedSteps(rng.normal(size=(4, 3, 9)), None, None, None, rng.random(9), None)
    targets = rng.exponential(3, 9)
    gradient = head.loss_and_gradient(network, batch, targets)[1].copy()

    def loss_at(index, shift):
        network.parameters[index] += shift
        loss = head.loss_and_gradient(network, batch, targets)[0]
        network.parameters[index] -= shift
        return loss

    slopes = [(loss_at(i, 1e-6) - loss_at(i, -1e-6)) / 2e-6 for i in range(len(gradient))]
    np.testing.assert_allclose(gradient, slopes, atol=1e-7)


@pytest.mark.parametrize(
    "fading", [{"snr_db": 45}, {"snr_db": 27, "nakagami_m": 4}, {"rician_k": 5}]
)
def test_weighted_experience_has_the_true_chance_of_a_rare_slot(fading):
    scenario = Scenario(relaying="df", eavesdropper=False, **fading)
    recipe, rng = AfterstateRecipe(restarts=0), np.random.default_rng(0)
    environment = StressedEnvironment(scenario, recipe, 0, rng)
    network = Afterstates(3, 3, recipe).new_network(rng)
    weak, found = link_grades(scenario)[0].chances[0, 0].sum(), []
    for _ in range(2000):
        steps = environment.collect(network, 1.0)
        links = 6 - steps.options[1:3, 0].sum(
            axis=(0, 1), dtype=float
        )  # less the empty and the full
        found.append(np.mean(steps.weights * ~steps.allowed.any(axis=(0, 1)) / weak**links))
    assert abs(np.mean(found) - 1) <= 4 * np.std(found) / np.sqrt(len(found)) < 0.1


def test_a_seed_gives_one_policy_which_survives_saving():
    first, again, other = (train(Scenario(), "dql", seed=s, episodes=200) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.network.parameters, again.network.parameters)
    assert (first.network.parameters != other.network.parameters).any()
    first.save("dql.h5")
    for scenario in (Scenario(snr_db=20), Scenario(relaying="df", snr_db=20)):
        np.testing.assert_equal(
            simulate(scenario, "dql.h5").counts, simulate(scenario, again).counts
        )
    exact, simulated = solve(scenario, "dql.h5").cop, simulate(scenario, "dql.h5", slots=1e8).cop
    assert abs(simulated.value - exact.value) <= simulated.high - simulated.low


@pytest.mark.parametrize(("snr_db", "price"), [(-10, 0), (10, 0), (30, 0.001), (70, 0)])
def test_an_early_overshoot_is_no_divergence(snr_db, price):
    policy = train(Scenario(snr_db=snr_db), "dql", seed=1, episodes=600, delay_cost=price)
    assert np.isfinite(policy.curve["loss"]).all()


@pytest.mark.parametrize("push", [-1.0, np.nan])
def test_divergence_is_reported(push, monkeypatch):
    """Bounded targets and Adam keep any allowed learning rate finite, so this forces it."""
    monkeypatch.setattr(afterstates.Adam, "direction", lambda _, gradient: 0 * gradient + push)
    with pytest.raises(DivergenceError, match="learning rate below 0.01"):
        train(Scenario(), "dql", episodes=500)


def test_several_trainings_widen_the_interval_by_their_spread():
    options = {"episodes": 300, "slots": 3_000_002}
    pooled = simulate(Scenario(), "tql", seed=5, train_seeds=3, **options)
    wastes = [each.waste.value for each in pooled.trainings]
    assert pooled.slots == 3_000_002
    assert wastes[2] == simulate(Scenario(), "tql", seed=7, episodes=300).waste.value
    assert pooled.waste.value == pytest.approx(np.mean(wastes))
    assert pooled.waste.high - pooled.waste.value >= 4.30 * np.std(wastes, ddof=1) / np.sqrt(3)


def test_several_trainings_resume_and_show(cli):
    calls = []

    def stop_in_the_second(activity, done, total):
        calls.extend([done] * (activity == "tql: simulating" and done == total))
        if calls and "simulating" in activity and done < total:
            raise Stop

    options = {"episodes": 50, "train_seeds": 3, "slots": 2e7}
    whole = run(Scenario(), ["tql", "balance"], **options)
    with pytest.raises(Stop):
        run(Scenario(), ["tql", "balance"], out="run.h5", progress=stop_in_the_second, **options)
    assert [each.complete for each in load("run.h5")[0].trainings] == [True, False, False]
    resume("run.h5")
    assert load("run.h5").as_dict()["results"] == whole.as_dict()["results"]
    assert "mean of 3 trainings" in cli("show run.h5")[1]
    assert "+-" in cli("solve --relaying df --policy tql --episodes 50 --train-seeds 2")[1]


def test_with_one_place_it_does_no_worse_than_balance():
    scenario = Scenario(buffer=1, snr_db=31)
    learned, balanced = (simulate(scenario, name, slots=1e7).waste for name in ("dql", "balance"))
    assert learned.low <= balanced.high


def test_it_trains_under_the_usual_secrecy_model():
    scenario = Scenario.preset("max-ratio", gain_sr_db=14, gain_rd_db=14)
    waste = {name: simulate(scenario, name).waste for name in ("dql", "max-ratio", "balance")}
    assert waste["dql"].high < waste["max-ratio"].low
    assert waste["dql"].low <= waste["balance"].high


def test_a_policy_for_a_grid_acts_as_the_nearest_point_s(cli):
    status, out, _ = cli("train --learner dql --episodes 9 --vary snr-db 15:5:25 --out p.h5")
    assert status == 0 and "snr_db = 15 20 25" in out
    policy, alone = load_policy("p.h5"), train(Scenario(snr_db=20), "dql", episodes=9)
    here, case = Scenario(snr_db=21, relaying="df"), ([0, 1, 3], [2] * 6)
    assert (policy.values(*case, scenario=here) == alone.values(*case, scenario=here)).all()
    with pytest.raises(InputError, match="depend on snr_db"):
        policy.act(*case)
    sweep(here, "p.h5", {"snr_db": [0, 21, 23]}, exact=True, out="s.h5")
    assert [each.trained.scenario.snr_db for each in load("s.h5")] == [15, 20, 25]
    assert load("s.h5")[1].waste == solve(here, alone).waste
    assert cli("plot p.h5 --out curves.svg")[0] == 0
    assert cli("plot p.h5 --kind policy --where snr-db 20 --out map.svg")[0] == 0
    assert "both fixed and varied" in cli("train --learner dql --snr-db 9 --vary snr-db 1 2")[2]


def test_of_a_grid_only_a_member_that_fits_acts():
    policy = train(Scenario(relaying="df"), "optimal", vary={"buffer": [2, 4], "snr_db": [10, 20]})
    assert policy.at(Scenario(buffer=4, snr_db=12)).scenario == Scenario(
        relaying="df", buffer=4, snr_db=10
    )
    with pytest.raises(InputError, match="another buffer"):
        solve(Scenario(relaying="df"), policy)
