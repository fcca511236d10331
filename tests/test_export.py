"""CSV, MAT, DataFrames and notebook tables."""

import csv
import dataclasses
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import mcrelay
from mcrelay import Estimate, InputError, Result, Scenario
from mcrelay.model.rule import LINK, Rule
from mcrelay.relay.metrics import METRICS
from mcrelay.results.dataset import to_dataset


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    vary = {"snr_db": [15, 20, 25], "stall_limit": [10, None]}
    out = tmp_path_factory.mktemp("export") / "study.h5"
    return mcrelay.sweep(Scenario(), ["max-link", "max-ratio"], vary=vary, slots=20_000, out=out)


def made_up(policy="rule", **scenario):
    metrics = dict.fromkeys(METRICS) | {"cop": Estimate(0.25, 0.125, 0.5)}
    return Result(
        policy=policy, scenario=Scenario(**scenario), seed=0, stop="slots", metrics=metrics
    )


def rows_of(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_csv_has_every_field_and_every_digit(cli, study):
    assert cli(f"export {study.file} study.csv")[0] == 0
    rows = rows_of("study.csv")
    assert list(rows[0])[:3] == ["policy", "snr_db", "stall_limit"]
    assert {*Scenario.names(), *METRICS, "method", "stop", "slots", "seed"} <= set(rows[0])
    assert {row["stall_limit"] for row in rows} == {"10", "none"}
    for row, result in zip(rows, study, strict=True):
        assert (row["policy"], float(row["snr_db"])) == (result.policy, result.scenario.snr_db)
        assert float(row["cop"]) == result.cop.value
        assert row["cop_high"] == ("" if result.cop.high is None else repr(result.cop.high))


def test_a_missing_metric_is_empty_or_nan_and_never_zero():
    results = [
        made_up(snr_db=-5),
        dataclasses.replace(made_up(), metrics=dict.fromkeys(METRICS), stop="failed"),
    ]
    mcrelay.export(results, "a.csv")
    mcrelay.export(results, "a.mat")
    cells = [(row["snr_db"], row["cop"], row["cop_low"]) for row in rows_of("a.csv")]
    assert cells == [("-5.0", "0.25", "0.125"), ("30.0", "", "")]
    np.testing.assert_array_equal(loadmat("a.mat")["cop"], [[0.25], [np.nan]])
    assert np.isnan(results[1].to_pandas()["cop"].to_numpy()).all()


def test_names_stay_text_in_a_spreadsheet():
    guarded, plain = ["=cmd()", "+a", "-a", "@a", " =a", "1e5", "3-4"], ["$x_1$", 'a,"b"\nc', "γ"]
    results = [made_up(name, gain_re_db=[-3, 5, 8]) for name in guarded + plain]
    mcrelay.export(results, "a.csv")
    rows = rows_of("a.csv")
    assert [row["policy"] for row in rows] == ["'" + name for name in guarded] + plain
    assert rows[0]["gain_re_db"] == "[-3 5 8]"
    assert results[0].to_pandas()["policy"][0] == "=cmd()"


def test_mat_has_the_axes_first_and_the_policies_last(study):
    mcrelay.export(study, "study.mat")
    mat = loadmat("study.mat")
    assert mat["settled"].shape == mat["slots"].shape == mat["cop"].shape
    assert mat["snr_db"].tolist() == [[15], [20], [25]]
    assert mat["stall_limit"].tolist() == [[10], [np.inf]]
    assert [cell.item() for cell in mat["policies"].flat] == ["max-link", "max-ratio"]
    assert mat["scenario"]["relays"].item().dtype == float
    for name, part in (("cop", "value"), ("cop_high", "high")):
        np.testing.assert_array_equal(mat[name], np.moveaxis(study.array("cop", part=part), 0, -1))


@pytest.mark.parametrize("name", ["source_snr_db", "relay_snr_db", "eavesdropper_snr_db"])
def test_an_unset_snr_is_nan_and_only_no_stall_limit_is_infinite(name):
    mcrelay.export(made_up(stall_limit=None), "fixed.mat")
    scenario = loadmat("fixed.mat", simplify_cells=True)["scenario"]
    assert np.isnan(scenario[name]) and scenario["stall_limit"] == np.inf
    mcrelay.export([made_up(**{name: value}) for value in (10, None)], "axis.mat")
    np.testing.assert_array_equal(loadmat("axis.mat")[name], [[10], [np.nan]])


def test_mat_keeps_axes_that_are_not_numbers_as_cells():
    gains = [(1, 2, 3), 5]
    results = [made_up(relaying=mode, gain_re_db=gain) for mode in ("af", "df") for gain in gains]
    mcrelay.export(results, "a.mat")
    mat = loadmat("a.mat", simplify_cells=True)
    assert list(mat["relaying"]) == ["af", "df"]
    assert list(mat["gain_re_db"][0]) == [1, 2, 3]
    with pytest.raises(InputError, match="share a policy and a point"):
        mcrelay.export([made_up(), made_up()], "b.mat")
    assert [path.name for path in Path().iterdir()] == ["a.mat"]


def test_dataframe(study):
    frame = study.to_pandas()
    assert len(frame.groupby(["policy", "stall_limit"])) == 4
    assert frame["waste"].tolist() == [result.waste.value for result in study]


def test_notebook_table_escapes_text_and_needs_no_pandas(monkeypatch, study):
    monkeypatch.setitem(sys.modules, "pandas", None)
    page = made_up("<b>")._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert "0.125 to 0.5" in page and "stall limit 100" in page
    assert study._repr_html_().count("<tr") == 1 + len(study)
    with pytest.raises(InputError, match=r"needs pandas.*\[plot\]"):
        study.to_pandas()


def test_nothing_is_replaced_unasked(cli, study):
    Path("old.csv").write_text("mine")
    Path("input.mat").write_bytes(study.file.read_bytes())
    for words, cause in [
        (f"{study.file} old.csv", "--overwrite"),
        (f"{study.file} a.xlsx", ".csv or .mat"),
        ("input.mat input.mat --overwrite", "is an input"),
        ("absent.h5 a.csv", "cannot read"),
    ]:
        status, _, message = cli(f"export {words}")
        assert status == 2 and cause in message
    assert Path("old.csv").read_text() == "mine"
    assert cli(f"export {study.file} old.csv --overwrite")[0] == 0
    assert len(rows_of("old.csv")) == len(study)


def test_the_output_may_be_a_flag(cli, study):
    assert cli(f"export {study.file} --out b.csv")[0] == 0 and len(rows_of("b.csv")) == len(study)
    assert [cli(f"export {study.file} {words}")[0] for words in ("", "c.csv --out d.csv")] == [2, 2]


def test_an_impossible_point_has_no_method():
    result = dataclasses.replace(made_up(), metrics=dict.fromkeys(METRICS), stop="impossible")
    mcrelay.export(result, "a.csv")
    mcrelay.export(result, "a.mat")
    assert rows_of("a.csv")[0]["method"] == "" and not loadmat("a.mat")["method"].item().size
    assert "monte-carlo" not in result._repr_html_()


def test_details_and_relay_use_appear_when_they_were_measured(study):
    assert not study.to_pandas().filter(regex="delay_p|relay_use").size
    detailed = mcrelay.sweep(Scenario(), "max-link", {"relays": [1, 2]}, slots=1e5, details=True)
    one, two = detailed
    frame = detailed.to_pandas()
    assert frame["delay_p90_high"].tolist() == [one.delay_p90.high, two.delay_p90.high]
    np.testing.assert_array_equal(frame["relay_use_forward_1"], [np.nan, two.relay_use[3]])
    mcrelay.export(detailed, "a.csv")
    assert list(rows_of("a.csv")[0]) == list(frame)
    mcrelay.export(detailed, "a.mat")
    mat = loadmat("a.mat")
    assert mat["secure_throughput"][1, 0] == two.secure_throughput.value
    forward = [[one.relay_use[1], np.nan], two.relay_use[2:]]
    np.testing.assert_array_equal(mat["relay_use_forward"][:, 0], forward)
    assert all(word in detailed._repr_html_() for word in ("delay_p99", f"{two.relay_use[3]:.4f}"))


def test_a_rules_label_and_parameters_whatever_their_names():
    rule = Rule("mine", LINK, parameters={"weight": 2.0, "cop": 3.0, "γ": 4.0})
    labels = ["my_rules.py:mine", "usable:max-link"]
    results = [dataclasses.replace(made_up(labels[0]), rule=rule), made_up(labels[1])]
    mcrelay.export(results, "a.csv")
    cells = [[row[n] for n in ("policy", "weight", "param_cop", "cop")] for row in rows_of("a.csv")]
    assert cells == [[labels[0], "2.0", "3.0", "0.25"], [labels[1], "", "", "0.25"]]
    mcrelay.export(results, "a.mat")
    mat = loadmat("a.mat", simplify_cells=True)
    assert list(mat["policies"]) == labels
    assert list(mat["parameters"]) == ["weight", "param_cop", "u3b3"]
    np.testing.assert_array_equal(mat["parameters"]["weight"], [2, np.nan])
    assert "weight=2, cop=3" in results[0]._repr_html_()


def test_xarray_is_labelled_by_policy_and_axes(study):
    data = study.to_xarray()
    assert dict(data["cop"].sizes) == {"policy": 2, "snr_db": 3, "stall_limit": 2}
    np.testing.assert_array_equal(data["cop_high"], study.array("cop", part="high"))
    point = data.sel(policy="max-ratio", snr_db=20, stall_limit="none")
    assert point["waste"] == study.at("max-ratio", snr_db=20, stall_limit=None).waste.value
    assert (point["method"], data["delay"].attrs["units"]) == ("monte-carlo", "slots")
    assert data.attrs["relays"] == 3 and "snr_db" not in data.attrs
    data.to_netcdf("study.nc", engine="scipy")
    one = made_up().to_xarray()
    assert one["cop"].values.tolist() == [0.25] and np.isnan(one["sop"]).all()


def test_in_xarray_a_follower_is_a_coordinate_along_its_leader():
    results = [made_up(relays=2, buffer=6), made_up(relays=3, buffer=4)]
    data = to_dataset(results, {"relays": (2, 3)}, {"relays": {"buffer": (6, 4)}})
    assert data["cop"].dims == ("policy", "relays") and data["buffer"].dims == ("relays",)
    assert data["buffer"].sel(relays=3) == 4 and "buffer" not in data.attrs
