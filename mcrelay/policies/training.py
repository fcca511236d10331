"""Training a learner in a scenario."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mcrelay.errors import SettingError
from mcrelay.learn.action_values import ActionValues
from mcrelay.learn.afterstates import Afterstates
from mcrelay.learn.curve import CURVE
from mcrelay.learn.recipes import AfterstateRecipe, DeepRecipe, OptimumRecipe, Recipe
from mcrelay.policies.catalogue import LEARNERS, obstacle, recipes
from mcrelay.policies.features import feature_count
from mcrelay.policies.policy import Policy
from mcrelay.progress import Progress, silent
from mcrelay.scenario import Scenario, check_scenario
from mcrelay.settings import SEEDS, Choice, checked


class Training:
    """A request to train, checked at once and carried out by `run`."""

    def __init__(
        self, scenario: Scenario, learner: str, seed: int, hyperparameters: Mapping[str, Any]
    ) -> None:
        check_scenario(scenario)
        self.learner: str = checked("learner", learner, Choice(tuple(LEARNERS)))
        if problem := obstacle(self.learner, scenario):
            raise SettingError("learner", self.learner, problem)
        self._scenario, self._seed = scenario, checked("seed", seed, SEEDS)
        self._recipe = recipes([self.learner], hyperparameters)[self.learner]

    def run(self, progress: Progress) -> Policy:
        # Numba is slow to import, so it waits until the input has passed its checks.
        from mcrelay.exact.optimum import find_optimum
        from mcrelay.learn.dql import train_dql
        from mcrelay.learn.tabular import train_tabular
        from mcrelay.policies.environment import RelayEnvironment
        from mcrelay.policies.stressed_environment import StressedEnvironment

        scenario, seed, recipe = self._scenario, self._seed, self._recipe
        if isinstance(recipe, OptimumRecipe):
            lists, gap = find_optimum(scenario, recipe.delay_cost, progress)
            no_curve = np.zeros(0, CURVE)
            return Policy(
                self.learner, scenario, seed, recipe, no_curve, preferences=lists, gap=gap
            )
        assert isinstance(recipe, Recipe)
        rng = np.random.default_rng(seed)
        if isinstance(recipe, AfterstateRecipe):
            stressed = StressedEnvironment(scenario, recipe, seed, rng)
            costs = Afterstates(feature_count(scenario), scenario.relays, recipe)
            network, curve = train_dql(stressed, costs, recipe, rng, progress)
            return Policy(self.learner, scenario, seed, recipe, curve, network=network)
        environment = RelayEnvironment(scenario, recipe.episode_steps, seed)
        if isinstance(recipe, DeepRecipe):
            values = ActionValues(environment.inputs, environment.actions, recipe)
            network, curve = train_dql(environment, values, recipe, rng, progress)
            return Policy(self.learner, scenario, seed, recipe, curve, network=network)
        q, curve = train_tabular(environment, recipe, progress)
        table = q.argmax(axis=1).astype(np.uint8)
        return Policy(self.learner, scenario, seed, recipe, curve, table=table)


def train(
    scenario: Scenario,
    learner: str,
    *,
    seed: int = 0,
    progress: Progress = silent,
    **hyperparameters: Any,
) -> Policy:
    """Make `"dql"`, `"tql"`, `"dql-paper"` or `"optimal"`. Other keywords replace defaults."""
    return Training(scenario, learner, seed, hyperparameters).run(progress)
