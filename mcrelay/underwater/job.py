"""The work on one routing policy: making it, and scoring it."""

import contextlib
from typing import Any

import numpy as np

from mcrelay.progress import Progress
from mcrelay.underwater.baselines import baseline
from mcrelay.underwater.builtin import BuiltIn, seeded_stream
from mcrelay.underwater.experience import Experience
from mcrelay.underwater.hops import Engine
from mcrelay.underwater.learners import learn
from mcrelay.underwater.ns3 import start_ns3
from mcrelay.underwater.policy import RoutingPolicy, next_hops
from mcrelay.underwater.scoring import estimate, play_batches
from mcrelay.underwater.setup import Setup

_SCORING, _TRAINING = range(2)
_TOO_SHORT = "it has not learned the way yet; raise --episodes"
_NO_PROGRESS = "the acked reward pays nothing for progress, so more episodes will not help"


def _engine(study: Setup, purpose: int) -> contextlib.AbstractContextManager[Engine]:
    """A new one for each use, so that no result depends on the other policies."""
    stream = seeded_stream(study.seed, purpose)
    if study.aim.engine == "ns3":
        return start_ns3(study.field, study.layout, study.links, stream, study.aim.timeout)
    return contextlib.nullcontext(BuiltIn(study.links, stream))


def make_policy(study: Setup, name: str, progress: Progress) -> RoutingPolicy:
    links = study.links
    if not (recipe := study.recipes.get(name)):
        return baseline(name, study.layout, links, study.aim.patience)
    rng = np.random.default_rng([study.seed, _TRAINING])
    with _engine(study, _TRAINING) as engine:
        experience = Experience(engine, study.field, study.layout, links, study.aim, recipe, rng)
        chosen, curve = learn(experience, study.layout, links, recipe, rng, progress)
    facts = recipe.as_dict() | study.aim.as_dict() | {"seed": study.seed}
    return RoutingPolicy(name, next_hops(links, chosen), study.layout.positions, facts, curve)


def _cautions(study: Setup, routes: RoutingPolicy, totals: dict[str, float]) -> list[str]:
    sources = study.layout.sources
    paths = [routes.path(source, study.layout.sink) for source in sources]
    loops = sum(path[-1] in path[:-1] for path in paths)
    stuck = sum(path[-1] != study.layout.sink for path in paths) - loops
    long = sum(len(p) - 1 > study.field.hop_limit and p[-1] == study.layout.sink for p in paths)
    fates = {"ends at a dead end": stuck, "runs in a loop": loops, "is over the hop limit": long}
    unless = ", unless a frame is lost" if len(routes.next_hops) > 1 else ""  # it may then turn
    notes = [
        f"the route of {count} of the {len(sources)} sources {fate}{unless}"
        for fate, count in fates.items()
        if count
    ]
    if (loops or stuck) and routes.recipe:
        notes.append(_NO_PROGRESS if routes.recipe.get("reward") == "acked" else _TOO_SHORT)
    if long and routes.name == "optimal":
        notes.append("it ignores the hop limit, so here it is no bound")
    gap = study.field.interval / len(sources)
    if study.aim.engine == "builtin" and totals["delay"] > gap * totals["delivered"]:
        notes.append("packets overlap in time, and only --engine ns3 lets them collide")
    if not totals["delivered"]:
        notes.append("no delay, hops or energy: no packet was delivered")
    return notes


def score(study: Setup, routes: RoutingPolicy, progress: Progress) -> dict[str, Any]:
    """The fields of its result."""
    chosen, sending = (
        routes.chosen_links(study.layout, study.links),
        (study.layout.sources, study.rounds),
    )
    with _engine(study, _SCORING) as engine:
        totals = play_batches(
            engine, chosen, study.field, study.links, *sending, study.aim.patience, progress
        )
    notes = _cautions(study, routes, {name: each.sum() for name, each in totals.items()})
    return {"counts": totals, "notes": tuple(notes), "metrics": estimate(totals)}
