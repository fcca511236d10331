"""The known schemes against closed forms. test_solve_rules.py has those that need a chain."""

import math

import numpy as np
import pytest

from mcrelay import InputError, Scenario, simulate

SLOTS = 4e6


def classic(**changes):
    scenario = Scenario.preset("classic", snr_db=8, **changes)
    return scenario, -math.expm1(-3 / 10**0.8)


def assert_near(estimate, expected):
    """Within four standard errors."""
    assert abs(estimate.value - expected) <= estimate.high - estimate.low


@pytest.mark.parametrize("relays", [1, 3])
def test_best_relay(relays):
    scenario, p = classic(relays=relays)
    result = simulate(scenario, "best-relay", slots=SLOTS)
    assert_near(result.cop, (1 - (1 - p) ** 2) ** relays)
    assert_near(result.delay, 1)


def test_best_relay_under_af_fails_as_one_af_link_does():
    scenario = Scenario(relays=1, eavesdropper=False, stall_limit=1)
    result = simulate(scenario, "best-relay", slots=SLOTS)
    assert_near(result.cop, 0.0343312778898431)
    assert result.drop.value == 0


def test_max_max_with_two_relays():
    """Of 6 packets in two buffers of 6, all splits but the two ends have both links on each hop."""
    scenario, p = classic(relays=2, buffer=6)
    inner, end = (1 - p**2) ** 2, (1 - p) ** 2
    # The split moves each way in a quarter of the inner successes, and in every one at an end.
    weights = np.array([2 / end, 5 * 4 / inner])
    result = simulate(scenario, "max-max", slots=SLOTS)
    assert_near(result.cop, 1 - weights @ [end, inner] / weights.sum())
    assert result.start == "half-full"


def test_hybrid_runs_from_best_relay_to_the_ideal_max_max():
    scenario, p = classic(buffer=1)
    assert_near(simulate(scenario, "hybrid", slots=SLOTS).cop, (1 - (1 - p) ** 2) ** 3)
    ideal = 1 - (1 - p**3) ** 2
    cop = simulate(classic(buffer=60)[0], "hybrid", slots=SLOTS).cop
    assert ideal < cop.high and cop.low < ideal + 2 * 3 / 60 * ((1 - (1 - p) ** 2) ** 3 - ideal)


def test_hybrid_with_room_for_one_packet_and_a_spare():
    """Two links pair up only if the empty relay receives and the other one forwards."""
    scenario, p = classic(relays=2, buffer=2)
    best_relay = (1 - (1 - p) ** 2) ** 2
    # Pairing rescues the frames in which just those two links work.
    assert_near(simulate(scenario, "hybrid", slots=SLOTS).cop, best_relay - (p * (1 - p)) ** 2)


def test_a_random_link_fails_as_one_link_does_and_the_modifier_gives_max_links_outage():
    scenario, p = classic(relays=2, buffer=2)
    assert_near(simulate(scenario, "random", slots=SLOTS).cop, p)
    links = np.array([sum((f > 0) + (f < 2) for f in fills) for fills in np.ndindex(3, 3)])
    weights = links / (1 - p**links)
    assert_near(
        simulate(scenario, "usable:random", slots=SLOTS).cop, weights @ p**links / weights.sum()
    )


def test_max_ratio_with_the_mean_shuns_the_relay_that_is_overheard():
    """With L = 1 and SNRs far above the threshold, a link wins in proportion to its mean score."""
    scenario = Scenario(relays=2, buffer=1, relaying="df", gain_re_db=[-20, -10], snr_db=40)
    use = simulate(scenario, "max-ratio-mean", slots=SLOTS, details=True).relay_use
    first = 10 / 11  # exponentials with means 10 and 1
    assert use[0] + use[2] == pytest.approx(first, abs=4 * math.sqrt(first * (1 - first) / SLOTS))


@pytest.mark.parametrize(
    ("name", "changes", "settings", "message"),
    [
        ("max-max", {}, {}, "needs --relaying df"),
        ("best-relay", {}, {"trace": True, "out": "a.h5"}, "works in frames"),
        ("max-ratio", {"eavesdropper_known": False}, {}, "max-ratio-mean"),
        ("max-link", {"correlation": 0.9, "relaying": "df"}, {"exact": True}, "correlation"),
        ("max-link", {}, {"rare": True, "details": True}, "details"),
    ],
)
def test_what_does_not_go_together_is_refused_by_name(name, changes, settings, message):
    with pytest.raises(InputError, match=message):
        simulate(Scenario(**changes), name, **settings)
