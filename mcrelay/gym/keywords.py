"""From an environment's keywords to its model, what the agent sees, and what it pays for."""

import dataclasses
from typing import Any, NamedTuple

from mcrelay.errors import InputError, ModelError, SettingError
from mcrelay.methods.sight import Sight
from mcrelay.model.model import Model
from mcrelay.relay.parameters import preset_fields
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.sight import RelaySight
from mcrelay.relay.support import GYMNASIUM, unsupported
from mcrelay.settings import Choice, Switch, checked
from mcrelay.study.names import check_model


class Game(NamedTuple):
    model: Model
    sight: Sight
    costs: tuple[str, ...]
    """The counts whose sum is the cost. With none, the reward is the paper's."""


def _changed(model: Any, fields: dict[str, Any]) -> Any:
    for name in fields.keys() - model.names():
        raise SettingError(name, fields[name], f"is no setting of {type(model).__name__}")
    return dataclasses.replace(model, **fields)


def _costs(model: Model) -> tuple[str, ...]:
    if not model.cost:
        raise ModelError(f"{type(model).__name__} needs a `cost`, from which rewards follow")
    is_waste = isinstance(model, Scenario) and model.cost == "waste"
    return ("cop", "sop", "drop") if is_waste else (model.cost,)


def _relay_game(scenario: Scenario, keywords: dict[str, Any]) -> Game:
    snrs, packets = (checked(n, keywords.pop(n, False), Switch()) for n in ("snrs", "packets"))
    reward = checked("reward", keywords.pop("reward", "paper"), Choice(("paper", "cost")))
    scenario = _changed(scenario, keywords)
    costs = _costs(scenario) if reward == "cost" else ()
    return Game(scenario, RelaySight(scenario, snrs, packets), costs)


def read_keywords(model: Model | None, keywords: dict[str, Any]) -> Game:
    keywords = dict(keywords)
    if keywords.pop("render_mode", None) is not None:
        # On a TypeError, Stable-Baselines3 tries again without it.
        raise TypeError("this environment draws nothing, so it takes no render_mode")
    if (preset := keywords.pop("preset", None)) is not None:
        if model is not None:
            raise SettingError("preset", preset, "cannot go with a scenario")
        keywords = preset_fields(preset) | keywords
    if "model" in keywords:
        raise SettingError("model", keywords["model"], "give any model as `scenario`")
    model = Scenario() if model is None else model
    if problem := unsupported(GYMNASIUM, model):
        raise InputError(problem)
    check_model(type(model))
    if isinstance(model, Scenario):
        return _relay_game(model, keywords)
    own: Model = _changed(model, keywords)
    if not own.actions:
        raise ModelError(f"{type(own).__name__} has no `actions`, so an agent has nothing to do")
    return Game(own, Sight(own), _costs(own))
