"""How intervals decide a statement. Values alone never do."""

import enum
import itertools
import math
import statistics
from collections.abc import Iterable, Sequence

from mcrelay.model.metrics import Estimate


class Verdict(enum.StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNRESOLVED = "cannot be resolved"


def _ends(estimate: Estimate | None) -> tuple[float, float]:
    """With no interval, anything is possible."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return 0.0, math.inf
    return estimate.low, estimate.high


def _decide(is_true: bool, is_false: bool) -> Verdict:
    return Verdict.HOLDS if is_true else Verdict.FAILS if is_false else Verdict.UNRESOLVED


def envelope(trainings: Sequence[Estimate | None]) -> Estimate | None:
    """The median training, with an interval that spans every training's own.

    Trainings can differ by decades, where Student's interval for their mean reaches below 0 and
    decides nothing. The range of n covers the median with probability 1 - 2^(1 - n), whatever
    their distribution. If one is missing, so is the whole, lest only the luckier ones be judged.
    """
    known = [each for each in trainings if each and _ends(each)[1] < math.inf]
    if not known or len(known) < len(trainings):
        return None
    lows, highs = zip(*map(_ends, known), strict=True)
    return Estimate(statistics.median(each.value for each in known), min(lows), max(highs))


def below(smaller: Estimate | None, larger: Estimate | None, times: float = 1) -> Verdict:
    """Whether `smaller` lies below `larger`, by at least a factor of `times`."""
    (low, high), (other_low, other_high) = _ends(smaller), _ends(larger)
    return _decide(high * times < other_low, low * times > other_high)


def about(estimate: Estimate | None, target: float, factor: float) -> Verdict:
    """Whether it is within `factor` of `target`."""
    (low, high), least, most = _ends(estimate), target / factor, target * factor
    return _decide(least <= low and high <= most, high < least or low > most)


def everywhere(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return _decide(found == {Verdict.HOLDS}, Verdict.FAILS in found)


def somewhere(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return _decide(Verdict.HOLDS in found, found == {Verdict.FAILS})


def falling(curve: Sequence[Estimate | None]) -> Verdict:
    """Whether each point is below all before it: a slow rise may show only between far ones."""
    return everywhere(below(later, earlier) for earlier, later in itertools.combinations(curve, 2))
