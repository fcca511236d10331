"""A user's model in a file of results. It is kept as text, and no part of it is ever run."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from mcrelay.errors import SettingError
from mcrelay.model.constants import constant, spelling
from mcrelay.model.fields import Field
from mcrelay.model.files import find_in_file, split_reference, stored_origin
from mcrelay.model.freezing import Frozen
from mcrelay.model.metrics import Metric
from mcrelay.model.model import Model
from mcrelay.model.part import Derived
from mcrelay.model.source import class_text, is_ours, methods_of
from mcrelay.settings import Anything, Text, is_text, setting
from mcrelay.storage.formats import LATEST_VERSION, get_attributes, put_attributes


class ModelText(NamedTuple):
    name: str
    source: str
    """Of its classes, and of the helpers and constants that they use."""
    fingerprint: str
    origin: str | None
    """FILE.py:NAME, if it was named so."""


def is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Model)


def find_model(text: str) -> type[Model]:
    if ".py" not in text:
        raise SettingError("model", text, "must be FILE.py:CLASS")
    kind, origin = find_in_file("model", *split_reference(text), is_model, "a Model")
    kind._origin = origin
    return kind


def is_stand_in(kind: type) -> bool:
    """Whether it was read from a file, and so has settings but no code."""
    return hasattr(kind, "_text")


@functools.cache
def _worked_out(kind: Any) -> list[str]:
    """The numbers that its properties give by default, as they may come from a file of data."""
    model, numbers = kind.unchecked(**kind.defaults()), []
    for name in dir(kind):
        member = getattr(kind, name)
        if isinstance(member, Derived) and not is_ours(member.function):
            with contextlib.suppress(Exception):  # it reads state, or gives something else
                values = np.ravel(np.asarray(getattr(model, name), np.float32))
                numbers.append(hashlib.sha256(values.tobytes()).hexdigest())
    return numbers


def text_of(kind: Any) -> ModelText:
    if is_stand_in(kind):
        return kind._text
    classes = [each for each in kind.__mro__[:-1] if not is_ours(each)]
    texts = [
        vars(each).get("_source") or class_text(each) or f"# no source for {each.__name__}"
        for each in classes
    ]
    values = []
    for each in classes:
        texts += [text for method in methods_of(each) for text in Frozen(method).helpers]
        for name, member in vars(each).items():
            if not name.startswith("_"):  # they may come from globals that no method names
                values.append(member if isinstance(member, Field) else constant(name, member))
    source = "\n\n".join(dict.fromkeys(texts))
    digest = hashlib.sha256(spelling((source, *values, *_worked_out(kind))).encode()).hexdigest()[
        :24
    ]
    return ModelText(kind.__name__, source, digest, vars(kind).get("_origin"))


def put_model(
    group: h5py.Group,
    kind: type[Model],
    base: type[Model],
    metrics: Iterable[str] = (),
    resumed_from: Path | None = None,
) -> None:
    """Nothing is stored for `base` itself, the model that a file has unless it says otherwise."""
    if kind is base:
        return
    group.file.attrs["format_version"] = LATEST_VERSION
    own, text = group.create_group("model"), text_of(kind)
    put_attributes(own, text._replace(origin=stored_origin(text.origin, resumed_from))._asdict())
    texts = " ".join(name for name in kind.names() if is_text(kind, name))
    parent = base if issubclass(kind, base) else Model
    put_attributes(own, {"base": parent.__name__, "cost": kind.cost, "texts": texts})
    put_attributes(own.create_group("defaults", track_order=True), kind.defaults())
    declared = own.create_group("metrics", track_order=True)
    for name in metrics:
        metric = kind.metrics.get(name, Metric())
        put_attributes(declared.create_group(name), dataclasses.asdict(metric))


def get_model(group: h5py.Group, base: type[Model]) -> Any:
    """`base`, or a class with the settings and the metrics of the user's model."""
    if "model" not in group:
        return base
    own, facts = group["model"], get_attributes(group["model"])
    parent, members = base if facts["base"] == base.__name__ else Model, {}
    for name, default in get_attributes(own["defaults"]).items():
        if not name.isidentifier():  # a dataclass would write it into code
            raise ValueError(f"{name!r} is no setting's name")
        allowed = Text() if name in facts["texts"].split() else Anything()
        is_new = name not in parent.names()
        members[name] = setting(allowed.clean(default), allowed, "") if is_new else default
    metrics = {name: Metric(**get_attributes(each)) for name, each in own["metrics"].items()}
    declarations = {
        "__module__": "stored",
        "__annotations__": dict.fromkeys(members, object),
        "_text": ModelText(*[facts[name] for name in ModelText._fields]),
        "cost": facts["cost"],
        "metrics": {**parent.metrics, **metrics},
    }
    return type(facts["name"], (parent,), members | declarations)
