"""The names that a user's settings and metrics may have, and the metrics that a result will."""

import dataclasses
import inspect

from mcrelay.errors import ModelError
from mcrelay.methods.deployment import RANDOM
from mcrelay.methods.options import Options
from mcrelay.model.model import Model, check_cost
from mcrelay.model.part import Derived
from mcrelay.model.storing import is_stand_in
from mcrelay.relay.learners.catalogue import LEARNERS
from mcrelay.relay.metrics import usual_metrics
from mcrelay.relay.scenario import Scenario
from mcrelay.results.record import OBJECTIVE, PARTS
from mcrelay.results.studies import Result
from mcrelay.results.tidy import OUR_COLUMNS

_FLAGS = (
    *("model", "policy", "param", "vary", "config", "command", "help", "learner"),
    *("out", "overwrite", "json", "resume", "threads", "scheduler"),
)
_OF_A_RESULT = {
    *dir(Result),
    *[field.name for field in dataclasses.fields(Result)],
    *OUR_COLUMNS,
    *("model", OBJECTIVE),
}


def check_model(model: type[Model]) -> None:
    if is_stand_in(model):
        raise ModelError(
            f"this {model.__name__} was loaded from results, which keep its settings but no code; "
            f"import the class, and make {model.__name__}(**scenario.as_dict())"
        )
    actions = inspect.getattr_static(model, "actions")
    if not isinstance(actions, int | Derived):
        raise ModelError(f"{model.__name__}.actions must be a whole number, or a @property for one")
    for name in {*model.names()} & {*Options.names(), *_FLAGS}:
        raise ModelError(f"{model.__name__}.{name} has the name of an option of a run; rename it")


def metric_names(result: Result, options: Options) -> list[str]:
    """Compiles the model and the policy where they are the user's, and so refuses bad ones."""
    model, policy = result.scenario, result.runnable
    usual = usual_metrics(options.details) if isinstance(model, Scenario) else []
    if type(model) is Scenario and not result.rule and not options.replicas:
        return usual
    from mcrelay.methods.plan import metrics_of_deployment  # imports the compiler
    from mcrelay.study.methods import deploy

    is_untrained = policy in LEARNERS
    stand_in = "max-link" if isinstance(model, Scenario) else RANDOM
    names = metrics_of_deployment(deploy(stand_in if is_untrained else policy, model), options)
    if not names:
        raise ModelError(f"{type(model).__name__} has no metric; call self.count or self.record")
    check_cost(model, names)
    for name in names:
        stem, _, end = name.rpartition("_")
        if name in _OF_A_RESULT or (stem in names and end in PARTS):
            raise ModelError(f"the metric {name} has the name of a part of a result; rename it")
    return list(dict.fromkeys([*usual, *names]))
