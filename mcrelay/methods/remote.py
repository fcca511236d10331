"""Replicas that are played by an executor's workers. All that they need is sent to them."""

import concurrent.futures
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import numpy as np

from mcrelay import __version__
from mcrelay.compiler.blocks import State
from mcrelay.errors import ModelError, WorkerError
from mcrelay.methods.deployment import Deployment, Notes
from mcrelay.methods.options import ENGINE, Workers
from mcrelay.methods.replicas import Replicas

_SECONDS_A_TURN = 4.0
_LEAST_WORK_TO_SEND = 3e9
_LEAST_SHARE = 128


def _checked_call(version: tuple[str, int], task: Callable[..., Any], *arguments: Any) -> Any:
    if version != (__version__, ENGINE):
        raise WorkerError(f"a worker has mcrelay {__version__}, which differs from this one")
    return task(*arguments)


def failure(workers: Workers, what: str, error: BaseException) -> WorkerError:
    """The error to report. A lost scheduler only cancels tasks, but `width` finds it out."""
    try:
        workers.width()
    except WorkerError as cause:
        return cause
    return WorkerError(f"{what}: {error if isinstance(error, WorkerError) else repr(error)}")


def submit(workers: Workers, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Start a task, on a worker that must draw the same numbers as this process would."""
    assert workers.executor
    try:
        return workers.executor.submit(_checked_call, (__version__, ENGINE), task, *arguments)
    except Exception as error:  # each kind of executor has its own
        raise failure(workers, "the workers take no more work", error) from error


def _play_share(deploy: Callable[[], Deployment], count: int, state: State, steps: int) -> State:
    with Replicas(deploy(), count, seed=0) as replicas:
        replicas.blocks.set_state(state)
        replicas.play(steps)
        return replicas.blocks.get_state()


class RemoteReplicas(Replicas):
    def __init__(
        self,
        deploy: Callable[[], Deployment],
        deployment: Deployment,
        count: int,
        seed: int,
        workers: Workers,
        while_waiting: Callable[[], None],
    ) -> None:
        super().__init__(deployment, count, seed, threads=workers.threads)
        self._deploy, self._workers, self._while_waiting = deploy, workers, while_waiting
        self._fewest_steps_to_send = _LEAST_WORK_TO_SEND / (self.program.work * count)
        self.turn = 1 + int(self._fewest_steps_to_send)

    def play(self, steps: int) -> Notes:
        if steps < self._fewest_steps_to_send:
            return super().play(steps)
        began, state = time.perf_counter(), self.blocks.get_state()
        tasks = min(-(-self.count // _LEAST_SHARE), self._workers.width())
        futures = [
            submit(
                self._workers,
                _play_share,
                self._deploy,
                len(share),
                {name: array[..., share] for name, array in state.items()},
                steps,
            )
            for share in np.array_split(range(self.count), tasks)
        ]
        while concurrent.futures.wait(futures, timeout=0.2).not_done:
            self._while_waiting()
        try:
            states = [future.result() for future in futures]
        except ModelError:
            raise
        except (Exception, CancelledError) as error:
            raise failure(self._workers, "a worker failed", error) from error
        self.blocks.set_state({n: np.concatenate([each[n] for each in states], -1) for n in state})
        if steps >= self.turn:
            in_time = steps * _SECONDS_A_TURN / (time.perf_counter() - began)
            self.turn = 1 + int(max(self._fewest_steps_to_send, min(in_time, 16 * steps)))
        return {}
