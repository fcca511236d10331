"""Each method, as it applies to one result: in the paper's network, or in a user's model."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from mcrelay.methods.agents import OutsideAgent
from mcrelay.methods.deployment import Deployment, deploy_function
from mcrelay.methods.findings import Findings
from mcrelay.methods.options import Options, Workers
from mcrelay.methods.seeing import chooser_of
from mcrelay.methods.sight import Sight
from mcrelay.methods.simulation import Simulation, TraceSink
from mcrelay.model.model import Model
from mcrelay.model.rule import BATCH, LINK, Rule
from mcrelay.progress import Progress
from mcrelay.relay import deploy as relay
from mcrelay.relay.exact.space import state_count
from mcrelay.relay.learners.catalogue import LEARNERS, RANKING
from mcrelay.relay.learners.policy import Policy, Runnable
from mcrelay.relay.refusals import as_rule, can_run, interchangeable
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result
from mcrelay.study.seeds import is_solved_for

_TABULATED_A_STATE = 200
"""So many of a policy's actions are looked up in the time that one state of a chain takes."""


class Running(Protocol):
    """A method at work. `report` may be called whenever it reports progress."""

    @property
    def has_checkpoint(self) -> bool: ...

    def run(self, progress: Progress, sink: TraceSink | None = None) -> None: ...

    def report(self) -> Findings: ...


def deploy(policy: Runnable, model: Model, may_cut_short: bool = True) -> Deployment:
    if isinstance(model, Scenario):
        return relay.deploy(policy, model, may_cut_short)
    if isinstance(policy, Policy) and policy.learned:
        return Deployment(model=model, chooser=chooser_of(policy.learned), start_name="declared")
    if isinstance(policy, Rule) and policy.form == BATCH:
        agent = OutsideAgent(policy, Sight(model))
        return Deployment(model=model, chooser=agent, start_name="declared")
    return deploy_function(policy, model)


def begin_simulation(
    result: Result,
    options: Options,
    checkpoint: Mapping[str, NDArray[Any]],
    workers: Workers,
    progress: Progress,
) -> Running:
    """A plain one, or one of rare events."""
    model, policy, rest = result.scenario, result.runnable, (options, checkpoint, workers, progress)
    if not options.rare:
        return Simulation(functools.partial(deploy, policy, model, not options.paired), *rest)
    if isinstance(model, Scenario):
        from mcrelay.relay.rare.simulation import RareSimulation  # imports Numba

        return RareSimulation(model, policy, *rest)
    from mcrelay.methods.rare.simulation import StressedDraws  # imports Numba

    return StressedDraws(deploy(policy, model), *rest)


def solved(result: Result, progress: Progress) -> Findings:
    """The solvers import SciPy's sparse matrices, so each is imported only when it is needed."""
    model, policy = result.scenario, result.runnable
    progress("solving", 0, 1)
    if isinstance(model, Scenario):
        from mcrelay.relay.exact.solving import solve_exactly

        return dataclasses.replace(solve_exactly(model, policy), method="exact")
    from mcrelay.methods.exact.solving import solve_optimum, solve_policy

    names = list(result.metrics)
    if is_solved_for(policy, model):
        found = solve_optimum(model, names, progress)
    else:
        found = solve_policy(model, deploy(policy, model).chooser, names, progress)
    return dataclasses.replace(found, method="exact")


def has_small_chain(result: Result) -> bool:
    """For a user's model, only a search can tell. An untrained policy may take any action."""
    model, policy = result.scenario, result.runnable
    if isinstance(model, Scenario) or is_solved_for(policy, model):  # the latter has no other way
        return True
    from mcrelay.methods.exact.exploring import can_explore

    return can_explore(model, None if policy in LEARNERS else deploy(policy, model).chooser)


def cost_of_solving(result: Result) -> float | None:
    """In states of the chain: infinite if there is none, and None if only a search could tell."""
    model, policy = result.scenario, result.runnable
    if not can_run(policy, model, Options(exact=True)):
        return math.inf
    if not isinstance(model, Scenario):
        return None
    rule = as_rule(policy)
    is_tabulated = rule.form != LINK if rule else getattr(policy, "name", policy) not in RANKING
    lookups = model.state_count if is_tabulated else 0
    return state_count(interchangeable(policy, model), model.buffer) + lookups / _TABULATED_A_STATE
