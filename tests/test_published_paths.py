"""A file shows none of its user's folders, and `--resume` still finds the user's rule."""

import functools
import os
import sys
from pathlib import Path

import h5py
import pytest
from test_files import stop_at

import mcrelay
from mcrelay import Scenario, Stop, load
from mcrelay.storage.commands import recorded_command
from mcrelay.storage.folders import without_folders
from mcrelay.underwater import Field, route

RULES = "import math\ndef mine(link, x=1):\n return math.sqrt(x) * link.fill\n"


@pytest.fixture
def rules(tmp_path, monkeypatch):
    path = tmp_path / "jane" / "secret" / "rules.py"
    path.parent.mkdir(parents=True)
    path.write_text(RULES)
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path / "jane"))
    monkeypatch.setattr(sys, "orig_argv", [str(path.parent / "python"), str(path)])
    return path


def test_no_finished_file_names_a_folder(cli, rules):
    folder = rules.parent
    assert cli(f"train --learner tql --episodes 1 --out={folder}/p.h5")[0] == 0
    policies = [f"usable:{rules}:mine", f"{folder}/p.h5"]
    assert cli(f"run --policy {' '.join(policies)} --slots 100 --out a.h5")[0] == 0
    mcrelay.sweep(Scenario(), policies, {"x": [1, 2]}, slots=100, out="b.h5")
    route(Field(duration=600), "tql", episodes=1, out=folder / "r.h5")
    route(Field(duration=600), folder / "r.h5", out="c.h5")
    for path in Path().rglob("*.h5"):
        assert b"secret" not in path.read_bytes(), path
    assert [result.policy for result in load("a.h5")] == ["usable:rules.py:mine", "p.h5"]
    assert load("b.h5").command == "python rules.py"
    assert load("a.h5")[f"{folder}/p.h5"].trained
    assert load("b.h5")[f"{folder}/p.h5"].policies == ("p.h5",)


def test_a_failed_points_note_names_no_folder(rules):
    mcrelay.sweep(Scenario(), f"{rules}:mine", {"x": [-1]}, slots=100, out="a.h5")
    assert load("a.h5")[0].notes[0].startswith("RuleError: rules.py, line 3")
    assert b"jane" not in Path("a.h5").read_bytes()


@pytest.mark.parametrize(("study", "group"), [("run", "results/0/rule"), ("sweep", "rules/0")])
@pytest.mark.parametrize(
    ("out", "origin"),
    [("jane/outputs/a.h5", "../secret/rules.py:mine"), ("a.h5", "~/secret/rules.py:mine")],
)
def test_resume_finds_the_rule_from_another_folder(cli, rules, study, group, out, origin):
    out = Path(out).absolute()
    begin = {"run": mcrelay.run, "sweep": functools.partial(mcrelay.sweep, vary={"x": [1, 2]})}
    with pytest.raises(Stop):
        begin[study](Scenario(), f"{rules}:mine", out=out, progress=stop_at(""))
    os.makedirs("far/away")
    os.chdir("far/away")
    with pytest.raises(Stop):
        mcrelay.resume(out, progress=stop_at(""))
    with h5py.File(out) as file:
        assert file[group].attrs["origin"] == origin
    assert cli(f"{study} --resume {out}")[0] == 0
    assert load(out)[0].rule.origin == "rules.py:mine"


def test_a_rule_that_has_moved_is_named_again(cli, rules):
    with pytest.raises(Stop):
        mcrelay.run(Scenario(), f"{rules}:mine", out="a.h5", progress=stop_at(""))
    moved = rules.rename("rules.py").absolute()
    assert "is gone; name it with --policy" in cli("run --resume a.h5")[2]
    assert cli(f"run --resume a.h5 --policy {moved}:mine")[0] == 0


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Error: /home/Jane Doe/r.py, line 3 (`a/b`)", "Error: r.py, line 3 (`a/b`)"),
        (r"Error: C:\Users\Jane Doe\r.py, line 3", "Error: r.py, line 3"),
        (r"no file: 'C:\\Users\\jane\\w.npy'", "no file: 'w.npy'"),
        (r"in \\server\jane\r.py", "in r.py"),
    ],
)
def test_absolute_paths_in_a_message_lose_their_folders(text, kept):
    assert without_folders(text) == kept


def test_a_command_keeps_all_but_its_absolute_paths():
    words = ["30/26/22", "-3/-4/-5", "tcp://127.0.0.1:8786", "../a/b.h5", "usable:a/r.py:f"]
    assert recorded_command(["/opt/a, b/python", *words]) == " ".join(["python", *words])
