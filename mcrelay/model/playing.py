"""Playing a model in ordinary Python, on the lanes' draws and with their checks."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from mcrelay.errors import SettingError
from mcrelay.kernels.words import first_words
from mcrelay.model import slot
from mcrelay.model.fields import Field, Queue
from mcrelay.model.model import Model
from mcrelay.model.part import Part, fields_of

Convert = Callable[[Any], Any]
_REDUCTIONS = ("sum", "prod", "mean", "max", "min", "any", "all", "argmax", "argmin")


def _converter(kind: type, name: str, single_precision: bool) -> Convert:
    def convert(value: Any) -> Any:
        if math.isnan(value):
            raise ValueError(f"{name} would be NaN")
        if kind is int and not (-(2**31) <= value < 2**31 and value == int(value)):
            raise ValueError(f"{name} holds whole numbers within 2**31, not {value}")
        return float(np.float32(value)) if kind is float and single_precision else kind(value)

    return convert


class _Array(list[Any]):
    """A list of fixed length, which copies and converts what is put into it."""

    def __init__(self, values: list[Any], convert: Convert) -> None:
        super().__init__(values)
        self._convert = convert

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return functools.reduce(operator.getitem, index, self)
        return super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, tuple):
            self[index[:-1]][index[-1]] = value
        else:
            super().__setitem__(index, _in_place_of(self[index], value, self._convert))

    def __getattr__(self, name: str) -> Any:
        if name not in _REDUCTIONS:
            raise AttributeError(f"state has no {name}")
        return getattr(np.array(self), name)


def _in_place_of(old: Any, new: Any, convert: Convert) -> Any:
    if not isinstance(old, list):
        return convert(new)
    if len(new := list(new)) != len(old):
        raise ValueError(f"this takes {len(old)} items, not {len(new)}")
    return _Array([_in_place_of(*pair, convert) for pair in zip(old, new, strict=True)], convert)


class _Packet(SimpleNamespace):
    """A copy of a packet. Setting a field also sets it in the queue."""

    __slots__ = ("_kept", "_converters")

    def __init__(self, kept: dict[str, Any], converters: dict[str, Convert]) -> None:
        super().__init__(**kept)
        object.__setattr__(self, "_kept", kept)
        object.__setattr__(self, "_converters", converters)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = self._kept[name] = self._converters[name](value)


class _Queue:
    def __init__(self, name: str, capacity: int, converters: dict[str, Convert]) -> None:
        self.capacity, self._name, self._converters = capacity, name, converters
        self._packets: list[dict[str, Any]] = []

    def __repr__(self) -> str:
        return repr(self._packets)

    def __len__(self) -> int:
        return len(self._packets)

    def __getitem__(self, index: int) -> _Packet:
        return _Packet(self._packets[index], self._converters)

    def __iter__(self) -> Iterator[_Packet]:
        return (self[index] for index in range(len(self)))

    @property
    def full(self) -> bool:
        return len(self) == self.capacity

    def push(self, packet: _Packet | None = None, /, **fields: Any) -> None:
        if self.full:
            raise IndexError(f"{self._name} is full, with {self.capacity} packets")
        values = dict.fromkeys(self._converters, 0) | (vars(packet) if packet else {}) | fields
        self._packets.append({name: self._converters[name](values[name]) for name in values})

    def clear(self) -> None:
        self._packets.clear()

    def pop(self) -> _Packet:
        return _Packet(self._packets.pop(0), self._converters)


def _new_state(part: Part, field: Field, single_precision: bool) -> Any:
    convert = _converter(field.kind, field.name, single_precision)

    def filled(values: Any) -> Any:
        if values.ndim:
            return _Array([filled(each) for each in values], convert)
        if not isinstance(field, Queue):
            return convert(values)
        packet = {n: _converter(kind, n, single_precision) for n, kind in field.packet.items()}
        return _Queue(field.name, field.size(part, field.capacity), packet)

    return filled(field.first_value(part))


@functools.cache
def _class_in_play(kind: Any, single_precision: bool) -> Any:
    fields = fields_of(kind)

    class InPlay(kind, in_play=True):  # type: ignore[call-arg]
        _declared = fields

        def __setattr__(self, name: str, value: Any) -> None:
            if name not in fields or isinstance(fields[name], Queue):
                raise AttributeError(f"cannot set {name}; declare it with mcrelay.state or drawn")
            convert = _converter(fields[name].kind, name, single_precision)
            self.__dict__[name] = _in_place_of(self.__dict__[name], value, convert)

        def __repr__(self) -> str:
            shown = [f"{name}={getattr(self, name)}" for name in fields if name[0] != "_"]
            return f"{kind.__name__}({', '.join(shown)})"

        def _clear_drawn(self) -> None:
            for name, field in fields.items():
                if field.is_drawn:
                    self.__dict__[name] = _new_state(self._settings, field, single_precision)

        def _word(self) -> Any:
            with np.errstate(over="ignore"):
                return super()._word()

        def _add(self, name: str, amount: float) -> None:
            # One of NumPy's short types would make the total as short.
            total = self._totals.get(name, 0) + np.asarray(amount).item()
            if not math.isfinite(total):
                raise ValueError(f"{name} cannot count {amount}")
            self._totals[name] = total

        def _raise_to(self, name: str, level: int) -> None:
            self._totals[name] = max(self._totals.get(name, 0), level)

    return InPlay


def _in_play(part: Part, single_precision: bool) -> Any:
    """A copy that has state, as have the parts in it."""
    kind: type = type(part)
    copy = object.__new__(_class_in_play(kind, single_precision))
    for name, value in vars(part).items():
        vars(copy)[name] = _in_play(value, single_precision) if isinstance(value, Part) else value
    for name, field in fields_of(kind).items():
        vars(copy)[name] = _new_state(part, field, single_precision)
    vars(copy)["_settings"] = part
    return copy


def _plain(value: Any) -> Any:
    if isinstance(value, _Queue):
        return [dict(packet) for packet in value._packets]
    return [_plain(each) for each in value] if isinstance(value, _Array) else value


def state_of(network: Any) -> dict[str, Any]:
    """Every field of a network in play, as numbers and lists. A queue is a list of dicts."""
    return {name: _plain(vars(network)[name]) for name in network._declared}


def _refill(queues: Any, packets: Any) -> None:
    if isinstance(queues, _Queue):
        queues._packets.clear()
        for packet in packets:
            queues.push(**packet)
    elif len(packets) != len(queues):
        raise ValueError(f"this takes {len(queues)} queues, not {len(packets)}")
    else:
        for pair in zip(queues, packets, strict=True):
            _refill(*pair)


def set_state(network: Any, state: Mapping[str, Any]) -> None:
    """Set some of the fields that carry over, from values such as `state_of` gives."""
    kept = [name for name, field in network._declared.items() if not field.is_drawn]
    for name, value in state.items():
        if name not in kept or name in fields_of(Model):
            raise SettingError(name, value, f"is no state of {type(network._settings).__name__}")
        try:
            if isinstance(network._declared[name], Queue):
                _refill(getattr(network, name), value)
            else:
                setattr(network, name, value)
        except KeyError as error:
            raise SettingError(name, value, f"a packet has no {error.args[0]}") from None
        except (ValueError, TypeError, IndexError) as error:
            raise SettingError(name, value, f"does not fit: {error}") from None


def _copied(value: Any) -> Any:
    if isinstance(value, _Queue):
        queue = _Queue(value._name, value.capacity, value._converters)
        queue._packets = _plain(value)
        return queue
    if isinstance(value, _Array):
        return _Array([_copied(each) for each in value], value._convert)
    return value


def copy_of(network: Any) -> Any:
    """A network in play as it is now, with state and totals of its own."""
    copy = object.__new__(type(network))
    vars(copy).update({name: _copied(value) for name, value in vars(network).items()})
    vars(copy)["_totals"] = dict(network._totals)
    return copy


class Player:
    """One network in ordinary Python, with the draws of one replica in a run with no warm-up."""

    def __init__(self, model: Model, chooser: slot.Chooser, seed: int, replica: int) -> None:
        self.totals: dict[str, float] = {}
        """What has been counted and recorded so far."""
        self.network = _in_play(model, model.single_precision)
        """The model with its state, as the last slot left it."""
        vars(self.network)["_totals"] = self.totals
        with np.errstate(over="ignore"):
            self.network._stream = first_words(seed, replica)
        self._chooser = _in_play(chooser, model.single_precision)
        slot.start(self.network, self._chooser)

    def step(self, *observers: slot.Observer) -> int:
        """Play one slot, and give the action that was taken."""
        return slot.play_slot(self.network, self._chooser, *observers)
