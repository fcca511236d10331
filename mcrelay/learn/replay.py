"""The replay buffer."""

from typing import NamedTuple

import numpy as np

from mcrelay.learn.mlp import Array


class Steps(NamedTuple):
    """Experience. The last axis of each array is the step."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array


class Replay:
    """Keeps the latest `capacity` steps."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._kept: list[Array] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, steps: Steps) -> None:
        if not self._kept:
            self._kept = [np.empty((*new.shape[:-1], self._capacity), new.dtype) for new in steps]
        count = min(len(steps.rewards), self._capacity)
        start = self._added % self._capacity
        before_end = min(count, self._capacity - start)
        for kept, new in zip(self._kept, steps, strict=True):
            latest = new[..., -count:]
            kept[..., start : start + before_end] = latest[..., :before_end]
            if before_end < count:
                kept[..., : count - before_end] = latest[..., before_end:]
        self._added += count

    def sample(self, count: int, rng: np.random.Generator) -> Steps:
        """Uniformly, with replacement."""
        chosen = (rng.random(count) * len(self)).astype(np.intp)
        return Steps(*[kept.take(chosen, axis=-1) for kept in self._kept])
