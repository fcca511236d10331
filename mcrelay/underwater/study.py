"""The function that runs a routing study from Python."""

import contextlib
import os
import sys
from typing import Any

from mcrelay.progress import Progress, silent
from mcrelay.storage.commands import recorded_command
from mcrelay.storage.output import OutputFile
from mcrelay.underwater.field import Field
from mcrelay.underwater.request import request
from mcrelay.underwater.results import RouteResults


def route(
    field: Field | None = None,
    policies: Any = None,
    *,
    positions: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> RouteResults:
    """Score routing policies, by default all five. Learners are trained first.

    A policy is a name, a `RoutingPolicy`, an earlier study's file, or one learner in it, as in
    `a.h5:tql`. `positions` is a CSV file, an earlier study's file, a `Layout`, or rows of x, y and
    depth with the sink first. `settings` are `engine`, `reward`, `patience`, `explore`, `timeout`
    and any hyperparameters.

    >>> route(Field(fading=False), "optimal")[0].delivery.value
    1.0
    """
    asked = request(Field() if field is None else field, policies, positions, seed, settings)
    from mcrelay.underwater.job import carry_out  # imports Numba

    asked.results.command = recorded_command(sys.orig_argv)
    with contextlib.nullcontext() if out is None else OutputFile(out, overwrite) as output:
        carry_out(asked, output, progress)
    return asked.results
