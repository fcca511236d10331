"""The oracle: a network must be the same in plain Python and in the lanes."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.queues import depth_for
from mcrelay.model.fields import Queue
from mcrelay.model.part import fields_of
from mcrelay.model.playing import Player, state_of

Pair = tuple[str, Any, Any]
"""A name, its value in Python, and its value in the lanes."""


def _queues(state: Any, shape: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Each queue's indices and packets."""
    for at in np.ndindex(shape):
        packets = state
        for index in at:
            packets = packets[index]
        yield at, packets


def copy_to_lanes(network: Any, blocks: Blocks, names: Collection[str]) -> None:
    """Give every lane these fields of a network in Python."""
    fields, state = fields_of(type(network)), state_of(network)
    for name in names:
        if not isinstance(field := fields[name], Queue):
            blocks[name] = np.array(state[name])[..., None]
            continue
        shape, capacity = field.shape(network), field.size(network, field.capacity)
        lengths = np.zeros((*shape, 1), int)
        held = {part: np.zeros((*shape, capacity, 1)) for part in field.packet}
        for at, packets in _queues(state[name], shape):
            lengths[at] = len(packets)
            for part, values in held.items():
                values[at][: len(packets), 0] = [packet[part] for packet in packets]
        blocks.fill_queues(name, lengths, held)


def _in_lane(blocks: Blocks, name: str, replica: int) -> NDArray[Any]:
    return blocks.by_lane(name)[..., replica // blocks.width, replica % blocks.width]


def _queue_pairs(network: Any, field: Queue, held: Any, blocks: Blocks, i: int) -> Iterator[Pair]:
    """The lanes keep no field of a packet that nothing reads."""
    name, depth = field.name, depth_for(field.size(network, field.capacity))
    for at, packets in _queues(held, field.shape(network)):
        label = name + "".join(f"[{index}]" for index in at)
        yield f"len({label})", len(packets), _in_lane(blocks, name, i)[at].tolist()
        for part in field.packet:
            kept, places = f"{name}.{part}", np.arange(len(packets))
            if f"{kept}:ring" in blocks:
                front = _in_lane(blocks, f"{name}:front", i)[at]
                kept, places = f"{kept}:ring", (front + places) % depth
            if kept in blocks:
                lanes = _in_lane(blocks, kept, i)[at][places].tolist()
                yield f"{part} in {label}", [packet[part] for packet in packets], lanes


def _pairs(player: Player, blocks: Blocks, replica: int) -> Iterator[Pair]:
    network, state = player.network, state_of(player.network)
    for name, field in fields_of(type(network)).items():
        if isinstance(field, Queue):
            yield from _queue_pairs(network, field, state[name], blocks, replica)
        elif name in blocks and name not in ("_slot", "_stream"):
            yield name, state[name], _in_lane(blocks, name, replica).tolist()
    totals = {name: each[replica].item() for name, each in blocks.totals().items()}
    for name in {**totals, **player.totals}:
        yield f"the count {name}", player.totals.get(name, 0), totals.get(name, math.nan)


def _are_close(python: Any, lanes: Any, tolerance: float) -> bool:
    if isinstance(python, list):
        return all(_are_close(*pair, tolerance) for pair in zip(python, lanes, strict=True))
    if isinstance(lanes, int):
        return bool(python == lanes)
    return math.isclose(python, lanes, rel_tol=tolerance, abs_tol=tolerance)


def difference(player: Player, blocks: Blocks, replica: int, tolerance: float) -> str | None:
    """The first in state, counts or draws. `tolerance` is for floats, relative or absolute."""
    for name, python, lanes in _pairs(player, blocks, replica):
        if not _are_close(python, lanes, tolerance):
            return f"{name} is {python} in Python, and {lanes} compiled"
    if _in_lane(blocks, "_stream", replica).tolist() != player.network._stream:
        return "Python and the compiled code have made different numbers of draws"
    return None
