"""LaTeX tables and pgfplots figures: their source, and what pdfLaTeX makes of it."""

import dataclasses
import shutil
import subprocess
from pathlib import Path

import pytest
from drawing import plot, result

import mcrelay
from mcrelay import Estimate, InputError
from mcrelay.figures.export import export
from mcrelay.figures.saving import save
from mcrelay.results.latex import escaped, upper_bound, with_interval

AWKWARD = ["a_b%c&d#e{f}~^\\$x$", '[1] <γ|é> --"`', "*x\ny\x1b, z=]", r"\input{none}"]
COPS = [Estimate(5.33e-3, 5.19e-3, 5.48e-3), None, Estimate(0.0, 0.0, 1.61e-5), 0.25]


def curve(policy="rule"):
    return [result(policy, snr_db=x, cop=cop, delay=4 + x) for x, cop in enumerate(COPS)]


def source(results, name, **options):
    export(results, name, **options)
    return Path(name).read_text("ascii")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b%&#{}$", r"a\_b\%\&\#\{\}\$"),
        (r"\x^~", r"\textbackslash{}x\textasciicircum{}\textasciitilde{}"),
        ("[a]--b", "{[}a{]}-{}-b"),
        ("γé中\0", r"\ensuremath{\gamma}\'{e}(U+4E2D)(U+0000)"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escaped(text) == expected


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        (Estimate(0.497337, 0.497261, 0.497405), "0.497337^{+0.000068}_{-0.000076}"),
        (Estimate(1e-6, 2e-8, 3e-4), r"1^{+299}_{-1}\times10^{-6}"),
        (Estimate(-2.5e6, -2.6e6, -2.4e6), r"-2.50^{+0.10}_{-0.10}\times10^{6}"),
        (Estimate(13.0, 13.0, 13.0), "13"),
    ],
)
def test_an_interval_sets_the_digits(estimate, expected):
    assert with_interval(estimate) == expected


def test_a_bound_is_rounded_up():
    bounds = [upper_bound(high) for high in (1.61e-5, 1.6e-5, 9.95e-4)]
    assert bounds == [r"{<}1.7\times10^{-5}", r"{<}1.6\times10^{-5}", r"{<}1.0\times10^{-3}"]


def test_a_table_shows_bounds_gaps_doubts_and_methods():
    results = [*curve("a_1")[:3], result("a_1", "exact", snr_db=-5, cop=1.23456e-30)]
    results.append(dataclasses.replace(result("b", cop=Estimate(0.0, None, None)), settled=False))
    table = source(results, "a.tex", y="cop")
    assert [line for line in table.splitlines() if " & " in line][1:] == [
        r"a\_1 & $0$ & simulated & $5.33^{+0.15}_{-0.14}\times10^{-3}$ \\",
        r"a\_1 & $1$ & simulated & -- \\",
        r"a\_1 & $2$ & simulated & ${<}1.7\times10^{-5}$ \\",
        r"a\_1 & $-5$ & exact & $1.235\times10^{-30}$ \\",
        r"b & $30$ & simulated & $0{}^{\dagger\ast}$ \\",
    ]
    notes = ("no events were seen", "--: no value", "unsettled", "too short", "stall limit 100")
    assert all(note in table for note in notes)


def test_a_figure_has_the_points_the_gaps_and_the_bounds():
    figure = source(curve("a_1"), "a.tikz")
    assert "(0,0.00533) (1,nan) (2,nan) (3,0.25)" in figure and "ymode=log" in figure
    assert "(0,0.00519) (0,0.00548)" in figure and "->] (axis cs:2,1.61e-05)" in figure
    assert r"\addlegendentry{a\_1}" in figure and "% K = 3, L = 3" in figure


def test_a_figure_keeps_only_typed_formulas():
    ax = plot(curve("$a$"), xlabel=r"$\gamma$ in 5% \$", math=True)
    save(ax.figure, "a.tikz")
    figure = Path("a.tikz").read_text("ascii")
    assert r"xlabel={$\gamma$ in 5\% \$}" in figure and r"\addlegendentry{\$a\$}" in figure


def test_a_map_is_no_pgfplots_figure():
    grid = [result(snr_db=x, relays=k, cop=0.1 / k) for x in (1, 2) for k in (1, 2)]
    with pytest.raises(InputError, match="not maps"):
        save(plot(grid, kind="heatmap").figure, "a.tikz")
    assert not list(Path().iterdir())


def test_the_command_chooses_for_latex_only(cli):
    scenario = mcrelay.Scenario(relaying="df", relays=1)
    mcrelay.sweep(scenario, "max-link", {"snr_db": [20, 25, 30]}, exact=True, out="s.h5")
    assert cli("export s.h5 a.tex --y waste delay --where snr-db 20 30")[0] == 0
    table = Path("a.tex").read_text()
    assert table.count("max-link & ") == 2 and "COP" not in table and "are exact" in table
    assert cli("export s.h5 a.tikz --x waste --y delay")[0] == 0
    assert "xlabel={Waste (share of slots)}" in Path("a.tikz").read_text()
    for words, cause in [
        ("a.csv --y cop", "--y is only for a .tex or a .tikz file"),
        ("b.tex --x relays", "--x is only for a .tikz file"),
        ("b.tex --y outage", "--y outage: must be one of cop"),
        ("a.tikz", "--overwrite"),
    ]:
        status, _, message = cli(f"export s.h5 {words}")
        assert status == 2 and cause in message


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_both_with_awkward_names():
    if not subprocess.run(["kpsewhich", "pgfplots.sty"], capture_output=True).stdout:
        pytest.skip("needs pgfplots")
    results = [each for name in AWKWARD for each in curve(name)]
    export(results, "table.tex")
    export(results, "panels.tikz", y=["cop", "delay"])
    export(results, "names.tikz", where={"snr_db": 0})
    export(results, "paths.tikz", x="cop", y="delay")
    files = ("table.tex", "panels.tikz", "names.tikz", "paths.tikz")
    body = "".join(rf"\input{{{name}}}\par" for name in files)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{pgfplots}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Missing character" not in Path("paper.log").read_text(errors="replace")
