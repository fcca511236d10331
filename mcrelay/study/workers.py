"""Where the work is done: on this process's threads, on an executor, or on a Dask cluster."""

import contextlib
import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from mcrelay.errors import SettingError, WorkerError, optional
from mcrelay.methods.options import Workers, thread_count
from mcrelay.process_settings import tune_process

_SECONDS_TO_CONNECT = 10
_MOST_PROCESSES_ON_WINDOWS = 61


def _serve_until_closed(lifeline: Connection, set_up: Callable[[], object] | None) -> None:
    def watch() -> None:
        with contextlib.suppress(OSError):  # as Windows raises if it is closed already
            lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=watch, daemon=True).start()
    tune_process()
    if set_up:
        set_up()


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A worker cannot ignore Ctrl-C until it has started, so it inherits this."""
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            set_handler = ctypes.windll.kernel32.SetConsoleCtrlHandler
            set_handler(None, True)
            stack.callback(set_handler, None, False)
        else:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


class _Pool(ProcessPoolExecutor):
    def submit(self, task: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        with _deaf_to_ctrl_c():  # this is where workers start
            return super().submit(task, *arguments, **named)


def _allowed(processes: int) -> int:
    return min(processes, _MOST_PROCESSES_ON_WINDOWS) if sys.platform == "win32" else processes


@contextlib.contextmanager
def process_pool(count: int, set_up: Callable[[], object] | None = None) -> Iterator[Executor]:
    """Worker processes that end with the block, or with this process even if it is killed.

    Each calls `set_up` first, which unlike a task may carry shared memory.
    """
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with _Pool(_allowed(count), context, _serve_until_closed, (theirs, set_up)) as pool, ours:
        yield pool


@contextlib.contextmanager
def process_workers(threads: int, count: int) -> Iterator[Workers]:
    """So many processes, which share `threads` cores. Deep learners hold the GIL as they train."""
    with process_pool(count) as pool:
        yield Workers(threads, pool, lambda: _allowed(count), is_local=True)


def _on_dask(client: Any, threads: int) -> Workers:
    def width() -> int:
        with contextlib.suppress(OSError):
            if client.status == "running":
                return max(1, sum(client.nthreads().values()))
        raise WorkerError("the connection to the scheduler was lost")

    return Workers(threads, client.get_executor(pure=False), width)


@contextlib.contextmanager
def _quiet_once_cut_off(client: Any) -> Iterator[None]:
    """Dask logs tracebacks as it tries to reconnect, where our one line says all."""

    def is_connected(_: logging.LogRecord) -> bool:
        return bool(client.status == "running")

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_connected)
    try:
        yield
    finally:
        logger.removeFilter(is_connected)


@contextlib.contextmanager
def connect(
    threads: int | None, executor: Any = None, scheduler: str | None = None
) -> Iterator[Workers]:
    """`executor` is from `concurrent.futures`, or is a Dask client."""
    count = thread_count(threads)
    if scheduler is not None:
        if executor is not None:
            raise SettingError("scheduler", scheduler, "cannot go with an executor")
        distributed = optional("distributed", "cluster")
        try:
            client = distributed.Client(
                scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise SettingError("scheduler", scheduler, f"cannot connect: {error}") from None
        with _quiet_once_cut_off(client), client:
            yield _on_dask(client, count)
    elif hasattr(executor, "get_executor"):
        yield _on_dask(executor, count)
    elif executor is None:
        yield Workers(count)
    elif hasattr(executor, "submit"):
        width = count if threads else getattr(executor, "_max_workers", count)
        yield Workers(count, executor, lambda: width)
    else:
        raise SettingError("executor", executor, "must be an Executor or a Dask Client")
