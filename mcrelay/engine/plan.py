"""How a simulation shares out its slots. The thread count has no say, so it changes no count."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.engine.metrics import estimate_metrics
from mcrelay.engine.options import Options, replica_bytes
from mcrelay.engine.pilot import SHORTEST, find_settling
from mcrelay.engine.replicas import Replicas
from mcrelay.engine.witnesses import NO_OVERLAP, Estimates, Overlaps, overlaps
from mcrelay.lanes.block import PILOT_STREAMS
from mcrelay.lanes.layout import LANES
from mcrelay.policies.deployed import Deployed
from mcrelay.progress import Progress
from mcrelay.result import DETAILS, METRICS, Result
from mcrelay.scenario import Scenario

_FEWEST_REPLICAS, _MOST_REPLICAS = 256, 8192
_LIKELY_SLOTS = 2**28
_MOST_STATE_BYTES = 2**25  # each checkpoint writes all of it
_USUAL_LONGEST = 2**17
_MOST_WORK = 2**32  # in relays a slot: some seconds


class Plan(NamedTuple):
    replicas: int
    warmup: int
    span: int
    """Each replica also plays a random number of slots below this, so that none are in step."""
    spread: bool
    """Whether the replicas start from random fills, not empty."""
    memory: int
    """Slots after which a replica has forgotten where it was."""
    settles: bool
    """Whether the warm-up is enough, as far as the pilot can tell."""
    agreed: Overlaps
    """If it is not: what the metrics come to from other starts."""

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        agreed = {f"agreed_{name}": np.array(ends) for name, ends in self.agreed.items()}
        return {"plan": np.array(self[:-1], np.int64), **agreed}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        agreed = {n: tuple(arrays[f"agreed_{n}"]) for n in METRICS if f"agreed_{n}" in arrays}
        return cls(*arrays["plan"].tolist(), agreed)  # type: ignore[call-arg]

    def describe(self, result: Result, unsettled: Collection[str]) -> Result:
        """`result`, with a record of this plan, and without the metrics that are `unsettled`."""
        withheld: dict[str, Any] = {}
        if names := [name for name in unsettled if getattr(result, name)]:
            withheld = dict.fromkeys([*names, *DETAILS, "relay_use"])
            note = (
                f"withheld, as still depending on the start after {self.warmup:,} slots of "
                f"warm-up: {', '.join(names)}; try --warmup {16 * max(self.memory, self.warmup)}, "
                "or --warmup 0 for a finite run from empty buffers"
            )
            withheld["notes"] = (note,)
        return dataclasses.replace(
            result,
            replicas=self.replicas,
            warmup=self.warmup,
            start="spread" if self.spread else "empty",
            settled=bool(self.settles and not names and not result.scenario.can_jam),
            **withheld,
        )


def _replica_count(scenario: Scenario, slots: int, warmup: int) -> int:
    """Enough for steady intervals, and more, for more cores, while their warm-up costs little."""
    most = min(
        _MOST_REPLICAS, _MOST_STATE_BYTES // replica_bytes(scenario), slots // (64 * warmup or 1)
    )
    return max(_FEWEST_REPLICAS, 1 << max(most.bit_length() - 1, 0))


def _longest_pilot(scenario: Scenario, policy: Deployed, slots: int, warmup: int) -> float:
    """A long run, or a long warm-up that the user asked for, can afford a longer search."""
    # A buffer is a random walk, which crosses its range in about L² of its own moves.
    crossing = 4 * scenario.relays * (scenario.buffer + 1) ** 2
    plausible = max(_USUAL_LONGEST, crossing, 64 * scenario.longest_stall)
    return max(min(plausible, _MOST_WORK / (policy.cost * LANES)), slots / 2**17, warmup)


def _witness(replicas: Replicas, slots: int, progress: Progress) -> Estimates:
    return estimate_metrics(replicas.advance(slots, "comparing starts", progress), 0, 2)


def _from_other_starts(
    scenario: Scenario, policy: Deployed, seed: int, slots: int, progress: Progress
) -> list[Estimates]:
    """From empty buffers, from random fills and from full buffers."""
    witnesses = []
    for index, fill in enumerate((0, None, scenario.buffer), 1):
        with Replicas(scenario, policy, LANES, seed, PILOT_STREAMS + index * LANES) as replicas:
            replicas.spread(fill)
            replicas.stagger(slots, progress)
            witnesses.append(_witness(replicas, slots, progress))
    return witnesses


def make_plan(scenario: Scenario, policy: Deployed, options: Options, progress: Progress) -> Plan:
    is_finite = options.warmup == 0 or scenario.can_jam
    if scenario.can_jam:  # it never settles, but its buffers should still start well mixed
        scenario = dataclasses.replace(scenario, stall_limit=Scenario().stall_limit)
    # A run to a precision may end long before its cap, and must not spend that on warming up.
    likely = min(options.slots, _LIKELY_SLOTS) if options.precision else options.slots
    shortest = max(SHORTEST, 4 * scenario.longest_stall)
    longest = _longest_pilot(scenario, policy, likely, options.warmup or 0)
    with Replicas(scenario, policy, LANES, options.seed, PILOT_STREAMS) as pilot:
        # A learned policy can be stuck for good in states that it never meets from the empty start.
        if policy.forgets_start:
            pilot.spread()
        may_split = not policy.forgets_start and options.replicas != 1
        lengths = shortest, longest
        memory, reached = find_settling(pilot, lengths, may_split, options.seed, progress)
        warmup = memory if options.warmup is None else options.warmup
        replicas = options.replicas or _replica_count(scenario, likely, 2 * max(warmup, memory))
        replicas = min(replicas, options.slots)
        length = options.slots // replicas
        # A short warm-up does no harm to replicas so long that it would be 1% of them.
        settles = reached and (
            warmup >= memory or (not options.precision and length >= 100 * memory)
        )
        if settles or is_finite:
            agreed = {}
        elif reached:
            pilot.stagger(memory, progress)
            agreed = overlaps([_witness(pilot, min(max(length, memory), 100 * memory), progress)])
        elif memory < shortest or options.rare:  # no witness would see what matters
            agreed = dict.fromkeys(METRICS, NO_OVERLAP)
        else:
            others = _from_other_starts(scenario, policy, options.seed, memory // 8, progress)
            agreed = overlaps(others)
    span = min(memory, max(warmup, shortest)) if warmup else 0
    spread = policy.forgets_start and warmup > 0
    return Plan(replicas, warmup, span, spread, memory, settles, agreed)
