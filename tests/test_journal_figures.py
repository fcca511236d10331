"""Sizes, fonts, the user's rcParams, formulas, and a legend that covers nothing."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from drawing import caption, curves, plot, result
from matplotlib.figure import Figure
from matplotlib.image import imread

from mcrelay import Estimate, InputError
from mcrelay.figures.saving import save

FALLING = [
    result(p, snr_db=x, cop=c / 10**x) for p, c in (("a", 0.5), ("b", 0.1)) for x in range(4)
]


def hidden_pixels(ax):
    """How many pixels under the legend change when the data are taken away."""
    save(ax.figure, "final.png", overwrite=True)
    figure, legend = ax.figure, ax.get_legend()
    figure.draw_without_rendering()
    left, bottom, right, top = np.round(legend.get_window_extent().extents).astype(int)
    figure.set_layout_engine("none")
    legend.set_visible(False)
    pictures = []
    for name in ("with.png", "without.png"):
        figure.savefig(name, dpi=figure.dpi)
        pictures.append(imread(name)[::-1][bottom:top, left:right])
        for line in ax.lines:
            line.set_visible(False)
    return int((pictures[0] != pictures[1]).any(axis=2).sum())


@pytest.mark.parametrize(
    ("options", "inches"),
    [
        ({"style": "column"}, (3.5, 2.7)),
        ({"style": "wide"}, (7.16, 3)),
        ({"style": "column", "size": (3.3, 2.2), "title": "A title " * 9}, (3.3, 2.2)),
    ],
)
def test_the_file_has_exactly_the_stated_size(options, inches):
    with matplotlib.rc_context({"savefig.bbox": "tight", "figure.figsize": (9, 9)}):
        ax = plot(FALLING, **options)
        save(ax.figure, "a.png")
        save(ax.figure, "a.pdf")
    assert imread("a.png").shape[1::-1] == tuple(round(300 * side) for side in inches)
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", Path("a.pdf").read_bytes())
    assert [float(side) / 72 for side in box.groups()] == pytest.approx(inches)


def test_a_style_reaches_every_text_and_changes_no_global_setting():
    before = dict(matplotlib.rcParams)
    ax = plot(FALLING, style="column")
    plot(([0, 1], [0.3, 0.2]), ax=ax)
    save(ax.figure, "a.pdf")
    assert dict(matplotlib.rcParams) == before
    texts = [ax.xaxis.label, *ax.get_yticklabels(), *ax.get_legend().get_texts()]
    assert {(text.get_fontname(), text.get_fontsize()) for text in texts} == {
        ("STIXGeneral", 8),
        ("STIXGeneral", 7),
    }
    assert {line.get_linewidth() for line in curves(ax).values()} == {0.9}
    assert b"DejaVu" not in Path("a.pdf").read_bytes()


def test_the_users_settings_beat_ours_and_keywords_beat_both():
    own = {"font.family": "monospace", "font.size": 9, "lines.linewidth": 2, "axes.labelsize": 11}
    own["axes.prop_cycle"] = matplotlib.cycler(color=["red", "teal"])
    with matplotlib.rc_context(own):
        ax = plot(FALLING, style="column")
        asked = plot(FALLING, style="column", font="DejaVu Serif", font_size=7)
    lines = [(line.get_color(), line.get_linewidth()) for line in curves(ax).values()]
    assert lines == [("red", 2), ("teal", 2)]
    assert (ax.xaxis.label.get_fontfamily(), ax.xaxis.label.get_fontsize()) == (["monospace"], 11)
    assert ax.get_xticklabels()[0].get_fontsize() == 9
    label = asked.xaxis.label
    assert (label.get_fontname(), label.get_fontsize()) == ("DejaVu Serif", 7)


@pytest.mark.parametrize("options", [{}, {"style": "column"}, {"size": (7, 2.5)}])
@pytest.mark.parametrize("filler", ["lines", "bars", "arrows"])
def test_the_legend_leaves_a_full_plot(options, filler):
    levels = np.geomspace(1e-6, 0.5, 7)
    cops = {
        "lines": lambda level, x: Estimate(level, level, level),
        "bars": lambda level, x: Estimate(1e-3, 1e-9, 1.0),
        "arrows": lambda level, x: Estimate(0.0, 0.0, level),
    }[filler]
    results = [
        result(f"policy {n}", snr_db=x, cop=cops(level, x))
        for n, level in enumerate(levels)
        for x in range(15)
    ]
    ax = plot(results, ylim=(1e-6, 0.5), **options)
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)
    assert hidden_pixels(ax) == 0
    assert ax.figure.get_figwidth() in (3.5, 7) or not options


def test_the_legend_keeps_clear_after_limits_and_after_the_users_own_lines():
    ax = plot(FALLING, style="column", ylim=(1e-9, 0.01))
    assert ax.get_legend().get_window_extent().overlaps(ax.bbox) and hidden_pixels(ax) == 0
    ax = plot(FALLING, style="column")
    box = ax.get_legend().get_window_extent()
    ax.plot(*ax.transData.inverted().transform(box.get_points()).T)
    assert hidden_pixels(ax) == 0


def test_a_style_fits_the_users_own_figure():
    ax = Figure().subplots()
    plot(FALLING, style="column", ax=ax)
    assert ax.figure.get_figwidth() == 3.5 and ax.get_tightbbox().y0 >= 0


def test_the_small_print_can_be_left_out():
    assert "95%" in caption(plot(FALLING))
    ax = plot(FALLING, caption=False)
    assert not plot(FALLING, ax=ax).texts


def test_only_typed_text_has_formulas():
    results = [result(name, snr_db=x, cop=0.1) for name in (r"$\oops$", "b") for x in (1, 2)]
    ax = plot(results, labels=r"$\pi_1$", xlabel=r"$\gamma$ in \$", title="$a^2$", math=True)
    assert list(curves(ax)) == [r"$\pi_1$, \$\oops\$", r"$\pi_1$, b"]
    assert (ax.get_xlabel(), ax.get_title()) == (r"$\gamma$ in \$", "$a^2$")
    renamed = plot(results, labels={"b": "$b_2$"}, math=True)
    assert list(curves(renamed)) == [r"\$\oops\$", "$b_2$"]
    assert plot(results, xlabel="$x$").get_xlabel() == r"\$x\$"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"title": r"$\oops$", "math": True}, r"title=.*Unknown symbol: \\oops"),
        ({"labels": ["$x^$", "b"], "math": True}, "label=.*cannot be read"),
        ({"ylabel": "$x", "math": True}, r"ylabel=.*a \$ at each end"),
        ({"style": "poster"}, "one of column, wide"),
        ({"size": (3, 0)}, "a width and a height in inches"),
        ({"size": 3}, "a width and a height in inches"),
        ({"font": "No Such Face"}, "no such font"),
        ({"font_size": 0}, "from 4 to 40"),
        ({"size": (1.2, 1), "font_size": 14}, "no room for the plot in 1.2 by 1 inches"),
    ],
)
def test_bad_wishes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        plot(FALLING, **options)


def test_the_command_takes_each_flag(cli):
    Path("mine.csv").write_text("x,y\n1,0.1\n2,0.01\n")
    flags = r"--style column --size 3 2 --font serif --font-size 9 --no-caption --math --title"
    assert cli(rf"plot mine.csv {flags} $\gamma$ --out a.png")[0] == 0
    assert imread("a.png").shape[:2] == (600, 900)
    status, _, message = cli(rf"plot mine.csv {flags} $\gama$ --out b.png")
    assert status == 2 and message.startswith(r"mcrelay: --title $\gama$: this formula")
