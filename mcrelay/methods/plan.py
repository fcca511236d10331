"""How a simulation shares out its slots. The thread count has no say, so it changes no count."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.blocks import network_bytes
from mcrelay.compiler.parts import TOTAL
from mcrelay.errors import ModelError, SettingError
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options
from mcrelay.methods.pilot import SHORTEST, find_settling
from mcrelay.methods.replicas import PILOT_STREAMS, Replicas, program_of
from mcrelay.methods.witnesses import EVERY_METRIC, NO_OVERLAP, Estimates, Overlaps, overlaps
from mcrelay.model.slot import Observer
from mcrelay.progress import Progress

_PILOTS = 128
_FEWEST_REPLICAS, _MOST_REPLICAS = 256, 8192
_LIKELY_SLOTS = 2**28
_USUAL_STATE_BYTES = 2**25  # each checkpoint writes all of it
_MOST_STATE_BYTES = 2**30
_MOST_WORK = 2**40  # in instructions a lane: some seconds
_AGREED = "agreed:"


class Plan(NamedTuple):
    replicas: int
    warmup: int
    span: int
    """Each replica also plays a random number of slots below this, so that none are in step."""
    memory: int
    """Slots after which a replica has forgotten where it was."""
    settles: bool
    """Whether the warm-up is enough, as far as the pilot can tell."""
    agreed: Overlaps
    """If it is not: what the metrics come to from other starts."""

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        agreed = {_AGREED + name: np.array(ends) for name, ends in self.agreed.items()}
        return {"plan": np.array(self[:-1], np.int64), **agreed}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        agreed = {n.removeprefix(_AGREED): tuple(arrays[n]) for n in arrays if _AGREED in n}
        return cls(*arrays["plan"].tolist(), agreed)  # type: ignore[call-arg]

    def warm_up(self, replicas: Replicas, deployment: Deployment, progress: Progress) -> None:
        """All but the slots that every replica plays."""
        if deployment.shortcut and self.warmup:
            replicas.put_in(deployment.shortcut)
        replicas.stagger(self.span, progress)

    def describe(
        self, found: Findings, deployment: Deployment, unsettled: Collection[str]
    ) -> Findings:
        """`found`, with a record of this plan, and without the metrics that are `unsettled`."""
        values = found.values
        names = [
            n for n in values if n in unsettled and values[n] and n not in deployment.impossible
        ]
        settled, notes = bool(self.settles and not names and not deployment.for_pilot), []
        if names:
            values, waited = values | dict.fromkeys(names), max(self.memory, self.warmup)
            notes.append(
                f"withheld, as still depending on the start after {waited:,} slots: "
                f"{', '.join(names)}; try --warmup {16 * waited}, or --warmup 0 for a finite run "
                "from the first slot"
            )
            if not deployment.other_starts:
                notes.append("state that grows for ever by design needs `grows=True`")
        elif found.slots and not settled and not deployment.for_pilot:
            notes.append(
                f"not settled after {self.warmup:,} slots of warm-up, though these values agree "
                f"from other starts; to be sure, try --warmup {4 * max(self.memory, self.warmup)}"
                if self.warmup
                else "not settled: with no warm-up, these values are those of a run from the start"
            )
        return dataclasses.replace(
            found,
            values=values,
            replicas=self.replicas,
            warmup=self.warmup,
            start="spread" if deployment.shortcut and self.warmup else deployment.start_name,
            settled=settled,
            notes=(*notes, *found.notes),
        )


def observers_for(deployment: Deployment, options: Options) -> list[Observer]:
    observers = [deployment.tracer(deployment.model)] if options.trace else []
    return (
        [*observers, deployment.follower] if options.details and deployment.follower else observers
    )


def metrics_of_deployment(deployment: Deployment, options: Options) -> list[str]:
    """Their names. It refuses what cannot be compiled, and more replicas than have room."""
    program = program_of(deployment, observers_for(deployment, options))
    most = _MOST_STATE_BYTES // network_bytes(program)
    if min(options.replicas or 0, options.slots) > most:
        problem = f"must be at most {most:,} with this much state, to stay within 1 GiB"
        raise SettingError("replicas", options.replicas, problem)
    if TOTAL + "slots" in program.totals:
        raise ModelError("the metric slots has the name of a part of a result; rename it")
    if not program.totals:  # as when every slot meets a fault before it counts anything
        Replicas(deployment, 1, options.seed).play(1)
    totals = {name.removeprefix(TOTAL): np.zeros(1) for name in program.totals}
    return list(deployment.model.estimate(totals | {"slots": np.ones(1)}, fewest=2))


def _replica_count(replica_bytes: int, slots: int, warmup: int, shortest: int) -> int:
    """Enough for steady intervals, and more, for more cores, while their warm-up costs little.

    Policies that settle about as fast get the same number, and so the same fading.
    """
    affordable = slots // max(512 * shortest, 64 * warmup)
    most = min(_MOST_REPLICAS, _USUAL_STATE_BYTES // replica_bytes, affordable)
    return max(_FEWEST_REPLICAS, 1 << max(most.bit_length() - 1, 0))


def _witness(
    deployment: Deployment, replicas: Replicas, slots: int, progress: Progress
) -> Estimates:
    replicas.stagger(slots, progress)
    replicas.blocks.clear_totals()
    replicas.advance(slots, "comparing starts", progress)
    totals = replicas.blocks.totals() | {"slots": np.full(replicas.count, slots)}
    return deployment.model.estimate(totals, 2)


def _from_other_starts(
    deployment: Deployment, seed: int, slots: int, progress: Progress
) -> Overlaps:
    witnesses = []
    for index, start in enumerate(deployment.other_starts, 1):
        with Replicas(deployment, _PILOTS, seed, PILOT_STREAMS + index * _PILOTS) as replicas:
            replicas.put_in(start)
            replicas.advance(slots, "comparing starts", progress)
            witnesses.append(_witness(deployment, replicas, slots, progress))
    return overlaps(witnesses)


def make_plan(deployment: Deployment, options: Options, progress: Progress) -> Plan:
    is_finite = options.warmup == 0 or deployment.for_pilot
    deployment = dataclasses.replace(deployment, model=deployment.for_pilot or deployment.model)
    # A run to a precision may end long before its cap, and must not spend that on warming up.
    likely = min(options.slots, _LIKELY_SLOTS) if options.precision else options.slots
    shortest = max(SHORTEST, 4 * deployment.model.longest_cycle)
    with Replicas(deployment, _PILOTS, options.seed, PILOT_STREAMS) as pilot:
        # A long run, or a long warm-up that the user asked for, can afford a longer search.
        affordable = min(deployment.patience, _MOST_WORK / (pilot.program.work * _PILOTS))
        lengths = shortest, max(affordable, likely / 2**17, options.warmup or 0)
        if deployment.shortcut:
            pilot.put_in(deployment.shortcut)
        may_split = not deployment.shortcut and options.replicas != 1
        memory, reached = find_settling(pilot, lengths, may_split, options.seed, progress)
        warmup = memory if options.warmup is None else options.warmup
        size = network_bytes(pilot.program)
        replicas = options.replicas or _replica_count(size, likely, max(warmup, memory), shortest)
        replicas = min(replicas, options.slots)
        length = options.slots // replicas
        # A short warm-up does no harm to replicas so long that it would be 1% of them.
        is_enough = warmup >= memory or (not options.precision and length >= 100 * memory)
        if (reached and is_enough) or is_finite:
            agreed = {}
        elif reached:
            slots = min(max(length, memory), 100 * memory)
            agreed = overlaps([_witness(deployment, pilot, slots, progress)])
        elif deployment.other_starts and memory >= shortest and not options.rare:
            agreed = _from_other_starts(deployment, options.seed, memory // 8, progress)
        else:  # nothing can vouch for any metric, so a long warm-up would be spent in vain
            agreed, warmup = {EVERY_METRIC: NO_OVERLAP}, options.warmup or SHORTEST
    span = min(memory, max(warmup, shortest if reached else 0)) if warmup else 0
    return Plan(replicas, warmup, span, memory, reached and is_enough, agreed)
