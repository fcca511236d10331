"""The buffers' fills over time, read from a trace in bounded memory."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.histories import History, summarise
from mcrelay.results.studies import Result, Results
from mcrelay.results.trace import companion_path
from mcrelay.settings import Whole, checked
from mcrelay.storage.formats import RESULTS, TRACE, read
from mcrelay.storage.output import OutputFile

_BLOCK_VALUES = 2**20


def _blocks(path: Path, place: str, rows: range) -> Iterator[NDArray[Any]]:
    with read(path, RESULTS) as file:
        is_in_companion = file[place].is_virtual
    if is_in_companion:
        path = companion_path(OutputFile(path, overwrite=False))
    with read(path, RESULTS, TRACE) as file:
        fills = file[place]
        size = _BLOCK_VALUES // fills.shape[1]
        for first in range(0, len(rows), size):
            part = rows[first : first + size]
            yield fills[part.start : part[-1] + 1 : part.step]


def fill_histories(
    run: object, result: Result, replica: int, window: Sequence[float] | None, as_total: bool
) -> list[History]:
    """One replica's fills within a window of its slots: each relay's, or their total."""
    if not (isinstance(run, Results) and run.file and run.options.trace):
        raise InputError("fills need the file of a traced run: mcrelay run --trace --replicas 1")
    replicas = result.replicas or 1
    rows = range(checked("replica", replica, Whole(0, replicas - 1)), result.slots, replicas)
    if not rows:
        raise InputError(f"{run.file} has no trace of {result.policy} yet")
    slots = range(len(rows))
    if window:
        slots = slots[max(0, math.floor(min(window))) : max(0, math.ceil(max(window)) + 1)]
    if not slots:
        raise SettingError("xlim", window, f"the trace has slots 0 to {len(rows) - 1:,}")
    place = f"results/{run.results.index(result)}/trace/fills"
    blocks = _blocks(run.file, place, rows[slots.start : slots.stop])
    if as_total:
        blocks = (block.sum(axis=1, keepdims=True) for block in blocks)
    return summarise(blocks, slots)
