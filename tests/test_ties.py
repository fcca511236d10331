"""Sweeps along settings that move together, and over labelled scenarios."""

from pathlib import Path

import pytest
from scipy.io import loadmat

import mcrelay
from mcrelay import InputError, Scenario

DF = Scenario(relaying="df", snr_db=15)
SIZES = [(2, 6), (3, 4), (4, 3)]


def waste(**changes):
    return mcrelay.solve(Scenario(**DF.as_dict() | changes), "max-link").waste


def test_settings_that_move_together_make_one_axis():
    vary = {("relays", "buffer"): SIZES, "snr_db": [10, 15]}
    study = mcrelay.sweep(DF, "max-link", vary, exact=True, out="tied.h5")
    for each in (study, mcrelay.load("tied.h5")):
        assert (each.shape, each.tied) == ((1, 3, 2), {"relays": {"buffer": (6, 4, 3)}})
        assert each.at(**each[3].point) is each[3] is each.at(buffer=4, snr_db=15)
        assert each.at(relays=4, snr_db=10).point == {"relays": 4, "buffer": 3, "snr_db": 10}
        assert [each.at(relays=k, snr_db=15).waste for k, _ in SIZES] == [
            waste(relays=k, buffer=size) for k, size in SIZES
        ]
    mcrelay.export(study, "tied.mat")
    arrays = loadmat("tied.mat", squeeze_me=True)
    assert arrays["waste"].shape == (3, 2) and arrays["buffer"].tolist() == [6, 4, 3]


def test_points_get_labels_if_every_setting_repeats():
    vary = {("relays", "buffer"): [(2, 2), (2, 4), (3, 4)]}
    study = mcrelay.sweep(DF, "max-link", vary, exact=True)
    assert study.at(label="relays=2 buffer=4").waste == waste(relays=2, buffer=4)


@pytest.mark.parametrize("labels", [("near", "far away"), ("none", "1")])
def test_labelled_scenarios_keep_their_labels_and_settings(labels):
    unequal = {"relays": 2, "gain_sr_db": (30.0, 26.0)}
    scenarios = dict(zip(labels, [DF, Scenario(**DF.as_dict() | unequal)], strict=True))
    for given in (scenarios, list(scenarios.items())):
        mcrelay.sweep(given, "max-link", exact=True, out="cases.h5", overwrite=True)
        study = mcrelay.load("cases.h5")
        assert study.axes == {"label": labels}
        assert [each.scenario for each in study] == list(scenarios.values())
        assert study.at(label=labels[1]).waste == waste(**unequal)
    assert (
        len(mcrelay.sweep(list(scenarios.values()), "max-link", {"rate": [6, 7]}, exact=True)) == 4
    )


def test_the_flags_and_a_study_file_give_the_same_grid(cli):
    Path("study.toml").write_text(
        'together = ["relays", "buffer"]\n[case.near]\nsnr_db = 20\n[case.far]\nrate = 6\n'
        '[vary]\nrelays = "2:4"\nbuffer = [6, 4, 3]\n'
    )
    common = "sweep --exact --relaying df --snr-db 15 --policy max-link --json"
    flags = "--vary relays 2:4 --vary buffer 6 4 3 --together relays buffer "
    flags += "--case near snr-db=20 --case far rate=6"
    typed, read = cli(f"{common} {flags} --out a.h5")[1], cli(f"{common} --config study.toml")[1]
    assert typed["results"] == read["results"]
    last = {"label": "far", "snr_db": 15, "rate": 6, "relays": 4, "buffer": 3}
    assert typed["results"][-1]["point"] == last
    assert cli(f"{common} {flags} --resume a.h5")[0] == 0
    assert "cannot change" in cli(f"{common} {flags} relaying=af --resume a.h5")[2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary relays 2 3 --vary buffer 1 2 3 --together relays buffer", "have 2 and 3"),
        ("--vary relays 2 3 --together relays buffer", "two or more of --vary"),
        ("--vary relays 2 2 --vary buffer 3 3 --together relays buffer", "same point twice"),
        ("--case a relays=2 --case a relays=3", "new label"),
        ("--case relays=2", "new label"),
        ("--case K=2 relays=2 --relays 4", "every case sets it"),
        ("--case a relays", "NAME=VALUE"),
        ("--case a relays=2 --vary relays 3 4", "given twice"),
        ("--case a realys=2", "--case a realys: only"),
        ("--case a realys=2", "did you mean relays"),
        ("--case a relays=0", "from 1 to 64"),
    ],
)
def test_bad_ties_are_refused_in_one_line(cli, flags, message):
    status, out, err = cli(f"sweep --policy max-link {flags}")
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


@pytest.mark.parametrize(
    ("scenario", "vary"),
    [(DF, {("relays", "buffer"): [2, 3]}), ([], None), ([DF, DF], None), ({"a": 3}, None)],
)
def test_bad_ties_from_python_name_their_cause(scenario, vary):
    with pytest.raises(InputError, match=r"each point needs|must be a Scenario|label of its own"):
        mcrelay.sweep(scenario, "max-link", vary)
