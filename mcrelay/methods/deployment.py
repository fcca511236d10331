"""A model and a policy, in the form that the lanes play."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcrelay.model.model import Model, Totals
from mcrelay.model.rule import Rule
from mcrelay.model.slot import Chooser, FunctionChooser, Observer, looking
from mcrelay.model.tracing import Tracer

if TYPE_CHECKING:
    from mcrelay.compiler.blocks import Blocks

RANDOM = "random"
"""The baseline of any model."""
NO_ACTION = "the model allows no action; let it always allow one, such as idling"

Start = Callable[["Blocks", "np.random.Generator"], None]
"""Sets the state of every network, after the model's own `start`."""
Notes = dict[str, NDArray[Any]]
"""Arrays shaped (step, …, replica)."""


class Follower(Observer):
    """Takes the notes for the metrics that come on request."""

    def pooled(self, notes: Notes | None) -> Notes:
        """What the notes of all replicas add up to. With None, zeros."""
        raise NotImplementedError

    def estimate(self, totals: Totals, pooled: Notes, fewest: int) -> dict[str, Any]:
        raise NotImplementedError


class Agent(Chooser):
    """A policy that Python asks in the middle of each slot."""

    def play_slot(self, blocks: Blocks) -> None:
        raise NotImplementedError

    def entries(self) -> list[Callable[..., Any]]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Deployment:
    model: Model
    """It may be a quicker one that counts the same."""
    chooser: Chooser
    tracer: Callable[[Model], Observer] = Tracer
    follower: Follower | None = None
    impossible: frozenset[str] = frozenset()
    """The metrics that are exactly 0."""
    start: Start | None = None
    start_name: str = "empty"
    shortcut: Start | None = None
    """A start nearer to the long run, for a policy that is known to get there from anywhere."""
    other_starts: tuple[Start, ...] = ()
    """Far apart, so that a metric on which they agree does not depend on the start."""
    patience: int = 2**22
    """The longest warm-up that is plausible."""
    for_pilot: Model | None = field(default=None)
    """For a model with no long run: one that has one, and that mixes as this does at first."""


class AnyAllowed(Chooser):
    """Takes each open action equally often."""

    def choose(self, net: Any) -> int:
        choices = sum(bool(looking(net.allows, action)) for action in range(net.actions))
        left = net.uniform() * choices
        for action in range(net.actions):
            left -= bool(looking(net.allows, action))
            if left < 0:
                return action
        raise ValueError(NO_ACTION)


def deploy_function(policy: Any, model: Model) -> Deployment:
    """For a user's own model. `policy` is a rule, `RANDOM`, or anything if there are no actions."""
    chooser: Chooser
    if isinstance(policy, Rule):
        chooser = FunctionChooser(policy.function, policy.parameters)
    else:
        chooser = AnyAllowed() if model.actions else Chooser()
    return Deployment(model=model, chooser=chooser, start_name="declared")
