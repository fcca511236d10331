"""How long the buffers take to forget their start, measured on a pilot block of replicas."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.replicas import Replicas
from mcrelay.lanes.block import PILOT_STREAMS
from mcrelay.lanes.layout import LANES
from mcrelay.policies.deployed import Deployed
from mcrelay.progress import Progress
from mcrelay.scenario import Scenario

_SHORTEST = 512
_USUAL_LONGEST = 2**17
_MOST_WORK = 2**32  # in relays a slot: some seconds
_STANDARD_ERRORS = 4.5
_MOST_CORRELATION = 0.3  # 3.4 standard errors, over a block


class Settling(NamedTuple):
    slots: int
    """After this long the start no longer showed, or the pilot gave up."""
    reached: bool


def has_drifted(before: NDArray[Any], after: NDArray[Any]) -> bool:
    """Whether any row's mean over the replicas (the last axis) has clearly changed."""
    change = after - before
    spread = change.std(axis=-1, ddof=1) / np.sqrt(change.shape[-1])
    return bool((np.abs(change.mean(axis=-1)) > _STANDARD_ERRORS * spread + 1e-9).any())


def _is_remembered(before: NDArray[Any], after: NDArray[Any]) -> bool:
    covariance = (before * after).mean(axis=1) - before.mean(axis=1) * after.mean(axis=1)
    # Where the fills hardly vary, one odd replica would decide the correlation.
    allowed = _MOST_CORRELATION * before.std(axis=1) * after.std(axis=1) + 0.02
    return bool((covariance > allowed).any())


def _observe(pilot: Replicas, slots: int, progress: Progress) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each replica's waste over some slots, and its fills in the last two, to cancel parity."""
    wasted, left = np.zeros(LANES), slots - 1
    while left:
        progress("finding the warm-up", slots - left, slots)
        counts = pilot.play(steps := min(left, pilot.turn))
        wasted += counts["cop"] + counts["sop"] + counts["drop"]
        left -= steps
    fills = pilot.fills
    pilot.play(1)
    return wasted / (slots - 1), (fills + pilot.fills) / 2


def find_settling(
    scenario: Scenario, policy: Deployed, seed: int, slots: int, progress: Progress
) -> Settling:
    """Double the pilot's length until its second half shows no drift and no memory of the first.

    A run of many `slots` can afford a longer search.
    """
    if scenario.can_jam:  # it never settles, but its buffers should still start well mixed
        scenario = dataclasses.replace(scenario, stall_limit=Scenario().stall_limit)
    stall = scenario.longest_stall
    # A buffer is a random walk, which crosses its range in about L² of its own moves.
    plausible = max(_USUAL_LONGEST, 4 * scenario.relays * (scenario.buffer + 1) ** 2, 64 * stall)
    longest = max(min(plausible, _MOST_WORK / (policy.cost * LANES)), slots / 2**17)
    with Replicas(scenario, policy, LANES, seed, PILOT_STREAMS) as pilot:
        pilot.spread()
        _observe(pilot, _SHORTEST // 4, progress)
        waste, fills = _observe(pilot, _SHORTEST // 4, progress)
        length = _SHORTEST
        while True:
            later_waste, later_fills = _observe(pilot, length // 2, progress)
            reached = length >= 4 * stall and not (
                has_drifted(waste, later_waste)
                or has_drifted(fills, later_fills)
                or _is_remembered(fills, later_fills)
            )
            if reached or 2 * length > longest:
                return Settling(length, reached)
            waste, fills, length = later_waste, later_fills, 2 * length
