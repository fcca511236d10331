"""Looking into the lanes."""

import contextlib
from unittest import mock

import numpy as np

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.program import Program
from mcrelay.kernels.words import LOG_2, octaves
from mcrelay.methods.replicas import Replicas
from mcrelay.model.fields import state
from mcrelay.model.model import Model
from mcrelay.model.slot import note
from mcrelay.relay.deploy import deploy
from mcrelay.relay.max_link_shortcut import MaxLinkShortcut
from mcrelay.relay.tracing import RelayTracer


class ChannelTracer(RelayTracer):
    """Also notes the SNRs that the controller saw, and the true ones."""

    def chosen(self, net, action):
        super().chosen(net, action)
        relays = range(net.relays)
        note("seen", [[net.seen_snr(hop, k) for k in relays] for hop in range(3)])
        note("true", net.snrs)
        note("se", [net.seen_source_overheard(), net.source_overheard()])


class WordTracer(RelayTracer):
    """The same for max-link's short cut, which keeps words and draws one eavesdropper's link."""

    def chosen(self, net, action):
        super().chosen(net, action)
        snrs = [[net.means[0][0] * LOG_2 * octaves(word) for word in words] for words in net.words]
        snr = net.means[2][0] * LOG_2 * octaves(net.heard)
        heard = [snr if action == net.relays + k else -1.0 for k in range(net.relays)]
        note("seen", [*snrs, heard])
        note("true", [*snrs, heard])
        note("se", [0.0, 0.0])


def watch(scenario, policy, slots, count=128, seed=0):
    """Notes shaped (slot, …, replica), and each replica's totals."""
    deployment = deploy(policy, scenario)
    tracer = WordTracer if isinstance(deployment.model, MaxLinkShortcut) else ChannelTracer
    with Replicas(deployment, count, seed, observers=[tracer(scenario)]) as replicas:
        turns = []
        for done in range(0, slots, replicas.most_steps):
            notes = replicas.play(min(replicas.most_steps, slots - done))
            turns.append({name: each.copy() for name, each in notes.items()})
    notes = {name: np.concatenate([turn[name] for turn in turns]) for name in turns[0]}
    return notes, replicas.blocks.totals()


def in_lanes(function, values):
    """`function` of each value, in the values' own precision."""

    class Holder(Model):
        single_precision = values.dtype != np.float64
        value = state(np.uint32 if values.dtype == np.uint32 else float)

    def apply(net):
        note("answer", function(net.value))

    blocks = Blocks([apply], [Holder()], len(values))
    blocks["value"] = values
    blocks.run(apply)
    return blocks.notes["answer"][0, : len(values)]


@contextlib.contextmanager
def compilations():
    """Gives a list, which afterwards has each program that was translated."""
    made, translate = [], Program.__init__
    with mock.patch.object(Program, "__init__", lambda *a: (made.append(a), translate(*a))[1]):
        yield made
