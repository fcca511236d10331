"""Slot-by-slot traces, in constant memory.

The results file is rewritten at each checkpoint, which a trace is too large for. So rows go into
a companion file whose whole layout is written first: after that only raw rows change, and no crash
can damage it. The results file shows them through virtual datasets, and takes them in at the end.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.progress import Progress
from mcrelay.storage.formats import TRACE, read, stamp
from mcrelay.storage.output import OutputFile, write_in_place
from mcrelay.study.results import Results

_CHUNK_BYTES = 2**19  # fits the cache that h5py keeps for a dataset
_MISSING = 255  # what a virtual dataset reads if the companion is gone


def companion_path(output: OutputFile) -> Path:
    return output.target.with_name(f"{output.target.name}.trace")


class Trace:
    def __init__(self, output: OutputFile, results: Results) -> None:
        self._output, self._results, self._path = output, results, companion_path(output)
        relays = results.scenario.relays
        self._row = np.dtype(
            [
                ("link_states", np.uint8, (2 * relays,)),
                ("fills", np.uint16, (relays,)),
                ("action", np.uint8),
                ("outcome", np.uint8),
                ("drops", np.uint8),
            ]
        )
        self._columns = [
            (index, name, f"results/{index}/trace/{name}", self._row[name])
            for index in range(len(results))
            for name in self._row.names or ()
        ]
        self._offsets: dict[tuple[int, str], int] = {}

    def create(self) -> None:
        slots = self._results.options.slots
        needed = 2 * slots * len(self._results) * self._row.itemsize
        free = shutil.disk_usage(self._path.parent).free
        if needed > free:
            problem = f"its trace needs {needed / 1e9:.3g} GB of disk; {free / 1e9:.3g} GB is free"
            raise SettingError("slots", slots, problem)
        self._output.refuse_existing(self._path)
        with self._output.replacing(self._path) as file:
            stamp(file, TRACE, self._results.command)
            for _, _, place, column in self._columns:
                early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
                shape = (slots, *column.shape)
                file.create_dataset(place, shape, column.base, dcpl=early, fill_time="never")
        self.reopen()

    def reopen(self) -> None:
        with read(self._path, TRACE) as file:
            for index, name, place, column in self._columns:
                if file[place].shape != (self._results.options.slots, *column.shape):
                    raise InputError(f"{self._path} is the trace of another run")
                self._offsets[index, name] = file[place].id.get_offset()

    def write(self, index: int, first_row: int, columns: Mapping[str, NDArray[Any]]) -> None:
        """Store rows of the policy at `index`."""
        parts = {
            self._offsets[index, name] + first_row * self._row[name].itemsize: rows.data
            for name, rows in columns.items()
        }
        write_in_place(self._path, parts)  # now, so that no checkpoint claims missing rows

    def link(self, file: h5py.File) -> None:
        """Show the rows so far in a results file."""
        source_name = self._path.name.replace("%", "%%")
        for index, _, place, column in self._columns:
            if rows := self._results[index].slots:
                whole = (self._results.options.slots, *column.shape)
                layout = h5py.VirtualLayout((rows, *column.shape), column.base)
                layout[:] = h5py.VirtualSource(source_name, place, whole, column.base)[:rows]
                file.create_virtual_dataset(place, layout, fillvalue=_MISSING)

    def copy(self, file: h5py.File, progress: Progress) -> None:
        """Copy every row into a results file."""
        with h5py.File(self._path, "r", locking=False) as companion:
            for index, _, place, column in self._columns:
                rows, step = self._results[index].slots, _CHUNK_BYTES // column.itemsize
                # HDF5's own checksums protect those who read the trace with h5py, as most do.
                shape = (rows, *column.shape)
                chunk = (min(rows, step), *column.shape) if rows else None
                copy = file.create_dataset(place, shape, column.base, chunks=chunk, fletcher32=True)
                for first in range(0, rows, step):
                    progress("storing the trace", first, rows)
                    part = slice(first, min(first + step, rows))
                    copy[part] = companion[place][part]
