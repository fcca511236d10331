"""Tabular Q-learning. An environment compiles `greedy` and `update` into its own episode."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline
from mcrelay.kernels.links import where
from mcrelay.learn.curve import Curve, new_curve, trial_episodes
from mcrelay.learn.recipes import Recipe
from mcrelay.progress import Progress

Table = NDArray[np.float64]
"""Q-values, shaped (states, actions)."""


class Environment(Protocol):
    states: int
    actions: int

    def learn(self, q: Table, epsilon: float, discount: float, rate: float) -> tuple[float, float]:
        """One ε-greedy episode that updates `q` at each step. Returns its mean reward and loss."""

    def score(self, q: Table) -> float:
        """How well the greedy policy does. Training goes on as if this had not been asked."""


@inline
def greedy(q: Table, state: int) -> int:
    """The best action. Ties go to the lowest."""
    best, most = 0, q[state, 0]
    for action in range(1, q.shape[1]):
        best, most = where(q[state, action] > most, action, best), max(most, q[state, action])
    return best


@inline
def update(
    q: Table, state: int, action: int, reward: float, next_state: int, discount: float, rate: float
) -> float:
    """Move a value towards Eq. 15's right side. Returns the gap that there was."""
    most = q[next_state, 0]
    for next_action in range(1, q.shape[1]):
        most = max(most, q[next_state, next_action])
    error: float = reward + discount * most - q[state, action]
    q[state, action] += rate * error
    return error


def train_tabular(
    environment: Environment, recipe: Recipe, progress: Progress
) -> tuple[Table, Curve]:
    q = np.zeros((environment.states, environment.actions))
    curve = new_curve(recipe.episodes)
    trials = trial_episodes(recipe.episodes)
    for episode in range(recipe.episodes):
        progress("training", episode, recipe.episodes)
        epsilon = recipe.epsilon(episode)
        reward, loss = environment.learn(q, epsilon, recipe.discount, recipe.learning_rate)
        if episode in trials:
            score = environment.score(q)
        curve[episode] = epsilon, reward, loss, score
    return q, curve
