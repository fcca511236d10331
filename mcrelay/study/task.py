"""Taking one result from wherever it stopped to its end: training, then solving or simulating."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from mcrelay.errors import DivergenceError
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.simulation import TraceSink
from mcrelay.progress import Progress
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.results.studies import Result
from mcrelay.study.auto import Auto
from mcrelay.study.methods import Running, begin_simulation, solved
from mcrelay.study.remarks import cautions, trained_elsewhere
from mcrelay.study.seeds import pool, split, training_for

_NOT_METRICS = {"relay_use", "distribution", "delay_distribution"}


def _with(result: Result, found: Findings, options: Options) -> Result:
    facts = dict(vars(found))
    metrics = dict.fromkeys(result.metrics) | facts.pop("values")
    facts |= {name: metrics.pop(name) for name in _NOT_METRICS & metrics.keys()}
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
        is_solved = result.method == "exact"
        self._parts, self._options = split(result, options.for_solving() if is_solved else options)
        self._trainer, self._sink = trainer, sink
        self._running: dict[int, Running] = {}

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
            return _with(result, solved(result, self._progress), options)
        if options.auto:
            self._running[index] = Auto(result, options, self._workers)
        else:
            how = options, result.checkpoint, self._workers, self._progress
            self._running[index] = begin_simulation(result, *how)
        self._running[index].run(self._progress, self._sink)
        return _with(result, self._running[index].report(), options)
