"""The diversity order of each curve in a sweep over the SNR."""

import dataclasses
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcrelay.errors import InputError, SettingError
from mcrelay.model.metrics import Estimate
from mcrelay.relay.scenario import Scenario
from mcrelay.results.axes import match_name
from mcrelay.results.loading import load_grid
from mcrelay.results.record import metrics_of
from mcrelay.results.slopes import STRETCH_DB, fall_of, is_a_stretch
from mcrelay.results.studies import Sweep
from mcrelay.results.table import aligned, wrapped
from mcrelay.settings import Choice, Real, Several, as_word, checked

_MEANING = (
    "The slope is the decades that {metric} falls in 10 dB, between the two SNRs shown. It is "
    "given as the order only where the curve is nearly straight. Intervals are 95%, and the "
    "order's also allows for the bend that may be left."
)


@dataclass(frozen=True, kw_only=True)
class CurveOrder:
    """Of one policy, with one value on each of the sweep's other axes."""

    policy: str
    point: dict[str, Any]
    """The values on the other axes."""
    order: Estimate | None
    """None unless the curve falls in a nearly straight line. `notes` then say why."""
    slope: Estimate | None
    """Minus the slope of log10(metric) against the SNR in dB / 10, straight or not."""
    between: tuple[float, float] | None
    """The two SNRs of the slope."""
    notes: tuple[str, ...]


def _cells(estimate: Estimate | None) -> list[str]:
    if estimate is None:
        return ["-", "-"]
    return [f"{estimate.value:z.3f}", f"{estimate.low:z.3f} to {estimate.high:z.3f}"]


@dataclass(frozen=True)
class DiversityOrders:
    """A `CurveOrder` for each curve. Iterate it, or index it by position or by a policy's name."""

    metric: str
    axis: str
    curves: tuple[CurveOrder, ...]

    def __len__(self) -> int:
        return len(self.curves)

    def __iter__(self) -> Iterator[CurveOrder]:
        return iter(self.curves)

    def __getitem__(self, key: int | str) -> CurveOrder:
        if not isinstance(key, str):
            return self.curves[key]
        named = [curve for curve in self if curve.policy == key]
        if len(named) != 1:
            raise InputError(f"{len(named)} curves have the policy {key!r}; pick one by position")
        return named[0]

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        rows = [["policy", *self[0].point, "order", "interval", "slope", "interval", self.axis]]
        notes = [_MEANING.format(metric=self.metric)]
        for curve in self:
            place = [as_word(value) for value in curve.point.values()]
            between = " to ".join(map(as_word, curve.between or ["-"]))
            rows.append([curve.policy, *place, *_cells(curve.order), *_cells(curve.slope), between])
            name = f"{curve.policy} at ({', '.join(place)})" if place else curve.policy
            if curve.notes:
                notes.append(f"{name}: {'; '.join(curve.notes)}.")
        return f"{aligned(rows)}\n\n{wrapped(notes, 2)}"


def _snr_axis(sweep: Sweep, written: str) -> str:
    if (axis := match_name(str(written), sweep.axes)) not in sweep.axes:
        problem = f"must be the sweep's axis of SNR in dB; its axes are {', '.join(sweep.axes)}"
        raise SettingError("axis", written, problem)
    if not all(type(value) in (int, float) for value in sweep.axes[axis]):
        raise SettingError("axis", written, "must have one number of dB at each point")
    return axis


def _within(snrs: Sequence[float], between: Any) -> list[float]:
    if between is not None:
        ends = checked("between", between, Several(Real(-math.inf, math.inf)))
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise SettingError("between", between, "must be a low and then a high SNR, in dB")
        snrs = [snr for snr in snrs if ends[0] <= snr <= ends[1]]
    if not snrs or not is_a_stretch(min(snrs), max(snrs)):
        found = " ".join(map(as_word, snrs)) or "none"
        raise InputError(f"a slope needs SNRs {STRETCH_DB:g} dB apart or more, and has {found}")
    return list(snrs)


def diversity_order(
    sweep: Sweep | str | os.PathLike[str],
    metric: str | None = None,
    *,
    between: tuple[float, float] | None = None,
    axis: str = "snr_db",
) -> DiversityOrders:
    """Minus the slope of log10(metric) against the SNR in dB / 10, at each curve's high end.

    `sweep` may be its file. `metric` is by default `cop`, or your model's cost. `between` keeps
    only the points in that range of SNR. An order is None where the curve is not yet straight.

    >>> from mcrelay import Scenario, sweep
    >>> scenario = Scenario.preset("classic", relays=2, buffer=1)
    >>> curve = sweep(scenario, "max-link", {"snr_db": "30:5:40"}, exact=True)
    >>> round(diversity_order(curve)["max-link"].order.value, 2)
    2.0
    """
    study = load_grid(sweep) if isinstance(sweep, str | os.PathLike) else sweep
    if not isinstance(study, Sweep):
        raise InputError("a diversity order needs a sweep, such as one with --vary snr-db 10:5:40")
    if metric is None:
        metric = "cop" if issubclass(study.model, Scenario) else study.model.cost
    metric = checked("metric", metric, Choice(tuple(metrics_of(study))))
    axis = _snr_axis(study, axis)
    kept = _within(study.axes[axis], between)

    others = {name: values for name, values in study.axes.items() if name != axis}
    positions = np.arange(len(study)).reshape(study.shape)
    rows = np.moveaxis(positions, 1 + list(study.axes).index(axis), -1)
    places = itertools.product(study.policies, *others.values())
    curves = []
    for (policy, *values), row in zip(places, rows.reshape(-1, rows.shape[-1]), strict=True):
        results = dict(zip(study.axes[axis], row.tolist(), strict=True))
        fall = fall_of({snr: study[results[snr]].metrics.get(metric) for snr in kept})
        point = dict(zip(others, values, strict=True))
        curves.append(CurveOrder(policy=policy, point=point, **fall._asdict()))
    return DiversityOrders(metric, axis, tuple(curves))
