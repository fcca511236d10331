"""A trained policy, and its file."""

import os
from dataclasses import dataclass, field
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.learn.curve import Curve, get_curve, put_curve
from mcrelay.learn.learned import Learned
from mcrelay.learn.mlp import MLP
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.model.rule import Rule
from mcrelay.model.storing import get_model, put_model
from mcrelay.relay.exact.space import equal_relays, state_count
from mcrelay.relay.learners.catalogue import learners_for
from mcrelay.relay.learners.features import feature_count
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import Settings
from mcrelay.storage.formats import (
    POLICY,
    RESULTS,
    get_attributes,
    put_array,
    put_attributes,
    read,
    stamp,
)
from mcrelay.storage.output import OutputFile


@dataclass(frozen=True, eq=False)
class Policy:
    """An action for each state: as a table, a network of Q-values, or lists of preferred links."""

    name: str
    scenario: Any
    """Where it was trained. It runs in any scenario with the same relays and buffer."""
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

    def check_fits(self, scenario: Any, label: str) -> None:
        """Refuse a scenario of another size, calling this policy `label`."""
        own = self.scenario
        if self.learned or not isinstance(scenario, Scenario):
            if isinstance(scenario, Scenario) or not (self.learned and self.learned.fits(scenario)):
                problem = (
                    f"was trained on a {type(own).__name__} with other state, sizes or actions"
                )
                raise SettingError("policy", label, problem)
        elif (own.relays, own.buffer) != (scenario.relays, scenario.buffer):
            problem = (
                f"was trained for relays={own.relays}, buffer={own.buffer}, but this scenario "
                f"has relays={scenario.relays}, buffer={scenario.buffer}"
            )
            raise SettingError("policy", label, problem)

    def _own(self) -> Learned:
        if not self.learned:
            raise InputError("only a policy of your own model has `readings`, `values` and `act`")
        return self.learned

    @property
    def readings(self) -> list[str]:
        """The names of the numbers that it decides by, in the order that `values` takes them."""
        return list(map(str, self._own().encoding.readings))

    def values(self, readings: ArrayLike) -> NDArray[Any]:
        """Each action's cost to come, up to a constant. Readings and actions are last axes."""
        return self._own().values(readings)

    def act(self, readings: ArrayLike, allowed: ArrayLike = True) -> NDArray[np.intp]:
        """The least costly of the `allowed` actions."""
        return np.where(allowed, self.values(readings), np.inf).argmin(axis=-1)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the policy and its learning curve as HDF5."""
        with OutputFile(path, overwrite) as output:
            self.write(output)

    def write(self, output: OutputFile, command: str = "") -> None:
        with output.replacing() as file:
            stamp(file, POLICY, command)
            self.put(file)

    def put(self, group: h5py.Group) -> None:
        put_attributes(group, {"name": self.name, "seed": self.seed})
        put_model(group, type(self.scenario), Scenario)
        put_attributes(group.create_group("scenario"), self.scenario.as_dict())
        put_attributes(group.create_group("recipe"), self.recipe.as_dict())
        if self.preferences is not None:
            put_attributes(group, {"gap": self.gap})
            put_array(group, "preferences", self.preferences, compress=True)
            return
        put_curve(group, self.curve)
        if self.table is not None:
            put_array(group, "table", self.table, compress=True)
        if held := self.network or self.learned:
            held.put(group)

    @classmethod
    def get(cls, group: h5py.Group) -> Self:
        attributes = get_attributes(group)
        model, learned = (
            get_model(group, Scenario),
            Learned.get(group) if "encoding" in group else None,
        )
        return cls(
            name=attributes["name"],
            scenario=model(**get_attributes(group["scenario"])),
            seed=attributes["seed"],
            recipe=learners_for(model)[attributes["name"]](**get_attributes(group["recipe"])),
            curve=get_curve(group),
            table=group["table"][()] if "table" in group else None,
            network=None if learned else MLP.get(group),
            learned=learned,
            preferences=group["preferences"][()] if "preferences" in group else None,
            gap=attributes.get("gap", 0.0),
        )


Runnable = str | Rule | Policy
"""A built-in name, a rule or a trained policy."""


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a saved policy, or the only one in a results file. No code in the file is run."""
    with read(path, POLICY, RESULTS) as file:
        if file.attrs["format"] == POLICY:
            return Policy.get(file)
        held = [result["policy"] for result in file["results"].values() if "policy" in result]
        if len(held) != 1:
            raise InputError(
                f"{path} holds results, and not just one trained policy; make one with `train`"
            )
        return Policy.get(held[0])
