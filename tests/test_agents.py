import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import mcrelay
from mcrelay import InputError, RuleError, Scenario

LOSSY = Scenario(snr_db=20, stall_limit=5)


class TableAgent:
    def __init__(self, table):
        self.table = table

    def __call__(self, observations):
        first, second, fills = np.split(observations.astype(int), 3, axis=1)
        return self.table[(6 * fills + 3 * (first == 2) + second) @ [24**2, 24, 1]]


def first_usable(observations, action_masks):
    return action_masks.argmax(axis=1)


def last_usable(obs, action_masks):
    return 5 - action_masks[:, 5::-1].argmax(axis=1)


def test_an_agent_with_a_tql_table_gives_that_policys_counts_details_and_trace():
    tql = mcrelay.train(LOSSY, "tql", episodes=200)
    settings = {"slots": 100_001, "replicas": 300, "details": True, "trace": True}
    own, outside = mcrelay.run(LOSSY, [tql, TableAgent(tql.table)], out="run.h5", **settings)
    assert own.drop.value > 0 and outside.policy == "TableAgent"
    np.testing.assert_equal(outside.counts, own.counts)
    assert (outside.waste, outside.relay_use) == (own.waste, own.relay_use)
    with h5py.File("run.h5") as file:
        traces = [{n: a[()] for n, a in file[f"results/{i}/trace"].items()} for i in range(2)]
    np.testing.assert_equal(*traces)


def test_an_agent_with_snrs_and_masks_is_max_link_on_usable_links():
    def strongest(observations, action_masks):
        sizes.add(len(observations))
        snrs = np.column_stack([observations[:, 9:15], np.zeros(len(observations))])
        return np.argmax(np.where(action_masks, snrs, -1), axis=1)

    sizes, policies = set(), [mcrelay.agent(strongest, snrs=True), "usable:max-link"]
    outside, own = mcrelay.run(LOSSY, policies, slots=100_000, replicas=300, warmup=0)
    np.testing.assert_equal(outside.counts, own.counts)
    assert sizes == {128, 300}  # the pilot's replicas, then all of the run's at once


def test_an_agent_may_see_every_stored_packet():
    def hoarder(observations, action_masks):
        stored = observations[:, 9:].reshape(-1, 3, 3)
        np.testing.assert_array_equal((stored >= LOSSY.threshold_snr).sum(2), observations[:, 6:9])
        fills.update(observations[:, 6].tolist())
        return first_usable(observations, action_masks)

    fills = set()
    mcrelay.simulate(LOSSY, mcrelay.agent(hoarder, packets=True), slots=10_000)
    assert fills == {0, 1, 2, 3}


def test_agents_in_a_sweep_or_on_workers_give_the_counts_of_their_own_runs():
    agents, settings = [first_usable, last_usable], {"slots": 200_000, "replicas": 256}
    study = mcrelay.sweep(LOSSY, agents, {"snr_db": [20, 25]}, **settings)
    with ThreadPoolExecutor(2) as executor:
        alone = mcrelay.run(LOSSY, agents, executor=executor, **settings)
    assert study.array("waste")[:, 0].tolist() == [result.waste.value for result in alone]
    assert len(set(study.array("waste").ravel())) == 4


def test_a_resumed_run_ends_as_an_unbroken_one_and_needs_the_same_agent():
    def stop(activity, done, total):
        if "simulating" in activity:
            raise mcrelay.Stop

    whole = mcrelay.simulate(LOSSY, first_usable, slots=2_000_000)
    with pytest.raises(mcrelay.Stop):
        begun = functools.partial(first_usable)
        mcrelay.run(LOSSY, begun, slots=2_000_000, out="run.h5", progress=stop)
    assert 0 < mcrelay.load("run.h5")[0].slots < whole.slots
    with pytest.raises(InputError, match="edited"):
        mcrelay.resume("run.h5", rules=[mcrelay.agent(first_usable, snrs=True)])
    resumed = mcrelay.resume("run.h5", rules=[functools.partial(first_usable)])
    np.testing.assert_equal(resumed[0].counts, whole.counts)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda n: 0, r"shape \(128,\), not \(\)"),
        (lambda n: np.zeros((n, 1), int), r"not \(128, 1\)"),
        (lambda n: np.zeros(n), "integers, not float64"),
        (lambda n: np.full(n, np.nan), "integers"),
        (lambda n: None, "integers, not NoneType"),
        (lambda n: (np.zeros(n, int), None), "first of the pair"),
        (lambda n: np.arange(n), "from 0 to 6, not 127"),
        (lambda n: np.full(n, -1), "not -1"),
        (lambda n: 1 / 0, r"test_agents.py, line \d+: mine fails: ZeroDivisionError"),
    ],
)
def test_an_improper_answer_gets_one_line(answer, cause):
    with pytest.raises(RuleError, match=cause) as caught:
        mcrelay.simulate(LOSSY, mcrelay.agent(lambda rows: answer(len(rows)), "mine"), slots=1000)
    assert "mine" in str(caught.value) and "\n" not in str(caught.value)


def test_the_command_line_runs_an_agent_and_refuses_what_cannot_follow_one(cli):
    Path("mine.py").write_text("def idle(observations):\n    return [6] * len(observations)\n")
    (result,) = cli("run --policy mine.py:idle --slots 1000 --json")[1]["results"]
    assert result["cop"]["value"] == 1
    for command in ("run --rare", "solve --relaying df"):
        status, _, message = cli(f"{command} --policy mine.py:idle")
        assert status == 2 and "mine.py:idle" in message
