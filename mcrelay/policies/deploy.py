"""Putting a policy into the form that the slot loop runs."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.exact.space import equal_relays, index_terms, space_of
from mcrelay.kernels.baselines import balance, max_link, max_ratio
from mcrelay.kernels.links import threshold_snr
from mcrelay.kernels.simd import aligned_zeros
from mcrelay.lanes.afterstates import AFTERSTATES, SCRATCH_ROWS, LaneAfterstates, put_fill
from mcrelay.lanes.block import Block
from mcrelay.lanes.dense import lane_network
from mcrelay.lanes.layout import LANES
from mcrelay.lanes.learned import NETWORK, TABLE, tabulate
from mcrelay.lanes.preferences import PREFERENCES, Preferences, tabulate_preferences
from mcrelay.lanes.scoring import scoring
from mcrelay.lanes.slot import Chooser
from mcrelay.learn.afterstates import action_costs
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.policies.catalogue import RANKING
from mcrelay.policies.features import relay_traits
from mcrelay.policies.policy import Policy
from mcrelay.scenario import Scenario

_RULES = {"max-link": max_link, "max-ratio": max_ratio, "balance": balance}

# A table runs some 15 times as fast as a network, and this many products take about 0.3 s.
_MOST_PRODUCTS_TO_TABULATE = 2e10
_MOST_STATES_TO_TABULATE = 2**22
_STATES_AT_ONCE = 4096
_PRODUCTS_IN_THE_TIME_OF_A_RELAY = 80


class Deployed(NamedTuple):
    chooser: Chooser
    new_data: Callable[[], Any]
    """Makes the `policy` argument for one block."""
    cost: float
    """The work in one slot, in units of one relay's."""
    forgets_start: bool
    """Whether it is known to reach the same long run from any fills."""


def weakness_range(scenario: Scenario) -> float:
    """A packet that needs 2 to this power of thresholds on the second hop is hopeless."""
    headroom = max(scenario.mean_snr("rd")) / threshold_snr(scenario.rate)
    return min(max(math.log2(headroom), 0) + 4, 23)


def lane_afterstates(scenario: Scenario, network: MLP, recipe: AfterstateRecipe) -> LaneAfterstates:
    """For a `dql` network that was, or is being, trained in `scenario`."""
    relays, traits, most = scenario.relays, relay_traits(scenario), weakness_range(scenario)
    features, outputs = network.sizes[0], network.sizes[-1]
    options = aligned_zeros((3, relays, features, LANES), np.float32)
    options[:, :, features - len(traits) :] = traits.T[:, :, None]
    constants: list[Any] = list(np.array([1 + recipe.reluctance, 4 / most, most], np.float32))
    return LaneAfterstates(
        lane_network(network.sizes, network.parameters),
        options,
        aligned_zeros((3, relays, outputs, LANES), np.float32),
        aligned_zeros((outputs - 1, LANES), np.float32),
        aligned_zeros((SCRATCH_ROWS, LANES), np.float32),
        scenario.relaying == "af" and recipe.packet_inputs,
        *constants,
    )


def _ranked_by_network(scenario: Scenario, network: MLP, reluctance: float) -> NDArray[np.uint8]:
    """A `dql` network's list of links for each state of the fills, when no packet is weak."""
    space, traits = space_of(equal_relays(scenario), scenario.buffer), relay_traits(scenario)
    by_fill: NDArray[Any] = np.zeros((network.sizes[0], scenario.buffer + 3), np.float32)
    for fill in range(-1, scenario.buffer + 2):
        put_fill.py_func(by_fill, fill, fill, scenario.buffer)
    costs: NDArray[Any] = np.empty(space.available.shape)
    for first in range(0, len(costs), _STATES_AT_ONCE):
        rows = slice(first, first + _STATES_AT_ONCE)
        options = by_fill[:, space.fills[rows].T + np.array([0, 1, -1])[:, None, None]]
        options[len(options) - len(traits) :] = traits[:, None, :, None]
        changes = action_costs(network.copy(), options, reluctance)[0]
        costs[rows] = changes.reshape(costs.shape[1], -1).T
    return space.ranked(np.where(space.available, costs, np.inf))


def lane_preferences(policy: Policy) -> Preferences:
    lists = policy.preferences
    if lists is None:
        assert policy.network and isinstance(policy.recipe, AfterstateRecipe)
        lists = _ranked_by_network(policy.scenario, policy.network, policy.recipe.reluctance)
    groups, relays = equal_relays(policy.scenario), policy.scenario.relays
    terms = index_terms(groups, policy.scenario.buffer)
    scratch = (np.zeros(size, np.int64) for size in (relays, 2 * relays, relays))
    by_group = np.argsort(groups, kind="stable")
    return Preferences(lists, np.array(groups, np.int64), by_group, terms, *scratch)


def action_table(policy: Policy) -> NDArray[np.uint8]:
    """The policy's action in every state."""
    if policy.table is not None:
        return policy.table
    scenario = policy.scenario
    table = np.empty(scenario.states, np.uint8)
    if policy.network is None or policy.name in RANKING:
        tabulate_preferences(lane_preferences(policy), scenario.buffer, table)
    else:
        network = lane_network(policy.network.sizes, policy.network.parameters)
        blocks = Block(scenario, LANES, 0, 0).blocks
        tabulate(blocks, network, scenario.relays, scenario.buffer, table)
    return table


def deploy(policy: str | Policy, scenario: Scenario, may_be_blind: bool = True) -> Deployed:
    """`policy` is a baseline's name or a trained policy."""
    relays = scenario.relays
    if isinstance(policy, str):
        rule = _RULES[policy]
        chooser = scoring(rule, snr_only=may_be_blind and rule is max_link)
        return Deployed(chooser, lambda: None, relays, True)
    states = policy.scenario.states
    if (network := policy.network) and isinstance(policy.recipe, AfterstateRecipe):
        if (
            states > _MOST_STATES_TO_TABULATE
            or scenario.relaying == policy.scenario.relaying == "af"
        ):
            making = functools.partial(lane_afterstates, policy.scenario, network, policy.recipe)
            cost = relays * (4 + 3 * len(network.parameters) / _PRODUCTS_IN_THE_TIME_OF_A_RELAY)
            return Deployed(AFTERSTATES, making, cost, False)
    elif network:
        products = len(network.parameters)
        if states > min(_MOST_STATES_TO_TABULATE, _MOST_PRODUCTS_TO_TABULATE / products):
            new_data = functools.partial(lane_network, network.sizes, network.parameters)
            cost = relays + products / _PRODUCTS_IN_THE_TIME_OF_A_RELAY
            return Deployed(NETWORK, new_data, cost, False)
    elif policy.preferences is not None and states > _MOST_STATES_TO_TABULATE:
        return Deployed(PREFERENCES, lambda: lane_preferences(policy), 2 * relays**2, False)
    table = action_table(policy)
    return Deployed(TABLE, lambda: table, relays, False)
