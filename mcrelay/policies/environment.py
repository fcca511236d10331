"""The relay network as the learners meet it: a block's lanes share an episode's steps."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32, int32, uint32
from numpy.typing import NDArray

from mcrelay.kernels.compiler import Jitted, inline, kernel
from mcrelay.kernels.outcomes import reward
from mcrelay.kernels.simd import each_lane, where
from mcrelay.kernels.streams import lane_bits, unit_float32
from mcrelay.lanes.block import TRAINING_STREAMS, Block
from mcrelay.lanes.buffers import Ring
from mcrelay.lanes.dense import LaneNetwork, best_actions, lane_network
from mcrelay.lanes.layout import COP, COUNTERS, DROP, LANES, OUTCOME_SHIFT, SOP, Record
from mcrelay.lanes.learned import NETWORK, TABLE
from mcrelay.lanes.loop import slot_loop
from mcrelay.lanes.model import LaneModel, with_relaying
from mcrelay.lanes.slot import Chooser, act, close_slot, open_slot
from mcrelay.learn.action_values import Steps
from mcrelay.learn.mlp import MLP
from mcrelay.learn.tabular import Table, greedy, update
from mcrelay.scenario import Scenario

TRIAL_SLOTS = 512
_index_state, _encode_state = TABLE.look, NETWORK.look


@inline
def _explore(lane: int, block: Record, actions: int, even: float, odd: float) -> None:
    epsilon = where(lane & 1 == 0, even, odd)
    explores = unit_float32(lane_bits(block.stream, lane)) < epsilon
    any_action = int32(((lane_bits(block.stream, lane) >> uint32(8)) * uint32(actions)) >> 24)
    block.action[lane] = where(explores, any_action, block.action[lane])


@inline
def play(
    block: Record, relays: Record, ring: Ring, model: LaneModel, epsilons: tuple[float, float]
) -> None:
    """Close the open slot with each lane's greedy `action` or, by chance, a random one.

    Even lanes and odd lanes each have their own ε.
    """
    each_lane(_explore, block, 2 * len(relays) + 1, float32(epsilons[0]), float32(epsilons[1]))
    act(block, relays, model)
    close_slot(block, relays, ring, model)


@inline
def lane_reward(lane: int, block: Record, relays: int) -> float:
    return reward(block.move[lane] >> OUTCOME_SHIFT, block.action[lane] == 2 * relays)


@functools.cache
def _collector(relaying: int) -> Jitted:
    def collect(
        blocks: Record,
        relays: Record,
        ring: Ring,
        model: LaneModel,
        is_open: bool,
        network: LaneNetwork,
        epsilon: float,
        states: NDArray[float32],
        actions: NDArray[np.intp],
        rewards: NDArray[float32],
    ) -> None:
        block, model = blocks[0], with_relaying(model, relaying)
        for first in range(0, states.shape[1], block.lanes):
            if first:
                best_actions(block, network)
                play(block, relays, ring, model, (epsilon, epsilon))
                taken, earned = actions[first - block.lanes :], rewards[first - block.lanes :]
                for lane in range(block.lanes):
                    taken[lane], earned[lane] = (
                        block.action[lane],
                        lane_reward(lane, block, len(relays)),
                    )
            if first or not is_open:
                open_slot(block, relays, model, 3, _encode_state, network)
            for feature in range(len(states)):
                seen = states[feature, first:]
                for lane in range(block.lanes):
                    seen[lane] = network.inputs[feature, lane]

    return kernel(collect, variant=str(relaying))


@functools.cache
def _tabular_learner(relaying: int) -> Jitted:
    def learn(
        blocks: Record,
        relays: Record,
        ring: Ring,
        model: LaneModel,
        is_open: bool,
        q: Table,
        slots: int,
        epsilon: float,
        discount: float,
        rate: float,
        states: NDArray[uint32],
    ) -> tuple[float, float]:
        block, model = blocks[0], with_relaying(model, relaying)
        rewards, losses = 0.0, 0.0
        if not is_open:
            open_slot(block, relays, model, 3, _index_state, None)
        for _ in range(slots):
            for lane in range(block.lanes):
                states[lane] = block.state_index[lane]
                block.action[lane] = greedy(q, states[lane])
            play(block, relays, ring, model, (epsilon, epsilon))
            open_slot(block, relays, model, 3, _index_state, None)
            for lane in range(block.lanes):
                action, after = uint32(block.action[lane]), uint32(block.state_index[lane])
                earned = lane_reward(lane, block, len(relays))
                rewards += earned
                losses += update(q, states[lane], action, earned, after, discount, rate) ** 2
        return rewards, losses

    return kernel(learn, variant=str(relaying))


def training_block(scenario: Scenario, episode_steps: int, seed: int) -> Block:
    """As many lanes as share an episode's steps evenly."""
    lanes = max(lanes for lanes in range(1, LANES + 1) if episode_steps % lanes == 0)
    return Block(scenario, lanes, seed, TRAINING_STREAMS)


def trial_waste(scenario: Scenario, seed: int, play_slots: Callable[[Block, int], None]) -> float:
    """A policy's waste in a short run from empty buffers, on the same fading in every trial."""
    block = Block(scenario, LANES, seed, TRAINING_STREAMS + LANES)
    play_slots(block, TRIAL_SLOTS // 4)
    block.fields["counts"] = 0
    play_slots(block, TRIAL_SLOTS)
    return float(block.fields["counts"][[COP, SOP, DROP]].sum()) / (LANES * TRIAL_SLOTS)


def chooser_waste(scenario: Scenario, seed: int, chooser: Chooser, policy: Any) -> float:
    def play_slots(block: Block, slots: int) -> None:
        totals = np.zeros((len(COUNTERS), LANES), np.int64)
        loop = slot_loop(chooser, int(block.model.relaying))
        loop(*block.arguments, policy, slots, totals, None, 0, None)
        block.fields["counts"] = totals

    return trial_waste(scenario, seed, play_slots)


class RelayEnvironment:
    """Networks that start empty and carry their buffers from one episode into the next."""

    def __init__(self, scenario: Scenario, episode_steps: int, seed: int) -> None:
        self.inputs, self.states = 3 * scenario.relays, scenario.states
        self.actions = scenario.actions
        self._scenario, self._seed, self._steps = scenario, seed, episode_steps
        self._block = training_block(scenario, episode_steps, seed)
        self._lanes = self._block.replicas
        self._relaying = int(self._block.model.relaying)
        self._is_open = False
        self._network: LaneNetwork | None = None

    def collect(self, network: MLP, epsilon: float) -> Steps:
        """`network` must be the same object at each call."""
        self._network = self._network or lane_network(network.sizes, network.parameters)
        states = np.empty((self.inputs, self._steps + self._lanes), float32)
        actions, rewards = np.empty(self._steps, np.intp), np.empty(self._steps, float32)
        _collector(self._relaying)(
            *self._block.arguments, self._is_open, self._network, epsilon, states, actions, rewards
        )
        self._is_open = True
        return Steps(states[:, : self._steps], actions, rewards, states[:, self._lanes :])

    def score(self, learned: MLP | Table) -> float:
        if isinstance(learned, MLP):
            network = lane_network(learned.sizes, learned.parameters)
            return chooser_waste(self._scenario, self._seed, NETWORK, network)

        def play_slots(block: Block, slots: int) -> None:
            learner, states = _tabular_learner(self._relaying), np.empty(LANES, uint32)
            learner(*block.arguments, False, learned, slots, 0.0, 0.0, 0.0, states)

        return trial_waste(self._scenario, self._seed, play_slots)

    def learn(self, q: Table, epsilon: float, discount: float, rate: float) -> tuple[float, float]:
        slots, states = self._steps // self._lanes, np.empty(self._lanes, uint32)
        rewards, losses = _tabular_learner(self._relaying)(
            *self._block.arguments, self._is_open, q, slots, epsilon, discount, rate, states
        )
        self._is_open = True
        return rewards / self._steps, losses / self._steps
