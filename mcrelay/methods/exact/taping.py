"""A model whose draws are read from a tape, so that the lanes can play each way that a slot can go.

The tape lists the branch taken at each draw. After a play it is turned like an odometer: the last
draw that has another branch takes that one, and the draws after it start again from their first.
"""

from collections.abc import Sequence
from typing import Any

from numpy import uint32

from mcrelay.methods.deployment import NO_ACTION, AnyAllowed
from mcrelay.model import slot
from mcrelay.model.fields import state
from mcrelay.model.model import Model, with_other_draws
from mcrelay.model.part import check_chance, check_count, checked_total

REFUSAL = "NotImplementedError: "
"""Marks the faults that stop only `solve`. Being of that type, they name the user's line."""
_MOST_DRAWS = 256


class Taped(Model, in_play=True):
    """Its own names all begin with `_tape`, to keep clear of the user's."""

    _tape = state(int, _MOST_DRAWS)
    _tape_given = state(int)
    """How many of the next play's branches are on the tape. With 0, it is the first way."""
    _tape_used = state(int)
    _tape_last_open = state(int)
    """How many draws there were, up to the last one that has another branch."""
    _tape_weight = state(float)
    """The chance of the branches taken."""
    _tape_action = state(int)

    def _tape_rewind(self) -> None:
        self._tape_used = self._tape_last_open = 0
        self._tape_weight = 1.0

    def _tape_turn(self) -> None:
        self._tape_given = self._tape_last_open
        if self._tape_given > 0:
            self._tape[self._tape_given - 1] += 1

    def _tape_branch(self, count: int) -> int:
        """Which of so many branches to take."""
        if count == 1:
            return 0
        place = self._tape_used
        if place == _MOST_DRAWS:
            raise NotImplementedError(
                f"`solve` takes at most {_MOST_DRAWS} draws in a row; in place of a loop of them, "
                "use one `choice`"
            )
        taken = self._tape[place] if place < self._tape_given else 0
        self._tape[place] = taken
        self._tape_used += 1
        if taken + 1 < count:
            self._tape_last_open = self._tape_used
        return taken

    def chance(self, p: float) -> bool:
        check_chance(p)
        if not 0 < p < 1:
            return p > 0
        happens = self._tape_branch(2) == 1
        self._tape_weight *= p if happens else 1 - p
        return happens

    def choice(self, probabilities: Sequence[float]) -> int:
        total = checked_total(probabilities)
        left, chosen = self._tape_branch(sum(p > 0 for p in probabilities)), 0
        for index, p in enumerate(probabilities):
            if p > 0:
                if left == 0:
                    chosen = index
                    self._tape_weight *= p / total
                left -= 1
        return chosen

    def integer(self, count: int) -> int:
        check_count(count)
        self._tape_weight /= count
        return self._tape_branch(count)

    def _word(self) -> uint32:
        if self._tape_used >= 0:  # always; but what follows the draw is then compiled as usual
            raise NotImplementedError(
                "`solve` takes only `chance`, `choice` and `integer`, and this draw has no end of "
                "outcomes; draw what matters of it, as in self.chance(math.exp(-threshold / mean)) "
                "for a link, or use `run`"
            )
        return super()._word()

    @property
    def slot(self) -> int:
        if self._tape_used >= 0:
            raise NotImplementedError(
                "`solve` cannot use self.slot, which never repeats; keep an age or a phase in the "
                "state, or use `run`"
            )
        return 0


def taped(model: Model) -> Taped:
    return with_other_draws(model, Taped)


class EachAllowed(slot.Chooser):
    """Takes each open action in turn, as a branch that has no chance of its own."""

    def choose(self, net: Any) -> int:
        net._tape_action = self.among_allowed(net)[0]
        return net._tape_action

    def among_allowed(self, net: Any) -> tuple[int, int]:
        """An action, and how many are open."""
        count = sum(bool(slot.looking(net.allows, action)) for action in range(net.actions))
        if count == 0:
            raise ValueError(NO_ACTION)
        left, chosen = net._tape_branch(count), 0
        for action in range(net.actions):
            if slot.looking(net.allows, action):
                chosen = action if left == 0 else chosen
                left -= 1
        return chosen, count


class _AtRandom(EachAllowed):
    def choose(self, net: Any) -> int:
        action, count = self.among_allowed(net)
        net._tape_weight /= count
        return action


def on_the_tape(chooser: slot.Chooser) -> slot.Chooser:
    """`AnyAllowed` makes a continuous draw, so one that does the same by branches stands in."""
    return _AtRandom() if type(chooser) is AnyAllowed else chooser


def start(net: Taped, chooser: slot.Chooser) -> None:
    net._tape_rewind()
    slot.start(net, chooser)
    net._tape_turn()


def open_slot(net: Taped, chooser: slot.Chooser) -> None:
    net._tape_rewind()
    slot.open_slot(net, chooser)
    net._tape_turn()


def close_slot(net: Taped, chooser: slot.Chooser) -> None:
    net._tape_rewind()
    slot.close_slot(net, chooser)
    net._tape_turn()
