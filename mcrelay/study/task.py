"""Taking one result from wherever it stopped to its end: training, then solving or simulating."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from mcrelay.errors import DivergenceError
from mcrelay.methods.agents import OutsideAgent
from mcrelay.methods.deployment import Deployment, deploy_function
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.seeing import chooser_of
from mcrelay.methods.sight import Sight
from mcrelay.methods.simulation import Simulation, TraceSink
from mcrelay.model.model import Model
from mcrelay.model.rule import BATCH, Rule
from mcrelay.progress import Progress
from mcrelay.relay import deploy as relay
from mcrelay.relay.learners.catalogue import LEARNERS
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result
from mcrelay.study.remarks import cautions, trained_elsewhere
from mcrelay.study.seeds import is_solved_for, pool, split, training_for


def deploy(policy: Runnable, model: Model) -> Deployment:
    if isinstance(model, Scenario):
        return relay.deploy(policy, model)
    if isinstance(policy, Policy) and policy.learned:
        return Deployment(model=model, chooser=chooser_of(policy.learned), start_name="declared")
    if isinstance(policy, Rule) and policy.form == BATCH:
        agent = OutsideAgent(policy, Sight(model))
        return Deployment(model=model, chooser=agent, start_name="declared")
    return deploy_function(policy, model)


def _solved(result: Result, progress: Progress) -> Findings:
    """The solvers import SciPy's sparse matrices, so each is imported only when it is needed."""
    model, policy = result.scenario, result.runnable
    if isinstance(model, Scenario):
        from mcrelay.relay.exact.solving import solve_exactly

        return solve_exactly(model, policy)
    from mcrelay.methods.exact.solving import solve_optimum, solve_policy

    names = list(result.metrics)
    if is_solved_for(policy, model):
        return solve_optimum(model, names, progress)
    return solve_policy(model, deploy(policy, model).chooser, names, progress)


def has_small_chain(result: Result) -> bool:
    """For a user's model, only a search can tell. An untrained policy may take any action."""
    model, policy = result.scenario, result.runnable
    if isinstance(model, Scenario) or is_solved_for(policy, model):  # the latter has no other way
        return True
    from mcrelay.methods.exact.exploring import can_explore

    return can_explore(model, None if policy in LEARNERS else deploy(policy, model).chooser)


def _with(result: Result, found: Findings, options: Options) -> Result:
    facts = dict(vars(found))
    metrics = dict.fromkeys(result.metrics) | facts.pop("values")
    facts |= {name: metrics.pop(name) for name in {"relay_use", "distribution"} & metrics.keys()}
    result = dataclasses.replace(result, **facts, metrics=metrics)
    notes = result.notes + cautions(result, options) + trained_elsewhere(result)
    return dataclasses.replace(result, notes=notes)


class ModelTask:
    """`latest` may be called whenever `progress` or `on_milestone` is."""

    def __init__(
        self,
        result: Result,
        options: Options,
        hyperparameters: Mapping[str, Any],
        workers: Workers,
        progress: Progress,
        on_milestone: Callable[[], None],
        trainer: Trainer = Training.run,
        sink: TraceSink | None = None,
    ) -> None:
        self._whole, self._hyperparameters, self._workers = result, hyperparameters, workers
        self._progress, self._on_milestone = progress, on_milestone
        self._parts, self._options = split(result, options)
        self._trainer, self._sink = trainer, sink
        self._running: dict[int, Any] = {}

    @property
    def is_simulating(self) -> bool:
        """If not, stopping now would lose the training or the pilot that is under way."""
        return any(simulation.has_checkpoint for simulation in self._running.values())

    def latest(self) -> Result:
        for index, running in self._running.items():
            self._parts[index] = _with(self._parts[index], running.report(), self._options[index])
        return pool(self._whole, tuple(self._parts)) if len(self._parts) > 1 else self._parts[0]

    def run(self) -> Result:
        left = [index for index, part in enumerate(self._parts) if not part.complete]
        for index in left:
            self._parts[index] = self._finish(index)
            self._running.clear()
            if index != left[-1]:
                self._on_milestone()
        return self.latest()

    def _finish(self, index: int) -> Result:
        result, options = self._parts[index], self._options[index]
        if training := training_for(result, self._hyperparameters):
            try:
                made = self._trainer(training, self._progress)
            except DivergenceError as error:
                return dataclasses.replace(result, stop="diverged", notes=(str(error),))
            self._parts[index] = result = dataclasses.replace(result, trained=made)
            self._on_milestone()
        if options.exact:
            self._progress("solving", 0, 1)
            return _with(result, _solved(result, self._progress), options)
        rest = options, result.checkpoint, self._workers, self._progress
        if options.rare and not isinstance(result.scenario, Scenario):
            from mcrelay.methods.rare.simulation import StressedDraws  # imports Numba

            self._running[index] = StressedDraws(deploy(result.runnable, result.scenario), *rest)
        elif options.rare:
            from mcrelay.relay.rare.simulation import RareSimulation  # imports Numba

            self._running[index] = RareSimulation(result.scenario, result.runnable, *rest)
        else:
            deploying = functools.partial(deploy, result.runnable, result.scenario)
            self._running[index] = Simulation(deploying, *rest)
        self._running[index].run(self._progress, self._sink)
        return _with(result, self._running[index].report(), options)
