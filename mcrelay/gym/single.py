"""One network as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from mcrelay.gym.networks import Floats, Info, Networks
from mcrelay.model.model import Model


def _only_row(info: Info) -> Info:
    return {name: rows[0] if rows.ndim > 1 else int(rows[0]) for name, rows in info.items()}


class RelayEnv(gymnasium.Env[Floats, Any]):
    """A step is a slot. It never ends: `gymnasium.make` adds the limit on an episode's length.

    `scenario` is any model with `actions` and a `cost`, and by default the paper's. `keywords`
    change its settings; the paper's network also takes `preset`, `snrs`, `packets` and `reward`.
    """

    def __init__(self, scenario: Model | None = None, **keywords: Any) -> None:
        self._networks = networks = Networks((), scenario, keywords)
        self.scenario = networks.model
        self.columns = networks.sight.columns
        """Where each thing is in an observation."""
        self.observation_space = networks.observation_space
        self.action_space = networks.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        observations, info = self._networks.reset([self.np_random], options)
        return observations[0], _only_row(info)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        observations, rewards, info = self._networks.step(action)
        return observations[0], float(rewards[0]), False, False, _only_row(info)

    def action_masks(self) -> NDArray[np.bool_]:
        """What the model `allows`. In the paper's network, idling and each usable link."""
        return self._networks.masks[0]
