"""Carrying out a run: training, simulating and saving, from wherever it last stopped."""

import dataclasses
import functools
import time
from collections.abc import Callable

from mcrelay.engine.options import Options
from mcrelay.errors import DivergenceError, InputError
from mcrelay.policies.catalogue import LEARNERS, RANDOMISED
from mcrelay.policies.training import train
from mcrelay.progress import Progress, Stop
from mcrelay.result import Result
from mcrelay.storage.output import OutputFile
from mcrelay.study.request import builtin_name
from mcrelay.study.results import ENGINE, Results
from mcrelay.study.trace import Trace, companion_path

_SECONDS_BETWEEN_SAVES = 2.0


class Job:
    """Brings `results` to completion in place. `output`, if any, must be held throughout."""

    def __init__(
        self, results: Results, output: OutputFile | None, threads: int, progress: Progress
    ) -> None:
        self._results, self._output = results, output
        self._threads, self._progress = threads, progress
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
        if self._results.engine != ENGINE:
            raise InputError(
                f"{self._results.file} was begun by a version of mcrelay that draws other numbers; "
                "finish it with that version, or run it again"
            )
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
                companion_path(self._output).unlink()
        self._results.complete = True

    def _save(self) -> None:
        if self._output:
            with self._output.replacing() as file:
                self._results.put(file)
                if self._trace:
                    self._trace.link(file)
        self._saved_at = time.monotonic()

    def _run_policy(self, index: int) -> None:
        entries, options = self._results.results, self._results.options
        result = entries[index]
        if options.train_seeds == 1 or result.trained or builtin_name(result) not in RANDOMISED:
            self._run(result, options, functools.partial(entries.__setitem__, index), index)
            return
        from mcrelay.study.trainings import pool  # imports SciPy

        each = [options.for_training(i) for i in range(options.train_seeds)]
        trainings = list(
            result.trainings or [dataclasses.replace(result, seed=o.seed) for o in each]
        )

        def put(i: int, training: Result) -> None:
            trainings[i] = training
            entries[index] = pool(result, tuple(trainings))

        for i, training in enumerate(trainings):
            if not training.complete:
                self._run(training, each[i], functools.partial(put, i), index)
                self._save()

    def _run(
        self, result: Result, options: Options, put: Callable[[Result], None], index: int
    ) -> None:
        """Train if need be, then solve or simulate. `put` takes each newer form of the result."""
        name = builtin_name(result)

        def progress(activity: str, done: int, total: int) -> None:
            self._progress(f"{result.policy}: {activity}", done, total)

        if not result.trained and name in LEARNERS:
            given = self._results.hyperparameters
            own = {key: given[key] for key in LEARNERS[name].names() if key in given}
            try:
                trained = train(result.scenario, name, seed=result.seed, progress=progress, **own)
            except DivergenceError as error:
                put(dataclasses.replace(result, stop="diverged", notes=(str(error),)))
                return
            put(result := dataclasses.replace(result, trained=trained))
            self._save()

        # Numba is slow to import, so it waits until the input has passed its checks.
        policy = result.trained or name
        if options.exact:
            from mcrelay.study.solving import solve_exactly

            progress("solving", 0, 1)
            put(solve_exactly(result, policy))
            return
        from mcrelay.engine.simulation import Simulation
        from mcrelay.rare.simulation import RareSimulation

        kind = RareSimulation if options.rare else Simulation
        simulation = kind(result, policy, options, self._threads, progress)

        def keep() -> None:
            put(simulation.report())
            self._save()

        def watch(activity: str, done: int, total: int) -> None:
            try:
                progress(activity, done, total)
            except Stop:
                keep()
                raise
            if self._output and time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
                keep()

        simulation.run(watch, functools.partial(self._trace.write, index) if self._trace else None)
        put(simulation.report())
