"""Deep Q-learning: the paper's Algorithm 1."""

from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from mcrelay.errors import DivergenceError
from mcrelay.learn.curve import CURVE, Curve
from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.recipes import DeepRecipe
from mcrelay.learn.replay import Replay, Steps
from mcrelay.progress import Progress

_WILD_ERROR = 100
"""Training has diverged once its errors are this many times the largest possible value."""


class Environment(Protocol):
    inputs: int
    actions: int

    def collect(self, network: MLP, epsilon: float) -> Steps:
        """One episode of ε-greedy steps (Eq. 16), going on from where the last one ended."""


def loss_and_gradient(network: MLP, batch: Steps, targets: Array) -> tuple[float, Array]:
    """Eq. 17, as a mean: the squared gap between the values of the actions taken and targets."""
    values = network(batch.states)
    taken = batch.actions, np.arange(len(targets))
    errors = values[taken] - targets
    slopes = np.zeros_like(values)
    slopes[taken] = errors * (2 / len(errors))
    return float(np.dot(errors, errors)) / len(errors), network.backward(slopes)


def train_dql(
    environment: Environment, recipe: DeepRecipe, rng: np.random.Generator, progress: Progress
) -> tuple[MLP, Curve]:
    network = MLP.initialised((environment.inputs, *recipe.layers, environment.actions), rng)
    # Outputs start at the value of a reward of 1 a step. If the weights must build up that
    # constant, they grow until plain SGD at the paper's rate overshoots and kills the ReLUs.
    network.layers[-1][:, -1] += 1 / (1 - recipe.discount)
    target, replay = network.copy(), Replay(recipe.replay_size)
    curve = np.zeros(recipe.episodes, CURVE)
    # BLAS threads slow products this small, and could change their rounding.
    with threadpool_limits(1, "blas"), np.errstate(over="ignore", invalid="ignore"):
        for episode in range(recipe.episodes):
            progress("training", episode, recipe.episodes)
            epsilon = recipe.epsilon(episode)
            steps = environment.collect(network, epsilon)
            replay.add(steps)

            batch = replay.sample(recipe.batch_size, rng)
            targets = batch.rewards + recipe.discount * target(batch.next_states).max(axis=0)
            loss, gradient = loss_and_gradient(network, batch, targets)
            network.parameters -= recipe.learning_rate * gradient
            if (episode + 1) % recipe.target_period == 0:
                target.parameters[:] = network.parameters

            curve[episode] = epsilon, steps.rewards.sum() / len(steps.rewards), loss
            if not loss < (_WILD_ERROR / (1 - recipe.discount)) ** 2:
                raise DivergenceError(
                    f"training diverged in episode {episode + 1}; try a lower learning rate"
                )
    return network, curve
