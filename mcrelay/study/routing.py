"""Routing under water, as a study: its request, its tasks, and the function that runs it."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import h5py

from mcrelay.errors import DivergenceError, SettingError
from mcrelay.methods.options import Workers
from mcrelay.progress import Progress, silent
from mcrelay.results.loading import load_any
from mcrelay.results.routes import RouteResult, RouteResults
from mcrelay.settings import plain_name
from mcrelay.storage.folders import short_name
from mcrelay.storage.formats import ROUTES
from mcrelay.study.runner import Begin, start
from mcrelay.underwater.baselines import BASELINES
from mcrelay.underwater.field import Field
from mcrelay.underwater.policy import RoutingPolicy
from mcrelay.underwater.recipes import LEARNERS
from mcrelay.underwater.setup import Setup, set_up

BUILT_IN = (*LEARNERS, *BASELINES)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def _resolve(policy: Any) -> list[tuple[str, RoutingPolicy | None]]:
    if isinstance(policy, RoutingPolicy):
        return [(policy.name, policy)]
    if plain_name(text := str(policy)) in BUILT_IN:
        return [(plain_name(text), None)]
    path, _, wanted = (text, "", "") if _exists(text) else text.rpartition(":")
    if not _exists(path):
        problem = f"must be one of {', '.join(BUILT_IN)}, or the file of an earlier `route`"
        raise SettingError("policy", policy, problem)
    held = [result.routes for result in load_any(path, ROUTES)]
    if not (learned := [routes for routes in held if routes and routes.recipe]):
        raise SettingError("policy", policy, "holds no learned policy")
    if not (chosen := [each for each in learned if plain_name(wanted) in ("", each.name)]):
        names = ", ".join(dict.fromkeys(each.name for each in learned))
        raise SettingError("policy", policy, f"must name one of the file's learners: {names}")
    return [(f"{short_name(path)}:{each.name}", each) for each in chosen]


def _named(policies: Any) -> dict[str, RoutingPolicy | None]:
    named: dict[str, RoutingPolicy | None] = {}
    is_several = isinstance(policies, Iterable) and not isinstance(policies, str)
    for policy in policies if is_several else [policies]:
        for label, routes in _resolve(policy):
            is_taken = label in named and (routes or named[label])
            named[f"{label} ({len(named) + 1})" if is_taken else label] = routes
    if not named:
        raise SettingError("policy", [], "must name at least one policy")
    return named


class _RouteTask:
    is_simulating = False  # it has no checkpoint within a policy's scoring

    def __init__(
        self,
        setup: Setup,
        study: RouteResults,
        index: int,
        progress: Progress,
        on_milestone: Callable[[], None],
    ) -> None:
        self._setup, self._result = setup, study[index]
        self._progress, self._on_milestone = progress, on_milestone

    def latest(self) -> RouteResult:
        return self._result

    def run(self) -> RouteResult:
        from mcrelay.underwater.job import make_policy, score  # imports Numba

        result, setup = self._result, self._setup
        try:
            routes = result.routes or make_policy(setup, result.runnable, self._progress)
        except DivergenceError as error:
            return dataclasses.replace(result, notes=(str(error),))
        self._result = dataclasses.replace(result, routes=routes)
        self._on_milestone()
        return dataclasses.replace(self._result, **score(setup, routes, self._progress))


def request(
    field: Field, policies: Any, positions: Any, seed: int, settings: Mapping[str, Any]
) -> tuple[RouteResults, Begin]:
    """A study that has not begun, and how the runner begins each of its tasks."""
    if not isinstance(field, Field):
        raise SettingError("field", field, "must be a Field, and comes before the policies")
    if isinstance(positions, str | os.PathLike) and h5py.is_hdf5(os.path.expanduser(positions)):
        positions = load_any(positions, ROUTES).layout
    named = _named(BUILT_IN if policies is None else policies)
    learners = {label.split()[0] for label in named if not named[label]} & LEARNERS.keys()
    setup, results = set_up(field, learners, positions, seed, settings), []
    for label, routes in named.items():
        if routes:
            dataclasses.replace(routes, name=label).chosen_links(setup.layout, setup.links)
        facts: Any = {"scenario": setup.field, "seed": setup.seed, "routes": routes}
        results.append(RouteResult(policy=label, metrics=dict.fromkeys(Field.metrics), **facts))
    study = RouteResults(
        results=results,
        field=setup.field,
        aim=setup.aim,
        seed=setup.seed,
        layout=setup.layout,
        is_placed=positions is None,
        notes=() if positions is None else setup.strays(),
    )
    return study, functools.partial(_RouteTask, setup, study)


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
    study, begin = request(Field() if field is None else field, policies, positions, seed, settings)
    start(study, out, overwrite, Workers(1), progress, begin)
    return study
