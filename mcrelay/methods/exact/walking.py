"""The loop that plays every way out of every state, with a state in each lane."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import borrowing_kernel, call_kernel, inline
from mcrelay.methods.exact.keys import KeyForm, Words, read_key, write_key
from mcrelay.methods.exact.numbering import FULL, Numbering, number_of
from mcrelay.methods.exact.transitions import Floats

Counts = NDArray[np.int32]

FINISHED, NEEDS_ROOM, TOO_MANY_WAYS = 0, -1, -2
"""What `walk` gives, unless it is the number of a fault."""
SOURCES, OPTIONS, MOVES, DONE = range(4)
"""What `Leg.counts` holds: how much of its log is filled, and how many sources it has played."""


class Block(NamedTuple):
    """One block of lanes, and where lane 0 keeps the tape's fields and the totals."""

    words: Words
    floats: Floats
    given: int
    action: int
    weight: int
    totals: NDArray[np.int64]


class Ways(NamedTuple):
    """What the lanes found. Each array but the first begins with the axes (way, lane)."""

    found: Counts
    targets: Counts
    actions: Words
    chances: Floats
    totals: Floats


class Log(NamedTuple):
    """A source has an option for each action that was tried, and an option has moves."""

    options: Counts
    moves: Counts
    means: Floats
    """Of the totals, for each option."""
    targets: Counts
    chances: Floats


class Leg(NamedTuple):
    """A part of a slot, which leads from keys of one form to those of another."""

    call: NDArray[np.int64]
    source_form: KeyForm
    sources: Numbering
    target_form: KeyForm
    targets: Numbering
    key: Words
    """Room for one target."""
    log: Log
    counts: NDArray[np.int64]


@inline
def _play_every_way(leg: Leg, block: Block, ways: Ways, busy: int) -> int:
    """From the next `busy` sources. Spare lanes repeat the last one, so as to meet no fault."""
    words, floats, found, first = block.words, block.floats, ways.found, leg.counts[DONE]
    for lane in range(len(found)):
        found[lane] = words[block.given + lane] = 0
    left = busy
    for way in range(len(ways.targets)):
        for lane in range(len(found)):
            write_key(leg.source_form, words, lane, leg.sources.keys[first + min(lane, busy - 1)])
        for total in block.totals:
            for lane in range(len(found)):
                floats[total + lane] = 0
        fault = call_kernel(leg.call)
        if fault:
            return fault
        for lane in range(busy):
            if found[lane]:
                continue
            read_key(leg.target_form, words, lane, leg.key)
            ways.targets[way, lane] = target = number_of(leg.targets, leg.key)
            if target == FULL:
                return NEEDS_ROOM
            ways.actions[way, lane] = words[block.action + lane]
            ways.chances[way, lane] = floats[block.weight + lane]
            for metric in range(len(block.totals)):
                ways.totals[way, lane, metric] = floats[block.totals[metric] + lane]
            if words[block.given + lane] == 0:
                found[lane], left = way + 1, left - 1
        if left == 0:
            return FINISHED
    return TOO_MANY_WAYS


@inline
def _write_down(ways: Ways, lane: int, log: Log, counts: NDArray[np.int64]) -> None:
    option, move = counts[OPTIONS] - 1, counts[MOVES]
    for way in range(ways.found[lane]):
        if way == 0 or ways.actions[way, lane] != ways.actions[way - 1, lane]:
            option += 1
            log.moves[option] = 0
            for metric in range(log.means.shape[1]):
                log.means[option, metric] = 0
        log.moves[option] += 1
        log.targets[move + way] = ways.targets[way, lane]
        log.chances[move + way] = chance = ways.chances[way, lane]
        for metric in range(log.means.shape[1]):
            log.means[option, metric] += chance * ways.totals[way, lane, metric]
    log.options[counts[SOURCES]] = option + 1 - counts[OPTIONS]
    counts[OPTIONS], counts[MOVES] = option + 1, move + ways.found[lane]
    counts[SOURCES] += 1
    counts[DONE] += 1


@borrowing_kernel
def walk(legs: tuple[Leg, ...], block: Block, ways: Ways) -> tuple[int, int]:
    """Until no leg has a source left, or room runs out. Gives why it stopped, and in which leg."""
    index = resting = 0
    while resting < len(legs):
        leg = legs[index]
        resting += 1
        while leg.counts[DONE] < leg.sources.used[0]:
            busy = min(leg.sources.used[0] - leg.counts[DONE], len(ways.found))
            resting = 0
            status = _play_every_way(leg, block, ways, busy)
            if status != FINISHED:
                return status, index
            for lane in range(busy):
                if leg.counts[MOVES] + ways.found[lane] > len(leg.log.targets):
                    return NEEDS_ROOM, index
                _write_down(ways, lane, leg.log, leg.counts)
        index = (index + 1) % len(legs)
    return FINISHED, index
