"""Networks of a user's model that wander through its states, to give a learner experience."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.parts import TOTAL
from mcrelay.errors import ModelError
from mcrelay.learn.encoding import ABSENT, Encoding, Reading, readings_of
from mcrelay.learn.lookahead import Trials
from mcrelay.learn.mlp import Array
from mcrelay.methods.replicas import TRAINING_STREAMS
from mcrelay.methods.seeing import Seeing
from mcrelay.model import slot
from mcrelay.model.fields import state
from mcrelay.model.model import RECORDS, Model, check_cost
from mcrelay.model.part import Draws

_SURVEYORS, _SURVEY_SLOTS, TRIAL_SLOTS = 128, 512, 512
_MOST_TRIAL_WORK = 10**10  # so that a large network spends its time on learning
_EPISODES_BETWEEN_RESTARTS, _RESTARTING = 50, 0.1


class Walk(NamedTuple):
    """One step of each walker. The last axis of each array is the walker."""

    readings: Array
    actions: Array
    rewards: Array
    next_readings: Array
    next_allowed: Array


class Exploring(slot.Chooser, Draws):
    """Takes the action that `learner` finds best or, by chance, any open one."""

    epsilon = state(float)
    action = state(int)

    def __init__(self, learner: Seeing) -> None:
        self.learner = learner

    def choose(self, net: Any) -> int:
        allowed = self.learner.allowed
        left, any_open = self.integer(sum(allowed)), 0
        for action in range(self.learner.action_count):
            any_open = action if allowed[action] and left == 0 else any_open
            left -= allowed[action]
        self.action = any_open if self.chance(self.epsilon) else self.learner.best()
        return self.action


def _open(net: Any, exploring: Exploring) -> None:
    slot.open_slot(net, exploring)
    exploring.learner.look(net)


def begin(net: Any, exploring: Exploring) -> None:
    slot.start(net, exploring)
    _open(net, exploring)


def step(net: Any, exploring: Exploring) -> None:
    slot.close_slot(net, exploring)
    _open(net, exploring)


def try_action(net: Any, exploring: Exploring) -> None:
    if exploring.learner.allowed[exploring.action]:
        net.play(exploring.action)
        net._slot += 1
        for word in range(4):  # whatever the action drew, all copies now draw alike
            net._stream[word] = exploring._word()
        _open(net, exploring)


def _started(model: Model, learner: Seeing, count: int, seed: int, first: int = 0) -> Blocks:
    parts, first = [model, Exploring(learner)], TRAINING_STREAMS + first
    blocks = Blocks([begin, step, try_action], parts, count, seed, first, keeps_drawn=True)
    blocks.run(begin)
    return blocks


def mean_in_trial(blocks: Blocks, play: Callable[[int], Any], names: Sequence[str]) -> float:
    """What these counts add up to in a slot. `play(slots)` plays so many."""
    slots = min(max(_MOST_TRIAL_WORK // (blocks.program.work * blocks.count), 16), TRIAL_SLOTS)
    play(slots // 4)
    blocks.clear_totals()
    play(slots)
    return float(sum(blocks[TOTAL + name].mean() for name in names)) / slots


class Survey(NamedTuple):
    """What a random policy meets."""

    encoding: Encoding
    least_cost: float
    cost_unit: float


def survey(model: Model, seed: int) -> Survey:
    readings = readings_of(model)
    blocks = _started(model, Seeing(readings, model.actions), _SURVEYORS, seed)
    blocks["Exploring.epsilon"] = 1
    check_cost(model, list(blocks.totals()))
    if RECORDS.format(model.cost) in blocks.totals():
        raise ModelError(f"a learner's cost must be counted, and {model.cost} is recorded")
    looks, costs = [], []
    for _ in range(_SURVEY_SLOTS):
        blocks.clear_totals()
        blocks.run(step)
        looks.append(blocks["Seeing.values"])
        costs.append(blocks[f"{TOTAL}{model.cost}"])
    values, slots = np.stack(looks, axis=1), np.arange(1, _SURVEY_SLOTS + 1)[:, None]
    timed: list[Reading] = []
    for reading, row in zip(readings, values, strict=True):
        is_there = row > ABSENT
        ages = (slots - row)[is_there]
        is_time = bool(ages.size and np.abs(ages).mean() < 0.25 * np.abs(row[is_there]).mean())
        if is_time:
            row[is_there] = ages
        timed.append(reading._replace(is_time=is_time))
    encoding = Encoding.fitted(tuple(timed), values.reshape(len(values), -1).astype(float32))
    return Survey(encoding, float(np.min(costs)), float(np.std(costs)) or 1.0)


class Walkers:
    """Each takes one step an episode."""

    def __init__(self, model: Model, met: Survey, count: int, seed: int) -> None:
        self._model, self._count, self._seed = model, count, seed
        self.actions, self.met, self.has_begun = model.actions, met, False
        self._cost, self._rng = f"{TOTAL}{model.cost}", np.random.default_rng([seed, 1])
        self._episodes = 0

    def begin(self, learner: Seeing, tries_all: bool) -> None:
        """The learner must share its parameters with the training."""
        self._walkers = walkers = _started(
            self._model, learner, self._count, self._seed, _SURVEYORS
        )
        self._first = walkers.memory.view(np.uint8).copy()
        self._values, self._allowed = (
            f"{type(learner).__name__}.{n}" for n in ("values", "allowed")
        )
        self.has_begun = True
        if tries_all:
            self._copies = _started(self._model, learner, walkers.lanes * self.actions, self._seed)

    def _step(self, epsilons: Any) -> Array:
        """Gives the rewards."""
        walkers, self._episodes = self._walkers, self._episodes + 1
        walkers["Exploring.epsilon"], walkers.memory[self._cost] = epsilons, 0
        walkers.run(step)
        return -walkers[self._cost].astype(float32)

    def _restart_some(self) -> None:
        """Now and then, so that none is lost for good in a queue that has run away."""
        if self._episodes % _EPISODES_BETWEEN_RESTARTS:
            return
        walkers = self._walkers
        streams = {name: walkers[name] for name in ("_stream", "Exploring._stream")}
        walkers.put_back(self._first, self._rng.random(self._count) < _RESTARTING)
        for name, words in streams.items():
            walkers[name] = words

    def _seen(self) -> tuple[Array, Array]:
        return self._walkers[self._values].astype(float32), self._walkers[self._allowed] != 0

    def walk(self, epsilon: float) -> Walk:
        self._restart_some()
        readings, rewards = self._seen()[0], self._step(epsilon)
        return Walk(readings, self._walkers["Exploring.action"], rewards, *self._seen())

    def _by_action(self, name: str, dtype: Any) -> Array:
        values = self._copies.by_lane(name).astype(dtype, order="C")
        return values.reshape(*values.shape[:-2], self.actions, -1)[..., : self._count]

    def try_all(self, epsilon: float) -> Trials:
        """Some walkers keep close to the greedy policy's states, and some roam far from them."""
        self._restart_some()
        rewards = self._step(epsilon * np.square(np.arange(self._count) / self._count))
        walkers, copies = self._walkers, self._copies
        copies.words.reshape(self.actions, *walkers.words.shape)[:] = walkers.words
        copies["Exploring.action"] = np.repeat(np.arange(self.actions), walkers.lanes)
        copies.memory[self._cost] = 0
        copies.run(try_action)
        costs = (self._by_action(self._cost, float32) - self.met.least_cost) / self.met.cost_unit
        ahead = self._by_action(self._values, float32), self._by_action(self._allowed, bool)
        return Trials(*self._seen(), costs, *ahead, rewards)

    def score(self, learner: Seeing) -> float:
        """The greedy policy's cost in a short trial, always on the same draws."""
        blocks = _started(self._model, learner, _SURVEYORS, self._seed)
        return mean_in_trial(blocks, lambda slots: blocks.run(step, slots), [str(self._model.cost)])
