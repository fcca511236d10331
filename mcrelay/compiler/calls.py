"""Compiling calls. Every function is compiled into its caller."""

import ast
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from mcrelay.compiler import library
from mcrelay.compiler.containers import (
    check_may_change,
    entries_of,
    extend,
    in_python,
    is_settled,
    list_of,
)
from mcrelay.compiler.expressions import NO_METHOD, QUEUE_USE, Expressions, is_pure
from mcrelay.compiler.inputs import Input
from mcrelay.compiler.lanes import Mode, Place
from mcrelay.compiler.memory import is_array
from mcrelay.compiler.operators import can_fold
from mcrelay.compiler.primitives import PRIMITIVES
from mcrelay.compiler.queues import QueueRow
from mcrelay.compiler.values import (
    UNSET,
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
from mcrelay.errors import McrelayError
from mcrelay.model import slot
from mcrelay.model.constants import is_random
from mcrelay.model.fading_laws import quantile_lines
from mcrelay.model.model import Model
from mcrelay.model.part import new_pass
from mcrelay.model.source import Definition, definition, is_ours, signature_of

_MOST_DEPTH = 40
_NEVER_FOLDED = (range, list, enumerate, zip, reversed, sorted, next, iter, map, filter)
_NEW_ARRAYS = (np.zeros, np.ones, np.empty, np.full, np.array)
_CHANGING_METHODS = (
    *("insert", "pop", "remove", "clear", "sort", "reverse", "update", "setdefault", "popitem"),
    *("add", "discard", "popleft", "appendleft", "rotate", "fill", "put"),
)
_SCIPYS_DRAWS = ("rvs", "sample", "resample")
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


@functools.cache
def assigned(*nodes: ast.AST) -> list[str]:
    """The variables that this code sets, apart from those of its comprehensions and functions."""
    names, waiting = [], list(nodes)
    for node in waiting:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.append(node.name)
        elif isinstance(node, ast.comprehension):
            waiting += node.ifs
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return list(dict.fromkeys(names))


def _as_refusal(error: Exception) -> RefusedError:
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, RecursionError):
        return RefusedError("calls, branches or operators nest too deeply; write a loop")
    return RefusedError(f"this is not supported ({error}); write it in plainer steps")


class Calls(Expressions):
    calling: Any = None
    """The call at hand."""
    last_return: Place | None = None
    """A user's, to blame if our own code cannot use what it gives."""

    def run_block(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, Either):
            return self.either(function, lambda each: self.call(each, *arguments, **keywords))
        if isinstance(function, Closure):
            frame = function.frame
            new = Frame(frame.function, (), {}, frame, frame.receiver)
            name = getattr(function.node, "name", "a lambda")
            return self._inline(name, function.node, new, function.defaults, arguments, keywords)
        if isinstance(function, MethodType) and not is_pure(function):
            function = Bound(function.__func__, function.__self__)
        if isinstance(function, Bound):
            if isinstance(function.function, str):
                return self._method(function.receiver, function.function, arguments, keywords)
            receiver = function.receiver
            return self._call_plain(function.function, (receiver, *arguments), keywords, receiver)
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

    def _call_plain(
        self, function: Any, arguments: Any, keywords: dict[str, Any], receiver: Any = None
    ) -> Any:
        name = getattr(function, "__name__", type(function).__name__)
        if own := self._own_forms.get(function):
            return own(*arguments, **keywords)
        if is_random(function) or name in _SCIPYS_DRAWS:
            raise RefusedError(
                f"`{name}` draws random numbers that the seed does not fix; use the model's own "
                "draws, such as self.uniform()"
            )
        has_form = function in PRIMITIVES or function in library.FUNCTIONS
        is_folded = (has_form and not is_ours(function)) or is_pure(function)
        is_new_list = function in _NEVER_FOLDED or function in _NEW_ARRAYS
        if is_folded and not is_new_list and can_fold(self, *arguments, *keywords.values()):
            return self._in_python(function, arguments, keywords)
        is_for_each = isinstance(function, np.ufunc) or function in (np.where, np.clip)
        is_for_each |= function is abs and any(is_array(self, each) for each in arguments)
        if has_form and is_for_each and not all(map(self.is_single, arguments)):
            return self.item_by_item(functools.partial(self.call, function, **keywords), *arguments)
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
        elif function is quantile_lines:
            raise NotConstantError("m and K must follow from the settings; use an `if` for each")
        elif is_pure(function):
            raise NotConstantError(
                f"`{name}` can be used here only on the settings; use `math`, write it out, or "
                "tabulate it in a property"
            )
        if not isinstance(function, FunctionType):
            raise RefusedError(f"`{name}` is not supported; use loops, plain functions and lists")
        if not (found := definition(function)):
            raise RefusedError(
                f"Python has no source for `{name}`, or its file was edited after it was imported; "
                "define it in a file or a notebook cell, and run that again"
            )
        frame = Frame(function, (), {}, None, receiver)
        return self._inline(name, found[0], frame, _defaults(function), arguments, keywords)

    @staticmethod
    def _check_arguments(name: str, function: Any, arguments: Any, keywords: Any) -> None:
        try:
            signature_of(function).bind(*arguments, **keywords)
        except TypeError as error:
            raise RefusedError(f"in this call of `{name}`: {error}") from None

    @functools.cached_property
    def _own_forms(self) -> dict[Any, Callable[..., Any]]:
        return {
            Model._add: self.add,
            Model._raise_to: self.raise_to,
            slot.clear_drawn: self.clear_drawn,
            library.stop: self.stop,
            library.call_out: self.call_out,
            library.array_of: lambda count, item: Span(
                count, lambda i: (True, self.call(item, i)), is_array=True
            ),
            new_pass: self.new_pass,
            slot.note: self.note,
            slot.looking: self._looking,
            slot.with_numpy_semantics: functools.partial(self._in_mode, Mode.NUMPY),
            library.unchecked: functools.partial(self._in_mode, Mode.OURS),
            getattr: lambda holder, name: self.get_attribute(holder, self.fixed(name, "a name")),
            super: self._super,
        }

    def _super(self, *given: Any) -> Live:
        owner, receiver = given or map(
            self.look_up, ("__class__", self.frame.function.__code__.co_varnames[0])
        )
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
            if name == "push" and len(arguments) == 1 and hasattr(arguments[0], "_asdict"):
                arguments, keywords = (), arguments[0]._asdict() | keywords
            if arguments or (keywords and name != "push"):
                raise RefusedError(QUEUE_USE)
            check_may_change(self, receiver.queues.name)
            return getattr(receiver, name)(self, **keywords)
        if name in ("append", "extend") and len(arguments) == 1:
            return extend(self, receiver, tuple(arguments) if name == "append" else arguments[0])
        if name == "copy" and not isinstance(getattr(receiver, "value", receiver), dict | set):
            return list_of(self, entries_of(self, receiver), is_array(self, receiver))
        if isinstance(receiver, str) and len(arguments) == 1 and isinstance(arguments[0], Either):
            return self.either(arguments[0], lambda x: self._method(receiver, name, [x], keywords))
        if is_settled(receiver, *arguments, *keywords.values()) and name not in _CHANGING_METHODS:
            method = in_python(self, getattr, receiver, name)
            if is_random(getattr(method, "value", method)) or name in _SCIPYS_DRAWS:
                return self.call(method)
            return self._in_python(method, arguments, keywords)
        if name in library.METHODS:
            return self.call(library.METHODS[name], receiver, *arguments, **keywords)
        raise RefusedError(NO_METHOD.format(name))

    def _inline(
        self,
        name: str,
        node: Definition,
        frame: Frame,
        defaults: Any,
        arguments: Any,
        keywords: Any,
    ) -> Any:
        signature = _signature(node)
        if len(self.frames) > _MOST_DEPTH:
            raise RefusedError("calls go too deep, as when a function calls itself; write a loop")
        try:
            given = signature.bind_partial(*arguments, **keywords)
        except TypeError as error:
            raise RefusedError(f"in this call of `{name}`: {error}") from None
        given.apply_defaults()
        frame.variables = defaults | given.arguments
        for missing in signature.parameters.keys() - frame.variables.keys():
            raise RefusedError(f"this call of `{name}` lacks its `{missing}`")
        if isinstance(node, ast.FunctionDef) and not is_ours(frame.function):
            own = [each for each in assigned(*node.body) if each not in frame.variables]
            frame.variables |= {UNSET + each: True for each in own}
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
        except McrelayError:
            raise
        except Exception as error:  # no traceback of the compiler's is for a user to read
            refusal, place = _as_refusal(error), self.place
            is_after_users = is_ours(place.frame.function) and self.last_return
            refusal.place = refusal.place or is_after_users or place
            raise refusal from None
        finally:
            self.frames.pop()
            self.mode = mode
        self.mask, results = mask, [own["$result"] for _, own in returns]
        is_lazy = any(isinstance(x, Closure) or getattr(x, "has_gaps", False) for x in results)
        if is_lazy and len(results) > 1:  # it would see the variables of just one way out
            raise RefusedError(f"`{name}` returns a function or generator, so give it one `return`")
        return self.merge_variables(returns)["$result"]
