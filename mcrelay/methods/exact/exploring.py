"""Finding the states that a model can reach, and every move between them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mcrelay.compiler import machine
from mcrelay.compiler.blocks import Blocks
from mcrelay.compiler.parts import TOTAL
from mcrelay.errors import ModelError, UnsolvableError
from mcrelay.methods.exact import taping
from mcrelay.methods.exact.keys import key_form, read_key
from mcrelay.methods.exact.limits import field_obstacle
from mcrelay.methods.exact.numbering import bytes_with_room, numbering_of, with_room
from mcrelay.methods.exact.process import Branches, Process
from mcrelay.methods.exact.walking import (
    DONE,
    FINISHED,
    TOO_MANY_WAYS,
    Block,
    Leg,
    Log,
    Ways,
    walk,
)
from mcrelay.model.model import Model
from mcrelay.model.part import fields_of
from mcrelay.model.slot import Chooser
from mcrelay.progress import Progress, silent

MOST_STATES = 200_000
_MOST_WAYS = 2**16
_MOST_BYTES = 9 * 10**8
_FIRST_WAYS, _FIRST_KEYS = 2**9, 2**10

_BLANK, _STATES, _DECISIONS = range(3)
_LEGS = (
    (taping.start, _BLANK, _STATES),
    (taping.open_slot, _STATES, _DECISIONS),
    (taping.close_slot, _DECISIONS, _STATES),
)


def _fields_in_keys(blocks: Blocks) -> tuple[list[str], list[str]]:
    """Those of a state and of a decision. A policy's own state is part of both."""
    ours, carried, drawn = fields_of(taping.Taped), [], []
    for name, field in blocks.program.declared.fields.items():
        if name.rpartition(".")[2] in ours:
            continue
        if problem := field_obstacle(name, field):
            raise UnsolvableError(problem)
        if not field.is_drawn:
            carried.append(name)
        elif "." not in name:  # what a policy has as `drawn` is its scratch space
            drawn.append(name)
    return carried, carried + drawn


def _block_of(blocks: Blocks) -> Block:
    def offset(name: str) -> int:
        return blocks.program.layout.fields[name][1]

    words = blocks.words[0]
    tape = offset("_tape_given") // 4, offset("_tape_action") // 4, offset("_tape_weight") // 8
    totals = np.array([offset(name) // 8 for name in blocks.program.totals], np.int64)
    return Block(words, words.view(np.float64), *tape, totals)


def _starts(lengths: NDArray[Any]) -> NDArray[np.int32]:
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts


class _Record:
    """All that one leg has logged."""

    def __init__(self) -> None:
        self.counts = np.zeros(DONE + 1, np.int64)
        self.bytes = 0
        self._pieces: list[list[NDArray[Any]]] = [[] for _ in Log._fields]

    def take(self, log: Log) -> None:
        sources, options, moves = self.counts[:DONE]
        lengths = sources, options, options, moves, moves
        arrays: tuple[Any, ...] = log
        for pieces, array, length in zip(self._pieces, arrays, lengths, strict=True):
            array.resize((length, *array.shape[1:]), refcheck=False)  # quicker than a copy
            pieces.append(array)
            self.bytes += array.nbytes
        self.counts[:DONE] = 0

    def branches(self, targets: int) -> Branches:
        """The pieces are let go one array at a time, as they are large."""
        log = Log(*[np.concatenate(self._pieces.pop(0)) for _ in Log._fields])
        moves = csr_array((log.chances, log.targets, _starts(log.moves)), (len(log.moves), targets))
        return Branches(_starts(log.options), moves, log.means)


class _Search:
    def __init__(self, model: Model, chooser: Chooser) -> None:
        self._lanes = machine.processor().width
        entries, parts = [entry for entry, _, _ in _LEGS], (taping.taped(model), chooser)
        self._blocks = blocks = Blocks(entries, parts, self._lanes, keeps_drawn=True)
        self._block, self._records = _block_of(blocks), [_Record() for _ in _LEGS]
        in_states, in_decisions = _fields_in_keys(blocks)
        state_form, self._owners = key_form(blocks, in_states)
        decision_form, _ = key_form(blocks, in_decisions)
        self._forms = decision_form, state_form, decision_form
        blank = np.empty((1, len(decision_form.places)), np.uint32)
        read_key.py_func(decision_form, self._block.words, 0, blank[0])
        no_states = np.empty((0, len(state_form.places)), np.uint32)
        self._numberings = [
            numbering_of(keys, _FIRST_KEYS) for keys in (blank, no_states, blank[:0])
        ]

    def _count(self, kind: int) -> int:
        return int(self._numberings[kind].used[0])

    def _leg(self, index: int, room: int) -> Leg:
        (entry, source, target), totals = _LEGS[index], len(self._block.totals)
        options, moves, targets = (np.empty(room, np.int32) for _ in range(3))
        return Leg(
            self._blocks.call_of(entry),
            self._forms[source],
            self._numberings[source],
            self._forms[target],
            self._numberings[target],
            np.empty(len(self._forms[target].places), np.uint32),
            Log(options, moves, np.empty((room, totals)), targets, np.empty(room)),
            self._records[index].counts,
        )

    def _walk(self, most_ways: int) -> int:
        """Until room runs out, which also gives Ctrl-C its turn."""
        shape = most_ways, self._lanes
        ways = Ways(
            np.empty(self._lanes, np.int32),
            np.empty(shape, np.int32),
            np.empty(shape, np.uint32),
            np.empty(shape),
            np.empty((*shape, len(self._block.totals))),
        )
        legs = tuple(self._leg(index, most_ways * self._lanes) for index in range(len(_LEGS)))
        status, index = walk(legs, self._block, ways)
        try:
            self._blocks.raise_fault(_LEGS[index][0], max(status, 0))
        except ModelError as error:
            if taping.REFUSAL not in str(error):
                raise
            raise UnsolvableError(str(error).replace(taping.REFUSAL, "")) from None
        for record, leg in zip(self._records, legs, strict=True):
            record.take(leg.log)
        return status

    def _widest(self) -> str:
        keys = self._numberings[_STATES].keys[: self._count(_STATES)].view(np.int32)
        least, most = keys.min(axis=0), keys.max(axis=0)
        word = int(np.argmax(most.astype(np.int64) - least))
        return f"{self._owners[word]} has run from {least[word]:,} to {most[word]:,} so far"

    def _check_size(self) -> None:
        if self._count(_STATES) > MOST_STATES:
            raise UnsolvableError(
                f"the model has over {MOST_STATES:,} states, which is the limit, and "
                f"{self._widest()}; cap what has no bound, make the model smaller, or use `run`"
            )
        size = sum(record.bytes for record in self._records)
        if size + sum(map(bytes_with_room, self._numberings)) > _MOST_BYTES:
            raise UnsolvableError(
                f"the ways in which a slot can go take over {_MOST_BYTES / 1e9:g} GB, after "
                f"{self._count(_STATES):,} states; make the model smaller, draw fewer things in a "
                "slot, or use `run`"
            )

    def _other_streams(self) -> list[Any]:
        names = [name for name in self._blocks.program.layout.fields if name.endswith("._stream")]
        return [self._blocks[name].tolist() for name in names]

    def run(self, progress: Progress) -> None:
        most_ways, streams = _FIRST_WAYS, self._other_streams()
        while (status := self._walk(most_ways)) != FINISHED:
            self._check_size()
            if status == TOO_MANY_WAYS and most_ways == _MOST_WAYS:
                raise UnsolvableError(
                    f"`draw` or `play` can go over {_MOST_WAYS:,} ways from one state; in place of "
                    "many draws, use one `choice` of their sum, or use `run`"
                )
            most_ways = min(2 * most_ways, _MOST_WAYS)
            self._numberings = list(map(with_room, self._numberings))
            progress("finding the states", self._count(_STATES), MOST_STATES)
        self._check_size()
        if self._other_streams() != streams:
            raise UnsolvableError("the policy draws from a random stream of its own; use `run`")

    def process(self) -> Process:
        counts = [self._count(target) for _, _, target in _LEGS]
        self._numberings.clear()
        start, opening, closing = map(_Record.branches, self._records, counts, strict=True)
        totals = [name.removeprefix(TOTAL) for name in self._blocks.program.totals]
        return Process(start.moves.toarray()[0], opening, closing, totals)


def explore(model: Model, chooser: Chooser | None, progress: Progress = silent) -> Process:
    """Under a policy, each decision has one option. With None, it has one for each open action."""
    search = _Search(model, taping.on_the_tape(chooser) if chooser else taping.EachAllowed())
    search.run(progress)
    return search.process()


def can_explore(model: Model, chooser: Chooser | None) -> bool:
    try:
        explore(model, chooser)
    except UnsolvableError:
        return False
    return True
