"""One network in float64, stepped on the caller's own SNRs and actions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import overload
from numpy.typing import NDArray

from mcrelay.kernels.jitted import scalar
from mcrelay.kernels.links import (
    AF,
    DF,
    RELAYING_MODES,
    UNRELIABLE,
    af_snr,
    first_hop_state,
    leak_snr,
    second_hop_state,
    threshold_snr,
)
from mcrelay.kernels.outcomes import FORWARD, NEVER, RECEIVE, SUCCESS, beats, is_available, outcome
from mcrelay.kernels.views import Link

_NO_STALL_LIMIT = 2**31 - 1
Snrs = NDArray[np.floating]
"""One linear SNR for each relay."""


class Constants(NamedTuple):
    buffer: int
    relaying: int
    stall_limit: int
    threshold_snr: float
    leak_snr: float


class Network(NamedTuple):
    """The buffers of K relays, and the constants of their rules."""

    model: Constants
    fills: NDArray[np.int64]
    stalls: NDArray[np.int64]
    fronts: NDArray[np.int64]
    packets: NDArray[np.float64]
    """First-hop SNRs, a ring a relay: its oldest packet is `packets[k, fronts[k]]`."""


def _mode_code(relaying: int | str) -> int:
    for code in range(len(RELAYING_MODES)):
        if relaying == RELAYING_MODES[code]:
            return code
    return -1


@overload(_mode_code, strict=False)
def _compile_mode_code(relaying: types.Type) -> Callable[..., int]:
    return (lambda relaying: int(relaying)) if isinstance(relaying, types.Integer) else _mode_code


@scalar
def new_network(
    relays: int = 3,
    buffer: int = 3,
    rate: float = 7.0,
    secrecy_rate: float = 0.1,
    relaying: int | str = AF,
    stall_limit: int | None = 100,
) -> Network:
    """A network with empty buffers. `relaying` is a mode's code or its name."""
    mode, limit = _mode_code(relaying), _NO_STALL_LIMIT
    if stall_limit is not None:
        limit = int(stall_limit)
    if relays < 1 or buffer < 1:
        raise ValueError("relays and buffer must be at least 1")
    if not 0 <= secrecy_rate < rate < math.inf:
        raise ValueError("the rates must have 0 <= secrecy_rate < rate")
    if not AF <= mode <= DF:
        raise ValueError("relaying must be af, af-memoryless or df")
    if not 1 <= limit <= _NO_STALL_LIMIT:
        raise ValueError("stall_limit must be from 1 to 2**31 - 1, or None")
    model = Constants(
        int(buffer),
        mode,
        limit,
        threshold_snr(float(rate)),
        leak_snr(float(rate), secrecy_rate),
    )
    counts = np.zeros((3, relays), np.int64)
    return Network(model, counts[0], counts[1], counts[2], np.zeros((relays, buffer)))


@scalar
def _check_snrs(network: Network, snrs: Snrs) -> None:
    if len(snrs) != len(network.fills):
        raise ValueError("each array of SNRs needs one value a relay")
    for snr in snrs:
        if not 0 <= snr < math.inf:
            raise ValueError("an SNR must be finite, linear and not negative")


@scalar
def _check_slot(network: Network, sr: Snrs, rd: Snrs, re: Snrs) -> None:
    _check_snrs(network, sr)
    _check_snrs(network, rd)
    _check_snrs(network, re)


@scalar
def _states(network: Network, k: int, sr: Snrs, rd: Snrs, re: Snrs) -> tuple[int, int]:
    model, first = network.model, np.float64(sr[k])
    ends: tuple[float, float] = np.float64(rd[k]), np.float64(re[k])
    if model.relaying != DF:
        has_stored = model.relaying == AF and network.fills[k] > 0
        stored = network.packets[k, network.fronts[k]] if has_stored else first
        ends = af_snr(stored, ends[0]), af_snr(stored, ends[1])
    second = second_hop_state(ends[0], ends[1], model.threshold_snr, model.leak_snr)
    return first_hop_state(first, model.threshold_snr), second


@scalar
def link_states(network: Network, sr: Snrs, rd: Snrs, re: Snrs) -> NDArray[np.int64]:
    """The 2K link states, in the order of the actions: first hops, then second hops."""
    _check_slot(network, sr, rd, re)
    relays = len(network.fills)
    states = np.empty(2 * relays, np.int64)
    for k in range(relays):
        states[k], states[relays + k] = _states(network, k, sr, rd, re)
    return states


@scalar
def stored_snrs(network: Network) -> NDArray[np.float64]:
    """The SNRs at which the packets arrived: a row a relay, the oldest first, and then zeros."""
    snrs = np.zeros_like(network.packets)
    for k, front in enumerate(network.fronts):
        for place in range(network.fills[k]):
            snrs[k, place] = network.packets[k, (front + place) % network.model.buffer]
    return snrs


_UNKNOWN_FIELDS = ("mean_snr", "other_mean_snr", "head_age", "random")
_KNOWN_FIELDS = [(name, Any) for name in Link._fields if name not in _UNKNOWN_FIELDS]
_LoneLink: Any = cast(Any, NamedTuple)("_LoneLink", _KNOWN_FIELDS)
"""A lone network has no means, clock or stream."""


@infer_getattr
class _RefuseUnknownFields(AttributeTemplate):
    key = types.NamedTuple

    def generic_resolve(self, link: Any, field: str) -> None:
        if link.instance_class is _LoneLink and field in _UNKNOWN_FIELDS:
            raise TypingError(
                f"`select` cannot give a rule link.{field}, as a lone network has no means, clock "
                "or stream; use `simulate`, or work the action out in your own loop"
            )


@scalar
def _link(network: Network, hop: int, k: int, sr: Snrs, rd: Snrs, re: Snrs, re_mean: Snrs) -> Any:
    snrs, fill = (np.float64(sr[k]), np.float64(rd[k])), network.fills[k]
    return _LoneLink(
        hop=hop,
        relay=k,
        snr=snrs[hop],
        eavesdropper_snr=np.float64(re[k]) * hop,
        eavesdropper_mean_snr=np.float64(re_mean[k]),
        state=_states(network, k, sr, rd, re)[hop],
        fill=fill,
        buffer=network.model.buffer,
        other_snr=snrs[1 - hop],
        head_snr=network.packets[k, network.fronts[k]] * (fill > 0),
        relays=len(network.fills),
        threshold_snr=network.model.threshold_snr,
    )


@scalar
def select(
    score: Callable[[Link], float], network: Network, sr: Snrs, rd: Snrs, re: Snrs, re_mean: Snrs
) -> int:
    """The action that a jitted scoring rule takes. Ties go to the higher SNR."""
    _check_slot(network, sr, rd, re)
    _check_snrs(network, re_mean)
    relays, buffer = len(network.fills), network.model.buffer
    action, best_score, best_snr = 2 * relays, NEVER, math.inf
    for k in range(relays):
        for hop in (RECEIVE, FORWARD):
            link = _link(network, hop, k, sr, rd, re, re_mean)
            if is_available(link.hop, link.fill, buffer):
                value = score(link)
                if math.isnan(value):
                    raise ValueError("the rule gave a link a score of NaN")
                if beats(value, link.snr, best_score, best_snr):
                    action, best_score, best_snr = link.hop * relays + k, value, link.snr
    return action


@scalar
def _remove_head(network: Network, k: int) -> None:
    network.fronts[k] = (network.fronts[k] + 1) % network.model.buffer
    network.fills[k] -= 1
    network.stalls[k] = 0


@scalar
def step(network: Network, sr: Snrs, rd: Snrs, re: Snrs, action: int) -> tuple[int, int]:
    """Play one slot in place. Returns its outcome and the number of packets dropped.

    Actions 0 to K-1 receive at a relay, K to 2K-1 forward from one, and 2K idles.
    """
    _check_slot(network, sr, rd, re)
    model, fills, relays = network.model, network.fills, len(network.fills)
    if not 0 <= action <= 2 * relays or action != int(action):
        raise ValueError("the action must be a whole number from 0 to 2 * relays")
    result, drops = outcome(UNRELIABLE, False), 0
    for k in range(relays):
        first, second = _states(network, k, sr, rd, re)
        is_stalled = model.relaying == AF and fills[k] > 0 and second == UNRELIABLE
        network.stalls[k] = network.stalls[k] + 1 if is_stalled else 0
        if action == k:
            result = outcome(first, is_available(RECEIVE, fills[k], model.buffer))
            if result == SUCCESS:
                network.packets[k, (network.fronts[k] + fills[k]) % model.buffer] = sr[k]
                fills[k] += 1
        elif action == relays + k:
            result = outcome(second, is_available(FORWARD, fills[k], model.buffer))
            if result == SUCCESS:
                _remove_head(network, k)
        if network.stalls[k] >= model.stall_limit:
            _remove_head(network, k)
            drops += 1
    return result, drops
