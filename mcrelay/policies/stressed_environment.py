"""The relay network as `dql` meets it: with stressed fading, weights and exploring starts."""

import functools

import numpy as np
from numpy import float32

from mcrelay.exact.fading import Fading, Floats
from mcrelay.kernels.compiler import Jitted, inline, kernel
from mcrelay.kernels.links import AF, USABLE
from mcrelay.kernels.outcomes import is_available
from mcrelay.kernels.streams import Stream, uniform
from mcrelay.lanes.afterstates import (
    AFTERSTATES,
    AS_IS,
    FORWARDED,
    RECEIVED,
    LaneAfterstates,
    best_afterstates,
    describe,
)
from mcrelay.lanes.block import Block
from mcrelay.lanes.buffers import Ring
from mcrelay.lanes.layout import DROP, LANES, Record
from mcrelay.lanes.learned import keep_states
from mcrelay.lanes.model import LaneModel, with_relaying
from mcrelay.lanes.slot import open_slot
from mcrelay.learn.afterstates import WeightedSteps
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.policies.afterstate_forms import lane_afterstates, weakness_range
from mcrelay.policies.environment import chooser_waste, lane_reward, play, training_block
from mcrelay.policies.features import feature_count
from mcrelay.rare.ensemble import FILL, STALL, Particles
from mcrelay.rare.loop import load_buffers, load_snrs
from mcrelay.rare.stress import Stress, draw_ordinary, draw_stressed, make_stress
from mcrelay.scenario import Scenario

_MOST_STARTS, _MOST_START_PACKETS = 2**14, 2**22
# Random starts cover the fills, but not the stored packets that a policy settles on. So under af
# the odd lanes explore, restart and are stressed this much less.
_SETTLED_EXPLORATION, _SETTLED_RESTARTS, _SETTLED_STRESS = 0.1, 0.01, 0.2
_WEAK_PACKETS = 1.0
"""About so many are made weak in half of the exploring starts."""


def _starts(scenario: Scenario, block: Block, rng: np.random.Generator) -> Particles:
    """Random buffers, from nearly empty to nearly full, and some with weak packets."""
    state, threshold = block.state, float(block.model.threshold_snr)
    relays, places = state.get("ring", state["queue"]).shape[:2]
    count = min(_MOST_STARTS, _MOST_START_PACKETS // (relays * places))
    skews = 4 ** rng.uniform(-1, 1, (count, 1))
    buffers = np.zeros((count, relays, 3), np.int32)
    buffers[..., FILL] = (scenario.buffer + 1) * rng.uniform(0, 1 - 1e-9, (count, relays)) ** skews

    shape = count, relays, places
    excess = rng.exponential(np.array(scenario.mean_snr("sr"))[:, None], shape)
    held = 1 + buffers[..., [FILL]].sum(axis=1, keepdims=True)
    is_weak = rng.random(shape) < _WEAK_PACKETS / held * rng.integers(2, size=(count, 1, 1))
    excess[is_weak] = threshold * 2 ** -rng.uniform(0, weakness_range(scenario), is_weak.sum())
    if scenario.relaying == "af" and scenario.stall_limit:
        # Each head has stalled for as long as such a packet would have, so that drops are seen.
        heads = np.maximum(buffers[..., [FILL]] - 1, 0) * (block.ring is None)
        head_excess = np.take_along_axis(excess, heads, axis=2)[..., 0]
        needed = threshold * (1 + threshold / head_excess) / scenario.mean_snr("rd")
        delivers = Fading(1.0, *scenario.fading("rd")).below_and_above(needed)[1]
        freeing = -np.log1p(-np.clip(delivers, np.exp(-25), np.exp(-1e-9)))
        stalls = rng.exponential(1 / freeing) % scenario.stall_limit
        buffers[..., STALL] = stalls * (buffers[..., FILL] > 0)
    return Particles(np.ones(count), buffers, (threshold + excess).astype(float32))


@inline
def _note_afterstates(
    block: Record,
    relays: Record,
    policy: LaneAfterstates,
    price: float,
    steps: WeightedSteps,
    first: int,
) -> None:
    count = len(relays)
    for lane in range(block.lanes):
        held, move = 0, block.move[lane]
        for k in range(count):
            option = RECEIVED if move == k else FORWARDED if move == count + k else AS_IS
            for feature in range(len(steps.afterstates)):
                steps.afterstates[feature, k, first + lane] = policy.options[
                    option, k, feature, lane
                ]
            held += relays[k].fill[lane]
        steps.costs[first + lane] = block.counts[DROP, lane] + price * held
        steps.rewards[first + lane] = lane_reward(lane, block, count)
        block.counts[DROP, lane] = 0


@inline
def _note_options(
    block: Record,
    relays: Record,
    model: LaneModel,
    policy: LaneAfterstates,
    steps: WeightedSteps,
    first: int,
) -> None:
    for k in range(len(relays)):
        for option in range(3):
            for feature in range(len(steps.options)):
                kept, seen = (
                    steps.options[feature, option, k, first:],
                    policy.options[option, k, feature],
                )
                for lane in range(block.lanes):
                    kept[lane] = seen[lane]
        for hop in range(2):
            for lane in range(block.lanes):
                is_usable = relays[k].states[hop, lane] == USABLE
                available = is_available(hop, relays[k].fill[lane], model.buffer)
                steps.allowed[hop, k, first + lane] = is_usable & available


@kernel
def _draw_slot(
    relays: Record,
    ring: Ring,
    model: LaneModel,
    stress: Stress,
    stream: Stream,
    starts: Particles,
    restarts: float,
    stressed_share: float,
    weights: Floats,
) -> None:
    """Draw each lane's next fading, and its weight. A lane that restarts gets no weight."""
    snrs, products = np.empty(len(stress.means)), np.empty(stress.ratios.shape[-1])
    fills = np.empty(len(relays), np.int32)
    for lane in range(len(weights)):
        is_settled = lane & 1 and model.relaying == AF
        goes_on = uniform(stream) >= restarts * (_SETTLED_RESTARTS if is_settled else 1)
        if not goes_on:
            load_buffers(relays, ring, lane, starts, int(uniform(stream) * len(starts.weights)))
        for k in range(len(relays)):
            fills[k] = relays[k].fill[lane]
        share = draw_stressed(stress, fills, model, stream, snrs, products)
        chance = stressed_share * (_SETTLED_STRESS if is_settled else 1)
        if uniform(stream) < chance:
            weights[lane] = goes_on * share / chance
        else:
            draw_ordinary(stress, fills, model, stream, snrs, products)
            weights[lane] = goes_on * (1 - share) / (1 - chance)
        load_snrs(relays, lane, snrs)


@functools.cache
def _halves(relaying: int) -> tuple[Jitted, Jitted]:
    """Kernels that close a slot, and that open the next once its fading is drawn."""

    def act_once(
        blocks: Record,
        relays: Record,
        ring: Ring,
        model: LaneModel,
        policy: LaneAfterstates,
        epsilon: float,
        price: float,
        steps: WeightedSteps,
        first: int,
    ) -> None:
        block, model = blocks[0], with_relaying(model, relaying)
        best_afterstates(block, relays, model, policy)
        settled = epsilon * (_SETTLED_EXPLORATION if relaying == AF else 1)
        play(block, relays, ring, model, (epsilon, settled))
        _note_afterstates(block, relays, policy, price, steps, first)

    def observe(
        blocks: Record,
        relays: Record,
        ring: Ring,
        model: LaneModel,
        policy: LaneAfterstates,
        steps: WeightedSteps,
        first: int,
    ) -> None:
        block, model = blocks[0], with_relaying(model, relaying)
        open_slot(block, relays, model, 0, keep_states, None)
        describe(block, relays, ring, model, policy)
        _note_options(block, relays, model, policy, steps, first)

    return kernel(act_once, variant=str(relaying)), kernel(observe, variant=str(relaying))


class StressedEnvironment:
    def __init__(
        self, scenario: Scenario, recipe: AfterstateRecipe, seed: int, rng: np.random.Generator
    ) -> None:
        self._scenario, self._recipe, self._seed = scenario, recipe, seed
        self._block = training_block(scenario, recipe.episode_steps, seed)
        self._act, self._observe = _halves(int(self._block.model.relaying))
        self._stress = make_stress(scenario, sees_every_link=False, is_calm=not recipe.stress)
        self._starts = _starts(scenario, self._block, rng)
        self._stream = self._block.fields["trace_stream"][:, LANES - 1].copy()
        self._policy: LaneAfterstates | None = None
        features, relays, count = feature_count(scenario), scenario.relays, recipe.episode_steps
        self._steps = WeightedSteps(
            afterstates=np.zeros((features, relays, count), float32),
            costs=np.zeros(count, float32),
            options=np.zeros((features, 3, relays, count), float32),
            allowed=np.zeros((2, relays, count), bool),
            weights=np.zeros(count, float32),
            rewards=np.zeros(count, float32),
        )

    def _open(self, first: int) -> None:
        block, recipe = self._block, self._recipe
        weights = self._steps.weights[first : first + block.replicas]
        drawing = self._stress, self._stream, self._starts, recipe.restarts, recipe.stress or 0.5
        _draw_slot(block.relays, block.ring, block.model, *drawing, weights)
        self._observe(*block.arguments, self._policy, self._steps, first)

    def score(self, network: MLP) -> float:
        policy = lane_afterstates(self._scenario, network, self._recipe)
        return chooser_waste(self._scenario, self._seed, AFTERSTATES, policy)

    def collect(self, network: MLP, epsilon: float) -> WeightedSteps:
        """`network` must be the same object at each call, and the steps are overwritten."""
        if self._policy is None:
            self._policy = lane_afterstates(self._scenario, network, self._recipe)
            self._open(0)
        block, price = self._block, self._recipe.delay_cost
        for first in range(0, self._recipe.episode_steps, block.replicas):
            self._act(*block.arguments, self._policy, epsilon, price, self._steps, first)
            self._open(first)
        return self._steps
