import shutil
from pathlib import Path

import pytest

STUDY = """# étude
policy = ["max-link", "balance"]
slots = 1e4
json = true
no-eavesdropper = true

[scenario]
Relays = 2
gain-sr-db = [30, 26]
stall_limit = "none"

[vary]
snr_db = "20:5:25"
buffer = [1, 2]
"""
FLAGS = (
    "--policy max-link balance --slots 1e4 --no-eavesdropper --relays 2 --gain-sr-db 30 26 "
    "--stall-limit none --vary snr-db 20 25 --vary buffer 1 2"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_study_file_equals_its_flags(cli, encoding):
    Path("study.toml").write_text(STUDY, encoding, newline="\r\n")
    from_file = cli("sweep --config study.toml --json")[1]
    assert from_file["results"] == cli(f"sweep {FLAGS} --json")[1]["results"]


def test_flags_override_values_and_axes(cli):
    Path("study.toml").write_text(STUDY, "utf-8")
    words = "--eavesdropper --snr-db 22 --vary stall-limit 5 6 --vary buffer 3 --policy balance"
    printed = cli(f"sweep --config study.toml {words} --json")[1]
    assert printed["axes"] == {"stall_limit": [5, 6], "buffer": [3]}
    (scenario, _) = [result["scenario"] for result in printed["results"]]
    assert (scenario["eavesdropper"], scenario["snr_db"], scenario["relays"]) == (True, 22, 2)
    assert cli("sweep --config study.toml --no-json")[1].startswith("Scenario")


def test_other_commands_take_one_too(cli):
    Path("t.toml").write_text("learner = 'tql'\nepisodes = 5\nout = 'p.h5'\noverwrite = false")
    assert cli("train --config t.toml")[0] == 0
    assert "p.h5 exists" in cli("train --config t.toml")[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("snr = 3", "the nearest is snr_db"),
        ("polcy = 'balance'", "the nearest is policy"),
        ("[senario]\nrelays = 2", "the nearest is scenario"),
        ("[vary]\nrelays = [2]", "vary belongs to `sweep`"),
        ("relays = [2, 3]", "takes one value"),
        ("relays = 0", "--relays 0: must be"),
        ("relays = true", "must be a whole number"),
        ("eavesdropper = 'no'", "true or false"),
        ("snr_db = 3\nsnr-db = 4", "twice"),
        ("relaying = df", "study.toml: text and ranges need quotes"),
        ("out = 'a\\b.h5'\nrelays = 1:3", "study.toml: text and ranges need quotes"),
        ("r\0e\0", "save it as UTF-8"),
        ("[scenario", "this is not TOML"),
        ("slots = 20\u202f000", "narrow no-break space (U+202F)"),
        ("\u200brelays = 2", "zero width space"),
        ("relaying = \u201cdf\u201d", "left double quotation mark"),
        ("snr_db = \u22125", "minus sign"),
        ("relays = 2\x1a", "control character (U+001A)"),
        ("out = été.h5", "text and ranges need quotes"),
        ("eavesdropper = False", "in lower case"),
        ("rate = 0,5", "write a number as 0.5"),
        ("rate = .5  # bits", "write a number as 0.5"),
        ("out = 2024-05-01", "as a time or a date; text and ranges need quotes"),
        ("zzz = 1", "no key zzz; see mcrelay run --help"),
        ("learner = 'tql'", "learner belongs to `train`"),
        ('out = "C:\\new\\runs.h5"', "single quotes"),
        ('out = "C:\\Users\\a.h5"', "single quotes"),
    ],
)
def test_mistakes_are_named(cli, text, message):
    Path("study.toml").write_text(text, "utf-8")
    status, _, err = cli("run --config study.toml")
    assert status == 2 and message in err and len(err.splitlines()) == 1


def test_a_no_break_space_is_named(cli):
    shutil.copy(Path(__file__).parent / "data" / "inputs" / "nbsp.toml", "study.toml")
    status, _, err = cli("run --config study.toml")
    assert status == 2 and "no-break space (U+00A0)" in err and "line 2" in err


@pytest.mark.parametrize("values", ["10:10:30", "[0, 10:10:30]"])
def test_a_range_that_toml_reads_as_a_time_needs_quotes(cli, values):
    Path("study.toml").write_text(f"[vary]\nsnr_db = {values}")
    status, _, err = cli("sweep --config study.toml")
    assert status == 2 and "snr_db = 10:10:30 as a time" in err and "need quotes" in err


@pytest.mark.parametrize("text", ["out = 'étude.h5'", "slots =\xa0100"])
def test_only_comments_may_be_in_another_encoding(cli, text):
    Path("study.toml").write_text(text, "cp1252")
    status, _, err = cli("run --config study.toml")
    assert status == 2 and "save it as UTF-8" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep --config s.toml", "s.toml: slots cannot vary; move it above the line [vary]"),
        ("sweep s.toml", "give a study file as --config s.toml"),
        ("plot a.h5 --config s.toml", "s.toml: seed belongs to `run` or `train`"),
    ],
)
def test_a_misplaced_key_or_file_is_pointed_to_its_place(cli, words, message):
    Path("s.toml").write_text("seed = 1\n[vary]\nsnr_db = [10, 20]\nslots = 1e4")
    status, _, err = cli(words)
    assert status == 2 and message in err


@pytest.mark.parametrize("words", ["--gain-sr-db 30/26/22", "--config s.toml"])
def test_a_value_for_each_relay_may_be_written_as_in_vary(cli, words):
    Path("s.toml").write_text("gain_sr_db = '30/26/22'")
    (result,) = cli(f"run --policy max-link --slots 1e3 {words} --json")[1]["results"]
    assert result["scenario"]["gain_sr_db"] == [30, 26, 22]
