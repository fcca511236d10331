"""A `dql` network in the forms that the slot loop and the exact chain take."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.exact.space import equal_relays, space_of
from mcrelay.kernels.links import threshold_snr
from mcrelay.kernels.simd import aligned_zeros
from mcrelay.lanes.afterstates import SCRATCH_ROWS, LaneAfterstates, put_fill
from mcrelay.lanes.dense import lane_network
from mcrelay.lanes.layout import LANES
from mcrelay.learn.afterstates import action_costs
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.policies.features import relay_traits
from mcrelay.scenario import Scenario

_STATES_AT_ONCE = 4096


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


def ranked_by_network(scenario: Scenario, network: MLP, reluctance: float) -> NDArray[np.uint8]:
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
