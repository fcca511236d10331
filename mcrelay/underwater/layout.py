"""Where the nodes lie, and which of them send."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.storage.positions import node_places, node_roles
from mcrelay.storage.spreadsheet import read_sheet
from mcrelay.underwater.field import MOST_NODES, SIDE, Field

_SINK = np.array([SIDE / 2, SIDE, 0])
_USUAL_SOURCES, _DRAWS = 4, 200
_SHALLOWEST = 0.7
_MOST_METRES = 1e7


@dataclass(frozen=True, eq=False)
class Layout:
    positions: NDArray[np.float64]
    """x, y and depth, in metres, a row a node."""
    sink: int
    sources: tuple[int, ...]
    names: tuple[str, ...] = ()
    """For messages, where the nodes came from a file."""

    def distances(self) -> NDArray[np.float64]:
        squares = sum(np.square(axis[:, None] - axis) for axis in self.positions.T)
        return np.sqrt(squares)

    def name(self, node: int) -> str:
        place = ", ".join(f"{value:g}" for value in self.positions[node].round(1))
        return f"{self.names[node] if self.names else f'node {node}'} at ({place})"


def with_sources(positions: Any, sink: int, field: Field, names: tuple[str, ...] = ()) -> Layout:
    """The farthest nodes send."""
    others = len(positions) - 1
    count = field.sources or min(_USUAL_SOURCES, others)
    if count > others:
        raise SettingError("sources", count, f"must be at most {others}, as one node is the sink")
    order = np.argsort(-np.linalg.norm(positions - positions[sink], axis=1), kind="stable")
    return Layout(positions, sink, tuple(sorted(order[order != sink][:count].tolist())), names)


def _moored(shares: Any, field: Field) -> NDArray[np.float64]:
    """Those outside the void, from x and y as shares of the side and depth as one of the floor's.

    The floor falls evenly away from the sink, so that a node's depth says something of its way.
    """
    flat = SIDE * shares[:, :2]
    floor = field.depth * np.hypot(*(flat - _SINK[:2]).T) / np.hypot(*_SINK[:2])
    places: NDArray[np.float64] = np.column_stack([flat, floor * shares[:, 2]])
    return places[np.hypot(*(flat - SIDE / 2).T) >= field.void]


def _grid(field: Field) -> NDArray[np.float64]:
    """The coarsest square grid with enough places, on the floor."""
    side, places = math.isqrt(field.nodes - 1), np.zeros((0, 3))
    while len(places) < field.nodes - 1:
        y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
        places = _moored(np.column_stack([x, y, np.ones_like(x)]), field)
        side += 1
    return places[np.linspace(0, len(places) - 1, field.nodes - 1).round().astype(int)]


def placements(field: Field, seed: int) -> Iterator[Layout]:
    """The grid, or random layouts one after another. Node 0 is the sink, at the surface."""
    rng = np.random.default_rng(seed if field.layout_seed is None else field.layout_seed)
    for _ in range(1 if field.layout == "grid" else _DRAWS):
        places = _grid(field) if field.layout == "grid" else np.zeros((0, 3))
        while len(places) < field.nodes - 1:
            drawn = rng.uniform([0, 0, _SHALLOWEST], 1, (field.nodes, 3))
            places = np.vstack([places, _moored(drawn, field)])
        yield with_sources(np.vstack([_SINK, places[: field.nodes - 1]]), 0, field)


def given_layout(positions: Any, field: Field) -> Layout:
    """From a CSV file, or from rows of x, y and depth with the sink first."""
    if isinstance(positions, Layout):
        places, names, origin = positions.positions, positions.names, "the layout"
        roles = ["source" if node in positions.sources else "" for node in range(len(places))]
        roles = ["sink" if node == positions.sink else role for node, role in enumerate(roles)]
    elif isinstance(positions, str | os.PathLike):
        sheet = read_sheet(positions)
        places, roles, origin = node_places(sheet), node_roles(sheet), sheet.path
        names = tuple(f"the node on line {line}" for line, _ in sheet.rows)
    else:
        places, names, origin = positions, (), "positions"
        roles = ["sink"] + [""] * (np.size(places) // 3 - 1)
    places = np.array(places, float)
    if places.shape[1:] != (3,) or not 2 <= len(places) <= MOST_NODES:
        raise InputError(f"{origin} must have x, y and depth for 2 to {MOST_NODES:,} nodes")
    if not (np.abs(places) < _MOST_METRES).all() or (places[:, 2] < 0).any():
        raise InputError(f"{origin} must have plain metres, and depths of one sign")
    if roles.count("sink") != 1:
        raise InputError(f"{origin} must have one sink, and has {roles.count('sink')}")
    if not (sources := tuple(node for node, role in enumerate(roles) if role == "source")):
        return with_sources(places, roles.index("sink"), field, names)
    if field.sources not in (None, len(sources)):
        raise SettingError("sources", field.sources, f"{origin} names its own {len(sources)}")
    return Layout(places, roles.index("sink"), sources, names)
