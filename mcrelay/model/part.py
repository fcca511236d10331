"""Whatever has state in each network: a model, and the engine's own policies and observers."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numpy import float32, float64, uint32

from mcrelay.kernels.words import LOG_2, advance, octaves, quarter_sine, unit
from mcrelay.model.fading_laws import along, quantile_lines
from mcrelay.model.fields import Field, NoStateError, drawn, state

_ROUNDING, _MOST_POISSON = 1e-5, 700
_LAST_SINGLE = 1 - 2.0**-24
"""In single precision, the highest words would round up to 1."""


class Derived:
    """A property that is worked out once, unless it reads state."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def __get__(self, part: Any, owner: type) -> Any:
        if part is None:
            return self
        settings = vars(part).get("_settings", part)
        known = vars(settings).setdefault("_derived", {})
        try:
            if self not in known:
                known[self] = self.function(settings)
        except NoStateError:
            if settings is part:
                raise
            return self.function(part)
        return known[self]


def fields_of(kind: type) -> dict[str, Field]:
    members = {name: each for base in reversed(kind.__mro__) for name, each in vars(base).items()}
    return {name: each for name, each in members.items() if isinstance(each, Field)}


class Part:
    """Its methods may run in the lanes. Its other attributes are the same in every network."""

    compiled_for: ClassVar[tuple[str, ...]] = ()
    """Settings and properties that are compiled in: a change compiles again, and may run faster."""

    def __init_subclass__(cls, in_play: bool = False) -> None:
        """`in_play` marks the subclass that `playing.py` makes, to hold one network's state."""
        for name, member in list(vars(cls).items()):
            if isinstance(member, property) and member.fget:
                setattr(cls, name, Derived(member.fget))
            elif isinstance(member, functools.cached_property):
                setattr(cls, name, Derived(member.func))


def new_pass() -> None:
    """Let other blocks of lanes catch up here, so that their long chains of sums overlap.

    It does nothing in a branch or a long loop, or if a local variable is kept across it.
    """


def _linear(mean: float) -> float:
    if not mean >= 0:
        raise ValueError(f"a mean must be linear, and not negative; this is {mean}")
    return mean


def check_chance(p: float) -> None:
    if not 0 <= p <= 1 + _ROUNDING:
        raise ValueError(f"a chance must be from 0 to 1, not {p}")


def check_count(count: int) -> None:
    if count < 1:
        raise ValueError(f"there must be at least 1 to pick from, not {count}")


def checked_total(probabilities: Sequence[float]) -> float:
    total = least = 0.0
    for p in probabilities:
        total, least = total + p, min(least, p)
    if not abs(total - 1) <= _ROUNDING or least < 0:
        raise ValueError(
            f"probabilities must add up to 1 and none be negative; these add up to {total}"
        )
    return total


class Draws(Part):
    """A part with a random stream of its own in each network."""

    _stream = state(uint32, 4, grows=True)
    _depth = drawn(float)

    def _word(self) -> uint32:
        stream = self._stream
        word, after = advance((stream[0], stream[1], stream[2], stream[3]))
        stream[0], stream[1], stream[2], stream[3] = after
        return word

    def _octaves(self) -> Any:
        return octaves(self._word())

    def _along(self, lines: Any) -> float:
        self._depth = self._octaves()
        new_pass()
        return float(along(lines, float32(self._depth)))

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Strictly between 0 and 1 by default, in steps of 2⁻³²."""
        share = (float(self._word()) + 0.5) * 2.0**-32
        return low + (high - low) * (share if share < 1 else _LAST_SINGLE)

    def chance(self, p: float) -> bool:
        """True with the probability `p`."""
        check_chance(p)
        return self.uniform() <= p

    def choice(self, probabilities: Sequence[float]) -> int:
        """An index, drawn with these probabilities."""
        level, below, index = checked_total(probabilities) * self.uniform(), 0.0, 0
        for p in probabilities:
            below += p
            index += below < level
        return min(index, len(probabilities) - 1)

    def integer(self, count: int) -> int:
        """From 0 to `count` - 1, each as likely."""
        check_count(count)
        return min(int(self.uniform() * count), count - 1)

    def poisson(self, mean: float) -> int:
        """A number of arrivals. It takes time in proportion to the mean."""
        if not 0 <= mean <= _MOST_POISSON:
            raise ValueError(f"a Poisson mean must be from 0 to {_MOST_POISSON}, not {mean}")
        left, chance, count = float64(self.uniform()), math.exp(-float64(mean)), 0
        while left > chance:
            left, count = left - chance, count + 1
            chance *= float64(mean) / count
        return count

    def exponential(self, mean: float = 1.0) -> float:
        """A Rayleigh link's SNR: from 2.3e-10 to 22.2 times the mean."""
        return _linear(mean) * LOG_2 * float(self._octaves())

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """By Box and Muller's method, out to 6.6 deviations."""
        radius = math.sqrt(self.exponential(2.0))
        angle = unit(self._word()) * float32(2) - float32(1 - 2.0**-24)
        return mean + deviation * (radius * float(quarter_sine(angle)))

    def nakagami(self, m: float, mean: float = 1.0) -> float:
        """A link's SNR, not its amplitude, under Nakagami-m fading. `m` is from 0.5 to 100."""
        return self._along(quantile_lines(m, 0.0)) * _linear(mean)

    def rician(self, k: float, mean: float = 1.0) -> float:
        """A link's SNR under Rician fading, with a linear K-factor from 0 to 100."""
        return self._along(quantile_lines(1.0, k)) * _linear(mean)
