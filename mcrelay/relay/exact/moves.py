"""What a policy does in each state of the fills, averaged over the fading."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.compiler.jit import inline, kernel
from mcrelay.kernels.links import UNRELIABLE, USABLE
from mcrelay.kernels.outcomes import SECRECY_OUTAGE, SUCCESS, outcome
from mcrelay.relay.exact.links import LEAKY, SECURE, Floats, Grades
from mcrelay.relay.exact.space import Space

Actions = NDArray[np.uint8]


class Moves(NamedTuple):
    """Probabilities, a row a state. Each row sums to 1."""

    success: Floats
    """Shaped (states, links)."""
    cop: Floats
    sop: Floats


def no_moves(space: Space) -> Moves:
    return Moves(np.zeros(space.available.shape), *np.zeros((2, len(space.fills))))


def mean_moves(conditions: list[Grades], moves_given: Callable[[Grades], Moves]) -> Moves:
    if len(conditions) == 1:
        return moves_given(conditions[0])
    parts = [[grades.weight * part for part in moves_given(grades)] for grades in conditions]
    return Moves(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


@inline
def add_outcome(moves: Moves, row: int, link: int, result: int, chance: float) -> None:
    if result == SUCCESS:
        moves.success[row, link] += chance
    elif result == SECRECY_OUTAGE:
        moves.sop[row] += chance
    else:
        moves.cop[row] += chance


@kernel
def _add_actions(
    actions: Actions,
    chances: Floats,
    states: NDArray[np.int32],
    available: NDArray[np.bool],
    moves: Moves,
) -> None:
    for row in range(len(actions)):
        for case, action in enumerate(actions[row]):
            result = outcome(UNRELIABLE, False)
            if action < states.shape[1]:
                result = outcome(states[case, action], available[row, action])
            add_outcome(moves, row, action, result, chances[case])


def action_moves(
    grades: Grades, space: Space, actions_for: Callable[[NDArray[np.int32]], Actions]
) -> Moves:
    """`actions_for` turns seen link states, shaped (case, link), into actions (state, case).

    `space` must have no interchangeable relays.
    """
    (cases, chances), moves = grades.cases(), no_moves(space)
    actions = actions_for(grades.seen_states[cases])
    _add_actions(actions, chances, grades.true_states[cases], space.available, moves)
    return moves


def look_up(table: Actions, space: Space, states: NDArray[np.int32]) -> Actions:
    """`actions_for`, from an action in each of the paper's states."""
    relays = len(space.groups)
    fills_first = [*range(0, 2 * relays, 2), *range(1, 2 * relays, 2)]
    actions = table.reshape([space.buffer + 1, 6] * relays).transpose(fills_first)
    digits = 3 * (states[:, :relays] == USABLE) + states[:, relays:]
    columns = digits @ 6 ** np.arange(relays)[::-1]
    return actions.reshape(len(space.fills), -1).take(columns, axis=1)


@kernel
def _add_preferences(preferences: NDArray[np.uint8], usable: Floats, moves: Moves) -> None:
    relays = len(usable)
    left = np.empty_like(usable)  # each relay's cases in which none of its links was taken so far
    for row in range(len(preferences)):
        left[:] = usable
        none = 1.0
        for link in preferences[row]:
            if link == 2 * relays:
                break
            cases = left[link % relays] if link < relays else left[link % relays].T
            taken, passed = cases[1, 0] + cases[1, 1], cases[0, 0] + cases[0, 1]
            if taken > 0:
                moves.success[row, link] = none * taken / (taken + passed)
                none *= passed / (taken + passed)
                cases[1, 0] = cases[1, 1] = 0.0
        moves.cop[row] = none


def preference_moves(grades: Grades, space: Space, preferences: NDArray[np.uint8]) -> Moves:
    """For a policy that takes the first link that looks usable, from each state's list."""
    moves = no_moves(space)
    _add_preferences(preferences, grades.usable, moves)
    if grades.seen_states[LEAKY] != USABLE:
        return moves
    leaky, secure = grades.by_link[:, [LEAKY, SECURE]].T
    strong = np.where(leaky + secure > 0, leaky + secure, 1)
    return Moves(moves.success * (secure / strong), moves.cop, moves.success @ (leaky / strong))
