import dataclasses
import json
import os

import numpy as np
import pytest

from mcrelay import InputError, Scenario, Stop, run, simulate
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.simulation import Simulation
from mcrelay.progress import silent
from mcrelay.relay.deploy import deploy
from mcrelay.relay.metrics import METRICS


@pytest.mark.parametrize("slots", [1, 2, 255, 257, 12_345, 1_000_003])
@pytest.mark.parametrize("replicas", [None, 1, 7, 300])
def test_exactly_the_slots_asked_for_are_counted(slots, replicas):
    result = simulate(Scenario(snr_db=-20), "max-link", slots=slots, replicas=replicas)
    assert result.slots == result.counts["slots"].sum() == result.counts["cop"].sum() == slots
    assert np.ptp(result.counts["slots"]) <= 1


def test_the_largest_run_is_planned_and_can_stop():
    def stop_once_counting(activity, done, total):
        if activity == "simulating":
            raise Stop

    deployment = deploy("max-link", Scenario())
    simulation = Simulation(lambda: deployment, Options(slots=1e13), {}, Workers(2), silent)
    with pytest.raises(Stop):
        simulation.run(stop_once_counting)
    result = simulation.report()
    assert 0 < result.slots == result.counts["slots"].sum() < 1e13
    assert result.stop == "unfinished"


def test_counters_outlast_32_bits():
    scenario = Scenario(relays=64, buffer=1024, relaying="df", gain_rd_db=-100)
    result = simulate(scenario, "max-link", slots=200_000, replicas=1, warmup=200_000)
    assert result.counts["held"][0] == 200_000 * 64 * 1024


@pytest.mark.parametrize("changes", [{}, {"buffer": 12, "snr_db": 18}])
def test_threads_change_no_count_and_seeds_do(changes):
    def counts(**options):
        return simulate(Scenario(**changes), "max-ratio", slots=3e6, replicas=700, **options).counts

    np.testing.assert_equal(counts(threads=1), counts(threads=2))
    np.testing.assert_equal(counts(threads=1), counts(threads=7))
    assert (counts(seed=1)["held"] != counts()["held"]).any()


def test_a_result_does_not_depend_on_its_company():
    together = run(Scenario(), ["balance", "max-link"])
    np.testing.assert_equal(together["max-link"].counts, simulate(Scenario(), "max-link").counts)


def test_the_library_prints_and_writes_nothing(capfd):
    simulate(Scenario(), "tql", episodes=5)
    assert capfd.readouterr() == ("", "")
    assert not os.listdir()


@pytest.mark.parametrize("rate", [0.001, 30])
@pytest.mark.parametrize(
    "gains", [(150, 150, 150), (150, 150, -100), (-100, 150, -100), (-100,) * 3]
)
@pytest.mark.parametrize("policy", ["max-link", "max-ratio", "balance"])
def test_the_ends_of_the_allowed_ranges_give_numbers(rate, gains, policy):
    named = dict(zip(["gain_sr_db", "gain_rd_db", "gain_re_db"], gains, strict=True))
    scenario = Scenario(snr_db=0, rate=rate, secrecy_rate=rate / 2, **named)
    result = simulate(scenario, policy, slots=10_000)
    json.dumps(result.as_dict(), allow_nan=False)
    assert result.waste.value == (0 if rate < 1 and gains == (150, 150, -100) else pytest.approx(1))
    for estimate in filter(None, (getattr(result, metric) for metric in METRICS)):
        assert 0 <= estimate.low <= estimate.value <= estimate.high


def test_a_scenario_is_frozen_and_takes_numpy_values():
    scenario = Scenario(relays=np.int64(2), snr_db=np.float32(20), gain_re_db=np.array([1, 2]))
    assert scenario == Scenario(relays=2, snr_db=20, gain_re_db=(1, 2))
    assert len({scenario, dataclasses.replace(scenario)}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        scenario.relays = 3


@pytest.mark.parametrize("settings", [{"slot": 5}, {"trace": True}, {"slots": True}])
def test_bad_keywords_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        simulate(Scenario(), "max-link", **settings)
