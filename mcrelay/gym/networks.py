"""The networks behind both environments. Every array has a row a network."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.errors import InputError, SettingError
from mcrelay.methods.replicas import TRAINING_STREAMS
from mcrelay.model.slot import start
from mcrelay.relay.parameters import preset_fields
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.stepping import Given, checked_actions, open_and_show, step, upper_bounds
from mcrelay.relay.support import GYMNASIUM, unsupported
from mcrelay.settings import Switch, checked

Floats = NDArray[np.float32]
Info = dict[str, Any]


def _changed(scenario: Scenario | None, fields: Mapping[str, Any]) -> Scenario:
    fields = dict(fields)
    if (preset := fields.pop("preset", None)) is not None:
        if scenario is not None:
            raise SettingError("preset", preset, "cannot go with a scenario")
        fields = preset_fields(preset) | fields
    scenario = Scenario() if scenario is None else scenario
    if problem := unsupported(GYMNASIUM, scenario):
        raise InputError(problem)
    for name in fields.keys() - scenario.names():
        raise SettingError(name, fields[name], "is no field of a Scenario")
    return dataclasses.replace(scenario, **fields)


class Networks:
    """`shape` is that of the actions: () for one network on its own."""

    def __init__(
        self, shape: tuple[int, ...], scenario: Scenario | None, snrs: bool, fields: Info
    ) -> None:
        if fields.pop("render_mode", None) is not None:
            # On a TypeError, Stable-Baselines3 tries again without it.
            raise TypeError("this environment draws nothing, so it takes no render_mode")
        self.scenario = _changed(scenario, fields)
        self._shape, self._snrs = shape, checked("snrs", snrs, Switch())
        highest = upper_bounds(self.scenario, self._snrs)
        self.observation_space = spaces.Box(np.zeros_like(highest), highest)
        self.action_space: spaces.Discrete[Any] = spaces.Discrete(self.scenario.actions)
        self._given = Given(self._snrs)
        self._blocks: Blocks | None = None
        self._masks = np.empty((0, self.scenario.actions), np.bool_)

    @property
    def _started(self) -> Blocks:
        if self._blocks is None:
            raise ResetNeeded("call reset() first")
        return self._blocks

    @property
    def masks(self) -> NDArray[np.bool_]:
        return self._masks[: self._started.count].copy()

    def _open(self) -> tuple[Floats, Info]:
        observations, self._masks = Given.seen(self._started)
        # Gymnasium's `sample(mask)` takes only int8.
        return observations, {"action_mask": self._masks.astype(np.int8)}

    def reset(self, rng: np.random.Generator, options: Info | None) -> tuple[Floats, Info]:
        """Start again with empty buffers, on streams that no simulation scores an agent on."""
        if options:
            raise SettingError("options", list(options), "reset() takes none")
        count, seed = int(np.prod(self._shape)), int(rng.integers(2**63))
        entries: list[Any] = [start, open_and_show, step]
        parts = self.scenario, self._given
        self._blocks = Blocks(entries, parts, count, seed, TRAINING_STREAMS, keeps_drawn=True)
        self._blocks.run(start)
        self._blocks.run(open_and_show)
        return self._open()

    def step(self, given: Any) -> tuple[Floats, Floats, Info]:
        """Gives the next observations, the rewards and the info."""
        blocks = self._started
        try:
            actions = checked_actions(given, self._shape, self.scenario.actions)
        except ValueError as error:
            raise InputError(str(error)) from None
        self._given.give(blocks, actions)
        blocks.run(step)
        observations, info = self._open()
        for name in ("outcome", "drops"):
            info[name] = blocks.notes[name][0, : blocks.count].astype(np.int64)
        return observations, blocks.notes["reward"][0, : blocks.count].copy(), info
