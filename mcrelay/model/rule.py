"""A rule with its parameters' values, as runs and files know it."""

import dataclasses
import functools
import inspect
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any, Self

import h5py

from mcrelay.errors import SettingError
from mcrelay.kernels.views import Link, NetworkView
from mcrelay.model.files import stored_origin
from mcrelay.model.freezing import Frozen, source_of
from mcrelay.model.sending import packed, unpacked
from mcrelay.model.source import signature_of
from mcrelay.settings import Allowed, Real, Settings, Switch, Whole, setting, unaliased
from mcrelay.storage.formats import get_attributes, put_attributes

LINK, NETWORK, FRAME, BATCH = "link", "network", "frame", "batch"
USABLE_PREFIX = "usable:"

_FORMS = {"network": NETWORK, "net": NETWORK, "observations": BATCH, "obs": BATCH}
_ALLOWED: dict[type, Allowed] = {
    bool: Switch(),
    int: Whole(-(10**7), 10**7),
    float: Real(-math.inf, math.inf),
}


@dataclass(frozen=True, eq=False)
class Rule:
    """A function as a policy, with its `name`, its `source` and its `parameters`."""

    name: str
    form: str
    """`link` scores a link, `network` gives an action, `frame` is a built-in scheme of two-slot
    frames, and `batch` is an outside agent."""
    source: str = field(default="", repr=False)
    """With that of its helpers, and the constants that they use."""
    parameters: dict[str, Any] = field(default_factory=dict)
    usable_only: bool = False
    origin: str | None = None
    """A scheme's name or FILE.py:NAME, if any. Once stored, FILE is a relative path."""
    function: Any = field(default=None, repr=False)
    """None in a rule that was read from a results file."""
    fingerprint: str = field(default="", repr=False)
    reads: frozenset[str] = field(default=frozenset(), repr=False)
    """The fields of its view that it may use."""
    bound: frozenset[str] = field(default=frozenset(), repr=False)
    """The parameters that `functools.partial` has set, which no other value replaces."""

    @property
    def label(self) -> str:
        return USABLE_PREFIX + self.name if self.usable_only else self.name

    @property
    def free_parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.parameters.items() if name not in self.bound}

    @property
    def settings(self) -> type[Settings]:
        """Its free parameters, declared as a learner's hyperparameters are."""
        kinds: Any = tuple((name, type(value)) for name, value in self.free_parameters.items())
        return _declare(kinds)

    def given(self, values: Mapping[str, Any]) -> Self:
        """With those of `values` that are its free parameters."""
        own = {n: self.settings.clean(n, values[n]) for n in self.free_parameters.keys() & values}
        return dataclasses.replace(self, parameters=self.parameters | own) if own else self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"function": packed(self.function)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, function=unpacked(state["function"]))

    def put(self, group: h5py.Group, resumed_from: Path | None) -> None:
        """`resumed_from` is the folder of a file that will need the rule again, if it will."""
        names = ("name", "form", "source", "usable_only")
        put_attributes(group, {name: getattr(self, name) for name in names})
        put_attributes(group, {"origin": stored_origin(self.origin, resumed_from)})
        if self.bound:
            group.attrs["bound"] = " ".join(sorted(self.bound))
        put_attributes(group.create_group("parameters", track_order=True), self.parameters)

    @classmethod
    def get(cls, group: h5py.Group) -> Self:
        facts = get_attributes(group) | {"name": group.attrs["name"]}
        facts["bound"] = frozenset(group.attrs.get("bound", "").split())
        return cls(**facts, parameters=get_attributes(group["parameters"]))


@functools.cache
def _declare(kinds: tuple[tuple[str, type], ...]) -> type[Settings]:
    fields = [(name, kind, setting(kind(), _ALLOWED[kind], "")) for name, kind in kinds]
    return dataclasses.make_dataclass("Parameters", fields, bases=(Settings,), frozen=True)


def _default(parameter: inspect.Parameter, name: str) -> bool | int | float:
    """A float unless it is declared otherwise, so that any value runs on the same kernel."""
    if not isinstance(parameter.default, numbers.Real):
        problem = f"its parameter {parameter.name} needs a number, True or False as its default"
        raise SettingError("policy", name, problem)
    if isinstance(parameter.default, bool):
        return parameter.default
    return (
        int(float(parameter.default))
        if unaliased(parameter.annotation) in (int, "int")
        else float(parameter.default)
    )


def _parameter_names(function: Any) -> list[str]:
    try:  # a torch module hides its parameters behind `__call__`
        return list(signature_of(getattr(function, "forward", function)).parameters)
    except TypeError, ValueError:
        return []


def _check_is_an_agent(function: Any, name: str | None) -> None:
    """For a callable that is no plain function, and so cannot be compiled."""
    first = next(iter(_parameter_names(function)), "")
    if isinstance(function, type) or first == LINK or _FORMS.get(first) == NETWORK:
        problem = (
            "a rule must be a plain function, not a class, an object or a method; "
            "give it its numbers as parameters"
        )
        label = name or getattr(function, "__name__", type(function).__name__)
        raise SettingError("policy", label, problem)


def agent(
    function: Any, name: str | None = None, *, snrs: bool = False, packets: bool = False
) -> Rule:
    """Any callable from a batch of observations to a batch of actions, as a policy.

    If it has a parameter `action_masks`, it gets those too. `snrs` and `packets` are as in the
    environment.
    """
    if not callable(function):
        raise SettingError("policy", function, "an agent must be callable")
    # An object's or a partial's repr holds its address, which would stop every resume.
    code = function.func if isinstance(function, functools.partial) else function
    code = code if hasattr(code, "__name__") else type(code)
    parameters = _parameter_names(function)
    extras = [extra for extra, is_seen in (("snrs", snrs), ("packets", packets)) if is_seen]
    reads = frozenset({"action_masks"}.intersection(parameters).union(extras))
    source = source_of(code) + "".join(f"\n# with {extra}=True" for extra in extras)
    return Rule(name or code.__name__.strip("<>"), BATCH, source, function=function, reads=reads)


def make_rule(function: Any, name: str | None = None) -> Rule:
    """The name of the function's first parameter tells its form."""
    keywords = function.keywords if isinstance(function, functools.partial) else {}
    plain = (
        function.func if isinstance(function, functools.partial) and not function.args else function
    )
    plain = getattr(plain, "py_func", plain)
    if not isinstance(plain, FunctionType):
        _check_is_an_agent(function, name)
        return agent(function, name)
    name = name or plain.__name__.strip("<>")
    parameters = list(signature_of(plain).parameters.values())
    if not parameters:
        raise SettingError("policy", name, "a rule takes a link, a network or observations")
    if (form := _FORMS.get(parameters[0].name, LINK)) == BATCH:
        return agent(function, name)
    defaults = {
        each.name: _default(each.replace(default=keywords.get(each.name, each.default)), name)
        for each in parameters[1:]
    }
    for unknown in keywords.keys() - defaults.keys():
        raise SettingError("policy", name, f"it has no parameter {unknown}")
    frozen = Frozen(plain)
    reads = frozenset(frozen.names) & {*Link._fields, *NetworkView._fields}
    return Rule(
        name,
        form,
        frozen.source,
        defaults,
        function=frozen.function,
        fingerprint=frozen.fingerprint,
        reads=reads,
        bound=frozenset(keywords),
    )
