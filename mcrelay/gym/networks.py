"""The networks behind both environments. Every array has a row a network."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.parts import TOTAL
from mcrelay.compiler.program import Entry, compiled
from mcrelay.errors import InputError, ModelError, SettingError
from mcrelay.gym.keywords import read_keywords
from mcrelay.kernels.words import first_words
from mcrelay.methods.replicas import TRAINING_STREAMS
from mcrelay.methods.stepping import Given, checked_actions, open_and_show, step
from mcrelay.model.model import RECORDS, Model
from mcrelay.model.slot import start

Floats = NDArray[np.float32]
Info = dict[str, Any]

_ENTRIES: list[Entry] = [start, open_and_show, step]


class Networks:
    """`shape` is that of the actions: () for one network on its own."""

    def __init__(self, shape: tuple[int, ...], model: Model | None, keywords: Info) -> None:
        self.model, self.sight, self._costs = read_keywords(model, keywords)
        self._shape, self._given = shape, Given(self.sight)
        self.observation_space = spaces.Box(*self.sight.bounds())
        self.action_space: spaces.Discrete[Any] = spaces.Discrete(self.model.actions)
        self._blocks: Blocks | None = None
        self._check_costs_are_counted()

    def _check_costs_are_counted(self) -> None:
        totals = compiled(_ENTRIES, (self.model, self._given), keeps_drawn=True)[0].totals
        for name in self._costs:
            if TOTAL + name not in totals or TOTAL + RECORDS.format(name) in totals:
                raise ModelError(
                    f"the cost of {type(self.model).__name__} is {name!r}, which must be the name "
                    "in a `self.count`"
                )

    def _new_blocks(self) -> Blocks:
        parts = self.model, self._given
        return Blocks(_ENTRIES, parts, math.prod(self._shape), keeps_drawn=True)

    def __getstate__(self) -> Info:
        """The lanes hold addresses, so a copy takes only their numbers."""
        if (blocks := self._blocks) is None:
            return vars(self)
        numbers = {name: blocks[name] for name in blocks.program.layout.fields}
        return vars(self) | {"_blocks": numbers}

    def __setstate__(self, state: Info) -> None:
        vars(self).update(state)
        if state["_blocks"] is not None:
            self._blocks = self._new_blocks()
            for name, numbers in state["_blocks"].items():
                self._blocks[name] = numbers

    @property
    def _started(self) -> Blocks:
        if self._blocks is None:
            raise ResetNeeded("call reset() first")
        return self._blocks

    @property
    def masks(self) -> NDArray[np.bool_]:
        return self.sight.seen(self._started).masks

    def _run(self, blocks: Blocks, *entries: Entry) -> tuple[Floats, Info]:
        self._blocks = None  # a fault leaves a slot half played
        for entry in entries:
            blocks.run(entry)
        self._blocks = blocks
        observations, masks = self.sight.seen(blocks)
        # Gymnasium's `sample(mask)` takes only int8.
        return observations, {"action_mask": masks.view(np.int8)}

    def reset(self, rngs: list[np.random.Generator], options: Info | None) -> tuple[Floats, Info]:
        """Start again, with one generator for all or one each.

        The streams are those of training, on which no simulation scores an agent.
        """
        if options:
            raise SettingError("options", list(options), "reset() takes none")
        blocks = self._new_blocks()
        seeds = np.array([rng.integers(2**63) for rng in rngs], np.uint64)
        streams = TRAINING_STREAMS + np.arange(blocks.count // len(rngs), dtype=np.uint64)
        blocks["_stream"] = np.array(first_words(seeds, streams))
        first = self._run(blocks, start, open_and_show)
        blocks.clear_totals()  # no action is to blame for them
        return first

    def _take_cost(self, blocks: Blocks) -> NDArray[np.float64]:
        """All that was counted since the last choice."""
        cost = np.zeros(blocks.lanes)
        for name in self._costs:
            total = blocks.memory[TOTAL + name]
            cost += total.ravel()
            total[:] = 0
        return cost[: blocks.count]

    def step(self, given: Any) -> tuple[Floats, Floats, Info]:
        """Gives the next observations, the rewards and the info."""
        blocks = self._started
        try:
            actions = checked_actions(given, self._shape, self.model.actions)
        except ValueError as error:
            raise InputError(str(error)) from None
        self._given.give(blocks, actions)
        observations, info = self._run(blocks, step)
        notes = {name: each[0, : blocks.count] for name, each in blocks.notes.items()}
        info |= {name: notes[name].astype(np.int64) for name in notes if name != "reward"}
        rewards = 0 - self._take_cost(blocks) if self._costs else notes["reward"]
        return observations, rewards.astype(np.float32), info
