"""Checking a routing study, before any work starts."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import h5py

from mcrelay.errors import InputError, SettingError
from mcrelay.learn.recipes import Recipe
from mcrelay.settings import SEEDS, checked, plain_name
from mcrelay.storage.folders import short_name
from mcrelay.storage.formats import ROUTES, read
from mcrelay.underwater.baselines import BASELINES
from mcrelay.underwater.field import Field
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Links, cut_off, lay_out
from mcrelay.underwater.ns3_build import check_installed
from mcrelay.underwater.policy import RoutingPolicy
from mcrelay.underwater.recipes import IN_NS3, LEARNERS, Aim
from mcrelay.underwater.results import RouteResult, RouteResults, get_routes

BUILT_IN = (*LEARNERS, *BASELINES)

_SECONDS = {"builtin": 1.5e6, "ns3": 3e4}
_MOST_PACKETS = {"builtin": 10**11, "ns3": 10**7}
_MOST_VALUES = 10**6
_MOST_NAMED = 10


class Request(NamedTuple):
    results: RouteResults
    links: Links
    recipes: dict[str, Recipe]
    rounds: int
    """How many packets each source sends."""


def _stored(path: Any) -> RouteResults:
    with read(path, ROUTES) as file:
        return get_routes(file, path)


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
    if not (
        learned := [each.routes for each in _stored(path) if each.routes and each.routes.recipe]
    ):
        raise SettingError("policy", policy, "holds no learned policy")
    if not (chosen := [each for each in learned if plain_name(wanted) in ("", each.name)]):
        names = ", ".join(dict.fromkeys(each.name for each in learned))
        raise SettingError("policy", policy, f"must name one of the file's learners: {names}")
    return [(f"{short_name(path)}:{each.name}", each) for each in chosen]


def _recipes(learners: Iterable[str], aim: Aim, given: Mapping[str, Any]) -> dict[str, Recipe]:
    made = {}
    for name in learners:
        own = {key: given[key] for key in given.keys() & LEARNERS[name].names()}
        made[name] = LEARNERS[name](**(IN_NS3[name] if aim.engine == "ns3" else {}) | own)
    learning = {name: getattr(aim, name) for name in ("reward", "explore")}
    changed = {name: value for name, value in learning.items() if value != getattr(Aim, name)}
    for name, value in (changed | dict(given)).items():
        owners = [each for each in LEARNERS if name in (*learning, *LEARNERS[each].names())]
        if not owners:
            raise InputError(
                f"there is no setting called {name!r}"
                + "; it belongs in the Field" * (name in Field.names())
            )
        if not made.keys() & owners:
            raise SettingError(name, value, f"applies only when training {' or '.join(owners)}")
    if "discount" in given and aim.reward != "acked":
        problem = "applies only to --reward acked; --patience discounts by time"
        raise SettingError("discount", given["discount"], problem)
    return made


def _note_strays(layout: Layout, links: Links) -> tuple[str, ...]:
    """A given node with no way to the sink may well be a slip in the user's file."""
    strays = cut_off(links)
    notes = [f"{layout.name(node)} cannot reach the sink" for node in strays[:_MOST_NAMED]]
    more = len(strays) - len(notes)
    return *notes, *[f"nor can {more} more"] * bool(more)


def request(
    field: Field, policies: Any, positions: Any, seed: int, settings: Mapping[str, Any]
) -> Request:
    """`settings` are those of `Aim`, and hyperparameters."""
    if not isinstance(field, Field):
        raise SettingError("field", field, "must be a Field, and comes before the policies")
    aim = Aim(**{name: settings[name] for name in settings.keys() & Aim.names()})
    if "timeout" in settings and aim.engine != "ns3":
        raise SettingError("timeout", aim.timeout, "applies only to --engine ns3")
    seed = checked("seed", seed, SEEDS)
    if isinstance(positions, str | os.PathLike) and h5py.is_hdf5(os.path.expanduser(positions)):
        positions = _stored(positions).layout
    layout, links = lay_out(field, positions, seed)
    duration = field.duration or _SECONDS[aim.engine]
    rounds = max(1, round(duration / field.interval))
    if (packets := rounds * len(layout.sources)) > _MOST_PACKETS[aim.engine]:
        problem = f"gives {packets:.3g} packets, and the limit is {_MOST_PACKETS[aim.engine]:.0e}"
        raise SettingError("duration", duration, problem)

    named: dict[str, RoutingPolicy | None] = {}
    is_several = isinstance(policies, Iterable) and not isinstance(policies, str)
    for policy in BUILT_IN if policies is None else policies if is_several else [policies]:
        for label, routes in _resolve(policy):
            if routes:
                dataclasses.replace(routes, name=label).chosen_links(layout, links)
            is_taken = label in named and (routes or named[label])
            named[f"{label} ({len(named) + 1})" if is_taken else label] = routes
    if not named:
        raise SettingError("policy", [], "must name at least one policy")
    to_train = {label.split()[0] for label in named if not named[label]} & LEARNERS.keys()
    recipes = _recipes(to_train, aim, {n: settings[n] for n in settings.keys() - Aim.names()})
    values = len(links.senders) * (links.tries + 1 if aim.reward == "acked" else 1)
    if recipes and values > _MOST_VALUES:
        raise InputError(
            f"a learner would need {values:,} Q-values, and the limit is {_MOST_VALUES:,}; lower "
            "--power-db, or use fewer nodes"
        )
    if aim.engine == "ns3":
        check_installed()
    results = [RouteResult(policy=label, routes=routes) for label, routes in named.items()]
    field = dataclasses.replace(field, duration=duration)
    notes = () if positions is None else _note_strays(layout, links)
    study = RouteResults(field, aim, seed, layout, positions is None, results, notes=notes)
    return Request(study, links, recipes, rounds)
