"""A trained policy in the lanes: as a table of actions where one is small enough."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.kernels.links import INSECURE, UNRELIABLE, USABLE
from mcrelay.learn.dense import Dense
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.model.fields import drawn
from mcrelay.model.part import new_pass
from mcrelay.model.slot import Chooser
from mcrelay.relay import tabulating
from mcrelay.relay.exact.space import equal_relays, index_terms
from mcrelay.relay.learners.afterstates import ByAfterstates, ranked_by_network
from mcrelay.relay.learners.catalogue import RANKING
from mcrelay.relay.learners.trained import Trained
from mcrelay.relay.scenario import Scenario

# A table runs some 15 times as fast as a network, and this many products take about 0.3 s.
_MOST_PRODUCTS_TO_TABULATE = 2e10
_MOST_STATES_TO_TABULATE = 2**22


def state_index(net: Any) -> int:
    """Row-major over (fill, first hop usable, second hop's state) of relay 0, of relay 1, …"""
    index = 0
    for k in range(net.relays):
        states = (3 if net.seen_state(k) == USABLE else 0) + net.seen_state(net.relays + k)
        index = index * (6 * (net.buffer + 1)) + (6 * len(net.packets[k]) + states)
    return index


class ByTable(Chooser):
    index = drawn(int)
    action = drawn(int)

    def __init__(self, table: NDArray[np.uint8]) -> None:
        self.table = table

    def choose(self, net: Any) -> int:
        self.index = state_index(net)
        new_pass()
        self.action = self.table[self.index]
        new_pass()
        return self.action


class ByNetwork(Chooser):
    def __init__(self, network: MLP) -> None:
        self.dense = Dense(network)

    def describe(self, net: Any) -> None:
        """First-hop states, second-hop states, then fills, each scaled to [-1, 1]."""
        inputs, relays = self.dense.inputs, net.relays
        for k in range(relays):
            inputs[k] = 1 if net.seen_state(k) == USABLE else -1  # as in a table
            inputs[relays + k] = net.seen_state(relays + k) - 1
            inputs[2 * relays + k] = len(net.packets[k]) / net.buffer * 2 - 1

    def best(self, net: Any) -> int:
        """Ties go to the lowest action."""
        self.dense.forward()
        return int(np.argmax(self.dense.outputs))

    def weigh(self, net: Any, costs: Any) -> None:
        """Each action's cost to come, which is minus its reward to come."""
        self.dense.forward()
        for action in range(net.actions):
            costs[action] = -self.dense.outputs[action]

    def choose(self, net: Any) -> int:
        self.describe(net)
        return self.best(net)


class ByPreferences(Chooser):
    """Takes the first usable link from a list for each state of the fills, as the optimum does.

    The lists are for states whose fills ascend within each group of interchangeable relays.
    """

    stand_ins = drawn(int, "relays")
    """The relay whose fill each one has in the sorted state."""

    def __init__(self, policy: Trained) -> None:
        scenario, lists = policy.scenario, policy.preferences
        if lists is None:
            assert policy.network and isinstance(policy.recipe, AfterstateRecipe)
            lists = ranked_by_network(scenario, policy.network, policy.recipe.reluctance)
        self.lists, self.relays, self.groups = (
            lists,
            scenario.relays,
            np.array(equal_relays(scenario)),
        )
        self.by_group = np.argsort(self.groups, kind="stable")
        self.terms = index_terms(equal_relays(scenario), scenario.buffer)

    def choose(self, net: Any) -> int:
        row = 0
        for k in range(self.relays):
            fill, rank = len(net.packets[k]), 0
            for j in range(self.relays):
                rank += (self.groups[j], len(net.packets[j]), j) < (self.groups[k], fill, k)
            self.stand_ins[self.by_group[rank]] = k
            row += self.terms[self.by_group[rank]][fill]
        for place in range(net.links):
            if (listed := self.lists[row][place]) == net.links:
                break
            hop = listed >= self.relays
            link = hop * self.relays + self.stand_ins[listed - hop * self.relays]
            if net.seen_state(link) == USABLE:
                return link
        return net.links

    def lists_for(self, fills: NDArray[np.int16]) -> NDArray[np.uint8]:
        """The list for each row of fills, sorted or not."""
        stand_ins = np.empty(fills.shape, np.uint8)
        stand_ins[:, self.by_group] = np.lexsort((fills, np.broadcast_to(self.groups, fills.shape)))
        rows = self.terms[np.arange(self.relays), np.take_along_axis(fills, stand_ins, 1)].sum(1)
        idle = np.full((len(fills), 1), 2 * self.relays, np.uint8)
        links = np.hstack([stand_ins, stand_ins + self.relays, idle])
        return np.take_along_axis(links, self.lists[rows], axis=1)


def _untabulated(policy: Trained) -> Chooser:
    if policy.network is None or policy.name in RANKING:
        return ByPreferences(policy)
    return ByNetwork(policy.network)


def action_table(policy: Trained) -> NDArray[np.uint8]:
    """The policy's action in every state."""
    if policy.table is not None:
        return policy.table
    relays, fills = policy.scenario.relays, policy.scenario.buffer + 1
    every_fill = np.indices([fills] * relays).reshape(relays, -1).T
    cases = np.indices([6] * relays).reshape(relays, -1).T
    first, second = np.array([UNRELIABLE, USABLE]), np.array([UNRELIABLE, INSECURE, USABLE])
    states = np.hstack([first[cases // 3], second[cases % 3]])
    scenario = Scenario(relays=relays, buffer=fills - 1, relaying="df")
    actions = tabulating.ask(tabulating.action, _untabulated(policy), scenario, every_fill, states)
    by_relay = np.arange(2 * relays).reshape(2, relays).T.ravel()
    return actions.reshape([fills] * relays + [6] * relays).transpose(by_relay).ravel()


def chooser_for(policy: Trained, scenario: Scenario) -> Chooser:
    policy = policy.with_relays(scenario.relays)
    states, network = policy.scenario.state_count, policy.network
    is_large = states > _MOST_STATES_TO_TABULATE
    if network and isinstance(policy.recipe, AfterstateRecipe):
        if is_large or scenario.relaying == policy.scenario.relaying == "af":
            return ByAfterstates(policy.scenario, network, policy.recipe, scenario.relaying)
    elif network:
        is_large = is_large or states * len(network.parameters) > _MOST_PRODUCTS_TO_TABULATE
    if is_large and policy.table is None:
        return _untabulated(policy)
    return ByTable(action_table(policy))
