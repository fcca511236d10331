"""`Model`: what happens to one network in one slot."""

import annotationlib
import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from numpy.typing import NDArray

from mcrelay.errors import McrelayError, ModelError, SettingError
from mcrelay.model.fields import Field, NoStateError, state
from mcrelay.model.intervals import mean_amount
from mcrelay.model.metrics import Estimate, Metric
from mcrelay.model.part import Draws
from mcrelay.model.sending import packed, unpacked
from mcrelay.model.source import class_text, is_ours
from mcrelay.settings import Settings, allowed_for

Totals = Mapping[str, NDArray[Any]]
"""For `slots` and each thing that is counted, a total for each independent unit."""

RECORDS = "{}_records"
"""The name of the total that says how often a metric was recorded."""

_DECLARATIONS = ("actions", "cost", "metrics", "longest_cycle", "compiled_for", "single_precision")


def _declare_settings(model: type[Model]) -> None:
    """Give each annotated field its checks. A new default for an inherited one needs no type."""
    inherited = getattr(model, "__dataclass_fields__", {})
    annotations = annotationlib.get_annotations(model, format=annotationlib.Format.FORWARDREF)
    annotations |= {name: inherited[name].type for name in inherited.keys() & vars(model)}
    for name, kind in list(annotations.items()):
        default = vars(model).get(name, dataclasses.MISSING)
        is_class_wide = "ClassVar" in str(kind) or name in _DECLARATIONS and name != "actions"
        if is_class_wide or isinstance(default, Field):
            del annotations[name]
        elif name not in inherited and hasattr(Model, name) and name != "actions":
            raise ModelError(f"{model.__name__}.{name} has the name of a part of Model; rename it")
        elif not (isinstance(default, dataclasses.Field) and default.metadata):
            if isinstance(default, dataclasses.Field):
                factory: Any = default.default_factory
                default = default.default if factory is dataclasses.MISSING else factory()
            if default is dataclasses.MISSING:
                raise ModelError(f"{model.__name__}.{name} is a setting, so it needs a default")
            metadata = inherited[name].metadata if name in inherited else _checks(model, name, kind)
            default = metadata["allowed"].clean(default) if hasattr(default, "__len__") else default
            setattr(model, name, dataclasses.field(default=default, metadata=metadata))
    model.__annotations__ = annotations


def _checks(model: type, name: str, kind: Any) -> dict[str, Any]:
    if isinstance(kind, str):  # under `from __future__ import annotations`
        scope = vars(inspect.getmodule(model) or typing)
        kind = eval(kind, {**vars(typing), **scope})
    if not (allowed := allowed_for(kind)):
        raise ModelError(
            f"{model.__name__}.{name} is a setting, so it must be an int, a float, a bool, a str, "
            "a Literal, a tuple of numbers, or one of those or None. Work anything else out in a "
            "property, or leave out the annotation of a constant"
        )
    return {"allowed": allowed, "meaning": ""}


def _with_plain_errors(initialise: Callable[..., None]) -> Callable[..., None]:
    """For what a user's `__post_init__` raises."""

    @functools.wraps(initialise)
    def checked(model: Model, **settings: Any) -> None:
        try:
            initialise(model, **settings)
        except dataclasses.FrozenInstanceError as error:
            raise ModelError(f"{error}, as settings are fixed; work it out in a property") from None
        except McrelayError:
            raise
        except ValueError as error:
            raise SettingError("model", type(model).__name__, str(error)) from error

    return checked


def _rebuild(kind: Any, values: dict[str, Any]) -> Model:
    return (unpacked(kind) if isinstance(kind, bytes) else kind).unchecked(**values)


@typing.dataclass_transform(frozen_default=True, kw_only_default=True)
class Model(Draws, Settings):
    """Subclass it with annotated settings, `state`, `draw` and `play`. docs/models.md has more.

    >>> import mcrelay
    >>> class Coin(mcrelay.Model):
    ...     bias: float = 0.5
    ...     def draw(self):
    ...         self.count("heads", self.chance(self.bias))
    >>> mcrelay.play(Coin(bias=1), slots=5).totals
    {'heads': 5}
    """

    cost: ClassVar[str | None] = None
    """The count that a good policy keeps low."""
    metrics: ClassVar[Mapping[str, Metric]] = {}
    """Labels, units and ranges. A metric needs no entry here."""
    single_precision: ClassVar[bool] = False
    """Whether the lanes keep floats in 32 bits, which is faster, and not in Python's 64."""

    _taken_names: ClassVar[tuple[str, ...]] = ()
    """Those of a base's totals and metrics, which a subclass must leave alone."""
    _source: ClassVar[str | None]
    _slot = state(int, grows=True)

    def __init_subclass__(cls, in_play: bool = False) -> None:
        super().__init_subclass__()
        if in_play:
            return
        if "__init__" in vars(cls):
            raise ModelError(
                f"{cls.__name__} must not have an __init__: annotate its settings, and set its "
                "state in `start`"
            )
        _declare_settings(cls)
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)
        if not is_ours(cls):
            cls.__init__ = _with_plain_errors(cls.__init__)  # type: ignore[method-assign]
        cls._source = None if is_ours(cls) else class_text(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's class travels whole, with its source, as a worker may lack its file."""
        return _rebuild, (type(self) if is_ours(type(self)) else packed(type(self)), self.as_dict())

    # What a model may define.

    @property
    def actions(self) -> int:
        """How many there are to choose from. With 0, nothing is decided and no policy is needed."""
        return 0

    @property
    def longest_cycle(self) -> int:
        """The slots of any cycle or time-out that the warm-up must cover several times."""
        return 0

    def start(self) -> None:
        """Set the state before the first slot."""

    def draw(self) -> None:
        """Open a slot: all that happens before the policy looks."""

    def allows(self, action: int) -> bool:
        """Whether the policy may take this action now."""
        return True

    def play(self, action: int) -> None:
        """Close a slot with the policy's action, or with 0 if there are no actions."""

    def estimate(self, totals: Totals, fewest: int) -> dict[str, Estimate | None]:
        """The metrics. With fewer than `fewest` units, they have no intervals."""
        records = {RECORDS.format(name) for name in totals}
        estimates = {}
        for name in [name for name in totals if name != "slots" and name not in records]:
            estimate = mean_amount(*self._terms(name, totals), fewest)
            estimates[name] = estimate and self.metrics.get(name, Metric()).clip(estimate)
        return estimates

    def _terms(self, name: str, totals: Totals) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each unit, the two totals whose ratio the metric is, or zeros over slots."""
        amounts = totals.get(name, 0 * totals["slots"])
        return amounts, totals.get(RECORDS.format(name), totals["slots"])

    def explain(self, values: Mapping[str, Any]) -> list[str]:
        """Why those metrics have no value that have none."""
        return [f"no {name}: nothing was recorded" for name in values if values[name] is None]

    # What its methods may use, beside the draws.

    @property
    def slot(self) -> int:
        """The number of this slot, from 0, warm-up included."""
        if self._slot < 0:
            raise OverflowError("a replica has played 2**31 slots; give more --replicas")
        return self._slot

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a metric whose value is the long-run mean a slot."""
        self._add(name, amount)

    def record(self, name: str, value: float) -> None:
        """Add to a metric whose value is the mean of what was recorded."""
        self._add(name, value)
        self._add(RECORDS.format(name), 1)

    def _add(self, name: str, amount: float) -> None:
        raise NoStateError("only a network in play can count; see mcrelay.play")

    def _raise_to(self, name: str, level: int) -> None:
        """Keep the highest level of a run, for `estimate`."""
        raise NoStateError("only a network in play can count; see mcrelay.play")


@functools.lru_cache
def _drawing_as(kind: type, draws: type) -> Any:
    """`draws` comes after the user's class, as `Model` did, so that their overrides still hold."""
    return type(kind.__name__, (kind, draws), {"single_precision": False}, in_play=True)


def with_other_draws(model: Model, draws: type) -> Any:
    """A copy in double precision, whose draws are those of this subclass of `Model`."""
    kind: type = type(model)
    copy = object.__new__(_drawing_as(kind, draws))
    vars(copy).update(vars(model))
    return copy


def check_cost(model: Model, metrics: list[str]) -> None:
    if model.cost and model.cost not in metrics:
        problem = f"is {model.cost!r}, but the metrics are {', '.join(metrics)}"
        raise ModelError(f"{type(model).__name__}.cost {problem}")
