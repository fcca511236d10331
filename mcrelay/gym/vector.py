"""Many networks as one Gymnasium vector environment, stepped together in the lanes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.gym.networks import Floats, Info, Networks
from mcrelay.gym.spaces import Actions
from mcrelay.model.model import Model
from mcrelay.settings import OrNone, Whole, checked

EPISODE_SLOTS = 1000

Flags = NDArray[np.bool_]
Seeds = int | Sequence[int | None] | NDArray[Any] | None


class RelayVectorEnv(VectorEnv[Floats, Any, NDArray[Any]]):
    """All episodes are truncated together, and the next step starts new ones.

    With `max_episode_steps` None or -1, they never are. Other keywords are as for `RelayEnv`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        scenario: Model | None = None,
        *,
        max_episode_steps: int | None = EPISODE_SLOTS,
        **keywords: Any,
    ) -> None:
        limit = None if max_episode_steps == -1 else max_episode_steps
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.num_envs = checked("num_envs", num_envs, Whole(1, 2**20))
        self.max_episode_steps = checked("max_episode_steps", limit, OrNone(Whole(1, 10**13)))
        self._networks = networks = Networks((self.num_envs,), scenario, keywords)
        self.scenario, self._slots = networks.model, 0
        self._all = {value: np.full(self.num_envs, value) for value in (False, True)}
        self.columns = networks.sight.columns
        self._own_rngs: list[np.random.Generator] = []
        """One for each environment, since a list of seeds."""
        self.single_observation_space = networks.observation_space
        self.single_action_space = networks.action_space
        self.observation_space = batch_space(networks.observation_space, self.num_envs)
        self.action_space = Actions(np.full(self.num_envs, self.scenario.actions))

    def _flags(self, value: bool) -> Flags:
        return self._all[value].copy()  # several times as fast as `np.full`

    def _marked(self, info: Info) -> Info:
        """Gymnasium pairs each key with one that says which environments have it."""
        return info | {f"_{name}": self._flags(True) for name in info}

    def _seed_each(self, seeds: Any) -> None:
        if len(seeds) != self.num_envs:
            problem = f"must be one seed, or a list of {self.num_envs}, not of {len(seeds)}"
            raise SettingError("seed", seeds, problem)
        seeds = [checked("seed", seed, OrNone(Whole(0, 2**128))) for seed in seeds]
        before = self._own_rngs or self.np_random.spawn(self.num_envs)
        pairs = zip(seeds, before, strict=True)
        self._own_rngs = [rng if seed is None else np_random(seed)[0] for seed, rng in pairs]

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Floats, Info]:
        """With a list of seeds, each environment plays as a single one does with its seed."""
        if isinstance(seed, Sequence | np.ndarray):
            self._seed_each(seed)
        elif seed is not None:
            super().reset(seed=seed)
            self._own_rngs = []
        observations, info = self._networks.reset(self._own_rngs or [self.np_random], options)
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
