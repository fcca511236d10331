"""A trained policy as users have it: asking it what it does, and its file."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcrelay.errors import InputError
from mcrelay.learn.curve import get_curve, put_curve
from mcrelay.learn.learned import Learned
from mcrelay.learn.mlp import MLP
from mcrelay.model.model import Model
from mcrelay.model.rule import Rule
from mcrelay.model.storing import get_model, put_model
from mcrelay.relay.learners.catalogue import learners_for
from mcrelay.relay.learners.trained import Trained
from mcrelay.relay.scenario import Scenario
from mcrelay.storage.formats import (
    LATEST_VERSION,
    POLICY,
    RESULTS,
    get_attributes,
    put_array,
    put_attributes,
    read,
    stamp,
)
from mcrelay.storage.output import OutputFile

if TYPE_CHECKING:  # queries import the compiler, which is slow to load
    from mcrelay.methods.queries import Query

_OF_RELAYS, _OF_A_MODEL = ("fills", "states", "stored", "incoming"), ("readings", "allowed")


def _by_name(
    names: tuple[str, ...], arrays: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    if len(arrays) > len(names) or named.keys() - names[len(arrays) :]:
        raise InputError(f"this takes the arrays {', '.join(names)}, each once and in that order")
    return dict(zip(names, arrays, strict=False)) | named


class Policy(Trained):
    """What `train` gives. docs/policies.md shows how to use it."""

    @property
    def readings(self) -> list[str]:
        """For your own model, the names of the numbers that it decides by, in their order."""
        if not self.learned:
            raise InputError(f"a policy of the relay network takes {', '.join(_OF_RELAYS)}")
        return list(map(str, self.learned.encoding.readings))

    def act(
        self, *arrays: ArrayLike, scenario: Model | None = None, **named: ArrayLike
    ) -> NDArray[np.intp]:
        """The action that the engine takes in each case, in `scenario` or else in the training's.

        For the relay network this is `act(fills, states, stored, incoming)`, where only `dql` under
        af needs the last two. For your own model it is `act(readings, allowed=True)`.
        Leading axes count the cases.
        """
        from mcrelay.methods.queries import NONE_ALLOWED

        given = _by_name(_OF_A_MODEL if self.learned else _OF_RELAYS, arrays, named)
        actions = self._action_query(scenario).answers(given)
        if (actions < 0).any():
            raise InputError(NONE_ALLOWED)
        return actions.astype(np.intp)[()]

    def values(
        self, *arrays: ArrayLike, scenario: Model | None = None, **named: ArrayLike
    ) -> NDArray[Any]:
        """Each action's cost to come, up to a constant, along the last axis.

        It takes what `act` does, but for `allowed`.
        """
        from mcrelay.methods.queries import readings_argument
        from mcrelay.relay.learners.queries import value_query

        own, scenario = self._fitting(scenario)
        if not own.learned:
            return value_query(own, scenario).answers(_by_name(_OF_RELAYS, arrays, named))
        readings = _by_name(("readings",), arrays, named).get("readings")
        return own.learned.values(readings_argument(own.learned).checked(readings))

    def jitted(self, scenario: Model | None = None) -> Callable[..., int]:
        """`act` for one case, as a function that your own `@njit` code can call with arrays."""
        from mcrelay.methods.jitted_queries import jitted

        return jitted(self._action_query(scenario))

    def _fitting(self, scenario: Model | None) -> tuple[Self, Any]:
        """The policy that acts there, and where that is."""
        if scenario is None and self.members:
            raise InputError(
                f"this policy's actions depend on {', '.join(self.varied)}; give `scenario=`"
            )
        scenario = scenario or self.scenario
        self.at(scenario).check_fits(scenario, self.name)
        return self.at(scenario), scenario

    def _action_query(self, scenario: Model | None) -> Query:
        from mcrelay.methods import queries
        from mcrelay.relay.learners.queries import action_query

        own, model = self._fitting(scenario)
        return queries.action_query(own.learned, model) if own.learned else action_query(own, model)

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
        for index, member in enumerate(self.members):
            member.put(group.create_group(f"members/{index}"))
            group.file.attrs["format_version"] = LATEST_VERSION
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
            members=tuple(
                cls.get(group[f"members/{i}"]) for i in range(len(group.get("members", ())))
            ),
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
