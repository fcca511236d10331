"""Choosing the usable link that leaves the least costly buffers, as `dql` does.

This is `learn.afterstates.action_costs` for the lanes. A relay is a part, and its options are to
stay as it is, to receive and to forward.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from mcrelay.compiler.library import long_range
from mcrelay.kernels.outcomes import FORWARD, RECEIVE
from mcrelay.learn.afterstates import LOG_RANGE, action_costs
from mcrelay.learn.dense import Dense
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.model.fading_laws import float_bits
from mcrelay.model.fields import drawn
from mcrelay.model.slot import Chooser
from mcrelay.relay.exact.space import equal_relays, space_of
from mcrelay.relay.learners.features import relay_traits
from mcrelay.relay.parameters import SR
from mcrelay.relay.rules.views import is_open
from mcrelay.relay.scenario import Scenario

AS_IS, RECEIVED, FORWARDED = range(3)
_STATES_AT_ONCE = 4096


def weakness_range(scenario: Scenario) -> float:
    """A packet that needs 2 to this power of thresholds on the second hop is hopeless."""
    headroom = max(scenario.mean_snr("rd")) / (4.0**scenario.rate - 1)
    return min(max(math.log2(headroom), 0) + 4, 23)


def fill_features(fill: Any, buffer: int) -> tuple[Any, Any, Any]:
    """The fill scaled to [-1, 1], whether the buffer is empty, and whether it is full."""
    return fill * (2 / buffer) - 1, fill <= 0, fill >= buffer


def _exp(x: float) -> float:
    return math.exp(min(max(x, LOG_RANGE[0]), LOG_RANGE[1]))


class ByAfterstates(Chooser):
    """For a `dql` network that was, or is being, trained in the scenario `home`."""

    compiled_for = ("has_packet_inputs", "sees_packets", "trait_count")
    features = drawn(float, "options", "feature_count")
    outputs = drawn(float, "options", "output_count")
    """Their rows are each relay as it is, then each after receiving, then each after forwarding."""

    def __init__(
        self, home: Scenario, network: MLP, recipe: AfterstateRecipe, relaying: str
    ) -> None:
        self.dense, self.traits = Dense(network), relay_traits(home)
        self.options, self.trait_count = 3 * home.relays, len(self.traits)
        self.feature_count, self.output_count = network.sizes[0], network.sizes[-1]
        self.has_packet_inputs = home.relaying == "af"
        self.sees_packets = home.relaying == relaying == "af" and recipe.packet_inputs
        self.waiting_cost, self.most_weakness = 1 + recipe.reluctance, weakness_range(home)

    def weakness(self, net: Any, snr: float) -> float:
        """About log₂ of how many thresholds the second hop needs to deliver a packet, scaled."""
        margin = snr - net.threshold_snr
        log2 = (int32(float_bits(float32(abs(snr / margin)))) - (127 << 23)) * 2.0**-23
        capped = log2 if margin > 0 and log2 < self.most_weakness else self.most_weakness
        return 4 / self.most_weakness * capped

    def packet_features(self, net: Any, k: int) -> list[tuple[float, float]]:
        """For each option, the largest weakness and the sum of squares, whatever the order.

        A network that saw the order would keep a good head for ever, to put off a weak packet.
        """
        if not self.sees_packets:
            return [(0.0, 0.0)] * 3
        head = most = squares = 0.0
        for place, packet in enumerate(net.packets[k]):
            weakness = self.weakness(net, packet.snr)
            if place == 0:
                head = weakness
            else:
                most, squares = max(most, weakness), squares + weakness * weakness
        new = self.weakness(net, net.seen_snr(SR, k))
        held = max(most, head), squares + head * head
        return [held, (max(held[0], new), held[1] + new * new), (most, squares)]

    def describe(self, net: Any) -> None:
        for k in range(net.relays):
            fill, packets = len(net.packets[k]), self.packet_features(net, k)
            traits = [self.traits[trait][k] for trait in range(self.trait_count)]
            for option, change in enumerate((0, 1, -1)):
                most, squares = packets[option]
                own = [most, 0.2 * squares] if self.has_packet_inputs else []
                row = [*fill_features(fill + change, net.buffer), *own, *traits]
                self.features[option * net.relays + k] = row

    def _evaluate(self, net: Any) -> list[float]:
        """From `features` to `outputs`. Gives the logarithm of each product, as the buffers are."""
        for row in long_range(self.options):
            self.dense.inputs = self.features[row]
            self.dense.forward()
            self.outputs[row] = self.dense.outputs
        products = range(self.output_count - 1)
        return [sum(self.outputs[k][j] for k in range(net.relays)) for j in products]

    def _idle_cost(self, totals: list[float]) -> float:
        return self.waiting_cost + sum(_exp(total) for total in totals)

    def _link_cost(self, net: Any, totals: list[float], hop: int, k: int) -> float:
        """Like that of idling, it leaves out the relays' own terms as they are."""
        old, new = self.outputs[k], self.outputs[(1 + hop) * net.relays + k]
        cost = sum(_exp(totals[j] + (new[j] - old[j])) for j in range(self.output_count - 1))
        return cost + (_exp(new[-1]) - _exp(old[-1]))

    def best(self, net: Any) -> int:
        """Given `features`."""
        totals = self._evaluate(net)
        action, least = net.links, self._idle_cost(totals)
        for hop in (RECEIVE, FORWARD):
            for k in long_range(net.relays):
                cost = self._link_cost(net, totals, hop, k)
                # A packet may be declined, but idling never displaces forwarding.
                wins = cost < least or (hop == FORWARD and action == net.links)
                if wins and is_open(net, hop, k, True):
                    action, least = hop * net.relays + k, cost
        return action

    def weigh(self, net: Any, costs: Any) -> None:
        """The costs that `best` compares, with ∞ for a link that is not open."""
        totals = self._evaluate(net)
        costs[net.links] = self._idle_cost(totals)
        for hop in (RECEIVE, FORWARD):
            for k in long_range(net.relays):
                cost = self._link_cost(net, totals, hop, k)
                costs[hop * net.relays + k] = cost if is_open(net, hop, k, True) else math.inf

    def choose(self, net: Any) -> int:
        self.describe(net)
        return self.best(net)


def ranked_by_network(scenario: Scenario, network: MLP, reluctance: float) -> NDArray[np.uint8]:
    """A `dql` network's list of links for each state of the fills, when no packet is weak."""
    space, traits = space_of(equal_relays(scenario), scenario.buffer), relay_traits(scenario)
    costs: NDArray[Any] = np.empty(space.available.shape)
    for first in range(0, len(costs), _STATES_AT_ONCE):
        rows = slice(first, first + _STATES_AT_ONCE)
        fills = space.fills[rows].T + np.array([0, 1, -1])[:, None, None]
        options = np.zeros((network.sizes[0], *fills.shape), float32)
        options[:3] = fill_features(fills, scenario.buffer)
        options[len(options) - len(traits) :] = traits[:, None, :, None]
        changes = action_costs(network.copy(), options, reluctance)[0]
        costs[rows] = changes.reshape(costs.shape[1], -1).T
    return space.ranked(np.where(space.available, costs, np.inf))
