"""A law for the links' depths under which rare slots are common, and its ratio to the true one.

That law is an equal mixture of patterns, each of which makes the links of each hop fail with some
chance. A stressed slot stands for the share min(true density / stressed density, `MOST_SHARE`) of
its network's weight, and an ordinary one for all that this leaves out.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, float64, int32

from mcrelay.compiler.library import long_range, times_power_of_two
from mcrelay.kernels.words import unit
from mcrelay.model.fading_laws import float_bits
from mcrelay.model.fields import drawn, state
from mcrelay.relay.parameters import RD, RE, SR
from mcrelay.relay.rare.aims import SE
from mcrelay.relay.rare.quantiles import warped
from mcrelay.relay.scenario import Scenario

MOST_SHARE = 0.3
_PATTERNS = (
    *[(level, level, 0) for level in (1, 2, 3, 4)],
    *[(level, 0, level) for level in (1, 2, 3, 4)],
    *[(2, 1, 1), (3, 2, 2), (4, 2, 2)],
    *[(3, 0, 0), (0, 3, 0), (0, 0, 3), (0, 2, 2), (0, 0, 0)],
)
"""For a first hop, a second hop and its eavesdropper: which of `_failing_shares` it has."""
_LONE_SHARE, _MOST_RELAYS_IN_FLOAT32 = 0.25, 4
_LAST_DEPTH = 1 - 2.0**-24


class StressedDepths(Scenario, in_play=True):
    """`with_stressed_fading` sets it up. Its names are private, to stay clear of a subclass's."""

    _is_fading_stressed = state(bool)
    _depths = drawn(float, 4, "relays")
    """As in `aims`. One that is nearly 1 may be kept as a negative number, with 1 taken off."""
    _fading_ratio = drawn(float)
    """The stressed law's over the true one's, at those."""

    _aims: Any
    _warps: Any
    _is_warped: bool
    _edge_moves: tuple[bool, ...]
    _has_deep_fades: bool
    _spares_links: bool
    """Whether the policy ignores the links that no move could use."""
    _uses_every_link: bool
    _minds_eavesdropper: bool
    """Whether the policy reads its SNR, and so can be misled by one that is very low."""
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

    def _has_band(self, hop: int) -> bool:
        return self.relaying != "df" if hop <= RD else self._minds_eavesdropper

    def _edge(self, hop: int, k: int) -> float:
        """Under the capacity test, it follows from the eavesdropper's draw, which comes first."""
        if not self._edge_moves[hop]:
            return self._aims.edge[hop][k]
        heard = (
            self._snr_at(RE, k, self.means[RE][k])
            if hop == RD
            else self._snr_at(SE, 0, self.se_mean)
        )
        needed = (self.threshold_snr + (1 + self.threshold_snr) * heard) / self.means[hop][k]
        return min(max(needed / (1 + needed / 2), 1e-30), 1.0)  # a little above 1 - exp(-needed)

    def _draw_depth(
        self, hop: int, k: int, edge: float, share: float | None, band_share: float
    ) -> Any:
        """Gives whether it is below the edge, and its offset from where the band begins.

        They are kept apart from the depth, so that rounding takes no draw out of its range.
        """
        start, fade, fade_share, _, low, _, octaves = [each[hop][k] for each in self._aims]
        depth = min((float(self._word()) + 0.5) * 2.0**-32, _LAST_DEPTH)
        level = 1.0 if share is None or not self._is_fading_stressed else unit(self._word())
        is_made_to_fail = is_in_band = False
        if share is not None:
            if self._has_deep_fades and hop <= RD and level < share * fade_share:
                depth *= fade / (fade + (1 - depth) * (1 - fade))
            elif level < share:
                depth, is_made_to_fail = depth * edge, True
            else:
                is_in_band = self._has_band(hop) and level < share + (1 - share) * band_share
        fails, offset = is_made_to_fail | (depth < edge), depth - start if hop <= RD else 1 - depth
        if is_in_band:
            whole = float(int(depth * octaves))
            offset = times_power_of_two(low * min(1 + depth * octaves - whole, 1.999999), whole)
            depth = start + offset if hop <= RD else -offset
            fails = offset < edge - start if hop <= RD else offset > 1 - edge
        self._depths[hop][k] = depth
        return fails, offset

    def _density_if_failing(self, hop: int, k: int, edge: float, fails: bool) -> float:
        _, fade, fade_share, *_ = [each[hop][k] for each in self._aims]
        density = 1 / edge if fails else 0.0
        if self._has_deep_fades and hop <= RD:
            spread = fade + self._depths[hop][k] * (1 - fade)
            return (1 - fade_share) * density + fade_share * fade / spread / spread
        return density

    def _density_otherwise(self, hop: int, k: int, offset: float, band_share: float) -> float:
        """Each octave of the band is as likely, and is even within itself."""
        if not self._has_band(hop):
            return 1.0
        *_, low, high, octaves = [each[hop][k] for each in self._aims]
        exponent = (int32(float_bits(float32(offset))) >> 23) - 127
        in_band = times_power_of_two(band_share * (1 / octaves), float(-exponent))
        return 1 - band_share + (in_band if (low <= offset) & (offset < high) else 0.0)

    def _draw_densities(self, hop: int, k: int, share: float | None, matters: bool) -> Any:
        """Draw a link. Gives its density unless it is made to fail, and the rise if it is."""
        band_share = self._aims.band_share[hop][k] if matters else 0.0
        edge = self._edge(hop, k)
        fails, offset = self._draw_depth(hop, k, edge, share, band_share)
        usual = self._density_otherwise(hop, k, offset, band_share)
        return usual, self._density_if_failing(hop, k, edge, fails) - usual

    def _draw_hop(self, hop: int, shares: Any) -> list[Any]:
        """Gives the ratio of the densities, for each of `_failing_shares`."""
        real = float64 if self.relays > _MOST_RELAYS_IN_FLOAT32 else float
        ratios = [real(1)] * len(self._failing_shares)
        for k in long_range(self.relays):
            # Stress on a link that no move could use only thins the useful slots.
            matters, idle_share = self._matters(hop, k), 0.0 if self._spares_links else _LONE_SHARE
            share = None if shares is None else shares[hop] if matters else idle_share
            usual, rise = self._draw_densities(hop, k, share, matters)
            if not matters:
                usual, rise = usual + idle_share * rise, 0.0
            ratios = [
                ratio * real(usual + level * rise)
                for ratio, level in zip(ratios, self._failing_shares, strict=True)
            ]
        return ratios

    def _draw_depths(self, shares: Any) -> None:
        """`shares` are how often each hop's links are made to fail; None, if no lane's are."""
        ratio = 1 / len(_PATTERNS)
        if self.eavesdropper_hears_source:
            usual, rise = self._draw_densities(SE, 0, None if shares is None else _LONE_SHARE, True)
            ratio *= usual + _LONE_SHARE * rise
        re, rd, sr = [self._draw_hop(hop, shares) for hop in (RE, RD, SR)]
        self._fading_ratio = min(ratio * sum(sr[a] * rd[b] * re[c] for a, b, c in _PATTERNS), 1e37)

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

    def _exponential_at(self, hop: int, k: int) -> float:
        depth = self._depths[hop][k]
        if hop <= RD:
            return -math.log1p(-min(depth, _LAST_DEPTH))
        return -math.log1p(depth) if self._has_band(hop) and depth < 0 else -math.log(depth)

    def _snr_at(self, hop: int, k: int, mean: float) -> float:
        draw = self._exponential_at(hop, k)
        return mean * (float(warped(draw, self._warps[min(hop, RE)])) if self._is_warped else draw)
