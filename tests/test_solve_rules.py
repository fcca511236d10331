"""`solve` with rules and channel models other than the paper's."""

import itertools
import math

import numpy as np
import pytest
from known import CLASSIC
from scipy import integrate, special, stats
from test_solve import assert_agree

from mcrelay import InputError, Scenario, simulate, solve, train
from mcrelay.errors import RuleError
from mcrelay.relay.exact.fading import Fading
from mcrelay.relay.exact.links import link_grades
from mcrelay.relay.rules.finding import usable

DF = {"relaying": "df", "snr_db": 18, "gain_re_db": 22}
UNEQUAL = DF | {"relays": 2, "gain_sr_db": [30, 26], "gain_rd_db": [27, 31], "gain_re_db": [20, 23]}
HEARS_SOURCE = {"eavesdropper_hears_source": True, "gain_se_db": 22}
CAPACITY = {"secrecy_test": "capacity", "secrecy_rate": 0.5}
UNKNOWN = {"eavesdropper_known": False}


def mixed_ties(link, nudge=1e-9):
    """Links in every state tie, and some only because float32 loses the nudge."""
    if link.state == 0 and link.fill == 1:
        return -math.inf
    is_better_hop = link.mean_snr > link.other_mean_snr
    return 1.0 + (link.state + link.fill + is_better_hop) % 2 + nudge * link.relay


def reckless(network):
    """It reacts to every state of a first hop, and takes links that are weak, leaky or closed."""
    for k in range(network.relays):
        if network.states[k] == 1 and network.fills[k] == 1:
            return k
        if network.available[k] and network.states[k] == 2 and network.fills[k] < 2:
            return k
    best = np.argmax(network.fills + (network.rd_mean > network.sr_mean))
    return network.relays + best


def strongest(link):
    return link.snr


def agree(scenario, policy):
    exact = solve(scenario, policy)
    assert exact.waste.value + 2 * exact.throughput.value == pytest.approx(1, abs=1e-11)
    assert_agree(exact, simulate(scenario, policy, slots=4e6))


@pytest.mark.parametrize(
    "policy",
    ["relay-first", "random", "usable:random", "usable:max-link", mixed_ties, usable(reckless)],
    ids=lambda policy: getattr(policy, "name", None),
)
def test_rules_agree_with_the_simulator(policy):
    agree(Scenario(**UNEQUAL), policy)


@pytest.mark.parametrize(
    "changes",
    [
        HEARS_SOURCE,
        CAPACITY,
        UNKNOWN,
        UNKNOWN | HEARS_SOURCE,
        UNKNOWN | CAPACITY | {"secrecy_rate": 7},
        CAPACITY | {"secrecy_rate": 0},
        {"source_snr_db": 21, "gain_re_db": 5, "eavesdropper_snr_db": 40},
    ],
    ids="+".join,
)
def test_channel_models_agree_with_the_simulator(changes):
    fading = {"nakagami_m": [2, 1, 0.5], "rician_k": [0, 3, 0]}
    scenario, elsewhere = Scenario(**UNEQUAL | fading | changes), Scenario(**UNEQUAL)
    table = train(elsewhere, "tql", episodes=300, epsilon_decay=1)
    lists = "optimal" if scenario.eavesdropper_known else train(elsewhere, "optimal")
    for policy in (mixed_ties, reckless, table, lists):
        agree(scenario, policy)


@pytest.mark.parametrize("policy", [reckless, "random", "optimal"])
def test_other_fading_under_af_memoryless(policy):
    changes = {"relaying": "af-memoryless", "nakagami_m": [3, 1, 2], "rician_k": [0, 5, 0]}
    agree(Scenario(**UNEQUAL | changes), policy)


@pytest.mark.parametrize("changes", [HEARS_SOURCE, CAPACITY, {"rician_k": 4}], ids="+".join)
def test_no_rule_beats_the_optimum(changes):
    scenario = Scenario(**DF | changes)
    least = solve(scenario, "optimal").waste
    assert least.high - least.low <= 1e-7 * least.value
    for rule in ("balance", "usable:buffer-state", "usable:max-link"):
        assert solve(scenario, rule).waste.high >= least.low


def test_the_nakagami_af_outage():
    links = CLASSIC | {"relaying": "af-memoryless", "snr_db": 10, "nakagami_m": 2}
    outage = link_grades(Scenario(**links))[0].chances[0, :, 0].sum()
    assert outage == pytest.approx(0.426265412911762, rel=1e-12)


@pytest.mark.parametrize("k", [0.01, 3, 30, 100])
def test_both_of_rice_s_tails_keep_their_digits(k):
    snrs, counts = np.geomspace(1e-30, 100, 200), np.arange(1000)[:, None]
    found = Fading(1.0, 1.0, k).below_and_above(snrs)
    for tail, gamma_tail in zip(found, (special.gammainc, special.gammaincc), strict=True):
        truth = (stats.poisson.pmf(counts, k) * gamma_tail(counts + 1, (k + 1) * snrs)).sum(axis=0)
        np.testing.assert_allclose(tail, truth, rtol=1e-10, atol=1e-110)
    parts = stats.poisson.pmf(counts, k) * stats.gamma.pdf(snrs, counts + 1, scale=1 / (k + 1))
    density = Fading(1.0, 1.0, k).density(snrs)
    np.testing.assert_allclose(density, parts.sum(axis=0), rtol=1e-10, atol=1e-110)


@pytest.mark.parametrize(("m", "snr_db"), [(0.5, 50), (3, 20), (100, 6), (100, 4)])
def test_max_link_s_closed_form_holds_under_nakagami_fading(m, snr_db):
    result = solve(Scenario(snr_db=snr_db, nakagami_m=m, **CLASSIC), "max-link")
    fills = np.array(list(itertools.product(range(4), repeat=3)))
    links = (fills > 0).sum(axis=1) + (fills < 3).sum(axis=1)
    outages = special.gammainc(m, 3 * m / 10 ** (snr_db / 10)) ** links
    truth = np.average(outages, weights=links / (1 - outages))
    assert result.cop.value == pytest.approx(truth, rel=1e-9, abs=0)


def test_the_capacity_test_s_closed_form():
    scenario = Scenario(**DF | CAPACITY | {"gain_rd_db": 130})
    rd, re = scenario.mean_snr("rd")[0], scenario.mean_snr("re")[0]
    fails = (2 * re - rd * math.expm1(-1 / rd)) / (rd + 2 * re)
    found = link_grades(scenario)[0].by_link[-1, :2].sum()
    assert found == pytest.approx(fails, rel=1e-11, abs=0)


def test_a_hopeless_link_s_rare_wins_keep_their_digits():
    """One relay that is half full: its first hop must beat a second that is 60 dB stronger."""
    changes = {"relays": 1, "buffer": 2, "snr_db": 10, "gain_rd_db": 60, "nakagami_m": 2}
    shares = solve(Scenario(**CLASSIC | changes), "max-link").distribution.marginals()[0]
    sr, rd = stats.gamma(2, scale=5), stats.gamma(2, scale=5e6)
    wins = integrate.quad(lambda x: sr.pdf(x) * rd.cdf(x), 3, 500, epsabs=0, epsrel=1e-12)[0]
    assert shares[2] / shares[1] == pytest.approx(wins / rd.sf(3), rel=1e-9, abs=0)


def relay_first_choices(receivers, senders, fills, buffer):
    return senders or receivers


def buffer_state_choices(receivers, senders, fills, buffer):
    tiers = [
        [k for k in senders if fills[k[0]] == buffer > 1],
        [k for k in receivers if fills[k[0]] == 0],
        *([k for k in senders if fills[k[0]] == fill] for fill in range(buffer, 1, -1)),
        *([k for k in receivers if fills[k[0]] == fill] for fill in range(buffer)),
        senders,
    ]
    return next(filter(None, tiers), [])


@pytest.mark.parametrize(
    ("name", "choices"),
    [("relay-first", relay_first_choices), ("buffer-state", buffer_state_choices)],
)
@pytest.mark.parametrize(("relays", "buffer"), [(2, 1), (2, 4), (3, 3)])
def test_schemes_against_a_plain_chain(name, choices, relays, buffer):
    """Links are equal, so the strongest of several is any of them with equal chances."""
    weak, links = -math.expm1(-3 / 10**0.6), list(itertools.product(range(relays), (1, -1)))
    states = list(itertools.product(range(buffer + 1), repeat=relays))
    steps = np.zeros((len(states), len(states)))
    for (i, fills), works in itertools.product(
        enumerate(states), itertools.product((0, 1), repeat=2 * relays)
    ):
        able = [(k, d) for k, d in itertools.compress(links, works) if 0 <= fills[k] + d <= buffer]
        by_hop = ([link for link in able if link[1] == d] for d in (1, -1))
        picks = choices(*by_hop, fills, buffer) or [(0, 0)]
        for k, d in picks:
            after = states.index(tuple(fill + d * (n == k) for n, fill in enumerate(fills)))
            steps[i, after] += np.prod(np.where(works, 1 - weak, weak)) / len(picks)
    balance = np.vstack([steps.T - np.eye(len(states)), np.ones(len(states))])
    shares = np.linalg.lstsq(balance, np.eye(len(balance))[-1])[0]
    cop = shares @ steps.diagonal()
    result = solve(Scenario(relays=relays, buffer=buffer, snr_db=6, **CLASSIC), name)
    assert result.cop.value == pytest.approx(cop, rel=1e-8)
    assert result.delay.value == pytest.approx(2 * shares @ np.sum(states, axis=1) / (1 - cop))


def classic(name, relays, buffer, snr_db):
    return solve(Scenario(relays=relays, buffer=buffer, snr_db=snr_db, **CLASSIC), name)


@pytest.mark.parametrize("relays", [2, 3, 4])
def test_buffer_state_has_full_diversity_and_a_delay_that_ignores_the_buffer(relays):
    for buffer in (3, 4, 10):
        lower, higher = (classic("buffer-state", relays, buffer, snr) for snr in (40, 50))
        assert math.log10(lower.cop.value / higher.cop.value) == pytest.approx(2 * relays, abs=0.01)
        assert higher.delay.value == pytest.approx(2 * relays + 1, rel=1e-3)


@pytest.mark.parametrize("buffer", [1, 3, 20])
def test_relay_first_s_delay_nears_that_of_bufferless_relaying(buffer):
    assert classic("relay-first", 3, buffer, 40).delay.value == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize(
    ("policy", "changes"),
    [(strongest, {}), ("max-ratio-mean", {}), ("max-ratio", {"eavesdropper": False})],
)
def test_rules_that_equal_max_link(policy, changes):
    scenario = Scenario(**DF | changes)
    assert solve(scenario, policy).waste == solve(scenario, "max-link").waste


def test_faults_point_at_the_rule():
    def undefined_when_full(link):
        return math.nan if link.fill == link.buffer and link.hop == link.relay else 1.0

    def overreaches(network):
        return network.idle + network.fills[0] // 3

    solve(Scenario(**DF | {"relays": 1}), undefined_when_full)  # only on a link that is closed
    with pytest.raises(RuleError, match=r"line \d+.*returns NaN, given hop=1, relay=1.*fill=3"):
        solve(Scenario(**DF), undefined_when_full)
    with pytest.raises(RuleError, match=r"line \d+.*the action 7.*fills=\[3 0 0\]"):
        solve(Scenario(**DF), overreaches)


@pytest.mark.parametrize(
    ("changes", "policy", "cause"),
    [
        ({}, lambda link: link.head_age, "reads head_age"),
        ({}, lambda network: np.argmax(network.sr), "reads sr"),
        ({}, "max-max", "frames"),
        ({}, lambda observations: observations[:, 0], "outside agent"),
        ({"gain_re_db": [1, 2, 3]}, "max-ratio-mean", "reads snr"),
        ({"eavesdropper_hears_source": True}, "max-ratio-mean", "reads snr"),
        ({"relaying": "af-memoryless"}, "usable:random", "af-memoryless"),
        ({"relays": 6}, reckless, "states"),
        ({"correlation": 0.9}, "balance", "correlation"),
        (HEARS_SOURCE | CAPACITY, "balance", "eavesdropper_hears_source.*secrecy_test"),
        (CAPACITY | {"relaying": "af-memoryless"}, "optimal", "secrecy_test"),
        (UNKNOWN, "optimal", "eavesdropper_known"),
    ],
)
def test_refusals_name_their_cause(changes, policy, cause):
    with pytest.raises(InputError, match=cause):
        solve(Scenario(**DF | changes), policy)
