"""A policy's actions over two of its inputs, with the others held at one value each."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.kernels.links import USABLE
from mcrelay.learn.encoding import Reading
from mcrelay.relay.learners.policy import Policy
from mcrelay.results.axes import expand
from mcrelay.settings import Real

Array = NDArray[Any]
_MOST_POINTS = 129


class Input(NamedTuple):
    points: Array
    """Its values along an axis."""
    usual: float
    """Its value otherwise."""
    is_log: bool = False


class Inputs(NamedTuple):
    by_name: dict[str, Input]
    act: Callable[[Array], Array]
    """For all the inputs, in their order, along the last axis."""
    action_names: list[str]
    note: str


class Slice(NamedTuple):
    axes: dict[str, Input]
    """x and then y, unless the policy has just one input."""
    actions: Array
    """Shaped (y, x)."""
    held: dict[str, float | None]
    """Every input's value, in order, with None for those on the axes."""
    action_names: list[str]
    note: str


def _of_relays(policy: Policy) -> Inputs:
    scenario, relays = policy.scenario, policy.scenario.relays
    fill = Input(np.arange(scenario.buffer + 1), scenario.buffer // 2)
    inputs = {f"fills[{k}]": fill for k in range(relays)}
    inputs |= {f"states[{n}]": Input(np.arange(USABLE + 1), USABLE) for n in range(2 * relays)}
    if sees_packets := policy.sees_packets(scenario):
        snrs = scenario.threshold_snr * np.geomspace(1, 100, _MOST_POINTS)
        for name, k in itertools.product(("stored", "incoming"), range(relays)):
            usual = scenario.threshold_snr + scenario.mean_snr("sr")[k]  # of a packet that arrives
            inputs[f"{name}[{k}]"] = Input(snrs, usual, is_log=True)

    def act(values: Array) -> Array:
        fills, states, stored, incoming = np.split(values, relays * np.array([1, 3, 4]), axis=-1)
        return policy.act(fills, states, stored[..., None].repeat(scenario.buffer, -1), incoming)

    names = [f"{verb} {k}" for verb in ("receive at", "forward from") for k in range(relays)]
    note = "A link in state 2 is usable."
    if sees_packets:
        note += " All of a relay's packets have its stored SNR."
    return Inputs(inputs, act, [*names, "idle"], note)


def _between(knots: Array) -> Input:
    """From the ends of a reading's stretches, which lie close where its values are common."""
    if not len(knots):  # the policy does not read it
        return Input(np.zeros(1), 0)
    usual = float(knots[(len(knots) - 1) // 2])
    if (knots == knots.round()).all() and np.ptp(knots) < _MOST_POINTS:
        return Input(np.arange(int(knots[0]), int(knots[-1]) + 1), usual)
    places = np.linspace(0, len(knots) - 1, _MOST_POINTS)
    return Input(np.interp(places, np.arange(len(knots)), knots), usual)


def _of_a_model(policy: Policy, allowed: list[float] | None) -> Inputs:
    assert policy.learned
    encoding, actions = policy.learned.encoding, range(policy.learned.actions)
    ends = np.array([encoding.lows, encoding.highs])
    inputs = {
        name: _between(np.unique(ends[:, encoding.sources == index]))
        for index, name in enumerate(policy.readings)
    }
    if allowed is not None and not (allowed and set(allowed) <= set(actions)):
        raise SettingError("where", "allowed", f"must list actions from 0 to {actions[-1]}")

    def act(values: Array) -> Array:
        for index, (field, indices, part, _) in enumerate(encoding.readings):
            if part not in ("", "len"):  # a packet, which is absent from too short a queue
                lengths = values[..., encoding.readings.index(Reading(field, indices[:-1], "len"))]
                values[lengths <= indices[-1], index] = -np.inf
        return policy.act(values, np.isin(actions, allowed or actions))

    among = f"actions {', '.join(f'{each:g}' for each in allowed)}" if allowed else "all actions"
    note = f"The best of {among}, whether or not the model allows them there."
    return Inputs(inputs, act, [f"action {action}" for action in actions], note)


def _numbers(name: str, given: Any) -> list[float]:
    try:
        return [Real(-1e30, 1e30).clean(value) for value in expand(given, False)]
    except ValueError as error:
        raise SettingError("where", name, str(error)) from None


def slice_of(policy: Policy, x: str | None, y: str | None, where: Mapping[str, Any]) -> Slice:
    """`where` holds inputs at other values than their usual, and may list the `allowed` actions."""
    where = {name: _numbers(name, given) for name, given in where.items()}
    allowed = where.pop("allowed", None) if policy.learned else None
    inputs = _of_a_model(policy, allowed) if policy.learned else _of_relays(policy)
    known = inputs.by_name
    held = {name: each.usual for name, each in known.items()}
    for name, values in where.items():
        if name not in known or len(values) != 1:
            problem = f"must give one value to one of {', '.join(known)}"
            raise SettingError("where", name, problem)
        held[name] = values[0]
    free = [name for name in known if name not in (x, y, *where)]
    free.sort(key=lambda name: len(known[name].points) == 1)
    axes: dict[str, Input] = {}
    for axis, asked in (("x", x), ("y", y)):
        left = [name for name in known if name not in (*axes, *where)]
        if asked and asked not in left:
            raise SettingError(axis, asked, f"must be one of {', '.join(left)}")
        if asked or free:
            name = asked or free.pop(0)
            axes[name] = known[name]
    if not axes:
        raise SettingError("where", list(where), "must leave an input for the x axis")
    grids = np.meshgrid(*[each.points for each in axes.values()])
    columns = np.broadcast_arrays(*(held | dict(zip(axes, grids, strict=True))).values())
    actions = np.atleast_2d(inputs.act(np.stack(columns, axis=-1, dtype=float)))
    return Slice(axes, actions, held | dict.fromkeys(axes), inputs.action_names, inputs.note)
