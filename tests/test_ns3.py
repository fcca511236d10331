import ctypes.util
import os
import signal
import time
from pathlib import Path

import pytest
from test_schemes import assert_near
from test_underwater import by_hand

import mcrelay
from mcrelay.underwater import Field, route

if os.name == "nt":
    pytest.skip("needs the signals of POSIX", allow_module_level=True)

needs_ns3 = pytest.mark.skipif(
    not ctypes.util.find_library("ns3-uan") and "MCRELAY_NEEDS_NS3" not in os.environ,
    reason="ns-3 is not installed: apt-get install g++ libns3-dev",
)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp()))


def test_without_ns3_the_message_has_the_install_command(cli, monkeypatch):
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    status, _, err = cli("route --engine ns3")
    assert status == 2 and "apt-get install g++ libns3-dev" in err


@needs_ns3
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {
            "nodes": 300,
            "frequency_khz": 10,
            "power_db": 120,
            "wind": 3,
            "threshold_db": 6,
            "bit_rate": 2000,
        },
    ],
)
def test_the_engines_agree_with_no_fading_and_no_contention(changes):
    field, names = Field(fading=False, duration=300, **changes), ["greedy", "depth", "optimal"]
    for ours, theirs in zip(route(field, names), route(field, names, engine="ns3"), strict=True):
        assert (theirs.delivery.value, theirs.hops.value) == (ours.delivery.value, ours.hops.value)
        assert theirs.delay.value == pytest.approx(ours.delay.value, rel=1e-4)
        assert theirs.energy.value == pytest.approx(ours.energy.value, rel=1e-9)


@needs_ns3
def test_one_fading_link_in_ns3_by_hand():
    study = route(Field(duration=1e6), "greedy", positions=[[0, 0, 0], [0, 450, 0]], engine="ns3")
    arrives, seconds, joules, _ = by_hand(450, True)
    assert_near(study[0].delivery, arrives)
    assert_near(study[0].delay, seconds)
    assert_near(study[0].energy, joules / arrives)


@needs_ns3
def test_packets_collide_in_ns3():
    field = Field(fading=False, interval=1, duration=300)
    assert route(field, "optimal", engine="ns3")[0].delivery.high < 0.9
    assert "collide" in route(field, "optimal")[0].notes[0]


@needs_ns3
def test_a_policy_trained_on_one_engine_runs_on_the_other():
    field = Field(nodes=8, void=0, power_db=126, fading=False, duration=600)
    best = route(field, "optimal")[0].delay.value
    for home, away in (("ns3", "builtin"), ("builtin", "ns3")):
        trained = route(field, ["dql", "tql"], engine=home, episodes=600, out=f"{home}.h5")
        for there, here in zip(route(field, f"{home}.h5", engine=away), trained, strict=True):
            assert there.delivery.value == 1 and there.delay.value < 1.3 * best
            assert there.delay.value == pytest.approx(here.delay.value, rel=1e-4)


@needs_ns3
def test_a_second_command_compiles_nothing(spawn):
    for _ in range(2):
        process = spawn("route --engine ns3 --policy tql --episodes 2 --duration 60")
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 0 and "Compiling" not in said


def test_a_failure_before_any_result_promises_none(cli, monkeypatch):
    def die(*arguments):
        raise mcrelay.EngineError("ns-3 died")

    monkeypatch.setattr("mcrelay.underwater.job._engine", die)
    status, _, err = cli("route --policy greedy")
    assert status == 1 and err.rstrip().endswith("ns-3 died")


def ns3_children(process):
    listed = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/children")]
    return [int(pid) for pid in " ".join(listed).split()]


def is_gone(pid):
    for _ in range(50):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.1)
    return False


@needs_ns3
@pytest.mark.parametrize(
    ("to_ns3", "to_python", "status", "message"),
    [
        (signal.SIGKILL, 0, 1, "ns-3 died with status -9"),
        (signal.SIGSTOP, 0, 1, "no answer for 2 s"),
        (signal.SIGSTOP, signal.SIGKILL, -9, ""),
        (0, signal.SIGINT, 130, "Interrupted"),
    ],
)
def test_a_failure_keeps_the_results_and_leaves_no_process(
    spawn, to_ns3, to_python, status, message
):
    process = spawn("route --engine ns3 --policy optimal dql --duration 600 --timeout 2 --out r.h5")
    deadline = time.monotonic() + 120
    while not (Path("r.h5").exists() and mcrelay.load("r.h5")[0].packets and ns3_children(process)):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.1)
    time.sleep(0.5)
    (child,) = ns3_children(process)
    os.kill(child, to_ns3)
    os.kill(process.pid, to_python)
    assert message in process.communicate(timeout=30)[1] and process.returncode == status
    stored = mcrelay.load("r.h5")
    assert is_gone(child) and stored["optimal"].delivery and not stored.complete
