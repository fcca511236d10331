"""Compiling functions of a network into kernels that run them over blocks of lanes."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from mcrelay.compiler import faults, machine
from mcrelay.compiler.inputs import Inputs
from mcrelay.compiler.ir import DOUBLE, SINGLE
from mcrelay.compiler.kernel import Kernel
from mcrelay.compiler.lanes import Lessons
from mcrelay.compiler.parts import TOTAL, Declarations
from mcrelay.compiler.statements import Translator
from mcrelay.compiler.values import NoLaneError, RefusedError
from mcrelay.errors import ModelError
from mcrelay.model.source import is_ours

Entry = Callable[..., Any]
"""A function of the parts of one network, the model first."""

_MOST_READINGS, _MOST_KEPT, _MOST_QUICK_WORK = 100, 200, 1000


class Program:
    """Kernels that share one layout. They serve any parts for which `inputs` has values."""

    def __init__(
        self, entries: Sequence[Entry], parts: Sequence[Any], keeps_drawn: bool, width: int
    ) -> None:
        self._entries, self._parts, self._keeps_drawn = entries, parts, keeps_drawn
        self._width = width
        lessons, has_pruned = Lessons(), False
        for _ in range(_MOST_READINGS):
            lessons.is_new = False
            translated = self._translate(lessons)
            if lessons.is_new:
                continue
            unread = self.declared.optional - self._needed(translated, self.layout.fields)
            if has_pruned or not unread:
                break
            lessons.unread, has_pruned = unread, True
        else:
            raise ModelError("the model has too many loops and lists; use `drawn` arrays")
        self.totals = [name for name in self.layout.fields if name.startswith(TOTAL)]
        self.peaks = {name.removeprefix(TOTAL) for name in self.declared.peaks}
        self.fractional = {name.removeprefix(TOTAL) for name in self.declared.fractional}
        matters = self._needed(translated, self.totals, has_faults=False)
        fields = {name: field for name, field in self.declared.fields.items() if name in matters}
        self.levels = [name for name, each in fields.items() if not (each.is_drawn or each.grows)]
        """The state that must settle: that on which some total depends."""
        self.reads_slot = "_slot" in matters and not translated[0].trusts_indices
        self.spans = [span for lanes in translated for span in lanes.spans]
        self.work = max(sum(lanes.work for lanes in translated[1:] or translated), 10)
        self.has_open_loops = any(lanes.has_open_loops for lanes in translated)
        self.may_be_slow = self.has_open_loops or any(
            lanes.has_users_loops and lanes.work > _MOST_QUICK_WORK for lanes in translated
        )
        self.kernels = {
            entry: Kernel(lanes, self.may_be_slow)
            for entry, lanes in zip(entries, translated, strict=True)
        }
        self.fault_rows = max((len(f.stored) for t in translated for f in t.faults), default=1)
        del self._parts

    def _translate(self, lessons: Lessons) -> list[Translator]:
        processor, model = machine.processor(), self._parts[0]
        self.inputs, self.declared = (
            Inputs(self._parts),
            Declarations(self._width, self._keeps_drawn),
        )
        self.layout, translated = self.declared.layout, []
        for entry in self._entries:
            real = SINGLE if model.single_precision else DOUBLE
            lanes = Translator(self.declared, real, self.inputs, lessons)
            lanes.trusts_indices = all(map(is_ours, type(model).__mro__[:-1]))
            lanes.counts_leading_zeros = processor.counts_leading_zeros or self._width == 1
            lanes.has_quick_masked_stores = processor.has("avx512f")
            try:
                lanes.call(entry, *map(lanes.live, self.inputs.roots))
            except NoLaneError:
                pass
            except RefusedError as error:
                if not lessons.is_new:
                    raise faults.refusal(error.place, str(error)) from None
            if lanes.has_crossed_passes:
                lessons.has_passes, lessons.is_new = False, True
            translated.append(lanes)
        return translated

    def _needed(
        self, translated: list[Translator], names: Any, has_faults: bool = True
    ) -> set[str]:
        """What these places in memory are made from, over any number of calls of any kernel."""
        roots = {
            name for name in names if name not in self.declared.optional and ":ring" not in name
        }
        roots |= {"fault", "note"} if has_faults else set()
        while True:
            reached = {name for lanes in translated for name in lanes.reached_from(list(roots))}
            reached = {name for name in reached if name and not name.startswith("%")}
            if reached == roots:
                return roots
            roots = reached


_PROGRAMS: dict[Any, list[Program]] = {}
_LOCK = threading.RLock()


def compiled(
    entries: Sequence[Entry],
    parts: Sequence[Any],
    keeps_drawn: bool = False,
    width: int | None = None,
) -> tuple[Program, list[Any]]:
    """A program for these parts, and its inputs' values.

    With `keeps_drawn`, what one kernel draws is there for the next. `width` is the lanes of a
    block, by default as many as suit the processor.
    """
    width = width or machine.processor().width
    with _LOCK:
        known = _PROGRAMS.setdefault((*entries, *map(type, parts), keeps_drawn, width), [])
        for program in known:
            if (values := program.inputs.values_for(parts)) is not None:
                known.insert(0, known.pop(known.index(program)))
                return program, values
        program = Program(entries, parts, keeps_drawn, width)
        known[:] = [program, *known[:_MOST_KEPT]]
        return program, program.inputs.first_values
