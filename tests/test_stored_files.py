"""Files of each released format must open whole. Never write those in data/ again."""

import json
import math
import runpy
from pathlib import Path

import pytest
from known import standard_error

from mcrelay import load, load_policy, simulate, solve
from mcrelay.underwater import Field, route

FORMAT_1 = Path(__file__).parent / "data" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


def includes(now, then):
    if isinstance(then, dict):
        return all(includes(now[name], value) for name, value in then.items())
    return now == then


@pytest.mark.parametrize(
    "stem",
    [
        *[FORMAT_1 / name for name in ("run", "solve", "rules", "sweep")],
        *[FORMAT_2 / name for name in ("run", "sweep", "ranked", "cases")],
    ],
    ids=lambda stem: f"{stem.parent.name}/{stem.name}",
)
def test_results_show_what_they_showed(stem):
    shown = json.loads(stem.with_suffix(".json").read_text())["results"]
    for result, then in zip(load(stem.with_suffix(".h5")), shown, strict=True):
        assert includes(json.loads(json.dumps(result.as_dict())), then)


def test_a_ranking_and_tied_axes_come_back():
    for name, part in (("ranked", "ranking"), ("cases", "tied")):
        shown = json.loads((FORMAT_2 / f"{name}.json").read_text())[part]
        assert json.loads(json.dumps(load(FORMAT_2 / f"{name}.h5").as_dict()[part])) == shown
    assert all(result.group_counts for result in load(FORMAT_2 / "cases.h5"))
    assert load(FORMAT_2 / "ranked.h5")[0].delay_distribution[1].sum() == pytest.approx(1)


def test_stored_policies_act_as_they_did():
    for stored in load(FORMAT_1 / "solve.h5"):
        again = solve(stored.scenario, stored.trained)
        assert again.delay.value == pytest.approx(stored.delay.value, rel=1e-6)
    stored = load(FORMAT_1 / "run.h5")["dql"]
    waste = simulate(stored.scenario, load_policy(FORMAT_1 / "dql.h5")).waste
    assert abs(waste.value - stored.waste.value) <= stored.waste.high - stored.waste.low


def test_a_stored_policy_of_a_user_s_model_acts_as_it_did():
    model = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "harvest.py"))["Harvesting"]
    lost = simulate(model(arrival=0.35), load_policy(FORMAT_2 / "dql.h5")).lost
    assert abs(lost.value - 5.16e-4) <= 4 * math.sqrt(2) * standard_error(lost)


def test_a_stored_policy_for_a_grid_acts_as_it_did():
    policy = load_policy(FORMAT_2 / "grid.h5")
    assert policy.varied == {"buffer": (1, 2)}
    for member in policy.members:
        best = solve(member.scenario, "optimal").waste.value
        assert solve(member.scenario, policy).waste.value == pytest.approx(best)


def test_stored_routes_show_and_act_as_they_did():
    path = FORMAT_1 / "route.h5"
    stored, shown = load(path), json.loads((FORMAT_1 / "route.json").read_text())
    assert includes(stored.settings(), shown["settings"])
    for result, then in zip(stored, shown["results"], strict=True):
        assert includes(json.loads(json.dumps(result.as_dict())), then)
    (again,) = route(Field(duration=stored.field.duration), path, positions=path)
    then = stored["dql"].objective
    assert abs(again.objective.value - then.value) <= then.high - then.low
