"""A copy of a function with all that it refers to: to send to a worker, and to fingerprint."""

import dis
import hashlib
import inspect
import textwrap
from collections.abc import Callable
from enum import EnumMeta
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from mcrelay.model.constants import Unusable, constant, is_library, is_random, spelling
from mcrelay.model.source import codes_in, definition, first_line, is_ours

NO_STATE = "a rule keeps no state between slots"


def _names(code: CodeType) -> list[str]:
    return list(dict.fromkeys(name for each in codes_in(code) for name in each.co_names))


def _outer_assignments(code: CodeType) -> set[str]:
    """Numba would forget a `nonlocal` one after each call, and say nothing."""
    steps = [step for each in codes_in(code) for step in dis.get_instructions(each)]
    stored = {step.argval for step in steps if step.opname == "STORE_DEREF"}
    return stored.intersection(code.co_freevars)


def source_of(function: Any) -> str:
    """Its text or, where Python has kept none, a stand-in that changes with it."""
    if isinstance(function, FunctionType) and (found := definition(function)):
        node, text = found
        return textwrap.dedent("\n".join(text.split("\n")[first_line(node) - 1 : node.end_lineno]))
    try:
        return textwrap.dedent(inspect.getsource(function)).rstrip()
    except OSError, TypeError:
        spelled = spelling(getattr(function, "__code__", type(function)))
        return f"# no source for {function.__name__}: {_digest(spelled)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]


class Frozen:
    """Copies `function`, its helpers and its constants, passing each through `convert`."""

    def __init__(self, function: Any, convert: Callable[[Any], Any] = lambda value: value) -> None:
        self._convert, self._copies = convert, dict[int, Any]()
        self._sources: list[str] = []
        self._spellings: list[str] = []
        self.names: set[str] = set()
        """Every global and attribute that any of the code names."""
        self.function = self._copy("", function, [])
        if isinstance(self.function, FunctionType):
            vars(self.function)["fingerprint"] = self.fingerprint, function.__code__

    @property
    def source(self) -> str:
        return "\n\n".join(dict.fromkeys(self._sources))

    @property
    def helpers(self) -> list[str]:
        """The text of the functions and constants that it uses."""
        return self._sources[1:]

    @property
    def fingerprint(self) -> str:
        """Of what the code does, whatever it is called and wherever it lies."""
        return _digest("\n".join(self._spellings))

    def _copy(self, name: str, value: Any, names: list[str], is_users: bool = True) -> Any:
        is_ready = bool(name) and is_ours(getattr(value, "py_func", value))
        value = value if is_ready else getattr(value, "py_func", value)
        if isinstance(value, ModuleType) and not is_random(value):
            return self._copy_module(name, value, names)
        if isinstance(value, FunctionType) and not (is_ready or is_library(value.__globals__)):
            if id(value) not in self._copies:
                self._copies[id(value)] = value  # met again only in a recursion
                self._copies[id(value)] = self._convert(self._copy_function(value))
            self._spellings.append(f"{name} is function {list(self._copies).index(id(value))}")
            return self._copies[id(value)]
        value = constant(name, value)
        self._spellings.append(f"{name} = {spelling(value)}")
        is_data = isinstance(value, EnumMeta) or not (
            callable(value) or isinstance(value, Unusable)
        )
        if is_users and is_data:
            self._sources.append(self._spellings[-1])
        return self._convert(value)

    def _copy_module(self, name: str, module: ModuleType, names: list[str]) -> ModuleType:
        part = ModuleType(f"part of {module.__name__}")
        is_users = not (is_library(vars(module)) or is_ours(module))
        for each in names:
            if each in dir(module):
                rest = [other for other in names if other != each]
                copy = self._copy(f"{name}.{each}", getattr(module, each), rest, is_users)
                setattr(part, each, copy)
        return part

    def _copy_function(self, function: FunctionType) -> FunctionType:
        code, scope, names = function.__code__, function.__globals__, _names(function.__code__)
        is_helper = len(self._copies) > 1
        self.names.update(names)
        self._sources.append(source_of(function))
        self._spellings.append(spelling(code.replace(co_consts=self._constants(function))))
        used = {name: self._copy(name, scope[name], names) for name in names if name in scope}
        state = {
            name: Unusable(f"it assigns to `{name}`, but {NO_STATE}")
            for name in _outer_assignments(code)
        }
        cells = [
            CellType(self._copy(name, state.get(name, cell.cell_contents), names))
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        ]
        # Named as a script's, it is pickled whole, not as a module that a worker may lack.
        copy = FunctionType(code, used | {"__name__": "__main__"}, None, None, tuple(cells))
        copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        if is_helper:  # the rule's own defaults are given at run time
            last = code.co_varnames[code.co_argcount - len(copy.__defaults__ or ()) :]
            copy.__defaults__ = tuple(
                self._copy(name, value, names)
                for name, value in zip(last, copy.__defaults__ or (), strict=False)
            )
            copy.__kwdefaults__ = {
                name: self._copy(name, value, names)
                for name, value in (copy.__kwdefaults__ or {}).items()
            }
        return copy

    @staticmethod
    def _constants(function: FunctionType) -> tuple[Any, ...]:
        return tuple(None if c is function.__doc__ else c for c in function.__code__.co_consts)
