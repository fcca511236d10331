"""What the user sees during long work, and how Ctrl-C stops it."""

import contextlib
import json
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from mcrelay.progress import Progress, Stop

_SECONDS_TO_STOP = 0.6


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False), flush=True)


class _Bar:
    """One progress bar an activity, on a terminal only."""

    def __init__(self) -> None:
        self._is_shown, self._activity = sys.stderr.isatty(), ""
        self._bar: Any = None

    def update(self, activity: str, done: float, total: int) -> None:
        if not self._is_shown:
            return
        if (activity, total) != (self._activity, self._bar and self._bar.total):
            from tqdm import tqdm

            self.close()
            self._activity = activity
            self._bar = tqdm(
                desc=activity, initial=done, total=total, unit="", unit_scale=True, leave=False
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextlib.contextmanager
def _announcing_compilation(bar: _Bar) -> Iterator[None]:
    from mcrelay.compiler import cache

    def announce() -> None:
        cache.LISTENERS.clear()
        bar.close()
        say("Compiling kernels. This takes some seconds, and is kept for later runs.")

    cache.LISTENERS[:] = [announce]
    try:
        yield
    finally:
        cache.LISTENERS.clear()


def supervise(work: Callable[[Progress], None]) -> bool:
    """Do `work` with progress bars. Returns False if Ctrl-C stopped it.

    The work runs in a thread, because a compilation cannot be interrupted. If it does not stop
    in time it is left behind, so the caller must end the process without waiting for threads.
    """
    bar, must_stop, has_ended = _Bar(), threading.Event(), threading.Event()
    failures: list[BaseException] = []

    def progress(activity: str, done: float, total: int) -> None:
        if must_stop.is_set():
            raise Stop
        bar.update(activity, done, total)

    def attempt() -> None:
        try:
            with _announcing_compilation(bar):
                work(progress)
        except BaseException as failure:
            failures.append(failure)
        has_ended.set()

    try:
        threading.Thread(target=attempt, daemon=True).start()
        while not has_ended.wait(0.2):  # Windows delivers no Ctrl-C during an endless wait
            pass
    except KeyboardInterrupt:
        must_stop.set()
        has_ended.wait(_SECONDS_TO_STOP)
    bar.close()
    if failures and not isinstance(failures[0], Stop):
        raise failures[0]
    return has_ended.is_set() and not failures
