"""Changing one part of the paper's network, and keeping the rest."""

import h5py
import numpy as np
import pytest
from known import standard_error

import mcrelay
from mcrelay import InputError, Scenario, kernels, load, load_policy, run, simulate, solve, train

DF = {"relaying": "df", "snr_db": 15, "gain_re_db": 22}


class TwoAntennas(Scenario):
    """Combining two branches is Nakagami fading with m = 2."""

    def fade(self, hop, mean):
        return self.exponential(mean / 2) + self.exponential(mean / 2)


class WithMargin(Scenario):
    margin_db: float = 3.0

    def link_state(self, hop, snr, eavesdropper_snr):
        return super().link_state(hop, snr / 10 ** (self.margin_db / 10), eavesdropper_snr)


class AlwaysHeard(Scenario):
    def link_state(self, hop, snr, eavesdropper_snr):
        return kernels.INSECURE if self.chance(0.1) else kernels.USABLE


class WithBatteries(Scenario):
    charge: float = 0.1
    battery = mcrelay.state(float, "relays")

    def link_states(self, k, sr, rd, re, se):
        first, second = super().link_states(k, sr, rd, re, se)
        return first, second if self.battery[k] >= 1 else kernels.UNRELIABLE

    def play(self, action):
        super().play(action)
        for k in range(self.relays):
            spent = self.outcome == kernels.SUCCESS and action == self.relays + k
            self.battery[k] = min(self.battery[k] - spent + self.charge, 5)
            self.count("stored", self.battery[k] / self.relays)


def fullest_battery(link):
    return link.battery[link.relay] + link.hop if link.state == kernels.USABLE else -np.inf


def assert_near(result, exact, metrics=("cop", "sop", "delay")):
    for name in metrics:
        estimate = getattr(result, name)
        assert abs(estimate.value - getattr(exact, name).value) <= 4 * standard_error(estimate)


@pytest.mark.parametrize("policy", ["max-link", "buffer-state", "random"])
def test_another_fading_law(policy):
    exact = solve(Scenario(nakagami_m=2, **DF), policy)
    assert_near(simulate(TwoAntennas(**DF), policy), exact)


def test_another_test_of_a_link_is_a_setting_like_any_other():
    study = mcrelay.sweep(WithMargin(**DF), "max-link", {"margin_db": [0, 3]}, out="s.h5")
    assert_near(study[1], solve(Scenario(gain_sr_db=27, gain_rd_db=27, **DF), "max-link"))
    assert str(load("s.h5")) == str(study) and "WithMargin: margin_db 0 or 3" in str(study)


def test_no_event_is_taken_for_impossible():
    sop = simulate(AlwaysHeard(eavesdropper=False), "max-link").sop
    assert abs(sop.value - 0.1) <= 4 * standard_error(sop)


def test_new_state_and_a_new_metric_join_the_paper_s():
    model = WithBatteries(relaying="df")
    results = run(model, [fullest_battery, "balance"], slots=1e5, trace=True, out="a.h5")
    for result in load("a.h5"):
        assert result.throughput.value == pytest.approx(0.3, abs=0.002) and result.stored.value < 2
    assert "stored" in str(results)
    with h5py.File("a.h5") as file:
        assert file["results/0/trace/battery"].shape == file["results/0/trace/fills"].shape


@pytest.mark.parametrize("learner", ["tql", "dql-paper", "dql"])
def test_it_keeps_its_learners(learner):
    model = TwoAntennas(relays=2, buffer=2, **DF)
    schedule = {} if learner == "dql" else {"epsilon_decay": 0.997}
    train(model, learner, episodes=2000, **schedule).save("p.h5")
    learned, baseline = run(model, [load_policy("p.h5"), "max-link"])
    assert learned.waste.high < baseline.waste.low and "another" not in " ".join(learned.notes)


def test_the_methods_that_do_not_play_its_slot_refuse_it():
    model = WithMargin(**DF)
    with pytest.raises(InputError, match="does not support a subclass of Scenario"):
        simulate(model, "max-link", exact=True)
    with pytest.raises(InputError, match="optimal does not support a subclass"):
        train(model, "optimal")


@pytest.mark.parametrize("policy", ["balance", fullest_battery, "tql"])
def test_it_plays_in_python_on_the_same_draws(policy):
    model = WithBatteries(snr_db=18, relays=2)
    policy = train(model, "tql", episodes=50) if policy == "tql" else policy
    totals = mcrelay.play(model, policy, 300).totals
    counts = simulate(model, policy, slots=300, replicas=1, warmup=0).counts
    assert all(counts[name][0] == totals[name] for name in ("cop", "sop", "delivered", "held"))


class AddsToOurs(Scenario):
    def play(self, action):
        super().play(action)
        self.count("held", 5)


def test_the_paper_s_totals_cannot_be_added_to():
    with pytest.raises(InputError, match="has its own held"):
        simulate(AddsToOurs(), "max-link")
