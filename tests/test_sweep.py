import concurrent.futures
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from lanes import compilations
from systems import posix_only

import mcrelay
from mcrelay import Scenario
from mcrelay.progress import Stop
from mcrelay.results.axes import make_axes
from mcrelay.study import spreading
from mcrelay.study.spreading import advance as real_advance

QUICK = {"slots": 20_000}


def totals(result):
    return {name: counts.sum() for name, counts in result.counts.items()}


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("25:5:50", (25, 30, 35, 40, 45, 50)),
        ("-10:5:0", (-10, -5, 0)),
        ("0.1:0.1:0.3", (0.1, 0.2, 0.3)),
        ("50:-10:25", (50, 40, 30)),
        ("0:4:10", (0, 4, 8)),
        ("2:4", (2, 3, 4)),
        ("30:5:30", (30,)),
        (["1:2", 7, "2"], (1, 2, 7)),
        (np.arange(2), (0, 1)),
        (np.arange(0.1, 0.45, 0.1), (0.1, 0.2, 0.3, 0.4)),
    ],
)
def test_ranges_are_matlabs(written, values):
    assert make_axes({"snr-db": written}, [Scenario]) == {"snr_db": values}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("snr-db 25:50:5", "write 25:5:50"),
        ("snr-db 0:30:5", "write 0:5:30"),
        ("snr-db 10:30:10", "write 10:10:30"),
        ("snr-db -10:10:2", "write -10:2:10"),
        ("snr-db 50:25:-5", "write 50:-5:25"),
        ("snr-db 0:0:10", "does not lead"),
        ("snr-db 0:nan:10", "start:step:stop"),
        ("snr-db 0:1e-9:10", "at most"),
        ("snr-db 0:0.001:100 --vary relays 1:9", "the limit is"),
        ("snr-db 25,30", "with spaces"),
        ("snr-db", "at least one value"),
        ("snrdb 25", "did you mean snr-db"),
        ("relays 0 1", "--vary relays 0: must be a whole number"),
        ("relays 2 --vary relays 3", "twice"),
        ("relays 2 3 --relays 4", "both fixed and varied"),
        ("secrecy-rate 8 9", "must be below the rate"),
        ("episodes 5 6", "applies only when training"),
    ],
)
def test_bad_grids_are_refused_before_any_work(cli, words, message):
    status, out, err = cli(f"sweep --policy max-link --vary {words}")
    assert (status, out) == (2, "") and message in err and len(err.splitlines()) == 1
    assert not Path("outputs").exists()


def test_a_point_equals_a_run_whatever_else_is_in_the_grid():
    settings = {"episodes": 50, "seed": 3, **QUICK}
    vary = {"snr_db": [20, 25], "relays": [2, 3]}
    study = mcrelay.sweep(Scenario(), ["max-ratio", "tql"], vary, **settings)
    alone = mcrelay.run(Scenario(snr_db=25, relays=2), ["max-ratio", "tql"], **settings)
    for result in alone:
        swept = study.at(result.policy, snr_db=25, relays=2)
        assert totals(swept) == totals(result) and swept.cop == result.cop
        assert study.array("cop", result.policy, "high")[1, 0] == result.cop.high
    assert study.at("tql", snr_db=20, relays=3).trained.scenario == Scenario(snr_db=20)


def test_every_kind_of_axis_survives_the_file(cli):
    axes = "--vary stall-limit 5 none --vary gain-re-db -3 0/5 --vary eavesdropper true false"
    words = "sweep --relays 2 --policy max-link --slots 1e4 --out s.h5 --json"
    status, printed, err = cli(f"{words} {axes} --vary relaying af df")
    assert status == 0 and "16 points: stall_limit = 5 none; gain_re_db = -3 0/5" in err
    assert printed["results"][-1]["scenario"]["gain_re_db"] == [0, 5]
    assert cli("show s.h5 --json")[1] == printed
    assert "stall limit 5 or none" in " ".join(cli("show s.h5")[1].split())
    with h5py.File("s.h5") as file:
        cop = file["grid/metrics/cop/value"]
        assert cop.shape == (1, 2, 2, 2, 2) and list(cop.dims[4][0].asstr()) == ["af", "df"]


def test_impossible_points_are_missing_and_a_saved_policy_is_used_as_it_is():
    policy = mcrelay.train(Scenario(), "tql", episodes=50)
    mcrelay.sweep(Scenario(snr_db=20), ["balance", policy], {"relays": [2, 3]}, out="s.h5", **QUICK)
    study = mcrelay.load("s.h5")
    assert study.complete and np.isnan(study.array("cop")).tolist() == [[0, 0], [1, 0]]
    missing, used = study.at("tql", relays=2), study.at("tql", relays=3)
    assert missing.as_dict()["cop"] is None and "trained for relays=3" in missing.notes[0]
    assert used.cop == mcrelay.simulate(Scenario(snr_db=20), policy, **QUICK).cop
    assert np.array_equal(used.trained.table, policy.table)


def test_an_axis_with_no_effect_gets_a_note():
    study = mcrelay.sweep(Scenario(relaying="df"), "max-link", {"stall_limit": [5, 50]}, **QUICK)
    assert "stall_limit has no effect" in str(study) and study[0].sop == study[1].sop


def test_each_point_records_its_method():
    vary = {"relaying": ["af", "df"]}
    scenario = Scenario(snr_db=15, stall_limit=4)
    study = mcrelay.sweep(scenario, ["max-link", "optimal"], vary, exact=True, precision=0.2)
    assert [r.stop for r in study] == ["precision", "solved", "impossible", "solved"]
    assert study[3].waste == mcrelay.solve(Scenario(snr_db=15, relaying="df"), "optimal").waste
    mcrelay.sweep(scenario, "max-link", vary, exact=True, rare=True, slots=2e6, out="rare.h5")
    rare, solved = mcrelay.load("rare.h5")
    assert (rare.method, solved.method) == ("rare", "exact")
    assert rare.cop == mcrelay.simulate(scenario, "max-link", rare=True, slots=2e6).cop


def test_hyperparameters_vary_and_train_seeds_are_kept():
    vary = {"episodes": [5, 20]}
    mcrelay.sweep(Scenario(), "tql", vary, train_seeds=2, out="s.h5", **QUICK)
    lengths = [[len(t.trained.curve) for t in r.trainings] for r in mcrelay.load("s.h5")]
    assert lengths == [[5, 5], [20, 20]]


def test_a_hyperparameter_that_does_not_fit_spoils_only_its_learners_point():
    vary = {"batch_size": [5000, 8]}
    study = mcrelay.sweep(Scenario(), ["dql-paper", "max-link"], vary, episodes=2, **QUICK)
    assert [result.stop for result in study] == ["impossible", "slots", "slots", "slots"]


def test_no_point_recompiles():
    mcrelay.sweep(Scenario(), "max-ratio", {"snr_db": [30]}, **QUICK)
    with compilations() as compiled:
        vary = {"snr_db": [10, 20.5], "rate": [1, 2.5], "gain_re_db": [0, (1, 2, 3)]}
        mcrelay.sweep(Scenario(), "max-ratio", vary, **QUICK)
    assert not compiled


def test_a_failed_point_is_missing_and_is_tried_again(cli, monkeypatch):
    def advance(result, *rest):
        if result.scenario.snr_db == 25:
            raise MemoryError("no room")
        return real_advance(result, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(spreading, "advance", advance)
        status, out, _ = cli("sweep --policy max-link --vary snr-db 20 25 30 --out s.h5")
    assert status == 1 and "failed: MemoryError: no room" in out
    assert np.isnan(mcrelay.load("s.h5").array("sop", "max-link")).tolist() == [0, 1, 0]
    assert cli("sweep --resume s.h5 --vary snr-db 20 25")[0] == 2
    assert cli("sweep --resume s.h5 --vary snr-db 20:5:30")[0] == 0
    assert mcrelay.load("s.h5")[1].cop == mcrelay.simulate(Scenario(snr_db=25), "max-link").cop


def test_pausing_at_every_turn_changes_no_count(monkeypatch):
    settings = {"episodes": 20, "train_seeds": 2, "slots": 2e7}
    arguments = Scenario(), ["max-link", "tql"], {"snr_db": [20]}
    unbroken = mcrelay.sweep(*arguments, **settings)
    monkeypatch.setattr(spreading, "_SECONDS_A_SLICE", 0)
    with concurrent.futures.ThreadPoolExecutor(1) as executor:
        assert (
            mcrelay.sweep(*arguments, executor=executor, **settings).as_dict() == unbroken.as_dict()
        )


@pytest.mark.parametrize("how", [9, signal.SIGINT])  # Windows has no name for SIGKILL
@posix_only
def test_a_stopped_sweep_resumes_within_a_point(cli, spawn, how):
    words = "sweep --policy max-link --vary snr-db 20 22 24 --threads 1 --out s.h5 --slots"
    process = spawn(f"{words} 1e12")
    deadline = time.monotonic() + 120
    while not (Path("s.h5").exists() and mcrelay.load("s.h5")[0].slots):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.1)
    process.send_signal(how)
    assert process.wait(10) == (130 if how == signal.SIGINT else -how)
    stopped = mcrelay.load("s.h5")
    assert stopped[0].checkpoint and stopped[2].cop is None and not stopped.complete

    def stop_later(activity, done, total):
        if done:
            raise mcrelay.Stop

    with pytest.raises(mcrelay.Stop):
        mcrelay.resume("s.h5", progress=lambda *report: time.sleep(0.3) or stop_later(*report))
    assert mcrelay.load("s.h5")[0].slots >= stopped[0].slots


def test_a_resumed_sweep_has_the_counts_of_an_unbroken_one():
    arguments = Scenario(), "max-link", {"snr_db": [20, 25]}
    settings = {"slots": 4e8, "threads": 1}
    unbroken, calls = mcrelay.sweep(*arguments, **settings), []

    def stop_midway(*_):
        calls.append(None)
        if len(calls) == 3:
            raise mcrelay.Stop

    with pytest.raises(mcrelay.Stop):
        mcrelay.sweep(*arguments, out="s.h5", progress=stop_midway, **settings)
    assert any(result.checkpoint for result in mcrelay.load("s.h5"))
    assert list(map(totals, mcrelay.resume("s.h5"))) == list(map(totals, unbroken))


def test_deep_learners_train_in_processes_to_the_same_counts(cli):
    words = "sweep --policy dql-paper --episodes 30 --slots 1e4 --vary snr-db 20 25 --json"
    assert cli(f"{words} --threads 2")[1]["results"] == cli(f"{words} --threads 1")[1]["results"]


def test_a_policys_name_gives_its_own_sweep():
    study = mcrelay.sweep(Scenario(), ["max-link", "balance"], {"snr_db": [20, 25]}, **QUICK)
    own = study["balance"]
    assert own.shape == (1, 2) and list(own) == [study[2], study[3]]
    assert own.at("balance", snr_db=25) is study[3]
    with pytest.raises(mcrelay.InputError, match="no policy 'dql'"):
        study["dql"]


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_an_unfinished_file_in_the_way_suggests_resuming(cli, command):
    def stop(*_):
        raise Stop

    vary = {"vary": {"snr_db": [20]}} if command == "sweep" else {}
    with pytest.raises(Stop):
        getattr(mcrelay, command)(
            Scenario(), "max-link", out="a.h5", progress=stop, **vary, **QUICK
        )
    assert f"`mcrelay {command} --resume a.h5`" in cli("run --out a.h5")[2]
    mcrelay.resume("a.h5")
    assert "a.h5 exists; choose" in cli("run --out a.h5")[2]
