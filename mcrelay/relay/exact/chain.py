"""A policy's Markov chain on the fills."""

import numpy as np
from scipy.sparse import csgraph

from mcrelay.methods.exact.chain import Chain, real_moves
from mcrelay.methods.exact.transitions import Floats, Indices, Transitions
from mcrelay.relay.exact.space import Space


def chain_of(space: Space, success: Floats, states: Indices | None = None) -> Chain:
    """On `states`: by default, those that an empty start can reach."""
    count, links = success.shape
    sources = np.arange(count, dtype=np.int32).repeat(links)
    moves = real_moves(Transitions(sources, space.successors.ravel(), success.ravel(), count))
    is_irreducible = len(moves.chances) == space.available.sum()  # every move can be undone
    if is_irreducible:
        states = np.arange(count)
    elif states is None:
        states = csgraph.breadth_first_order(moves.matrix(), 0, return_predecessors=False)
    held = space.held[states]
    return Chain(
        moves,
        states[np.argsort(held, kind="stable")],  # the total fill changes by one at each move
        is_irreducible=is_irreducible,
        must_eliminate=True,
        mixing_steps=20 + 2 * int(held.max()),
    )
