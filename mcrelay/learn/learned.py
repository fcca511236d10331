"""What a learner made of a user's model: a network or a table, over its `Encoding`."""

from dataclasses import dataclass
from typing import Self

import h5py
import numpy as np

from mcrelay.learn.encoding import Encoding, readings_of
from mcrelay.learn.lookahead import q_values
from mcrelay.learn.mlp import MLP, Array
from mcrelay.model.model import Model
from mcrelay.storage.formats import get_attributes, put_array, put_attributes


@dataclass(frozen=True, eq=False)
class Learned:
    encoding: Encoding
    actions: int
    cost_unit: float
    """The learner saw costs divided by this."""
    network: MLP | None = None
    table: Array | None = None
    """Of rewards to come, shaped (states, actions)."""

    def __post_init__(self) -> None:
        # The kernels check no bounds, so nothing misshapen may reach them.
        if network := self.network:
            fits = network.is_sound() and network.sizes[0] == len(self.encoding.sources)
            fits = fits and network.sizes[-1] in (self.actions, self.actions + 1)
        else:
            shape = self.encoding.state_count, self.actions
            fits = self.table is not None and self.table.shape == shape
        if not fits:
            raise ValueError("the policy's table or network does not fit its model")

    @property
    def looks_ahead(self) -> bool:
        """Whether its outputs stand for costs, as `dql`'s do, and not for rewards."""
        return bool(self.network and self.network.sizes[-1] > self.actions)

    def fits(self, model: Model) -> bool:
        own = tuple(reading._replace(is_time=False) for reading in self.encoding.readings)
        return model.actions == self.actions and readings_of(model) == own

    def values(self, readings: Array) -> Array:
        """Readings and actions are last axes."""
        given, count = np.asarray(readings, np.float32), len(self.encoding.readings)
        columns = given.reshape(-1, count).T
        if self.network:
            outputs = self.network.copy()(self.encoding.inputs(columns))
            costs = q_values(outputs) if self.looks_ahead else -outputs
        else:
            assert self.table is not None
            costs = -self.table[self.encoding.state_index(columns)].T
        return self.cost_unit * costs.T.reshape(*given.shape[:-1], self.actions)

    def put(self, group: h5py.Group) -> None:
        put_attributes(group, {"actions": self.actions, "cost_unit": self.cost_unit})
        self.encoding.put(group.create_group("encoding"))
        if self.network:
            self.network.put(group)
        else:
            put_array(group, "values", self.table, compress=True)  # type: ignore[arg-type]

    @classmethod
    def get(cls, group: h5py.Group) -> Self:
        facts, table = get_attributes(group), group["values"][()] if "values" in group else None
        return cls(
            Encoding.get(group["encoding"]),
            facts["actions"],
            facts["cost_unit"],
            MLP.get(group),
            table,
        )
