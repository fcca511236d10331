import numpy as np
import pytest
from known import standard_error

from mcrelay import Scenario, Stop, drawn, load, resume, run, simulate, solve, state

QUICK = {"rare": True, "replicas": 16, "precision": 0.1, "slots": 5e7}


def assert_near(estimate, truth, truth_s_error=0.0):
    assert abs(estimate.value - truth) <= 4 * np.hypot(standard_error(estimate), truth_s_error)


@pytest.mark.parametrize(
    ("policy", "changes"),
    [
        ("max-link", {"snr_db": 30}),
        ("max-link", {"snr_db": 50}),
        ("max-link", {"snr_db": 12}),
        ("balance", {}),
        ("balance", {"relays": 6, "buffer": 4, "snr_db": 22}),
        ("optimal", {"relaying": "af-memoryless", "gain_sr_db": [33, 30, 38]}),
        ("max-link", {"nakagami_m": 2}),
        ("max-link", {"relays": 1, "snr_db": 45, "nakagami_m": 4, "eavesdropper": False}),
        ("max-link", {"nakagami_m": [0.5, 1, 2], "rician_k": [0, 6, 0], "snr_db": 40}),
        ("optimal", {"relaying": "af-memoryless", "rician_k": 3, "eavesdropper": False}),
        ("balance", {"eavesdropper_hears_source": True, "snr_db": 26}),
        ("balance", {"eavesdropper_known": False, "snr_db": 24}),
        ("balance", {"secrecy_test": "capacity", "snr_db": 0, "relays": 2, "secrecy_rate": 1}),
        ("random", {"snr_db": 90, "eavesdropper": False}),
        ("buffer-state", {"relay_snr_db": 35, "eavesdropper_snr_db": 30}),
    ],
)
def test_it_agrees_with_the_exact_chain(policy, changes):
    scenario = Scenario(**{"relaying": "df", **changes})
    exact, rare = solve(scenario, policy), simulate(scenario, policy, **QUICK)
    assert rare.stop == "precision"
    for metric in ("cop", "waste", "delay"):
        assert_near(getattr(rare, metric), getattr(exact, metric).value)


def test_it_finds_a_learned_policy_s_rare_mistakes(trained):
    scenario = Scenario(relaying="df", snr_db=45, eavesdropper=False)
    exact = solve(scenario, trained["dql-paper"])
    assert_near(simulate(scenario, trained["dql-paper"], **QUICK).cop, exact.cop.value)


@pytest.mark.parametrize(
    ("policy", "changes"),
    [
        ("max-link", {"snr_db": 24}),
        ("balance", {"snr_db": 22}),
        ("balance", {"snr_db": 20, "relays": 2, "buffer": 10}),
        ("max-link", {"snr_db": 20, "nakagami_m": 2}),
        ("max-link", {"snr_db": 28, "correlation": 0.95}),
        ("balance", {"snr_db": -18, "gain_re_db": 24, "secrecy_test": "capacity"}),
    ],
)
def test_it_agrees_with_brute_force_where_weak_packets_matter(policy, changes):
    scenario = Scenario(stall_limit=20, **changes)
    metrics = "waste" if "secrecy_test" in changes else "cop", "drop"
    plain = simulate(scenario, policy, slots=2e8)
    rare = simulate(scenario, policy, precision_of=metrics[0], **QUICK)
    for metric in metrics:
        known = getattr(plain, metric)
        assert_near(getattr(rare, metric), known.value, standard_error(known))


def test_frames():
    scenario = Scenario(relaying="df", snr_db=50, eavesdropper=False)
    both_fail = -np.expm1(-2 * scenario.threshold_snr / 1e8)
    assert_near(simulate(scenario, "best-relay", **QUICK).cop, both_fail**3)


def test_a_ratio_is_misled_by_an_eavesdropper_that_fades():
    scenario = Scenario.preset(
        "max-ratio", gain_sr_db=18, gain_rd_db=18, gain_re_db=-10, gain_se_db=-10
    )
    plain = simulate(scenario, "max-ratio", slots=2e8).sop
    rare = simulate(scenario, "max-ratio", precision_of="sop", **QUICK).sop
    assert_near(rare, plain.value, standard_error(plain))


def oldest_first(link):
    return link.head_age + link.head_snr * 1e-9 + link.random if link.state == 2 else -1


def test_a_rule_that_reads_the_head_packet_and_a_random_number():
    scenario = Scenario(relaying="df", snr_db=22)
    plain = simulate(scenario, oldest_first, slots=5e7).cop
    assert_near(simulate(scenario, oldest_first, **QUICK).cop, plain.value, standard_error(plain))


class Struck(Scenario):
    """Lightning, far rarer than any plain draw, and a count of its own for runs of rain."""

    rainy_days = state(int)
    is_struck = drawn(bool)

    def draw(self):
        self.is_struck = self.chance(1e-11)
        self.rainy_days = self.rainy_days + 1 if self.chance(0.2) else 0
        self.count("flood", self.rainy_days >= 10)
        super().draw()

    def link_state(self, hop, snr, eavesdropper_snr):
        return 0 if self.is_struck else super().link_state(hop, snr, eavesdropper_snr)


def test_a_subclass_s_own_draws_and_state():
    settings = {"relaying": "df", "snr_db": 45, "eavesdropper": False}
    result = simulate(Struck(**settings), "max-link", **QUICK | {"precision": 0.05})
    assert_near(result.cop, 1e-11 + solve(Scenario(**settings), "max-link").cop.value)
    assert_near(result.flood, 0.2**10)


class TwoAntennas(Scenario):
    def fade(self, hop, mean):
        return self.exponential(mean) + self.exponential(mean)


def test_a_subclass_s_own_fading():
    settings = {"relaying": "df", "eavesdropper": False}
    exact = solve(Scenario(nakagami_m=2, snr_db=30 + 10 * np.log10(2), **settings), "max-link")
    assert_near(simulate(TwoAntennas(**settings), "max-link", **QUICK).cop, exact.cop.value)


def test_it_is_unbiased_and_its_intervals_cover():
    scenario = Scenario(relaying="df", relays=2, buffer=2, snr_db=45, eavesdropper=False)
    truth = solve(scenario, "balance").cop.value
    runs = [simulate(scenario, "balance", seed=seed, **QUICK).cop for seed in range(100)]
    values = [cop.value for cop in runs]
    assert np.mean([cop.low <= truth <= cop.high for cop in runs]) >= 0.9
    assert abs(np.mean(values) - truth) <= 3.5 * np.std(values, ddof=1) / 10


@pytest.mark.parametrize(
    ("changes", "slots", "metric"),
    [
        ({"snr_db": 100, "eavesdropper": False}, 2e6, "cop"),
        ({"snr_db": 10}, 2e6, "sop"),
    ],
)
def test_it_withholds_what_it_cannot_vouch_for(changes, slots, metric):
    scenario = Scenario(relaying="df", relays=4, **changes)
    result = simulate(scenario, "max-link", rare=True, replicas=16, slots=slots)
    assert getattr(result, metric) is None
    assert any("cannot vouch" in note for note in result.notes)


@pytest.mark.parametrize("activity", ["warming up", "finding rare states", "simulating"])
def test_neither_threads_nor_a_break_change_it(activity):
    def stop(now, done, total):
        if activity in now:
            raise Stop

    scenario = Scenario(stall_limit=4)
    whole = simulate(scenario, "balance", threads=2, **QUICK)
    with pytest.raises(Stop):
        run(scenario, "balance", out="run.h5", progress=stop, **QUICK)
    resume("run.h5", threads=1)
    assert load("run.h5")[0].as_dict() == whole.as_dict()
