"""The relay network with SNRs that Python draws, from a stressed law."""

import functools
from typing import Any

from mcrelay.model.fields import drawn, state
from mcrelay.relay.scenario import Scenario


class _GivenFading(Scenario):
    given = state(float, "relays", 3)
    pending = drawn(float)
    compiled_for = (*Scenario.compiled_for, "has_own_fading")

    def draw_link(self, hop: int, k: int) -> float:
        if not self.has_own_fading:
            return self.given[k][hop]
        self.pending = self.given[k][hop] / max(self.means[hop][k], 1e-30)
        return super().draw_link(hop, k)

    def exponential(self, mean: float = 1.0) -> float:
        """In a user's own `fade`, the first exponential is the stressed one."""
        if self.has_own_fading and self.pending > 0:
            draw, self.pending = self.pending, 0.0
            return mean * draw
        return super().exponential(mean)


@functools.cache
def _mixed_into(kind: Any) -> Any:
    if kind is Scenario:
        return _GivenFading
    return type(
        kind.__name__,
        (_GivenFading, kind),
        {"compiled_for": (*kind.compiled_for, "has_own_fading")},
    )


def with_given_fading(scenario: Scenario) -> Any:
    kind: type = type(scenario)
    return _mixed_into(kind).unchecked(**scenario.as_dict(), has_own_fading=scenario.has_own_fading)
