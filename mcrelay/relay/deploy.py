"""Putting a policy of the relay network into the form that the lanes play."""

import dataclasses
import functools
from typing import Any

from mcrelay.errors import RuleError
from mcrelay.methods.agents import OutsideAgent
from mcrelay.methods.deployment import Deployment
from mcrelay.methods.replicas import program_of
from mcrelay.model.rule import BATCH, FRAME, LINK, Rule
from mcrelay.model.slot import Chooser
from mcrelay.relay import max_link_shortcut
from mcrelay.relay.buffers import fill_buffers
from mcrelay.relay.details import Details
from mcrelay.relay.learners.catalogue import impossible_events
from mcrelay.relay.learners.choosers import chooser_for
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.rules.choosers import ByRule, Scoring, WholeNetwork
from mcrelay.relay.rules.finding import find_rule, is_built_in, is_copy
from mcrelay.relay.rules.frames import Frames, start_fills
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.sight import RelaySight
from mcrelay.relay.tracing import RelayTracer

_USUAL_PATIENCE = 2**17


def rule_chooser(rule: Rule, scenario: Scenario) -> ByRule:
    """What our own compiler refuses, or has no source for, goes to Numba."""
    kind = Scoring if rule.form == LINK else WholeNetwork
    try:
        if not is_built_in(rule):
            program_of(Deployment(model=scenario, chooser=kind(rule)))
    except RuleError as refusal:
        from mcrelay.relay.rules.foreign import compiled_by_numba  # imports Numba

        return kind(rule, compiled_by_numba(rule, scenario, refusal))
    return kind(rule)


def _for_rule(rule: Rule, scenario: Scenario, may_cut_short: bool) -> dict[str, Any]:
    if rule.form == BATCH:
        sight = RelaySight(scenario, "snrs" in rule.reads, "packets" in rule.reads)
        return {"model": scenario, "chooser": OutsideAgent(rule, sight)}
    if rule.form == FRAME:
        if scenario.relaying == "af":
            # A packet that leaves within its frame meets that frame's first hop, and cannot stall.
            scenario = dataclasses.replace(scenario, relaying="af-memoryless")
        fills = start_fills(rule.name, scenario.relays, scenario.buffer)
        return {
            "model": scenario,
            "chooser": Frames(rule.name, rule.usable_only),
            "start": functools.partial(fill_buffers, scenario, fills[:, None]),
            "start_name": "half-full" if fills.any() else "empty",
            "other_starts": (),
        }
    is_max_link = is_copy(rule, "max-link")
    chooser: Chooser
    if is_max_link and may_cut_short and not rule.usable_only and max_link_shortcut.suits(scenario):
        scenario = max_link_shortcut.MaxLinkShortcut.unchecked(**scenario.as_dict())
        chooser = max_link_shortcut.AlreadyChosen()
    else:
        chooser = rule_chooser(rule, scenario)
    # Any other policy can be stuck for good in states that it never meets from the empty start.
    forgets_start = (is_max_link or is_built_in(rule)) and type(scenario).start is Scenario.start
    spread = functools.partial(fill_buffers, scenario, None)
    return {"model": scenario, "chooser": chooser, "shortcut": spread if forgets_start else None}


def deploy(policy: Runnable, scenario: Scenario, may_cut_short: bool = True) -> Deployment:
    """`policy` is a rule, a scheme's name or a trained policy."""
    if isinstance(policy, Policy):
        own: dict[str, Any] = {"model": scenario, "chooser": chooser_for(policy, scenario)}
    else:
        own = _for_rule(find_rule(policy), scenario, may_cut_short)
    model, buffer = own["model"], scenario.buffer
    # A buffer is a random walk, which crosses its range in about L² of its own moves.
    crossing = 4 * scenario.relays * (buffer + 1) ** 2
    usual: dict[str, Any] = {
        "tracer": RelayTracer,
        "follower": Details(scenario.relays, follows_packets="start" not in own),
        "impossible": frozenset(impossible_events(policy, scenario)),
    }
    if scenario.keeps_only_buffers:
        fillings = (functools.partial(fill_buffers, model, fills) for fills in (0, None, buffer))
        usual["other_starts"] = tuple(fillings)
        usual["patience"] = max(_USUAL_PATIENCE, crossing, 1024 * scenario.longest_cycle)
    if model.can_jam:  # it never settles, but its buffers should still start well mixed
        usual["for_pilot"] = dataclasses.replace(model, stall_limit=Scenario.stall_limit)
    return Deployment(**usual | own)
