"""All that the policies of a routing study share, checked before any work starts."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mcrelay.errors import InputError, SettingError
from mcrelay.learn.recipes import Recipe
from mcrelay.settings import SEEDS, checked
from mcrelay.underwater.field import Field
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Links, cut_off, lay_out
from mcrelay.underwater.ns3_build import check_installed
from mcrelay.underwater.recipes import IN_NS3, LEARNERS, Aim

_SECONDS = {"builtin": 1.5e6, "ns3": 3e4}
_MOST_PACKETS = {"builtin": 10**11, "ns3": 10**7}
_MOST_VALUES = 10**6
_MOST_NAMED = 10


class Setup(NamedTuple):
    field: Field
    aim: Aim
    seed: int
    layout: Layout
    links: Links
    recipes: dict[str, Recipe]
    rounds: int
    """How many packets each source sends."""

    def strays(self) -> tuple[str, ...]:
        """Notes on the nodes with no way to the sink, which may well be slips in a user's file."""
        strays = cut_off(self.links)
        notes = [f"{self.layout.name(node)} cannot reach the sink" for node in strays[:_MOST_NAMED]]
        more = len(strays) - len(notes)
        return (*notes, f"nor can {more} more") if more else tuple(notes)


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
            hint = "; it belongs in the Field" if name in Field.names() else ""
            raise InputError(f"there is no setting called {name!r}{hint}")
        if not made.keys() & owners:
            raise SettingError(name, value, f"applies only when training {' or '.join(owners)}")
    if "discount" in given and aim.reward != "acked":
        problem = "applies only to --reward acked; --patience discounts by time"
        raise SettingError("discount", given["discount"], problem)
    return made


def set_up(
    field: Field, learners: Iterable[str], positions: Any, seed: int, settings: Mapping[str, Any]
) -> Setup:
    """`settings` are those of `Aim`, and hyperparameters."""
    aim = Aim(**{name: settings[name] for name in settings.keys() & Aim.names()})
    if "timeout" in settings and aim.engine != "ns3":
        raise SettingError("timeout", aim.timeout, "applies only to --engine ns3")
    seed = checked("seed", seed, SEEDS)
    layout, links = lay_out(field, positions, seed)
    duration = field.duration or _SECONDS[aim.engine]
    rounds = max(1, round(duration / field.interval))
    if (packets := rounds * len(layout.sources)) > _MOST_PACKETS[aim.engine]:
        problem = f"gives {packets:.3g} packets, and the limit is {_MOST_PACKETS[aim.engine]:.0e}"
        raise SettingError("duration", duration, problem)
    recipes = _recipes(learners, aim, {n: settings[n] for n in settings.keys() - Aim.names()})
    values = len(links.senders) * (links.tries + 1 if aim.reward == "acked" else 1)
    if recipes and values > _MOST_VALUES:
        raise InputError(
            f"a learner would need {values:,} Q-values, and the limit is {_MOST_VALUES:,}; lower "
            "--power-db, or use fewer nodes"
        )
    if aim.engine == "ns3":
        check_installed()
    field = dataclasses.replace(field, duration=duration)
    return Setup(field, aim, seed, layout, links, recipes, rounds)
