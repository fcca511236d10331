"""The relay network under stressed fading: a law under which rare slots are common.

That law is an equal mixture of patterns, each of which makes the links of each hop fail with some
chance. A stressed slot stands for the share min(true density / stressed density, `MOST_SHARE`) of
its network's weight, and an ordinary one for all that this leaves out.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy import float32, float64, int32

from mcrelay.compiler.library import long_range, times_power_of_two
from mcrelay.kernels.words import unit
from mcrelay.model.fading_laws import float_bits
from mcrelay.model.fields import drawn, state
from mcrelay.relay.parameters import RD, RE, SR
from mcrelay.relay.rare.aims import SE, aims_of, has_no_sharp_edge, warps
from mcrelay.relay.rare.quantiles import warped
from mcrelay.relay.scenario import Scenario

MOST_SHARE = 0.3
_PATTERNS = (
    *[(level, level, 0) for level in (1, 2, 3, 4)],
    *[(level, 0, level) for level in (1, 2, 3, 4)],
    *[(level, level - 1, level - 1) for level in (2, 3, 4)],
    *[(3, 0, 0), (0, 3, 0), (0, 0, 3), (0, 2, 2), (0, 0, 0)],
)
"""For a first hop, a second hop and its eavesdropper: which of `_failing_shares` it has."""
_LONE_SHARE, _MOST_RELAYS_IN_FLOAT32 = 0.25, 4
_LAST_DEPTH = 1 - 2.0**-24


class StressedFading(Scenario, in_play=True):
    """`with_stressed_fading` sets it up. Its names are private, to stay clear of a subclass's."""

    _is_fading_stressed = state(bool)
    _depths = drawn(float, 4, "relays")
    """As in `aims`."""
    _fading_ratio = drawn(float)
    """The stressed law's over the true one's, at those."""
    _pending = drawn(float)

    _aims: Any
    _warps: Any
    _is_warped: bool
    _has_deep_fades: bool
    _spares_links: bool
    """Whether the policy ignores the links that no move could use."""
    _uses_every_link: bool
    _redraws: bool

    @property
    def _failing_shares(self) -> tuple[float, ...]:
        return 0.0, 0.2, 0.55, 0.85, 1 - 0.15 / self.relays

    @property
    def _shares_by_pattern(self) -> Any:
        return np.take(self._failing_shares, _PATTERNS)

    def _matters(self, hop: int, k: int) -> bool:
        fill = len(self.packets[k])
        if self._uses_every_link or (hop == SR and self.relaying == "af-memoryless"):
            return True
        return fill < self.buffer if hop == SR else fill > 0

    def _draw_depth(self, hop: int, k: int, share: float | None, band_share: float) -> float:
        """Gives its excess over the edge, which rounding must not take out of its range."""
        edge, fade, _, low, _, octaves = [each[hop][k] for each in self._aims]
        depth = min((float(self._word()) + 0.5) * 2.0**-32, _LAST_DEPTH)
        excess = depth - edge
        if share is not None:
            level = unit(self._word()) if self._is_fading_stressed else 1.0
            if self._has_deep_fades and hop <= RD and level < share / 2:
                depth *= fade / (fade + (1 - depth) * (1 - fade))
                excess = depth - edge
            elif level < share:
                depth, excess = depth * edge, -1.0
            elif self.relaying != "df" and hop <= RD and level < share + (1 - share) * band_share:
                whole = float(int(depth * octaves))
                excess = times_power_of_two(low * min(1 + depth * octaves - whole, 1.999999), whole)
                depth = edge + excess
        self._depths[hop][k] = depth
        return excess

    def _density_if_failing(self, hop: int, k: int, excess: float) -> float:
        density, fade = 1 / self._aims.edge[hop][k] if excess < 0 else 0.0, self._aims.fade[hop][k]
        if self._has_deep_fades and hop <= RD:
            spread = fade + self._depths[hop][k] * (1 - fade)
            return (density + fade / spread / spread) / 2
        return density

    def _density_otherwise(self, hop: int, k: int, excess: float, band_share: float) -> float:
        """Each octave of the band is as likely, and is even within itself."""
        if self.relaying == "df" or hop > RD:
            return 1.0
        _, _, _, low, high, octaves = [each[hop][k] for each in self._aims]
        exponent = (int32(float_bits(float32(excess))) >> 23) - 127
        in_band = times_power_of_two(band_share * (1 / octaves), float(-exponent))
        return 1 - band_share + (in_band if (low <= excess) & (excess < high) else 0.0)

    def _draw_hop(self, hop: int, shares: Any) -> list[Any]:
        """Gives the ratio of the densities, for each of `_failing_shares`."""
        real = float64 if self.relays > _MOST_RELAYS_IN_FLOAT32 else float
        ratios = [real(1)] * len(self._failing_shares)
        for k in long_range(self.relays):
            # Stress on a link that no move could use only thins the useful slots.
            matters, idle_share = self._matters(hop, k), 0.0 if self._spares_links else _LONE_SHARE
            share = None if shares is None else shares[hop] if matters else idle_share
            band_share = self._aims.band_share[hop][k] if matters else 0.0
            excess = self._draw_depth(hop, k, share, band_share)
            usual = self._density_otherwise(hop, k, excess, band_share)
            rise = self._density_if_failing(hop, k, excess) - usual
            if not matters:
                usual, rise = usual + idle_share * rise, 0.0
            ratios = [
                ratio * real(usual + level * rise)
                for ratio, level in zip(ratios, self._failing_shares, strict=True)
            ]
        return ratios

    def _draw_depths(self, shares: Any) -> None:
        """`shares` are how often each hop's links are made to fail; None, if no lane's are."""
        sr, rd, re = [self._draw_hop(hop, shares) for hop in (SR, RD, RE)]
        ratio = sum(sr[a] * rd[b] * re[c] for a, b, c in _PATTERNS) / len(_PATTERNS)
        if self.eavesdropper_hears_source:
            excess = self._draw_depth(SE, 0, None if shares is None else _LONE_SHARE, 0.0)
            ratio *= 1 - _LONE_SHARE + _LONE_SHARE * self._density_if_failing(SE, 0, excess)
        self._fading_ratio = min(ratio, 1e37)

    def draw(self) -> None:
        pattern = self._shares_by_pattern[int(unit(self._word()) * len(_PATTERNS))]
        self._draw_depths([pattern[hop] for hop in (SR, RD, RE)])
        may_redraw = self._redraws and not self._is_fading_stressed
        while may_redraw & (unit(self._word()) < MOST_SHARE * self._fading_ratio):
            self._draw_depths(None)
        super().draw()

    def _fading_share(self) -> float:
        """Of its network's weight. It does not hold for an ordinary slot that was redrawn."""
        if self._is_fading_stressed:
            return 1 / max(self._fading_ratio, 1 / MOST_SHARE)
        return max(1 - MOST_SHARE * self._fading_ratio, 0.0)

    # From the depths to the SNRs.

    def _exponential_at(self, hop: int, k: int) -> float:
        depth = self._depths[hop][k]
        return -math.log1p(-min(depth, _LAST_DEPTH)) if hop <= RD else -math.log(depth)

    def _snr_at(self, hop: int, k: int, mean: float) -> float:
        draw = self._exponential_at(hop, k)
        return mean * (float(warped(draw, self._warps[min(hop, RE)])) if self._is_warped else draw)

    def draw_link(self, hop: int, k: int) -> float:
        if self.has_own_fading:
            self._pending = self._exponential_at(hop, k)
            return super().draw_link(hop, k)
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
        """In a user's own `fade`, the first exponential is the stressed one."""
        if self.has_own_fading and self._pending > 0:
            draw, self._pending = self._pending, 0.0
            return mean * draw
        return super().exponential(mean)


_COMPILED_FOR = (
    *("has_own_fading", "_is_warped", "_has_deep_fades"),
    *("_spares_links", "_uses_every_link", "_redraws"),
)


@functools.cache
def _mixed_into(kind: Any) -> Any:
    bases = (StressedFading,) if kind is Scenario else (kind, StressedFading)
    members = {"compiled_for": (*kind.compiled_for, *_COMPILED_FOR), "__module__": kind.__module__}
    return type(kind.__name__, bases, members, in_play=True)


def with_stressed_fading(
    scenario: Scenario, *, redraws: bool, spares_links: bool = True, uses_every_link: bool = False
) -> Any:
    """With `redraws`, ordinary slots follow just the part of the law that stressed ones leave."""
    kind: type = type(scenario)
    return _mixed_into(kind).unchecked(
        **scenario.as_dict(),
        _aims=aims_of(scenario),
        _warps=warps(scenario),
        _is_warped=warps(scenario) is not None,
        _has_deep_fades=has_no_sharp_edge(scenario),
        _spares_links=spares_links,
        _uses_every_link=uses_every_link,
        _redraws=redraws,
    )
