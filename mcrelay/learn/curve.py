"""The learning curve."""

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrelay.storage.formats import get_members, put_array

CURVE = np.dtype([(name, np.float32) for name in ("epsilon", "reward", "loss", "greedy")])
"""An episode's share of random actions, mean reward a step and loss. `greedy` is the score of the
policy in its latest trial, with no exploration. It is NaN in files that are older than trials."""
Curve = NDArray[np.void]
_TRIALS = 20


def new_curve(episodes: int) -> Curve:
    return np.full(episodes, np.nan, CURVE)


def trial_episodes(episodes: int) -> set[int]:
    """The first, the last, and evenly between; closer at first, where most is learned."""
    counts = np.append(np.linspace(1, episodes, _TRIALS), np.geomspace(1, episodes, _TRIALS))
    return set((counts.round().astype(int) - 1).tolist())


def put_curve(group: h5py.Group, curve: Curve) -> None:
    for name in CURVE.names or ():
        put_array(group, f"curve/{name}", curve[name])


def get_curve(group: h5py.Group) -> Curve:
    """It is empty if there is none."""
    stored = get_members(group, "curve")
    curve = new_curve(len(stored.get("epsilon", ())))
    for name, column in stored.items():
        curve[name] = column[()]
    return curve
