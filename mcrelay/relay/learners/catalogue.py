"""The built-in policies by name. Nothing here is compiled, so bad input is refused at once."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.learn.encoding import readings_of
from mcrelay.learn.recipes import (
    AfterstateRecipe,
    DeepRecipe,
    LookaheadRecipe,
    OptimumRecipe,
    Recipe,
)
from mcrelay.model.rule import Rule
from mcrelay.relay.exact.limits import chain_obstacle, channel_obstacle
from mcrelay.relay.exact.space import equal_relays
from mcrelay.relay.learners.features import feature_count
from mcrelay.relay.rules.finding import SCHEMES
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.support import TRAINING, unsupported
from mcrelay.settings import Settings

BASELINES = ("max-link", "max-ratio", "balance")
LEARNERS: dict[str, type[Settings]] = {
    "tql": Recipe,
    "dql-paper": DeepRecipe,
    "dql": AfterstateRecipe,
    "optimal": OptimumRecipe,
}
"""Whatever makes a `Policy` for a scenario, with its settings."""
BUILT_IN = (*SCHEMES, *LEARNERS)
RANDOMISED = ("tql", "dql-paper", "dql")
"""Their policies depend on the training seed."""
DEEP = ("dql-paper", "dql")
"""They hold the GIL as they train, so on threads they would only take turns."""
RUN_BY_DEFAULT = (*BASELINES, *RANDOMISED)
RANKING = ("dql", "optimal")
"""Their policies rank the usable links, and treat equal relays alike."""
SOLVED_BY_DEFAULT = (*BASELINES, "optimal")

_NEVER_IDLE = ("max-link", "max-ratio", "max-ratio-mean", "random")
_MOST_TABLE_GIB, _MOST_TRAINING_GIB, _MOST_ACTIONS = 2, 4, 256


def learners_for(model: type) -> dict[str, type[Settings]]:
    return LEARNERS if issubclass(model, Scenario) else LEARNERS | {"dql": LookaheadRecipe}


def never_leaks(policy: Any, scenario: Scenario) -> bool:
    """`policy` is a built-in name, a rule or a trained policy."""
    if type(scenario) is not Scenario or not scenario.sees_true_states:
        return False
    if isinstance(policy, Rule):
        return policy.usable_only or policy.origin == "balance"
    return getattr(policy, "name", policy) in ("balance", *RANKING)


def impossible_events(policy: Any, scenario: Scenario) -> set[str]:
    """The metrics that are exactly 0. A subclass may have made any event possible."""
    if type(scenario) is not Scenario:
        return set()
    names = set(scenario.impossible_events)
    if never_leaks(policy, scenario):
        names.add("sop")
    origin = getattr(policy, "origin", policy)
    is_ever_idle = origin not in _NEVER_IDLE or getattr(policy, "usable_only", False)
    if scenario.secrecy_test == "capacity" and not is_ever_idle:  # no link is unreliable
        names.add("cop")
    if origin == "best-relay":  # no packet waits
        names.add("drop")
    if "sop" in names:
        names.add("sop_per_transmission")
    return names


def _own_obstacle(model: Any) -> str | None:
    if not model.cost:
        return f'it needs to know what to keep low; declare cost = "NAME" in {type(model).__name__}'
    if not 1 <= model.actions <= _MOST_ACTIONS:
        return f"it takes from 1 to {_MOST_ACTIONS} actions, and this model has {model.actions:,}"
    return None


def obstacle(name: str, scenario: Any) -> str | None:
    """Why a learner cannot be trained in a scenario, if it cannot."""
    if problem := unsupported(TRAINING[name], scenario):
        return problem
    if not isinstance(scenario, Scenario):
        return _own_obstacle(scenario)
    if name == "optimal" and (problem := channel_obstacle(scenario)):
        return f"{problem}; `train` it without, and give that file to `run`"
    if name == "optimal":
        return chain_obstacle(scenario, equal_relays(scenario))
    gibibytes = Decimal(8 * scenario.state_count * scenario.actions) / 2**30
    if name != "tql" or gibibytes <= _MOST_TABLE_GIB:
        return None
    return (
        f"with {scenario.relays} relays and buffers of {scenario.buffer}, its table of "
        f"{Decimal(scenario.state_count):.3g} states by {scenario.actions} actions would need "
        f"{gibibytes:.3g} GiB, and the limit is {_MOST_TABLE_GIB} GiB"
    )


def training_bytes(scenario: Any, recipe: DeepRecipe) -> int:
    """The replay buffer, a batch, and both networks' activations for it."""
    if not isinstance(scenario, Scenario):
        readings, outputs = len(readings_of(scenario)), scenario.actions
        inputs, columns = max(2 * readings, 192), 1 + outputs
        step = (readings + outputs) * columns
    elif isinstance(recipe, AfterstateRecipe):
        inputs, columns = feature_count(scenario), 4 * scenario.relays
        outputs, step = recipe.products + 1, (inputs + 1) * columns
    else:
        inputs, columns = 3 * scenario.relays, 2
        outputs, step = scenario.actions, 2 * inputs + 3
    # A hidden layer has its activations and zeros to compare them with, and the widest its slopes.
    column = inputs + 2 * sum(recipe.layers) + max(recipe.layers) + 4 * outputs
    steps = recipe.replay_size + recipe.episode_steps + 2 * recipe.batch_size
    return 4 * (step * steps + column * columns * recipe.batch_size)


def check_memory(scenario: Any, recipe: Settings) -> None:
    if isinstance(recipe, DeepRecipe):
        gibibytes = training_bytes(scenario, recipe) / 2**30
        if gibibytes > _MOST_TRAINING_GIB:
            problem = (
                f"in this scenario, training would need {gibibytes:.3g} GiB, and the "
                f"limit is {_MOST_TRAINING_GIB} GiB; lower this, --replay-size or --hidden"
            )
            raise SettingError("batch_size", recipe.batch_size, problem)


def recipes(
    model: Any,
    learners: Iterable[str],
    hyperparameters: Mapping[str, Any],
    of_rules: Collection[str] = (),
) -> dict[str, Settings]:
    """Each learner's recipe. A setting goes to each learner that has it: one must, or a rule."""
    made, kinds = {}, learners_for(model)
    for learner in learners:
        names = kinds[learner].names()
        made[learner] = kinds[learner](
            **{name: value for name, value in hyperparameters.items() if name in names}
        )
    for name, value in hyperparameters.items():
        if name in of_rules:
            continue
        owners = [learner for learner, recipe in kinds.items() if name in recipe.names()]
        if name in model.names() and not owners:
            raise SettingError(name, value, f"belongs in the {model.__name__}")
        if not owners:
            hint = f"; the rules have {', '.join(of_rules)}" if of_rules else ""
            raise InputError(f"there is no setting called {name!r} left to set{hint}")
        if not made.keys() & owners:
            raise SettingError(name, value, f"applies only when training {' or '.join(owners)}")
    return made
