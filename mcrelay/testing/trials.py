"""Playing one example slot by slot, in Python and in the lanes, until something fails."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.program import Entry
from mcrelay.errors import ModelError
from mcrelay.kernels.words import first_words
from mcrelay.model import slot
from mcrelay.model.model import Model
from mcrelay.model.playing import Player, copy_of, set_state
from mcrelay.testing.agreement import copy_to_lanes, difference
from mcrelay.testing.failures import Slot

Invariant = Callable[[Slot], Any]

NETWORKS = 4
"""Side by side, so that the lanes take different branches, as they do in a run."""
DISAGREEMENT = "disagreement"


class Example(NamedTuple):
    model: Model
    start: Mapping[str, Any]
    seed: int


class Failure(NamedTuple):
    cause: Any
    """An invariant, the type of an error, or `DISAGREEMENT`. Shrinking keeps to one cause."""
    problem: str
    slots: list[Slot]
    error: Exception | None = None


class _Watcher(slot.Observer):
    """In Python, keeps the action, and the network as the policy found it."""

    before: Any = None
    action: int | None = None

    def chosen(self, net: Any, action: int) -> None:
        self.before, self.action = copy_of(net), int(action)


class _ActionNoter(slot.Observer):
    def chosen(self, net: Any, action: int) -> None:
        slot.note("action", action)


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _raised(error: Exception, slots: list[Slot]) -> Failure:
    return Failure(type(error), f"plain Python raises {_described(error)}", slots, error)


def _python_slot(player: Player, history: list[Slot]) -> Failure | None:
    """Play a slot, and add it to the history."""
    watcher, failure = _Watcher(), None
    player.totals.clear()
    try:
        player.step(watcher)
    except Exception as error:
        failure = _raised(error, history)
    after = copy_of(player.network)
    before = after if watcher.action is None else watcher.before
    history.append(Slot(before, watcher.action, after, Counter(player.totals)))
    return failure


def _fault(blocks: Blocks, entry: Entry) -> ModelError | None:
    blocks.clear_totals()
    try:
        blocks.run(entry)
    except ModelError as error:
        return error
    return None


def _stopped(blocks: Blocks, entry: Entry, histories: list[list[Slot]]) -> Failure | None:
    """Run what Python has just played without an error."""
    before = blocks.get_state()
    if not (error := _fault(blocks, entry)):
        return None
    # A fault does not say which network met it, so each is tried on its own.
    for index, history in enumerate(histories):
        blocks.set_state({name: each[..., [index]] for name, each in before.items()})
        if own := _fault(blocks, entry):
            return Failure(DISAGREEMENT, f"only the compiled code stops: {own}", history, own)
    return Failure(DISAGREEMENT, f"only the compiled code stops: {error}", histories[0], error)


@dataclass(frozen=True)
class Trial:
    example: Example
    invariants: Sequence[Invariant]
    in_python: slot.Chooser
    in_lanes: slot.Chooser | None
    """With None, only Python plays."""
    tolerance: float

    def failure(self, draws: Sequence[int]) -> Failure | None:
        """Play a slot for each of `draws`, a number that fixes that slot's random numbers alone.

        So a slot can be left out, and the others keep their luck.
        """
        model, start, seed = self.example
        parts = model, self.in_lanes, _ActionNoter()
        blocks = self.in_lanes and Blocks([slot.start, slot.play_slot], parts, NETWORKS, seed)
        try:
            players = [Player(model, self.in_python, seed, index) for index in range(NETWORKS)]
        except Exception as error:
            return _raised(error, [])
        histories: list[list[Slot]] = [[] for _ in players]
        for player in players:
            set_state(player.network, start)
        if blocks:
            if failure := _stopped(blocks, slot.start, histories):
                return failure
            copy_to_lanes(players[0].network, blocks, start)
        for number in draws:
            streams = NETWORKS * (1 + number) + np.arange(NETWORKS, dtype=np.uint64)
            words = np.array(first_words(np.full(1, seed, np.uint64), streams))
            for player, history, own in zip(players, histories, words.T, strict=True):
                player.network._stream = own
                if failure := _python_slot(player, history) or self._broken(history):
                    return failure
            if blocks:
                blocks["_stream"] = words
                if failure := self._disagreement(blocks, players, histories):
                    return failure
        return None

    def _broken(self, history: list[Slot]) -> Failure | None:
        for invariant in self.invariants:
            name = getattr(invariant, "__name__", repr(invariant))
            try:
                verdict = invariant(history[-1])
                if verdict is not None and not verdict:
                    return Failure(invariant, f"{name} does not hold", history)
            except Exception as error:
                return Failure(invariant, f"{name} fails with {_described(error)}", history, error)
        return None

    def _disagreement(
        self, blocks: Blocks, players: list[Player], histories: list[list[Slot]]
    ) -> Failure | None:
        if failure := _stopped(blocks, slot.play_slot, histories):
            return failure
        for index, (player, history) in enumerate(zip(players, histories, strict=True)):
            python, lanes = history[-1].action, blocks.notes["action"][0, index]
            if python != lanes:
                problem = f"the action is {python} in Python, and {lanes} compiled"
                return Failure(DISAGREEMENT, problem, history)
            if found := difference(player, blocks, index, self.tolerance):
                return Failure(DISAGREEMENT, found, history)
        return None
