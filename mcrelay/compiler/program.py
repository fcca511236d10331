"""Compiling functions of a network into kernels that run them over blocks of lanes."""

import ctypes
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from mcrelay.compiler import faults, machine
from mcrelay.compiler.inputs import Inputs
from mcrelay.compiler.ir import DOUBLE, SINGLE
from mcrelay.compiler.lanes import Fault, Lessons
from mcrelay.compiler.loops import MOST_EFFORT
from mcrelay.compiler.parts import TOTAL, Declarations
from mcrelay.compiler.statements import Translator
from mcrelay.compiler.values import NoLaneError, RefusedError
from mcrelay.errors import ModelError
from mcrelay.model.source import is_ours

Entry = Callable[..., Any]
"""A function of the parts of one network, the model first."""

MOST_STEPS = 2**14
"""In one call of a kernel, so that its pending counts stay within 32 bits."""
_MOST_PASSES, _MOST_KEPT, _MOST_QUICK_WORK = 100, 200, 1000

_KERNEL = """\
define i32 @kernel(ptr noalias %blocks, i64 %first, i64 %last, i64 %steps, ptr noalias %inputs,
                   ptr noalias %notes, ptr noalias %fault) #0 {{
entry:
%turns = alloca i32
%noted.at = getelementptr i64, ptr %notes, i64 -1
%noted = load i64, ptr %noted.at
{entry}
br label %each.block
each.block:
%index = phi i64 [%first, %entry], [%index.next, %block.end]
%block = getelementptr inbounds [{size} x i8], ptr %blocks, i64 %index
%lane = mul i64 %index, {width}
{opening}
br label %each.step
each.step:
%step = phi i64 [0, %each.block], [%step.next, %step.end]
%effort = phi i32 [0, %each.block], [%effort.next, %step.end]
store i32 0, ptr %turns
{body}
br label %step.end
step.end:
%step.next = add i64 %step, 1
%more.steps = icmp slt i64 %step.next, %steps
%turns.taken = load i32, ptr %turns
%effort.next = add i32 %effort, %turns.taken
%in.time = icmp ule i32 %effort.next, {most_effort}
%goes.on = and i1 %more.steps, %in.time
br i1 %goes.on, label %each.step, label %block.end, !llvm.loop !0
block.end:
{closing}
%index.next = add i64 %index, 1
%more.blocks = icmp slt i64 %index.next, %last
br i1 %more.blocks, label %each.block, label %done, !llvm.loop !0
done:
%undone = sub i64 %step.next, %steps
%status = trunc i64 %undone to i32
ret i32 {status}
}}
{declarations}
attributes #0 = {{ nounwind "min-legal-vector-width"="512" "probe-stack"="inline-asm" }}
!0 = distinct !{{!0}}
!1 = !{{!"branch_weights", i32 1, i32 100000}}
"""
_POINTER, _LONG = ctypes.c_void_p, ctypes.c_int64
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, _POINTER, *[_LONG] * 3, *[_POINTER] * 3)


class Kernel:
    """`call(blocks, first, last, steps, inputs, notes, fault)` gives 0, or a fault's number.

    One that may be slow is given a block at a time. It may also give -n, with n steps left to do.
    """

    def __init__(self, text: str, stops: list[Fault]) -> None:
        self.text, self.faults, self.takes_notes = text, stops, text.count("%notes") > 2

    @functools.cached_property
    def address(self) -> int:
        return machine.address_of(self.text, "kernel")

    @functools.cached_property
    def call(self) -> Any:
        return _SIGNATURE(self.address)


class Program:
    """Kernels that share one layout. They serve any parts for which `inputs` has values."""

    def __init__(self, entries: Sequence[Entry], parts: Sequence[Any], keeps_drawn: bool) -> None:
        self._entries, self._parts, self._keeps_drawn = entries, parts, keeps_drawn
        lessons, has_pruned = Lessons(), False
        for _ in range(_MOST_PASSES):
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
        self.work = max(sum(lanes.work for lanes in translated[1:] or translated), 10)
        self.has_open_loops = any(lanes.has_open_loops for lanes in translated)
        self.may_be_slow = self.has_open_loops or any(
            lanes.has_users_loops and lanes.work > _MOST_QUICK_WORK for lanes in translated
        )
        self.kernels = dict(zip(entries, map(self._kernel, translated), strict=True))
        self.fault_rows = max((len(f.stored) for t in translated for f in t.faults), default=1)
        del self._parts

    def _translate(self, lessons: Lessons) -> list[Translator]:
        processor, model = machine.processor(), self._parts[0]
        self.inputs, self.declared = (
            Inputs(self._parts),
            Declarations(processor.width, self._keeps_drawn),
        )
        self.layout, translated = self.declared.layout, []
        for entry in self._entries:
            real = SINGLE if model.single_precision else DOUBLE
            lanes = Translator(self.declared, real, self.inputs, lessons)
            lanes.trusts_indices = all(map(is_ours, type(model).__mro__[:-1]))
            lanes.counts_leading_zeros = processor.counts_leading_zeros
            try:
                lanes.call(entry, *map(lanes.live, self.inputs.roots))
            except NoLaneError:
                pass
            except RefusedError as error:
                if not lessons.is_new:
                    raise faults.refusal(error.place, str(error)) from None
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

    def _kernel(self, lanes: Translator) -> Kernel:
        body, lanes.lines, lanes.mask = lanes.text(), [], True
        lanes.flush()
        zeros = f"store <{lanes.width} x i32> zeroinitializer"
        may_pause = self.may_be_slow and "%notes" not in body  # notes go by the call's own steps
        text = _KERNEL.format(
            most_effort=MOST_EFFORT if may_pause else -1,
            status="%status" if may_pause else 0,
            entry="\n".join(lanes.entry),
            opening="\n".join(f"{zeros}, ptr {room.name}" for room in lanes.pending.values()),
            body=body,
            closing=lanes.text(),
            declarations="\n".join(sorted(lanes.declarations)),
            size=self.layout.size,
            width=lanes.width,
        )
        return Kernel(text, lanes.faults)


_PROGRAMS: dict[Any, list[Program]] = {}
_LOCK = threading.RLock()


def compiled(
    entries: Sequence[Entry], parts: Sequence[Any], keeps_drawn: bool = False
) -> tuple[Program, list[Any]]:
    """A program for these parts, and its inputs' values.

    With `keeps_drawn`, what one kernel draws is there for the next.
    """
    with _LOCK:
        known = _PROGRAMS.setdefault((*entries, *map(type, parts), keeps_drawn), [])
        for program in known:
            if (values := program.inputs.values_for(parts)) is not None:
                known.insert(0, known.pop(known.index(program)))
                return program, values
        program = Program(entries, parts, keeps_drawn)
        known[:] = [program, *known[:_MOST_KEPT]]
        return program, program.inputs.first_values
