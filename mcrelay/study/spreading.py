"""A sweep's points, side by side: workers each take one on for a few seconds at a time."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from mcrelay.errors import WorkerError
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.remote import failure, submit
from mcrelay.progress import Progress, Stop
from mcrelay.results.pairing import in_groups
from mcrelay.results.studies import Result, Sweep
from mcrelay.storage.folders import without_folders
from mcrelay.study.task import ModelTask

_SECONDS_A_SLICE, _SECONDS_BETWEEN_LOOKS = 2.0, 0.2
_MOST_PAIRED = 10_000
"""Results in a sweep that keeps what `compare` pairs them by, at 3 kB each."""


def _ungrouped(result: Result) -> Result:
    return dataclasses.replace(result, group_counts={})


def _slim(result: Result) -> Result:
    """A finished point keeps its total counts, and nothing that `solve` can give again at once."""
    if not result.complete:
        return result
    total = "mean" if result.method == "rare" else "sum"
    is_optimum = result.trained and result.trained.preferences is not None
    is_paired = result.method == "monte-carlo" and len(result.counts.get("slots", ())) > 1
    return dataclasses.replace(
        result,
        group_counts=in_groups(result.counts) if is_paired else {},
        counts={name: getattr(each, total)(keepdims=True) for name, each in result.counts.items()},
        distribution=None,
        trained=None if is_optimum else result.trained,
        trainings=tuple(_ungrouped(_slim(each)) for each in result.trainings),
    )


def advance(
    result: Result,
    options: Options,
    hyperparameters: Mapping[str, Any],
    threads: int,
    must_stop: threading.Event | None,
) -> Result:
    """The finished result, or one with a checkpoint that any worker can go on from."""
    began, set_up = time.monotonic(), 0.0

    def pause_if_due() -> None:
        if time.monotonic() - began > _SECONDS_A_SLICE:
            raise Stop

    def progress(activity: str, done: float, total: int) -> None:
        nonlocal set_up
        if must_stop and must_stop.is_set():
            raise Stop
        if task.is_simulating:
            set_up = set_up or time.monotonic() - began
            if time.monotonic() - began > min(10 * set_up, 15 * _SECONDS_A_SLICE):
                pause_if_due()

    task = ModelTask(result, options, hyperparameters, Workers(threads), progress, pause_if_due)
    try:
        return _slim(task.run())
    except Stop:
        return _slim(task.latest())


class Spreading:
    """Fills in `sweep` in place, and calls `on_news` whenever some of it has changed."""

    def __init__(
        self, sweep: Sweep, workers: Workers, progress: Progress, on_news: Callable[[], None]
    ) -> None:
        self._sweep, self._workers = sweep, workers
        self._progress, self._on_news = progress, on_news
        # Policies take turns, so that the pace so far foretells the time left.
        points = len(sweep) // len(sweep.policies)
        left = [index for index, result in enumerate(sweep) if not result.complete]
        self._waiting = collections.deque(sorted(left, key=lambda index: index % points))
        self._running: dict[Future[Result], int] = {}
        self._must_stop: threading.Event | None = None

    def run(self) -> None:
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
                look_at = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                window = 2 * self._workers.width()  # so many tasks keep every worker busy
            while self._waiting and len(self._running) < window:
                self._hand_out(self._waiting.popleft())
            if self._collect(concurrent.futures.FIRST_COMPLETED):
                self._on_news()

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
        settings = sweep.hyperparameters | result.point
        how = sweep.options, settings, threads, self._must_stop
        future = submit(workers, advance, result, *how)
        self._running[future] = index

    def _collect(self, when: str) -> bool:
        done = concurrent.futures.wait(self._running, _SECONDS_BETWEEN_LOOKS, when).done
        for future in done:
            index = self._running.pop(future)
            sent = self._sweep[index]
            try:
                # With the scenario as sent, as a worker returns a copy of a user's class.
                result = dataclasses.replace(future.result(), scenario=sent.scenario)
            except (BrokenExecutor, CancelledError, WorkerError) as error:
                raise failure(self._workers, "the workers stopped", error) from error
            except Exception as error:
                note = without_folders(" ".join(f"{type(error).__name__}: {error}".split()))
                missing = dict.fromkeys(sent.metrics)
                result = dataclasses.replace(sent, stop="failed", notes=(note,), metrics=missing)
            if result.policy in self._sweep.given:  # keep no copy for each point
                result = dataclasses.replace(result, trained=sent.trained, rule=sent.rule)
            is_too_large = len(self._sweep) > _MOST_PAIRED
            self._sweep.results[index] = _ungrouped(result) if is_too_large else result
            if result.stop == "unfinished":
                self._waiting.appendleft(index)
        return bool(done)

    def _wind_down(self) -> None:
        """Call off what has not begun, and take what our own threads have done so far."""
        self._running = {f: index for f, index in self._running.items() if not f.cancel()}
        if self._must_stop:
            self._must_stop.set()
            self._collect(concurrent.futures.ALL_COMPLETED)
