"""What a result is made of: a part for each training seed, and the training that each needs."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from mcrelay.methods.options import Options
from mcrelay.relay.learners.catalogue import LEARNERS, RANDOMISED
from mcrelay.relay.learners.training import Training
from mcrelay.result import Result


def split(result: Result, options: Options) -> tuple[list[Result], list[Options]]:
    """The parts, as far as they have come, and the options of each."""
    if options.train_seeds == 1 or result.runner not in RANDOMISED:
        return [result], [options]
    each = [options.for_training(index) for index in range(options.train_seeds)]
    return list(result.trainings or [dataclasses.replace(result, seed=o.seed) for o in each]), each


def training_for(part: Result, hyperparameters: Mapping[str, Any]) -> Training | None:
    """None if it has its policy, or needs none."""
    if part.complete or not isinstance(name := part.runner, str) or name not in LEARNERS:
        return None
    own = {key: hyperparameters[key] for key in LEARNERS[name].names() if key in hyperparameters}
    return Training(part.scenario, name, part.seed, own)
