"""Integration over SNRs that span many decades."""

import math

import numpy as np
from numpy.polynomial import legendre

from mcrelay.relay.exact.fading import Fading, Floats

_POINTS = 16
_NODES, _WEIGHTS = legendre.leggauss(_POINTS)
_UP_TO_EACH_NODE = np.linalg.solve(
    legendre.legvander(_NODES, _POINTS - 1).T * _WEIGHTS,
    legendre.legval(_NODES, legendre.legint(np.eye(_POINTS), lbnd=-1)),
)
"""Turns a panel's weighted values into the integrals from its start to each of its nodes."""


def log_grid(low: float, high: float, step: float) -> tuple[Floats, Floats]:
    """Nodes and weights for the trapezoid rule in log x.

    For a smooth integrand that dies out at both ends, its error falls exponentially with 1 / step.
    """
    nodes = low * np.exp(step * np.arange(math.log(high / low) / step))
    return nodes, step * nodes


def unit_grid(points: int) -> tuple[Floats, Floats]:
    """Gauss's nodes and weights on [0, 1], exact for polynomials of degree below 2 x `points`."""
    nodes, weights = legendre.leggauss(points)
    return (nodes + 1) / 2, weights / 2


def log_panels(laws: list[Fading]) -> tuple[Floats, Floats]:
    """Nodes and weights for an SNR's excess over a threshold, in Gauss panels of log x."""
    narrowness, means = max(law.narrowness for law in laws), [law.mean for law in laws]
    bend, top = math.log(min(means) / narrowness**2 / 100), math.log(800 * max(means))
    # Below the bend every integrand is close to a power of x, so wide panels do.
    edges = np.append(np.arange(bend - 48, bend - 1, 3), np.arange(bend, top, 0.5 / narrowness))
    halves = np.diff(edges)[:, None] / 2
    nodes = np.exp(edges[:-1, None] + halves * (1 + _NODES))
    return nodes.ravel(), (nodes * halves * _WEIGHTS).ravel()


def running_integral(masses: Floats) -> Floats:
    """Up to each node of `log_panels`, from an integrand times the weights, along the last axis."""
    panels = masses.reshape(*masses.shape[:-1], -1, _POINTS)
    before = np.zeros(panels.shape[:-1])
    before[..., 1:] = panels.sum(axis=-1).cumsum(axis=-1)[..., :-1]
    within = np.maximum(panels @ _UP_TO_EACH_NODE, 0)
    return np.asarray(before[..., None] + within).reshape(masses.shape)
