"""Compiling calls. Every function is compiled into its caller."""

import ast
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from mcrelay.compiler import library
from mcrelay.compiler.containers import append, check_may_change, in_python, is_settled
from mcrelay.compiler.expressions import Expressions
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.lanes import Mode
from mcrelay.compiler.operators import can_fold
from mcrelay.compiler.primitives import PRIMITIVES
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import (
    Bound,
    Closure,
    Either,
    Frame,
    Live,
    NoLaneError,
    NotConstantError,
    Raised,
    RefusedError,
    Span,
)
from mcrelay.model import slot
from mcrelay.model.constants import home_of, is_random
from mcrelay.model.model import Model
from mcrelay.model.source import Definition, definition, is_ours

_MOST_DEPTH = 40
_PURE_MODULES = ("math", "numpy", "scipy", "operator", "_operator", "statistics")
_PURE_BUILTINS = (isinstance, str, hasattr, dict, set, frozenset)
_NEVER_FOLDED = (range, list, enumerate, zip, reversed, sorted, next)
_CHANGING_METHODS = {
    "append",
    "extend",
    "insert",
    "pop",
    "remove",
    "clear",
    "sort",
    "update",
    "fill",
}
_PYTHON_ONLY = "works only in ordinary Python: take it out, or watch the model with mcrelay.play"
_KINDS = inspect.Parameter


@functools.cache
def _signature(node: Definition) -> inspect.Signature:
    given = node.args
    groups: list[tuple[Any, Any]] = [
        (given.posonlyargs, _KINDS.POSITIONAL_ONLY),
        (given.args, _KINDS.POSITIONAL_OR_KEYWORD),
        ([given.vararg], _KINDS.VAR_POSITIONAL),
        (given.kwonlyargs, _KINDS.KEYWORD_ONLY),
        ([given.kwarg], _KINDS.VAR_KEYWORD),
    ]
    return inspect.Signature([_KINDS(a.arg, kind) for each, kind in groups for a in each if a])


def _defaults(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    last = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
    return last | (function.__kwdefaults__ or {})


def _apply(function: Callable[..., Any], names: str, *values: Any) -> Any:
    """The last values are the keywords that `names` lists."""
    first = len(values) - len(names.split())
    return function(*values[:first], **dict(zip(names.split(), values[first:], strict=True)))


def _is_pure(function: Any) -> bool:
    is_library = home_of(function).partition(".")[0] in _PURE_MODULES
    return is_library or function in _PURE_BUILTINS or hasattr(function, "cache_info")


class Calls(Expressions):
    calling: Any = None
    """The call at hand."""

    def run_block(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, Either):
            return self.either(function, lambda each: self.call(each, *arguments, **keywords))
        if isinstance(function, Closure):
            frame = function.frame
            new = Frame(frame.function, (), {}, frame, frame.receiver)
            return self._inline(function.node, new, function.defaults, arguments, keywords)
        if isinstance(function, MethodType) and not _is_pure(function):
            function = Bound(function.__func__, function.__self__)
        if isinstance(function, Bound):
            if isinstance(function.function, str):
                return self._method(function.receiver, function.function, arguments, keywords)
            return self._call_plain(function.function, (function.receiver, *arguments), keywords)
        if isinstance(function, Input):
            function = self.fixed(function, "")
        if not callable(function):
            raise self.wrong("a function", function)
        if isinstance(function, functools.partial):
            return self.call(
                function.func, *function.args, *arguments, **function.keywords | keywords
            )
        return self._call_plain(getattr(function, "py_func", function), arguments, keywords)

    def _in_python(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        return in_python(self, _apply, function, " ".join(keywords), *arguments, *keywords.values())

    def _call_plain(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", type(function).__name__)
        if own := self._own_forms().get(function):
            return own(*arguments, **keywords)
        if is_random(function) or name == "rvs":
            raise RefusedError(
                f"`{name}` draws random numbers that the seed does not fix; use the model's own "
                "draws, such as self.uniform()"
            )
        has_form = function in PRIMITIVES or function in library.FUNCTIONS
        is_folded = (has_form and not is_ours(function)) or _is_pure(function)
        is_new_list = function in _NEVER_FOLDED or name in ("zeros", "ones", "empty", "array")
        if is_folded and not is_new_list and can_fold(self, *arguments, *keywords.values()):
            return self._in_python(function, arguments, keywords)
        if function in PRIMITIVES:
            self._check_arguments(name, PRIMITIVES[function], (self, *arguments), keywords)
            return PRIMITIVES[function](self, *arguments, **keywords)
        if isinstance(function, type) and issubclass(function, Exception):
            return Raised(function, tuple(arguments))
        if isinstance(function, type) and hasattr(function, "_fields"):
            self._check_arguments(name, function, arguments, keywords)
            return function(*arguments, **keywords)
        if has_form:
            function = library.FUNCTIONS[function]
        elif function in (print, input) or name in ("breakpoint", "breakpointhook", "set_trace"):
            raise RefusedError(f"`{name}` {_PYTHON_ONLY}")
        elif _is_pure(function):
            raise NotConstantError(
                f"`{name}` can be used here only on the settings; use `math`, write it out, or "
                "tabulate it in a property"
            )
        if not isinstance(function, FunctionType):
            raise RefusedError(f"`{name}` is not supported; use plain functions, numbers and lists")
        if not (found := definition(function)):
            raise RefusedError(
                f"Python has no source for `{name}`, or its file was edited after it was imported; "
                "define it in a file or a notebook cell, and run that again"
            )
        receiver = arguments[0] if arguments and "." in function.__qualname__ else None
        frame = Frame(function, (), {}, None, receiver)
        return self._inline(found[0], frame, _defaults(function), arguments, keywords)

    @staticmethod
    def _check_arguments(name: str, function: Any, arguments: Any, keywords: Any) -> None:
        try:
            inspect.signature(function).bind(*arguments, **keywords)
        except TypeError as error:
            raise RefusedError(f"in this call of `{name}`: {error}") from None

    def _own_forms(self) -> dict[Any, Callable[..., Any]]:
        return {
            Model._add: self.add,
            Model._raise_to: self.raise_to,
            slot.clear_drawn: self.clear_drawn,
            library.stop: self.stop,
            library.call_out: self.call_out,
            library.array_of: lambda count, item: Span(count, lambda i: (True, self.call(item, i))),
            slot.note: self.note,
            slot.looking: self._looking,
            slot.with_numpy_semantics: functools.partial(self._in_mode, Mode.NUMPY),
            library.unchecked: functools.partial(self._in_mode, Mode.OURS),
            getattr: lambda holder, name: self.get_attribute(holder, self.fixed(name, "a name")),
            super: self._super,
        }

    def _super(self, *given: Any) -> Live:
        owner, receiver = given or (self.look_up("__class__"), self.frame.receiver)
        return Live(receiver.handle, receiver.places, owner)

    def _looking(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        before, self.looking_from = self.looking_from, len(self.frames)
        try:
            return self.call(function, *arguments, **keywords)
        except RefusedError as error:
            error.place = error.place or self.place
            raise
        finally:
            self.looking_from = before

    def _in_mode(self, mode: Mode, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        before, self.mode = self.mode, mode
        try:
            return self.call(function, *arguments, **keywords)
        finally:
            self.mode = before

    def _method(self, receiver: Any, name: str, arguments: Any, keywords: dict[str, Any]) -> Any:
        if isinstance(receiver, QueueRow):
            if name not in ("push", "pop") or arguments or (keywords and name == "pop"):
                raise RefusedError(
                    "a queue has `push(field=value)`, `pop()`, `full` and `capacity`"
                )
            check_may_change(self, receiver.queues.name)
            return getattr(receiver, name)(self, **keywords)
        if name == "append" and len(arguments) == 1:
            return append(self, receiver, arguments[0])
        if is_settled(receiver, *arguments, *keywords.values()) and name not in _CHANGING_METHODS:
            method = in_python(self, getattr, receiver, name)
            if is_random(getattr(method, "value", method)):
                return self.call(method)
            return self._in_python(method, arguments, keywords)
        if name in library.METHODS:
            return self.call(library.METHODS[name], receiver, *arguments, **keywords)
        raise RefusedError(
            f"`.{name}` is not supported here; use a loop, or `sum`, `max` and the like"
        )

    def _inline(
        self, node: Definition, frame: Frame, defaults: Any, arguments: Any, keywords: Any
    ) -> Any:
        name, signature = getattr(node, "name", "a lambda"), _signature(node)
        if len(self.frames) > _MOST_DEPTH:
            raise RefusedError(f"`{name}` calls itself, or calls go too deep; write a loop")
        try:
            given = signature.bind_partial(*arguments, **keywords)
        except TypeError as error:
            raise RefusedError(f"in this call of `{name}`: {error}") from None
        given.apply_defaults()
        frame.variables = defaults | given.arguments
        for missing in signature.parameters.keys() - frame.variables.keys():
            raise RefusedError(f"this call of `{name}` lacks its `{missing}`")
        frame.path = (*self.frame.path, self.calling) if self.frames else ()
        mask, mode, returns = self.mask, self.mode, frame.exits["return"]
        if self.mode is Mode.OURS and not is_ours(frame.function):
            self.mode = Mode.PYTHON
        self.frames.append(frame)
        try:
            result = None
            if isinstance(node, ast.Lambda):
                frame.node = node.body
                result = self.evaluate(node.body)
            else:
                self.run_block(node.body)
            returns.append((self.mask, {"$result": result}))
        except NoLaneError:
            if not returns:
                raise
        except RefusedError as error:
            error.place = error.place or self.place
            raise
        finally:
            self.frames.pop()
            self.mode = mode
        self.mask = mask
        return self.merge_variables(returns)["$result"]
