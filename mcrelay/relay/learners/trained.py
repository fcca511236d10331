"""What a learner made, and the scenarios that it fits."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.learn.curve import Curve
from mcrelay.learn.learned import Learned
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.model.storing import is_stand_in, text_of
from mcrelay.relay.exact.space import equal_relays, state_count
from mcrelay.relay.learners.features import feature_count
from mcrelay.relay.parameters import FADING_HOPS
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.support import kind_of
from mcrelay.settings import Settings


@dataclass(frozen=True, eq=False)
class Trained:
    """An action for each state: as a table, a network of Q-values, or lists of preferred links."""

    name: str
    scenario: Any
    """Where it was trained."""
    seed: int
    recipe: Settings
    curve: Curve = field(repr=False)
    """`curve["reward"]`, `curve["loss"]` and `curve["epsilon"]` have a value an episode."""
    table: NDArray[np.uint8] | None = field(default=None, repr=False)
    network: MLP | None = field(default=None, repr=False)
    preferences: NDArray[np.uint8] | None = field(default=None, repr=False)
    gap: float = 0.0
    """For `optimal`: by how much, at most, another policy could cost less in its scenario."""
    learned: Learned | None = field(default=None, repr=False)
    """For a user's own model, all that was learned."""
    members: tuple[Any, ...] = field(default=(), repr=False)
    """After `train(vary=...)`, the policy of each point. The fields above are the first one's."""

    def __post_init__(self) -> None:
        if self.learned:
            return
        # The kernels check no bounds, so nothing misshapen may reach them.
        scenario, table, network = self.scenario, self.table, self.network
        ends = 3 * scenario.relays, scenario.actions
        if isinstance(self.recipe, AfterstateRecipe):
            ends = feature_count(scenario), self.recipe.products + 1
        if table is not None:
            fits = table.dtype == np.uint8 and table.shape == (scenario.state_count,)
            fits = fits and bool(table.max() < scenario.actions)
        elif (lists := self.preferences) is not None:
            shape = state_count(equal_relays(scenario), scenario.buffer), 2 * scenario.relays
            fits = lists.dtype == np.uint8 and lists.shape == shape
            fits = fits and bool(lists.max() < scenario.actions)
        else:
            fits = bool(
                network and (network.sizes[0], network.sizes[-1]) == ends and network.is_sound()
            )
        if not fits:
            raise ValueError("the policy's table or network does not fit its scenario")

    def at(self, scenario: Any) -> Self:
        """The member that fits this scenario and was trained nearest to it; with none, itself."""
        kind_of(scenario)
        if not self.members:
            return self
        distances = np.array([1e9 if m._obstacle(scenario) else 0.0 for m in self.members])
        for name in self.varied.keys() & scenario.names():
            values, wanted = (
                [getattr(m.scenario, name) for m in self.members],
                getattr(scenario, name),
            )
            if all(isinstance(value, int | float) for value in (*values, wanted)):
                distances += abs(np.subtract(values, float(wanted))) / (max(values) - min(values))
            else:
                distances += [value != wanted for value in values]
        return self.members[int(distances.argmin())]

    @property
    def varied(self) -> dict[str, tuple[Any, ...]]:
        """The settings in which its members differ, and their values."""
        values = {
            name: tuple(dict.fromkeys(getattr(member.scenario, name) for member in self.members))
            for name in self.scenario.names()
        }
        return {name: each for name, each in values.items() if len(each) > 1}

    def check_fits(self, scenario: Any, label: str) -> None:
        """Refuse a scenario that it cannot run in, calling this policy `label`."""
        if problem := self._obstacle(scenario):
            raise SettingError("policy", label, problem)

    def _obstacle(self, scenario: Any) -> str | None:
        own = self.scenario
        if (
            self.learned
            and is_stand_in(type(scenario))
            and text_of(type(scenario)) == text_of(type(own))
        ):
            return None  # as it was loaded with the policy, it has no state to compare
        if self.learned or not isinstance(scenario, Scenario):
            if isinstance(scenario, Scenario) or not (self.learned and self.learned.fits(scenario)):
                return f"was trained on {type(own).__name__}, with other state, sizes or actions"
        elif cause := self._size_obstacle(scenario):
            return (
                f"was trained for relays={own.relays}, buffer={own.buffer}, but this scenario "
                f"has relays={scenario.relays}, buffer={scenario.buffer}; {cause}"
            )
        return None

    def _size_obstacle(self, scenario: Scenario) -> str | None:
        if scenario.buffer != self.scenario.buffer:
            return "no policy runs with another buffer"
        if scenario.relays == self.scenario.relays:
            return None
        if not isinstance(self.recipe, AfterstateRecipe):
            return "only dql, whose relays share one network, runs with another number of them"
        if any(equal_relays(self.scenario)):
            return "its relays had unequal links, so it tells them apart, and knows no others"
        return None

    def with_relays(self, relays: int) -> Self:
        """The same network, as if trained with so many relays. `check_fits` must allow them."""
        if relays == self.scenario.relays:
            return self
        names = [f"gain_{hop}_db" for hop in FADING_HOPS]
        gains = {name: np.ravel(getattr(self.scenario, name))[0].item() for name in names}
        return replace(self, scenario=replace(self.scenario, relays=relays, **gains))

    def sees_packets(self, scenario: Scenario) -> bool:
        """Whether it reads the SNRs of stored and incoming packets there."""
        has_inputs = isinstance(self.recipe, AfterstateRecipe) and self.recipe.packet_inputs
        return has_inputs and scenario.relaying == self.scenario.relaying == "af"
