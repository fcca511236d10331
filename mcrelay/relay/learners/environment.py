"""The relay network as the paper's learners meet it: lanes share an episode's steps."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32
from numpy.typing import NDArray

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.jit import call_kernel, kernel
from mcrelay.kernels.outcomes import reward
from mcrelay.kernels.words import unit
from mcrelay.learn.action_values import Steps
from mcrelay.learn.mlp import MLP
from mcrelay.learn.tabular import Table, greedy, update
from mcrelay.methods.replicas import TRAINING_STREAMS
from mcrelay.methods.walkers import TRIAL_SLOTS, mean_in_trial
from mcrelay.model import slot
from mcrelay.model.fields import state
from mcrelay.relay.learners.choosers import ByNetwork, state_index
from mcrelay.relay.scenario import Scenario

MOST_LANES = 128


class Exploring(slot.Chooser):
    """Takes the greedy action of a `learner` or, by chance, a random one."""

    epsilon = state(float)

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    def choose(self, net: Any) -> int:
        best, explores = self.learner.best(net), unit(net._word()) < self.epsilon
        any_action = int((net._word() >> uint32(8)) * uint32(net.actions) >> uint32(24))
        return any_action if explores else best


def open_first(net: Any, exploring: Exploring) -> None:
    slot.start(net, exploring)
    _open(net, exploring)


def _open(net: Any, exploring: Exploring) -> None:
    slot.open_slot(net, exploring)
    exploring.learner.show(net)


def close(net: Any, exploring: Exploring) -> int:
    action = slot.close_slot(net, exploring)
    slot.note("action", action)
    slot.note("reward", float32(reward(net.outcome, action == net.links)))
    return action


def step(net: Any, exploring: Exploring) -> None:
    close(net, exploring)
    _open(net, exploring)


def training_lanes(episode_steps: int) -> int:
    """As many as share an episode's steps evenly."""
    return max(lanes for lanes in range(1, MOST_LANES + 1) if episode_steps % lanes == 0)


def waste_of(blocks: Blocks, play: Any) -> float:
    return mean_in_trial(blocks, play, ("cop", "sop", "drop"))


class _Environment:
    """Networks that start empty and carry their buffers from one episode into the next."""

    def __init__(self, scenario: Scenario, episode_steps: int, seed: int) -> None:
        self._scenario, self._seed, self._lanes = scenario, seed, training_lanes(episode_steps)
        self._slots, self.actions = episode_steps // self._lanes, scenario.actions

    def _started(self, learner: Any, is_trial: bool = False) -> Blocks:
        """Every trial has the same fading, which is not that of the training."""
        lanes, first = (MOST_LANES, MOST_LANES) if is_trial else (self._lanes, 0)
        parts, first = [self._scenario, Exploring(learner)], TRAINING_STREAMS + first
        blocks = Blocks([open_first, step], parts, lanes, self._seed, first, keeps_drawn=True)
        blocks.run(open_first)
        return blocks


class _ShownNetwork(ByNetwork):
    def show(self, net: Any) -> None:
        self.describe(net)
        slot.note("inputs", [float32(each) for each in self.dense.inputs])


class NetworkEnvironment(_Environment):
    _blocks: Blocks | None = None

    def collect(self, network: MLP, epsilon: float) -> Steps:
        """`network` must be the same object at each call."""
        lanes = self._lanes
        if self._blocks is None:
            self._blocks = self._started(_ShownNetwork(network))
            first = self._blocks.notes["inputs"][0]
            self._blocks.make_room_for_notes(self._slots)
            self._blocks.notes["inputs"][-1] = first
        notes = self._blocks.notes
        states = np.empty((network.sizes[0], self._slots + 1, lanes), float32)
        states[:, 0] = notes["inputs"][-1, :, :lanes]
        self._blocks.memory["Exploring.epsilon"] = epsilon
        self._blocks.run(step, self._slots)
        states[:, 1:] = notes["inputs"][..., :lanes].transpose(1, 0, 2)
        flat = states.reshape(len(states), -1)
        actions, rewards = (notes[name][:, :lanes].flatten() for name in ("action", "reward"))
        return Steps(flat[:, :-lanes], actions, rewards, flat[:, lanes:])

    def score(self, network: MLP) -> float:
        blocks = self._started(_ShownNetwork(network), is_trial=True)
        blocks.make_room_for_notes(TRIAL_SLOTS)
        return waste_of(blocks, lambda slots: blocks.run(step, slots))


class _GivenGreedy(slot.Chooser):
    action = state(int)

    def best(self, net: Any) -> int:
        return self.action

    def show(self, net: Any) -> None:
        slot.note("state", state_index(net))


@kernel
def _learn(
    call: NDArray[np.int64],
    greedy_actions: NDArray[int32],
    notes: tuple[NDArray[int32], NDArray[int32], NDArray[float32]],
    q: Table,
    slots: int,
    discount: float,
    rate: float,
) -> tuple[int, float, float]:
    """Gives the kernel's fault, if any, and the sums of the rewards and the squared errors."""
    (states, actions, rewards), width = notes, greedy_actions.shape[1]
    earned = losses = 0.0
    for _ in range(slots):
        before = states.copy()
        for lane, state_before in enumerate(before):
            greedy_actions[lane // width, lane % width] = greedy(q, state_before)
        fault = call_kernel(call)
        if fault != 0:
            return fault, 0.0, 0.0
        for lane, state_before in enumerate(before):
            earned += rewards[lane]
            gap = update(
                q, state_before, actions[lane], rewards[lane], states[lane], discount, rate
            )
            losses += gap**2
    return 0, earned, losses


class TableEnvironment(_Environment):
    def __init__(self, scenario: Scenario, episode_steps: int, seed: int) -> None:
        super().__init__(scenario, episode_steps, seed)
        self.states, self._blocks = scenario.state_count, self._started(_GivenGreedy())

    @staticmethod
    def _play(blocks: Blocks, q: Table, slots: int, *learning: float) -> tuple[float, float]:
        notes = tuple(blocks.notes[n][0, : blocks.count] for n in ("state", "action", "reward"))
        given = blocks.memory["_GivenGreedy.action"]
        fault, earned, losses = _learn(blocks.call_of(step), given, notes, q, slots, *learning)
        blocks.raise_fault(step, fault)
        return earned / (slots * blocks.count), losses / (slots * blocks.count)

    def learn(self, q: Table, epsilon: float, discount: float, rate: float) -> tuple[float, float]:
        self._blocks.memory["Exploring.epsilon"] = epsilon
        return self._play(self._blocks, q, self._slots, discount, rate)

    def score(self, q: Table) -> float:
        blocks = self._started(_GivenGreedy(), is_trial=True)
        return waste_of(blocks, lambda slots: self._play(blocks, q, slots, 0.0, 0.0))
