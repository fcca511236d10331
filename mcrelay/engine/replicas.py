"""Any number of replicas, played in lockstep: in blocks of lanes, and the blocks on threads."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.lanes.block import Block, State
from mcrelay.lanes.layout import COUNTERS, LANES
from mcrelay.lanes.ledger import LEDGER_COUNTS, new_ledger
from mcrelay.lanes.loop import slot_loop
from mcrelay.lanes.recorder import Recording
from mcrelay.policies.agents import play_agent
from mcrelay.policies.deployed import Deployed
from mcrelay.policies.stepping import Stepper
from mcrelay.progress import Progress
from mcrelay.scenario import Scenario

Counts = dict[str, NDArray[np.int64]]

_SECONDS_A_TURN = 0.1  # Ctrl-C has to wait for a kernel to return
_FIRST_TURN_WORK = 3e6  # in relays a slot: some milliseconds


class Replicas:
    """Replica i runs on the seed's stream `first_stream + i`, whatever thread plays it."""

    def __init__(
        self,
        scenario: Scenario,
        policy: Deployed,
        count: int,
        seed: int,
        first_stream: int = 0,
        threads: int = 1,
        details: bool = False,
    ) -> None:
        self.count, self._seed, self._first_stream = count, seed, first_stream
        self._policy, needs = policy, policy.needs._replace(births=details or policy.needs.births)
        if policy.start is not None and scenario.relaying == "af":
            # A packet that leaves within its frame meets that frame's first hop, and cannot stall.
            scenario = dataclasses.replace(scenario, relaying="af-memoryless")
        self.blocks = [
            Block(scenario, min(LANES, count - first), seed, first_stream + first, needs)
            for first in range(0, count, LANES)
        ]
        if policy.start is not None:
            for block in self.blocks:
                block.state["fill"][:] = policy.start[:, None]
        self._ledgers = [new_ledger(scenario.relays) for _ in self.blocks if details]
        self.policy_data = [policy.new_data() for _ in self.blocks]
        relaying = int(self.blocks[0].model.relaying)
        self._loop = slot_loop(policy.chooser, relaying)
        self._traced_loop = slot_loop(policy.traced or policy.chooser, relaying)
        if policy.agent:
            self._stepper = Stepper(scenario, self.blocks, needs.snrs, self._ledgers)
        self._threads = min(threads, len(self.blocks))
        self._pool = ThreadPoolExecutor(self._threads)
        self.turn = 1 + int(_FIRST_TURN_WORK / (policy.cost * LANES * len(self.blocks)))
        """How many slots to `play` at once, to be back in time."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    @property
    def fills(self) -> NDArray[np.int32]:
        """Shaped (relays, replicas)."""
        return np.concatenate([block.fills for block in self.blocks], axis=1)

    def _rng(self, block: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._first_stream + block * LANES, purpose])

    def spread(self, fill: int | None = None) -> None:
        """Start from this fill or from random ones, unless the policy has a start of its own."""
        if self._policy.start is None:
            for index, block in enumerate(self.blocks):
                block.spread(self._rng(index, 1), self._policy.encode)
                if fill is not None:
                    block.state["fill"][:] = fill

    def each_block(self, work: Callable[[int], None], is_brief: bool = False) -> None:
        """Call `work` with each block's number, on the threads unless it is brief."""
        is_serial = is_brief or self._threads == 1
        list((map if is_serial else self._pool.map)(work, range(len(self.blocks))))

    def stagger(self, span: int, progress: Progress) -> None:
        """Let each replica play a random number of slots below `span`.

        Replicas in step would all count the same part of any cycle. With this bell-shaped law,
        every phase of a cycle is about as likely, if the span holds three cycles or more.
        """
        leads = [span * self._rng(i, 2).beta(5, 5, LANES) for i in range(len(self.blocks))]
        for bit in range(max(span - 1, 0).bit_length()):
            before = self.get_state()
            self.advance(2**bit, "warming up", progress)
            for index, block in enumerate(self.blocks):
                waits = leads[index].astype(np.int64) >> bit & 1 == 0
                for name, array in block.state.items():
                    if "stream" not in name:
                        np.copyto(array, before[name][index], where=waits)

    def advance(self, steps: int, activity: str, progress: Progress) -> Counts:
        """`play`, in as many turns as it takes."""
        progress(activity, 0, steps)
        totals = self.play(min(steps, self.turn))
        while left := steps - int(totals["slots"][0]):
            progress(activity, steps - left, steps)
            counts = self.play(min(left, self.turn))
            totals = {name: totals[name] + counts[name] for name in totals}
        return totals

    def _totals(self, steps: int, recording: Recording | None) -> NDArray[np.int64]:
        """Play, and return a row a counter with a column a replica."""
        if self._policy.agent:
            return play_agent(self._policy.agent, self._stepper, steps, recording)
        totals = np.zeros((len(self.blocks), len(COUNTERS), LANES), np.int64)

        def play_block(i: int) -> None:
            arguments = *self.blocks[i].arguments, self.policy_data[i], steps, totals[i]
            (self._traced_loop if recording else self._loop)(
                *arguments, recording, i * LANES, self._ledgers[i] if self._ledgers else None
            )
            self._policy.check(self.blocks[i])

        self.each_block(play_block, is_brief=64 * steps < self.turn)
        return np.hstack(list(totals))[:, : self.count]

    def play(self, steps: int, recording: Recording | None = None) -> Counts:
        """Play `steps` slots in every replica, and return what each one counted."""
        held_before, start = self.fills.sum(axis=0), time.perf_counter()
        totals = self._totals(steps, recording)
        in_time = steps * _SECONDS_A_TURN / max(time.perf_counter() - start, 1e-6)
        if steps >= self.turn:
            self.turn = 1 + int(min(in_time, 16 * steps))

        counts = dict(zip(COUNTERS, totals, strict=True))
        # Each success either took a packet in or delivered one.
        kept = self.fills.sum(axis=0) - held_before
        counts["delivered"] = (steps - counts["cop"] - counts["sop"] - counts["drop"] - kept) // 2
        counts["slots"] = np.full(self.count, steps, np.int64)
        if self._ledgers:
            counts |= dict(
                zip(LEDGER_COUNTS, np.hstack(self._take("counts"))[:, : self.count], strict=True)
            )
        return counts

    def _take(self, part: str) -> list[NDArray[np.int64]]:
        taken = [getattr(ledger, part).copy() for ledger in self._ledgers]
        for ledger in self._ledgers:
            getattr(ledger, part)[:] = 0
        return taken

    def take_pooled(self) -> Counts:
        """With details, the actions and delays of all replicas since the last call."""
        pooled: dict[str, Any] = {}
        for part in ("actions", "delays") if self._ledgers else ():
            pooled[part] = sum(getattr(ledger, part) for ledger in self._ledgers)
            for ledger in self._ledgers:
                getattr(ledger, part)[:] = 0
        return pooled

    def take_longest_stall(self) -> int:
        """The longest that a head packet has stalled since the last call."""
        longest = max(int(block.fields["longest_stall"]) for block in self.blocks)
        for block in self.blocks:
            block.fields["longest_stall"] = 0
        return longest

    def get_state(self) -> State:
        """A copy, with the block as each array's first axis."""
        states = [block.state for block in self.blocks]
        return {name: np.stack([state[name] for state in states]) for name in states[0]}

    def set_state(self, saved: Mapping[str, NDArray[Any]]) -> None:
        buffer = self.blocks[0].model.buffer
        fills, fronts = saved["fill"], saved["front"]
        if min(fills.min(), fronts.min()) < 0 or fills.max() > buffer or fronts.max() >= buffer:
            raise ValueError("a buffer is out of range")
        for index, block in enumerate(self.blocks):
            for name, array in block.state.items():
                array[:] = saved[name][index]
