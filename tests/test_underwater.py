import dataclasses
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from test_schemes import assert_near

import mcrelay
from mcrelay.figures.style import new_axes
from mcrelay.underwater import Field, RoutingPolicy, loss_db, noise_db, route

LINE = [[0, 0, 0], [0, 300, 0], [0, 700, 0]]
QUICK = {"episodes": 30, "episode_steps": 64}


@pytest.mark.parametrize(
    ("khz", "losses", "noise"),
    [
        (10, [30.118703, 41.078065, 46.187030, 49.421914], 36.821921),
        (25, [30.610481, 43.536953, 51.104805, 56.798577], 29.366037),
    ],
)
def test_the_channel_is_ns3s(khz, losses, noise):
    assert loss_db(np.array([100, 500, 1000, 1500]), khz) == pytest.approx(losses, abs=1e-6)
    assert noise_db(khz) == pytest.approx(noise, abs=1e-6)
    assert noise_db([khz, khz], [1, 1], [0, 0]) == pytest.approx([noise] * 2, abs=1e-6)


def by_hand(metres, is_last):
    """One hop's chance of arrival, mean seconds if it arrives, mean joules and mean worth."""
    p = math.exp(-(10 ** ((10 - 119 + loss_db(metres, 25) + noise_db(25)) / 10)) * 4000)
    arrives = p * (1 - p) ** np.arange(4)
    seconds = 0.128 + metres / 1500 + np.arange(4) * (0.154 + metres / 750) + 0.026 * (not is_last)
    sent = ((1 - p * p) ** np.arange(4)).sum()
    joules = sent * (2 * 0.128 + p * (0.75 * 0.128 + 2 * 0.016) + p * p * 0.75 * 0.016)
    return arrives.sum(), arrives @ seconds / arrives.sum(), joules, arrives @ np.exp(-seconds / 10)


def test_two_lossy_hops_by_hand():
    result = route(Field(sources=1, duration=3e7), "greedy", positions=LINE)[0]
    first, last = by_hand(400, False), by_hand(300, True)
    assert_near(result.delivery, first[0] * last[0])
    assert_near(result.delay, first[1] + last[1])
    assert_near(result.energy, (first[2] + first[0] * last[2]) / (first[0] * last[0]))
    assert_near(result.objective, first[3] * last[3])
    assert (result.hops.value, result.packets) == (2, 500_000)


def test_the_optimum_is_the_best_of_all_paths():
    places = np.random.default_rng(3).random((8, 3)) * [300, 900, 100]
    places[[0, -1], 1] = 0, 900
    study = route(Field(sources=1, duration=60), "optimal", positions=places)

    def worth(path):
        lengths = np.linalg.norm(np.diff(places[list(path)], axis=0), axis=1)
        hops = [
            by_hand(d, end == 0)[3] * (d < 504) for d, end in zip(lengths, path[1:], strict=True)
        ]
        return math.prod(hops)

    paths = [(7, *via, 0) for n in range(7) for via in itertools.permutations(range(1, 7), n)]
    assert tuple(study[0].routes.path(7, 0)) == max(paths, key=worth)


def test_greedy_and_depth_stick_where_they_should():
    places = [[0, 0, 0], [0, 900, 90], [400, 950, 80], [450, 500, 70], [300, 150, 20]]
    field = Field(fading=False, duration=600, sources=2)
    greedy, depth, optimal = route(field, ["greedy", "depth", "optimal"], positions=places)
    assert [r.routes.path(1, 0) for r in (greedy, depth)] == [[1], [1, 2, 3, 4, 0]]
    assert greedy.delivery.value == 0.5 and "dead end" in greedy.notes[0]
    short = route(Field(fading=False, hop_limit=2, sources=1), "optimal", positions=places)[0]
    assert optimal.delivery.value == 1 and short.delay is None and "no bound" in short.notes[1]


@pytest.mark.parametrize("explore", ["epsilon", "geographic"])
def test_the_learners_find_the_way_round_the_void(explore):
    names = ["dql", "tql", "greedy", "optimal"]
    dql, tql, greedy, optimal = route(Field(), names, seed=77, explore=explore, episodes=3000)
    assert abs(dql.delivery.value - optimal.delivery.value) < 0.02
    assert dql.delay.value == pytest.approx(optimal.delay.value, rel=0.05)
    assert min(dql.delivery.low, tql.delivery.low) > greedy.delivery.high


def test_the_texts_reward_sees_its_counts_and_prefers_short_hops():
    places = [[0, 0, 0], [0, 450, 0], [0, 470, 0]]
    for result in route(Field(), ["dql", "tql"], positions=places, reward="acked", episodes=1500):
        assert result.routes.next_hops.shape == (5, 3)
        assert result.routes.path(1, 0) == [1, 2, 1] and result.delivery.value == 0
        assert "runs in a loop" in result.notes[0] and "will not help" in result.notes[1]


def test_a_study_is_stored_shown_drawn_exported_and_used_again(cli):
    words = "route --episodes 30 --episode-steps 64 --duration 6e4 --layout grid --nodes 40"
    status, printed, _ = cli(f"{words} --out r.h5 --json")
    assert status == 0 and cli("show r.h5 --json")[1] == printed
    assert printed["results"][-1]["delay"].keys() == {"value", "low", "high"}
    assert "delay (s)" in cli("show r.h5")[1]
    again = cli("route --duration 6e4 --layout grid --nodes 40 --policy r.h5 --json")[1]["results"]
    assert [r["delivery"] for r in again] == [r["delivery"] for r in printed["results"][:2]]
    assert "other positions" in cli("route --policy r.h5")[2]
    for y, lines in {"routes": 7, "reward": 2, "delivery": 5}.items():
        ax = mcrelay.plot("r.h5", y=y, ax=new_axes(with_pyplot=False))
        assert len(ax.get_legend().get_texts()) == lines
    assert cli("plot r.h5 --out r.png")[0] == cli("export r.h5 r.csv")[0] == 0
    assert Path("r.csv").read_text().startswith("policy,packets,delivery,delivery_low")


def test_a_result_depends_on_the_seed_and_not_on_the_other_policies():
    field = Field(duration=6e4)
    together, alone = route(field, **QUICK), route(field, "tql", **QUICK)
    assert together["tql"].as_dict() == alone[0].as_dict()
    assert not np.array_equal(
        route(field, "greedy", seed=1).layout.positions, alone.layout.positions
    )


@pytest.mark.parametrize(
    "text",
    [
        "x,y,depth,role\n0,700,5.5,source\n0,0,0,sink\n0,300,2,\n",
        "\ufeffMoorings\r\n\r\nID;Y (m);X (m);Z;Role\r\n"
        "a;700;0;-5,5;Source\r\n;;;;\r\nb;0;0;0;SINK\r\nc;300;0;-2;relay",
    ],
)
def test_positions_as_a_spreadsheet_saves_them(text):
    Path("nodes.csv").write_text(text, "utf-8")
    layout = route(Field(duration=60), "greedy", positions="nodes.csv").layout
    assert layout.positions.tolist() == [[0, 700, 5.5], [0, 0, 0], [0, 300, 2]]
    assert (layout.sink, layout.sources) == (1, (0,))


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("0,0,0\n5,5,5\n5,5,5", "", "line 2 at (5, 5, 5) and the node on line 3"),
        ("0,0,0\n0,900,0", "", "cut off from the sink, as a link reaches only 504 m"),
        ("x,y\n0,0\n1,9", "", "needs columns x, y and depth"),
        ("x,y,z\n0,0,-1\n9,9,9", "", "depths of one sign"),
        ("x,y,z,role\n0,0,0,relay\n9,9,9,source", "", "must have one sink"),
        ("x,y,z,role\n0,0,0,sink\n9,9,9,sauce", "", "line 3: a role is"),
        ("x,y,z,kind\n0,0,0,sink\n9,9,9,source", "", "column kind seems to hold"),
        ("id,x,y,z,role\na,0,0,0,sink\nb,9,9,9,\nTotal,9,9,90,", "", "line 4: 'Total' is not a"),
        ("x,y,z\n0,0,0\n9,,9", "", "column y, line 3: the cell is empty"),
        ("0,0,0\n9,9,9", "--nodes 9", "cannot go with given positions"),
        ("0,0,0\n9,9,9", "--sources 2", "must be at most 1"),
        ("", "--power-db 90", "is cut off from the sink"),
        ("", "--duration 1e12 --interval 1", "the limit is"),
        ("", "--timeout 5", "applies only to --engine ns3"),
        ("", "--discount 0.5", "--patience discounts"),
        ("", "--policy greedy --reward acked", "applies only when training"),
        ("", "--policy max-link", "must be one of dql"),
    ],
)
def test_bad_input_gets_one_line(cli, text, words, message):
    Path("nodes.csv").write_text(text)
    status, _, err = cli(f"route {words} {'--positions nodes.csv' * bool(text)}")
    assert status == 2 and message in err and err.count("\n") == 1 and not Path("outputs").exists()


def test_a_policy_with_a_missing_link_is_refused():
    leap = RoutingPolicy("leap", np.array([[-1, 0, 0]]), np.array(LINE, float))
    with pytest.raises(mcrelay.InputError, match=r"out of range, from node 2 at .* to node 0"):
        route(Field(), leap, positions=LINE)


@pytest.mark.parametrize("depth", [300, 11_000])  # only a later draw is connected, or none is
def test_only_the_placement_and_the_seed_move_the_nodes(depth):
    def places(**changes):
        field = Field(nodes=4, depth=depth, layout_seed=1, duration=60, **changes)
        return route(field, "greedy").layout.positions

    loud = places(power_db=220)
    assert np.array_equal(loud, places(power_db=230, sources=1, wind=3))
    if depth == 300:
        assert np.array_equal(loud, places())
    with pytest.raises(mcrelay.InputError, match="^a source, node .* is cut off"):
        places(power_db=100)


def test_a_file_gives_its_nodes_and_one_of_its_learners(cli):
    first = route(Field(duration=600, sources=2), ["dql", "tql"], seed=5, out="a.h5", **QUICK)
    again = route(Field(duration=600), "a.h5:tql", positions="a.h5", seed=5)
    assert [result.policy for result in again] == ["a.h5:tql"]
    assert again.layout.sources == first.layout.sources
    assert again[0].objective == first["tql"].objective
    assert "learners: dql, tql" in cli("route --policy a.h5:best")[2]


def drawn(*studies, **options):
    """The legend's entries, and the caption."""
    ax = mcrelay.plot(*studies, ax=new_axes(with_pyplot=False), **options)
    caption = " ".join(word for text in ax.texts for word in text.get_text().split())
    return [text.get_text() for text in ax.get_legend().get_texts()], caption


def test_a_reloaded_policy_says_how_it_was_trained():
    field, how = Field(duration=600), {"reward": "acked", "explore": "geographic"}
    route(field, "tql", out="a.h5", **how, **QUICK)
    route(field, ["a.h5", "greedy"], out="b.h5")
    study = mcrelay.load("b.h5")
    learned, greedy = study.as_dict()["results"]
    assert how.items() <= learned["training"].items() and greedy["training"] is None
    assert [row["training_reward"] for row in study.rows()] == ["acked", None]
    assert not how.keys() & study.settings().keys()
    for text in (str(study), drawn(study)[1]):
        assert "a.h5:tql: trained in the builtin engine for 30 episodes, acked reward" in text
        assert "delivery reward" not in text


def test_a_learner_that_loops_is_told_to_train_longer():
    assert "raise --episodes" in route(Field(duration=600), "dql", **QUICK)[0].notes[1]


def test_a_plot_tells_engines_and_files_apart():
    ours = route(Field(duration=600), "optimal", out="a.h5")
    route(Field(duration=600), "optimal", out="b.h5")
    theirs = dataclasses.replace(ours, aim=dataclasses.replace(ours.aim, engine="ns3"))
    assert drawn(ours, theirs, y="delivery")[0] == ["optimal, builtin", "optimal, ns3"]
    assert drawn("a.h5", "b.h5", y="delivery")[0] == ["optimal, a.h5", "optimal, b.h5"]


def test_a_plot_names_the_policies_with_no_value():
    idle = [RoutingPolicy(name, np.full((1, 3), -1), np.array(LINE, float)) for name in "ab"]
    study = route(Field(duration=600), [*idle, "greedy"], positions=LINE)
    assert drawn(study, y="delay")[1].endswith("No value for a; b.")
    with pytest.raises(mcrelay.InputError, match="no policy here delivered a packet"):
        drawn(study, y="delay", policies=["a", "b"])


def test_a_given_node_that_cannot_reach_the_sink_is_noted(cli):
    Path("nodes.csv").write_text("x,y,z,type\n0,0,0,sink\n0,300,9,source\n0,2300,9,")
    note = "the node on line 4 at (0, 2300, 9) cannot reach the sink"
    assert note in cli("route --positions nodes.csv --policy greedy --duration 60 --out r.h5")[1]
    assert cli("show r.h5 --json")[1]["notes"] == [note]


def test_a_study_file_may_have_a_field_table(cli):
    Path("s.toml").write_text('policy = "greedy"\n[field]\nnodes = 30\nduration = 60')
    assert cli("route --config s.toml --json")[1]["settings"]["nodes"] == 30
