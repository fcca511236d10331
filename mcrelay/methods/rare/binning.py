"""Bins for the particles of a model that nothing is known of, from its declared state."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy import int32, uint32
from numpy.typing import NDArray

from mcrelay.compiler.jit import kernel
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.plan import Plan
from mcrelay.methods.rare.thinning import Floats, Words
from mcrelay.methods.replicas import PILOT_STREAMS, Replicas
from mcrelay.model import slot
from mcrelay.model.fields import Queue
from mcrelay.model.part import fields_of
from mcrelay.progress import silent

_SURVEYORS, _LONGEST_SURVEY, _BINS_A_DEVIATION, _LEVELS = 128, 2**16, 3, 1024


def _sum_and_most(held: Any, axes: int, part: str) -> tuple[float, float]:
    """For queues, `part` is `len`, or a field of the oldest packet."""
    if not axes:
        if part and part != "len":
            held = getattr(held[0], part) if held else 0
        return (value := float(len(held) if part == "len" else held)), value
    total, most = 0.0, -math.inf
    for each in held:
        own = _sum_and_most(each, axes - 1, part)
        total, most = total + own[0], max(most, own[1])
    return total, most


def _bin_widths(deployment: Deployment, seed: int, slots: int) -> dict[tuple[str, str], float]:
    """For each part of the state that matters, and is no time stamp."""
    fields, widths = fields_of(type(deployment.model)), {}
    with Replicas(deployment, _SURVEYORS, seed, PILOT_STREAMS) as replicas:
        blocks, parts = replicas.blocks, {}
        for name in [name for name in replicas.program.levels if name in fields]:
            field = fields[name]
            parts[name] = name, "len" if isinstance(field, Queue) else "", field.kind
            for part, kind in getattr(field, "packet", {}).items():
                parts[f"{name}.{part}"] = name, part, kind
        before = {kept: float(blocks[kept].max()) for kept in parts if kept in blocks}
        replicas.advance(slots, "", silent)
        for kept, most in before.items():
            (name, part, kind), now = parts[kept], blocks[kept]
            if float(now.max()) - most < slots / 2:
                width = float(now.std(axis=-1).max()) / _BINS_A_DEVIATION
                widths[name, part] = (width or 1.0) if kind is float else max(width, 1.0)
    return widths


class Binning(slot.Observer):
    """Notes the model's `danger`, or else the sum and the largest of each part of its state."""

    compiled_for = ("fields", "has_danger")

    def __init__(
        self, deployment: Deployment, seed: int, plan: Plan, left_out: Collection[str] = ()
    ) -> None:
        kind = type(deployment.model)
        surveyed = _bin_widths(deployment, seed, min(plan.memory, _LONGEST_SURVEY))
        widths = {part: width for part, width in surveyed.items() if part[0] not in left_out}
        self.fields = tuple((name, len(fields_of(kind)[name].sizes), part) for name, part in widths)
        self.widths, self.has_danger = [*widths.values()], callable(getattr(kind, "danger", None))

    def levels(self, net: Any) -> list[float]:
        if self.has_danger:
            return [slot.looking(net.danger)]
        levels = []
        for index, (name, axes, part) in enumerate(self.fields):
            total, most = _sum_and_most(getattr(net, name), axes, part)
            levels.append(total / self.widths[index])
            if axes:
                levels.append(most / self.widths[index])
        return levels if self.fields else [0.0]

    def closing(self, net: Any, action: int) -> None:
        slot.note("levels", [math.floor(min(max(each, -1e9), 1e9)) for each in self.levels(net)])


@kernel
def kinds_of(levels: NDArray[int32], weights: Floats) -> Words:
    """A particle goes by its rarest level, and by the decade of its other levels' rarity.

    A bin for each combination of levels would leave too few particles in any.
    """
    rarest, product = np.full(len(weights), 2.0), np.ones(len(weights))
    kinds = np.zeros(len(weights), uint32)
    for row in range(len(levels)):
        masses = np.full(_LEVELS, 1e-40)
        for i, weight in enumerate(weights):
            masses[levels[row, i] % _LEVELS] += weight
        for i in range(len(weights)):
            level = levels[row, i] % _LEVELS
            mass = masses[level]
            product[i] *= mass
            if mass < rarest[i]:
                rarest[i], kinds[i] = mass, row * _LEVELS + level
    for i in range(len(weights)):
        decade = int(-math.log10(max(product[i] / rarest[i], 1e-30)))
        kinds[i] = (kinds[i] * 32 + decade) * 0x9E3779B1
    return kinds
