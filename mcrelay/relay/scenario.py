"""`Scenario`: the paper's network, with its variants and its metrics."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from mcrelay.model.metrics import Estimate, Metric
from mcrelay.model.model import Totals
from mcrelay.model.part import Draws, fields_of
from mcrelay.relay.metrics import COUNTS, DETAILS, METRICS, estimate_metrics, terms_of
from mcrelay.relay.variants import CapacityTest, ImperfectKnowledge, OtherFading

_TOTALS = (*COUNTS[1:], "longest_stall", "acted", "overheard")


class Scenario(CapacityTest, ImperfectKnowledge, OtherFading):
    """A two-hop network of buffered relays. The defaults are the paper's.

    >>> Scenario(relays=2, gain_sr_db=[30, 26]).mean_snr_db("sr")
    (60.0, 56.0)
    """

    cost = "waste"
    metrics = METRICS | DETAILS | {"objective": Metric()}
    _taken_names = (*_TOTALS, *metrics)

    def estimate(self, totals: Totals, fewest: int) -> dict[str, Estimate | None]:
        """The paper's metrics, and then whatever else a subclass counts."""
        others = super().estimate({n: totals[n] for n in totals if n not in _TOTALS}, fewest)
        return estimate_metrics(totals, self.stall_limit, fewest) | others

    def _terms(self, name: str, totals: Totals) -> tuple[NDArray[Any], NDArray[Any]]:
        return terms_of(name, totals) if name in METRICS else super()._terms(name, totals)

    def explain(self, values: Mapping[str, Any]) -> list[str]:
        reasons = {
            "delay": "no packet left a buffer",
            "sop_per_transmission": "every slot was idle",
            "secure_throughput": "a failed frame does not say which packet was heard",
        }
        notes = [f"no {name}: {reasons[name]}" for name in reasons if not values.get(name, True)]
        return notes + super().explain({n: values[n] for n in values if n not in reasons})

    @property
    def has_own_fading(self) -> bool:
        return type(self).fade is not Scenario.fade

    @property
    def keeps_only_buffers(self) -> bool:
        """Whether a subclass has added no state."""
        added = {*fields_of(type(self)).values()} - {*fields_of(Scenario).values()}
        return all(field.is_drawn for field in added)

    def stored(self, snrs: Any) -> dict[str, Any]:
        """The fields of packets that arrived at these SNRs."""
        return {"snr": snrs}

    def true_states(self, action: int, spare: Draws) -> Any:
        """For a trace."""
        return self.states
