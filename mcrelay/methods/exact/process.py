"""A model as a Markov decision process, and the chain that a choice of options makes of it.

`draw` leads from a *state*, which is what a slot hands on, to a *decision*, which is what the
policy sees. There the policy takes an *option*, and `play` leads to a state.
"""

from typing import NamedTuple

from scipy.sparse import csr_array, vstack

from mcrelay.errors import UnsolvableError
from mcrelay.methods.exact.transitions import Floats, Indices, Transitions

_MOST_TRANSITIONS = 8_000_000
_STATES_AT_ONCE = 2048


class Branches(NamedTuple):
    """Where one part of a slot can lead."""

    first_options: Indices
    """For each source, and one more for the end."""
    moves: csr_array
    """A row for each option."""
    means: Floats
    """What each option adds to each total."""


class Process(NamedTuple):
    start: Floats
    opening: Branches
    closing: Branches
    totals: list[str]

    def transitions(self, closing: csr_array) -> Transitions:
        """Of whole slots, given a row of moves for each decision."""
        parts, count = [], len(self.start)
        for first in range(0, count, _STATES_AT_ONCE):
            parts.append(self.opening.moves[first : first + _STATES_AT_ONCE] @ closing)
            if sum(part.nnz for part in parts) > _MOST_TRANSITIONS:
                raise UnsolvableError(
                    f"the chain has over {_MOST_TRANSITIONS:,} transitions between its {count:,} "
                    "states; make the model smaller, or use `run`"
                )
        return Transitions.of(vstack(parts))

    def under(self, options: Indices) -> tuple[Transitions, Floats]:
        """With an option for each decision: the chain, and what a slot adds to each total."""
        means = self.opening.means + self.opening.moves @ self.closing.means[options]
        return self.transitions(self.closing.moves[options]), means
