"""Slot-by-slot traces, in constant memory.

The results file is rewritten at each checkpoint, which a trace is too large for. So rows go into
a companion file whose whole layout is written first: after that only raw rows change, and no crash
can damage it. The results file shows them through virtual datasets, and takes them in at the end.
"""

import functools
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.model.tracing import Tracer
from mcrelay.progress import Progress
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.tracing import RelayTracer
from mcrelay.results.studies import Results
from mcrelay.storage.formats import RESULTS, TRACE, read, stamp
from mcrelay.storage.output import OutputFile, write_in_place

_CHUNK_BYTES = 2**19  # fits the cache that h5py keeps for a dataset
_MISSING = 255  # what a virtual dataset reads if the companion is gone


def companion_path(output: OutputFile) -> Path:
    return output.target.with_name(f"{output.target.name}.trace")


class Trace:
    def __init__(self, output: OutputFile, results: Results) -> None:
        self._output, self._results, self._path = output, results, companion_path(output)
        model = results.scenario
        self._row = (RelayTracer(model) if isinstance(model, Scenario) else Tracer(model)).row
        self._columns = [
            (index, name, f"results/{index}/trace/{name}", self._row[name])
            for index in range(len(results))
            for name in self._row.names or ()
        ]
        self._offsets: dict[tuple[int, str], int] = {}
        self._checksums = {(index, name): 0 for index, name, _, _ in self._columns}
        """Of each column's rows so far. They tie the companion to the results file."""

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
        self._find_columns()

    def reopen(self) -> None:
        """Go on, if the companion holds the very rows that the results file has counted."""
        self._find_columns()
        with read(self._output.path, RESULTS) as file:
            expected = file.attrs.get("trace_checksums")  # older files have none
        with read(self._path, TRACE) as file:
            if file.attrs["command"] != self._results.command:
                raise self._mismatch()
        for index, name, place, _ in self._columns:
            for _, rows in self._chunks(index, name, place):
                self._add_to_checksum(index, name, rows)
        if expected is not None and list(expected) != list(self._checksums.values()):
            raise self._mismatch()

    def _mismatch(self) -> InputError:
        return InputError(
            f"{self._path} is the trace of another run, or is damaged; "
            "put this run's own back, or run it again"
        )

    def _find_columns(self) -> None:
        with read(self._path, TRACE) as file:
            for index, name, place, column in self._columns:
                shape = (self._results.options.slots, *column.shape)
                if place not in file or file[place].shape != shape:
                    raise self._mismatch()
                self._offsets[index, name] = file[place].id.get_offset()

    def _add_to_checksum(self, index: int, name: str, rows: NDArray[Any]) -> None:
        self._checksums[index, name] = zlib.crc32(rows.data, self._checksums[index, name])

    def _chunk_rows(self, name: str) -> int:
        return max(1, _CHUNK_BYTES // self._row[name].itemsize)

    def _chunks(self, index: int, name: str, place: str) -> Iterator[tuple[int, NDArray[Any]]]:
        """A column's counted rows, a chunk at a time, each with the number of its first row."""
        count, step = self._results[index].slots, self._chunk_rows(name)
        with read(self._path, TRACE) as file:
            column = file[place]
            for first in range(0, count, step):
                yield first, column[first : min(first + step, count)]

    def sink(self, index: int) -> Callable[[int, Mapping[str, NDArray[Any]]], None]:
        """Stores rows of the policy at `index`."""
        return functools.partial(self._write, index)

    def _write(self, index: int, first_row: int, columns: Mapping[str, NDArray[Any]]) -> None:
        parts = {
            self._offsets[index, name] + first_row * self._row[name].itemsize: rows.data
            for name, rows in columns.items()
        }
        write_in_place(self._path, parts)  # now, so that no checkpoint claims missing rows
        for name, rows in columns.items():
            self._add_to_checksum(index, name, rows)

    def link(self, file: h5py.File) -> None:
        """Show the rows so far in a results file."""
        file.attrs["trace_checksums"] = list(self._checksums.values())
        source_name = self._path.name.replace("%", "%%")
        for index, _, place, column in self._columns:
            if rows := self._results[index].slots:
                whole = (self._results.options.slots, *column.shape)
                layout = h5py.VirtualLayout((rows, *column.shape), column.base)
                layout[:] = h5py.VirtualSource(source_name, place, whole, column.base)[:rows]
                missing = {"u": _MISSING, "i": -1, "f": np.nan}.get(column.base.kind)
                file.create_virtual_dataset(place, layout, fillvalue=missing)

    def copy(self, file: h5py.File, progress: Progress) -> None:
        """Copy every row into a results file."""
        for index, name, place, column in self._columns:
            count, checksum = self._results[index].slots, 0
            shape = (count, *column.shape)
            chunk = (min(count, self._chunk_rows(name)), *column.shape) if count else None
            # HDF5's own checksums protect those who read the trace with h5py, as most do.
            copy = file.create_dataset(place, shape, column.base, chunks=chunk, fletcher32=True)
            for first, rows in self._chunks(index, name, place):
                progress("storing the trace", first, count)
                copy[first : first + len(rows)] = rows
                checksum = zlib.crc32(rows.data, checksum)
            if checksum != self._checksums[index, name]:
                raise self._mismatch()
