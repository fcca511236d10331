"""Deep Q-learning: the paper's Algorithm 1, for any way of reading Q-values off a network."""

from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from mcrelay.errors import DivergenceError
from mcrelay.learn.curve import Curve, new_curve, trial_episodes
from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.recipes import DeepRecipe
from mcrelay.learn.replay import Replay
from mcrelay.progress import Progress


class Environment(Protocol):
    def collect(self, network: MLP, epsilon: float) -> Any:
        """One episode of ε-greedy steps (Eq. 16), going on from where the last one ended."""

    def score(self, network: MLP) -> float:
        """How well the greedy policy does. Training goes on as if this had not been asked."""


class Head(Protocol):
    """What a network's outputs mean, and how they are fitted."""

    wild_loss: float
    """Training has diverged once the loss is this large."""

    def new_network(self, rng: np.random.Generator) -> MLP: ...

    def targets(self, target: MLP, batch: Any) -> Array: ...

    def loss_and_gradient(
        self, network: MLP, batch: Any, targets: Array
    ) -> tuple[float, Array]: ...

    def step(self, gradient: Array, episode: int) -> Array:
        """What to take off the parameters."""


def train_dql(
    environment: Environment,
    head: Head,
    recipe: DeepRecipe,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[MLP, Curve]:
    network = head.new_network(rng)
    target, replay = network.copy(), Replay(recipe.replay_size)
    curve = new_curve(recipe.episodes)
    trials = trial_episodes(recipe.episodes)
    # BLAS threads slow products this small, and could change their rounding.
    with threadpool_limits(1, "blas"), np.errstate(over="ignore", invalid="ignore"):
        for episode in range(recipe.episodes):
            progress("training", episode, recipe.episodes)
            epsilon = recipe.epsilon(episode)
            steps = environment.collect(network, epsilon)
            replay.add(steps)

            batch = replay.sample(recipe.batch_size, rng)
            loss, gradient = head.loss_and_gradient(network, batch, head.targets(target, batch))
            network.parameters -= head.step(gradient, episode)
            if (episode + 1) % recipe.target_period == 0:
                target.parameters[:] = network.parameters

            if not loss < head.wild_loss:
                raise DivergenceError(
                    f"training diverged in episode {episode + 1}; try a learning rate below "
                    f"{recipe.learning_rate:g}"
                )
            if episode in trials:
                score = environment.score(network)
            curve[episode] = epsilon, steps.rewards.sum() / len(steps.rewards), loss, score
    return network, curve
