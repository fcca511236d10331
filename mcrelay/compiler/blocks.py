"""Networks in the lanes: their memory, as NumPy sees it, and running kernels over it."""

import ctypes
import threading
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler import faults
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.kernel import MOST_STEPS
from mcrelay.compiler.parts import PENDING, TOTAL
from mcrelay.compiler.program import Entry, Program, compiled
from mcrelay.kernels.words import first_words

State = dict[str, NDArray[Any]]
"""All that networks carry from slot to slot. The last axis of each array is the network."""

_STREAMS_OF_A_PART, _MOST_SAMPLED = 2**48, 256


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def network_bytes(program: Program) -> int:
    return program.layout.size // program.layout.width


class Blocks:
    """Network i has the seed's stream number `first_stream + i`, whichever thread plays it."""

    def __init__(
        self,
        entries: Sequence[Entry],
        parts: Sequence[Any],
        count: int,
        seed: int = 0,
        first_stream: int = 0,
        keeps_drawn: bool = False,
        width: int | None = None,
    ) -> None:
        self.program, self._values = compiled(entries, parts, keeps_drawn, width)
        program, self.count, self.width = self.program, count, self.program.layout.width
        self.memory = aligned_zeros((-(-count // self.width),), program.layout.dtype)
        """A record for each block of lanes."""
        self.lanes = len(self.memory) * self.width
        self._inputs = ctypes.create_string_buffer(program.inputs.packed(self._values) + bytes(8))
        self._address, self._inputs_at = self.memory.ctypes.data, ctypes.addressof(self._inputs)
        self._rooms: dict[int, tuple[NDArray[np.uint8], int]] = {}
        self.notes: dict[str, NDArray[Any]] = {}
        """Shaped (step, …, lane), for the latest call. Spare lanes follow the networks."""
        self.make_room_for_notes(1)
        for name, given in program.declared.starts.items():
            self.memory[name] = self._values[given.index][..., None]
        self.start_streams(seed, first_stream)

    def start_streams(self, seed: int, first_stream: int) -> None:
        streams = [name for name in self.program.layout.fields if name.split(".")[-1] == "_stream"]
        for index, name in enumerate(streams):
            first = first_stream + index * _STREAMS_OF_A_PART
            numbers = np.arange(first, first + self.count, dtype=np.uint64)
            self[name] = np.array(first_words(np.full(1, seed, np.uint64), numbers))

    def make_room_for_notes(self, steps: int) -> None:
        self.notes = {
            name: aligned_zeros((steps, *shape, self.lanes), kind.dtype)
            for name, (kind, shape) in self.program.declared.notes.items()
        }
        addresses = [self.lanes, *[notes.ctypes.data for notes in self.notes.values()], 0]
        self._note_addresses = (ctypes.c_uint64 * len(addresses))(*addresses)
        self._notes_at, self._most_steps = ctypes.addressof(self._note_addresses) + 8, steps

    @property
    def note_bytes(self) -> int:
        """Of one step."""
        return sum(notes[0].nbytes for notes in self.notes.values())

    def by_lane(self, name: str) -> NDArray[Any]:
        """A view, shaped (…, block, lane)."""
        field = self.memory[name]
        if name.endswith(":ring"):
            return np.moveaxis(field, (0, 1), (-2, -1))
        return field.transpose(*range(1, field.ndim - 1), 0, -1)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy, with the network as the last axis."""
        view = self.by_lane(name)
        return view.copy().reshape(*view.shape[:-2], self.lanes)[..., : self.count]

    def __setitem__(self, name: str, values: Any) -> None:
        """Spare lanes copy the last network, so that they can meet no fault of their own."""
        view, values = self.by_lane(name), np.asarray(values)
        if values.shape[-1:] != (self.count,):
            values = np.broadcast_to(values, (*view.shape[:-2], self.count))
        if self.count < self.lanes:
            values = values.take(range(self.lanes), axis=-1, mode="clip")
        view[:] = values.reshape(*values.shape[:-1], *view.shape[-2:])

    def __contains__(self, name: str) -> bool:
        return name in self.program.layout.fields

    def longest_span(self, clocks: Collection[str]) -> float:
        """The largest finite number that any of these fields is compared with or divided by."""
        bounds = [bound for name, bound in self.program.spans if name in clocks]
        values = [self._values[b.index] if isinstance(b, Input) else b for b in bounds]
        return max([abs(value) for value in values if np.isfinite(value)], default=0)

    def sample(self, name: str) -> NDArray[Any]:
        """A copy of up to 256 of its numbers, shaped (block, number, lane)."""
        numbers = self.memory[name].reshape(len(self.memory), -1, self.width)
        return numbers[:, :: -(-numbers.shape[1] // _MOST_SAMPLED)].copy()

    def by_network(self, samples: NDArray[Any]) -> NDArray[Any]:
        """From (…, block, number, lane) to (…, number, network)."""
        by_number = samples.swapaxes(-3, -2)
        return by_number.reshape(*by_number.shape[:-2], self.lanes)[..., : self.count]

    def put_back(self, earlier: NDArray[np.uint8], where: NDArray[np.bool]) -> None:
        """Return some networks to an earlier copy of `memory`'s bytes."""
        lanes = where.take(range(self.lanes), mode="clip").reshape(-1, self.width)
        before = earlier.view(self.memory.dtype)
        for name in self.program.layout.fields:
            field = self.memory[name]
            middle = [1] * (field.ndim - 2)
            shape = (self.width, *middle) if name.endswith(":ring") else (*middle, self.width)
            np.copyto(field, before[name], where=lanes.reshape(-1, *shape))

    def capacity(self, queues: str) -> int:
        return int(self._values[self.program.declared.capacities[queues].index])

    def keeps_packets(self, queues: str) -> bool:
        return any(name.startswith(f"{queues}.") for name in self.program.layout.fields)

    def fill_queues(self, name: str, lengths: Any, packets: dict[str, NDArray[Any]]) -> None:
        """Each field of `packets` is shaped (…, place, network), with the oldest first."""
        self[name] = lengths
        for field, values in packets.items():
            for kept in (f"{name}.{field}", f"{name}.{field}:ring"):
                if kept in self:
                    whole = np.zeros(
                        (*self.by_lane(kept).shape[:-2], self.count), self.memory[kept].dtype
                    )
                    places = min(whole.shape[-2], values.shape[-2])
                    whole[..., :places, :] = values[..., :places, :]
                    self[kept] = whole
        if f"{name}:front" in self:
            self[f"{name}:front"] = 0

    def word_places(self, names: Sequence[str]) -> NDArray[np.int64]:
        """Where these fields lie in `words`: each word's column in lane 0, and its step a lane."""
        places: list[Any] = [np.zeros((2, 0), np.int64)]
        for name in names:
            dtype, offset = self.program.layout.fields[name]
            numbers = offset // 4 + np.arange(dtype.itemsize // 4).reshape(*dtype.shape, -1)
            lanes = numbers if name.endswith(":ring") else np.moveaxis(numbers, -2, 0)
            places.append([lanes[0].ravel(), (lanes[1] - lanes[0]).ravel()])
        return np.hstack(places)

    @property
    def words(self) -> NDArray[np.uint32]:
        """`memory`, with a row a block."""
        return self.memory.view(np.uint32).reshape(len(self.memory), -1)

    def set_state(self, state: State) -> None:
        for name in self.program.declared.capacities:
            if not 0 <= state[name].min() <= state[name].max() <= self.capacity(name):
                raise ValueError("a queue's length is out of range")
        for name in self.get_state():
            self[name] = state[name]

    def get_state(self) -> State:
        fields = self.program.declared.fields
        return {
            name: self[name]
            for name in self.program.layout.fields
            if not (name.startswith(PENDING) or (name in fields and fields[name].is_drawn))
        }

    def totals(self) -> dict[str, NDArray[np.float64]]:
        return {name.removeprefix(TOTAL): self[name] for name in self.program.totals}

    def clear_totals(self) -> None:
        for name in self.program.totals:
            self.memory[name] = 0

    def run(self, entry: Entry, steps: int = 1, blocks: range | None = None) -> None:
        """Call `entry` so many times in each network. Threads may each take some of the blocks."""
        kernel = self.program.kernels[entry]
        first, last = (blocks.start, blocks.stop) if blocks else (0, len(self.memory))
        assert steps <= min(self._most_steps, MOST_STEPS) or not kernel.takes_notes
        addresses = self._inputs_at, self._notes_at, self._room_for_faults()[1]
        at_once = 1 if self.program.may_be_slow else last - first  # to be back in time for Ctrl-C
        for start in range(first, last, at_once):
            left = steps
            while left:
                now = min(left, MOST_STEPS)
                status = kernel.call(self._address, start, start + at_once, now, *addresses)
                self.raise_fault(entry, max(status, 0))
                left -= now + min(status, 0)

    def _room_for_faults(self) -> tuple[NDArray[np.uint8], int]:
        """This thread's, and its address."""
        if (thread := threading.get_ident()) not in self._rooms:
            rows = aligned_zeros((self.program.fault_rows, 8 * self.width), np.uint8)
            self._rooms[thread] = rows, rows.ctypes.data
        return self._rooms[thread]

    def call_of(self, entry: Entry) -> NDArray[np.int64]:
        """What `jit.call_kernel` takes, to run one step from inside Numba's code."""
        kernel, fault_at = self.program.kernels[entry], self._room_for_faults()[1]
        arguments = self._address, 0, len(self.memory), 1, self._inputs_at, self._notes_at, fault_at
        return np.array([kernel.address, *arguments])

    def raise_fault(self, entry: Entry, fault: int) -> None:
        """If the kernel gave one."""
        if fault:
            stop = self.program.kernels[entry].faults[fault - 1]
            raise faults.stopped(stop, self._room_for_faults()[0], self._values)
