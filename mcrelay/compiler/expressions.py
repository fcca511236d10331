"""Compiling expressions, except for what a call does."""

import ast
import builtins
import inspect
import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from mcrelay.compiler import library, operators
from mcrelay.compiler.containers import (
    entries_of,
    get_item,
    in_memory,
    in_python,
    is_plain,
    is_settled,
    items_of,
    new_list,
    span_of,
)
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.loops import unrolling
from mcrelay.compiler.memory import Row, Table
from mcrelay.compiler.operators import truth
from mcrelay.compiler.parts import Parts
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import (
    Bound,
    Closure,
    Either,
    Frame,
    Items,
    Live,
    Lost,
    Mask,
    NotConstantError,
    RefusedError,
    Span,
    Text,
)
from mcrelay.model.constants import Unusable
from mcrelay.model.source import is_ours

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_,
    ast.In: operator.contains,
    ast.NotIn: operator.contains,
}
_MOST_PRODUCTS = 16


def _cell_contents(cell: Any) -> Any:
    return cell.cell_contents


def _formatted(*parts: Any) -> str:
    return "".join(map(format, parts[::2], parts[1::2]))


class Expressions(Parts):
    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def bind(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.expr) -> Any:
        compile_node = getattr(self, f"_{type(node).__name__.lower()}", None)
        if compile_node is None:
            raise RefusedError(
                f"`{ast.unparse(node)[:60]}` is not supported; use numbers, tuples and lists"
            )
        value = compile_node(node)
        if isinstance(value, Lost):
            problem = f"{value.name} changes in a loop, so it must be a number or a tuple of them"
            raise unrolling(self, value.site, NotConstantError(problem))
        if isinstance(value, Unusable):
            raise RefusedError(value.why)
        if isinstance(value, Items) and value.site is None:
            value.site = self.frame.path, node
            if value.site in self.lessons.arrays:
                return in_memory(self, value)
        return value

    def test(self, node: ast.expr) -> Mask:
        return truth(self, self.evaluate(node))

    def outside(self, get: Callable[..., Any], *arguments: Any) -> Any:
        """A constant of the user's. If it has changed by the next run, that compiles again."""
        if is_ours(self.frame.function):
            return get(*arguments)
        return self.known(self.inputs.derive(get, *arguments), True)

    def _constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, complex):
            raise RefusedError("complex numbers are not supported; keep the two parts as floats")
        return node.value

    def look_up(self, name: str) -> Any:
        frame: Frame | None = self.frame
        while frame:
            if name in frame.variables:
                return frame.variables[name]
            frame = frame.outer
        function = self.frame.function
        code = function.__code__
        if name in code.co_varnames + code.co_cellvars:
            self.fail(lambda: UnboundLocalError(f"{name} is used before it is set"))
        if name in code.co_freevars and function.__closure__:
            return self.outside(_cell_contents, function.__closure__[code.co_freevars.index(name)])
        if name in function.__globals__:
            return self.outside(operator.getitem, function.__globals__, name)
        if not hasattr(builtins, name):
            raise RefusedError(f"NameError: name {name!r} is not defined")
        return getattr(builtins, name)

    def _name(self, node: ast.Name) -> Any:
        return self.look_up(node.id)

    def _namedexpr(self, node: ast.NamedExpr) -> Any:
        self.bind(node.target, value := self.evaluate(node.value))
        return value

    def _attribute(self, node: ast.Attribute) -> Any:
        return self.get_attribute(self.evaluate(node.value), node.attr)

    def get_attribute(self, holder: Any, name: str) -> Any:
        if isinstance(holder, Either):
            return self.either(holder, lambda each: self.get_attribute(each, name))
        if isinstance(holder, Live):
            value, is_property = self.attribute(holder, name)
            return self.call(value) if is_property else value
        if isinstance(holder, Input):
            given = self.inputs.derive(getattr, holder, name)
            is_method = callable(given.value) and not inspect.ismethod(given.value)
            return Bound(name, holder) if is_method else self.known(given, False)
        if isinstance(holder, tuple) and hasattr(holder, "_fields"):
            return self._of_record(holder, name)
        if isinstance(holder, QueueRow) and holder.is_single and name in ("full", "capacity"):
            return holder.is_full(self) if name == "full" else holder.queues.capacity
        if isinstance(holder, Items | Row | Table | QueueRow | Span | tuple | list | dict | str):
            return Bound(name, holder)
        if holder is None:
            self.fail(lambda: AttributeError(f"this is None or not set, and so has no {name}"))
        if not is_plain(holder):
            raise self.wrong(f"something with a `{name}`", holder)
        if not hasattr(holder, name):
            raise self.no_such(
                getattr(holder, "__name__", type(holder).__name__), name, dir(holder)
            )
        if isinstance(holder, ModuleType) and is_ours(holder):
            return getattr(holder, name)
        if isinstance(holder, np.ndarray) and callable(getattr(holder, name)):
            return Bound(name, holder)
        return self.outside(getattr, holder, name)

    def _of_record(self, record: Any, name: str) -> Any:
        member = getattr(type(record), name, None)
        if name in record._fields:
            return getattr(record, name)
        if isinstance(member, property):
            return self.call(member.fget, record)
        if isinstance(member, FunctionType):
            return Bound(member, record)
        if hasattr(record, "__getattr__"):
            return self.call(record.__getattr__.__func__, record, name)
        raise self.no_such(f"a {type(record).__name__.lower()}", name, list(record._fields))

    def _subscript(self, node: ast.Subscript) -> Any:
        return get_item(self, self.evaluate(node.value), self.evaluate(node.slice))

    def _slice(self, node: ast.Slice) -> slice:
        return slice(*[end and self.evaluate(end) for end in (node.lower, node.upper, node.step)])

    def evaluate_all(self, nodes: list[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += items_of(self, self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return values

    def _tuple(self, node: ast.Tuple | ast.Set) -> tuple[Any, ...]:
        return tuple(self.evaluate_all(node.elts))

    def _list(self, node: ast.List) -> Items:
        return new_list(self, self.evaluate_all(node.elts))

    def _dict(self, node: ast.Dict) -> dict[Any, Any]:
        keys = [self.fixed(key and self.evaluate(key), "a dict's key") for key in node.keys]
        return dict(zip(keys, self.evaluate_all(node.values), strict=True))

    def _joinedstr(self, node: ast.JoinedStr) -> Any:
        parts = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                form = self.evaluate(part.format_spec) if part.format_spec else ""
                parts.append((self.evaluate(part.value), self.fixed(form, "a format")))
            else:
                parts.append((self.evaluate(part), ""))
        flat = [each for part in parts for each in part]
        return in_python(self, _formatted, *flat) if is_settled(*flat) else Text(tuple(parts))

    def operate(self, function: Callable[..., Any], a: Any, b: Any) -> Any:
        if function is not operator.pow or operators.can_fold(self, a, b):
            return operators.binary(self, function, a, b)
        if isinstance(b, int | float) and b == 0.5:
            return self.call(library.sqrt, a)
        if isinstance(b, int | float) and b % 1 == 0 and abs(b) <= _MOST_PRODUCTS:
            a = a if isinstance(b, int) and b >= 0 else self.call(library.real, a)
            product = self.call(library.whole_power, a, abs(int(b)))
            return product if b >= 0 else operators.binary(self, operator.truediv, 1, product)
        return self.call(library.power, a, b)

    def _binop(self, node: ast.BinOp) -> Any:
        a, b = self.evaluate(node.left), self.evaluate(node.right)
        return self.operate(OPERATORS[type(node.op)], a, b)

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        return operators.unary(self, OPERATORS[type(node.op)], self.evaluate(node.operand))

    def _compare(self, node: ast.Compare) -> Any:
        def chain(a: Any, position: int) -> Any:
            sign, other = node.ops[position], node.comparators[position]
            b = self._tuple(other) if isinstance(other, ast.Set) else self.evaluate(other)
            pair = (b, a) if isinstance(sign, ast.In | ast.NotIn) else (a, b)
            holds = operators.compare(self, OPERATORS[type(sign)], *pair)
            if isinstance(sign, ast.IsNot | ast.NotIn):
                holds = operators.unary(self, operator.not_, holds)
            if position + 1 == len(node.ops):
                return holds
            return self._and_or(True, holds, lambda: chain(b, position + 1), node)

        return chain(self.evaluate(node.left), 0)

    def _and_or(self, is_and: bool, first: Any, rest: Callable[[], Any], node: ast.expr) -> Any:
        is_harmless = not any(isinstance(each, ast.Call | ast.Subscript) for each in ast.walk(node))
        if isinstance(first, Input) and isinstance(node, ast.Compare) and is_harmless:
            return operators.binary(self, operator.and_, first, rest())
        sides = (rest, lambda: first) if is_and else (lambda: self.optional(first)[1], rest)
        return self.branch(truth(self, first), *sides)

    def _boolop(self, node: ast.BoolOp) -> Any:
        def chain(position: int) -> Any:
            value = self.evaluate(node.values[position])
            if position + 1 == len(node.values):
                return value
            is_and = isinstance(node.op, ast.And)
            return self._and_or(is_and, value, lambda: chain(position + 1), node)

        return chain(0)

    def _ifexp(self, node: ast.IfExp) -> Any:
        return self.branch(
            self.test(node.test),
            lambda: self.evaluate(node.body),
            lambda: self.evaluate(node.orelse),
        )

    def _lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        names, defaults = (
            [each.arg for each in node.args.args],
            self.evaluate_all(node.args.defaults),
        )
        return Closure(node, self.frame, dict(zip(names[::-1], defaults[::-1], strict=False)))

    def _generated(self, element: ast.expr, clauses: list[ast.comprehension]) -> Span:
        """Its entries are compiled as they are asked for, so that `any` can stop early."""
        clause, *inner = clauses
        source, home = span_of(self, self.evaluate(clause.iter)), self.frame

        def passing(tests: list[ast.expr]) -> tuple[Mask, Any]:
            if tests:
                return self.branch(
                    self.test(tests[0]), lambda: passing(tests[1:]), lambda: (False, None)
                )
            if inner:
                return True, tuple(entries_of(self, self._generated(element, inner)))
            return True, self.evaluate(element)

        def entry(index: Any) -> tuple[Mask, Any]:
            present, item = source.entry(index)
            frame = Frame(home.function, (*home.path, clause), {}, home, home.receiver, home.node)
            self.frames.append(frame)
            try:
                self.bind(clause.target, item)
                present, value = self.branch(
                    present, lambda: passing(clause.ifs), lambda: (False, None)
                )
            finally:
                self.frames.pop()
            return present, value if present is True else self.optional(value)[1]

        has_gaps = source.has_gaps or bool(clause.ifs)
        span = Span(source.count, entry, source.most, has_gaps, source.must_unroll)
        if not inner:
            return span
        entries = [
            (self.both(outer, present), value)
            for outer, group in entries_of(self, span)
            for present, value in group
        ]
        return span_of(self, Items(entries))

    def _generatorexp(self, node: ast.GeneratorExp) -> Span:
        return self._generated(node.elt, node.generators)

    def _listcomp(self, node: ast.ListComp) -> Items:
        entries = entries_of(self, self._generated(node.elt, node.generators))
        return Items(entries, self.mask, self.loops)

    def _call(self, node: ast.Call) -> Any:
        function, arguments = self.evaluate(node.func), self.evaluate_all(node.args)
        keywords = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                names = self.fixed(
                    in_python(self, tuple, value) if is_settled(value) else tuple(value), ""
                )
                keywords |= {name: get_item(self, value, name) for name in names}
        self.calling = node
        return self.call(function, *arguments, **keywords)
