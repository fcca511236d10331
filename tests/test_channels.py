"""Fading laws, outdated knowledge, the eavesdropper's variants and the metrics on request."""

import math

import h5py
import numpy as np
import pytest
from lanes import in_lanes, watch
from scipy import integrate, stats
from test_schemes import assert_near
from test_slot_for_slot import HARSH

import mcrelay
from mcrelay import InputError, Scenario, simulate
from mcrelay.kernels.words import octaves
from mcrelay.model.fading_laws import along, quantile_lines

LAWS = [
    ({"nakagami_m": 0.5}, stats.gamma(0.5, scale=2)),
    ({"nakagami_m": 2.7}, stats.gamma(2.7, scale=1 / 2.7)),
    ({"nakagami_m": 100}, stats.gamma(100, scale=0.01)),
    ({"rician_k": 4}, stats.ncx2(2, 8, scale=0.1)),
    ({"rician_k": 100}, stats.ncx2(2, 200, scale=1 / 202)),
]


def drawn(scenario, kind):
    """The seen or the true SNRs of relay 0, shaped (hop, draws)."""
    snrs = watch(scenario, "balance", 400)[0][kind][:, :, 0]
    return snrs.transpose(1, 0, 2).reshape(3, -1).astype(float)


def faded(words, law):
    return in_lanes(lambda word: along(quantile_lines(*law), octaves(word)), words)


@pytest.mark.parametrize(("changes", "law"), LAWS)
def test_both_tails_of_a_fading_law_are_right_down_to_a_billionth(changes, law):
    warps = Scenario(**changes).law("sr")
    counts = np.geomspace(3, 2**31, 2000).astype(np.uint32) | 1
    chances = counts / 2**32
    np.testing.assert_allclose(law.cdf(faded(-counts, warps).astype(float)), chances, rtol=3e-4)
    np.testing.assert_allclose(law.sf(faded(counts, warps).astype(float)), chances, rtol=3e-3)


def test_each_hop_has_its_own_law_and_keeps_its_mean():
    scenario = Scenario(nakagami_m=[2.7, 1, 1], rician_k=[0, 4, 0])
    laws, means = [LAWS[1][1], LAWS[3][1], stats.expon()], [1e6, 1e6, 10**3.5]
    for snrs, law, mean in zip(drawn(scenario, "true"), laws, means, strict=True):
        assert stats.kstest(snrs / mean, law.cdf).pvalue > 1e-3
        assert abs(snrs.mean() / mean - 1) < 4 * law.std() / math.sqrt(len(snrs))


def test_the_nakagami_reference_value():
    changes = {"relays": 1, "snr_db": 10, "nakagami_m": 2, "relaying": "af"}
    result = simulate(Scenario.preset("classic", **changes), "best-relay", slots=1e7)
    assert_near(result.cop, 0.426265412911762)


def test_the_truth_is_rician_around_an_outdated_estimate():
    rho, scenario = 0.8, Scenario(correlation=[0.8, 1, 1])
    (seen, seen_rd, _), true = drawn(scenario, "seen"), drawn(scenario, "true")
    scatter = 1e6 * (1 - rho**2) / 2
    levels = stats.ncx2.cdf(true[0] / scatter, 2, rho**2 * seen / scatter)
    assert stats.kstest(levels, "uniform").pvalue > 1e-3 and (true[1] == seen_rd).all()


@pytest.mark.parametrize("rho", [0, 0.9])
def test_outdated_selection_between_two_links(rho):
    """With L = 1, two links are always available. The better estimate's truth has a closed form."""
    scenario, x = (
        Scenario.preset("classic", relays=2, buffer=1, snr_db=15, correlation=rho),
        3 / 10**1.5,
    )
    expected = 1 - 2 * math.exp(-x) + math.exp(-2 * x / (2 - rho**2))
    assert_near(simulate(scenario, "max-link", slots=4e6).cop, expected)


def test_powers_and_a_fixed_eavesdropper_only_set_the_means():
    changed = Scenario(source_snr_db=20, relay_snr_db=25, eavesdropper_snr_db=38)
    same = Scenario(gain_sr_db=20, gain_rd_db=25, gain_re_db=8)
    assert simulate(changed, "max-ratio").waste == simulate(same, "max-ratio").waste
    assert Scenario(snr_db=50, eavesdropper_snr_db=38).mean_snr_db("re") == (38,) * 3


def test_an_unknown_eavesdropper_is_hidden_from_rules_and_learners():
    scenario = Scenario(relaying="df", snr_db=38, eavesdropper_known=False)
    leak = math.exp(-(4**6.9 - 1) / 10**4.3)
    for policy in ("balance", "usable:max-link", mcrelay.train(Scenario(), "dql", episodes=300)):
        result = simulate(scenario, policy, details=True)
        forwards = sum(result.relay_use[3:])
        assert_near(result.sop, leak * forwards)
    assert simulate(scenario, lambda link: math.nan if link.state == 1 else 0).slots
    learned = mcrelay.train(scenario, "tql", episodes=300).table.reshape([4, 2, 3] * 3)
    assert learned[:, :, 2].any() and not learned[:, :, 1].any()


def max_ratio_sop(zeta, main, heard):
    """K = 1, L = 2, equal hops: the middle state picks the larger ratio r, whose law is known.

    A link with ratio r and eavesdropper e fails if (r - g) e < g - 1, for g = 4^ζ.
    """
    g, scale = 4**zeta, main / heard

    def fails(r):
        limit = (g - 1) / (r - g) if r > g else math.inf
        return stats.gamma.cdf(limit, 2, scale=1 / (1 / heard + r / main))

    def outage(links):
        def density(u):  # of the best ratio's quantile u
            return links * u ** (links - 1) * fails(scale * u / (1 - u))

        return integrate.quad(density, 0, 1, points=[g / (g + scale)])[0]

    one, two = outage(1), outage(2)
    weights = np.array([2 / (1 - one), 2 / (1 - two)])
    return weights @ [one, two] / weights.sum()


def test_the_classic_max_ratio_curve():
    scenario, zetas = Scenario.preset("max-ratio", relays=1, buffer=2), [0, 0.5, 1, 2, 3, 4, 5]
    for result in mcrelay.sweep(scenario, "max-ratio", {"secrecy_rate": zetas}, slots=2e6):
        assert_near(result.sop, max_ratio_sop(result.scenario.secrecy_rate, 1000, 10**0.5))
        assert result.cop.value == 0


def test_under_the_papers_test_an_overheard_source_leaks_too():
    scenario = Scenario(
        relaying="df", eavesdropper_hears_source=True, gain_se_db=12, gain_re_db=-50
    )
    result = simulate(scenario, "max-link", details=True)
    leak = math.exp(-(4**6.9 - 1) / 10**4.2)
    assert_near(result.sop, leak * sum(result.relay_use[:3]))
    assert_near(result.secure_throughput, result.throughput.value * (1 - leak))
    assert simulate(scenario, "balance").sop.value == 0


def test_the_capacity_test_still_drops_a_hopeless_packet():
    scenario = Scenario(secrecy_test="capacity", secrecy_rate=2, snr_db=-10, gain_re_db=-20)
    result = simulate(scenario, "max-link")
    assert result.drop.value > 0 and result.settled


@pytest.mark.parametrize("changes", [{}, {"buffer": 12}, {"relaying": "df", "buffer": 400}])
def test_details_match_a_trace_followed_packet_by_packet(changes):
    scenario = Scenario(**{**HARSH, "relays": 1, **changes})
    settings = {"slots": 30_000, "replicas": 1, "warmup": 0}
    result = simulate(scenario, "random", details=True, trace=True, out="t.h5", **settings)
    with h5py.File("t.h5") as file:
        rows = [file[f"results/0/trace/{name}"][()] for name in ("action", "outcome", "drops")]
    queue, delays, overheard = [], [], 0
    for slot, (action, outcome, drops) in enumerate(zip(*rows, strict=True)):
        if (action, outcome) == (1, 2):
            queue[0][1] = True
        if (action, outcome) == (1, 0) or drops:
            birth, was_heard = queue.pop(0)
            delays.append(slot - birth)
            overheard += was_heard and not drops
        if (action, outcome) == (0, 0):
            queue.append([slot, False])
    stored = mcrelay.load("t.h5")[0]
    assert stored.as_dict() == result.as_dict() and stored.counts["overheard"] == overheard > 0
    for name, share in {"delay_p50": 0.5, "delay_p90": 0.9, "delay_p99": 0.99}.items():
        exact = np.quantile(delays, share, method="inverted_cdf")
        assert exact * 0.996 < getattr(stored, name).value <= exact
    assert stored.relay_use == tuple(np.bincount(rows[0]) / 30_000)
    assert stored.sop_per_transmission.value == stored.sop.value
    assert simulate(scenario, "random", **settings).waste == result.waste


def test_sop_per_transmission_leaves_idle_slots_out():
    def often_idle(link):
        return link.snr if link.random < 0.2 else -math.inf

    settings = {"slots": 30_000, "details": True, "trace": True, "out": "t.h5"}
    result = simulate(Scenario(**HARSH), often_idle, **settings)
    with h5py.File("t.h5") as file:
        action, outcome = (file[f"results/0/trace/{name}"][()] for name in ("action", "outcome"))
    assert result.sop_per_transmission.value == (outcome == 2).sum() / (action < 6).sum()
    assert result.sop_per_transmission.low > 1.2 * result.sop.high


def test_details_survive_a_sweeps_file_and_a_pause(monkeypatch):
    arguments, settings = (Scenario(**HARSH), "balance", {"buffer": [3]}), {"details": True}
    whole = mcrelay.sweep(*arguments, **settings)
    monkeypatch.setattr(mcrelay.study.spreading, "_SECONDS_A_SLICE", 0)
    mcrelay.sweep(*arguments, out="s.h5", **settings)
    assert mcrelay.load("s.h5")[0].as_dict() == whole[0].as_dict()
    assert whole[0].delay_p90.low <= whole.array("delay_p90")[0, 0] <= whole[0].delay_p90.high
    assert "delay_p99" in str(whole)


def test_a_preset_lies_under_the_flags(cli):
    printed = cli("run --preset classic --rate 2 --policy max-link --slots 1e3 --json")[1]
    assert printed["results"][0]["scenario"] == Scenario.preset("classic", rate=2).as_dict()
    assert "nakagami_m 2/1/1" in cli("run --nakagami-m 2 1 1 --policy random --details")[1]


@pytest.mark.parametrize(
    "changes",
    [
        {"rician_k": 1, "nakagami_m": 2},
        {"correlation": 0.5, "rician_k": 1},
        {"nakagami_m": [2, 2]},
        {"gain_se_db": 0},
        {"gain_re_db": 0, "eavesdropper_snr_db": 3},
        {"secrecy_test": "capacity", "eavesdropper": False},
        {"snr_db": 10, "source_snr_db": 3, "relay_snr_db": 3},
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        Scenario(**changes)
