import math
from pathlib import Path

import pytest

import mcrelay
from mcrelay import Estimate, InputError, Scenario, Stop, load, simulate, tune
from mcrelay.cli import console
from mcrelay.methods.search import Range, search
from mcrelay.study import tuning_notes
from mcrelay.study.goal import Bound, Goal

RULES = """
import math

def roomy(link, weight=1.0, bias=0.0):
    if link.state < 2:
        return -math.inf
    if link.hop == 1:
        return math.log2(link.snr) + weight * link.fill + bias
    return math.log2(link.snr) + weight * (link.buffer - link.fill)
"""
ROOMY = "tune --policy rules.py:roomy --relaying df --snr-db 14 --threads 1"


class Guess(mcrelay.Model):
    """A guess at a hidden coin. The least share of errors is 1/4, from a threshold of 1/2."""

    coin = mcrelay.drawn(bool, hidden=True)
    hint = mcrelay.drawn(float)
    actions = 2
    cost = "wrong"

    def draw(self):
        self.hint = self.uniform()
        self.coin = self.chance(self.hint)

    def play(self, action):
        self.count("wrong", (action == 1) != self.coin)
        self.count("right", (action == 1) == self.coin)
        self.count("heads", action == 1)
        self.count("freak", self.hint > 1 - 1e-9)
        if action == 1:
            self.record("boldness", self.hint)


def above(net, threshold=0.5, tenths: int = 0, flip=False):
    return int((net.hint > threshold + tenths / 10) != flip)


def errors(threshold):
    return 0.25 + (threshold - 0.5) ** 2


class Stock(mcrelay.Model):
    held = mcrelay.state(int)
    actions = 2
    cost = "price"

    def play(self, action):
        self.held += action
        is_wanted = self.chance(0.7)
        self.count("price", self.held + 20 * (is_wanted and self.held == 0))
        self.held = max(self.held - is_wanted, 0)


def refill(net, level: int = 1):
    return int(net.held < level and net.chance(0.9))


def quick(ranges, **keywords):
    return tune(Guess(), above, ranges, **{"slots": 1e5, "candidates": 12, "threads": 1} | keywords)


@pytest.fixture
def rules():
    Path("rules.py").write_text(RULES)


def test_the_search_follows_a_bound_to_the_optimum():
    tried = {}

    def score(point):
        x, y, z = point
        tried[point] = [(x - 1) ** 2 + (y - 2) ** 2 + (z - 3) ** 2, x + y - 1]
        return tried[point] if x < 2 else [math.nan, math.nan]

    search(score, [Range(-3.0, 3.0), Range(-3.0, 3.0), Range(0, 9)], 90, seed=0)
    assert len(tried) <= 90
    assert min(value for value, excess in tried.values() if excess <= 0) <= 1.03 * 2


def test_floats_ints_and_switches_reach_the_known_optimum_of_a_users_model():
    found = quick({"threshold": (0, 0.3), "tenths": (0, 9), "flip": (False, True)}, candidates=40)
    threshold, tenths, flip = found.parameters.values()
    assert [type(each) for each in (threshold, tenths, flip)] == [float, int, bool] and not flip
    true = errors(threshold + tenths / 10)
    assert true <= 1.03 * 0.25
    assert abs(found.result.wrong.value - true) < 4 * math.sqrt(true * (1 - true) / 1e6)
    assert found.goal == "the least wrong" and found.meets_bounds


def test_the_winner_is_reported_on_a_seed_that_did_not_choose_it():
    found = quick({"threshold": (0, 1)}, seed=7, out="best.h5")
    assert {each.seed for each in found.candidates} == {7}
    assert {each.seed for each in found.finalists} == {8}
    assert (
        found.result.metrics
        == load("best.h5")[0].metrics
        == simulate(Guess(), found.rule, slots=1e6, seed=9).metrics
    )
    assert found.slots == (12 + 6 * 5 + 10) * 1e5 and not found.notes


def test_it_is_repeatable_with_any_threads_and_silent(capsys):
    one, two = (quick({"threshold": (0, 1)}, threads=n, candidates=6).as_dict() for n in (1, 2))
    assert one == two
    assert capsys.readouterr() == ("", "") and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("bound", "edge"), [({"at_most": {"heads": 0.2}}, 0.8), ({"at_least": {"heads": 0.7}}, 0.3)]
)
def test_it_maximises_within_a_bound(bound, edge):
    found = quick({"threshold": (0, 1)}, maximise="right", candidates=20, **bound)
    assert found.meets_bounds and not found.notes
    assert errors(edge) <= errors(found.parameters["threshold"]) <= 1.03 * errors(edge)


def test_a_few_whole_values_are_all_solved():
    found = tune(Stock(), refill, {"level": (0, 6)}, exact=True)
    prices = [mcrelay.solve(Stock(), refill, level=level).price.value for level in range(7)]
    assert found.parameters == {"level": prices.index(min(prices))}
    assert found.result.price.value == min(prices)
    assert (len(found.candidates), found.slots, found.notes) == (7, 0, ())


@pytest.mark.parametrize(
    ("ranges", "keywords", "words"),
    [
        ({"threshold": (0, 0.2)}, {}, "threshold=0.2 is at the edge"),
        ({"threshold": (0, 1)}, {"minimise": "freak"}, "freak had too few events"),
        ({"threshold": (0.499, 0.501)}, {}, "little effect"),
        (
            {"threshold": (0, 1)},
            {"at_most": {"wrong": 0.1}},
            "no candidate was found with wrong at most 0.1",
        ),
        ({"threshold": (0, 1)}, {"at_most": {"freak": 1e-9}}, "no candidate was shown to have"),
    ],
)
def test_doubts_are_told(ranges, keywords, words):
    found = quick(ranges, **keywords)
    assert words in " ".join(found.notes)
    assert found.meets_bounds == ("at_most" not in keywords)


def with_heads(*numbers):
    return mcrelay.Result(
        policy="", scenario=Guess(), seed=0, metrics={"heads": Estimate(*numbers)}
    )


def test_the_shortlist_has_no_copies_and_has_a_candidate_well_within_the_bound():
    values = [0.495, 0.489, 0.489, 0.488, 0.487, 0.47, 0.46]
    results = [with_heads(value, value - 0.01, value + 0.01) for value in values]
    shortlist = Goal("heads", True, (Bound("heads", 0.5, True),)).shortlist(results, 3)
    assert [each.heads.value for each in shortlist] == [0.489, 0.488, 0.47]


def test_a_bound_that_fails_on_the_fresh_seed_is_told():
    goal, chosen = Goal("wrong", False, (Bound("heads", 0.5, True),)), with_heads(0.4, 0.3, 0.5)
    (failed,) = tuning_notes.on_bounds(goal, chosen, with_heads(0.51, 0.4, 0.6))
    (unsure,) = tuning_notes.on_bounds(goal, chosen, with_heads(0.49, 0.4, 0.6))
    assert "fails to have heads at most 0.5" in failed and "crosses" in unsure


def test_a_candidate_without_a_value_never_wins():
    found = quick({"tenths": (0, 10)}, threshold=0.05, maximise="boldness")
    assert found.parameters == {"tenths": 9}
    assert "1 of 11 candidates had a value missing" in found.notes[-1]
    with pytest.raises(InputError, match="no candidate has the values needed"):
        quick({"threshold": (1, 2)}, maximise="boldness", candidates=4)


def test_the_command_with_a_study_file(cli, rules):
    Path("t.toml").write_text(
        "maximise = 'throughput'\nslots = 1e5\ncandidates = 15\n"
        "[range]\nweight = [0, 9]\nbias = [-9, 9]\n[at_most]\ndelay = 6"
    )
    status, document, _ = cli(f"{ROOMY} --config t.toml --range weight 0 3 --out best.h5 --json")
    tuning, (result,) = document.pop("tuning"), document["results"]
    assert status == 0 and tuning["ranges"] == {"weight": [0, 3], "bias": [-9, 9]}
    assert tuning["goal"] == "the most throughput, with delay at most 6"
    assert result["parameters"] == tuning["parameters"] and result["delay"]["value"] <= 6
    assert cli("show best.h5 --json")[1] == document


def test_the_command_fails_if_the_bound_is_not_met(cli, rules):
    status, out, _ = cli(f"{ROOMY} --range bias 0 1 --at-most delay 2 --slots 1e4 --candidates 3")
    assert status == 1 and "Nearest    bias=" in out and "found with delay at most 2" in out


def test_an_interrupted_command_names_its_leader(cli, rules, monkeypatch):
    def stop_after_two(self, activity, done, total):
        if done == 2:
            raise Stop

    monkeypatch.setattr(console._Bar, "update", stop_after_two)
    status, out, err = cli(f"{ROOMY} --range bias 0 1 --slots 1e4 --out best.h5")
    assert (status, out) == (130, "") and "the best so far is weight=1, bias=0." in err
    assert not Path("best.h5").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "a range for one or more of weight, bias"),
        ("--range wait 0 1", "--range wait: is not among the free parameters"),
        ("--range bias 1 1", "low end must be below"),
        ("--range bias 0 inf", "--range bias 0 inf: each end must be a number from"),
        ("--range bias 0 1 --range bias 0 2", "given twice"),
        ("--range bias 0 1 --param bias=2", "already has a value"),
        ("--range bias 0 1 --param wait=2", "neither a free parameter"),
        ("--range bias 0 1 --at-most dealy 5", "--at-most dealy: must be one of cop"),
        ("--range bias 0 1 --at-most delay soon", "--at-most soon: must be a number"),
        ("--range bias 0 1 --at-most delay 3 --at-least delay 4", "cannot go with delay at most 3"),
        ("--range bias 0 1 --minimise cop --maximise delay", "only one metric"),
        ("--range bias 0 1 --candidates 1", "--candidates 1: must be"),
        ("--range bias 0 1 --exact", "a rule that reads snr"),
        ("--range bias 0 1 --exact --slots 10", "only to a simulation"),
        ("--range bias 0 1 --precision 0.1", "--precision belongs to `run`"),
        ("--range bias 0 1 --policy max-link", "no free parameters"),
    ],
)
def test_bad_commands_are_refused_before_any_work(cli, rules, flags, words):
    status, _, err = cli(f"{ROOMY} {flags}")
    assert status == 2 and words in err and err.count("\n") == 1
    assert not Path("outputs").exists()


def test_bad_calls():
    for ranges, keywords, words in [
        ({"tenths": (0, 2.5)}, {}, "whole number"),
        ({"threshold": [0, 1, 2]}, {}, "two values"),
        ({"threshold": (0, 1)}, {"at_most": ("heads", 1)}, "must map metrics"),
        ({"threshold": (0, 1)}, {"precision": 0.1}, "nor an option of tune"),
    ]:
        with pytest.raises(InputError, match=words):
            quick(ranges, **keywords)
    with pytest.raises(InputError, match="one rule"):
        tune(Scenario(), [above, above], {"threshold": (0, 1)})
