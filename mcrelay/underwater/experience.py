"""The network as a learner meets it: hops become rewarded steps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import borrowing_kernel
from mcrelay.learn.recipes import Recipe
from mcrelay.progress import silent
from mcrelay.underwater.baselines import progress
from mcrelay.underwater.builtin import BuiltIn, seeded_stream
from mcrelay.underwater.field import Field
from mcrelay.underwater.hops import LOST, Engine, Forwarding, Hops
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Floats, Integers, Links
from mcrelay.underwater.recipes import Aim
from mcrelay.underwater.scoring import play_batches

_QUIET_SECONDS = 1000.0  # between training packets in ns-3, so that they do not meet
_AT_SOURCES = 0.5
_TRIALS, _TRIAL_PACKETS = 2, 4096  # a stream of their own, and their size


class Steps(NamedTuple):
    """A state is context x nodes + node."""

    states: Integers
    links: Integers
    rewards: NDArray[np.float32]
    discounts: NDArray[np.float32]
    """On the next state's value. It is 0 where the packet's journey ended."""
    next_states: Integers


@borrowing_kernel
def _reward(
    hops: Hops, links: Links, patience: float, packet_bytes: int, discount: float, steps: Steps
) -> None:
    """For delivery if `discount` is NaN. Else the text's reward, in packets rather than bytes."""
    nodes = len(links.first) - 1
    for i, hop in enumerate(hops):
        after, is_lost = links.receivers[hop.link], hop.next_context == LOST
        is_home = after == links.sink and not is_lost
        if np.isnan(discount):
            kept = np.exp(-hop.seconds / patience)
            steps.states[i], steps.next_states[i] = links.senders[hop.link], after
            steps.rewards[i] = kept * is_home
        else:
            kept = discount
            steps.states[i] = hop.context * nodes + links.senders[hop.link]
            steps.next_states[i] = max(hop.next_context, 0) * nodes + after
            steps.rewards[i] = (hop.acked - packet_bytes * (hop.sent - hop.acked)) / packet_bytes
        steps.links[i], steps.discounts[i] = hop.link, kept * (not (is_lost or is_home))


def _exploration(layout: Layout, links: Links, is_geographic: bool) -> Floats:
    """`Forwarding.cumulative`. With no neighbour nearer to the sink, all are alike."""
    weights = np.maximum(progress(layout, links), 0) * is_geographic + 1e-6
    return (
        np.cumsum(weights / np.bincount(links.senders, weights)[links.senders])
        + np.cumsum(np.diff(links.first) == 0)[links.senders]
    )


class Experience:
    """Half of the training packets start at a source, and half at any node."""

    def __init__(
        self,
        engine: Engine,
        field: Field,
        layout: Layout,
        links: Links,
        aim: Aim,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        self._engine, self._links, self._rng, self._wanted = (
            engine,
            links,
            rng,
            recipe.episode_steps,
        )
        self._field, self._patience = field, aim.patience
        is_acked = aim.reward == "acked"
        self.contexts = links.tries + 1 if is_acked else 1
        self._rewarding = aim.patience, field.packet_bytes, recipe.discount if is_acked else np.nan
        self._cumulative = _exploration(layout, links, aim.explore == "geographic")
        self._anywhere = np.setdiff1d(links.senders, links.sink)
        self._sources, self._hops_a_packet = np.array(layout.sources), 8.0

    def worth(self, chosen: Integers) -> float:
        """The objective of these routes in the built-in simulator, on the same draws each time."""
        engine = BuiltIn(self._links, seeded_stream(0, _TRIALS))
        sending = tuple(self._sources), 1 + _TRIAL_PACKETS // len(self._sources)
        totals = play_batches(
            engine, chosen, self._field, self._links, *sending, self._patience, silent
        )
        return float(totals["objective"].sum() / totals["packets"].sum())

    def episode(self, chosen: Integers, epsilon: float) -> Steps:
        """Whole packets, which together take about an episode's steps."""
        draws = self._rng.random((2, 1 + int(self._wanted / self._hops_a_packet)))
        sources, anywhere = (
            nodes[(draws[1] * len(nodes)).astype(int)] for nodes in (self._sources, self._anywhere)
        )
        origins = np.where(draws[0] < _AT_SOURCES, sources, anywhere)
        plan = Forwarding(chosen, epsilon, self._cumulative)
        hops = self._engine.play(plan, origins, _QUIET_SECONDS)
        self._hops_a_packet += 0.1 * (len(hops) / len(origins) - self._hops_a_packet)
        kinds = np.int64, np.int64, np.float32, np.float32, np.int64
        steps = Steps(*[np.empty(len(hops), kind) for kind in kinds])  # type: ignore[arg-type]
        _reward(hops, self._links, *self._rewarding, steps)
        return steps
