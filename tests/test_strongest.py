"""Max-link on random words against max-link on SNRs. test_slot_for_slot.py has the plain model."""

import h5py
import numpy as np
import pytest

from mcrelay import Scenario, simulate
from mcrelay.kernels.fading import word_at
from mcrelay.policies import deploy_rule
from mcrelay.policies.deploy import deploy


def test_a_levels_word_is_right_in_both_tails():
    levels = np.geomspace(1e-6, 13, 3000).astype(np.float32)
    shares = np.array([word_at(level, np.float32(1)) for level in levels]) / 2**32
    np.testing.assert_allclose(shares, np.exp(-levels.astype(float)), rtol=5e-6, atol=2**-31)
    np.testing.assert_allclose(1 - shares, -np.expm1(-levels.astype(float)), rtol=5e-6, atol=2**-31)
    assert word_at(np.float32(0), np.float32(1)) == 2**32 - 1
    assert word_at(np.float32(np.inf), np.float32(1)) <= 1


@pytest.mark.parametrize(
    "changes",
    [
        {"relays": 1, "snr_db": 14, "stall_limit": 5, "gain_re_db": 28},
        {"relays": 6, "buffer": 5, "snr_db": 10, "gain_re_db": 30, "secrecy_rate": 1e-3},
        {"relays": 9, "buffer": 40, "relaying": "df", "snr_db": 8, "gain_re_db": 33},
        {"snr_db": 54, "gain_re_db": -13},  # as much headroom as it takes
        {"rate": 0.01, "secrecy_rate": 0.005, "snr_db": -15, "gain_re_db": -5},
        {"rate": 24, "snr_db": 118, "gain_re_db": 25},
    ],
)
def test_both_ways_count_alike_from_the_same_draws(changes, monkeypatch):
    scenario, settings = Scenario(**changes), {"slots": 400_000, "replicas": 2000, "warmup": 2}
    assert "strongest" in deploy("max-link", scenario).chooser.name
    words = simulate(scenario, "max-link", **settings)
    monkeypatch.setattr(deploy_rule, "means_if_equal", lambda scenario: None)
    snrs = simulate(scenario, "max-link", **settings)
    # The two round differently, to 1e-5, so a few replicas in a hundred may part ways.
    same = np.all([words.counts[name] == snrs.counts[name] for name in words.counts], axis=0)
    assert same.mean() > 0.97 and words.counts["sop"].any()


@pytest.mark.parametrize(
    "changes", [{"snr_db": 60}, {"gain_sr_db": 29}, {"gain_re_db": [1, 2, 3]}, {"nakagami_m": 2}]
)
def test_other_scenarios_take_the_usual_way(changes):
    assert "strongest" not in deploy("max-link", Scenario(**changes)).chooser.name


def test_every_traced_outcome_follows_from_the_traced_state():
    scenario = Scenario(snr_db=16, gain_re_db=24, stall_limit=4)
    traced = simulate(scenario, "max-link", slots=3e6, trace=True, out="t.h5")
    with h5py.File("t.h5") as file:
        states, action, outcome = (
            file[f"results/0/trace/{name}"][()] for name in ("link_states", "action", "outcome")
        )
    assert (np.array([1, 2, 0])[states[np.arange(len(action)), action]] == outcome).all()
    assert traced.waste == simulate(scenario, "max-link", slots=3e6).waste
