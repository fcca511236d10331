"""Stable-Baselines3's DQN and masked PPO on a user's model, each trained for so many seconds."""

import time

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import mcrelay.gym  # noqa: F401 (it registers the environment)

torch.set_num_threads(1)  # the networks are too small to gain from more


def environments(model):
    made = make_vec_env(lambda: gymnasium.make("mcrelay/Relay-v0", scenario=model), 16, seed=0)
    return VecNormalize(made)


def train(kind, envs, seconds, rate, **settings):
    """The learning rate falls to 0 as the time runs out."""
    end = time.perf_counter() + seconds

    def left():
        return max(end - time.perf_counter(), 0) / seconds

    learner = kind("MlpPolicy", envs, lambda _: rate * left(), seed=0, device="cpu", **settings)
    return learner.learn(10**9, callback=lambda *_: left() > 0)


def dqn(model, seconds):
    envs = environments(model)
    exploring = {"exploration_fraction": 1e-4, "exploration_final_eps": 0.1}
    learner = train(
        DQN, envs, seconds, 1e-3, batch_size=256, target_update_interval=4000, **exploring
    )

    def agent(observations):
        return learner.predict(envs.normalize_obs(observations), deterministic=True)[0]

    return agent


def masked_ppo(model, seconds):
    envs = environments(model)
    learner = train(MaskablePPO, envs, seconds, 1e-3, n_steps=256, batch_size=512, n_epochs=4)

    def agent(observations, action_masks):
        seen = envs.normalize_obs(observations)
        return learner.predict(seen, action_masks=action_masks, deterministic=True)[0]

    return agent
