"""The relay network as `dql` meets it: with stressed fading, weights and exploring starts."""

from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.jit import kernel
from mcrelay.kernels.jitted import Stream, new_stream, uniform
from mcrelay.kernels.outcomes import FORWARD, RECEIVE, SUCCESS
from mcrelay.kernels.words import unit
from mcrelay.learn.afterstates import WeightedSteps
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.methods.rare.thinning import Words, copy_network
from mcrelay.methods.replicas import TRAINING_STREAMS
from mcrelay.model import slot
from mcrelay.model.fields import state
from mcrelay.relay.exact.fading import Fading, Floats
from mcrelay.relay.learners import environment
from mcrelay.relay.learners.afterstates import (
    AS_IS,
    FORWARDED,
    RECEIVED,
    ByAfterstates,
    weakness_range,
)
from mcrelay.relay.learners.environment import MOST_LANES, Exploring
from mcrelay.relay.parameters import RD, SR
from mcrelay.relay.rare.fading import with_stressed_fading
from mcrelay.relay.rules.views import is_open
from mcrelay.relay.scenario import Scenario

_MOST_STARTS, _MOST_START_PACKETS = 2**14, 2**22
# Random starts cover the fills, but not the stored packets that a policy settles on. So under af
# the odd lanes explore, restart and are stressed this much less.
_SETTLED_EXPLORATION, _SETTLED_RESTARTS, _SETTLED_STRESS = 0.1, 0.01, 0.2
_WEAK_PACKETS = 1.0
"""About so many are made weak in half of the exploring starts."""


def _fill_with_starts(scenario: Scenario, starts: Blocks, rng: np.random.Generator) -> None:
    """Random buffers, from nearly empty to nearly full, and some with weak packets."""
    relays, count, threshold = scenario.relays, starts.count, scenario.threshold_snr
    skews = 4 ** rng.uniform(-1, 1, count)
    fills = ((scenario.buffer + 1) * rng.uniform(0, 1 - 1e-9, (relays, count)) ** skews).astype(int)
    shape = relays, scenario.buffer if scenario.relaying == "af" else 1, count
    excess = rng.exponential(scenario.means[SR, :, None, None], shape)
    is_weak = rng.random(shape) < _WEAK_PACKETS / (1 + fills.sum(0)) * rng.integers(2, size=count)
    excess[is_weak] = threshold * 2 ** -rng.uniform(0, weakness_range(scenario), is_weak.sum())
    starts.fill_queues("packets", fills, scenario.stored(threshold + excess))
    if scenario.longest_cycle:
        # Each head has stalled for as long as such a packet would have, so that drops are seen.
        needed = threshold * (1 + threshold / excess[:, 0]) / scenario.means[RD, :, None]
        delivers = Fading(1.0, *scenario.law("rd")).below_and_above(needed)[1]
        freeing = -np.log1p(-np.clip(delivers, np.exp(-25), np.exp(-1e-9)))
        starts["stalls"] = rng.exponential(1 / freeing) % scenario.longest_cycle * (fills > 0)


class _Stressing(Exploring):
    stress = state(float)
    """The chance of a stressed slot."""


def _observe(net: Any, exploring: _Stressing) -> None:
    net._is_fading_stressed = unit(net._word()) < exploring.stress
    slot.open_slot(net, exploring)
    chance = exploring.stress if net._is_fading_stressed else 1 - exploring.stress
    share = net._fading_share() / chance if exploring.stress else 1.0
    slot.note("weight", share * net._branch_share)
    exploring.learner.describe(net)
    slot.note("options", exploring.learner.features)
    relays = range(net.relays)
    slot.note(
        "allowed", [[is_open(net, hop, k, True) for k in relays] for hop in (RECEIVE, FORWARD)]
    )


def _act(net: Any, exploring: Exploring) -> None:
    held, relays = sum(len(packets) for packets in net.packets), net.relays
    action = environment.close(net, exploring)
    move, features = action if net.outcome == SUCCESS else -1, exploring.learner.features

    def left_behind(k: int) -> list[float]:
        options = [features[option * relays + k] for option in (AS_IS, RECEIVED, FORWARDED)]
        return [
            received if move == k else forwarded if move == relays + k else as_is
            for as_is, received, forwarded in zip(*options, strict=True)
        ]

    slot.note("afterstates", [left_behind(k) for k in range(relays)])
    slot.note("held", held)
    slot.note("drops", net.drops)


@kernel
def _restart(
    places: NDArray[np.int64],
    words: Words,
    starts: Words,
    chances: Floats,
    stream: Stream,
    weights: Floats,
) -> None:
    """Move some lanes to a random start. Their step has no weight, and the others' has 1."""
    width = len(chances) // len(words)
    for lane in range(len(weights)):
        weights[lane] = uniform(stream) >= chances[lane]
        if not weights[lane]:
            start = int(uniform(stream) * len(starts) * width)
            copy_network(places, width, starts, start, words, lane)


class StressedEnvironment:
    def __init__(
        self, scenario: Scenario, recipe: AfterstateRecipe, seed: int, rng: np.random.Generator
    ) -> None:
        self._scenario, self._recipe, self._seed, self._rng = scenario, recipe, seed, rng
        self._lanes, self._is_af = (
            environment.training_lanes(recipe.episode_steps),
            scenario.relaying == "af",
        )
        self._stream, self._has_begun = new_stream(seed, 2 * TRAINING_STREAMS), False

    def _chooser(self, network: MLP) -> ByAfterstates:
        return ByAfterstates(self._scenario, network, self._recipe, self._scenario.relaying)

    def _begin(self, network: MLP) -> None:
        scenario, steps, features = self._scenario, self._recipe.episode_steps, network.sizes[0]
        entries: list[Any] = [slot.start, _observe, _act]
        parts = with_stressed_fading(scenario, redraws=False), _Stressing(self._chooser(network))
        self._blocks = blocks = Blocks(
            entries, parts, self._lanes, self._seed, TRAINING_STREAMS, True
        )
        blocks.run(slot.start)
        carried = [name for name in blocks.get_state() if name.startswith(("packets", "stalls"))]
        count = min(
            _MOST_STARTS, _MOST_START_PACKETS // (scenario.relays * (scenario.buffer + 100))
        )
        starts = Blocks(entries, parts, count - count % MOST_LANES, keeps_drawn=True)
        _fill_with_starts(scenario, starts, self._rng)
        self._places, self._starts, self._words = (
            blocks.word_places(carried),
            starts.words,
            blocks.words,
        )
        is_settled = (np.arange(blocks.lanes) % 2 == 1) & self._is_af
        self._exploration = np.where(is_settled, _SETTLED_EXPLORATION, 1).reshape(-1, blocks.width)
        self._restarts = self._recipe.restarts * np.where(is_settled, _SETTLED_RESTARTS, 1.0)
        stress = self._recipe.stress * np.where(is_settled, _SETTLED_STRESS, 1)
        blocks.memory["_Stressing.stress"] = stress.reshape(-1, blocks.width)
        self._steps = WeightedSteps(
            afterstates=np.zeros((features, scenario.relays, steps), float32),
            costs=np.zeros(steps, float32),
            options=np.zeros((features, 3, scenario.relays, steps), float32),
            allowed=np.zeros((2, scenario.relays, steps), bool),
            weights=np.zeros(steps, float32),
            rewards=np.zeros(steps, float32),
        )
        self._has_begun = True
        self._open(slice(0, self._lanes))

    def _open(self, own: slice) -> None:
        steps, notes, lanes = self._steps, self._blocks.notes, self._lanes
        weights = steps.weights[own]
        _restart(self._places, self._words, self._starts, self._restarts, self._stream, weights)
        self._blocks.run(_observe)
        weights *= notes["weight"][0, :lanes]
        options = notes["options"][0, ..., :lanes].transpose(1, 0, 2)
        steps.options[..., own] = options.reshape(len(options), 3, -1, lanes)
        steps.allowed[..., own] = notes["allowed"][0, ..., :lanes]

    def collect(self, network: MLP, epsilon: float) -> WeightedSteps:
        """`network` must be the same object at each call, and the steps are overwritten."""
        if not self._has_begun:
            self._begin(network)
        steps, notes, lanes = self._steps, self._blocks.notes, self._lanes
        self._blocks.memory["_Stressing.epsilon"] = epsilon * self._exploration
        for first in range(0, self._recipe.episode_steps, lanes):
            own = slice(first, first + lanes)
            self._blocks.run(_act)
            steps.afterstates[..., own] = notes["afterstates"][0, ..., :lanes].transpose(1, 0, 2)
            held = notes["held"][0, :lanes]
            steps.costs[own] = notes["drops"][0, :lanes] + self._recipe.delay_cost * held
            steps.rewards[own] = notes["reward"][0, :lanes]
            self._open(own)
        return steps

    def score(self, network: MLP) -> float:
        parts, first = (self._scenario, self._chooser(network)), TRAINING_STREAMS + MOST_LANES
        blocks = Blocks([slot.start, slot.play_slot], parts, MOST_LANES, self._seed, first)
        blocks.run(slot.start)
        return environment.waste_of(blocks, lambda slots: blocks.run(slot.play_slot, slots))
