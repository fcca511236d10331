"""Start-up bias, settling and intervals."""

import numpy as np
import pytest
from known import CLASSIC, LONG_BUFFERS, LONG_BUFFERS_COP, LONG_BUFFERS_DELAY, standard_error

from mcrelay import Scenario, simulate

LONG_BUFFERS_TRUTH = {
    "cop": LONG_BUFFERS_COP,
    "throughput": (1 - LONG_BUFFERS_COP) / 2,
    "delay": LONG_BUFFERS_DELAY,
}


def over_seeds(scenario, policy, seeds=200, **options):
    return [simulate(scenario, policy, seed=seed, **options) for seed in range(seeds)]


def estimates(runs, metric):
    each = [getattr(run, metric) for run in runs]
    return np.array([(estimate.value, estimate.low, estimate.high) for estimate in each]).T


def coverage(runs, metric, truth):
    _, low, high = estimates(runs, metric)
    return np.mean((low <= truth) & (truth <= high))


def relative_width(runs, metric):
    value, low, high = estimates(runs, metric)
    return (high - low).mean() / (3.92 * value.std(ddof=1))


@pytest.mark.parametrize("options", [{"slots": 10_000}, {"slots": 300, "replicas": 1}])
def test_short_runs_pool_to_the_exact_values(options):
    runs = over_seeds(LONG_BUFFERS, "max-link", 600, **options)
    for count, truth in (("cop", LONG_BUFFERS_COP), ("held", 30)):
        values = np.array([run.counts[count].sum() / run.slots for run in runs])
        assert abs(values.mean() - truth) <= 3.5 * values.std(ddof=1) / np.sqrt(len(values))


def test_the_parity_of_the_fills_biases_nothing():
    scenario = Scenario(relays=1, buffer=2, snr_db=90, **CLASSIC)
    result = simulate(scenario, "max-link", slots=20_000, replicas=20_000)
    assert result.throughput.value == 0.5
    assert abs(result.counts["delivered"].mean() - 0.5) <= 4 * 0.5 / np.sqrt(20_000)


@pytest.mark.parametrize("options", [{}, {"slots": 200_000, "replicas": 1}])
def test_intervals_with_long_buffers_cover_and_are_tight(options):
    runs = over_seeds(LONG_BUFFERS, "max-link", **options)
    for metric, truth in LONG_BUFFERS_TRUTH.items():
        assert coverage(runs, metric, truth) >= 0.9
        assert relative_width(runs, metric) <= 1.3


@pytest.mark.parametrize("policy", ["max-link", "max-ratio"])
def test_intervals_under_af_are_tight_with_plenty_of_events(policy):
    runs = over_seeds(Scenario(), policy)
    for metric in ("sop", "waste", "throughput", "delay"):
        assert relative_width(runs, metric) <= 1.3


@pytest.mark.parametrize(("policy", "snr_db"), [("balance", 22), ("max-link", 23)])
def test_intervals_cover_when_outages_come_in_bursts(policy, snr_db):
    scenario = Scenario(snr_db=snr_db)
    truth, runs = simulate(scenario, policy, slots=1e9, seed=200), over_seeds(scenario, policy)
    for metric in ("cop", "drop", "waste", "throughput", "delay"):
        assert coverage(runs, metric, getattr(truth, metric).value) >= 0.9, metric


def test_the_largest_buffers_settle_by_default():
    result = simulate(Scenario(buffer=1024, snr_db=20, **CLASSIC), "max-link")
    assert result.settled
    assert abs(result.delay.value - 3072) <= 4 * standard_error(result.delay)


def test_a_long_stall_limit_settles_by_default():
    result = simulate(Scenario(snr_db=20, stall_limit=10_000), "balance")
    assert result.settled
    assert abs(result.waste.value - 0.79) <= 0.005 + 4 * standard_error(result.waste)


def test_too_short_a_warm_up_is_flagged():
    result = simulate(LONG_BUFFERS, "max-link", slots=10_000, warmup=0)
    assert (result.settled, result.start) == (False, "empty")
    assert "not settled" in result.notes[0]


def test_with_no_stall_limit_the_replica_length_is_stated():
    result = simulate(Scenario(stall_limit=None), "max-link", slots=100_000, replicas=10)
    assert "depend on the replica length: 10,000 slots" in result.notes[0]


def test_no_events_give_an_upper_bound():
    sop = simulate(Scenario(), "balance").sop
    assert (sop.value, sop.low, sop.high) == (0, 0, pytest.approx(-np.log(0.025) / 1e6))


def test_what_cannot_be_known_is_none():
    short = simulate(Scenario(), "max-link", slots=1000, replicas=1)
    assert short.cop.low is None
    assert short.cop.high is None
    dead = simulate(Scenario(snr_db=-50), "max-link")
    assert (dead.cop.value, dead.throughput.value, dead.delay) == (1, 0, None)
    assert any("no packet left" in note for note in dead.notes)
