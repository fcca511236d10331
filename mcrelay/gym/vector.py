"""Many relay networks as one Gymnasium vector environment, stepped together in the lanes."""

from typing import Any

import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from mcrelay.gym.networks import Floats, Info, Networks
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import OrNone, Whole, checked

EPISODE_SLOTS = 1000

Flags = NDArray[np.bool_]


class RelayVectorEnv(VectorEnv[Floats, Any, NDArray[Any]], EzPickle):
    """All episodes are truncated together, and the next step starts new ones.

    With `max_episode_steps` None or -1, they never are. Other keywords are as for `RelayEnv`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        scenario: Scenario | None = None,
        *,
        snrs: bool = False,
        max_episode_steps: int | None = EPISODE_SLOTS,
        **fields: Any,
    ) -> None:
        limit = None if max_episode_steps == -1 else max_episode_steps
        EzPickle.__init__(self, num_envs, scenario, snrs=snrs, max_episode_steps=limit, **fields)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs = checked("num_envs", num_envs, Whole(1, 2**20))
        self.max_episode_steps = checked("max_episode_steps", limit, OrNone(Whole(1, 10**13)))
        self._networks = networks = Networks((self.num_envs,), scenario, snrs, fields)
        self.scenario, self._slots = networks.scenario, 0
        self.single_observation_space = networks.observation_space
        self.single_action_space = networks.action_space
        self.observation_space = batch_space(networks.observation_space, self.num_envs)
        self.action_space = batch_space(networks.action_space, self.num_envs)

    def _flags(self, value: bool) -> Flags:
        return np.full(self.num_envs, value)

    def _marked(self, info: Info) -> Info:
        """Gymnasium pairs each key with one that says which environments have it."""
        return info | {f"_{name}": self._flags(True) for name in info}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        observations, info = self._networks.reset(self.np_random, options)
        self._slots = 0
        return observations, self._marked(info)

    def step(self, actions: Any) -> tuple[Floats, Floats, Flags, Flags, Info]:
        if self._slots == self.max_episode_steps:
            observations, info = self.reset()
            rewards = np.zeros(self.num_envs, np.float32)
        else:
            observations, rewards, info = self._networks.step(actions)
            self._slots, info = self._slots + 1, self._marked(info)
        truncated = self._flags(self._slots == self.max_episode_steps)
        return observations, rewards, self._flags(False), truncated, info

    def action_masks(self) -> Flags:
        """A row an environment, as `RelayEnv.action_masks` gives."""
        return self._networks.masks
