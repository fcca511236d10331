"""Compiling expressions, except for what a call does."""

import ast
import builtins
import dataclasses
import functools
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
    list_of,
    new_list,
    span_of,
)
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.ir import BOOL, INT
from mcrelay.compiler.lanes import Mode
from mcrelay.compiler.loops import unrolling
from mcrelay.compiler.memory import Row, Table, is_array
from mcrelay.compiler.operators import truth
from mcrelay.compiler.parts import Parts
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import (
    UNSET,
    Bound,
    Closure,
    Either,
    Frame,
    Items,
    Live,
    Lost,
    Mask,
    NoLaneError,
    NotConstantError,
    RefusedError,
    Span,
    Text,
)
from mcrelay.model.constants import Unusable, home_of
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
_PURE_MODULES = ("math", "numpy", "scipy", "operator", "_operator", "statistics")
_PURE_BUILTINS = (isinstance, str, hasattr, dict, set, frozenset)
QUEUE_USE = (
    "a queue has `push(field=value)`, `pop()`, `clear()`, `full`, `capacity` and `len(queue)`"
)
NO_METHOD = "`.{}` is not supported here; use a loop, or `len`, `sorted`, `max` and the like"
_ADVICE: dict[type, str] = {
    ast.Yield: "build a list, and return that",
    ast.YieldFrom: "build a list, and return that",
}


def _cell_contents(cell: Any) -> Any:
    return cell.cell_contents


def is_pure(function: Any) -> bool:
    """Whether Python may call it before the run, if its arguments are settled."""
    is_library = home_of(function).partition(".")[0] in _PURE_MODULES
    return is_library or function in _PURE_BUILTINS or hasattr(function, "cache_info")


def _formatted(*parts: Any) -> str:
    return "".join(map(format, parts[::2], parts[1::2], strict=True))


class Expressions(Parts):
    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def bind(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.expr) -> Any:
        compile_node = getattr(self, f"_{type(node).__name__.lower()}", None)
        if compile_node is None:
            advice = _ADVICE.get(type(node), "use numbers, tuples and lists")
            raise RefusedError(f"`{ast.unparse(node)[:60]}` is not supported; {advice}")
        self.check_size()
        value = compile_node(node)
        if isinstance(value, Lost):
            problem = f"{value.name} changes in a loop, so it must be a number or a tuple of them"
            raise unrolling(self, value.site, NotConstantError(problem))
        if isinstance(value, Unusable):
            raise RefusedError(value.why)
        if isinstance(value, Input) and self.mode is Mode.PYTHON and self.inputs.has_failed(value):
            self.lower(value)
        return self.placed(value, node)

    def placed(self, value: Any, node: ast.expr) -> Any:
        """A new list goes into memory, if an earlier pass saw its items assigned to."""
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
            if unset := frame.variables.get(UNSET + name):
                self.check(unset, lambda: UnboundLocalError(f"{name} is used before it is set"))
                if unset is True:
                    raise NoLaneError
            if name in frame.variables:
                return frame.variables[name]
            frame = frame.outer
        function = self.frame.function
        code = function.__code__
        if name in code.co_freevars and function.__closure__:
            return self.outside(_cell_contents, function.__closure__[code.co_freevars.index(name)])
        if name in function.__globals__:
            return self.outside(operator.getitem, function.__globals__, name)
        if not hasattr(builtins, name):
            raise RefusedError(f"NameError: name {name!r} is not defined")
        return getattr(builtins, name)

    def _name(self, node: ast.Name) -> Any:
        value = self.look_up(node.id)
        if isinstance(value, Span) and value.made_in is not None:
            use = self.frame.function, node.id, value
            if use in self.used_up or self.loops > value.made_in:
                raise RefusedError("a generator or `zip` can be used only once; make it a list")
            self.used_up.add(use)
        return value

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
            is_users = inspect.ismethod(given.value) and not is_pure(given.value)
            is_method = callable(given.value) and not is_users
            return Bound(name, holder) if is_method else self.known(given, False)
        if isinstance(holder, tuple) and hasattr(holder, "_fields"):
            return self._of_record(holder, name)
        if isinstance(holder, QueueRow):
            if not (holder.is_single and name in ("full", "capacity", "push", "pop", "clear")):
                raise RefusedError(f"{QUEUE_USE}; pick one of several by its index")
            if name in ("full", "capacity"):
                return holder.is_full(self) if name == "full" else holder.queues.capacity
            return Bound(name, holder)
        if isinstance(holder, Items | Row | Table | Span | tuple | list | dict | str):
            is_known = name in library.METHODS or name in ("append", "extend", "copy")
            if not (is_known or hasattr(holder, name) and is_plain(holder)):
                raise RefusedError(NO_METHOD.format(name))
            return Bound(name, holder)
        if holder is None:
            self.fail(lambda: AttributeError(f"this is None, and so has no {name}"))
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
        holder, index = self.evaluate(node.value), self.evaluate(node.slice)
        is_dict = isinstance(holder.value if isinstance(holder, Input) else holder, dict)
        if is_dict and not (is_plain(index) or is_settled(holder, index)):
            return self.call(library.look_up, holder, index)
        return get_item(self, holder, index)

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
                shown = self.evaluate(part.value)
                shown = tuple(items_of(self, shown)) if isinstance(shown, Row) else shown
                parts.append((shown, self.fixed(form, "a format")))
            else:
                parts.append((self.evaluate(part), ""))
        flat = [each for part in parts for each in part]
        return in_python(self, _formatted, *flat) if is_settled(*flat) else Text(tuple(parts))

    def item_by_item(self, function: Callable[..., Any], *operands: Any) -> Items:
        """As NumPy does it, for numbers and for arrays or lists with one axis."""
        columns = [None if self.is_single(each) else items_of(self, each) for each in operands]
        if len(lengths := {len(column) for column in columns if column is not None}) > 1:
            raise RefusedError(f"these arrays have the lengths {sorted(lengths)}; make them equal")
        results = []
        for index in range(lengths.pop()):
            pairs = zip(operands, columns, strict=True)
            items = [each if column is None else column[index] for each, column in pairs]
            kind = self.kind(*[self.number(each) for each in items if each is not None])
            results.append(function(*items))
            if kind is BOOL and self.kind(self.number(results[-1])) is INT:
                raise RefusedError("NumPy does no arithmetic on bools alone; use & and |, or 1 * x")
        return new_list(self, results, is_array=True)

    def is_single(self, value: Any) -> bool:
        value = self.optional(value)[1]
        return value is None or operators.is_number(self, value)

    def _is_of_arrays(self, *operands: Any) -> bool:
        return not is_settled(*operands) and any(is_array(self, each) for each in operands)

    def operate(self, function: Callable[..., Any], a: Any, b: Any) -> Any:
        if function is operator.matmul and not is_settled(a, b):
            return self.call(np.dot, a, b)
        if self._is_of_arrays(a, b):
            return self.item_by_item(functools.partial(self.operate, function), a, b)
        if function is not operator.pow or operators.can_fold(self, a, b):
            return operators.binary(self, function, a, b)
        if isinstance(b, int | float) and b == 0.5:
            return self.call(library.sqrt, a)
        if isinstance(b, int | float) and b % 1 == 0 and abs(b) <= _MOST_PRODUCTS:
            a = self.number(a) if isinstance(b, int) and b >= 0 else self.call(library.real, a)
            return self.call(library.whole_power, a, int(b))
        return self.call(library.power, a, b)

    def _binop(self, node: ast.BinOp) -> Any:
        a, b = self.evaluate(node.left), self.evaluate(node.right)
        return self.operate(OPERATORS[type(node.op)], a, b)

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        function, value = OPERATORS[type(node.op)], self.evaluate(node.operand)
        if function is operator.not_ or not self._is_of_arrays(value):
            return operators.unary(self, function, value)
        if (
            function is operator.invert
            and self.kind(*map(self.number, items_of(self, value))) is BOOL
        ):
            function = operator.not_
        return self.item_by_item(functools.partial(operators.unary, self, function), value)

    def _related(self, relation: Callable[..., Any], a: Any, b: Any) -> Any:
        compare = functools.partial(operators.compare, self, relation)
        if relation is operator.contains:
            is_lazy = isinstance(b, Span) and not b.is_array
            return self.call(library.contains, b, a) if is_lazy else compare(b, a)
        if relation is not operator.is_ and self._is_of_arrays(a, b):
            return self.item_by_item(compare, a, b)
        return compare(a, b)

    def _compare(self, node: ast.Compare) -> Any:
        def chain(a: Any, position: int) -> Any:
            sign, other = node.ops[position], node.comparators[position]
            b = self._tuple(other) if isinstance(other, ast.Set) else self.evaluate(other)
            holds = self._related(OPERATORS[type(sign)], a, b)
            if isinstance(sign, ast.IsNot | ast.NotIn):
                holds = operators.unary(self, operator.not_, holds)
            if position + 1 == len(node.ops):
                return holds
            return self._and_or(True, holds, lambda: chain(b, position + 1), node)

        return chain(self.evaluate(node.left), 0)

    def _and_or(self, is_and: bool, first: Any, rest: Callable[[], Any], node: ast.expr) -> Any:
        is_harmless = isinstance(node, ast.Compare) and is_ours(self.frame.function)
        if isinstance(first, Input) and is_harmless:  # so that Python checks a setting's range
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
        given = node.args
        names, values = [*given.posonlyargs, *given.args], self.evaluate_all(given.defaults)
        defaults = {name.arg: x for name, x in zip(names[::-1], values[::-1], strict=False)}
        for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
            if default:
                defaults[name.arg] = self.evaluate(default)
        return Closure(node, self.frame, defaults)

    def _generated(self, element: ast.expr, clauses: list[ast.comprehension]) -> Span:
        """Its entries are compiled as they are asked for, so that `any` can stop early."""
        clause, *inner = clauses
        source, home, line = span_of(self, self.evaluate(clause.iter)), self.frame, self.frame.node
        if source.is_nested:
            raise RefusedError("make the generator with several `for`s a list, with [ ] for ( )")

        def passing(tests: list[ast.expr]) -> tuple[Mask, Any]:
            if tests:
                return self.entry_where(self.test(tests[0]), lambda: passing(tests[1:]))
            return True, self._generated(element, inner) if inner else self.evaluate(element)

        def with_item(item: Any) -> tuple[Mask, Any]:
            self.bind(clause.target, item)
            return passing(clause.ifs)

        def entry(index: Any) -> tuple[Mask, Any]:
            present, item = source.entry(index)
            frame = Frame(home.function, (*home.path, clause), {}, home, home.receiver, line)
            self.frames.append(frame)
            try:
                return self.entry_where(present, lambda: with_item(item))
            finally:
                self.frames.pop()

        return dataclasses.replace(
            source,
            entry=entry,
            has_gaps=True,
            is_array=False,
            is_nested=bool(inner),
            made_in=self.loops,
        )

    def _generatorexp(self, node: ast.GeneratorExp | ast.ListComp) -> Span:
        for each in ast.walk(node):
            if isinstance(each, ast.NamedExpr):
                why = f"{each.target.id} is set by := in a comprehension; write a `for` loop"
                self.bind(each.target, Unusable(why))
        return self._generated(node.elt, node.generators)

    def _listcomp(self, node: ast.ListComp) -> Items:
        return list_of(self, entries_of(self, self._generatorexp(node)))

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
