"""What a reader of a simulated result should know."""

from mcrelay.engine.options import Options
from mcrelay.result import Result
from mcrelay.study.obstacles import can_run


def _how_to_see_further(result: Result) -> str:
    """Names only the methods that take this policy and scenario."""
    methods = {"`solve`": Options(exact=True), "--rare": Options(rare=True, slots=10**13)}
    usable = [name for name, each in methods.items() if can_run(result, each)]
    return f"{' or '.join(usable) or 'more --slots'} can see further"


def cautions(result: Result, options: Options) -> tuple[str, ...]:
    if not (result.slots and result.replicas):
        return ()
    notes = []
    if result.scenario.can_jam:
        length = -(-result.slots // result.replicas)
        notes.append(
            "with no stall limit the buffers jam in time, so these metrics depend on the replica "
            f"length: {length:,} slots, after {result.warmup:,} of warm-up"
        )
    elif not (result.settled or result.notes):
        notes.append(
            f"not settled after {result.warmup:,} slots of warm-up, so the values may depend on "
            "the start; raise --warmup"
        )
    if options.precision and result.complete:
        goal = f"{options.precision_of} was within {100 * options.precision:g}%"
        ending = f"once {goal}" if result.stop == "precision" else f"at the cap, before {goal}"
        notes.append(f"stopped after {result.slots:,} slots, {ending}")
    if options.rare:
        return tuple(notes)
    if result.waste and result.waste.low is None:
        notes.append("no intervals: too few slots for independent batches of one replica")
    if result.cop and not result.cop.value:
        notes.append(f"no connection outage was seen; {_how_to_see_further(result)}")
    if result.relay_use and not result.secure_throughput:
        notes.append("no secure throughput: a failed frame does not say which packet was heard")
    if not (result.counts["delivered"] + result.counts["drop"]).any():
        notes.append("no delay: no packet left a buffer")
    return tuple(notes)
