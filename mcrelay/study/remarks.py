"""What a user may have overlooked, in a request or in a result."""

from collections.abc import Collection, Sequence

from mcrelay.methods.options import Options
from mcrelay.model.model import Model
from mcrelay.relay.refusals import can_run
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result
from mcrelay.settings import as_word


def unused_settings(models: Sequence[Model], given: Collection[str]) -> list[str]:
    """A note on each setting that was given, or changed, and has no effect in any scenario."""
    notes, scenarios = [], [each for each in models if type(each) is Scenario]
    for name, why in scenarios[0].unused.items() if scenarios else ():
        is_changed = any(getattr(each, name) != getattr(Scenario, name) for each in scenarios)
        if (name in given or is_changed) and all(name in each.unused for each in scenarios):
            notes.append(f"{name} has no effect in this scenario: {why}.")
    return notes


def trained_elsewhere(result: Result) -> tuple[str, ...]:
    """How the scenario that the policy was trained in differs from the one that it runs in."""
    if not result.trained:
        return ()
    then, now = result.trained.scenario, result.scenario
    unused = then.unused.keys() & now.unused if isinstance(now, Scenario) else set()
    differences = [
        f"{name} {as_word(getattr(then, name))} (here {as_word(value)})"
        for name, value in now.as_dict().items()
        if getattr(then, name, value) != value and name not in unused
    ]
    if (kind := type(then).__name__) != type(now).__name__:
        differences.insert(0, f"the model {kind}")
    return (f"trained in another scenario, with {', '.join(differences)}",) if differences else ()


def _how_to_see_further(result: Result) -> str:
    """Names only the methods that take this policy and scenario."""
    methods = {"`solve`": Options(exact=True), "--rare": Options(rare=True, slots=10**13)}
    usable = [n for n, each in methods.items() if can_run(result.runnable, result.scenario, each)]
    return f"{' or '.join(usable) or 'more --slots'} can see further"


def _why_it_stopped(result: Result, options: Options) -> list[str]:
    assert options.precision
    short = [name for name in options.targets if not options.is_precise(result.metrics.get(name))]
    if options.auto and not short:
        return []
    names = short or options.targets
    subject = f"{' and '.join(names)} {'were' if len(names) > 1 else 'was'}"
    goal = f"{subject} within {100 * options.precision:g}%"
    ending = {
        "precision": f"once {goal}",
        "floor": f"as {subject} below the floor of {as_word(options.stop_below)}",
        "slots": f"at the cap, before {goal}",
        "reach": f"before {goal}, which the cap would not allow",
    }
    return [f"stopped after {result.slots:,} slots, {ending[result.stop]}"]


def cautions(result: Result, options: Options) -> tuple[str, ...]:
    if not (result.slots and result.replicas):
        return ()
    notes = []
    if options.precision and result.complete:
        notes += _why_it_stopped(result, options)
    cop = result.cop if isinstance(result.scenario, Scenario) else None
    if not (options.rare or options.auto) and cop and not cop.value and cop.high != 0:
        notes.append(f"no connection outage was seen; {_how_to_see_further(result)}")
    return tuple(notes)
