"""The one runner: it takes a study to its end, from wherever it stopped, and saves as it goes."""

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Callable
from typing import Any, Protocol

from mcrelay.errors import InputError, SettingError, WorkerError
from mcrelay.methods.options import ENGINE, Workers
from mcrelay.progress import Progress, Stop
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.results.loading import put
from mcrelay.results.studies import Results, Study, Sweep
from mcrelay.results.trace import Trace, companion_path
from mcrelay.storage.commands import recorded_command
from mcrelay.storage.output import OutputFile, remove_unless_open

SECONDS_BETWEEN_SAVES = 2.0
_WORK_BETWEEN_SAVES = 20  # times as long as a save takes


class Task(Protocol):
    """The work on one result."""

    @property
    def is_simulating(self) -> bool: ...

    def run(self) -> Any: ...

    def latest(self) -> Any: ...


Begin = Callable[[int, Progress, Callable[[], None]], Task]
"""From a result's position, and what to call on progress and at each milestone."""


class Runner:
    """Fills in `study` in place. `output`, if any, must be held throughout.

    A sweep's points run side by side. With no axes, each result in turn has all the workers.
    """

    def __init__(
        self,
        study: Study,
        output: OutputFile | None,
        workers: Workers,
        progress: Progress,
        trainer: Trainer = Training.run,
        begin: Begin | None = None,
    ) -> None:
        self._study, self._output, self._workers, self._progress = study, output, workers, progress
        self._trainer, self._begin = trainer, begin or self._begin_on_a_model
        self._trace, self._save_at = None, 0.0
        if isinstance(study, Results):
            for name in ("rare", "trace", "details"):
                if workers.executor and getattr(study.options, name):
                    raise SettingError(name, True, "one such run cannot be spread over a cluster")
            if output and study.awaits_trace:
                self._trace = Trace(output, study)

    def start(self) -> None:
        self._study.file = self._output.path if self._output else None
        if self._trace:
            self._trace.create()
        self._save()
        self._finish()

    def resume(self) -> None:
        if self._study.complete:
            return
        if self._study.engine != ENGINE:
            raise InputError(
                f"{self._study.file} was begun by a version of mcrelay that draws other numbers; "
                "finish it with that version, or run it again"
            )
        if self._trace:
            self._trace.reopen()
        self._finish()

    def _finish(self) -> None:
        study = self._study
        if isinstance(study, Sweep):
            from mcrelay.study.spreading import Spreading  # imports the compiler

            try:
                Spreading(study, self._workers, self._progress, self._save_if_due).run()
            finally:
                self._save()
            return
        for index in [index for index, result in enumerate(study) if not result.complete]:
            self._run_task(index)
        if study.awaits_ranking:
            self._rank()
        if self._output and self._trace:
            with self._output.replacing() as file:
                put(file, dataclasses.replace(study, awaits_trace=False))
                self._trace.copy(file, self._progress)
            remove_unless_open(companion_path(self._output))
            study.awaits_trace = False

    def _rank(self) -> None:
        from mcrelay.study.refining import refine  # imports the compiler

        run = self._study
        assert isinstance(run, Results)
        for index, result in enumerate(run):

            def watch(activity: str, done: float, total: int, policy: str = result.policy) -> None:
                self._progress(f"ranking {policy}: {activity}", done, total)

            refined = refine(result, run.options, self._workers, watch)
            run.results[index] = dataclasses.replace(result, refined=refined)
        run.awaits_ranking = False
        self._save()

    def _begin_on_a_model(self, index: int, progress: Progress, keep: Callable[[], None]) -> Task:
        from mcrelay.study.task import ModelTask  # imports the compiler

        run = self._study
        assert isinstance(run, Results)
        how = run.options, run.hyperparameters, self._workers, progress, keep, self._trainer
        return ModelTask(run[index], *how, self._trace.sink(index) if self._trace else None)

    def _run_task(self, index: int) -> None:
        results = self._study.results

        def keep() -> None:
            results[index] = task.latest()
            self._save()

        def watch(activity: str, done: float, total: int) -> None:
            self._progress(f"{results[index].policy}: {activity}", done, total)
            if self._output and task.is_simulating and time.monotonic() > self._save_at:
                keep()

        task = self._begin(index, watch, keep)
        try:
            results[index] = task.run()
        except Stop, WorkerError:
            keep()
            raise
        self._save()

    def _save_if_due(self) -> None:
        if time.monotonic() > self._save_at:
            self._save()

    def _save(self) -> None:
        began = time.monotonic()
        if self._output:
            with self._output.replacing() as file:
                put(file, self._study)
                if self._trace:
                    self._trace.link(file)
        spent = time.monotonic() - began
        self._save_at = time.monotonic() + max(SECONDS_BETWEEN_SAVES, _WORK_BETWEEN_SAVES * spent)


def start(
    study: Study,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    workers: Workers,
    progress: Progress,
    begin: Begin | None = None,
) -> None:
    """As from Python, where there is a file only if the user names one."""
    study.command = recorded_command(sys.orig_argv)
    with contextlib.nullcontext() if out is None else OutputFile(out, overwrite) as output:
        Runner(study, output, workers, progress, begin=begin).start()
