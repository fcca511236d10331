"""A head for costs that span many decades, in a system of like parts.

An action changes one part, or waits at a cost of 1. Its Q-value is the cost to come of the state
that it leaves behind. One network maps each part's features to outputs φ, and that cost is

    Σⱼ exp(Σ over parts of φⱼ) + Σ over parts of exp(φ_last).

The products suit failures that need every part to fail at once; the sum suits each part's own.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.optimisers import Adam
from mcrelay.learn.recipes import AfterstateRecipe

LOG_RANGE = (-70.0, 40.0)
"""Exponents are kept within this, so that float32 holds every sum."""
_FIRST_LOG_COST = -25.0

_LEAST_SHARE, _LIFT = 0.1, 0.001
_LONGEST_TROUBLE = 100
"""No state is valued above so many of the worst slots: a product would run away."""
_EPISODES_TO_RECOVER, _RUNAWAY = 250, 1e3
_MOST_ERROR = 1000.0
"""A rare, costly step may count for this many ordinary ones. With less, outages go unfeared."""


class WeightedSteps(NamedTuple):
    """Experience. The last axis of each array is the step."""

    afterstates: Array
    """What the action left behind, shaped (features, parts, step)."""
    costs: Array
    """What that state itself costs, until the next decision."""
    options: Array
    """At the next decision, each part as is and after each change: (features, 1 + changes, …)."""
    allowed: Array
    """Shaped (changes, parts, step)."""
    weights: Array
    """The step's true probability over the one that it was drawn with."""
    rewards: Array
    """For the learning curve only."""


def _exp(logs: Array) -> Array:
    return np.exp(logs.clip(*LOG_RANGE))


def _outputs(network: MLP, features: Array) -> Array:
    return network(features.reshape(len(features), -1)).reshape(-1, *features.shape[1:])


def action_costs(network: MLP, options: Array, reluctance: float) -> tuple[Array, Array, Array]:
    """The Q-values of the changes and of waiting, less the parts' own terms; and those terms.

    A change of the first kind is declined, with a value of ∞, if waiting is better by `reluctance`.
    """
    outputs = _outputs(network, options)
    shared, own = outputs[:-1], _exp(outputs[-1])
    total = shared[:, 0].sum(axis=1)
    changed = _exp(total[:, None, None] + (shared[:, 1:] - shared[:, :1])).sum(axis=0)
    changed, waiting = changed + (own[1:] - own[0]), 1 + _exp(total).sum(axis=0)
    changed[0][changed[0] >= waiting + reluctance] = np.inf
    return changed, waiting, own[0].sum(axis=0)


class Afterstates:
    wild_loss = np.inf

    def __init__(self, features: int, parts: int, recipe: AfterstateRecipe) -> None:
        self._sizes = (features, *recipe.layers, recipe.products + 1)
        self._parts, self._recipe, self._adam = parts, recipe, Adam()
        self._episodes = 0

    def new_network(self, rng: np.random.Generator) -> MLP:
        """Costs start tiny, because bootstrapping raises them far faster than it lowers them."""
        network = MLP.initialised(self._sizes, rng)
        network.layers[-1][:-1, -1] += _FIRST_LOG_COST / self._parts
        network.layers[-1][-1, -1] += _FIRST_LOG_COST
        return network

    def targets(self, target: MLP, batch: WeightedSteps) -> Array:
        changes, waiting, common = action_costs(target, batch.options, self._recipe.reluctance)
        best = np.where(batch.allowed, changes, np.inf).min(axis=(0, 1))
        best = np.where(best < np.inf, best, waiting)
        most = (1 + float(batch.costs.max())) * min(
            1 / (1 - self._recipe.discount), _LONGEST_TROUBLE
        )
        ahead = (best + common).clip(math.exp(LOG_RANGE[0]), most)
        # As in relative value iteration, take off a constant that would drown the differences.
        return batch.costs + self._recipe.discount * (ahead - self._recipe.relative * ahead.min())

    def loss_and_gradient(
        self, network: MLP, batch: WeightedSteps, targets: Array
    ) -> tuple[float, Array]:
        """The gamma deviance: it is least at the targets' mean, and weighs every decade alike."""
        outputs = _outputs(network, batch.afterstates)
        products, own = _exp(outputs[:-1].sum(axis=1)), _exp(outputs[-1])
        values = products.sum(axis=0) + own.sum(axis=0)
        ratios = targets / values
        errors = np.maximum(batch.weights * (1 - ratios), -_MOST_ERROR)
        products, own = products / values, own / values
        # A term that adds nothing gets no gradient, and would never come back. So lift it.
        shares = np.append(products.sum(axis=1), own.sum()) / len(values)
        lifts = _LIFT * np.maximum(0, 1 - shares / _LEAST_SHARE)
        outputs[:-1], outputs[-1] = (errors * products)[:, None], errors * own
        outputs -= lifts[:, None, None]
        outputs /= len(values)
        ratios = ratios.clip(1e-30, 1e30)
        loss = np.minimum(batch.weights * (ratios - 1 - np.log(ratios)), _MOST_ERROR).mean()
        # Values may overshoot wildly at first, but no target is large, so they must come back.
        self._episodes += 1
        is_late = self._episodes > max(self._recipe.episodes / 2, _EPISODES_TO_RECOVER)
        if is_late and values.min() > _RUNAWAY * max(1.0, float(targets.max())):
            loss = np.inf
        return float(loss), network.backward(outputs.reshape(len(outputs), -1))

    def step(self, gradient: Array, episode: int) -> Array:
        """Adam, at a rate that falls steadily to 0."""
        left = 1 - episode / self._recipe.episodes
        return self._recipe.learning_rate * left * self._adam.direction(gradient)
