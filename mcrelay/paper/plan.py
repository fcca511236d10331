"""What is measured to reproduce the paper."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mcrelay.relay.learners.catalogue import BASELINES
from mcrelay.relay.scenario import Scenario

PAPER = Scenario()
DQL, TQL, OUR_DQL = "dql-paper", "tql", "dql"
LEARNERS = (DQL, OUR_DQL, TQL)
POLICIES = (*LEARNERS, *BASELINES)

VARIANTS: dict[str, tuple[Any, ...]] = {
    "stall_limit": (1_000, 10_000),
    "relaying": ("af-memoryless", "df"),
}
"""Other readings of what the paper leaves open. Each claim is judged again under each."""
FIXED_EAVESDROPPER: dict[str, Any] = {"eavesdropper_snr_db": PAPER.mean_snr_db("re")[0]}
"""One more reading, for which the learners are trained again: only our links gain from power."""
TARGETS = {
    "snr_db": ("waste", "cop"),
    "secrecy_rate": ("waste", "sop"),
    "relays": ("waste", "cop", "sop"),
    "buffer": ("waste", "cop", "sop"),
}
"""The metrics that are drawn along each axis."""


@dataclass(frozen=True, kw_only=True)
class Experiment:
    axes: Mapping[str, tuple[float, ...]]
    """Each runs through the paper's scenario, and changes nothing else."""
    train_seeds: int
    """For the paper's learners. No claim is about `dql`, so it is trained once a point."""
    precision: float
    slots: int
    """The most for any one method, for each training at each point."""
    check_slots: int
    """The same, under `VARIANTS`."""
    jam_lengths: tuple[int, ...]
    """In slots."""
    episodes: int | None = None
    """If training is cut short."""

    def scenarios(self, axis: str) -> list[Scenario]:
        changes: list[dict[str, Any]] = [{axis: value} for value in self.axes[axis]]
        return [replace(PAPER, **change) for change in changes]

    def unshared_axes(self) -> dict[str, list[float]]:
        """`axes` with the paper's own scenario on one only, so that it is trained once."""
        axes = {
            axis: [value for value in values if axis == "relays" or value != getattr(PAPER, axis)]
            for axis, values in self.axes.items()
        }
        return {axis: values for axis, values in axes.items() if values}


FULL = Experiment(
    axes={
        "snr_db": (25, 30, 35, 40, 45, 50),
        "secrecy_rate": (0.1, 0.3, 0.5, 0.7, 0.9),
        "relays": (1, 2, 3, 4),
        "buffer": (1, 2, 3, 4),
    },
    train_seeds=9,  # the fewest with which one odd training cannot block a verdict
    precision=0.3,
    slots=3 * 10**8,
    check_slots=2 * 10**7,
    jam_lengths=(10**3, 10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6),
)
QUICK = Experiment(
    axes={
        "snr_db": (25, 30, 40, 50),
        "secrecy_rate": (0.1, 0.5, 0.9),
        "relays": (2, 3, 4),
        "buffer": (2, 3, 4),
    },
    train_seeds=3,
    precision=0.4,
    slots=10**7,
    check_slots=2 * 10**6,
    jam_lengths=(10**3, 10**4, 10**5, 3 * 10**5),
    episodes=3_000,
)
