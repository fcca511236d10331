"""On the command line, deep learners train in worker processes. That must change no result."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from systems import posix_only

from mcrelay import Scenario, load
from mcrelay.progress import Stop, silent
from mcrelay.relay.learners.training import Training
from mcrelay.study import training_ahead as ahead
from mcrelay.study.request import request


@pytest.fixture
def however_short(monkeypatch):
    monkeypatch.setattr(ahead, "_FEWEST_EPISODES", 0)


def two_learners(episodes):
    return request(Scenario, {}, ["dql-paper", "dql"], {"episodes": episodes})


def training(episodes):
    return Training(Scenario(), "dql", 0, {"episodes": episodes})


def test_workers_give_the_results_of_one_thread(cli, however_short, monkeypatch):
    command = "run --policy dql-paper balance dql --episodes 40 --train-seeds 2 --slots 1e4 --json"
    alone = cli(f"{command} --threads 1")[1]["results"]
    assert cli(f"{command} --threads 2")[1]["results"] == alone
    monkeypatch.setattr("mcrelay.learn.dql.train_dql", None)  # so only workers can train
    assert cli(f"{command} --threads 5")[1]["results"] == alone
    assert not multiprocessing.active_children()


def test_divergence_in_a_worker_is_reported(cli, however_short):
    flags = "--learning-rate 1 --hidden 1024 1024 --episodes 300 --train-seeds 2 --threads 3"
    status, document, _ = cli(f"run --policy dql-paper {flags} --json")
    assert (status, document["results"][0]["stop"]) == (1, "diverged")


@pytest.mark.parametrize(("episodes", "threads"), [(100, 2), (10**6, 1)])
def test_short_trainings_and_one_thread_start_no_process(episodes, threads):
    with ahead.training_ahead(two_learners(episodes), threads):
        assert not multiprocessing.active_children()


def test_a_worker_reports_its_progress_and_can_be_stopped():
    def progress(activity, done, total):
        assert (activity, total) == ("training", 10**6)
        if done:
            raise Stop

    with pytest.raises(Stop), ahead.training_ahead(two_learners(10**6), 2) as trainer:
        trainer(training(10**6), progress)
    assert not multiprocessing.active_children()


def test_a_killed_workers_training_is_done_again(however_short):
    with ahead.training_ahead(two_learners(40), 2) as trainer:
        for worker in multiprocessing.active_children():
            worker.kill()
        policy = trainer(training(40), silent)
    np.testing.assert_equal(policy.curve, training(40).run(silent).curve)


@pytest.mark.parametrize(
    ("send", "name", "status"), [("killpg", "SIGINT", 130), ("kill", "SIGKILL", -9)]
)
@posix_only
def test_workers_end_with_the_command(spawn, send, name, status):
    process = spawn(
        "run --policy dql-paper dql --episodes 1e6 --threads 2 --out run.h5",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not Path("run.h5").exists():
        time.sleep(0.05)
    getattr(os, send)(process.pid, getattr(signal, name))
    err = process.communicate(timeout=60)[1]  # the pipes stay open while any worker lives
    assert process.returncode == status
    assert "Traceback" not in err
    assert not load("run.h5").complete
