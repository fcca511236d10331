"""What a user may have overlooked in a request."""

from collections.abc import Collection

from mcrelay.relay.scenario import Scenario
from mcrelay.result import Result
from mcrelay.study.axes import axis_text


def unused_settings(scenarios: Collection[Scenario], given: Collection[str]) -> list[str]:
    """A note on each setting that was given, or changed, and has no effect in any scenario."""
    notes = []
    for name, why in next(iter(scenarios)).unused.items():
        is_changed = any(getattr(each, name) != getattr(Scenario, name) for each in scenarios)
        if (name in given or is_changed) and all(name in each.unused for each in scenarios):
            notes.append(f"{name} has no effect in this scenario: {why}.")
    return notes


def trained_elsewhere(result: Result) -> tuple[str, ...]:
    """How the scenario that the policy was trained in differs from the one that it runs in."""
    if not result.trained:
        return ()
    then, now = result.trained.scenario, result.scenario
    differences = [
        f"{name} {axis_text(getattr(then, name))} (here {axis_text(value)})"
        for name, value in now.as_dict().items()
        if getattr(then, name) != value and not (name in then.unused and name in now.unused)
    ]
    return (f"trained in another scenario, with {', '.join(differences)}",) if differences else ()
