"""What a worker does for a sweep: take one point on for a few seconds."""

import dataclasses
import threading
import time
from collections.abc import Mapping
from typing import Any

from mcrelay.methods.options import Options, Workers
from mcrelay.progress import Stop
from mcrelay.result import Result
from mcrelay.study.work import Work

_SECONDS_A_SLICE = 2.0


def _slim(result: Result) -> Result:
    """A finished point keeps its total counts, and nothing that `solve` can give again at once."""
    if not result.complete:
        return result
    total = "mean" if result.method == "rare" else "sum"
    is_optimum = result.trained and result.trained.preferences is not None
    return dataclasses.replace(
        result,
        counts={name: getattr(each, total)(keepdims=True) for name, each in result.counts.items()},
        distribution=None,
        trained=None if is_optimum else result.trained,
        trainings=tuple(map(_slim, result.trainings)),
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
        if work.is_simulating:
            set_up = set_up or time.monotonic() - began
            if time.monotonic() - began > min(10 * set_up, 15 * _SECONDS_A_SLICE):
                pause_if_due()

    work = Work(result, options, hyperparameters, Workers(threads), progress, pause_if_due)
    try:
        return _slim(work.run())
    except Stop:
        return _slim(work.latest())
