import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from systems import posix_only

import mcrelay
from mcrelay import Scenario
from mcrelay.methods import remote
from mcrelay.study.workers import process_pool


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("workers")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": elsewhere}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(os.chdir, elsewhere)  # so that they see none of the test's files
        yield client


def kill_a_busy_worker(client, killed):
    pids, deadline = client.run(os.getpid), time.monotonic() + 60
    while not killed and time.monotonic() < deadline:
        for address in [address for address, keys in client.processing().items() if keys][:1]:
            os.kill(pids[address], signal.SIGKILL)
            killed.append(address)
        time.sleep(0.02)


@pytest.mark.parametrize(
    "words",
    [
        "sweep --policy max-link saved.h5 --vary snr-db 20 25 30 --slots 1e8",
        "run --policy saved.h5 --snr-db 20 --slots 200000001 --replicas 300",
    ],
)
@posix_only
def test_a_cluster_that_loses_a_worker_gives_the_local_counts(cli, client, words):
    mcrelay.train(Scenario(), "tql", episodes=50).save("saved.h5")
    local, killed = cli(f"{words} --json")[1], []
    client.wait_for_workers(2)
    killer = threading.Thread(target=kill_a_busy_worker, args=(client, killed))
    killer.start()
    status, spread, _ = cli(f"{words} --json --scheduler {client.scheduler.address}")
    killer.join()
    assert status == 0 and killed and spread["results"] == local["results"]


def test_a_client_serves_as_an_executor_and_learners_come_back(client):
    arguments = Scenario(), "dql-paper", {"snr_db": [20]}
    settings = {"episodes": 20, "slots": 1e4}
    spread = mcrelay.sweep(*arguments, executor=client, **settings)[0]
    assert spread.cop == mcrelay.sweep(*arguments, **settings)[0].cop
    assert spread.trained.network.layers[0].base is not None


def test_what_cannot_be_spread_is_refused(cli, client):
    status, _, err = cli(f"run --rare --policy max-link --scheduler {client.scheduler.address}")
    assert status == 2 and "cannot be spread" in err


def test_a_worker_of_another_version_stops_the_sweep(client, monkeypatch):
    monkeypatch.setattr(remote, "ENGINE", -1)
    with pytest.raises(mcrelay.WorkerError, match="differs"):
        mcrelay.sweep(Scenario(), "max-link", {"snr_db": [20]}, executor=client, out="s.h5")
    assert mcrelay.load("s.h5")[0].stop == "unfinished"


def test_a_broken_executor_stops_the_sweep_and_keeps_its_file():
    with process_pool(1) as pool:
        pool.submit(os._exit, 1).exception()
        with pytest.raises(mcrelay.WorkerError):
            mcrelay.sweep(Scenario(), "max-link", {"snr_db": [20]}, executor=pool, out="s.h5")
    assert mcrelay.resume("s.h5").complete


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.mark.parametrize("how", ["kill", "terminate"])
@pytest.mark.parametrize("command", ["sweep --vary snr-db 20 25", "run"])
def test_a_lost_scheduler_gets_one_line(spawn, command, how):
    flags = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
    words = f"-m distributed.cli.dask_scheduler {flags} --scheduler-file scheduler.json"
    scheduler = subprocess.Popen([sys.executable, *words.split()], stderr=subprocess.DEVNULL)
    try:
        wait_until(Path("scheduler.json").exists)
        with Client(scheduler_file="scheduler.json", set_as_default=False) as watcher:
            address = watcher.scheduler.address
            process = spawn(
                f"{command} --policy max-link --slots 1e10 --out a.h5 --scheduler {address}"
            )
            # With no workers, the tasks wait.
            wait_until(
                lambda: watcher.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            )
        getattr(scheduler, how)()
        err = process.communicate(timeout=60)[1]
    finally:
        scheduler.kill()
        scheduler.wait()
    line, *others = [x for x in err.splitlines() if not x.startswith(("Grid", "Compiling"))]
    assert not others, err
    assert process.returncode == 1 and "scheduler was lost" in line and "--resume a.h5" in line
