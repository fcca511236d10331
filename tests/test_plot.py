"""What figures show, read back from their Axes."""

import dataclasses
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from drawing import caption, curves, marks, plot, result
from known import changed
from matplotlib import pyplot

import mcrelay
from mcrelay import Estimate, InputError, Scenario
from mcrelay.figures import fills
from mcrelay.figures.saving import save
from mcrelay.storage.spreadsheet import read_sheet

SEEN, UNSEEN = Estimate(0.01, 0.005, 0.02), Estimate(0.0, 0.0, 1e-4)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    vary = {"stall_limit": [10, 20], "snr_db": [22, 16, 19]}
    out = tmp_path_factory.mktemp("plot") / "study.h5"
    return mcrelay.sweep(Scenario(), ["max-link", "max-ratio"], vary=vary, slots=20_000, out=out)


def made_up(cop=SEEN, policy="rule", method="monte-carlo", **scenario):
    return result(policy, method, cop=cop, **scenario)


def test_a_sweep_is_drawn_along_its_longest_axis(study):
    ax = plot(study.file)
    assert (ax.get_xlabel(), ax.get_yscale()) == ("SNR (dB)", "log")
    lines = curves(ax)
    markers, dashes = zip(*[(x.get_marker(), x._dash_pattern) for x in lines.values()], strict=True)
    assert markers[0] == markers[1] != markers[2] == markers[3]
    assert dashes[0] == dashes[2] != dashes[1] == dashes[3]
    expected = [
        [x, study.at("max-ratio", snr_db=x, stall_limit=20).cop.value] for x in (16, 19, 22)
    ]
    assert lines["max-ratio, stall limit 20"].get_xydata().tolist() == expected
    assert "stall limit 10 or 20" in caption(ax)


def test_choosing_among_results(study):
    ax = plot(study, y="Delay", where={"stall-limit": "20"}, policies="Max_Link")
    assert list(curves(ax)) == ["max-link"] and ax.get_yscale() == "linear"
    assert "stall limit 20." in caption(ax)


def test_gaps_bounds_and_doubts():
    results = [made_up(cop, snr_db=x) for x, cop in enumerate([SEEN, None, SEEN, UNSEEN])]
    results[2] = dataclasses.replace(results[2], settled=False)
    ax = plot(results)
    np.testing.assert_array_equal(curves(ax)["rule"].get_ydata(), [0.01, np.nan, 0.01, np.nan])
    assert marks(ax, "intervals")[:2] == [[0, 0.005], [0, 0.02]]
    assert marks(ax, "upper-bound") == [[3, 1e-4]] and ax.get_ylim()[0] < 1e-4
    assert marks(ax, "doubtful") == [[2, 0.01]]
    assert "No value at 1 point." in caption(ax)


def test_exact_values_are_lines_and_their_zeros_are_noted():
    cops = [SEEN, SEEN, Estimate(0.0, 0.0, 0.0)]
    exact = [made_up(cop, method="exact", snr_db=x, relaying="df") for x, cop in enumerate(cops)]
    ax = plot(exact, [made_up(snr_db=x, relaying="df") for x in range(3)])
    assert [line.get_marker() for line in curves(ax).values()] == ["none", "s"]
    assert list(curves(ax)) == ["rule, exact", "rule, simulated"]
    assert "off the log axis: 1 point of rule" in caption(ax) and "stall" not in caption(ax)


def test_runs_join_along_the_field_that_differs_and_one_run_compares_policies():
    assert list(curves(plot(made_up(relays=4), made_up(relays=2)))["rule"].get_xdata()) == [2, 4]
    ax = plot(made_up(policy="a"), made_up(policy="b"))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "values", "ticks"),
    [
        ("stall_limit", [None, 100, 10], ["10", "100", "none"]),
        ("relaying", ["af", "df"], ["af", "df"]),
        ("gain_re_db", [(1, 2, 3), 5], ["5", "1/2/3"]),
    ],
)
def test_categories(name, values, ticks):
    ax = plot([made_up(**{name: value}) for value in values])
    assert [label.get_text() for label in ax.get_xticklabels()] == ticks


def test_the_default_metric_has_something_to_show():
    assert "Secrecy" in plot(changed(made_up(UNSEEN), sop=SEEN)).get_ylabel()


def test_labels_by_curve_by_source_or_by_name(study):
    def labelled(labels):
        own = ([16, 22], [0.1, 0.01])
        return list(curves(plot(study, own, where={"stall_limit": 10}, labels=labels)))

    assert labelled(["a", "b", "c"]) == ["a", "b", "c"]
    assert labelled(["ours", "theirs"]) == ["ours, max-link", "ours, max-ratio", "theirs"]
    assert labelled({"max-link": "ML"}) == ["ML", "max-ratio", "own curve"]


def test_users_text_is_shown_as_typed():
    names = ["$x_1$", "_a", r"$\oops$", "=cmd()"]
    ax = plot([made_up(policy=name, snr_db=x) for name in names for x in (1, 2)], title="$^$")
    with pyplot.rc_context({"svg.fonttype": "none"}):
        save(ax.figure, "a.svg", False)
    picture = Path("a.svg").read_text("utf-8")
    assert all(f"{name}</text>" in picture for name in [*names, "$^$"])


@pytest.mark.filterwarnings("error")  # as for a glyph that the font lacks
@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\x1b[0m", r"a\x1b[0m"),
        ("a\0\tb", r"a\x00\tb"),
        ("a\udce9\uffff", r"a\udce9\uffff"),
        ("<a>--&", "<a>--&"),
    ],
)
def test_any_name_gives_a_sound_picture(name, shown):
    zero = made_up(Estimate(0.0, 0.0, 0.0), name + "!")
    ax = plot([made_up(policy=name), zero], labels=name, title=name)
    for kind in ("png", "pdf", "svg"):
        save(ax.figure, f"a.{kind}")
    ElementTree.parse("a.svg")
    with pyplot.rc_context({"svg.fonttype": "none"}):
        save(ax.figure, "text.svg")
    texts = [each.text for each in ElementTree.parse("text.svg").findall(".//{*}text")]
    assert texts.count(shown) == 3  # the tick, the legend and the title


def test_a_second_plot_leaves_the_axes_labels_as_they_are():
    ax = plot(([1, 2], [0.1, 0.2]))
    ax.set_xlabel(r"$\gamma$")
    assert plot(([1, 2], [0.3, 0.4]), ax=ax).get_xlabel() == r"$\gamma$"


def test_a_second_plot_adds_to_the_axes():
    pyplot.switch_backend("agg")
    pyplot.close("all")  # those of other tests
    ax = mcrelay.plot([made_up(snr_db=x) for x in (1, 2)])
    assert mcrelay.plot(([1, 2], [0.1, 0.2]), labels="mine", ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["rule", "mine"]
    assert ax.get_xlabel() == "SNR (dB)" and "stall limit 100" in caption(ax)
    assert curves(ax)["rule"].get_marker() != curves(ax)["mine"].get_marker()
    pyplot.close(ax.figure)
    with pytest.raises(InputError, match="x="):
        mcrelay.plot(made_up(), x="nothing")
    assert not pyplot.get_fignums()


def test_a_users_curve_keeps_the_scale_that_it_finds(study):
    own = ([16, 22], [0.1, 0.4])
    assert plot(own, ax=plot(study, y="throughput")).get_yscale() == "linear"
    assert [plot(each).get_yscale() for each in (own, ([1, 2], [-3, 5]))] == ["log", "linear"]


@pytest.mark.parametrize(
    "text",
    [
        "snr_db,cop\n20,0.5\n25,0.001\n",
        "\ufeffMy results, 2024\r\n\r\nSNR (dB);COP;\r\n20;0,5;\r\n;;\r\n25;1,0E-03;\r\n",
        'cop,sop,snr_db\n"0,5",1,20\n"0,001",1,25\n',
        "20\t0.5\n25\t1e-3",
        "# snr_db cop\n 20  0.5\n 25  0.001\n",
        "20 0,5\n25 0,001\n",
        "x,y,remark\n(dB),,\n20,0.5,checked\n25,0.001,\n",
    ],
)
def test_a_users_curve_as_people_save_it(text):
    Path("mine.csv").write_bytes(text.encode())
    ax = plot([made_up(snr_db=x) for x in (20, 25)], "mine.csv")
    assert curves(ax)["mine"].get_xydata().tolist() == [[20, 0.5], [25, 0.001]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x,y\n20,0,5\n", "line 2: 3 cells"),
        (b"x;y\n20;1,234\n", "line 2: 1,234 is ambiguous"),
        (b"x;y\n0,5;1.234\n", "line 2: 1.234 is ambiguous"),
        (b"x,y\n2O,0.5\n25,0.1\n30,0.1\n", "line 2: '2O'"),
        (b"x,y\n20,0.5\nTotal,0.5\n", "line 3: 'Total'"),
        (b"relays,cop\n2,0.5\n", "has relays, but the plot shows snr_db"),
        ("x,y\n1,2".encode("utf-16"), "save it as CSV UTF-8"),
        (b"", "no rows of numbers"),
    ],
)
def test_a_doubtful_table_is_refused(content, cause):
    Path("mine.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        plot("mine.csv", x="snr-db")


def test_an_exported_table_plots_as_its_results_do():
    results = [made_up(policy=name, snr_db=x) for name in "ab" for x in (1, 2)]
    results = [dataclasses.replace(each, notes=("one; two", "a | b")) for each in results]
    mcrelay.export(results, "all.csv")
    assert len(read_sheet("all.csv").rows) == 4
    ax = plot("all.csv")
    assert curves(ax)["b (all)"].get_xydata().tolist() == [[1, 0.01], [2, 0.01]]
    assert [2, 0.02] in marks(ax, "intervals")


def test_learning_curves_from_a_policy_file_or_a_result():
    policy = mcrelay.train(Scenario(relays=1), "tql", episodes=400)
    policy.save("tql.h5")
    for source in ("tql.h5", dataclasses.replace(made_up(), trained=policy)):
        (line,) = curves(plot(source, y="reward")).values()
        means = policy.curve["reward"].reshape(200, 2).mean(axis=1)
        np.testing.assert_allclose(line.get_ydata(), means, atol=1e-6)
    with pytest.raises(InputError, match="is a policy"):
        plot(policy, y="cop")


@pytest.mark.parametrize("learner", ["dql", "dql-paper", "tql"])
def test_the_default_curve_shows_the_greedy_policy(learner):
    scenario = Scenario(relaying="df", snr_db=15)
    policy = mcrelay.train(scenario, learner, episodes=2000)
    (line,) = curves(plot(policy)).values()
    exact = mcrelay.simulate(scenario, policy, slots=1e6).waste.value
    assert line.get_xdata()[-1] == 2000
    assert abs(line.get_ydata()[-1] - exact) <= 8 * np.sqrt(exact / 2**16)  # twice a binomial's 4


def test_a_learner_that_learns_nothing_has_a_flat_curve():
    policy = mcrelay.train(Scenario(), "dql", episodes=1000, learning_rate=1e-9)
    (line,) = curves(plot(policy)).values()
    assert np.ptp(line.get_ydata()) < 1e-3 < 0.1 < np.ptp(policy.curve["reward"])


def test_fills_follow_one_replica_in_small_blocks(monkeypatch):
    run = mcrelay.run(
        Scenario(), ["max-link", "max-ratio"], slots=4000, replicas=2, trace=True, out="t.h5"
    )
    with h5py.File("t.h5") as file:
        stored = file["results/1/trace/fills"][1::2]
    monkeypatch.setattr(fills, "_BLOCK_VALUES", 3 * 37)
    total = curves(plot("t.h5", y="fills", replica=1))["max-ratio"]
    np.testing.assert_allclose(total.get_ydata(), stored.sum(axis=1).reshape(200, 10).mean(axis=1))
    each = curves(plot(run, y="fills", replica=1, policies="max-ratio", xlim=(50, 99)))
    np.testing.assert_array_equal(each["max-ratio, relay 2"].get_ydata(), stored[50:100, 2])


def test_command_writes_each_format_and_replaces_nothing_unasked(cli, study):
    command = f"plot {study.file} --where stall-limit 10 --label a b --no-log --out"
    for name, start in (("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")):
        assert cli(f"{command} {name}")[0] == 0
        assert Path(name).read_bytes().startswith(start)
    pdf = Path("a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    Path("a.pdf").write_text("mine")
    assert cli(f"{command} a.pdf")[0] == 2 and Path("a.pdf").read_text() == "mine"
    assert cli(f"{command} a.pdf --overwrite")[0] == 0 and Path("a.pdf").read_bytes() == pdf


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "needs --out"),
        ("--out a.jpg", ".png, .pdf or .svg"),
        ("a.png --out a.png --overwrite", "is an input"),
        ("absent.csv --out a.png", "cannot read absent.csv"),
        ("--out a.png --x snr", "--x snr: must be one of"),
        ("--out a.png --y outage", "--y outage: must be one of"),
        ("--out a.png --where snr-db 17", "the values there are 22, 16, 19"),
        ("--out a.png --policy dql", "must be one of max-link, max-ratio"),
        ("--out a.png --label a b c", "one for each file (1) or each curve (4"),
        ("--out a.png --ylim 0 1", "above 0 on a log axis"),
        ("--out a.png --where snr-db 16:22:3", "write 16:3:22"),
        ("--out a.png --y delay_p90", "only with --details"),
        ("--out a.png --y reward", "no learning curve"),
        ("--out a.png --y fills", "--trace"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(cli, study, words, cause):
    status, _, message = cli(f"plot {study.file} {words}")
    assert (status, message.count("\n")) == (2, 1) and cause in message
    assert not list(Path().iterdir())


def test_help_needs_no_heavy_library():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'pandas', 'scipy', 'numba']));"
        "from mcrelay.cli.main import execute; execute(['plot', '--help'])"
    )
    assert b"--where" in subprocess.check_output([sys.executable, "-c", code])


def test_where_takes_ranges():
    ax = plot([made_up(snr_db=x) for x in range(-10, 30, 5)], where={"snr-db": ["-10:10:20"]})
    assert list(curves(ax)["rule"].get_xdata()) == [-10, 0, 10, 20]


def test_a_probability_above_one_is_refused(study):
    Path("rows.csv").write_text("20,25\n0.1,0.01\n")
    with pytest.raises(InputError, match=r"rows\.csv has 25, but cop is at most 1.*in a row"):
        plot(study, "rows.csv")
    with pytest.raises(InputError, match="at most 1"):
        plot(study, ([0.1, 0.01], [20, 25]))
    plot(study, ([20, 25], [3, 4]), y="delay")


def test_tables_of_results_point_back_to_the_results(study):
    mcrelay.export(study, "grid.csv")
    for options in ({}, {"x": "snr-db"}, {"where": {"stall_limit": 10}}):
        with pytest.raises(InputError, match=r"plot .* \.h5 file"):
            plot("grid.csv", **options)
    with pytest.raises(InputError, match="DataFrame: give the results"):
        plot(study.to_pandas())


def test_a_curve_with_nothing_to_show_is_not_in_the_legend():
    cops = {"missing": None, "zero": Estimate(0.0, 0.0, 0.0), "bound": UNSEEN}
    ax = plot([made_up(cop, name, snr_db=x) for name, cop in cops.items() for x in (1, 2)])
    assert list(curves(ax)) == ["bound"]
    plot([made_up(snr_db=x) for x in (1, 2)], ax=ax)
    assert [line.get_marker() for line in curves(ax).values()] == ["^", "D"]


def test_learning_curves_have_their_own_colours_and_a_legend_aside():
    policy = mcrelay.train(Scenario(relays=1), "tql", episodes=5)
    ax = plot(
        policy, dataclasses.replace(policy, seed=1), dataclasses.replace(made_up(), trained=policy)
    )
    assert len({line.get_color() for line in curves(ax).values()}) == 3
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().x0 > ax.get_window_extent().x1


@pytest.mark.parametrize(
    ("y", "title", "scale"),
    [
        ("sop_per_transmission", "Secrecy outages per transmission", "log"),
        ("secure_throughput", "Secure throughput (packets per slot)", "linear"),
        ("delay_p99", "99th percentile of delay (slots)", "linear"),
    ],
)
def test_details(y, title, scale):
    labels = ["my_rules.py:name", "usable:max-link"]
    results = [made_up(policy=label, snr_db=x) for label in labels for x in (1, 2)]
    ax = plot([changed(r, **{y: SEEN}) for r in results], y=y, policies=labels)
    assert (ax.get_ylabel(), ax.get_yscale(), list(curves(ax))) == (title, scale, labels)


def test_a_caption_states_only_settings_that_have_an_effect():
    powers = {"source_snr_db": 10, "relay_snr_db": 20}
    run = made_up(relaying="df", secrecy_test="capacity", eavesdropper_known=False, **powers)
    assert caption(plot(run)).startswith(
        "K = 3, L = 3, secrecy rate 0.1, df relaying, source SNR 10 dB, relay SNR 20 dB, "
        "eavesdropper's channel unknown, secrecy by capacity difference."
    )
