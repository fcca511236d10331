"""Compiling statements."""

import ast
import functools
import operator
from typing import Any

from mcrelay.compiler.arithmetic import is_nan
from mcrelay.compiler.calls import Calls, assigned
from mcrelay.compiler.containers import (
    check_may_change,
    get_item,
    items_of,
    new_list,
    set_item,
    span_of,
)
from mcrelay.compiler.expressions import OPERATORS
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.ir import Value
from mcrelay.compiler.lanes import Mode
from mcrelay.compiler.loops import Loop
from mcrelay.compiler.memory import Row, Table, is_array
from mcrelay.compiler.operators import truth
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import UNSET, Either, Items, Live, NoLaneError, Raised, RefusedError
from mcrelay.model.source import is_ours

_NO_STATE = "keep what changes from slot to slot in mcrelay.state"
_ADVICE: dict[type, str] = {
    ast.Import: "move this import to the top of the file",
    ast.ImportFrom: "move this import to the top of the file",
    ast.Global: f"a global cannot be changed; {_NO_STATE}",
    ast.Nonlocal: f"an outer variable cannot be changed; return the value, or {_NO_STATE}",
    ast.Try: "`try` is not supported; test for the case with `if`",
    ast.Match: "`match` is not supported; write `if` and `elif`",
}


def _is_list(value: Any) -> bool:
    """Whether `+=` would change it in place, for every name that it has."""
    if isinstance(value, Either):
        return _is_list(value.yes) or _is_list(value.no)
    now = value.value if isinstance(value, Input) else value
    return isinstance(now, Items | Row | Table | list)


class Translator(Calls):
    def run_block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            self.frame.node = getattr(node, "test", None) or getattr(node, "iter", None) or node
            compile_node = getattr(self, f"_on_{type(node).__name__.lower()}", None)
            if compile_node is None:
                usual = "this statement is not supported; use assignments, `if`, `for` and `while`"
                raise RefusedError(_ADVICE.get(type(node), usual))
            compile_node(node)

    def _on_pass(self, node: ast.Pass) -> None:
        pass

    def _on_expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _on_functiondef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise RefusedError("an inner function cannot have a decorator; move it to the top")
        self.bind(ast.Name(node.name), self._lambda(node))

    def _set_attribute(self, holder: Any, name: str, value: Any) -> None:
        if isinstance(holder, Live):
            self.set_attribute(holder, name, value)
        elif isinstance(holder, tuple) and type(holder).__name__ == "Packet":
            raise RefusedError(
                f"a packet is a copy; change it in its queue, as in queue[0].{name} = 1"
            )
        else:
            raise RefusedError(f"only the model's own state can be set; {_NO_STATE}")

    def _set_field(self, queue: Any, place: Any, name: str, value: Any) -> None:
        if isinstance(queue, Either):
            self.either(queue, lambda each: self._set_field(each, place, name, value))
        else:
            check_may_change(self, queue.queues.name)
            queue.set_field(self, place, name, value)

    def _target(self, target: ast.expr) -> tuple[Any, Any]:
        """Functions that read it and write it, once its parts are evaluated."""
        if isinstance(target, ast.Subscript):
            holder, index = self.evaluate(target.value), self.evaluate(target.slice)
            return lambda: get_item(self, holder, index), lambda x: set_item(self, holder, index, x)
        assert isinstance(target, ast.Attribute)
        name = target.attr
        if not isinstance(target.value, ast.Subscript):
            holder = self.evaluate(target.value)
        else:
            queue, place = self.evaluate(target.value.value), self.evaluate(target.value.slice)
            holder = get_item(self, queue, place)
            if isinstance(queue, QueueRow | Either):
                write = functools.partial(self._set_field, queue, place, name)
                return lambda: self.get_attribute(holder, name), write
        return lambda: self.get_attribute(holder, name), lambda x: self._set_attribute(
            holder, name, x
        )

    def bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.frame.variables[target.id] = value
            if UNSET + target.id in self.frame.variables:
                self.frame.variables[UNSET + target.id] = False
        elif isinstance(target, ast.Tuple | ast.List):
            items, targets = items_of(self, value), list(target.elts)
            for star, each in enumerate(targets):
                if isinstance(each, ast.Starred):
                    end = max(len(items) - (len(targets) - star - 1), star)
                    rest = self.placed(new_list(self, items[star:end]), each)
                    targets[star], items[star:end] = each.value, [rest]
            if len(items) != len(targets):
                raise RefusedError(
                    f"{len(items)} values cannot be unpacked into {len(targets)} names"
                )
            for each, item in zip(targets, items, strict=True):
                self.bind(each, item)
        else:
            self._target(target)[1](value)

    def _on_assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.bind(target, value)

    def _on_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.evaluate(node.value))

    def _on_augassign(self, node: ast.AugAssign) -> None:
        target, function = node.target, OPERATORS[type(node.op)]
        if isinstance(target, ast.Name):
            held, write = self.evaluate(target), functools.partial(self.bind, target)
        else:
            read, write = self._target(target)
            held = read()
        value = self.evaluate(node.value)
        is_numpys = not self.is_single(held) and is_array(self, held)
        if not (_is_list(held) or is_numpys):
            write(self.operate(function, held, value))
        elif isinstance(held, Items | Either) and function is operator.add and not is_numpys:
            self.call(self.get_attribute(held, "extend"), value)
        else:
            raise RefusedError(
                "a whole array or list cannot be changed in place; write x = np.array(x) + y, "
                "or a loop"
            )

    def _on_if(self, node: ast.If) -> None:
        test = self.evaluate(node.test)
        if isinstance(test, Input) and isinstance(node.body[0], ast.Raise):
            test = self.fixed(
                self.inputs.derive(bool, test), ""
            )  # checked before the run, for free
        self.branch(
            truth(self, test),
            lambda: self.run_block(node.body),
            lambda: self.run_block(node.orelse),
        )

    def _on_for(self, node: ast.For) -> None:
        def turn(item: Any) -> None:
            self.bind(node.target, item)
            self.run_block(node.body)

        def over(items: Any, depth: int = 0) -> None:
            if isinstance(items, Either):
                self.either(items, over)
                return
            span = span_of(self, items)
            each_turn = functools.partial(over, depth=depth + 1) if span.is_nested else turn
            loop = Loop(self, (self.frame.path, node, depth), span, each_turn)
            if not depth:
                loop.compile(names, lambda: self.run_block(node.orelse))
                return
            loop.compile(names, self._on_continue)
            self._on_break()  # for the lanes that broke out of a generator's inner `for`

        names = assigned(node.target, *node.body)
        over(self.evaluate(node.iter))

    def _on_while(self, node: ast.While) -> None:
        has_ended = f"$ended at {node.lineno}"

        def end() -> None:
            self.frame.variables[has_ended] = True
            self._on_break()

        def turn(_: None) -> None:
            self.branch(self.test(node.test), lambda: self.run_block(node.body), end)

        self.frame.variables[has_ended] = False
        loop = Loop(self, (self.frame.path, node), None, turn)
        loop.compile([*assigned(node.test, *node.body), has_ended], lambda: None)
        self.branch(
            self.frame.variables.pop(has_ended), lambda: self.run_block(node.orelse), lambda: None
        )

    def _leave(self, way: str, variables: dict[str, Any]) -> None:
        self.frame.exits[way].append((self.mask, variables))
        raise NoLaneError

    def _on_break(self, node: ast.Break | None = None) -> None:
        self._leave("break", self.frame.variables)

    def _on_continue(self, node: ast.Continue | None = None) -> None:
        self._leave("continue", self.frame.variables)

    def _on_return(self, node: ast.Return) -> None:
        result = node.value and self.evaluate(node.value)
        if self.mode is Mode.PYTHON and not is_ours(self.frame.function):
            self.last_return = self.place
            is_policy = len(self.frames) - 1 == self.looking_from and not self.frame.receiver
            if is_policy and not self.is_single(result):
                raise self.wrong("a number", result)
            if isinstance(result, Value) and is_ours(self.frames[-2].function):  # it checks nothing
                self.check(is_nan(self, result), lambda: ValueError("this returns NaN"))
        self._leave("return", {"$result": result})

    def _raise(self, error: Any) -> None:
        if isinstance(error, type):
            error = Raised(error, ())
        if not isinstance(error, Raised):
            raise RefusedError('raise a new error, as in `raise ValueError("why")`')
        self.fail(error.kind, *error.arguments)

    def _on_raise(self, node: ast.Raise) -> None:
        self._raise(node.exc and self.evaluate(node.exc))

    def _on_assert(self, node: ast.Assert) -> None:
        def fail() -> None:
            self._raise(Raised(AssertionError, (self.evaluate(node.msg),) if node.msg else ()))

        self.branch(self.test(node.test), lambda: None, fail)
