"""`mcrelay.play`: one network in ordinary Python, where `print` and a debugger work."""

import dataclasses
import functools
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.methods.deployment import deploy_function
from mcrelay.methods.seeing import chooser_of
from mcrelay.model.model import Model
from mcrelay.model.playing import Player
from mcrelay.model.rule import BATCH, FRAME, LINK, Rule
from mcrelay.model.slot import Chooser
from mcrelay.relay.learners.catalogue import LEARNERS
from mcrelay.relay.learners.choosers import chooser_for
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.rules.choosers import Scoring, WholeNetwork
from mcrelay.relay.rules.finding import find_rule
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.support import kind_of
from mcrelay.settings import SEEDS, Whole, checked
from mcrelay.study.names import check_model
from mcrelay.study.policies import PolicyLike, load_policies

_NOT_PLAYABLE = "plain Python takes a rule or a trained policy, not frames or an outside agent"


def chooser_in_python(model: Model, given: Any, /, **parameters: Any) -> Chooser:
    if given is None and model.actions:
        raise SettingError("policy", None, "must be given, as this model has actions")
    named = {"": None} if given is None else load_policies([given], type(model))
    ((label, policy),) = named.items()
    if isinstance(policy, Rule):
        policy = policy.given(parameters)
    for name in parameters.keys() - getattr(policy, "free_parameters", {}).keys():
        raise SettingError(name, parameters[name], "is not a parameter of the policy")
    if given is None:
        return Chooser()
    if policy is None and label in LEARNERS:
        raise SettingError("policy", label, "must be trained first; see mcrelay.train")
    if isinstance(policy, Rule) and callable(given):  # not its copy, whose globals are frozen
        function = given.func if isinstance(given, functools.partial) else given
        policy = dataclasses.replace(policy, function=function)
    if isinstance(policy, Rule) and policy.form == BATCH:
        raise SettingError("policy", label, _NOT_PLAYABLE)
    if isinstance(policy, Policy):
        policy = policy.at(model)
        policy.check_fits(model, label)
        return chooser_of(policy.learned) if policy.learned else chooser_for(policy, model)  # type: ignore[arg-type]
    if not isinstance(model, Scenario):
        return deploy_function(policy, model).chooser
    rule = policy or find_rule(label)
    if rule.form == FRAME:
        raise SettingError("policy", label, _NOT_PLAYABLE)
    return Scoring(rule) if rule.form == LINK else WholeNetwork(rule)


def play(
    model: Model,
    policy: PolicyLike | None = None,
    slots: int = 1,
    *,
    seed: int = 0,
    replica: int = 0,
    **parameters: Any,
) -> Player:
    """Play so many slots, on the draws of that replica of a run with `warmup=0`.

    The player has the `network` with its state, the `totals` so far, and `step()` to go on.
    """
    kind_of(model)
    check_model(type(model))
    seed, replica = checked("seed", seed, SEEDS), checked("replica", replica, Whole(0, 2**17))
    player = Player(model, chooser_in_python(model, policy, **parameters), seed, replica)
    for _ in range(checked("slots", slots, Whole(0, 10**9))):
        player.step()
    return player
