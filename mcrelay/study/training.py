"""`mcrelay.train`: one policy, for one scenario or for a grid of them."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.model.model import Model
from mcrelay.progress import Progress, silent
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.learners.training import Training
from mcrelay.relay.support import kind_of
from mcrelay.results.axes import make_axes, points

_MOST_POINTS = 1000


def models_to_train_in(
    kind: type[Model], fields: Mapping[str, Any], vary: Mapping[str, Any] | None
) -> list[Model]:
    if vary is None:
        return [kind(**fields)]
    axes = make_axes(vary, [kind], "the model's own settings, in a training,")
    if (count := math.prod(map(len, axes.values()))) > _MOST_POINTS:
        problem = f"gives {count:,} trainings, and the limit is {_MOST_POINTS:,}"
        raise SettingError("vary", list(axes), problem)
    fixed = {name: value for name, value in fields.items() if name not in axes}
    return [kind(**fixed, **point) for point, _ in points(kind, axes, {}, fixed)]


def run_trainings(trainings: list[Training], progress: Progress) -> Policy:
    if len(trainings) == 1:
        return trainings[0].run(progress)
    members: list[Policy] = []

    def overall(activity: str, done: float, total: int) -> None:
        progress(activity, len(members) + done / total, len(trainings))

    for training in trainings:
        members.append(training.run(overall))  # noqa: PERF401 (`overall` counts them)
    return dataclasses.replace(members[0], members=tuple(members))


def train(
    scenario: Model,
    learner: str,
    *,
    seed: int = 0,
    vary: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **hyperparameters: Any,
) -> Policy:
    """Make `"dql"`, `"tql"`, `"dql-paper"` or `"optimal"`. Other keywords replace defaults.

    With `vary`, as in a sweep, it trains at each point, and the policy acts as the nearest did.
    """
    kind_of(scenario)
    models = models_to_train_in(type(scenario), scenario.as_dict(), vary) if vary else [scenario]
    trainings = [Training(each, learner, seed, hyperparameters) for each in models]
    return run_trainings(trainings, progress)
