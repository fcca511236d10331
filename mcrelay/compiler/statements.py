"""Compiling statements."""

import ast
import functools
import operator
from typing import Any

from mcrelay.compiler.calls import Calls
from mcrelay.compiler.containers import (
    append,
    check_may_change,
    get_item,
    items_of,
    new_list,
    set_item,
    span_of,
)
from mcrelay.compiler.expressions import OPERATORS
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.loops import Loop
from mcrelay.compiler.operators import truth
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import Either, Items, Live, NoLaneError, Raised, RefusedError

_MOST_LINES = 300_000
_NO_STATE = "keep what changes from slot to slot in mcrelay.state"
_ADVICE: dict[type, str] = {
    ast.Import: "move this import to the top of the file",
    ast.ImportFrom: "move this import to the top of the file",
    ast.Global: f"a global cannot be changed; {_NO_STATE}",
    ast.Nonlocal: f"an outer variable cannot be changed; return the value, or {_NO_STATE}",
    ast.Try: "`try` is not supported; test for the case with `if`",
    ast.Match: "`match` is not supported; write `if` and `elif`",
}


@functools.cache
def _assigned(node: ast.stmt) -> list[str]:
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    return list(dict.fromkeys(each.id for each in names if isinstance(each.ctx, ast.Store)))


class Translator(Calls):
    def run_block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            self.frame.node = getattr(node, "test", None) or getattr(node, "iter", None) or node
            compile_node = getattr(self, f"_on_{type(node).__name__.lower()}", None)
            if compile_node is None:
                usual = "this statement is not supported; use assignments, `if`, `for` and `while`"
                raise RefusedError(_ADVICE.get(type(node), usual))
            if len(self.lines) > _MOST_LINES:
                raise RefusedError(
                    "the slot is too large to compile; keep long lists in `drawn` arrays"
                )
            compile_node(node)

    def _on_pass(self, node: ast.Pass) -> None:
        pass

    def _on_expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _on_functiondef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise RefusedError("an inner function cannot have a decorator; move it to the top")
        self.frame.variables[node.name] = self._lambda(node)

    def _set_attribute(self, holder: Any, name: str, value: Any) -> None:
        if isinstance(holder, Live):
            self.set_attribute(holder, name, value)
        elif isinstance(holder, tuple) and type(holder).__name__ == "Packet":
            raise RefusedError(
                f"a packet is a copy; change it in its queue, as in queue[0].{name} = 1"
            )
        else:
            raise RefusedError(f"only the model's own state can be set; {_NO_STATE}")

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
            if isinstance(queue, QueueRow) and queue.is_single:
                check_may_change(self, queue.queues.name)
                write = functools.partial(queue.set_field, self, place, name)
                return lambda: self.get_attribute(holder, name), write
        return lambda: self.get_attribute(holder, name), lambda x: self._set_attribute(
            holder, name, x
        )

    def bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.frame.variables[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            items, targets = items_of(self, value), list(target.elts)
            for star, each in enumerate(targets):
                if isinstance(each, ast.Starred):
                    end = len(items) - (len(targets) - star - 1)
                    targets[star], items[star:end] = each.value, [new_list(self, items[star:end])]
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
        if not isinstance(target, ast.Name):
            read, write = self._target(target)
            write(self.operate(function, read(), self.evaluate(node.value)))
        elif isinstance(held := self.evaluate(target), Items) and function is operator.add:
            for item in items_of(self, self.evaluate(node.value)):
                append(self, held, item)
        else:
            self.bind(target, self.operate(function, held, self.evaluate(node.value)))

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

    def _loop(self, node: ast.For | ast.While, span: Any, turn: Any) -> None:
        loop = Loop(self, (self.frame.path, node), span, turn)
        loop.compile(_assigned(node), lambda: self.run_block(node.orelse))

    def _on_for(self, node: ast.For) -> None:
        def turn(item: Any) -> None:
            self.bind(node.target, item)
            self.run_block(node.body)

        def over(items: Any) -> None:
            if isinstance(items, Either):
                self.either(items, over)
            else:
                self._loop(node, span_of(self, items), turn)

        over(self.evaluate(node.iter))

    def _on_while(self, node: ast.While) -> None:
        def turn(_: None) -> None:
            self.frame.node = node.test
            self.branch(self.test(node.test), lambda: self.run_block(node.body), self._on_break)

        if node.orelse:
            raise RefusedError("a `while` cannot have an `else`; set a flag in place of it")
        self._loop(node, None, turn)

    def _leave(self, way: str, variables: dict[str, Any]) -> None:
        self.frame.exits[way].append((self.mask, variables))
        raise NoLaneError

    def _on_break(self, node: ast.Break | None = None) -> None:
        self._leave("break", self.frame.variables)

    def _on_continue(self, node: ast.Continue) -> None:
        self._leave("continue", self.frame.variables)

    def _on_return(self, node: ast.Return) -> None:
        self._leave("return", {"$result": node.value and self.evaluate(node.value)})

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
