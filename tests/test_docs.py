"""The manual's tutorial runs, its reference is current, and its links lead somewhere."""

import math
import re
import runpy
import shlex
from pathlib import Path

import pytest

import mcrelay
from mcrelay.cli.main import execute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def play(page):
    """As a reader would: saves each block that names a file, and runs the rest in order."""
    variables = {}
    for language, code in CODE.findall(page.read_text(encoding="utf-8")):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, variables)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("mcrelay "):
                    assert execute(shlex.split(line, comments=True)[1:]) == 0, line


def test_the_tutorial_runs_and_says_what_it_prints(capsys, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    play(ROOT / "docs" / "tutorial.md")
    out = capsys.readouterr().out
    assert re.search(r"\n1 +rules.py:roomy .*\n2 +max-link .*\n3 +max-ratio ", out)
    assert all(Path(name).stat().st_size for name in ("figure.pdf", "table.tex", "delay.png"))
    a, b, _ = mcrelay.load("sweep.h5").array("waste")
    assert (a > 0).all() and (a < b).all()


def test_the_model_in_the_readme_has_the_loss_of_its_birth_and_death_chain():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    (code,) = [code for language, code in CODE.findall(text) if language == "python"]
    Path("mine.py").write_text(code, encoding="utf-8")
    study = runpy.run_path("mine.py", run_name="__main__")["study"]
    assert [each.method for each in study] == ["monte-carlo", "rare"]
    for each in study:
        sent = math.exp(-3 / 10 ** (each.scenario.snr_db / 10))
        shares = [1] + [(1 - sent) ** (n - 1) / sent**n for n in range(1, 21)]
        exact = shares[-1] / sum(shares) * (1 - sent) * 0.5
        assert abs(each.lost.value - exact) < 2 * each.lost.margin


def test_the_reference_has_the_docstrings_of_today():
    maker = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    is_current = maker["PAGE"].read_text(encoding="utf-8") == maker["page"]()
    assert is_current, "run: python docs/make_reference.py"


def anchors(page):
    text = CODE.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = CODE.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
