"""Routing as `learn.dql` and `learn.tabular` take it."""

import math

import numpy as np
from scipy.linalg import block_diag

from mcrelay.compiler.jit import borrowing_kernel
from mcrelay.learn.curve import Curve
from mcrelay.learn.dql import train_dql
from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.optimisers import Adam
from mcrelay.learn.recipes import DeepRecipe, Recipe
from mcrelay.learn.tabular import Table, greedy, train_tabular, update
from mcrelay.progress import Progress
from mcrelay.underwater.experience import Experience, Steps
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Integers, Links
from mcrelay.underwater.policy import best_links

_WAVES, _WAVELENGTH = 32, 0.8
"""A place is shown as the phases of so many plane waves, of about this many ranges."""
_LENGTHS = 256
_REWARD, _CARRY, _WORTH = range(3)


def _node_inputs(layout: Layout, longest: float, rng: np.random.Generator) -> Array:
    places = (layout.positions - layout.positions[layout.sink]) / longest
    phases = places @ rng.normal(0, 2 * math.pi / _WAVELENGTH / math.sqrt(3), (3, _WAVES))
    away = np.linalg.norm(places, axis=1, keepdims=True)
    shown = [np.sin(phases) / 4, np.cos(phases) / 4, 2 * away / away.max() - 1, away == 0]
    return np.hstack(shown).T


def _link_inputs(contexts: int) -> Array:
    """For each context and length: the length, segments acknowledged, and bytes in flight."""
    context, length = np.indices((contexts, _LENGTHS)).reshape(2, -1)
    counts = [context < contexts - 1, context / contexts]
    return np.array([4 * length / _LENGTHS - 2, np.ones(len(length)), *counts])


@borrowing_kernel
def _fit(
    outputs: Array,
    batch: Steps,
    targets: Array,
    lengths: Integers,
    ends: Integers,
    nodes: int,
    slopes: Array,
) -> float:
    """The mean squared error. Its derivatives by the outputs are added to `slopes`."""
    loss = 0.0
    for state, link, target in zip(batch.states, batch.links, targets):  # noqa: B905
        kind, end = lengths[link] + _LENGTHS * (state // nodes), ends[link]
        error = outputs[_REWARD, kind] + outputs[_CARRY, kind] * outputs[_WORTH, end] - target
        slope = 2 * error / len(targets)
        slopes[_REWARD, kind] += slope
        slopes[_CARRY, kind] += slope * outputs[_WORTH, end]
        slopes[_WORTH, end] += slope * outputs[_CARRY, kind]
        loss += error * error
    return loss / len(targets)


class LinkValues:
    """Q(node, link) = reward(link) + carry(link) x worth(the link's end).

    One network gives all three, from a link's length or a node's place. So a step costs one pass
    over the lengths and the nodes, however large its batch.
    """

    wild_loss = 1e6

    def __init__(
        self,
        experience: Experience,
        layout: Layout,
        links: Links,
        recipe: DeepRecipe,
        rng: np.random.Generator,
    ) -> None:
        self._experience, self._links, self._recipe = experience, links, recipe
        metres = layout.distances()[links.senders, links.receivers]
        self._lengths = np.rint(metres / metres.max() * (_LENGTHS - 1)).astype(np.intp)
        of_links, of_nodes = (
            _link_inputs(experience.contexts),
            _node_inputs(layout, metres.max(), rng),
        )
        self._inputs = block_diag(of_links, of_nodes).astype(np.float32)
        self._ends, self._nodes = of_links.shape[1] + links.receivers, len(layout.positions)
        self._adam, self._target = Adam(), np.zeros(0, np.float32)
        self._best, self.chosen = np.zeros(0), np.zeros(0, np.int64)

    def _greedy(self, network: MLP) -> tuple[Integers, Array]:
        """Each state's best link, and its value."""
        outputs = network(self._inputs)
        kinds = self._lengths + _LENGTHS * np.c_[: self._experience.contexts]
        values = outputs[_REWARD, kinds] + outputs[_CARRY, kinds] * outputs[_WORTH, self._ends]
        chosen = np.array([best_links(self._links, each) for each in values])
        return chosen, np.take_along_axis(values, chosen, axis=1).ravel()

    def look_ahead(self, network: MLP) -> None:
        if not np.array_equal(network.parameters, self._target):
            self._target = network.parameters.copy()
            self.chosen, self._best = self._greedy(network)

    def new_network(self, rng: np.random.Generator) -> MLP:
        network = MLP.initialised((len(self._inputs), *self._recipe.layers, 3), rng)
        network.layers[-1][_CARRY, -1] += 1
        self.look_ahead(network)
        return network

    def collect(self, network: MLP, epsilon: float) -> Steps:
        """By the target network's choices, which are at hand."""
        return self._experience.episode(self.chosen, epsilon)

    def score(self, network: MLP) -> float:
        return self._experience.worth(self._greedy(network)[0])

    def targets(self, target: MLP, batch: Steps) -> Array:
        self.look_ahead(target)
        return batch.rewards + batch.discounts * self._best[batch.next_states]

    def loss_and_gradient(self, network: MLP, batch: Steps, targets: Array) -> tuple[float, Array]:
        outputs = network(self._inputs)
        slopes = np.zeros_like(outputs)
        loss = _fit(outputs, batch, targets, self._lengths, self._ends, self._nodes, slopes)
        return loss, network.backward(slopes)

    def step(self, gradient: Array, episode: int) -> Array:
        """The rate fades to 0, so that the noise of lost frames averages out."""
        left = 1 - episode / self._recipe.episodes
        return self._recipe.learning_rate * left**2 * self._adam.direction(gradient)


@borrowing_kernel
def _learn(q: Table, steps: Steps, links: Links, rate: float, chosen: Integers) -> float:
    losses = 0.0
    for i in range(len(steps.links) - 1, -1, -1):  # backwards, news runs along a whole path
        link, state = steps.links[i], steps.states[i]
        node = links.senders[link]
        action, after = link - links.first[node], steps.next_states[i]
        losses += update(q, state, action, steps.rewards[i], after, steps.discounts[i], rate) ** 2
        chosen[state // chosen.shape[1], node] = links.first[node] + greedy(q, state)
    return losses


class LinkTable:
    def __init__(self, experience: Experience, links: Links) -> None:
        self._experience, self._links = experience, links
        self._degrees = np.tile(np.diff(links.first), experience.contexts)
        self.states, self.actions = len(self._degrees), int(self._degrees.max())
        self.chosen = np.tile(
            best_links(links, np.zeros(len(links.senders))), (experience.contexts, 1)
        )
        self._is_masked = False

    def score(self, q: Table) -> float:
        return self._experience.worth(self.chosen)

    def learn(self, q: Table, epsilon: float, discount: float, rate: float) -> tuple[float, float]:
        if not self._is_masked:
            q[np.arange(self.actions) >= np.maximum(self._degrees, 1)[:, None]] = -np.inf
            self._is_masked = True
        steps = self._experience.episode(self.chosen, epsilon)
        loss = _learn(q, steps, self._links, rate, self.chosen)
        return float(steps.rewards.mean()), loss / len(steps.rewards)


def learn(
    experience: Experience,
    layout: Layout,
    links: Links,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Integers, Curve]:
    """Each state's link, and the learning curve."""
    if isinstance(recipe, DeepRecipe):
        values = LinkValues(experience, layout, links, recipe, rng)
        network, curve = train_dql(values, values, recipe, rng, progress)
        values.look_ahead(network)
        return values.chosen, curve
    table = LinkTable(experience, links)
    return table.chosen, train_tabular(table, recipe, progress)[1]
