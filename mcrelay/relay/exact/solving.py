"""One policy's exact metrics."""

import dataclasses
import functools
from typing import Any, SupportsFloat

from mcrelay.learn.recipes import AfterstateRecipe, OptimumRecipe
from mcrelay.methods.exact.chain import NEGLIGIBLE, RELATIVE_ERROR
from mcrelay.methods.findings import Findings
from mcrelay.model.metrics import Estimate
from mcrelay.relay.exact.chain import chain_of
from mcrelay.relay.exact.distribution import FillDistribution
from mcrelay.relay.exact.links import link_grades
from mcrelay.relay.exact.moves import Moves, action_moves, look_up, mean_moves, preference_moves
from mcrelay.relay.exact.rule_moves import rule_moves
from mcrelay.relay.exact.space import Space, space_of
from mcrelay.relay.learners.catalogue import RANKING
from mcrelay.relay.learners.choosers import ByPreferences, action_table
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.refusals import interchangeable
from mcrelay.relay.rules.finding import find_rule
from mcrelay.relay.scenario import Scenario


def _moves(scenario: Scenario, space: Space, policy: Runnable) -> Moves:
    if not isinstance(policy, Policy):
        return rule_moves(scenario, space, find_rule(policy))
    conditions = link_grades(scenario)
    if policy.name not in RANKING:
        actions_for = functools.partial(look_up, action_table(policy), space)
        return mean_moves(conditions, lambda grades: action_moves(grades, space, actions_for))
    lists = ByPreferences(policy.with_relays(scenario.relays)).lists_for(space.fills)
    return mean_moves(conditions, lambda grades: preference_moves(grades, space, lists))


def _bounded(value: SupportsFloat, most: float = float("inf")) -> Estimate:
    value = min(float(value), most)
    return Estimate(value, value * (1 - RELATIVE_ERROR), min(value * (1 + RELATIVE_ERROR), most))


def _with_objective(found: Findings, scenario: Scenario, policy: Runnable, held: float) -> Findings:
    """Add what the policy minimises. For the scenario's optimum, bound the least of it too."""
    if not (
        isinstance(policy, Policy) and isinstance(policy.recipe, OptimumRecipe | AfterstateRecipe)
    ):
        return found
    values, price = dict(found.values), policy.recipe.delay_cost
    cost = _bounded(values["waste"].value + price * held, float("inf") if price else 1.0)
    what = f"waste + {price:g} x packets held" if price else "waste"
    if policy.preferences is not None and policy.scenario == scenario:
        cost = dataclasses.replace(cost, low=max(0.0, (cost.low or 0) - policy.gap))
        note = f"the least possible {what} lies between {cost.low:.11g} and {cost.high:.11g}"
        if not price:
            most = min(0.5, values["throughput"].high + policy.gap / 2)
            values |= {
                "waste": cost,
                "throughput": dataclasses.replace(values["throughput"], high=most),
            }
    elif price:
        note = f"{what} is {cost.value:.7g}"
    else:
        return found
    return dataclasses.replace(
        found, values=values | {"objective": cost}, notes=(*found.notes, note)
    )


def solve_exactly(scenario: Scenario, policy: Runnable) -> Findings:
    """The policy's long-run metrics from the empty start."""
    space = space_of(interchangeable(policy, scenario), scenario.buffer)
    moves = _moves(scenario, space, policy)
    chain = chain_of(space, moves.success)
    shares = chain.long_run(start=1.0 * (space.held == 0)).shares
    cop, sop, held = shares @ moves.cop, shares @ moves.sop, float(shares @ space.held)
    throughput = shares @ moves.success[:, scenario.relays :].sum(axis=1)
    has_delay = throughput > NEGLIGIBLE
    notes = [] if has_delay else ["no delay: no packet leaves a buffer"]
    if (classes := chain.class_count) > 1:
        notes.append(
            f"the chain has {classes} closed classes; this is their mean from the empty start"
        )
    values: dict[str, Any] = {
        "cop": _bounded(cop, 1.0),
        "sop": _bounded(sop, 1.0),
        "drop": _bounded(0),
        "waste": _bounded(cop + sop, 1.0),
        "throughput": _bounded(throughput, 0.5),
        "delay": _bounded(held / throughput) if has_delay else None,
        "distribution": FillDistribution(space.fills.copy(), shares, space.groups, scenario.buffer),
    }
    found = Findings(stop="solved", start="empty", values=values, notes=tuple(notes))
    return _with_objective(found, scenario, policy, held)
