"""What a reader of a simulated result should know."""

from mcrelay.methods.options import Options
from mcrelay.relay.obstacles import can_run
from mcrelay.result import Result


def _how_to_see_further(result: Result) -> str:
    """Names only the methods that take this policy and scenario."""
    methods = {"`solve`": Options(exact=True), "--rare": Options(rare=True, slots=10**13)}
    usable = [
        name for name, each in methods.items() if can_run(result.runner, result.scenario, each)
    ]
    return f"{' or '.join(usable) or 'more --slots'} can see further"


def cautions(result: Result, options: Options) -> tuple[str, ...]:
    if not (result.slots and result.replicas):
        return ()
    notes = []
    if options.precision and result.complete:
        goal = f"{options.precision_of} was within {100 * options.precision:g}%"
        ending = f"once {goal}" if result.stop == "precision" else f"at the cap, before {goal}"
        notes.append(f"stopped after {result.slots:,} slots, {ending}")
    if not options.rare and result.cop and not result.cop.value:
        notes.append(f"no connection outage was seen; {_how_to_see_further(result)}")
    return tuple(notes)
