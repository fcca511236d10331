"""Training a learner in a scenario."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mcrelay.errors import SettingError
from mcrelay.learn.curve import CURVE
from mcrelay.learn.recipes import AfterstateRecipe, DeepRecipe, OptimumRecipe, Recipe
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import LEARNERS, check_memory, obstacle, recipes
from mcrelay.relay.learners.features import feature_count
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import SEEDS, Choice, Settings, checked


class Training:
    """A request to train, checked at once and carried out by `run`."""

    def __init__(
        self, scenario: Any, learner: str, seed: int, hyperparameters: Mapping[str, Any]
    ) -> None:
        self.learner: str = checked("learner", learner, Choice(tuple(LEARNERS)))
        if problem := obstacle(self.learner, scenario):
            raise SettingError("learner", self.learner, problem)
        self._scenario, self.seed = scenario, checked("seed", seed, SEEDS)
        self.recipe = recipes(type(scenario), [self.learner], hyperparameters)[self.learner]
        check_memory(scenario, self.recipe)

    def run(self, progress: Progress) -> Policy:
        # Numba is slow to import, so each learner imports what it needs, and only now.
        learned = self._learn(self.recipe, progress)
        return Policy(self.learner, self._scenario, self.seed, self.recipe, **learned)

    def _learn(self, recipe: Settings, progress: Progress) -> dict[str, Any]:
        if isinstance(recipe, Recipe) and not isinstance(self._scenario, Scenario):
            from mcrelay.methods.training import learn

            learned, curve = learn(self._scenario, recipe, self.seed, progress)
            return {"curve": curve, "learned": learned}
        if isinstance(recipe, OptimumRecipe):
            return self._find_optimum(recipe, progress)
        if isinstance(recipe, AfterstateRecipe):
            return self._learn_afterstates(recipe, progress)
        if isinstance(recipe, DeepRecipe):
            return self._learn_action_values(recipe, progress)
        assert isinstance(recipe, Recipe)
        return self._learn_table(recipe, progress)

    def _find_optimum(self, recipe: OptimumRecipe, progress: Progress) -> dict[str, Any]:
        from mcrelay.relay.exact.optimum import find_optimum

        lists, gap = find_optimum(self._scenario, recipe.delay_cost, progress)
        return {"curve": np.zeros(0, CURVE), "preferences": lists, "gap": gap}

    def _learn_afterstates(self, recipe: AfterstateRecipe, progress: Progress) -> dict[str, Any]:
        from mcrelay.learn.afterstates import Afterstates
        from mcrelay.learn.dql import train_dql
        from mcrelay.relay.learners.stressed_environment import StressedEnvironment

        scenario, rng = self._scenario, np.random.default_rng(self.seed)
        environment = StressedEnvironment(scenario, recipe, self.seed, rng)
        costs = Afterstates(feature_count(scenario), scenario.relays, recipe)
        network, curve = train_dql(environment, costs, recipe, rng, progress)
        return {"curve": curve, "network": network}

    def _learn_action_values(self, recipe: DeepRecipe, progress: Progress) -> dict[str, Any]:
        from mcrelay.learn.action_values import ActionValues
        from mcrelay.learn.dql import train_dql
        from mcrelay.relay.learners.environment import NetworkEnvironment

        scenario, rng = self._scenario, np.random.default_rng(self.seed)
        environment = NetworkEnvironment(scenario, recipe.episode_steps, self.seed)
        values = ActionValues(3 * scenario.relays, scenario.actions, recipe)
        network, curve = train_dql(environment, values, recipe, rng, progress)
        return {"curve": curve, "network": network}

    def _learn_table(self, recipe: Recipe, progress: Progress) -> dict[str, Any]:
        from mcrelay.learn.tabular import train_tabular
        from mcrelay.relay.learners.environment import TableEnvironment

        environment = TableEnvironment(self._scenario, recipe.episode_steps, self.seed)
        q, curve = train_tabular(environment, recipe, progress)
        return {"curve": curve, "table": q.argmax(axis=1).astype(np.uint8)}


Trainer = Callable[[Training, Progress], Policy]
"""Gives what `Training.run` would."""
