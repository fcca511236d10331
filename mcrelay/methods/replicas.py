"""Any number of replicas, played in lockstep: in blocks of lanes, and the blocks on threads."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.kernel import MOST_STEPS
from mcrelay.compiler.program import Entry, Program, compiled
from mcrelay.methods.deployment import Agent, Deployment, Notes, Start
from mcrelay.model import slot
from mcrelay.progress import Progress

# A seed's streams: a run's replicas start on those from 0, and each other use has its own range.
PILOT_STREAMS, TRAINING_STREAMS, PARTICLE_STREAMS, WARMED_STREAMS = 2**40, 2**41, 2**42, 2**43

_SECONDS_A_TURN = 0.1  # Ctrl-C has to wait for a kernel to return
_FIRST_TURN_WORK = 3e8  # some milliseconds
_NOTE_BYTES_A_TURN = 2**23


def _request(deployment: Deployment, observers: Sequence[slot.Observer]) -> dict[str, Any]:
    chooser = deployment.chooser
    is_agent = isinstance(chooser, Agent)
    playing: list[Entry] = chooser.entries() if isinstance(chooser, Agent) else [slot.play_slot]
    parts = deployment.model, chooser, *observers
    return {"entries": [slot.start, *playing], "parts": parts, "keeps_drawn": is_agent}


def program_of(deployment: Deployment, observers: Sequence[slot.Observer] = ()) -> Program:
    """Translated, which refuses what cannot be compiled; but not yet made into machine code."""
    return compiled(**_request(deployment, observers))[0]


class Replicas:
    def __init__(
        self,
        deployment: Deployment,
        count: int,
        seed: int,
        first_stream: int = 0,
        threads: int = 1,
        observers: Sequence[slot.Observer] = (),
    ) -> None:
        self.count, self._chooser, self._seeds = count, deployment.chooser, (seed, first_stream)
        self.blocks = Blocks(
            **_request(deployment, observers), count=count, seed=seed, first_stream=first_stream
        )
        self.program, self._has_observers = self.blocks.program, bool(observers)
        self.blocks.run(slot.start)
        if deployment.start:
            self.put_in(deployment.start)
        threads = min(threads, blocks := len(self.blocks.memory))
        ends = [blocks * index // threads for index in range(threads + 1)]
        self._shares = list(itertools.starmap(range, itertools.pairwise(ends)))
        self._pool = ThreadPoolExecutor(threads)
        self.most_steps = 2**62
        """In one call of `play`."""
        if observers and not isinstance(self._chooser, Agent):
            self.most_steps = min(MOST_STEPS, 1 + _NOTE_BYTES_A_TURN // self.blocks.note_bytes)
            self.blocks.make_room_for_notes(self.most_steps)
        first_turn = 1 + int(_FIRST_TURN_WORK / (self.program.work * self.blocks.lanes))
        is_foreseeable = not (self.program.has_open_loops or isinstance(self._chooser, Agent))
        self.turn = min(first_turn if is_foreseeable else 1, self.most_steps)
        """How many slots to `play` at once, to be back in time."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self._seeds, purpose])

    def put_in(self, start: Start) -> None:
        start(self.blocks, self._rng(1))

    def levels(self) -> list[NDArray[Any]]:
        """The state that must settle, each part shaped (number, replica)."""
        return [self.blocks.by_network(self.blocks.sample(name)) for name in self.program.levels]

    def _play(self, steps: int) -> Notes:
        blocks = self.blocks
        if isinstance(self._chooser, Agent):
            taken = []
            for _ in range(steps):
                self._chooser.play_slot(blocks)
                if self._has_observers:
                    taken.append({name: notes.copy() for name, notes in blocks.notes.items()})
            return (
                {name: np.concatenate([each[name] for each in taken]) for name in taken[0]}
                if taken
                else {}
            )
        if len(self._shares) == 1 or 64 * steps < self.turn:
            blocks.run(slot.play_slot, steps)
        else:
            list(self._pool.map(lambda own: blocks.run(slot.play_slot, steps, own), self._shares))
        return blocks.notes

    def play(self, steps: int) -> Notes:
        """Play so many slots in every replica. The observers' notes last until the next call."""
        began, notes = time.perf_counter(), self._play(steps)
        if steps >= self.turn:
            in_time = steps * _SECONDS_A_TURN / max(time.perf_counter() - began, 1e-6)
            self.turn = min(1 + int(min(in_time, 16 * steps)), self.most_steps)
        return {name: each[:steps, ..., : self.count] for name, each in notes.items()}

    def advance(self, steps: int, activity: str, progress: Progress) -> None:
        """`play`, in as many turns as it takes."""
        left = steps
        while left:
            progress(activity, steps - left, steps)
            self.play(now := min(left, self.turn))
            left -= now

    def stagger(self, span: int, progress: Progress) -> None:
        """Let each replica play a random number of slots below `span`.

        Replicas in step would all count the same part of any cycle. With this bell-shaped law,
        every phase of a cycle is about as likely, if the span holds three cycles or more.
        """
        leads = (span * self._rng(2).beta(5, 5, self.count)).astype(np.int64)
        for bit in range(max(span - 1, 0).bit_length()):
            before = self.blocks.memory.view(np.uint8).copy()
            self.advance(2**bit, "warming up", progress)
            self.blocks.put_back(before, leads >> bit & 1 == 0)
