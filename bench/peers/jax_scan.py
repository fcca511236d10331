"""The job of scalar.c in JAX: `scan` over the slots, each of them for all replicas, under `jit`."""

import functools

import jax
import jax.numpy as jnp
from peers.python_loop import BUFFER, EAVESDROPPER_MEAN, LEAK, NEED, RELAYS

jax.config.update("jax_platforms", "cpu")


def play_slot(hop_mean, state, key):
    """Replicas lie along the last axis, and masks replace gathers, so that XLA vectorises it."""
    packets, fills = state
    gains = jax.random.exponential(key, (2 * RELAYS + 1, fills.shape[1]))
    links = jnp.where(jnp.concatenate([fills < BUFFER, fills > 0]), gains[:-1], -1)
    action, snr = links.argmax(axis=0), links.max(axis=0) * hop_mean
    forwards = action >= RELAYS
    chosen = action % RELAYS == jnp.arange(RELAYS)[:, None]

    stored, overheard = jnp.where(chosen, packets[0], 0).sum(axis=0), gains[-1] * EAVESDROPPER_MEAN
    reliable = jnp.where(forwards, stored * snr >= NEED * (stored + snr + 1), snr >= NEED)
    leaks = forwards & reliable & (stored * overheard > LEAK * (stored + overheard + 1))
    moves = chosen & reliable & ~leaks
    enters, leaves = moves & ~forwards, moves & forwards

    packets = jnp.where(leaves, jnp.roll(packets, -1, axis=0), packets)
    packets = jnp.where(enters & (fills == jnp.arange(BUFFER)[:, None, None]), snr, packets)
    return (packets, fills + enters - leaves), jnp.array([(~reliable).sum(), leaks.sum()])


@functools.partial(jax.jit, static_argnums=(0, 1))
def count_outages(replicas, length, hop_mean, key):
    empty = jnp.zeros((BUFFER, RELAYS, replicas)), jnp.zeros((RELAYS, replicas), jnp.int32)
    step = functools.partial(play_slot, hop_mean)
    return jax.lax.scan(step, empty, jax.random.split(key, length))[1].sum(axis=0)


def max_link(replicas, length, hop_mean):
    """COP and SOP over `replicas` runs of `length` slots, each from empty buffers."""
    counts = count_outages(replicas, length, hop_mean, jax.random.key(0))
    return tuple(count / (replicas * length) for count in counts.tolist())
