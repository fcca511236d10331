"""A head for any model whose state can be copied, so that every action is tried in each state.

The trials share their draws, so the gaps between actions are known far better than their level.
An output is the logarithm of a Q-value, which so can span decades, as rare costs do.
"""

from typing import NamedTuple

import numpy as np

from mcrelay.learn.encoding import Encoding
from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.optimisers import Adam
from mcrelay.learn.recipes import LookaheadRecipe

_FLOOR = 0.003
"""In typical costs of a random policy. Values far below this need not be told apart."""
_RELATIVE = 0.2
"""This share of the best states' value is taken off each target. They then cost some five average
slots: little enough that gaps show, and enough that noise does not swamp them."""
_LONGEST_TROUBLE = 200
"""No state is valued above so many of the worst slots: one that was never met might run away."""
_GAP_WEIGHT, _MOST_ERROR, _MOST_OUTPUT = 4, 20.0, 12.0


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
    return np.exp((outputs[:-1] + outputs[-1]).clip(-_MOST_OUTPUT, _MOST_OUTPUT)) - _FLOOR


class Lookahead:
    wild_loss = np.inf

    def __init__(self, encoding: Encoding, actions: int, recipe: LookaheadRecipe) -> None:
        self._sizes = (len(encoding.sources), *recipe.layers, actions + 1)
        self._encoding, self._recipe, self._adam = encoding, recipe, Adam()
        self._least = self._most_cost = 1.0

    def new_network(self, rng: np.random.Generator) -> MLP:
        return MLP.initialised(self._sizes, rng)

    def targets(self, target: MLP, batch: Trials) -> Array:
        tried = np.flatnonzero(batch.allowed)
        readings = batch.next_readings.reshape(len(batch.readings), -1).take(tried, axis=1)
        allowed = batch.next_allowed.reshape(len(batch.allowed), -1).take(tried, axis=1)
        outputs = target(self._encoding.inputs(readings))
        best = np.where(allowed, outputs[:-1], np.inf).min(axis=0)
        ahead = q_values(np.stack([best, outputs[-1]]))[0]
        self._most_cost = max(self._most_cost, float(batch.costs.max()))
        ahead = ahead.clip(0, _LONGEST_TROUBLE * self._most_cost)
        low = len(ahead) // 20
        self._least += 0.1 * (float(np.partition(ahead, low)[low]) - self._least)
        targets = batch.costs.copy()
        targets.ravel()[tried] += self._recipe.discount * (ahead - _RELATIVE * self._least)
        return targets.clip(0)

    def loss_and_gradient(self, network: MLP, batch: Trials, targets: Array) -> tuple[float, Array]:
        """Each value's own relative error, and that of its gap from the state's other values."""
        outputs = network(self._encoding.inputs(batch.readings))
        values, weights = q_values(outputs), batch.allowed / batch.allowed.sum(axis=0, dtype="f4")
        slopes = values + _FLOOR
        errors, sizes = values - targets, (weights * slopes).sum(axis=0)
        own = (errors / slopes).clip(-_MOST_ERROR, _MOST_ERROR)
        gaps = ((errors - (weights * errors).sum(axis=0)) / sizes).clip(-_MOST_ERROR, _MOST_ERROR)
        outputs[:-1] = weights * (own + _GAP_WEIGHT * gaps * slopes / sizes)
        outputs[-1] = outputs[:-1].sum(axis=0)
        loss = float((weights * (np.square(own) + _GAP_WEIGHT * np.square(gaps))).sum())
        return loss / len(sizes), network.backward(outputs / len(sizes))

    def step(self, gradient: Array, episode: int) -> Array:
        """Adam, at a rate that falls steadily to 0."""
        left = 1 - episode / self._recipe.episodes
        return self._recipe.learning_rate * left * self._adam.direction(gradient)
