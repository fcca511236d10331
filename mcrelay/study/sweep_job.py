"""Carrying out a sweep: handing out its points, and saving what comes back."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import threading
import time
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from mcrelay.errors import WorkerError
from mcrelay.methods.options import Workers
from mcrelay.methods.remote import failure, submit
from mcrelay.progress import Progress
from mcrelay.result import DETAILS, METRICS, Result
from mcrelay.storage.folders import without_folders
from mcrelay.storage.output import OutputFile
from mcrelay.study.grid import Sweep
from mcrelay.study.job import SECONDS_BETWEEN_SAVES, check_engine
from mcrelay.study.point import advance
from mcrelay.study.sweep_file import put_sweep
from mcrelay.study.sweep_request import options_for

_SECONDS_BETWEEN_LOOKS = 0.2


class SweepJob:
    """Brings `sweep` to completion in place. `output`, if any, must be held throughout."""

    def __init__(
        self, sweep: Sweep, output: OutputFile | None, workers: Workers, progress: Progress
    ) -> None:
        self._sweep, self._output = sweep, output
        self._workers, self._progress = workers, progress
        # Policies take turns, so that the pace so far foretells the time left.
        points = len(sweep) // len(sweep.policies)
        left = [index for index, result in enumerate(sweep) if not result.complete]
        self._waiting = collections.deque(sorted(left, key=lambda index: index % points))
        self._running: dict[Future[Result], int] = {}
        self._must_stop: threading.Event | None = None
        self._save_at, self._has_news = 0.0, False

    def start(self) -> None:
        self._sweep.file = self._output.path if self._output else None
        self._save()
        self.resume()

    def resume(self) -> None:
        if not self._waiting:
            return
        check_engine(self._sweep.engine, self._sweep.file)
        with contextlib.ExitStack() as stack:
            if not self._workers.executor:
                # Set once: threads that each set and reset it would undo one another's.
                stack.enter_context(threadpool_limits(1, "blas"))
                threads, self._must_stop = self._workers.threads, threading.Event()
                pool = stack.enter_context(ThreadPoolExecutor(threads))
                self._workers = Workers(threads, pool, lambda: threads, is_local=True)
            stack.callback(self._wind_down)
            self._work()

    def _work(self) -> None:
        look_at, window = 0.0, 0
        while self._waiting or self._running:
            if time.monotonic() > look_at:
                self._progress("sweeping", self._done(), len(self._sweep))
                look_at, window = time.monotonic() + _SECONDS_BETWEEN_LOOKS, self._window()
            while self._waiting and len(self._running) < window:
                self._hand_out(self._waiting.popleft())
            self._collect(concurrent.futures.FIRST_COMPLETED)
            if self._has_news and time.monotonic() > self._save_at:
                self._save()

    def _window(self) -> int:
        """How many tasks keep every worker busy."""
        return 2 * self._workers.width()

    def _done(self) -> float:
        begun = [self._sweep[index] for index in self._running.values()]
        shares = sum(min(1, result.slots / self._sweep.options.slots) for result in begun)
        return len(self._sweep) - len(self._waiting) - len(begun) + shares

    def _hand_out(self, index: int) -> None:
        sweep, workers = self._sweep, self._workers
        result = sweep[index]
        if result.stop == "failed":
            result = dataclasses.replace(result, stop="unfinished", notes=())
        left = 1 + len(self._waiting) + len(self._running)
        threads = max(1, workers.threads // left) if workers.is_local else 1
        options = options_for(result.method, sweep.options)
        settings = sweep.hyperparameters | result.point
        future = submit(workers, advance, result, options, settings, threads, self._must_stop)
        self._running[future] = index

    def _collect(self, when: str) -> None:
        for future in concurrent.futures.wait(self._running, _SECONDS_BETWEEN_LOOKS, when).done:
            index = self._running.pop(future)
            try:
                result = future.result()
            except (BrokenExecutor, CancelledError, WorkerError) as error:
                raise failure(self._workers, "the workers stopped", error) from error
            except Exception as error:
                note = " ".join(f"{type(error).__name__}: {error}".split())
                missing = dict.fromkeys(METRICS + DETAILS)
                result = dataclasses.replace(
                    self._sweep[index],
                    stop="failed",
                    notes=(without_folders(note),),
                    **missing,  # type: ignore[arg-type]
                )
            if result.policy in self._sweep.given:  # keep no copy for each point
                sent = self._sweep[index]
                result = dataclasses.replace(result, trained=sent.trained, rule=sent.rule)
            self._sweep.results[index], self._has_news = result, True
            if result.stop == "unfinished":
                self._waiting.appendleft(index)

    def _wind_down(self) -> None:
        """Call off what has not begun, and take what our own threads have done so far."""
        self._running = {f: index for f, index in self._running.items() if not f.cancel()}
        if self._must_stop:
            self._must_stop.set()
            self._collect(concurrent.futures.ALL_COMPLETED)
        if self._has_news:
            self._save()

    def _save(self) -> None:
        began, self._has_news = time.monotonic(), False
        if self._output:
            with self._output.replacing() as file:
                put_sweep(file, self._sweep)
        spent = time.monotonic() - began
        self._save_at = time.monotonic() + max(SECONDS_BETWEEN_SAVES, 20 * spent)
