"""One relay network as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from numpy.typing import NDArray

from mcrelay.gym.networks import Floats, Info, Networks
from mcrelay.relay.scenario import Scenario


def _only_row(info: Info) -> Info:
    return {name: rows[0] if rows.ndim > 1 else int(rows[0]) for name, rows in info.items()}


class RelayEnv(gymnasium.Env[Floats, Any], EzPickle):
    """A step is a slot. It never ends: `gymnasium.make` adds the limit on an episode's length.

    `fields` change `scenario`, which is the paper's by default, or the one that `preset` names.
    `snrs` adds SNRs to the state.
    """

    def __init__(
        self, scenario: Scenario | None = None, *, snrs: bool = False, **fields: Any
    ) -> None:
        EzPickle.__init__(self, scenario, snrs=snrs, **fields)
        self._networks = networks = Networks((), scenario, snrs, fields)
        self.scenario = networks.scenario
        self.observation_space = networks.observation_space
        self.action_space = networks.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        observations, info = self._networks.reset(self.np_random, options)
        return observations[0], _only_row(info)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        observations, rewards, info = self._networks.step(action)
        return observations[0], float(rewards[0]), False, False, _only_row(info)

    def action_masks(self) -> NDArray[np.bool_]:
        """True for idling, and for each available link that is seen in state 2."""
        return self._networks.masks[0]
