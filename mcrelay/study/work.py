"""Taking one result from wherever it stopped to its end: training, then solving or simulating."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from mcrelay.errors import DivergenceError
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.simulation import Simulation, TraceSink
from mcrelay.progress import Progress
from mcrelay.relay.deploy import deploy
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.result import DETAILS, METRICS, Result
from mcrelay.study.cautions import cautions
from mcrelay.study.parts import split, training_for
from mcrelay.study.remarks import trained_elsewhere
from mcrelay.study.trainings import pool


def _with(result: Result, found: Findings, options: Options) -> Result:
    facts = dict(vars(found))
    values = dict.fromkeys(METRICS + DETAILS) | facts.pop("values")
    result = dataclasses.replace(result, **facts, **values)
    notes = result.notes + cautions(result, options) + trained_elsewhere(result)
    return dataclasses.replace(result, notes=notes)


class Work:
    """`latest` may be called whenever `progress` or `on_milestone` is."""

    def __init__(
        self,
        result: Result,
        options: Options,
        hyperparameters: Mapping[str, Any],
        workers: Workers,
        progress: Progress,
        on_milestone: Callable[[], None] = lambda: None,
        trainer: Trainer = Training.run,
    ) -> None:
        self._whole, self._hyperparameters, self._workers = result, hyperparameters, workers
        self._progress, self._on_milestone = progress, on_milestone
        self._parts, self._options = split(result, options)
        self._trainer = trainer
        self._running: dict[int, Any] = {}

    @property
    def is_simulating(self) -> bool:
        """If not, stopping now would lose the training or the pilot that is under way."""
        return any(simulation.has_checkpoint for simulation in self._running.values())

    def latest(self) -> Result:
        for index, simulation in self._running.items():
            self._parts[index] = _with(
                self._parts[index], simulation.report(), self._options[index]
            )
        return pool(self._whole, tuple(self._parts)) if len(self._parts) > 1 else self._parts[0]

    def run(self, sink: TraceSink | None = None) -> Result:
        left = [index for index, part in enumerate(self._parts) if not part.complete]
        for index in left:
            self._parts[index] = self._finish(index, sink)
            self._running.clear()
            if index != left[-1]:
                self._on_milestone()
        return self.latest()

    def _report(self, activity: str, done: float, total: int) -> None:
        self._progress(f"{self._whole.policy}: {activity}", done, total)

    def _finish(self, index: int, sink: TraceSink | None) -> Result:
        result, options = self._parts[index], self._options[index]
        if training := training_for(result, self._hyperparameters):
            try:
                made = self._trainer(training, self._report)
            except DivergenceError as error:
                return dataclasses.replace(result, stop="diverged", notes=(str(error),))
            self._parts[index] = result = dataclasses.replace(result, trained=made)
            self._on_milestone()
        if options.exact:
            from mcrelay.relay.exact.solving import solve_exactly  # imports SciPy's sparse matrices

            self._report("solving", 0, 1)
            return _with(result, solve_exactly(result.scenario, result.runner), options)
        rest = options, result.checkpoint, self._workers, self._report
        if options.rare:
            from mcrelay.relay.rare.simulation import RareSimulation  # imports Numba

            self._running[index] = RareSimulation(result.scenario, result.runner, *rest)
        else:
            deploying = functools.partial(deploy, result.runner, result.scenario)
            self._running[index] = Simulation(deploying, *rest)
        self._running[index].run(self._report, sink)
        return _with(result, self._running[index].report(), options)
