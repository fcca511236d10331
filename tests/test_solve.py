import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known import CLASSIC, REFERENCE, row_name, standard_error
from scipy.optimize import linprog

from mcrelay import InputError, Scenario, load, load_policy, simulate, solve, train
from mcrelay.methods.exact import policy_iteration
from mcrelay.relay.exact import solving
from mcrelay.relay.exact.links import link_grades
from mcrelay.relay.exact.space import Space, dense_entries, distinct_relays
from mcrelay.relay.learners import choosers

DF = Scenario(relaying="df", snr_db=20)
UNEQUAL = {"relays": 2, "gain_sr_db": [30, 26], "gain_rd_db": [27, 31], "gain_re_db": [12, 15]}
SOLVABLE_ROWS = [
    row
    for row in REFERENCE["simulated"]
    if row["scenario"].get("relaying") == "df" and row["policy"] != "max-ratio"
]


@pytest.mark.parametrize("row", REFERENCE["exact"], ids=row_name)
def test_exact_rows(row):
    metric = "cop" if "cop" in row else "waste"
    estimate = getattr(solve(Scenario(**row["scenario"]), row["policy"]), metric)
    assert estimate.value == pytest.approx(row[metric], rel=5e-7, abs=0)
    assert 0 < estimate.high - estimate.low <= 1e-7 * estimate.value


@pytest.mark.parametrize("row", SOLVABLE_ROWS, ids=row_name)
def test_simulated_rows(row):
    result = solve(Scenario(**row["scenario"]), row["policy"])
    for metric in row.keys() - {"scenario", "policy"}:
        known = row[metric]
        assert abs(getattr(result, metric).value - known["value"]) <= 4 * known["standard_error"]


@pytest.mark.parametrize(("eavesdropper", "cop"), [(True, 3.679e-12), (False, 3.666e-13)])
def test_max_link_at_50_db(eavesdropper, cop):
    result = solve(Scenario(relaying="df", snr_db=50, eavesdropper=eavesdropper), "max-link")
    assert result.cop.value == pytest.approx(cop, rel=2e-4, abs=0)


@pytest.mark.parametrize("snr_db", [-8, 5, 60])
def test_max_link_s_distribution_has_its_closed_form(snr_db):
    result = solve(Scenario(relays=3, buffer=4, snr_db=snr_db, **CLASSIC), "max-link")
    fills = np.array(list(itertools.product(range(5), repeat=3)))
    links = (fills > 0).sum(axis=1) + (fills < 4).sum(axis=1)
    weights = links / -np.expm1(links * np.log(-np.expm1(-3 / 10 ** (snr_db / 10))))
    found = [result.distribution.probability(state) for state in fills]
    np.testing.assert_allclose(found, weights / weights.sum(), rtol=1e-6)
    np.testing.assert_allclose(result.distribution.marginals()[1], np.bincount(fills[:, 1], found))
    assert result.delay.value == pytest.approx(12 / (2 * result.throughput.value))


@pytest.mark.parametrize(
    ("threshold", "sr_db", "rd_db", "outage"),
    [(3, 20, 10, 0.318199536518681), (16383, 60, 60, 0.0343312778898431)],
)
def test_af_outage_probabilities(threshold, sr_db, rd_db, outage):
    links = {"snr_db": 0, "gain_sr_db": sr_db, "gain_rd_db": rd_db}
    scenario = Scenario(relaying="af-memoryless", rate=np.log2(1 + threshold) / 2, **links)
    assert link_grades(scenario)[0].chances[0, :, 0].sum() == pytest.approx(outage, rel=1e-12)


@pytest.mark.parametrize("groups", [(0, 0, 0), (0, 1, 2), (0, 1, 0, 1, 4)])
def test_the_size_is_known_without_listing_the_states(groups):
    assert dense_entries(groups, 4) == np.square(np.bincount(Space(groups, 4).held)).sum()


@pytest.mark.parametrize("policy", ["max-link", "balance", "optimal"])
def test_symmetry_changes_nothing(policy, monkeypatch):
    scenario = Scenario(relaying="df", relays=4, snr_db=16, gain_rd_db=[30, 27, 30, 27])
    reduced = solve(scenario, policy)
    monkeypatch.setattr(solving, "interchangeable", lambda _, scenario: distinct_relays(scenario))
    full = solve(scenario, policy)
    assert len(reduced.distribution.fills) < len(full.distribution.fills) == 256
    for metric in ("cop", "sop", "throughput", "delay"):
        assert getattr(reduced, metric).value == pytest.approx(
            getattr(full, metric).value, rel=1e-9
        )


def least_cost_by_linear_programming(scenario, price):
    """Over the long-run shares of (fills, link states, action), with no structure assumed."""
    chances, relays = link_grades(scenario)[0].chances[:, ::2].reshape(-1, 6), scenario.relays
    states = list(itertools.product(range(scenario.buffer + 1), repeat=relays))
    cases = list(itertools.product(range(6), repeat=relays))
    weights = [np.prod(chances[range(relays), case]) for case in cases]
    costs, columns = [], []
    for (i, fills), (j, case) in itertools.product(enumerate(states), enumerate(cases)):
        changes = [(k, 1) for k in range(relays) if case[k] >= 3]
        changes += [(k, -1) for k in range(relays) if case[k] % 3 == 2]
        for k, change in [*changes, (0, 0)]:
            after = tuple(fill + change * (n == k) for n, fill in enumerate(fills))
            if after in states:
                column = np.zeros((len(states), len(cases)))
                column[states.index(after)] -= weights
                column[i, j] += 1
                columns.append([*column.ravel(), 1])
                costs.append((change == 0) + price * sum(fills))
    totals = [0] * len(states) * len(cases) + [1]
    return linprog(costs, A_eq=np.transpose(columns), b_eq=totals).fun


@pytest.mark.parametrize("relaying", ["df", "af-memoryless"])
@pytest.mark.parametrize("price", [0, 0.02, 0.3, 5])
def test_the_optimum_is_that_of_a_linear_programme(relaying, price):
    links = {**UNEQUAL, "gain_re_db": [22, 24]}
    scenario = Scenario(relaying=relaying, buffer=2, snr_db=18, **links)
    objective = solve(scenario, "optimal", delay_cost=price).objective
    assert objective.value == pytest.approx(
        least_cost_by_linear_programming(scenario, price), rel=1e-5
    )
    assert objective.low <= objective.value <= objective.high <= objective.low * (1 + 1e-7)


def test_a_delay_cost_trades_waste_for_delay():
    results = [solve(DF, "optimal", delay_cost=price) for price in (0, 1e-4, 1e-2, 0.2)]
    assert (np.diff([result.waste.value for result in results]) > 0).all()
    assert (np.diff([result.delay.value for result in results]) < 0).all()


@pytest.mark.parametrize(
    "changes",
    [
        {"relays": 8, "buffer": 8, "snr_db": 20},
        {"relays": 4, "buffer": 6, "snr_db": 40, "gain_re_db": [5, 8, 3, 6]},
        {"relays": 2, "buffer": 100, "snr_db": 25, "relaying": "af-memoryless"},
        {"buffer": 30, "snr_db": 55, "relaying": "af-memoryless", "eavesdropper": False},
        {"gain_sr_db": [17, 11, -4], "gain_rd_db": [1, 4, -7]},
        {"snr_db": -20},
    ],
)
def test_the_bounds_stay_tight_on_large_and_stiff_chains(changes):
    waste = solve(Scenario(**{"relaying": "df", **changes}), "optimal").waste
    assert waste.high - waste.low <= 1e-7 * waste.value


def test_the_bounds_are_honest_when_the_search_is_cut_short(monkeypatch):
    scenario = Scenario(relaying="df", snr_db=40)
    monkeypatch.setattr(policy_iteration, "_MOST_ROUNDS", 1)
    waste = solve(scenario, "optimal").waste
    assert waste.low <= 0.0001004975 < waste.value / 2


def assert_agree(exact, simulated):
    for metric in ("cop", "sop", "throughput", "delay"):
        estimate = getattr(simulated, metric)
        assert abs(estimate.value - getattr(exact, metric).value) <= 4.5 * standard_error(estimate)


@st.composite
def scenarios(draw):
    relays = draw(st.integers(1, 4))

    def gains(low, high):
        each = st.integers(low, high)
        return draw(each | st.lists(each, min_size=relays, max_size=relays))

    return Scenario(
        relays=relays,
        buffer=draw(st.integers(1, 4)),
        snr_db=draw(st.integers(17, 24)),
        gain_sr_db=gains(27, 33),
        gain_rd_db=gains(27, 33),
        gain_re_db=gains(10, 20),
        secrecy_rate=draw(st.sampled_from([0, 0.1, 0.9])),
        relaying=draw(st.sampled_from(["df", "af-memoryless"])),
        eavesdropper=draw(st.booleans()),
    )


@settings(max_examples=12)
@given(scenarios())
def test_the_simulator_agrees_and_no_policy_beats_the_optimum(scenario):
    least = solve(scenario, "optimal").waste.low
    learned = train(scenario, "tql", episodes=300, epsilon_decay=1)
    baselines = ["max-link", "balance"] if scenario.relaying == "df" else []
    for policy in ["optimal", learned, *baselines]:
        exact, simulated = solve(scenario, policy), simulate(scenario, policy, slots=2e6)
        assert exact.waste.high >= least
        assert exact.waste.value + 2 * exact.throughput.value == pytest.approx(1, abs=1e-12)
        assert_agree(exact, simulated)


@pytest.mark.parametrize("name", ["tql", "dql-paper"])
def test_learned_policies(name, trained):
    assert_agree(solve(DF, trained[name]), simulate(DF, trained[name], slots=2e7))


def test_several_closed_classes_are_answered_for_the_empty_start():
    """The first packet picks a relay, and the policy uses only that one from then on."""
    scenario = Scenario(relaying="df", buffer=2, snr_db=15, **UNEQUAL)
    policy = train(scenario, "tql", episodes=1)
    table = policy.table.reshape(3, 2, 3, 3, 2, 3)
    table[:] = 4
    table[0, 0, :, 0], table[0, 1, :, 0] = 1, 0
    table[1, :, :, 0], table[2, :, :, 0], table[0, :, :, 1], table[0, :, :, 2] = 0, 2, 1, 3
    exact = solve(scenario, policy)
    assert "2 closed classes" in exact.notes[0]
    first, second = link_grades(scenario)[0].usable[:, 1].sum(axis=1)
    in_first = 1 - exact.distribution.marginals()[0, 0]
    assert in_first == pytest.approx(first / (first + (1 - first) * second))
    assert_agree(exact, simulate(scenario, policy, slots=2e7, replicas=4096, warmup=500))


def test_the_optimum_can_be_saved_and_runs_without_a_table(monkeypatch):
    scenario = Scenario(relaying="df", relays=4, snr_db=16, gain_rd_db=[30, 27, 30, 27])
    exact = solve(scenario, "optimal", out="solved.h5")
    exact.trained.save("optimal.h5")
    assert load("solved.h5")[0].as_dict() == exact.as_dict()
    assert solve(scenario, load_policy("optimal.h5")).as_dict() == exact.as_dict()
    tabulated = simulate(scenario, "solved.h5")
    monkeypatch.setattr(choosers, "_MOST_STATES_TO_TABULATE", 0)
    np.testing.assert_equal(simulate(scenario, "optimal.h5").counts, tabulated.counts)
    assert_agree(exact, tabulated)
    elsewhere = Scenario(relaying="df", relays=4, snr_db=15, gain_sr_db=[30, 30, 26, 33])
    assert solve(elsewhere, "optimal.h5").objective is None
    assert_agree(solve(elsewhere, "optimal.h5"), simulate(elsewhere, "optimal.h5"))


@pytest.mark.parametrize(
    ("changes", "policy", "cause"),
    [
        ({"relaying": "af"}, "max-link", "no exact chain"),
        ({}, "max-ratio", "does not support a rule that reads"),
        ({"relaying": "af-memoryless"}, "balance", "no exact method"),
        ({"relays": 64, "buffer": 1024}, "optimal", "states"),
        ({"relays": 10, "buffer": 10}, "balance", "GB"),
        ({"relays": 6, "buffer": 3}, "dql-paper", "states"),
    ],
)
def test_what_cannot_be_solved_points_to_run(changes, policy, cause):
    with pytest.raises(InputError, match=f"{cause}.*`run`"):
        solve(Scenario(**{"relaying": "df", **changes}), policy)


def test_the_command(cli):
    status, document, _ = cli("solve --relaying df --json")
    results = {result["policy"]: result for result in document["results"]}
    assert (status, list(results)) == (0, ["max-link", "balance", "optimal"])
    assert (results["optimal"]["method"], results["optimal"]["slots"]) == ("exact", None)
    np.testing.assert_allclose(np.sum(results["balance"]["fill_distribution"], axis=1), [1, 1, 1])
    assert cli(f"show {document['file']} --json")[1] == document
    assert "8.511513e-11" in cli(f"show {document['file']}")[1]
    assert cli("train --learner optimal --relaying df --delay-cost 0.01 --out best.h5")[0] == 0
    assert cli("solve")[0] == 2
