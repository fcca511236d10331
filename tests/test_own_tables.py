"""Users' tables of curves and of nodes are read rightly, or refused with the cause."""

import sys
from pathlib import Path

import h5py
import pytest
from scipy.io import savemat

import mcrelay
from mcrelay import InputError
from mcrelay.figures.style import new_axes
from mcrelay.underwater import Field, route

INPUTS = Path(__file__).parent / "data" / "inputs"
THREE = [[0, 0.79], [5, 0.11], [10, 0.0035]]
ROWS = "0 0.79\n5 0.11\n10 0.0035\n"
COMMA_ROWS = ROWS.replace(" ", ",")
NODES = [[0, 0, 0], [100, 400, 60], [20, 750, 120]]
NODE_ROWS = "0 0 0\n100 400 60\n20 750 120\n"


def saved(text):
    Path("mine.csv").write_bytes(text.encode())
    return "mine.csv"


def drawn(path, **options):
    ax = mcrelay.plot(path, ax=new_axes(with_pyplot=False), **options)
    lines, labels = ax.get_legend_handles_labels()
    return {label: line.get_xydata().tolist() for label, line in zip(labels, lines, strict=True)}


def layout(path):
    return route(Field(duration=60), "greedy", positions=path).layout


@pytest.mark.parametrize(
    ("name", "curves"),
    [
        (
            "digitised-two-curves.csv",
            {
                "Scheme A": [[0.1, 0.81], [5.1, 0.12], [9.9, 0.0034], [15.2, 0.000091]],
                "Scheme B": [[2.2, 0.52], [7.4, 0.031], [12.6, 0.00062]],
            },
        ),
        ("pandas-index.csv", {"pandas-index": [[10, 0.0035], [15, 0.00009], [20, 0.000002]]}),
        ("comment-above-no-header.dat", {"comment-above-no-header": THREE}),
        ("title-above-no-header.dat", {"title-above-no-header": THREE}),
        ("commented-row.dat", {"theory": THREE}),
        ("trailing-comment.txt", {"outage": THREE}),
    ],
)
@pytest.mark.parametrize("axes", [{}, {"x": "snr-db", "y": "cop"}])
def test_files_of_curves(name, curves, axes):
    assert drawn(INPUTS / name, **axes) == curves


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Outage with 3 relays\nmade in 2024 by us\n" + ROWS, "mine"),
        ("Results\n" + ROWS, "mine"),
        ("% outage; K = 3; L = 2\n%\n" + ROWS, "mine"),
        ("# K = 3\n" + ROWS, "mine"),
        ("# made with, among others, Octave\n" + COMMA_ROWS, "mine"),
        ('# an open "quote\n' + ROWS, "mine"),
        ("3\n" + ROWS, "mine"),
        ("#-5 0.99\n" + ROWS, "mine"),
        ("# snr theory\n#-5 0.99\n" + ROWS, "theory"),
        ("# snr theory\n# (dB) (share)\n" + ROWS, "theory"),
        ("# snr theory\n# made by hand\n" + ROWS, "mine"),
        ("#snr,theory\n" + COMMA_ROWS, "theory"),
        ("SNR (dB)  theory\n--------  ------\n" + ROWS, "theory"),
        ("Results of March\n# snr theory\n" + ROWS, "theory"),
        ("snr,theory\n# first try\n" + COMMA_ROWS + "# done, at last", "theory"),
        ("0 0.79 # checked twice\n5\t0.11\n10   0.0035  \n", "mine"),
        ("0 0,79\n5,0 0,11\n10 0,0035\n", "mine"),
        ("Outage for 3 relays\n0, 0.79\n5, 0.11\n10, 0.0035\n", "mine"),
        ("```\nsnr,theory\n" + COMMA_ROWS + "```\n", "theory"),
        ("| snr | theory |\n|---|--:|\n| 0 | 0.79 |\n| 5 | 0.11 |\n| 10 | 0.0035 |", "theory"),
        ("Y,X\n0.79,0\n0.11,5\n0.0035,10", "mine"),
        (",theory\n" + COMMA_ROWS, "theory"),
        (",SNR,theory\n7,0,0.79\n2,5,0.11\n4,10,0.0035", "theory"),
        (",SNR,theory\n0.0,0,0.79\n1.0,5,0.11\n2.0,10,0.0035", "theory"),
        (",snr_db,theory\n0,0,0.79\n1,5,0.11\n2,10,0.0035", "theory"),
        ('"","snr","theory"\n"1",0,0.79\n"2",5,0.11\n"3",10,0.0035', "theory"),
        ("Unnamed: 0,Eb/N0,theory\n0,0,0.79\n1,5,0.11\n2,10,0.0035", "theory"),
        (",Unnamed: 0,Eb/N0,theory\n0,0,0,0.79\n1,1,5,0.11\n2,2,10,0.0035", "theory"),
        ("#,snr,theory\n1,0,0.79\n2,5,0.11\n3,10,0.0035", "theory"),
    ],
)
def test_one_curve_however_it_is_dressed(text, name):
    assert drawn(saved(text)) == {name: THREE}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("X,Y,X,Y", ["mine 1", "mine 2"]),
        ("A x,A y,B x,B y", ["A y", "B y"]),
        ("x1,y1,x2,y2", ["y1", "y2"]),
        ("snr,ours,snr.1,theirs", ["ours", "theirs"]),
        ("A,,B,\nSNR (dB),cop,SNR (dB),cop", ["A", "B"]),
        ("A,,B,\nsnr,outage,snr,outage", ["A", "B"]),
    ],
)
def test_curves_side_by_side_keep_their_own_x(header, names):
    curves = drawn(saved(f"{header}\n0,0.5,1,0.4\n,,6,0.04"))
    assert curves == {names[0]: [[0, 0.5]], names[1]: [[1, 0.4], [6, 0.04]]}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["mine, column 2", "mine, column 3"]),
        (",a,b", ["a", "b"]),
        ("snr,2,3", ["2", "3"]),
        ("# snr,2,3", ["2", "3"]),
    ],
)
def test_curves_that_share_their_x(header, names):
    curves = drawn(saved(f"{header}\n0,0.79,0.9\n5,0.11,0.2\n10,0.0035,0.01"))
    assert curves == {names[0]: THREE, names[1]: [[0, 0.9], [5, 0.2], [10, 0.01]]}


@pytest.mark.parametrize("header", ["x,exact,x^2,other", "x,exact,exp -x,other", ",a1,b,a2"])
def test_a_heading_that_only_resembles_the_first_is_a_curve(header):
    curves = drawn(saved(f"{header}\n0,1,2,3\n5,4,5,6"))
    assert list(curves.values()) == [[[0, 1], [5, 4]], [[0, 2], [5, 5]], [[0, 3], [5, 6]]]


def test_row_numbers_may_stand_beside_several_x_columns():
    assert drawn(saved(",SNR,a,SNR,b\n0,5,0.5,6,0.4")) == {"a": [[5, 0.5]], "b": [[6, 0.4]]}


def test_a_remark_may_stand_beside_the_end_of_a_shorter_curve():
    curves = drawn(saved("A,,B,,Remarks\nX,Y,X,Y,quality\n0,0.5,1,0.4,\n5,0.1,,,blurred"))
    assert curves == {"A": [[0, 0.5], [5, 0.1]], "B": [[1, 0.4]]}


def test_names_that_look_alike_are_one_policy():
    text = "policy,x,y\nthé orie,0,0.79\nthe\u0301 orie,5,0.11\nthé\xa0orie,10,0.0035"
    assert drawn(saved(text)) == {"thé orie (mine)": THREE}


def test_a_digitised_probability_may_overshoot_one():
    assert drawn(saved("0,1.004\n5,0.11"), y="cop") == {"mine": [[0, 1.004], [5, 0.11]]}


def test_matlabs_row_vectors_are_refused():
    with pytest.raises(InputError, match="2 rows of 4 numbers.* may be in a row"):
        drawn(INPUTS / "matlab-row-vectors.txt", y="delay")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("snr,0,5,10\ntheory,0.79,0.11,0.0035", "may be in a row"),
        ("0 5 10\n.8 .1 .01\n.7 .2 .02\n.9 .3 .03", "may be in a row"),
        (",a,b\n0,10,0.1\n1,15,0.01", "column 1 has no heading"),
        ('"snr" "cop"\n"1" 10 0.1\n"2" 15 0.01', "line 2: 3 cells in a table of 2"),
        ("3 relays at work\n" + ROWS, "line 1: 4 cells.*start a title with #"),
        ("snr a b\n0 0.5 0.6\n5     0.1", "line 3: only 2 of 3 cells"),
        ("# A\n" + ROWS + "# B\n" + ROWS, "occur more than once"),
        ("scheme,x,y\na,0,0.5\nb,0,0.4\na,5,0.1\nb,5,0.04", "column headed policy"),
        ("# A\n" + ROWS + "# B\n1 0.5\n6 0.1\n11 0.01", "start again after a comment"),
        ("policy,x,y\na,0,0.2\na,5,0.1\nTotal,5,0.3", "line 4: 'Total' is no curve"),
        ("x,y\n#N/A,0.5\n5,0.1", "line 2: '#N/A'"),
        ("x,y\n0,0.5\n#DIV/0!,0.1", "line 3: '#DIV/0!'"),
        ("2O,0.5\n25,0.1\n30,0.01", "line 1: '2O'"),
        ("NaN,0.5\n25,0.1\n30,0.01", "line 1: 'NaN'"),
        ('x,y,remark\n0,0.5,"open\n5,0.1,\n', "line 2: quotes"),
        ("x,cop (%)\n0,0.5\n5,0.1", "has percentages"),
        ("x,theory\ndB,%\n0,0.5\n5,0.1", "has percentages"),
        ("x,y\n0,1.2\n5,0.1", "has 1.2, but cop is at most 1"),
        ("x,low,high\n0,0.1,0.2", "no column of values"),
    ],
)
def test_a_doubtful_table_of_curves_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        drawn(saved(text), y="cop")


def test_a_mat_file_is_named_as_one():
    savemat("old.mat", {"snr": [0, 5], "cop": [0.79, 0.11]})
    with h5py.File("new.MAT", "w", userblock_size=512) as file:
        file["snr"] = [0, 5]
    for name in ("old.mat", "new.MAT"):
        with pytest.raises(InputError, match="is a MAT file.*writematrix"):
            drawn(name)


def test_files_of_positions_need_no_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    flagged = layout(INPUTS / "positions-sink-flag.csv")
    assert flagged.positions[flagged.sink].tolist() == [0, 0, 0]
    counted = layout(INPUTS / "positions-count-line.txt")
    assert (counted.positions.tolist(), counted.sink) == ([*NODES, [300, 1000, 140]], 0)


@pytest.mark.parametrize(
    "text",
    [
        "3\nx y z\n" + NODE_ROWS,
        "# x y z in metres\n" + NODE_ROWS + "# 5 5 5",
        "Moorings of the second survey\n" + NODE_ROWS,
        "# y x depth\n0 0 0\n400 100 60\n750 20 120",
        "x y z role\n0 0 0 sink\n100 400 60\n20 750 120",
        "id,x,y,z\n#1,0,0,0\n#2,100,400,60\n#3,20,750,120",
        "#,x,y,z\n1,0,0,0\n2,100,400,60\n#9,5,5,5\n3,20,750,120",
        'id,x,y,z\nbuoy,0,0,0\n"#2",100,400,60\n# the far one\nc,20,750,120',
        "x,y,z,to_sink,source\n0,0,0,0,GPS\n100,400,60,417,GPS\n20,750,120,760,chart",
    ],
)
def test_positions_however_they_are_dressed(text):
    found = layout(saved(text))
    assert (found.positions.tolist(), found.sink) == (NODES, 0)


@pytest.mark.parametrize(
    ("headings", "yes", "no"),
    [("isSink,isSource", "TRUE", "FALSE"), ("Sink?,Source?", "x", ""), ("sink,source", "1", "0")],
)
def test_roles_as_flags(headings, yes, no):
    text = f"x,y,z,{headings}\n0,300,9,{no},{yes}\n0,0,0,{yes},{no}\n0,600,9,{no},{no}"
    found = layout(saved(text))
    assert (found.sink, found.sources) == (1, (0,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4\n" + NODE_ROWS, "line 1: a lone 4 looks like a count of the rows, but there are 3"),
        ("# y x depth in metres\n" + NODE_ROWS, "lists y, x, depth, but is not a header"),
        ("x,y,z\nkm,km,m\n0,0,0\n0.1,0.4,60", "column x is in km"),
        ("x;y;z\n0;0;0\n300;1.000;140", "1.000 is ambiguous"),
        ("id,x,y,z\nbuoy,0,0,0\n#2,9,9,9\nc,0,90,9", "line 3 may be a comment"),
        ("x,y,z,is_sink\n0,0,0,0\n9,9,9,maybe", "column is_sink, line 3: a flag is"),
        ("x,y,z,is_sink\n0,0,0,1\n9,9,9,1", "one sink, and has 2"),
        ("x,y,z,role,is_sink\n0,0,0,sink,0\n9,9,9,source,1", "line 3: a node cannot be both"),
        ("x,y,z,gateway\n0,0,0,0\n9,9,9,1", "column gateway seems to hold"),
        ("x,y,z,node_type\n0,0,0,1\n9,9,9,2", "column node_type seems to hold"),
        ("name,x,y,z\na,0,0,0\nSink 1,9,9,9", "column name seems to hold"),
    ],
)
def test_a_doubtful_table_of_positions_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        layout(saved(text))
