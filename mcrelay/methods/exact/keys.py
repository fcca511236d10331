"""A network's state as a key: a row of words, which is the same whenever the state is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.jit import inline
from mcrelay.compiler.queues import depth_for
from mcrelay.model.fields import Queue

Words = NDArray[np.uint32]
_NO_RING = -1


class KeyForm(NamedTuple):
    """Where a key's words lie in a block of lanes. Those of packets come last."""

    places: NDArray[np.uint32]
    """For each word, its column in lane 0 and its step a lane."""
    packets: NDArray[np.int64]
    """For each word of a packet: which word is its queue's length, and its place in that queue.

    In a ring, also the columns of the front and of the oldest packet's copy, and the depth.
    """


def _packet_words(blocks: Blocks, name: str, part: str, first_length: int) -> list[list[int]]:
    """For one field of the packets, rows of `places` and `packets` side by side."""
    capacity, near = blocks.capacity(name), f"{name}.{part}"
    queues, is_ring = blocks[name][..., 0].size, f"{near}:ring" in blocks
    places = blocks.word_places([f"{near}:ring" if is_ring else near]).T.reshape(queues, -1, 2)
    rings = np.full((queues, 3), _NO_RING)
    if is_ring:
        rings[:, :2] = blocks.word_places([f"{name}:front", near])[0].reshape(2, queues).T
        rings[:, 2] = depth_for(capacity)
    return [
        [*places[queue, place], first_length + queue, place, *rings[queue]]
        for queue in range(queues)
        for place in range(capacity)
    ]


def key_form(blocks: Blocks, names: Sequence[str]) -> tuple[KeyForm, list[str]]:
    """For these fields. With the field that each word belongs to."""
    places: list[list[int]] = []
    packets: list[list[int]] = []
    owners, packet_owners = [], []
    for name in names:
        field = blocks.program.declared.fields[name]
        for part in field.packet if isinstance(field, Queue) else ():
            if f"{name}.{part}" in blocks:  # the compiler leaves out what nothing reads
                packets += (own := _packet_words(blocks, name, part, len(places)))
                packet_owners += [f"{name}.{part}"] * len(own)
        places += (own := blocks.word_places([name]).T.tolist())
        owners += [name] * len(own)
    rows = np.array(packets, np.int64).reshape(-1, 7)
    every_place = np.array([*places, *rows[:, :2].tolist()], np.uint32).reshape(-1, 2)
    return KeyForm(every_place, rows[:, 2:].copy()), owners + packet_owners


@inline
def read_key(form: KeyForm, block: Words, lane: int, key: Words) -> None:
    """A ring is read from its front, and what lies beyond a queue's length counts as 0."""
    places, packets = form
    for word in range(len(places)):
        key[word] = block[places[word, 0] + np.uint32(lane) * places[word, 1]]
    for row in range(len(packets)):
        word = len(places) - len(packets) + row
        length, place, front = key[packets[row, 0]], packets[row, 1], packets[row, 2]
        if place >= length:
            key[word] = 0
        elif front != _NO_RING:
            shift = (block[front + lane] + place) % packets[row, 4] - place
            key[word] = block[places[word, 0] + lane * places[word, 1] + shift]


@inline
def write_key(form: KeyForm, block: Words, lane: int, key: Words) -> None:
    places, packets = form
    for word in range(len(places)):
        block[places[word, 0] + np.uint32(lane) * places[word, 1]] = key[word]
    for row in range(len(packets)):
        place, front, oldest = packets[row, 1], packets[row, 2], packets[row, 3]
        if place == 0 and front != _NO_RING:
            block[front + lane] = 0
            block[oldest + lane] = key[len(places) - len(packets) + row]
