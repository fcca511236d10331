"""A trained policy, and its file."""

import os
from dataclasses import dataclass, field
from typing import Self

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrelay.errors import InputError, SettingError
from mcrelay.learn.curve import Curve, get_curve, put_curve
from mcrelay.learn.mlp import MLP, parameter_count
from mcrelay.learn.recipes import AfterstateRecipe
from mcrelay.model.rule import Rule
from mcrelay.model.storing import get_model, put_model
from mcrelay.relay.exact.space import equal_relays, state_count
from mcrelay.relay.learners.catalogue import LEARNERS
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
    scenario: Scenario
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

    def __post_init__(self) -> None:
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
            fits = (
                network is not None
                and (network.sizes[0], network.sizes[-1]) == ends
                and network.parameters.shape == (parameter_count(network.sizes),)
                and network.parameters.dtype == np.float32
                and bool(np.isfinite(network.parameters).all())
            )
        if not fits:
            raise ValueError("the policy's table or network does not fit its scenario")

    def check_fits(self, scenario: Scenario, label: str) -> None:
        """Refuse a scenario of another size, calling this policy `label`."""
        own = self.scenario
        if (own.relays, own.buffer) != (scenario.relays, scenario.buffer):
            problem = (
                f"was trained for relays={own.relays}, buffer={own.buffer}, but this scenario "
                f"has relays={scenario.relays}, buffer={scenario.buffer}"
            )
            raise SettingError("policy", label, problem)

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
        if self.network is not None:
            for index, layer in enumerate(self.network.layers):
                put_array(group, f"layers/{index}", layer)

    @classmethod
    def get(cls, group: h5py.Group) -> Self:
        attributes = get_attributes(group)
        network = None
        if "layers" in group:
            layers = [group[f"layers/{index}"][()] for index in range(len(group["layers"]))]
            sizes = (layers[0].shape[1] - 1, *[len(layer) for layer in layers])
            network = MLP(sizes, np.concatenate([layer.ravel() for layer in layers]))
        return cls(
            name=attributes["name"],
            scenario=get_model(group, Scenario)(**get_attributes(group["scenario"])),
            seed=attributes["seed"],
            recipe=LEARNERS[attributes["name"]](**get_attributes(group["recipe"])),
            curve=get_curve(group),
            table=group["table"][()] if "table" in group else None,
            network=network,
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
