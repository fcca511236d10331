"""The rare events of a user's model: its draws are stressed, and its state gives the bins."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import int32, int64, uint32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks, network_bytes
from mcrelay.compiler.jit import inlined, kernel
from mcrelay.compiler.parts import TOTAL
from mcrelay.errors import SettingError
from mcrelay.methods.deployment import Agent, Deployment
from mcrelay.methods.rare.ensembles import Ensembles, Verdict, doubt_about
from mcrelay.methods.rare.sizes import PARTICLES, USUAL_LEAD
from mcrelay.methods.rare.stressing import Stressed, stressed
from mcrelay.methods.rare.thinning import Floats, Words, choose_parents, copy_network
from mcrelay.methods.replicas import PARTICLE_STREAMS, PILOT_STREAMS, Replicas
from mcrelay.model import slot
from mcrelay.model.fields import Queue, state
from mcrelay.model.intervals import mean_amount, ratio
from mcrelay.model.metrics import Metric
from mcrelay.model.model import RECORDS
from mcrelay.model.part import fields_of
from mcrelay.progress import silent

_MOST_BYTES, _SURVEYORS, _BINS_A_DEVIATION, _LEVELS = 2**12, 128, 3, 1024
_WIDEST_FACTOR = 1.3
"""Narrower than for the paper's network, as a stress that knows no model has heavier tails."""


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


class Binning(slot.Observer):
    """Notes the model's `danger`, or else the sum and the largest of each part of its state."""

    compiled_for = ("fields", "has_danger")
    levels = state(int, "level_count")

    def __init__(self, model: Any, widths: dict[tuple[str, str], float]) -> None:
        fields = fields_of(type(model))
        self.fields = tuple((name, len(fields[name].sizes), part) for name, part in widths)
        self.widths, self.has_danger = (
            [*widths.values()],
            callable(getattr(type(model), "danger", 0)),
        )
        self.level_count = 1 if self.has_danger else max(2 * len(widths), 1)

    def put(self, index: int, level: float) -> None:
        self.levels[index] = math.floor(min(max(level, -1e9), 1e9))

    def sort(self, net: Any) -> None:
        if self.has_danger:
            self.put(0, slot.looking(net.danger))
            return
        for index, (name, axes, part) in enumerate(self.fields):
            total, most = _sum_and_most(getattr(net, name), axes, part)
            self.put(2 * index, total / self.widths[index])
            self.put(2 * index + 1, most / self.widths[index] if axes else 0)

    def opening(self, net: Stressed) -> None:
        net._choose_a_pattern()

    def closing(self, net: Stressed, action: int) -> None:
        slot.note("share", net._share())
        self.sort(net)


def _sort(net: Any, chooser: slot.Chooser, binning: Binning) -> None:
    binning.sort(net)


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


@inlined
def _kinds(levels: NDArray[int32], weights: Floats) -> Words:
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


@kernel
def _branch(
    places: NDArray[int64],
    width: int,
    words: Words,
    levels: NDArray[int32],
    weights: Floats,
    stream: Words,
) -> None:
    """Choose parents, and give each two children with its state and its weight."""
    parents, own_weights = choose_parents(_kinds(levels, weights), weights, stream)
    before = words.copy()
    for child in range(len(weights)):
        copy_network(places, width, before, parents[child // 2], words, child)
        weights[child] = own_weights[child // 2]


class StressedDraws(Ensembles):
    def __init__(self, deployment: Deployment, *rest: Any) -> None:
        if isinstance(deployment.chooser, Agent):
            raise SettingError("rare", True, "does not support an outside agent")
        super().__init__(deployment, *rest)
        self._places = self._ensembles[0].word_places(self._carried)

    def _new_ensemble(self, index: int) -> Blocks:
        (model, chooser), seed = (
            (self._deployment.model, self._deployment.chooser),
            self._options.seed,
        )
        if not index:
            widths = _bin_widths(self._deployment, seed, min(self._plan.memory, 2**16))
            self._parts = stressed(model), chooser, Binning(model, widths)
        first = PARTICLE_STREAMS + index * PARTICLES
        ensemble = Blocks([_sort, slot.play_slot], self._parts, PARTICLES, seed, first)
        if network_bytes(ensemble.program) > _MOST_BYTES:
            raise SettingError(
                "rare", True, f"takes up to {_MOST_BYTES:,} bytes of state a network"
            )
        ensemble["_is_stressed"] = np.arange(PARTICLES) % 2
        return ensemble

    def _layout(self, ensemble: Blocks) -> tuple[list[str], Sequence[str]]:
        own = ("_stream", "_is_stressed", "Binning.levels", *ensemble.program.totals)
        return [name for name in ensemble.get_state() if name not in own], list(ensemble.totals())

    def _leads(self) -> tuple[int, int]:
        return USUAL_LEAD, self._plan.memory // 2

    def _sort(self, ensemble: Blocks) -> None:
        ensemble.run(_sort)

    def _step(self, ensemble: Blocks, weights: Floats, stream: Words) -> Any:
        levels = ensemble["Binning.levels"]
        _branch(self._places, ensemble.width, ensemble.words, levels, weights, stream)
        ensemble.clear_totals()
        ensemble.run(slot.play_slot)
        weights *= ensemble.notes["share"][0]
        weights /= weights.sum()
        return [(ensemble[TOTAL + name] * weights).sum() for name in self._counters]

    def _verdict(self, rates: dict[str, Floats]) -> Verdict:
        metrics: dict[str, Any] = {}
        doubts: dict[str, list[str]] = {}
        for name in [name for name in rates if not name.endswith(RECORDS.format(""))]:
            amounts = rates[name]
            sizes = rates.get(RECORDS.format(name), np.ones(len(amounts)))
            is_signed, metrics[name] = amounts.min() < 0, None
            if doubt := doubt_about(sizes) or (
                not is_signed and doubt_about(amounts, _WIDEST_FACTOR)
            ):
                doubts.setdefault(doubt, []).append(name)
                continue
            estimate: Any = mean_amount(amounts, sizes, 2) if is_signed else ratio(amounts, sizes)
            metrics[name] = self._deployment.model.metrics.get(name, Metric()).clip(estimate)
        notes = (f"cannot vouch for {', '.join(names)}: {doubt}" for doubt, names in doubts.items())
        return metrics, tuple(notes)
