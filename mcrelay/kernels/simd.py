"""The vector tricks: a loop that LLVM must vectorise, a branch-free select and aligned storage."""

import re
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import DTypeLike, NDArray

from mcrelay.kernels.compiler import Jitted

_WIDTH, _INTERLEAVE = 16, 2
LANE_GROUP = _WIDTH * _INTERLEAVE
"""Lanes that one turn of a vector loop handles."""

_I32 = ir.IntType(32)
_WIDENED = (
    "floor|ceil|trunc|rint|round|fabs|fmin|fmax|copysign|sqrt|pow|exp|exp2|log|log2|log10"
    "|sin|cos|tan|asin|acos|atan|atan2|sinh|cosh|tanh"
)
"""The C functions that LLVM knows as intrinsics, and so can call in a vector loop."""
_SCALAR_ONLY = re.compile(rf"= alloca |\bcall [^@\n]*@(?!llvm\.|({_WIDENED})f?\()")


class _Distinct(ir.MDValue):
    """A `distinct` metadata node, which llvmlite cannot spell."""

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, [], name=str(len(module.metadata)))

    def descr(self, buf: list[str]) -> None:
        buf.append("distinct ")
        super().descr(buf)

    __eq__, __hash__ = object.__eq__, object.__hash__


def _is_scalar_only(compiled: Any) -> bool:
    """Whether, with all inlined, it calls out or has scratch that lanes would share.

    Such a loop gets no hints: LLVM prints a remark whenever it cannot meet one.
    """
    compiled.library._ensure_finalized()
    function = compiled.library.get_function(compiled.fndesc.llvm_func_name)
    return bool(_SCALAR_ONLY.search(str(function)))


def _mark_parallel(module: ir.Module, body: ir.Block) -> None:
    accesses, hints = _Distinct(module), _Distinct(module)
    settings = [
        ["llvm.loop.parallel_accesses", accesses],
        ["llvm.loop.unroll.disable"],
        ["llvm.loop.vectorize.width", _I32(_WIDTH)],
        ["llvm.loop.interleave.count", _I32(_INTERLEAVE)],
    ]
    hints.operands = (hints, *map(module.add_metadata, settings))
    for instruction in body.instructions:
        if isinstance(instruction, ir.CallInstr):  # inlining hands this to each load and store
            instruction.set_metadata("llvm.access.group", accesses)
    body.terminator.set_metadata("llvm.loop", hints)


def _each_lane(typing: Any, step: Any, block: Any, *args: Any) -> Any:
    call = step.get_call_type(typing, (types.intp, block, *args), {})

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = step.dispatcher.overloads[call.args]
        context.add_linking_libs([compiled.library])
        function = context.declare_function(builder.module, compiled.fndesc)
        groups = builder.load(builder.bitcast(values[1], _I32.as_pointer()))
        groups = builder.zext(groups, cgutils.intp_t)
        lanes = builder.mul(groups, groups.type(LANE_GROUP))
        largest = cgutils.alloca_once_value(builder, _I32(0))
        builder.store(_I32(0), largest)
        with cgutils.for_range(builder, lanes) as loop:
            arguments = [loop.index, values[1], *cgutils.unpack_tuple(builder, values[2])]
            _, value = context.call_conv.call_function(
                builder, function, call.return_type, call.args, arguments
            )
            if call.return_type == types.int32:
                so_far = builder.load(largest)
                larger = builder.icmp_signed(">", value, so_far)
                builder.store(builder.select(larger, value, so_far), largest)
            body = builder.block
        if not _is_scalar_only(compiled):
            _mark_parallel(builder.module, body)
        return builder.load(largest)

    return types.int32(step, block, types.StarArgTuple.from_types(args)), codegen


each_lane: Jitted = intrinsic(_each_lane)
"""`each_lane(step, block, *args)` calls `step(lane, block, *args)` for each lane in use.

It promises LLVM that lanes are independent. The record `block` starts with the number of lane
groups in use, as an int32. If `step` returns an int32, the largest (or 0) is returned. `step`
must not raise.
"""


def _select(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    return yes(types.boolean, yes, yes), lambda _, builder, __, values: builder.select(*values)


_SELECT: Jitted = intrinsic(_select)


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, in the type of `yes`: Numba cannot widen it, nor LLVM branch."""
    return yes if condition else no


@overload(where, jit_options={"forceinline": True}, strict=False)
def _compile_where(condition: Any, yes: Any, no: Any) -> Any:
    if any(isinstance(each, types.Array) for each in (condition, yes, no)):
        return lambda condition, yes, no: np.where(condition, yes, no)
    if isinstance(condition, types.Boolean | types.Integer):
        return lambda condition, yes, no: _SELECT(condition, yes, no)
    return None


def has_feature(context: Any, feature: str) -> bool:
    """Whether the processor that Numba compiles for has a feature, such as `avx512f`."""
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _leading_zeros(typing: Any, word: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (word,) = values
        if has_feature(context, "avx512cd") or not has_feature(context, "sse2"):
            return builder.ctlz(word, cgutils.true_bit)
        # Older x86 has no such vector instruction, so read a float's exponent. With the bit below
        # the top one cleared, rounding cannot carry into it.
        top = builder.and_(word, builder.not_(builder.lshr(word, _I32(1))))
        exponent = builder.lshr(
            builder.bitcast(builder.uitofp(top, ir.FloatType()), _I32), _I32(23)
        )
        return builder.and_(builder.sub(_I32(127 + 31), exponent), _I32(31))

    return types.uint32(types.uint32), codegen


leading_zeros: Jitted = intrinsic(_leading_zeros)
"""Of a uint32 that is not 0."""


def _on_stack(typing: Any, size: Any, kind: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(kind.instance_type)
        space = cgutils.alloca_once(builder, ir.ArrayType(item, size.literal_value))
        return builder.bitcast(space, item.as_pointer())

    return types.CPointer(kind.instance_type)(size, kind), codegen


on_stack: Jitted = intrinsic(prefer_literal=True)(_on_stack)
"""`on_stack(size, dtype)` points at scratch in the caller's frame. The size must be a constant."""


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
