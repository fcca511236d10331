"""Carrying out a run: training, simulating and saving, from wherever it last stopped."""

import dataclasses
import functools
import time
from pathlib import Path

from mcrelay.errors import InputError, SettingError, WorkerError
from mcrelay.methods.options import ENGINE, Workers
from mcrelay.progress import Progress, Stop
from mcrelay.relay.learners.training import Trainer
from mcrelay.storage.output import OutputFile, remove_unless_open
from mcrelay.study.results import Results
from mcrelay.study.trace import Trace, companion_path
from mcrelay.study.work import Work

SECONDS_BETWEEN_SAVES = 2.0


def check_engine(engine: int, file: Path | None) -> None:
    if engine != ENGINE:
        raise InputError(
            f"{file} was begun by a version of mcrelay that draws other numbers; "
            "finish it with that version, or run it again"
        )


class Job:
    """Brings `results` to completion in place. `output`, if any, must be held throughout."""

    def __init__(
        self,
        results: Results,
        output: OutputFile | None,
        workers: Workers,
        progress: Progress,
        trainer: Trainer,
    ) -> None:
        for name in ("rare", "trace", "details"):
            if workers.executor and getattr(results.options, name):
                raise SettingError(name, True, "one such run cannot be spread over a cluster")
        self._results, self._output = results, output
        self._workers, self._progress, self._trainer = workers, progress, trainer
        self._trace = Trace(output, results) if output and results.options.trace else None
        self._saved_at = time.monotonic()

    def start(self) -> None:
        if self._output:
            self._results.file = self._output.path
        if self._trace:
            self._trace.create()
        self._save()
        self._finish()

    def resume(self) -> None:
        if self._results.complete:
            return
        check_engine(self._results.engine, self._results.file)
        if self._trace:
            self._trace.reopen()
        self._finish()

    def _finish(self) -> None:
        for index, result in enumerate(self._results):
            if not result.complete:
                self._run_policy(index)
                if index + 1 < len(self._results) or self._trace:
                    self._save()
        if self._output:
            with self._output.replacing() as file:
                dataclasses.replace(self._results, complete=True).put(file)
                if self._trace:
                    self._trace.copy(file, self._progress)
            if self._trace:
                remove_unless_open(companion_path(self._output))
        self._results.complete = True

    def _save(self) -> None:
        if self._output:
            with self._output.replacing() as file:
                self._results.put(file)
                if self._trace:
                    self._trace.link(file)
        self._saved_at = time.monotonic()

    def _run_policy(self, index: int) -> None:
        results = self._results

        def keep() -> None:
            results.results[index] = work.latest()
            self._save()

        def watch(activity: str, done: float, total: int) -> None:
            self._progress(activity, done, total)
            is_due = self._output and time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES
            if is_due and work.is_simulating:
                keep()

        options, hyperparameters = results.options, results.hyperparameters
        work = Work(
            results[index], options, hyperparameters, self._workers, watch, keep, self._trainer
        )
        sink = functools.partial(self._trace.write, index) if self._trace else None
        try:
            results.results[index] = work.run(sink)
        except (Stop, WorkerError):
            keep()
            raise
