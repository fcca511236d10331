"""Properties of the rules in `mcrelay.kernels`, which are the ones that the engine runs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain import PlainNetwork

from mcrelay import Scenario
from mcrelay import kernels as k
from mcrelay.kernels.links import RELAYING_MODES

snrs = st.floats(0, 1e17)
rates = st.floats(0.001, 30)
shares = st.floats(0, 1, exclude_max=True)
GOOD, LOUD, DEAD = 1e12, 1e12, 0.0

TABLE_2 = [
    (k.RECEIVE, 0, "full", k.CONNECTION_OUTAGE),
    (k.RECEIVE, 0, "not full", k.CONNECTION_OUTAGE),
    (k.RECEIVE, 2, "not full", k.SUCCESS),
    (k.RECEIVE, 2, "full", k.CONNECTION_OUTAGE),
    (k.FORWARD, 2, "empty", k.CONNECTION_OUTAGE),
    (k.FORWARD, 2, "not empty", k.SUCCESS),
    (k.FORWARD, 1, "empty", k.SECRECY_OUTAGE),
    (k.FORWARD, 1, "not empty", k.SECRECY_OUTAGE),
    (k.FORWARD, 0, "empty", k.CONNECTION_OUTAGE),
    (k.FORWARD, 0, "not empty", k.CONNECTION_OUTAGE),
    (None, 0, "any", k.CONNECTION_OUTAGE),
]


def one_relay(*values):
    return [np.array([value], float) for value in values]


@pytest.mark.parametrize(("hop", "state", "buffer_state", "expected"), TABLE_2)
@settings(max_examples=25)
@given(st.data(), st.integers(1, 12), st.sampled_from([k.AF, k.AF_MEMORYLESS, k.DF]))
def test_table_2(hop, state, buffer_state, expected, data, buffer, relaying):
    ranges = {"full": (buffer, buffer), "not full": (0, buffer - 1), "empty": (0, 0)}
    ranges |= {"not empty": (1, buffer), "any": (0, buffer)}
    fill = data.draw(st.integers(*ranges[buffer_state]))
    network = k.new_network(1, buffer, 7.0, 0.1, relaying, 100)
    for _ in range(fill):
        k.step(network, *one_relay(GOOD, GOOD, DEAD), 0)
    if hop == k.FORWARD:
        slot = one_relay(GOOD, GOOD if state else DEAD, LOUD if state == 1 else DEAD)
    else:
        slot = one_relay(GOOD if state else DEAD, DEAD, DEAD)
    if hop is not None:
        assert k.link_states(network, *slot)[hop] == state
        assert k.outcome(state, k.is_available(hop, fill, buffer)) == expected
    assert k.step(network, *slot, 2 if hop is None else int(hop)) == (expected, 0)
    moved = 0 if expected != k.SUCCESS else 1 if hop == k.RECEIVE else -1
    assert network.fills[0] == fill + moved


@given(snrs, snrs)
def test_af_is_below_both_hops(x, y):
    assert 0 <= k.af_snr(x, y) <= min(x, y) * (1 + 1e-15)
    x, y = np.float32(x), np.float32(y)
    assert 0 <= k.af_snr(x, y) <= float(min(x, y)) * (1 + 3e-7)


@given(snrs, snrs, snrs)
def test_af_grows_with_each_hop(x, y, more):
    assert k.af_snr(x + more, y) >= k.af_snr(x, y) * (1 - 1e-15) - 1e-300
    assert k.af_snr(x, y + more) >= k.af_snr(x, y) * (1 - 1e-15) - 1e-300


@given(rates)
def test_the_threshold_has_the_rate_as_its_capacity(rate):
    assert k.capacity(k.threshold_snr(rate)) == pytest.approx(rate, rel=1e-9)


@given(snrs, snrs, snrs, rates, rates)
def test_reliability_rises_with_snr_and_falls_with_rate(a, b, overheard, one_rate, another):
    (weak, strong), (slow, fast) = sorted([a, b]), sorted([one_rate, another])

    def reliable(snr, rate):
        threshold = k.threshold_snr(rate)
        second = k.second_hop_state(snr, overheard, threshold, k.leak_snr(rate, rate / 2))
        assert (k.first_hop_state(snr, threshold) == k.USABLE) == (second != k.UNRELIABLE)
        return second != k.UNRELIABLE

    assert reliable(weak, slow) <= reliable(strong, slow)
    assert reliable(weak, fast) <= reliable(weak, slow)


@given(snrs, snrs, rates, rates, shares, shares)
def test_security_falls_with_overheard_snr_and_secrecy_rate_and_rises_with_rate(
    a, b, one_rate, another, one_share, other_share
):
    (quiet, loud), (slow, fast) = sorted([a, b]), sorted([one_rate, another])
    lax, strict = sorted([one_share * slow, other_share * slow])

    def secure(overheard, rate, secrecy_rate):
        limits = k.threshold_snr(rate), k.leak_snr(rate, secrecy_rate)
        return k.second_hop_state(1e19, overheard, *limits) == k.USABLE

    assert secure(loud, slow, lax) <= secure(quiet, slow, lax)
    assert secure(loud, slow, strict) <= secure(loud, slow, lax)
    assert secure(loud, slow, strict) <= secure(loud, fast, strict)
    assert secure(loud, slow, 0.0)


@st.composite
def histories(draw):
    """A small network, and slots whose SNRs straddle its thresholds, with any actions."""
    scenario = Scenario(
        relays=draw(st.integers(1, 4)),
        buffer=draw(st.integers(1, 4)),
        rate=1,
        secrecy_rate=draw(st.sampled_from([0, 0.2, 0.9])),
        relaying=draw(st.sampled_from(RELAYING_MODES)),
        stall_limit=draw(st.integers(1, 5)),
    )
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    actions = draw(st.lists(st.integers(0, 2 * scenario.relays), min_size=30, max_size=80))
    slots = [(*rng.exponential([[12], [12], [2]], (3, scenario.relays)), a) for a in actions]
    s, mode = scenario, RELAYING_MODES.index(scenario.relaying)
    return s, k.new_network(s.relays, s.buffer, s.rate, s.secrecy_rate, mode, s.stall_limit), slots


@given(histories())
def test_each_slot_has_one_outcome_and_packets_are_conserved(history):
    scenario, network, slots = history
    outcomes, held = [], 0
    for *slot, action in slots:
        outcome, drops = k.step(network, *slot, action)
        outcomes.append(outcome)
        held += (outcome == k.SUCCESS) * (1 if action < scenario.relays else -1) - drops
        assert network.fills.sum() == held
        assert 0 <= network.fills.min() <= network.fills.max() <= scenario.buffer
    kinds = (k.SUCCESS, k.CONNECTION_OUTAGE, k.SECRECY_OUTAGE)
    assert sum(map(outcomes.count, kinds)) == len(slots)


@given(histories())
def test_packets_leave_in_the_order_that_they_came(history):
    scenario, network, slots = history
    arrivals = [[] for _ in range(scenario.relays)]
    for sr, rd, re, action in slots:
        if k.step(network, sr, rd, re, action)[0] == k.SUCCESS and action < scenario.relays:
            arrivals[action].append(sr[action])
        for relay, fill in enumerate(network.fills):
            kept = np.roll(network.packets[relay], -network.fronts[relay])[:fill]
            assert list(kept) == arrivals[relay][len(arrivals[relay]) - fill :]


@given(histories())
def test_the_kernels_follow_the_plain_model(history):
    scenario, network, slots = history
    plain, means = PlainNetwork(scenario), np.array(scenario.mean_snr("re"))
    rules = {"max-link": k.max_link, "max-ratio": k.max_ratio, "balance": k.balance}
    for *slot, action in slots:
        assert list(k.link_states(network, *slot)) == plain.states(*slot)
        for name, rule in rules.items():
            assert k.select(rule, network, *slot, means) == plain.baseline(name, *slot)
        assert k.step(network, *slot, action) == plain.step(*slot, action)
