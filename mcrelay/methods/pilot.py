"""How long a network takes to forget its start, measured on a pilot block of replicas."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.parts import TOTAL
from mcrelay.methods.replicas import Replicas
from mcrelay.progress import Progress

Floats = NDArray[np.floating]

SHORTEST = 512
_LOOKS = 24
_LONGEST_WATCH = 2**18
_STANDARD_ERRORS, _CLOCK_TOLERANCE = 4.5, 0.02
_MOST_MEMORY, _MOST_WANDER = 0.5, 2.2
_CHEAP_LENGTH, _MOST_MEMORY_WHILE_CHEAP = 2**13, 0.15
"""A short pilot is strict, and so also sees a slow state in which only some replicas linger."""
_MOST_NOISE = 9.0
"""A random walk swings by so many times its usual amount about once in 5,000."""
_MOST_SWING = 1.5
"""Looks at a fast cycle are unrelated, so its swing is about 1 jitter. A slow cycle has more."""


class Settling(NamedTuple):
    slots: int
    """After this long neither the start nor a slow cycle showed, or the pilot gave up."""
    reached: bool


class _Looks(NamedTuple):
    """The pilot at some times. The arrays are shaped (time, quantity, replica)."""

    times: NDArray[np.int64]
    levels: list[Floats]
    """One for each part of the state."""
    totals: Floats


def _is_clock(change: NDArray[Any], slots: float) -> NDArray[np.bool]:
    """For each row, whether it kept pace with the slots, as a time or a time stamp does."""
    return np.abs(change.mean(axis=-1) / slots - 1) < _CLOCK_TOLERANCE


def has_drifted(before: NDArray[Any], after: NDArray[Any], slots: float) -> bool:
    """Whether any row's mean over the replicas (the last axis) clearly changed in those slots."""
    change = after - before
    spread = change.std(axis=-1, ddof=1) / np.sqrt(change.shape[-1])
    has_moved = np.abs(change.mean(axis=-1)) > _STANDARD_ERRORS * spread + 1e-9
    return bool((has_moved & ~_is_clock(change, slots)).any())


def _moves_in_step(series: Floats) -> bool:
    """Whether the replicas' mean drifts, or goes through a cycle that is slow beside the looks."""
    centred = series - series.mean(axis=0)
    mean = centred.mean(axis=-1)
    swing = np.square(mean).mean(axis=0)
    noise = (np.square(centred).mean(axis=(0, -1)) - swing) / (series.shape[-1] - 1)
    jitter = np.square(np.diff(mean, axis=0)).mean(axis=0) / 2
    rounding = np.square(1e-9 * np.abs(series[-1]).mean(axis=-1)) + 1e-18
    return bool((swing > _MOST_NOISE * noise + _MOST_SWING * jitter + rounding).any())


def _is_remembered(levels: Floats, most: float) -> bool:
    """Whether a replica that was high in the first half of the looks is still high in the second.

    The means over the looks leave out a cycle's phase, which may never be forgotten.
    """
    centred = levels - levels.mean(axis=-1, keepdims=True)
    before, after = (half.mean(axis=0) for half in np.split(centred, 2))
    variance = np.square(centred).mean(axis=(0, -1))
    return bool(((before * after).mean(axis=-1) > most * variance + 1e-18).any())


def _stays_put(levels: Floats) -> bool:
    """Whether each replica keeps to levels of its own, as in a closed class of states."""
    before, after = (half.mean(axis=0) for half in np.split(levels, 2))
    by_chance = np.square(np.diff(levels, axis=0)).mean(axis=(0, -1)) / (_LOOKS / 2)
    return bool((np.square(after - before).mean(axis=-1) <= _MOST_WANDER * by_chance).all())


def _moves_one_way(levels: Floats) -> bool:
    """Whether the changes, however few, are mostly never undone."""
    net, travelled = levels[-1] - levels[0], np.abs(np.diff(levels, axis=0)).sum()
    return bool(2 * np.abs(net.sum(axis=-1)).sum() > travelled + 1e-9 * np.abs(levels[-1]).sum())


def _is_frozen(looks: _Looks) -> bool:
    """Whether there is state and it has not changed, and chance has had no say in any count."""
    changes = [np.diff(levels, axis=0) for levels in looks.levels]
    return bool(changes) and not any(map(np.any, [*changes, np.diff(looks.totals[-1])]))


def _is_steady(looks: _Looks) -> bool:
    times, levels, totals = looks
    elapsed = (times - times[0]) / (times[-1] - times[0])
    excess = totals - elapsed[:, None, None] * (totals[-1] - totals[0])
    return not any([*map(_moves_in_step, [excess, *levels]), *map(_moves_one_way, levels)])


def _look(pilot: Replicas, start: int, rng: np.random.Generator, progress: Progress) -> _Looks:
    """Play from slot `start` to twice that. Looks at even gaps could keep time with a cycle."""
    times = start + np.sort(np.append(rng.integers(1, start, _LOOKS - 1), start))
    program = pilot.program
    sums = [name for name in program.totals if name.removeprefix(TOTAL) not in program.peaks]
    looks = []
    for gap in np.diff(times, prepend=start).tolist():
        pilot.advance(gap, "finding the warm-up", progress)
        looks.append([pilot.blocks.sample(name) for name in [*program.levels, *sums]])
    series = [pilot.blocks.by_network(np.array(each, float)) for each in zip(*looks, strict=True)]
    levels, totals = series[: len(program.levels)], series[len(program.levels) :]
    return _Looks(times, levels, np.concatenate(totals, axis=1))


def _take_off_clocks(looks: _Looks, names: list[str]) -> list[str]:
    """Take the time off what keeps pace with it. Gives the names of the levels that do."""
    times, found = looks.times, []
    for name, levels in zip(names, looks.levels, strict=True):
        clocks = _is_clock(levels[-1] - levels[0], times[-1] - times[0])
        levels[:, clocks] -= times[:, None, None]
        found += [name] if clocks.any() else []
    return found


def find_settling(
    pilot: Replicas, lengths: tuple[int, float], may_split: bool, seed: int, progress: Progress
) -> Settling:
    """Double the pilot's length, within `lengths`, until its second half is steady.

    With `may_split`, replicas may end up for good in different parts of the state space.
    """
    rng, length, needed = np.random.default_rng(seed), SHORTEST, None
    is_split, shortest = False, float(lengths[0])
    pilot.advance(length // 2, "finding the warm-up", progress)
    while True:
        looks = _look(pilot, length // 2, rng, progress)
        clocks = _take_off_clocks(looks, pilot.program.levels)
        clocks += ["_slot"] if pilot.program.reads_slot else []
        shortest = max(shortest, 4 * pilot.blocks.longest_span(clocks))
        is_steady = length >= shortest and _is_steady(looks)
        most = _MOST_MEMORY_WHILE_CHEAP if length < _CHEAP_LENGTH else _MOST_MEMORY
        has_mixed = not any(_is_remembered(levels, most) for levels in looks.levels)
        was_split = is_split
        is_split = not has_mixed and may_split and all(map(_stays_put, looks.levels))
        if not (is_steady and (has_mixed or is_split)):
            needed = None
        elif needed is None or is_split != was_split:
            needed = length
        # What seems frozen or split may only be slow, and a clock may start a cycle at any time.
        is_doubtful = is_split or clocks or _is_frozen(looks)
        if (needed and (not is_doubtful or length >= _LONGEST_WATCH)) or 2 * length > lengths[1]:
            return Settling(needed or length, needed is not None)
        length *= 2
