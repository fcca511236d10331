"""`--auto`, and a run's ranking."""

import dataclasses
import math

import pytest
from solvable import Battery

import mcrelay
from mcrelay import InputError, Scenario, Stop
from mcrelay.study import auto, refining


def is_near(estimate, exact):
    """Within four standard errors."""
    return abs(estimate.value - exact.value) <= 2.05 * estimate.margin


@pytest.fixture
def without_solving(monkeypatch):
    """So that `solve` can judge the other methods."""
    monkeypatch.setattr(auto, "QUICK_CHAIN", 0)
    monkeypatch.setattr(auto, "AFFORDABLE_CHAIN", 0)
    monkeypatch.setattr(refining, "AFFORDABLE_CHAIN", 0)


def test_a_small_chain_is_solved_and_the_rest_is_counted(cli):
    command = "sweep --auto --snr-db 15 --vary relaying df af --policy balance --json --out a.h5"
    solved, counted = cli(command)[1]["results"]
    assert (solved["method"], counted["method"]) == ("exact", "monte-carlo")
    assert counted["stop"] == "precision" and counted["slots"] < 1e7
    assert counted["waste"]["high"] < 1.1 * counted["waste"]["value"]
    assert cli("show a.h5 --json")[1]["results"] == [solved, counted]


def test_a_curve_has_values_all_the_way_down(without_solving):
    scenario, vary = Scenario.preset("classic"), {"snr_db": [5, 40]}
    study = mcrelay.sweep(scenario, "max-link", vary, auto=True)
    assert [each.method for each in study] == ["monte-carlo", "rare"]
    for found, exact in zip(
        study, mcrelay.sweep(scenario, "max-link", vary, exact=True), strict=True
    ):
        assert found.cop.margin <= 0.1 * found.cop.value and is_near(found.cop, exact.cop)


def test_what_was_counted_well_stays_and_the_rest_is_resolved(without_solving):
    scenario = Scenario(relaying="df")
    found = mcrelay.simulate(scenario, "max-link", auto=True, precision=0.2)
    exact = mcrelay.solve(scenario, "max-link")
    assert found.method == "rare" and "from plain counts: sop, waste" in found.notes[0]
    assert is_near(found.cop, exact.cop) and is_near(found.sop, exact.sop)


def test_metrics_from_two_methods_agree_with_the_waste():
    def roomy(link):
        room = link.fill if link.hop == 1 else link.buffer - link.fill
        return math.log2(link.snr) + 5 * room if link.state == 2 else -math.inf

    aims = {"auto": True, "precision": 0.3, "precision_of": "waste"}
    found = mcrelay.simulate(Scenario(relaying="df", snr_db=26), roomy, **aims)
    assert found.method == "rare" and found.sop.high <= found.waste.high < 1e-7
    assert found.throughput.low == (1 - found.waste.high) / 2


def test_a_floor_stops_the_work_early(without_solving):
    scenario = Scenario.preset("classic", snr_db=35)
    found = mcrelay.simulate(scenario, "max-link", auto=True, stop_below=1e-5)
    assert (found.method, found.stop) == ("monte-carlo", "floor")
    assert found.cop.high < 1e-5 and found.slots < 1e7


def test_with_no_other_method_it_gives_up_long_before_the_cap():
    scenario = Scenario.preset("classic", snr_db=35)
    found = mcrelay.simulate(scenario, "max-link", auto=True, warmup=0, slots=1e9)
    assert (found.stop, found.cop.value) == ("reach", 0) and found.slots < 5e7
    assert "the rare-event method does not apply" in found.notes


def test_a_break_in_any_stage_changes_nothing(without_solving):
    scenario, options = Scenario(relaying="df"), {"auto": True, "precision": 0.3}
    unbroken, seen = mcrelay.simulate(scenario, "max-link", **options), set()

    def stop_once_in_each(activity, done, total):
        if done and (activity, total) not in seen:
            seen.add((activity, total))
            raise Stop

    with pytest.raises(Stop):
        mcrelay.run(scenario, "max-link", out="a.h5", progress=stop_once_in_each, **options)
    while True:
        try:
            (resumed,) = mcrelay.resume("a.h5", progress=stop_once_in_each)
            break
        except Stop:
            continue
    assert any("rare states" in activity for activity, _ in seen)
    assert resumed.as_dict() == unbroken.as_dict()


def test_the_optimum_of_an_own_model_is_solved_beside_a_counted_policy():
    results = mcrelay.run(Battery(), ["random", "optimal"], auto=True)
    assert [each.method for each in results] == ["monte-carlo", "exact"]
    assert results.ranking[0].policy == "optimal"
    assert Battery.cost in results.as_dict()["ranking"][0]


@pytest.mark.parametrize(
    "options", [{"auto": True, "rare": True}, {"stop_below": 1e-9}, {"auto": True, "stop_below": 0}]
)
def test_what_does_not_go_with_auto_is_refused(options):
    with pytest.raises(InputError):
        mcrelay.simulate(Scenario(), "max-link", **options)


def test_the_ranking_looks_closer_only_where_events_are_few_and_keeps_the_counts(cli):
    command = "run --policy max-link balance --slots 2e5"
    document = cli(f"{command} --json --out a.h5")[1]
    best, second = document["ranking"]
    assert (best["policy"], best["method"], second["method"]) == ("balance", "rare", "monte-carlo")
    assert 0 < best["waste"]["high"] < document["results"][1]["waste"]["high"] / 100
    assert second["waste"] == document["results"][0]["waste"] and not second["tied_with"]
    assert cli("show a.h5 --json")[1] == document
    without = cli(f"{command} --json --no-ranking")[1]
    assert "ranking" not in without and without["results"] == document["results"]
    table = cli("show a.h5")[1]
    assert "rare-event estimate" in table and "packets per slot" in table


def test_a_policy_with_only_an_upper_bound_is_not_called_the_winner():
    def strongest_usable(link):
        return link.snr if link.state == 2 else -math.inf

    results = mcrelay.run(Scenario(relaying="df"), [strongest_usable, "balance"], slots=1e4)
    assert [each.policy for each in results.ranking] == ["balance", "strongest_usable"]
    assert "\n1?  " in str(results)


def test_a_few_events_are_followed_up_by_a_longer_run():
    results = mcrelay.run(Scenario(snr_db=20), ["max-link", "max-ratio"], slots=2e4)
    counted, best = results["max-link"].waste, results.ranking[0]
    assert (best.policy, best.method, best.is_refined) == ("max-link", "monte-carlo", True)
    assert best.waste.margin <= 0.3 * best.waste.value < counted.margin
    assert "counted in a longer run" in str(results)


def test_equal_policies_are_not_told_apart():
    def twin(link):
        return 2 * link.snr

    results = mcrelay.run(Scenario(snr_db=20, relaying="df"), ["max-link", twin, "balance"])
    best, *others = results.ranking
    assert (best.policy, best.method, best.tied_with) == ("balance", "exact", ())
    assert best.waste == mcrelay.solve(results.scenario, "balance").waste
    assert [each.tied_with for each in others] == [(each.policy,) for each in others[::-1]]
    assert "cannot be told apart from twin" in str(results)


def test_a_run_that_is_stopped_while_ranking_resumes():
    def stop(activity, done, total):
        if activity.startswith("ranking"):
            raise Stop

    scenario, policies = Scenario(relaying="df"), ["max-link", "balance"]
    with pytest.raises(Stop):
        mcrelay.run(scenario, policies, out="a.h5", progress=stop)
    assert not mcrelay.load("a.h5").complete and not mcrelay.load("a.h5").ranking
    assert mcrelay.resume("a.h5").ranking == mcrelay.run(scenario, policies).ranking
    assert mcrelay.load("a.h5").complete


def test_a_finite_run_is_ranked_by_its_own_counts():
    scenario = dataclasses.replace(Scenario(), relaying="df")
    results = mcrelay.run(scenario, ["max-link", "balance"], warmup=0)
    assert {each.method for each in results.ranking} == {"monte-carlo"}
