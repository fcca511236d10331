"""Max-link on random words against max-link on SNRs. test_slot_for_slot.py has the plain model."""

import h5py
import numpy as np
import pytest
from lanes import in_lanes

from mcrelay import Scenario, simulate
from mcrelay.relay import max_link_shortcut
from mcrelay.relay.deploy import deploy
from mcrelay.relay.max_link_shortcut import MaxLinkShortcut, word_at


def test_a_levels_word_is_right_in_both_tails():
    levels = np.geomspace(1e-6, 13, 3000).astype(np.float32)
    shares = in_lanes(word_at, levels / np.float32(np.log(2))) / 2**32
    np.testing.assert_allclose(shares, np.exp(-levels.astype(float)), rtol=5e-6, atol=2**-31)
    np.testing.assert_allclose(1 - shares, -np.expm1(-levels.astype(float)), rtol=5e-6, atol=2**-31)
    assert in_lanes(word_at, np.float32([0, np.inf])).tolist() == [2**32 - 1, 1]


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
def test_both_ways_count_alike(changes, monkeypatch):
    scenario, settings = Scenario(**changes), {"slots": 4_000_000, "replicas": 2000, "warmup": 0}
    assert isinstance(deploy("max-link", scenario).model, MaxLinkShortcut)
    words = simulate(scenario, "max-link", **settings).counts
    monkeypatch.setattr(max_link_shortcut, "suits", lambda scenario: False)
    snrs = simulate(scenario, "max-link", seed=1, **settings).counts
    for name in words:
        error = np.sqrt((words[name].var() + snrs[name].var()) / 2000)
        assert abs(words[name].mean() - snrs[name].mean()) <= 4 * error, name
    assert words["sop"].any()


@pytest.mark.parametrize("relaying", ["af", "df"])
@pytest.mark.parametrize("changes", [{"secrecy_rate": 0}, {"eavesdropper": False}])
def test_what_cannot_leak_never_does(changes, relaying):
    scenario = Scenario(gain_re_db=40, relaying=relaying, **changes)
    assert isinstance(deploy("max-link", scenario).model, MaxLinkShortcut)
    assert not simulate(scenario, "max-link").counts["sop"].any()


@pytest.mark.parametrize(
    "changes",
    [
        {"snr_db": 60},
        {"gain_sr_db": 29},
        {"gain_re_db": [1, 2, 3]},
        {"nakagami_m": 2},
    ],
)
def test_other_scenarios_take_the_usual_way(changes):
    assert not isinstance(deploy("max-link", Scenario(**changes)).model, MaxLinkShortcut)


def test_every_traced_outcome_follows_from_the_traced_state():
    scenario = Scenario(snr_db=16, gain_re_db=24, stall_limit=4)
    traced = simulate(scenario, "max-link", slots=3e6, trace=True, out="t.h5")
    with h5py.File("t.h5") as file:
        states, action, outcome = (
            file[f"results/0/trace/{name}"][()] for name in ("link_states", "action", "outcome")
        )
    assert (np.array([1, 2, 0])[states[np.arange(len(action)), action]] == outcome).all()
    assert traced.waste == simulate(scenario, "max-link", slots=3e6).waste
