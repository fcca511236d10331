"""A head for any model whose state can be copied, so that every action is tried in each state.

The trials share their draws, so the gaps between actions are known far better than their level.
A Q-value is sinh of an output: so it can span decades, as rare costs do, and take either sign.
"""

from typing import NamedTuple

import numpy as np

from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.optimisers import Adam
from mcrelay.learn.recipes import LookaheadRecipe
from mcrelay.learn.sight import Sight

_UNIT = 0.003
"""The Q-value, in typical costs of a random policy, at which the logarithm takes over."""
_RELATIVE = 0.2
"""This share of the best states' value is taken off each target. They then cost some five average
slots: little enough that gaps show, and enough that noise does not swamp them."""
_GAP_WEIGHT, _MOST_ERROR, _MOST_OUTPUT = 4, 20.0, 30.0


class Trials(NamedTuple):
    """Experience. The last axis of each array is the step, and the one before it the action."""

    readings: Array
    allowed: Array
    costs: Array
    """Until the next decision: over the least, in typical costs of a random policy."""
    next_readings: Array
    next_allowed: Array
    rewards: Array
    """For the learning curve only."""


def q_values(outputs: Array) -> Array:
    """The last output is shared by all actions."""
    return _UNIT * np.sinh((outputs[:-1] + outputs[-1]).clip(-_MOST_OUTPUT, _MOST_OUTPUT))


class Lookahead:
    wild_loss = np.inf

    def __init__(self, sight: Sight, actions: int, recipe: LookaheadRecipe) -> None:
        self._sizes = (len(sight.sources), *recipe.layers, actions + 1)
        self._sight, self._recipe, self._adam = sight, recipe, Adam()
        self._least = 0.0

    def new_network(self, rng: np.random.Generator) -> MLP:
        return MLP.initialised(self._sizes, rng)

    def targets(self, target: MLP, batch: Trials) -> Array:
        tried = np.flatnonzero(batch.allowed)
        readings = batch.next_readings.reshape(len(batch.readings), -1).take(tried, axis=1)
        allowed = batch.next_allowed.reshape(len(batch.allowed), -1).take(tried, axis=1)
        outputs = target(self._sight.inputs(readings))
        best = np.where(allowed, outputs[:-1], np.inf).min(axis=0)
        ahead = q_values(np.stack([best, outputs[-1]]))[0]
        low = len(ahead) // 20
        self._least += 0.1 * (float(np.partition(ahead, low)[low]) - self._least)
        targets = batch.costs.copy()
        targets.ravel()[tried] += self._recipe.discount * (ahead - _RELATIVE * self._least)
        return targets

    def loss_and_gradient(self, network: MLP, batch: Trials, targets: Array) -> tuple[float, Array]:
        """Errors are relative to the state's own value, and least at the targets' mean."""
        outputs = network(self._sight.inputs(batch.readings))
        values, weights = q_values(outputs), batch.allowed / batch.allowed.sum(axis=0, dtype="f4")
        sizes = np.sqrt((weights * np.square(values)).sum(axis=0) + _UNIT**2)
        errors = (values - targets) / sizes
        level = (weights * errors).sum(axis=0)
        gaps = ((errors - level) * batch.allowed).clip(-_MOST_ERROR, _MOST_ERROR)
        misses = _GAP_WEIGHT * gaps + weights * level.clip(-_MOST_ERROR, _MOST_ERROR)
        outputs[:-1] = misses * np.sqrt(np.square(values) + _UNIT**2) / sizes
        outputs[-1] = outputs[:-1].sum(axis=0)
        return float(np.square(misses).sum()) / len(level), network.backward(outputs / len(level))

    def step(self, gradient: Array, episode: int) -> Array:
        """Adam, at a rate that falls steadily to 0."""
        left = 1 - episode / self._recipe.episodes
        return self._recipe.learning_rate * left * self._adam.direction(gradient)
