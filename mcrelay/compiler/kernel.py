"""A kernel: the loops that play a translated slot, step after step, in many blocks of lanes."""

import ctypes
import functools
from typing import Any

from mcrelay.compiler import machine
from mcrelay.compiler.loops import MOST_EFFORT
from mcrelay.compiler.parts import Parts

MOST_STEPS = 2**14
"""In one call of a kernel, so that its pending counts stay within 32 bits."""
_GROUP_BYTES, _GROUP_LANES = 2**15, 256
"""Blocks take turns in groups, so that one works while another waits. A group fits the cache."""

_PASS = """\
define internal i32 @{name}(ptr noalias %block, i64 %number, i64 %step, ptr noalias %inputs,
                            ptr noalias %notes, ptr noalias %fault, ptr noalias %turns) #0 {{
entry:
%lane = mul i64 %number, {width}
%noted.at = getelementptr i64, ptr %notes, i64 -1
%noted = load i64, ptr %noted.at
{body}
ret i32 0
}}
"""
_OVER_THE_GROUP = """\
br label %{name}
{name}:
br label %{name}.each
{name}.each:
%{name}.number = phi i64 [%group, %{name}], [%{name}.next, %{name}.played]
%{name}.block = getelementptr inbounds [{size} x i8], ptr %blocks, i64 %{name}.number
%{name}.fault = call i32 @{name}(ptr %{name}.block, i64 %{name}.number, i64 %step, ptr %inputs,
                                 ptr %notes, ptr %fault, ptr %turns) alwaysinline
%{name}.failed = icmp ne i32 %{name}.fault, 0
br i1 %{name}.failed, label %{name}.stop, label %{name}.played, !prof !1
{name}.stop:
ret i32 %{name}.fault
{name}.played:
%{name}.next = add nsw i64 %{name}.number, 1
%{name}.more = icmp slt i64 %{name}.next, %group.end
br i1 %{name}.more, label %{name}.each, label %{name}.done, !llvm.loop !0
{name}.done:
"""
_KERNEL = """\
define i32 @kernel(ptr noalias %blocks, i64 %first, i64 %last, i64 %steps, ptr noalias %inputs,
                   ptr noalias %notes, ptr noalias %fault) #0 {{
entry:
%turns = alloca i32
br label %each.group
each.group:
%group = phi i64 [%first, %entry], [%group.end, %flush.done]
%group.full = add nsw i64 %group, {group}
%group.end = call i64 @llvm.smin(i64 %group.full, i64 %last)
br label %each.step
each.step:
%step = phi i64 [0, %each.group], [%step.next, %step.end]
%effort = phi i32 [0, %each.group], [%effort.next, %step.end]
{passes}
br label %step.end
step.end:
%step.next = add i64 %step, 1
%more.steps = icmp slt i64 %step.next, %steps
%turns.taken = load i32, ptr %turns
%effort.next = add i32 %effort, %turns.taken
%in.time = icmp ule i32 %effort.next, {most_effort}
%goes.on = and i1 %more.steps, %in.time
br i1 %goes.on, label %each.step, label %closing, !llvm.loop !0
closing:
{flush}
%more.groups = icmp slt i64 %group.end, %last
br i1 %more.groups, label %each.group, label %done, !llvm.loop !0
done:
%undone = sub i64 %step.next, %steps
%status = trunc i64 %undone to i32
ret i32 {status}
}}
attributes #0 = {{ nounwind "min-legal-vector-width"="512" }}
!0 = distinct !{{!0}}
!1 = !{{!"branch_weights", i32 1, i32 100000}}
"""
_POINTER, _LONG = ctypes.c_void_p, ctypes.c_int64
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, _POINTER, *[_LONG] * 3, *[_POINTER] * 3)


def functions_of(lanes: Parts) -> dict[str, str]:
    """One for each pass of a slot over one block, and last `flush`, which ends a call."""
    lanes.end_pass()
    lanes.mask = True
    opening = "\n".join([*lanes.entry, "store i32 0, ptr %turns"])
    bodies = {f"pass{index}": f"{opening}\n{body}" for index, body in enumerate(lanes.passes)}
    lanes.flush()
    return {
        name: _PASS.format(name=name, body=body, width=lanes.width)
        for name, body in (bodies | {"flush": lanes.text()}).items()
    }


class Kernel:
    """`call(blocks, first, last, steps, inputs, notes, fault)` gives 0, or a fault's number.

    One that may be slow is given a block at a time. It may also give -n, with n steps left to do.
    """

    def __init__(self, lanes: Parts, may_be_slow: bool) -> None:
        functions, size = functions_of(lanes), lanes.declared.layout.size
        self.faults = lanes.faults
        self.takes_notes = any("%notes" in body for body in lanes.passes)
        may_pause = may_be_slow and not self.takes_notes  # notes go by the call's own steps
        *passes, flush = (_OVER_THE_GROUP.format(name=name, size=size) for name in functions)
        kernel = _KERNEL.format(
            group=max(min(_GROUP_LANES // lanes.width, _GROUP_BYTES // size), 2),
            passes="".join(passes),
            flush=flush,
            most_effort=MOST_EFFORT if may_pause else -1,
            status="%status" if may_pause else 0,
        )
        self.text = "\n".join([*functions.values(), *sorted(lanes.declarations), kernel])

    @functools.cached_property
    def address(self) -> int:
        return machine.address_of(self.text, "kernel")

    @functools.cached_property
    def call(self) -> Any:
        return _SIGNATURE(self.address)
