"""Properties of the rules in `mcrelay.kernels`, which are the ones that the engine runs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain import PlainNetwork

from mcrelay import kernels as k
from mcrelay import testing

snrs = testing.snrs()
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
def histories(draw, edges=True):
    """A small network in any state, and slots whose SNRs straddle its thresholds, with any actions.

    With `edges`, the first few slots have SNRs that no fading gives: 0, huge or on a threshold.
    """
    s = draw(testing.scenarios(variants=False))
    network = k.new_network(s.relays, s.buffer, s.rate, s.secrecy_rate, s.relaying, s.stall_limit)
    start = draw(testing.buffers(s))
    network.stalls[:] = start["stalls"]
    for relay, packets in enumerate(start["packets"]):
        network.fills[relay] = len(packets)
        network.packets[relay, : len(packets)] = [packet["snr"] for packet in packets]
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    actions = draw(st.lists(st.integers(0, 2 * s.relays), min_size=30, max_size=80))
    channels = draw(st.lists(testing.channels(s), max_size=3)) if edges else []
    channels += [rng.exponential(s.means) for _ in actions[len(channels) :]]
    return s, network, [(*each, action) for each, action in zip(channels, actions, strict=True)]


def held_packets(network):
    rings = zip(network.packets, network.fronts, network.fills, strict=True)
    return [np.roll(ring, -front)[:fill].tolist() for ring, front, fill in rings]


@given(histories())
def test_each_slot_has_one_outcome_and_packets_are_conserved(history):
    scenario, network, slots = history
    outcomes, held = [], network.fills.sum()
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
    arrivals = held_packets(network)
    for sr, rd, re, action in slots:
        if k.step(network, sr, rd, re, action)[0] == k.SUCCESS and action < scenario.relays:
            arrivals[action].append(sr[action])
        for kept, came in zip(held_packets(network), arrivals, strict=True):
            assert kept == came[len(came) - len(kept) :]


@given(histories(edges=False))  # on a threshold, its logarithms may round the other way
def test_the_kernels_follow_the_plain_model(history):
    scenario, network, slots = history
    plain, means = PlainNetwork(scenario), np.array(scenario.mean_snr("re"))
    plain.stalls = network.stalls.tolist()
    for queue, packets in zip(plain.queues, held_packets(network), strict=True):
        queue.extend(packets)
    rules = {"max-link": k.max_link, "max-ratio": k.max_ratio, "balance": k.balance}
    for *slot, action in slots:
        assert list(k.link_states(network, *slot)) == plain.states(*slot)
        for name, rule in rules.items():
            assert k.select(rule, network, *slot, means) == plain.baseline(name, *slot)
        assert k.step(network, *slot, action) == plain.step(*slot, action)


def has_one_outcome(slot):
    is_success = slot.after.outcome == k.SUCCESS
    assert is_success + slot.counts["cop"] + slot.counts["sop"] == 1


def conserves_packets(slot):
    before, after = (sum(map(len, net.packets)) for net in (slot.before, slot.after))
    received = slot.after.outcome == k.SUCCESS and slot.action < slot.before.relays
    assert after == before + received - slot.counts["delivered"] - slot.counts["drop"]


def leaks_only_on_an_insecure_link(slot):
    assert slot.counts["sop"] == ([*slot.before.states, k.UNRELIABLE][slot.action] == k.INSECURE)


def drops_only_at_the_stall_limit(slot):
    limit = slot.before.most_stalls
    assert max(slot.after.stalls) < limit
    assert slot.counts["drop"] <= slot.before.stalls.count(limit - 1)


def any_action(network):
    return min(int(network.random * (network.idle + 1)), network.idle)


def test_the_model_keeps_these_rules_in_its_variants_and_in_the_lanes():
    invariants = [has_one_outcome, conserves_packets]
    invariants += [leaks_only_on_an_insecure_link, drops_only_at_the_stall_limit]
    scenarios = testing.scenarios(relays=2, buffer=st.integers(1, 3), relaying="af")
    testing.check(scenarios, any_action, invariants, examples=12, slots=15)
