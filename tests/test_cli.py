import os
import subprocess
import sys
from pathlib import Path

import pytest

from mcrelay import Scenario, load, simulate
from mcrelay.methods import plan
from mcrelay.relay.metrics import METRICS


def test_the_main_job(spawn, cli, trained):
    process = spawn("run --slots 1000000")
    out, err = process.communicate()
    assert process.returncode == 0, err
    for fact in ("stall limit 100", "source-relay 60 dB", "42.14 dB", "waste", "95% interval"):
        assert fact in out
    assert "%|" not in err
    (file,) = Path("outputs").iterdir()
    assert cli(f"show {file}")[:2] == (0, out)
    results = load(file)
    assert [r.policy for r in results] == [
        "max-link",
        "max-ratio",
        "balance",
        "tql",
        "dql-paper",
        "dql",
    ]
    best, second, *_ = results.ranking
    assert (best.policy, second.policy, best.tied_with) == ("dql", "balance", ())
    assert best.method == "rare" and len(out.splitlines()) <= 30
    assert results.command == "mcrelay run --slots 1000000"
    for name, policy in trained.items():
        assert results[name].waste == simulate(Scenario(), policy).waste


def test_json_has_the_documented_shape(cli):
    flags = "--gain-re-db -3 5 -8e0 --stall-limit None --relaying AF --slots 1_000 --seed 7"
    status, document, _ = cli(f"run --policy Max-Ratio {flags} --json")
    (result,) = document["results"]
    assert (status, result["policy"], result["slots"], result["seed"]) == (0, "max-ratio", 1000, 7)
    assert Scenario(**result["scenario"]) == Scenario(gain_re_db=(-3, 5, -8), stall_limit=None)
    assert list(result["scenario"]) == Scenario.names()
    for metric in METRICS:
        assert result[metric]["low"] <= result[metric]["value"] <= result[metric]["high"]
    assert cli(f"show {document['file']} --json")[1] == document


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run --snr-db nan", "--snr-db nan: must be a number from -200 to 200"),
        ("run --snr-db -inf", "--snr-db -inf"),
        ("run --snr-db 130", "mean SNR is 160 dB"),
        ("run --slots -5", "--slots -5: must be a whole number from 1"),
        ("run --slots 1.5", "--slots 1.5"),
        ("run --slots 2e13", "10,000,000,000,000"),
        ("run --slots many", "--slots many"),
        ("run --slots 1e13 --trace --out t.h5", "GB of disk"),
        ("run --relays 65", "--relays 65"),
        ("run --buffer 1025", "--buffer 1025"),
        ("run --secrecy-rate 7", "--secrecy-rate 7: must be below the rate, 7"),
        ("run --gain-sr-db 1 2", "--gain-sr-db 1 2: must be one value, or one for each of the 3"),
        ("run --relaying cf", "af, af-memoryless, df"),
        ("run --stall-limit 0", "or none"),
        ("run --threads 0", "--threads 0"),
        ("run --replicas 1e5 --relays 64 --buffer 1024", "--replicas 100000"),
        ("run --policy best", "--policy best: must be one of max-link"),
        ("run --policy tql --relays 8 --buffer 8", "GiB"),
        ("run --policy max-link --episodes 5", "applies only when training"),
        ("run --batch-size 5000", "--batch-size 5000"),
        ("run --precision 0", "--precision 0"),
        ("run --precision-of sop", "needs --precision"),
        ("run --precision 0.1 --precision-of drop --relaying df", "is always 0"),
        ("run --rare --slots 1e6", "must be at least 6,029,312"),
        ("run --policy balance --precision 0.1 --precision-of sop", "never leaks"),
        ("run --learner tql", "--learner belongs to `train`"),
        ("solve --rare", "--rare belongs to `run`"),
        ("run --policy balance --train-seeds 3", "--train-seeds 3: applies only"),
        ("run --rare --trace", "--trace: cannot go with --rare"),
        ("run --rare --stall-limit none", "--stall-limit none: with --rare"),
        ("run --policy optimal", "af has no exact chain"),
        ("run --out .", "not a plain file"),
        ("run --resume missing.h5", "missing.h5"),
        ("run --slot 5", "did you mean --slots? (see mcrelay run --help)"),
        ("run --gain-sr-db 30,26,20", "without commas"),
        ("train --learner max-link", "--learner max-link"),
        ("train --learner tql --hidden 5", "--hidden 5"),
        ("show missing.h5", "missing.h5"),
        ("", "COMMAND"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, command, words):
    status, out, err = cli(command)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert not os.listdir()


def test_train_then_run_the_saved_policy(cli):
    flags = "--episodes 30 --hidden 8 4 --seed 2"
    status, described, _ = cli(f"train --learner dql-paper --out p.h5 {flags} --json")
    assert (status, described["recipe"]["hidden"]) == (0, [8, 4])
    assert "episodes=30" in cli("show p.h5")[1]
    saved, fresh = cli(f"run --policy p.h5 dql-paper {flags} --out r.h5 --json")[1]["results"]
    assert saved == fresh | {"policy": "p.h5"}
    assert "--policy p.h5: was trained for relays=3" in cli("run --policy p.h5 --relays 2")[2]
    assert "not just one trained policy" in cli("run --policy r.h5")[2]


def test_tql_is_left_out_where_it_does_not_fit(cli, monkeypatch):
    monkeypatch.setattr(plan, "_MOST_WORK", 2**32)  # a barely trained network never settles
    status, out, _ = cli("run --relays 6 --episodes 5 --slots 1000 --no-ranking")
    assert status == 0
    assert "tql is left out" in out
    assert "\ndql-paper " in out


def test_a_diverged_learner_is_reported_and_the_others_go_on(cli):
    flags = "--learning-rate 1 --hidden 1024 1024 --episodes 300"
    status, document, _ = cli(f"run --policy dql-paper balance {flags} --json")
    diverged, other = document["results"]
    assert (status, diverged["stop"], diverged["waste"]) == (1, "diverged", None)
    assert other["slots"] == 1_000_000


def test_resume_takes_the_same_flags_but_no_others(cli):
    flags = "--policy balance --slots 1e3 --gain-re-db 1 2 3 --out r.h5"
    out = cli(f"run {flags}")[1]
    assert cli(f"run {flags} --resume r.h5")[:2] == (0, out)
    assert "--slots 2000: cannot change" in cli("run --resume r.h5 --slots 2000")[2]


def test_a_cold_start_says_that_it_compiles_and_a_warm_one_does_not(spawn, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    cold, warm = (spawn("run --policy max-link", env=environment).communicate() for _ in range(2))
    assert "Compiling" in cold[1]
    assert warm[1] == ""


SLOW_TO_IMPORT = ["numba", "scipy", "filelock", "importlib.metadata", "numpy.random"]


@pytest.mark.parametrize(
    ("command", "words", "also_without"),
    [
        ("--help", "reproduce", ["numpy"]),
        ("show r.h5", "balance", ["mcrelay.underwater", "multiprocessing"]),
        ("run --help", "--snr-db", ["mcrelay.underwater"]),
        ("route --help", "--positions", []),
        ("reproduce --help", "--quick", []),
    ],
)
def test_quick_commands_import_nothing_slow(cli, command, words, also_without):
    cli("run --policy balance --slots 10 --out r.h5")
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({SLOW_TO_IMPORT + also_without}));"
        "from mcrelay.__main__ import main; main()"
    )
    assert words in subprocess.check_output(
        [sys.executable, "-c", code, *command.split()], text=True
    )


@pytest.mark.parametrize("command", ["run", "sweep --vary relays 2 3"])
@pytest.mark.parametrize(
    ("ending", "advice"),
    [("csv", "export"), ("MAT", "export"), ("png", "plot"), ("json", "--json")],
)
def test_results_are_not_written_under_another_formats_name(cli, command, ending, advice):
    status, _, err = cli(f"{command} --out res.{ending}")
    assert status == 2 and "name it res.h5" in err and advice in err
    assert not list(Path().iterdir())


def test_a_reader_that_leaves_early_causes_no_traceback(cli, spawn):
    cli("run --policy max-link --slots 1000 --out r.h5")
    process = spawn("show r.h5")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, "")
