"""The three learners on a user's model."""

from typing import NamedTuple

import numpy as np

from mcrelay.errors import SettingError
from mcrelay.learn.action_values import ActionValues, Steps
from mcrelay.learn.curve import Curve
from mcrelay.learn.dql import train_dql
from mcrelay.learn.encoding import Encoding
from mcrelay.learn.learned import Learned
from mcrelay.learn.lookahead import Lookahead
from mcrelay.learn.mlp import MLP, Array
from mcrelay.learn.recipes import DeepRecipe, LookaheadRecipe, Recipe
from mcrelay.learn.tabular import Table, train_tabular
from mcrelay.methods.seeing import ByNetwork, ByTable
from mcrelay.methods.walkers import Walk, Walkers, survey
from mcrelay.model.model import Model
from mcrelay.progress import Progress

_MOST_TABLE_ENTRIES = 2**24


class _MaskedActionValues(ActionValues):
    """Algorithm 1, where only some actions are open."""

    def __init__(self, encoding: Encoding, actions: int, recipe: DeepRecipe, unit: float) -> None:
        super().__init__(len(encoding.sources), actions, recipe)
        self._encoding, self._unit = encoding, unit

    def new_network(self, rng: np.random.Generator) -> MLP:
        return MLP.initialised(self._sizes, rng)  # no reward is above 0

    def targets(self, target: MLP, batch: Walk) -> Array:  # type: ignore[override]
        ahead = np.where(
            batch.next_allowed, target(self._encoding.inputs(batch.next_readings)), -np.inf
        )
        return batch.rewards / self._unit + self._recipe.discount * ahead.max(axis=0)

    def loss_and_gradient(self, network: MLP, batch: Walk, targets: Array) -> tuple[float, Array]:  # type: ignore[override]
        inputs = self._encoding.inputs(batch.readings)
        return super().loss_and_gradient(network, Steps(inputs, *batch[1:4]), targets)


class _ForNetwork(NamedTuple):
    walkers: Walkers
    encoding: Encoding
    looks_ahead: bool

    def _chooser(self, network: MLP) -> ByNetwork:
        return ByNetwork(self.encoding, self.walkers.actions, network)

    def collect(self, network: MLP, epsilon: float) -> object:
        if not self.walkers.has_begun:
            self.walkers.begin(self._chooser(network), self.looks_ahead)
        return self.walkers.try_all(epsilon) if self.looks_ahead else self.walkers.walk(epsilon)

    def score(self, network: MLP) -> float:
        return self.walkers.score(self._chooser(network))


class _ForTable:
    def __init__(self, walkers: Walkers, encoding: Encoding) -> None:
        self._walkers, self._encoding = walkers, encoding
        self.states, self.actions = encoding.state_count, walkers.actions
        if self.states * self.actions > _MOST_TABLE_ENTRIES:
            problem = f"its table would have {self.states:.3g} states; use dql"
            raise SettingError("learner", "tql", problem)

    def learn(self, q: Table, epsilon: float, discount: float, rate: float) -> tuple[float, float]:
        """Steps that share a state and an action move its value together, towards their mean."""
        if not self._walkers.has_begun:
            self._walkers.begin(ByTable(self._encoding, q), tries_all=False)
        walk, index = self._walkers.walk(epsilon), self._encoding.state_index
        ahead = np.where(walk.next_allowed.T, q[index(walk.next_readings)], -np.inf).max(axis=1)
        entries = index(walk.readings) * self.actions + walk.actions
        errors = walk.rewards / self._walkers.met.cost_unit + discount * ahead - q.flat[entries]
        met, which, visits = np.unique(entries, return_inverse=True, return_counts=True)
        q.flat[met] += rate * np.bincount(which, errors) / visits
        return float(walk.rewards.mean()), float(np.square(errors).mean())

    def score(self, q: Table) -> float:
        return self._walkers.score(ByTable(self._encoding, q))


def learn(model: Model, recipe: Recipe, seed: int, progress: Progress) -> tuple[Learned, Curve]:
    walkers = Walkers(model, survey(model, seed), recipe.episode_steps, seed)
    encoding, unit, actions = walkers.met.encoding, walkers.met.cost_unit, model.actions
    if not isinstance(recipe, DeepRecipe):
        table, curve = train_tabular(_ForTable(walkers, encoding), recipe, progress)
        return Learned(encoding, actions, unit, table=table), curve
    head: Lookahead | _MaskedActionValues
    if isinstance(recipe, LookaheadRecipe):
        head = Lookahead(encoding, actions, recipe)
    else:
        head = _MaskedActionValues(encoding, actions, recipe, unit)
    environment = _ForNetwork(walkers, encoding, isinstance(head, Lookahead))
    network, curve = train_dql(environment, head, recipe, np.random.default_rng(seed), progress)
    return Learned(encoding, actions, unit, network), curve
