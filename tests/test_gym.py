import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from plain import PlainNetwork

import mcrelay.gym
from mcrelay import InputError, Scenario

RELAY = "mcrelay/Relay-v0"
AS_DQL = {"snrs": True, "packets": True, "reward": "cost"}


def test_a_preset_is_a_start_that_fields_change():
    env = gymnasium.make(RELAY, preset="classic", rate=2)
    assert env.unwrapped.scenario == Scenario.preset("classic", rate=2)


def any_allowed(masks, rng):
    return np.argmax(masks * rng.random(masks.shape), axis=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keywords", [{}, {"snrs": True, "scenario": Scenario(buffer=2)}, AS_DQL])
def test_it_passes_gymnasiums_checker_without_a_warning(keywords):
    check_env(gymnasium.make(RELAY, **keywords).unwrapped)


@pytest.mark.parametrize("changes", [{"stall_limit": 3}, {"relaying": "df", "buffer": 10}])
def test_each_step_is_the_plain_models(changes):
    scenario = Scenario(relays=2, snr_db=16, gain_re_db=22, **changes)
    envs = gymnasium.make_vec(RELAY, 131, scenario=scenario, snrs=True)
    networks, rng = [PlainNetwork(scenario) for _ in range(131)], np.random.default_rng(0)
    (observations, info), met = envs.reset(seed=0), set()
    for _ in range(60):
        assert observations in envs.observation_space
        masks, before = envs.action_masks(), observations.tolist()
        np.testing.assert_array_equal(masks, info["action_mask"])
        actions = any_allowed(masks | (rng.random((131, 1)) < 0.3), rng)
        observations, rewards, _, _, info = envs.step(actions)
        for i, (network, row) in enumerate(zip(networks, before, strict=True)):
            snrs = row[6:8], row[8:10], row[10:12]
            states, heads = network.states(*snrs), [network.head(k)[0] for k in range(2)]
            assert row[:6] + row[12:] == [*states, *network.fills, *heads, 0]
            assert masks[i].tolist() == [*(np.equal(states, 2) & network.available()), True]
            outcome, drops = network.step(*snrs, actions[i])
            assert (info["outcome"][i], info["drops"][i]) == (outcome, drops)
            assert rewards[i] == (1 if outcome == 0 else 0 if actions[i] == 4 else -1)
            met |= {outcome, "drop" if drops else outcome}
    assert met == {0, 1, 2, *["drop"] * (scenario.relaying == "af")}


@pytest.mark.parametrize("buffer", [3, 10])
def test_an_agent_may_see_every_packet_and_pay_for_waste(buffer):
    scenario = Scenario(buffer=buffer, snr_db=16, gain_re_db=22, stall_limit=3)
    envs = gymnasium.make_vec(RELAY, 20, scenario=scenario, **AS_DQL)
    networks, rng = [PlainNetwork(scenario) for _ in range(20)], np.random.default_rng(0)
    observations, met = envs.reset(seed=0)[0], set()
    for _ in range(100):
        before, actions = observations.tolist(), any_allowed(envs.action_masks(), rng)
        observations, rewards, *_ = envs.step(actions)
        for network, row, action, reward in zip(networks, before, actions, rewards, strict=True):
            stored = [[*queue, *[0] * (buffer - len(queue))] for queue in network.queues]
            assert row[22:] == row[envs.columns["packets.snr"]] == sum(stored, [])
            outcome, drops = network.step(
                *[row[envs.columns[n]] for n in ("sr", "rd", "re")], action
            )
            assert reward == -(outcome != 0) - drops
            met.add((outcome, drops > 0))
    assert met >= {(0, False), (0, True), (1, False), (1, True)}


@pytest.mark.parametrize(
    ("changes", "surprises"),
    [
        ({"eavesdropper_known": False, "eavesdropper_hears_source": True}, {2}),
        ({"correlation": 0.5}, {1, 2}),
    ],
)
def test_it_shows_what_the_controller_sees_and_judges_by_the_truth(changes, surprises):
    envs = gymnasium.make_vec(RELAY, 200, snrs=True, gain_re_db=15, **changes)
    rng, outcomes = np.random.default_rng(0), set()
    envs.reset(seed=0)
    for _ in range(100):
        actions = any_allowed(envs.action_masks(), rng)
        observations, *_, info = envs.step(actions)
        outcomes |= set(info["outcome"][actions < 6].tolist())
    assert outcomes == {0, *surprises}
    shown = observations[:, 15:18].any(), observations[:, 21].any(), 1 in observations[:, :6]
    assert any(shown) == envs.scenario.eavesdropper_known


def test_the_snrs_follow_the_fading_law():
    observations, _ = gymnasium.make_vec(RELAY, 4000, snrs=True, nakagami_m=4).reset(seed=0)
    snrs = observations[:, 9:15] / 1e6
    assert (snrs.mean(), snrs.var()) == pytest.approx((1, 1 / 4), rel=0.05)


def test_episodes_are_truncated_and_the_next_step_starts_empty():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(RELAY, 3, max_episode_steps=2))
    envs.reset(seed=0)
    steps = [envs.step([0, 1, 6]) for _ in range(5)]
    assert [step[3].all() for step in steps] == [False, True, False, False, True]
    assert not any(step[2].any() for step in steps)
    assert steps[1][0][:, 6:].any() and not steps[2][0][:, 6:].any() and not steps[2][1].any()
    assert steps[4][4]["episode"]["l"].tolist() == [2, 2, 2]
    env = gymnasium.make(RELAY, max_episode_steps=2)
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_a_seed_reproduces_and_earlier_arrays_stay_as_they_were():
    def play(seed):
        kept = [envs.reset(seed=seed), *[envs.step([0, 1]) for _ in range(2)]]
        copied = pickle.loads(pickle.dumps(kept))
        later = [envs.step([2, 3])[0] for _ in range(4)]
        np.testing.assert_equal(kept, copied)
        return np.array([kept[0][0], *later])

    envs = gymnasium.make_vec(RELAY, 2, snrs=True, max_episode_steps=3)
    first = play(1)
    np.testing.assert_array_equal(first, play(1))
    assert (first != play(2)).any() and (first[0] != first[2]).any()
    single = pickle.loads(pickle.dumps(mcrelay.gym.RelayEnv(snrs=True)))
    np.testing.assert_array_equal(single.reset(seed=1)[0], first[0, 0])


@pytest.mark.parametrize(
    ("action", "cause"),
    [(7, "0 to 6"), (-1, "0 to 6"), (2**32, "0 to 6"), (1.0, "integers"), ([1], "shape")],
)
def test_a_bad_action_is_refused_and_changes_nothing(action, cause):
    env, untouched = (mcrelay.gym.RelayEnv(snrs=True) for _ in range(2))
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    untouched.reset(seed=0)
    with pytest.raises(InputError, match=cause):
        env.step(action)
    np.testing.assert_equal(env.step(0), untouched.step(0))


@pytest.mark.parametrize(
    "keywords",
    [
        {"preset": "old"},
        {"preset": "classic", "scenario": Scenario()},
        {"relay": 2},
        {"relays": 0},
        {"reward": "waste"},
        {"packets": 3},
        {"model": Scenario()},
        {"scenario": "df"},
        {"max_episode_steps": 0},
    ],
)
def test_a_bad_keyword_is_refused_by_name(keywords):
    with pytest.raises(InputError, match=f"^{min(keywords)}="):
        gymnasium.make_vec(RELAY, 2, **keywords)
