"""The results file: its layout, and what survives when a run is cut short."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from systems import posix_only

import mcrelay
from mcrelay import InputError, Scenario, Stop, load, resume, run, simulate

LONG_RUN = "run --policy max-link --slots 1e13 --out run.h5"


def wait_for_counts():
    for _ in range(1200):
        with contextlib.suppress(InputError):
            if (results := load("run.h5"))[0].slots:
                return results
        time.sleep(0.1)
    raise TimeoutError


def stop_at(activity, call=1):
    calls = []

    def progress(now, done, total):
        calls.extend([now] * (activity in now))
        if len(calls) == call:
            raise Stop

    return progress


def read_trace(path, index=0):
    with h5py.File(path) as file:
        return {name: rows[()] for name, rows in file[f"results/{index}/trace"].items()}


def test_plain_h5py_reads_the_documented_layout():
    result = run(Scenario(stall_limit=None), ["tql"], seed=4, episodes=7, out="run.h5")[0]
    with h5py.File("run.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("mcrelay-results", 1)
        assert file.attrs["complete"]
        assert file.attrs["command"]
        assert file["versions"].attrs["mcrelay"] == mcrelay.__version__
        assert file["versions"].attrs["numpy"] == np.__version__
        assert file["scenario"].attrs["stall_limit"] == "none"
        assert file["options"].attrs["seed"] == 4
        assert file["results/0"].attrs["policy"] == "tql"
        assert file["results/0/counts/cop"][()].sum() / 1e6 == result.cop.value
        assert tuple(file["results/0/metrics/cop"]) == (
            result.cop.value,
            result.cop.low,
            result.cop.high,
        )
        assert file["results/0/policy/curve/reward"].shape == (7,)
    assert load("run.h5")[0].as_dict() == result.as_dict()
    assert os.listdir() == ["run.h5"]


@pytest.mark.parametrize(
    ("changes", "options", "activity"),
    [
        ({}, {}, "max-link: finding"),
        ({"buffer": 40}, {}, "max-link: warming up"),
        ({"buffer": 40, "snr_db": 18}, {}, "max-link: simulating"),
        ({}, {"replicas": 1, "slots": 100_001}, "max-link: simulating"),
        ({}, {}, "tql: training"),
        ({}, {}, "tql: simulating"),
        ({}, {"trace": True}, "max-link: simulating"),
        ({}, {"trace": True}, "storing the trace"),
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(changes, options, activity):
    arguments = Scenario(**changes), ["max-link", "tql"]
    options = {"slots": 2_000_003, "episodes": 50, **options}
    whole = run(*arguments, out="whole.h5", **options)
    with pytest.raises(Stop):
        run(*arguments, out="broken.h5", progress=stop_at(activity), **options)
    assert not load("broken.h5").complete
    resume("broken.h5", threads=1)
    assert load("broken.h5").complete
    for ours, theirs in zip(load("broken.h5"), whole, strict=True):
        np.testing.assert_equal(ours.counts, theirs.counts)
        assert ours.as_dict() == theirs.as_dict()
    if "trace" in options:
        np.testing.assert_equal(read_trace("broken.h5"), read_trace("whole.h5"))
    assert sorted(os.listdir()) == ["broken.h5", "whole.h5"]


def test_a_killed_run_opens_and_resumes():
    saving_often = "import mcrelay.study.runner as r; r.SECONDS_BETWEEN_SAVES = 0; "
    running = (
        "import mcrelay as m; m.run(m.Scenario(), 'max-link', slots=1e9, threads=1, out='run.h5')"
    )
    process = subprocess.Popen([sys.executable, "-c", saving_often + running])
    seen = wait_for_counts()
    process.kill()
    process.wait()
    kept = load("run.h5")
    assert not kept.complete
    assert kept[0].slots >= seen[0].slots
    assert "incomplete" in str(kept)
    whole = simulate(Scenario(), "max-link", slots=1e9)
    np.testing.assert_equal(resume("run.h5")[0].counts, whole.counts)


@posix_only
def test_ctrl_c_prints_and_keeps_what_there_is(spawn):
    process = spawn(LONG_RUN, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    seen = wait_for_counts()
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert process.returncode == 130
    assert str(load("run.h5")) in out
    assert load("run.h5")[0].slots > seen[0].slots
    assert "--resume run.h5" in err


@posix_only
def test_a_full_disk_keeps_the_last_checkpoint(spawn):
    import resource

    process = spawn(LONG_RUN)
    seen = wait_for_counts()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
    _, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "cannot write run.h5" in err
    assert "Traceback" not in err
    assert load("run.h5")[0].slots >= seen[0].slots
    assert os.listdir() == ["run.h5"]


@posix_only
def test_a_second_writer_is_refused_and_a_reader_blocks_nothing(spawn, cli):
    spawn(LONG_RUN)
    seen = wait_for_counts()
    for command in (f"{LONG_RUN} --overwrite", "run --resume run.h5"):
        assert cli(command) == (2, "", "mcrelay: another run is writing run.h5\n")
    with h5py.File("run.h5"):
        assert any(time.sleep(0.1) or load("run.h5")[0].slots > seen[0].slots for _ in range(300))


def test_nothing_is_overwritten_unasked(cli):
    Path("mine.h5").write_text("precious")
    for command in ("run --policy balance", "train --learner tql --episodes 1"):
        status, _, err = cli(f"{command} --out mine.h5")
        assert (status, Path("mine.h5").read_text()) == (2, "precious")
        assert "--overwrite" in err
    assert cli("run --policy balance --out mine.h5 --overwrite")[0] == 0
    assert load("mine.h5").complete


def test_a_policy_that_would_read_out_of_bounds_is_refused(trained):
    trained["tql"].save("policy.h5")
    with h5py.File("policy.h5", "r+") as file:
        file["scenario"].attrs["buffer"] = 4
    with pytest.raises(InputError, match="damaged"):
        mcrelay.load_policy("policy.h5")


def test_a_later_format_is_refused_by_version():
    run(Scenario(), ["balance"], slots=10, out="run.h5")
    with h5py.File("run.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="version 99"):
        load("run.h5")


@pytest.mark.parametrize("replicas", [1, 200])
def test_a_trace_adds_up_to_the_counts_and_changes_none(replicas):
    scenario = Scenario(snr_db=17, gain_re_db=22, stall_limit=5)
    options = {"slots": 50_001, "replicas": replicas, "warmup": 0}
    counts = simulate(scenario, "max-link", trace=True, out="run.h5", **options).counts
    np.testing.assert_equal(counts, simulate(scenario, "max-link", **options).counts)
    trace = read_trace("run.h5")
    assert trace["link_states"].shape == (50_001, 6)
    assert not trace["fills"][:replicas].any()
    owners, chosen = (
        np.arange(50_001) % replicas,
        trace["link_states"][range(50_001), trace["action"]],
    )
    np.testing.assert_array_equal(trace["outcome"], np.array([1, 2, 0])[chosen])
    for name, amounts in {
        "cop": trace["outcome"] == 1,
        "sop": trace["outcome"] == 2,
        "delivered": (trace["outcome"] == 0) & (trace["action"] >= 3),
        "drop": trace["drops"],
        "held": trace["fills"].sum(axis=1),
    }.items():
        np.testing.assert_array_equal(np.bincount(owners, amounts), counts[name])


def test_an_unfinished_trace_shows_its_rows_so_far():
    options = {"slots": 5e6, "trace": True}
    run(Scenario(), "balance", out="whole.h5", **options)
    with pytest.raises(Stop):
        run(Scenario(), "balance", out="a/100%.h5", progress=stop_at("simulating"), **options)
    rows = load("a/100%.h5")[0].slots
    expected = {name: column[:rows] for name, column in read_trace("whole.h5").items()}
    assert 0 < rows < 5e6
    np.testing.assert_equal(read_trace("a/100%.h5"), expected)


@pytest.mark.parametrize("fault", ["another run's", "an earlier copy", "damaged"])
def test_resume_refuses_a_trace_without_the_runs_own_rows(fault):
    options = {"slots": 5e6, "trace": True}
    for seed, name in enumerate(["a.h5", "b.h5"]):
        with pytest.raises(Stop):
            run(Scenario(), "balance", seed=seed, out=name, progress=stop_at("simul"), **options)
    if fault == "another run's":
        shutil.copy("b.h5.trace", "a.h5.trace")
    elif fault == "an earlier copy":
        shutil.copy("a.h5.trace", "backup")
        with pytest.raises(Stop):
            resume("a.h5", progress=stop_at("simul"))
        shutil.copy("backup", "a.h5.trace")
    else:
        with h5py.File("a.h5.trace", "r+") as file:
            file["results/0/trace/action"][5] ^= 1
    with pytest.raises(InputError, match="a.h5.trace is the trace of another run, or is damaged"):
        resume("a.h5")
    assert not load("a.h5").complete


def test_a_trace_takes_constant_memory():
    simulate(Scenario(), "max-link", slots=10, trace=True, out="compile.h5")
    tracemalloc.start()
    simulate(Scenario(), "max-link", slots=2e7, trace=True, out="run.h5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6 < 300e6 < os.path.getsize("run.h5")
    os.remove("run.h5")
