"""How long a network takes to forget its start, measured on a pilot block of replicas."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.replicas import Replicas
from mcrelay.progress import Progress

Floats = NDArray[np.floating]

SHORTEST = 512
_LOOKS = 24
_STANDARD_ERRORS = 4.5
_MOST_MEMORY, _MOST_WANDER = 0.5, 2.2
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
    levels: Floats
    totals: Floats


def has_drifted(before: NDArray[Any], after: NDArray[Any]) -> bool:
    """Whether any row's mean over the replicas (the last axis) has clearly changed."""
    change = after - before
    spread = change.std(axis=-1, ddof=1) / np.sqrt(change.shape[-1])
    return bool((np.abs(change.mean(axis=-1)) > _STANDARD_ERRORS * spread + 1e-9).any())


def _moves_in_step(series: Floats) -> bool:
    """Whether the replicas' mean drifts, or goes through a cycle that is slow beside the looks."""
    centred = series - series.mean(axis=0)
    mean = centred.mean(axis=-1)
    swing = np.square(mean).mean(axis=0)
    noise = (np.square(centred).mean(axis=(0, -1)) - swing) / (series.shape[-1] - 1)
    jitter = np.square(np.diff(mean, axis=0)).mean(axis=0) / 2
    rounding = np.square(1e-9 * np.abs(series[-1]).mean(axis=-1)) + 1e-18
    return bool((swing > _MOST_NOISE * noise + _MOST_SWING * jitter + rounding).any())


def _is_remembered(levels: Floats) -> bool:
    """Whether a replica that was high in the first half of the looks is still high in the second.

    The means over the looks leave out a cycle's phase, which may never be forgotten.
    """
    centred = levels - levels.mean(axis=-1, keepdims=True)
    before, after = (half.mean(axis=0) for half in np.split(centred, 2))
    variance = np.square(centred).mean(axis=(0, -1))
    return bool(((before * after).mean(axis=-1) > _MOST_MEMORY * variance + 1e-18).any())


def _stays_put(levels: Floats) -> bool:
    """Whether each replica keeps to levels of its own, as in a closed class of states."""
    before, after = (half.mean(axis=0) for half in np.split(levels, 2))
    by_chance = np.square(np.diff(levels, axis=0)).mean(axis=(0, -1)) / (_LOOKS / 2)
    return bool((np.square(after - before).mean(axis=-1) <= _MOST_WANDER * by_chance).all())


def _moves_one_way(levels: Floats) -> bool:
    """Whether a level's changes, however few, are mostly never undone."""
    net, travelled = levels[-1] - levels[0], np.abs(np.diff(levels, axis=0)).sum(axis=0)
    return bool((2 * np.abs(net.sum(axis=-1)) > travelled.sum(axis=-1)).any())


def _is_frozen(looks: _Looks) -> bool:
    """Whether nothing has changed, and chance has had no say in any count."""
    return not (np.diff(looks.levels, axis=0).any() or np.diff(looks.totals[-1]).any())


def _is_steady(looks: _Looks) -> bool:
    times, levels, totals = looks
    elapsed = (times - times[0]) / (times[-1] - times[0])
    excess = totals - elapsed[:, None, None] * (totals[-1] - totals[0])
    return not (_moves_in_step(levels) or _moves_in_step(excess) or _moves_one_way(levels))


def _look(pilot: Replicas, start: int, rng: np.random.Generator, progress: Progress) -> _Looks:
    """Play from slot `start` to twice that. Looks at even gaps could keep time with a cycle."""
    times = start + np.sort(np.append(rng.integers(1, start, _LOOKS - 1), start))
    levels, totals = [], []
    for gap in np.diff(times, prepend=start).tolist():
        counts = pilot.advance(gap, "finding the warm-up", progress)
        levels.append(pilot.fills)
        totals.append([counts[name] for name in ("cop", "sop", "drop")])
    return _Looks(times, np.array(levels, float), np.cumsum(totals, axis=0, dtype=float))


def find_settling(
    pilot: Replicas, lengths: tuple[int, float], may_split: bool, seed: int, progress: Progress
) -> Settling:
    """Double the pilot's length, within `lengths`, until its second half is steady.

    With `may_split`, replicas may end up for good in different parts of the state space.
    """
    rng, length, needed = np.random.default_rng(seed), SHORTEST, None
    pilot.advance(length // 2, "finding the warm-up", progress)
    while True:
        looks = _look(pilot, length // 2, rng, progress)
        is_steady = length >= lengths[0] and _is_steady(looks)
        has_mixed = not _is_remembered(looks.levels)
        if is_steady and has_mixed and not _is_frozen(looks):
            return Settling(length, True)
        # What seems frozen or split may only be slow, so it is watched for as long as may be.
        is_steady = is_steady and (has_mixed or (may_split and _stays_put(looks.levels)))
        needed = (needed or length) if is_steady else None
        if 2 * length > lengths[1]:
            return Settling(needed or length, is_steady)
        length *= 2
