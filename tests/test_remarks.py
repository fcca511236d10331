"""What a request may have got wrong is refused, or named beside the results."""

import tracemalloc
from pathlib import Path

import pytest

import mcrelay
from mcrelay import InputError, Scenario
from mcrelay.relay.learners.catalogue import LEARNERS, training_bytes

RULE = "def rule(link, alpha=1, beta=0):\n    return link.snr * alpha**link.fill + beta\n"


def test_a_parameter_given_twice_is_refused(cli):
    Path("mine.py").write_text(RULE)
    status, _, err = cli("run --policy mine.py:rule --param alpha=1 --param alpha=2")
    assert status == 2 and "FILE.py:NAME:alpha=2" in err
    assert cli("run --policy mine.py:rule:alpha=1:alpha=2")[0] == 2
    assert "alpha, beta" in cli("run --policy mine.py:rule:gamma=1")[2]


def test_one_rule_runs_with_two_sets_of_parameters(cli):
    Path("mine.py").write_text(RULE)
    Path("s.toml").write_text("[param]\nbeta = 5\n")
    policies = "mine.py:rule:alpha=2 mine.py:rule:alpha=0.5:beta=-1"
    printed = cli(f"run --config s.toml --policy {policies} --param beta=3 --json --out a.h5")[1]
    first, second = printed["results"]
    assert [first["policy"], second["policy"]] == policies.split()
    assert first["parameters"] == {"alpha": 2, "beta": 3}
    assert second["parameters"] == {"alpha": 0.5, "beta": -1}
    assert first["delay"] != second["delay"]
    assert mcrelay.load("a.h5")[1].rule.parameters == second["parameters"]


def test_a_policy_from_another_scenario_is_named_as_such(cli):
    mcrelay.train(Scenario(relaying="df", snr_db=20), "tql", episodes=5).save("p.h5")
    words = "trained in another scenario, with snr_db 20 (here 25)"
    for command in ("run --slots 1e3 --snr-db 25", "solve --snr-db 25", "sweep --vary snr-db 25"):
        assert words in cli(f"{command} --relaying df --policy p.h5")[1]
        printed = cli(f"{command} --relaying df --policy p.h5 --json")[1]
        assert words in printed["results"][0]["notes"]
    assert "trained in" not in cli("run --relaying df --snr-db 20 --policy p.h5")[1]


@pytest.mark.parametrize("command", ["run", "solve", "sweep --vary snr-db 10 20"])
@pytest.mark.parametrize("limit", [5, 100])
def test_a_setting_with_no_effect_is_named(cli, command, limit):
    usual = f"{command} --relaying df --policy max-link --json"
    (note,) = cli(f"{usual} --stall-limit {limit}")[1]["notes"]
    assert note.startswith("stall_limit has no effect") and "no deadline" in note
    assert cli(usual)[1]["notes"] == []


def test_a_hint_names_only_methods_that_take_the_policy():
    def hint(policy, **changes):
        return mcrelay.simulate(Scenario(snr_db=45, **changes), policy, slots=1000).notes[0]

    assert "`solve` or --rare" in hint("max-link", relaying="df")
    assert "; --rare can" in hint("max-link")
    assert "; --rare can" in hint("best-relay", relaying="df")
    assert "more --slots" in hint("max-link", stall_limit=10**5)
    with pytest.raises(InputError, match="use `run`$"):
        mcrelay.solve(Scenario(), "best-relay")


def test_solve_takes_threads(cli):
    assert cli("solve --relaying df --threads 1")[0] == 0


def test_what_would_not_fit_in_memory_is_refused_at_once(cli):
    Path("mine.py").write_text("def rule(link):\n    return link.head_age\n")
    large = "--relays 64 --buffer 1024 --replicas 131072 --relaying df"
    status, _, err = cli(f"run --policy mine.py:rule {large}")
    assert status == 2 and "--replicas" in err
    wide = "--hidden 1024 1024 --relays 64 --batch-size 16384 --replay-size 1e6"
    for command in ("run --policy", "train --learner", "sweep --vary snr-db 1 2 --policy"):
        status, _, err = cli(f"{command} dql {wide}")
        assert status == 2 and "GiB" in err


@pytest.mark.parametrize("learner", ["dql", "dql-paper"])
def test_the_memory_of_a_training_is_foreseen(learner):
    scenario = Scenario(relays=3)
    settings = {"hidden": (96, 96), "batch_size": 8192, "replay_size": 200_000, "episodes": 2}
    mcrelay.train(scenario, learner, episodes=1, hidden=settings["hidden"])  # compiles
    tracemalloc.start()
    mcrelay.train(scenario, learner, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.8 * peak < training_bytes(scenario, LEARNERS[learner](**settings)) < 1.5 * peak
