"""The relay network, or a subclass of it, with its SNRs at the stressed depths."""

import functools
import math
from typing import Any

from mcrelay.kernels.words import unit
from mcrelay.model.fields import drawn
from mcrelay.relay.parameters import RD, RE
from mcrelay.relay.rare.aims import SE, aims_of, has_no_sharp_edge, moving_edges, warps
from mcrelay.relay.rare.stress import StressedDepths
from mcrelay.relay.scenario import Scenario

_FAILING_BRANCHES = 0.6


class StressedFading(StressedDepths, in_play=True):
    _pending = drawn(float)
    _branch_edge = drawn(float)
    """While a user's `fade` draws a hop whose first exponential is below this edge."""
    _branch_share = drawn(float)
    """The true density over the stressed one, of the exponentials that followed such a one."""

    def draw(self) -> None:
        self._branch_share = 1.0
        super().draw()

    def draw_link(self, hop: int, k: int) -> float:
        if self.has_own_fading:
            self._pending = self._exponential_at(hop, k)
            edge = self._aims.edge[hop][k]
            self._branch_edge = edge if hop <= RD and self._depths[hop][k] < edge < 0.5 else 0.0
            snr, self._branch_edge = super().draw_link(hop, k), 0.0
            self._pending = 0.0
            return snr
        snr = self._snr_at(hop, k, self.means[hop][k])
        if self.is_aged[hop]:  # the two are alike in law, so the truth may come first
            self.estimates[hop][k] = self.aged(hop, snr, self.means[hop][k])
        return snr

    def draw_source(self) -> float:
        if self.has_own_fading:
            self._pending = self._exponential_at(SE, 0)
            return super().draw_source()
        snr = self._snr_at(SE, 0, self.se_mean)
        self.se_estimate = self.aged(RE, snr, self.se_mean) if self.is_aged[RE] else snr
        return snr

    def exponential(self, mean: float = 1.0) -> float:
        """In a user's own `fade`, the first is the stressed one. If it fails, so may the others."""
        if self.has_own_fading and self._pending > 0:
            draw, self._pending = self._pending, 0.0
            return mean * draw
        if self.has_own_fading and (edge := self._branch_edge) > 0:
            depth = min((float(self._word()) + 0.5) * 2.0**-32, 1 - 2.0**-24)
            depth *= edge if unit(self._word()) < _FAILING_BRANCHES else 1.0
            failing = _FAILING_BRANCHES / edge if depth <= edge else 0.0
            self._branch_share /= 1 - _FAILING_BRANCHES + failing
            return -mean * math.log1p(-depth)
        return super().exponential(mean)


_COMPILED_FOR = (
    *("has_own_fading", "_is_warped", "_edge_moves", "_has_deep_fades"),
    *("_spares_links", "_uses_every_link", "_minds_eavesdropper", "_redraws"),
)


@functools.cache
def _mixed_into(kind: Any) -> Any:
    bases = (StressedFading,) if kind is Scenario else (kind, StressedFading)
    members = {"compiled_for": (*kind.compiled_for, *_COMPILED_FOR), "__module__": kind.__module__}
    return type(kind.__name__, bases, members, in_play=True)


def with_stressed_fading(
    scenario: Scenario,
    *,
    redraws: bool,
    spares_links: bool = True,
    uses_every_link: bool = False,
    minds_eavesdropper: bool = False,
) -> Any:
    """With `redraws`, ordinary slots follow just the part of the law that stressed ones leave."""
    kind: type = type(scenario)
    return _mixed_into(kind).unchecked(
        **scenario.as_dict(),
        _aims=aims_of(scenario),
        _warps=warps(scenario),
        _is_warped=warps(scenario) is not None,
        _edge_moves=moving_edges(scenario),
        _has_deep_fades=has_no_sharp_edge(scenario),
        _spares_links=spares_links,
        _uses_every_link=uses_every_link,
        _minds_eavesdropper=minds_eavesdropper,
        _redraws=redraws,
    )
