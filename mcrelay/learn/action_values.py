"""The paper's head: an output for each action, fitted by plain SGD on the squared error."""

from typing import NamedTuple

import numpy as np

from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.recipes import DeepRecipe


class Steps(NamedTuple):
    """Experience. The last axis of each array is the step."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array


class ActionValues:
    def __init__(self, inputs: int, actions: int, recipe: DeepRecipe) -> None:
        self._sizes, self._recipe = (inputs, *recipe.layers, actions), recipe
        self._most_value = 1 / (1 - recipe.discount)  # of a reward of 1 a step
        self.wild_loss = (100 * self._most_value) ** 2

    def new_network(self, rng: np.random.Generator) -> MLP:
        network = MLP.initialised(self._sizes, rng)
        # If the weights must build up this constant, they grow until plain SGD at the paper's
        # rate overshoots and kills the ReLUs.
        network.layers[-1][:, -1] += self._most_value
        return network

    def targets(self, target: MLP, batch: Steps) -> Array:
        """Eq. 15."""
        return batch.rewards + self._recipe.discount * target(batch.next_states).max(axis=0)

    def loss_and_gradient(self, network: MLP, batch: Steps, targets: Array) -> tuple[float, Array]:
        """Eq. 17, as a mean: the squared gap between the taken actions' values and the targets."""
        values = network(batch.states)
        taken = batch.actions, np.arange(len(targets))
        errors = values[taken] - targets
        slopes = np.zeros_like(values)
        slopes[taken] = errors * (2 / len(errors))
        return float(np.dot(errors, errors)) / len(errors), network.backward(slopes)

    def step(self, gradient: Array, episode: int) -> Array:
        return self._recipe.learning_rate * gradient
