"""Compiling a rule with Numba, for one lane at a time, so that it cannot crash."""

import contextlib
import functools
import math
import operator
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, imputils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic, typeof_impl

from mcrelay.compiler.jit import Jitted, inlined
from mcrelay.kernels.views import Link, NetworkView
from mcrelay.model.constants import Unusable
from mcrelay.model.freezing import Frozen
from mcrelay.model.rule import Rule

REFUSED = "Refused in a rule: "
"""Marks our own words within Numba's long message."""

REALS = (types.Integer, types.Float, types.Boolean)
_INEXACT = (operator.truediv, operator.itruediv, operator.pow, operator.ipow)
_EXACT = ("add", "sub", "mul", "floordiv", "mod")
_MATCHING = (operator.eq, operator.ne, operator.contains)
_ARITHMETIC = {
    *_INEXACT,
    *[getattr(operator, prefix + name) for name in _EXACT for prefix in ("", "i")],
    *[getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")],
}


def _refuse_unusable(value: Unusable, _: Any) -> Any:
    raise TypingError(f"{REFUSED}{value.why}\n")


typeof_impl.register(Unusable, _refuse_unusable)


def _no_code(context: Any, *_: Any) -> Any:
    return context.get_dummy_value()


def _unless_a_view(typing: Any, value: Any) -> Any:
    """Only fields that a rule names are kept for it, so it must not reach them by position."""
    if getattr(value, "instance_class", None) in (Link, NetworkView):
        raise TypingError(f"{REFUSED}read the fields by name, not by position\n")
    return types.none(value), _no_code


def _holds(kind: Any, wanted: Any) -> bool:
    parts = kind if isinstance(kind, types.BaseTuple) else [getattr(kind, "dtype", kind)]
    return any(isinstance(types.unliteral(each), wanted) for each in (kind, *parts))


def _unless_number_and_text(typing: Any, left: Any, right: Any) -> Any:
    for number, text in ((left, right), (right, left)):
        if isinstance(number, REALS) and _holds(text, types.UnicodeType):
            raise TypingError(
                f"{REFUSED}it compares a number with text; every field is a number, "
                "and `hop` is 0 or 1\n"
            )
    return types.none(left, right), _no_code


unless_a_view: Jitted = intrinsic(_unless_a_view)
unless_number_and_text: Jitted = intrinsic(_unless_number_and_text)


def _narrowing(always: bool) -> Jitted:
    """`narrow(x, other)` is x in float32 if `x op other` would be a float, and else x itself."""

    def narrow(typing: Any, x: Any, other: Any) -> Any:
        is_float = always or isinstance(x, types.Float) or isinstance(other, types.Float)
        casts = is_float and isinstance(x, REALS) and isinstance(other, REALS)

        def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if casts:
                return context.cast(builder, values[0], x, types.float32)
            return imputils.impl_ret_borrowed(context, builder, x, values[0])

        return (types.float32 if casts else x)(x, other), codegen

    return intrinsic(narrow)


def _evened(typing: Any, value: Any) -> Any:
    """Numba can index a tuple by a variable, or loop over it, only if its items share a type."""
    common = typing.unify_types(*value) if type(value) is types.Tuple and len(value) else None
    even = types.UniTuple(common, len(value)) if common is not None else value

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cast = context.cast(builder, values[0], value, even)
        return imputils.impl_ret_borrowed(context, builder, even, cast)

    return even(value), codegen


_EVENED = intrinsic(_evened)
_NARROW = {always: _narrowing(always) for always in (False, True)}


def _call(scope: Any, body: list[Any], place: Any, function: Jitted, *arguments: Any) -> Any:
    """Adds a call to `body`, and gives the variable that holds its result."""
    callee, result = scope.redefine("$added", place), scope.redefine("$added", place)
    body.append(ir.Assign(ir.Global("added", function, place), callee, place))
    body.append(ir.Assign(ir.Expr.call(callee, list(arguments), (), place), result, place))
    return result


def _known(function: Any, variable: Any) -> Any:
    """Its value if that is a constant, and else None."""
    with contextlib.suppress(Exception):  # raised for anything but a constant
        return function.infer_constant(variable)
    return None


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrite(FunctionPass):
    """Adds the guards, and casts where ints meet floats, which would widen to float64 or fail."""

    _name = "mcrelay_rewrite"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body: list[Any] = []
            for statement in block.body:
                step = getattr(statement, "value", None)
                if isinstance(step, ir.Expr):
                    call = functools.partial(_call, block.scope, body, step.loc)
                    if step.op in ("binop", "inplace_binop"):
                        self._narrow(state.func_ir, step, call)
                    elif step.op in ("getitem", "exhaust_iter", "getiter"):
                        self._open(state.func_ir, step, call)
                body.append(statement)
            block.body = body
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True

    @staticmethod
    def _narrow(function: Any, step: Any, call: Any) -> None:
        left, right = step.lhs, step.rhs
        if step.fn in _MATCHING:
            call(unless_number_and_text, left, right)
        if step.fn not in _ARITHMETIC:
            return
        narrow = _NARROW[step.fn in _INEXACT]
        step.lhs = call(narrow, left, right)
        if step.fn is operator.pow and isinstance(_known(function, right), int):
            return  # it becomes a few products
        step.rhs = call(narrow, right, left)

    @staticmethod
    def _open(function: Any, step: Any, call: Any) -> None:
        call(unless_a_view, step.value)
        if step.op == "getiter" or (step.op == "getitem" and _known(function, step.index) is None):
            step.value = call(_EVENED, step.value)


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Rewrite, IRProcessing)
        passes.finalize()
        return [passes]


def _jitted(value: Any) -> Any:
    if not (isinstance(value, FunctionType) and value.__module__ == "__main__"):
        return value
    code = value.__code__
    defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
    count = code.co_argcount + code.co_kwonlyargcount  # Numba has no keyword-only parameters
    value.__code__ = code.replace(co_argcount=count, co_kwonlyargcount=0)
    value.__defaults__, value.__kwdefaults__ = defaults, None
    return inlined(value, boundscheck=True, pipeline_class=_Compiler)


def _as_float32(typing: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], value, types.float32)  # raises on None

    if isinstance(getattr(value, "type", value), REALS):
        return types.float32(value), codegen
    return None


def _nan_if_raised(typing: Any, function: Any, *arguments: Any) -> Any:
    call = function.get_call_type(typing, arguments, {})

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = function.dispatcher.overloads[call.args]
        context.add_linking_libs([compiled.library])
        given = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        status, value = context.call_internal_no_propagate(builder, compiled.fndesc, call, given)
        return builder.select(status.is_error, value.type(math.nan), value)

    return types.float32(function, types.StarArgTuple.from_types(arguments)), codegen


as_float32: Jitted = intrinsic(_as_float32)
nan_if_raised: Jitted = intrinsic(_nan_if_raised)

_COMPILED: dict[str, Jitted] = {}


def compile_rule(written: Rule) -> Jitted:
    """`evaluate(view, values)`: the rule's answer as a float32, or NaN if it gave none."""
    if written.fingerprint not in _COMPILED:
        function = Frozen(written.function, _jitted).function

        @inlined
        def answer(view: Any, values: tuple[Any, ...]) -> float:
            return as_float32(function(view, *values))

        @inlined
        def evaluate(view: Any, values: tuple[Any, ...]) -> float:
            return nan_if_raised(answer, view, values)

        _COMPILED.setdefault(written.fingerprint, evaluate)
    return _COMPILED[written.fingerprint]


def parameter_values(written: Rule) -> tuple[Any, ...]:
    """The `values` for `evaluate`."""
    kinds: dict[type, Any] = {bool: np.bool, int: np.int32, float: np.float32}
    with np.errstate(over="ignore"):
        return tuple(kinds[type(value)](value) for value in written.parameters.values())
