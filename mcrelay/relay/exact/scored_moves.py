"""The moves of a rule that scores links: the best score wins, and a second number breaks ties."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import inlined, kernel
from mcrelay.kernels.outcomes import outcome
from mcrelay.relay.exact.links import LEAKY, WEAK, Floats, Grades, strong_masses
from mcrelay.relay.exact.moves import Moves, add_outcome, no_moves
from mcrelay.relay.exact.quadrature import running_integral, unit_grid
from mcrelay.relay.exact.space import Space
from mcrelay.relay.scenario import Scenario


class TieBreak(NamedTuple):
    """The law of the number that breaks ties, given a link's grade: (link, grade, node)."""

    masses: Floats
    below: Floats


class _Contest(NamedTuple):
    chances: Floats
    """Shaped (link, grade)."""
    true_states: NDArray[np.int32]
    ties: TieBreak
    loses: Floats
    """Scratch with a value a node, like the two below: products of `loses` over the rivals."""
    earlier_lose: Floats
    later_lose: Floats


def by_lot(relays: int) -> TieBreak:
    nodes, weights = unit_grid(relays)
    return TieBreak(*(np.tile(each, (2 * relays, 3, 1)) for each in (weights, nodes)))


def by_snr(scenario: Scenario) -> TieBreak:
    """Weak links lose to all others. They all fail alike, so among them a lot will do."""
    lot, strong = by_lot(scenario.relays), strong_masses(scenario)
    strong /= np.maximum(strong.sum(axis=2, keepdims=True), np.finfo(float).tiny)
    split = lot.masses.shape[2]
    masses, below = np.zeros((2, len(strong), 3, split + strong.shape[2]))
    masses[:, WEAK, :split], below[:, WEAK, :split] = lot.masses[:, WEAK], lot.below[:, WEAK]
    below[:, WEAK, split:] = 1
    masses[:, LEAKY:, split:], below[:, LEAKY:, split:] = strong, running_integral(strong)
    return TieBreak(masses, below)


@inlined
def _chances_to_lose(
    is_tied: NDArray[np.bool], chances: Floats, below: Floats, lower: float, loses: Floats
) -> None:
    """At each node, a link's chance of a lower score, or of this score and a lower number."""
    loses[:] = lower
    for grade in range(3):
        chance, row = chances[grade], below[grade]
        for node in range(len(loses) if is_tied[grade] else 0):
            loses[node] += chance * row[node]


@inlined
def _product(first: Floats, second: Floats, product: Floats) -> None:
    for node in range(len(product)):
        product[node] = first[node] * second[node]


@inlined
def _add_winners(
    is_tied: NDArray[np.bool], lower: Floats, contest: _Contest, row: int, moves: Moves
) -> None:
    """For the slots whose best score is that of the tied grades."""
    chances, true_states, ties, loses, earlier_lose, later_lose = contest
    rivals, others_lower = [], 1.0
    for link in range(len(lower)):
        if is_tied[link].any():
            rivals.append(link)
        else:
            others_lower *= lower[link]
    for i, link in enumerate(rivals):
        _chances_to_lose(is_tied[link], chances[link], ties.below[link], lower[link], loses[i])
        _product(earlier_lose[i], loses[i], earlier_lose[i + 1])
    later_lose[:] = others_lower
    for i in range(len(rivals) - 1, -1, -1):
        link, rest_lose = rivals[i], earlier_lose[i + 1]  # that row has served its turn
        _product(earlier_lose[i], later_lose, rest_lose)
        for grade in range(3):
            if is_tied[link, grade]:
                wins = chances[link, grade] * (ties.masses[link, grade] @ rest_lose)
                add_outcome(moves, row, link, outcome(true_states[grade], True), wins)
        _product(later_lose, loses[i], later_lose)


@kernel
def _add_contests(
    scores: Floats, fills: NDArray[np.int16], contest: _Contest, moves: Moves
) -> None:
    """Takes each score in turn as the best of the slot. With none left, the network idles."""
    links = len(scores)
    own, is_tied, lower = np.empty((links, 3)), np.empty((links, 3), np.bool_), np.empty(links)
    for row in range(len(fills)):
        for link in range(links):
            lower[link] = 1
            for grade in range(3):
                own[link, grade] = scores[link, fills[row, link % (links // 2)], grade]
        best: float = own.max()
        while best > -np.inf and lower.min() > 0:
            next_best, lower[:] = -np.inf, 0
            for link in range(links):
                for grade in range(3):
                    is_tied[link, grade] = own[link, grade] == best
                    if own[link, grade] < best:
                        lower[link] += contest.chances[link, grade]
                        next_best = max(next_best, own[link, grade])
            _add_winners(is_tied, lower, contest, row, moves)
            best = next_best
        moves.cop[row] += lower.prod()


def contest_moves(grades: Grades, space: Space, scores: Floats, ties: TieBreak) -> Moves:
    """`scores` is shaped (link, fill, grade), with -inf for a link that is not to be used."""
    moves, (links, _, nodes) = no_moves(space), ties.masses.shape
    scratch = np.empty((links, nodes)), np.ones((links + 1, nodes)), np.empty(nodes)
    contest = _Contest(grades.by_link, grades.true_states, ties, *scratch)
    _add_contests(scores, space.fills, contest, moves)
    return moves
