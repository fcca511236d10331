"""Start-up bias, settling and intervals."""

import numpy as np
import pytest
from known import CLASSIC, LONG_BUFFERS, LONG_BUFFERS_COP, LONG_BUFFERS_DELAY, standard_error

from mcrelay import Estimate, Scenario, simulate, solve, train
from mcrelay.methods import plan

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
    truth, runs = simulate(scenario, policy, slots=5e8, seed=200), over_seeds(scenario, policy)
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
    assert "not settled" in result.notes[0] and result.delay


def test_with_no_stall_limit_the_replica_length_is_stated():
    result = simulate(Scenario(stall_limit=None), "max-link", slots=100_000, replicas=10)
    assert "depend on the replica length: 10,000 slots" in result.notes[0]


def test_no_events_give_an_upper_bound():
    drop = simulate(Scenario(), "max-link").drop
    assert (drop.value, drop.low, drop.high) == (0, 0, pytest.approx(-np.log(0.025) / 1e6))


@pytest.mark.parametrize(
    ("changes", "policy", "metrics"),
    [
        ({}, "balance", ["sop", "sop_per_transmission"]),
        ({}, "usable:random", ["sop"]),
        ({}, "best-relay", ["drop"]),
        ({"secrecy_test": "capacity"}, "max-link", ["cop"]),
        ({"relaying": "df", "eavesdropper": False}, "max-link", ["sop", "drop"]),
        ({"secrecy_rate": 0, "stall_limit": None}, "max-link", ["sop", "drop"]),
    ],
)
def test_impossible_events_are_exactly_0(changes, policy, metrics):
    result = simulate(Scenario(**changes), policy, slots=1e4, details=True)
    assert [getattr(result, name) for name in metrics] == [Estimate(0, 0, 0)] * len(metrics)


def test_replicas_that_drop_packets_in_step_count_every_phase():
    runs = over_seeds(Scenario(gain_rd_db=0), "max-link", 100, precision=0.05)
    assert coverage(runs, "cop", 0.97002) >= 0.88 and coverage(runs, "drop", 0.02998) >= 0.88
    pooled = estimates(runs, "drop")[0]
    assert abs(pooled.mean() - 0.02998) <= 1e-5 + 4 * pooled.std() / 10


def test_a_cycle_longer_than_a_replica_biases_nothing():
    # Each of 3 relays drops a packet every 10,000 slots, and then waits about 25 for the next.
    runs = over_seeds(Scenario(snr_db=5, stall_limit=10_000), "max-link", 12)
    drops = estimates(runs, "drop")[0]
    assert abs(drops.mean() - 2.9925e-4) <= 4 * drops.std(ddof=1) / np.sqrt(len(runs))


def test_rare_events_count_every_phase_too():
    drop = simulate(Scenario(gain_rd_db=0), "max-link", rare=True, slots=7e6).drop
    assert abs(drop.value - 0.02998) <= 4 * standard_error(drop)


def test_intervals_allow_for_a_long_stall_that_was_not_seen():
    scenario = Scenario(snr_db=24, stall_limit=1000)
    truth = simulate(scenario, "max-link", slots=2e9, seed=200).cop.value
    assert coverage(over_seeds(scenario, "max-link"), "cop", truth) >= 0.9


def doubled(link):
    return 2 * link.snr


@pytest.mark.parametrize("policy", [doubled, "max-link"])
@pytest.mark.parametrize("slots", [1e4, 1e6])
def test_a_delay_that_depends_on_the_start_is_withheld(policy, slots):
    for seed in range(3):
        scenario = Scenario(relaying="df", snr_db=2, buffer=30)
        result = simulate(scenario, policy, slots=slots, seed=seed)
        assert result.delay is None and not result.settled
        assert "--warmup" in result.notes[0] and "delay" in " ".join(result.notes)


def test_what_no_start_changes_is_kept(monkeypatch):
    monkeypatch.setattr(plan, "_MOST_WORK", 2**38)
    result = simulate(Scenario(relays=16, buffer=400, snr_db=20), doubled)
    assert result.delay is None and result.cop.high < 1e-3 and result.throughput.value > 0.499


def test_a_trained_policy_is_no_more_trusted_than_a_rule():
    policy = train(Scenario(relaying="df", relays=1, buffer=30), "optimal")
    result = simulate(Scenario(relaying="df", relays=1, buffer=30, snr_db=2), policy)
    assert result.delay is None and not result.settled


def test_a_short_warm_up_withholds_only_what_it_spoils():
    short = simulate(Scenario(buffer=100), "max-link", warmup=10)
    assert short.delay is None and short.sop and not short.settled
    assert simulate(Scenario(), "max-link", warmup=10).delay


def test_the_remedy_works():
    scenario = Scenario(relaying="df", relays=1, snr_db=2.5, buffer=10)
    assert simulate(scenario, doubled).delay is None
    delay = simulate(scenario, doubled, warmup=2**21, slots=1e8).delay
    exact = solve(scenario, "max-link").delay.value
    assert abs(delay.value - exact) <= 4 * standard_error(delay)


def test_what_cannot_be_known_is_none():
    short = simulate(Scenario(), "max-link", slots=1000, replicas=1)
    assert short.cop.low is None
    assert short.cop.high is None
    dead = simulate(Scenario(snr_db=-50), "max-link")
    assert (dead.cop.value, dead.throughput.value, dead.delay) == (1, 0, None)
    assert any("no packet left" in note for note in dead.notes)
