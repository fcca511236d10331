"""Theory beside simulation, several metrics, trade-offs, heat maps, delays and tied settings."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from drawing import caption, curves, marks, plot, result
from matplotlib.figure import Figure

from mcrelay import Estimate, InputError

UNSEEN = Estimate(0.0, 0.0, 1e-4)


def swept(policies="ab", method="monte-carlo", **fixed):
    return [
        result(policy, method, snr_db=x, cop=0.1 / x, sop=0.01 * x, delay=5 + x, **fixed)
        for policy in policies
        for x in (1, 2, 3)
    ]


def is_bare_line(line):
    return line.get_marker() == "none" and line.get_linestyle() != "None"


def is_bare_markers(line):
    return line.get_marker() != "none" and line.get_linestyle() == "None"


def test_exact_results_are_lines_through_the_simulated_markers():
    lines = curves(plot(swept(method="exact"), swept()))
    for policy in "ab":
        theory, simulation = lines[f"{policy}, exact"], lines[f"{policy}, simulated"]
        assert is_bare_line(theory) and is_bare_markers(simulation)
        assert theory.get_color() == simulation.get_color()
    assert lines["a, exact"].get_color() != lines["b, exact"].get_color()


def test_one_policys_pairs_each_have_a_colour():
    both = [swept("a", m, relays=2) + swept("a", m, relays=3) for m in ("exact", "rare")]
    colours = [line.get_color() for line in curves(plot(*both)).values()]
    assert colours[:2] == colours[2:] and colours[0] != colours[1]


def test_a_users_curve_is_theory_for_the_policy_that_it_names():
    Path("mine.csv").write_text("snr_db,dql_paper theory,bound\n1,0.1,0.2\n3,0.03,0.1\n")
    ax = plot(swept(["dql", "dql-paper"]), "mine.csv")
    dql, paper, theory, bound = curves(ax).values()
    assert is_bare_line(theory) and is_bare_markers(paper)
    assert theory.get_color() == paper.get_color()
    assert len({line.get_color() for line in (dql, paper, bound)}) == 3
    assert not is_bare_markers(dql) and not is_bare_line(bound)
    assert "Bare lines are theory" in caption(ax) and "exact" not in caption(ax)
    alone, own = curves(plot(swept("a"), ([1, 3], [0.1, 0.03]), labels=["a", "Theory"])).values()
    assert is_bare_markers(alone) and own.get_color() == alone.get_color()


def test_mixed_methods_are_one_curve():
    methods = ["monte-carlo", "rare", "exact"]
    ax = plot([result("a", method, snr_db=x, cop=0.1) for x, method in enumerate(methods)])
    (line,) = curves(ax).values()
    assert list(line.get_xdata()) == [0, 1, 2] and line.get_linestyle() != "None"


def test_probabilities_share_axes_and_dashes_tell_them_apart():
    ax = plot(swept(), y=["cop", "sop"])
    lines = curves(ax)
    assert list(lines) == ["a, COP", "a, SOP", "b, COP", "b, SOP"]
    assert list(lines["b, SOP"].get_ydata()) == [0.01, 0.02, 0.03]
    assert [line.get_linestyle() for line in lines.values()] == ["-", "--", "-", "--"]
    assert lines["a, COP"].get_color() == lines["a, SOP"].get_color()
    assert (ax.get_ylabel(), len(ax.figure.axes)) == ("Probability", 1)


def test_each_unit_has_a_panel():
    Path("mine.csv").write_text("snr_db,delay\n1,6\n3,8\n")
    upper, lower = plot(swept(), "mine.csv", y=["cop", "delay"], style="column").figure.axes
    assert (upper.get_yscale(), lower.get_yscale()) == ("log", "linear")
    assert (list(curves(upper)), list(curves(lower))) == (["a", "b"], ["a", "b", "mine"])
    assert (upper.get_xlabel(), lower.get_xlabel()) == ("", "SNR (dB)")
    assert caption(upper).count("95%") == 1
    assert plot(swept(), y=["cop", "delay"]).figure.axes[1].get_legend() is None


def test_a_vanishing_probability_does_not_flatten_the_rest():
    results = [result("a", "exact", snr_db=x, cop=c) for x, c in enumerate([0.5, 1e-9, 1e-200])]
    ax = plot(results)
    assert 1e-21 < ax.get_ylim()[0] < ax.get_ylim()[1] < 10 and "below the axis" in caption(ax)
    assert "below the axis" not in caption(plot(results, ylim=(1e-201, 1)))


def test_one_metric_against_another_follows_the_setting():
    wastes = {3: 0.01, 1: 0.1, 2: 0.001, 4: UNSEEN, 5: None, 6: Estimate(0.0, 0.0, 0.0)}
    results = [result(buffer=size, waste=waste, delay=size) for size, waste in wastes.items()]
    ax = plot(results, x="waste", y="delay")
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Waste (share of slots)", "log")
    places = curves(ax)["rule"].get_xydata()
    assert places[np.isfinite(places).all(axis=1)].tolist() == [[0.1, 1], [0.001, 2], [0.01, 3]]
    assert marks(ax, "left-bound") == [[1e-4, 4]] and [0.125, 1] in marks(ax, "intervals")
    assert [text.get_text() for text in ax.texts[:2]] == ["L = 1", "L = 4"]
    assert all(words in caption(ax) for words in ("No value at 1 point", "off the log axis: 1"))


def test_along_picks_the_setting_and_a_run_has_a_point_a_policy():
    results = swept("a", relays=2) + swept("a", relays=3)
    assert list(curves(plot(results, x="cop", y="delay"))) == ["a, K = 2", "a, K = 3"]
    assert len(curves(plot(results, x="cop", y="delay", along="relays"))) == 3
    lines = curves(plot(swept()[::3], x="cop", y="delay"))
    assert {n: e.get_xydata().tolist() for n, e in lines.items()} == dict.fromkeys("ab", [[0.1, 6]])


def test_a_heat_map_has_a_panel_a_policy_and_one_scale():
    results = (
        swept(relays=4) + swept("a", relays=2)[:2] + [result("a", snr_db=3, relays=2, cop=UNSEEN)]
    )
    first, second, bar = plot(results, kind="heatmap").figure.axes
    (mesh,), (other,) = first.collections, second.collections
    np.testing.assert_allclose(mesh.get_array(), [[0.1, 0.05, 1e-4], [0.1, 0.05, 0.1 / 3]])
    assert other.get_array().mask.tolist() == [[True] * 3, [False] * 3] and other.norm is mesh.norm
    assert marks(first, "bounds") == [[2, 0]]
    assert [label.get_text() for label in first.get_yticklabels()] == ["2", "4"]
    assert (second.get_title(), bar.get_yscale()) == ("b", "log")
    assert "upper bound" in caption(first) and "no value" in caption(first)
    turned = plot(results, kind="heatmap", x="relays", z="delay", policies="b", y="snr-db")
    assert turned.collections[0].get_array().tolist() == [[6], [7], [8]]


@pytest.mark.parametrize(
    ("form", "heights", "scale"),
    [
        (None, [0.5, 0.125, 0], "log"),
        ("cdf", [0.5, 0.875, 1], "linear"),
        ("pmf", [0.5, 0.375, 0.125 / 4], "linear"),  # at 1024 slots, a bin holds four delays
    ],
)
def test_the_distribution_of_delays(form, heights, scale):
    shares = np.array([[1, 3, 1024], [0.5, 0.375, 0.125]])
    results = [dataclasses.replace(result("a"), delay_distribution=shares), result("b")]
    ax = plot(results, kind="delays", y=form)
    assert curves(ax)["a"].get_xydata().T.tolist() == [[1, 3, 1024], heights]
    assert ax.get_yscale() == scale and "No distribution for 1 of the 2" in caption(ax)


def test_a_setting_that_follows_x_does_not_split_curves():
    buffers = dict(zip(range(2, 11), [6, 4, 3, 2, 2, 2, 1, 1, 1], strict=True))
    runs = [
        result(p, relays=k, buffer=size, cop=1 / k) for k, size in buffers.items() for p in "abc"
    ]
    ax = plot(*runs)
    assert {name: len(line.get_xdata()) for name, line in curves(ax).items()} == dict.fromkeys(
        "abc", 9
    )
    assert "Buffer moves with relays: 6, 4, 3, 2, 2, 2, 1, 1, 1." in caption(ax)


def test_a_setting_that_tells_curves_apart_still_does():
    sizes = {20: [6, 4, 3], 30: [3, 2, 1]}
    runs = [
        result(snr_db=snr, relays=k, buffer=size, cop=0.1)
        for snr in sizes
        for k, size in enumerate(sizes[snr], 2)
    ]
    assert list(curves(plot(*runs, x="relays"))) == ["rule, SNR 20 dB", "rule, SNR 30 dB"]
    ax = plot(swept("a", buffer=2)[:2], swept("a", buffer=5)[2:])
    assert list(curves(ax)) == ["a, L = 2", "a, L = 5"] and "moves" not in caption(ax)


def test_labelled_scenarios_go_by_their_labels():
    scenarios = {"few, deep": {"relays": 2, "buffer": 6}, "many": {"relays": 6, "buffer": 2}}
    results = [
        result(point={"label": label, **own, "snr_db": x}, snr_db=x, cop=0.1, **own)
        for label, own in scenarios.items()
        for x in (1, 2)
    ]
    assert list(curves(plot(results))) == ["rule, few, deep", "rule, many"]
    assert list(curves(plot(results, where={"label": "few, deep"}))) == ["rule"]
    ax = plot(results, where={"snr_db": 1})
    assert [label.get_text() for label in ax.get_xticklabels()] == list(scenarios)
    assert list(curves(ax)) == ["rule"]
    assert plot(results, kind="heatmap").get_ylabel() == "Scenario"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"z": "cop"}, "a plot of metrics takes no --z"),
        ({"replica": 0}, "takes no --replica"),
        ({"along": "snr_db"}, "one metric against another"),
        ({"x": "cop"}, "say with --y"),
        ({"x": "waste", "y": "delay"}, "no result has a value of waste"),
        ({"x": "cop", "y": "delay", "along": "nothing"}, "along='nothing': must be one of"),
        ({"y": ["cop", "delay"], "ylim": (1, 2)}, "a panel each"),
        ({"y": ["cop", "delay"], "ax": Figure().subplots(2)[0]}, "a figure of its own"),
        ({"y": ["cop", "reward"]}, "takes one --y"),
        ({"kind": "heatmap"}, "two settings that vary"),
        ({"kind": "heatmap", "y": "cop"}, "--z is its metric"),
        ({"kind": "heatmap", "x": "relays", "y": "buffer"}, "pick one snr-db with --where"),
        ({"kind": "heatmap", "xlim": (1, 2)}, "a heat map takes no --xlim"),
        ({"kind": "delays"}, "simulate with --details"),
        ({"kind": "delays", "x": "relays"}, "takes no --x"),
        ({"kind": "delays", "y": "cop"}, "one of tail, cdf, pmf"),
        ({"kind": "policy", "log": False}, "takes no --log"),
    ],
)
def test_what_a_kind_of_plot_cannot_do_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        plot(swept(), **options)


def test_a_users_curve_must_say_which_of_several_metrics_it_is():
    with pytest.raises(InputError, match="columns headed cop or sop"):
        plot(swept(), ([1, 2], [0.1, 0.2]), y=["cop", "sop"])
    with pytest.raises(InputError, match="draws runs and sweeps"):
        plot(swept(), ([1, 2], [0.1, 0.2]), kind="heatmap")
