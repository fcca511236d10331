"""How intervals and trainings decide a statement. Values alone never do."""

import enum
import itertools
import math
import statistics
from collections.abc import Iterable, Sequence

from mcrelay.model.metrics import Estimate

Sample = Sequence[Estimate | None]
"""One policy's metric at one point: an estimate for each training, or a baseline's only one."""

_TAIL = 0.025


class Verdict(enum.Enum):
    HOLDS = "holds"
    FAILS = "fails"
    TRAININGS_DIFFER = "trainings differ"
    IMPRECISE = "the intervals are too wide"

    @property
    def cause(self) -> str | None:
        """Why it cannot be resolved, if it cannot."""
        return None if self in (Verdict.HOLDS, Verdict.FAILS) else self.value

    def __str__(self) -> str:
        return "cannot be resolved" if self.cause else self.value


def _ends(estimate: Estimate | None) -> tuple[float, float]:
    """With no interval, anything is possible."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return 0.0, math.inf
    return estimate.low, estimate.high


def left_out(count: int) -> int:
    """How many trainings at each end a 95% interval for their median can do without."""
    chances = itertools.accumulate(math.comb(count, n) / 2**count for n in range(count))
    return max(sum(chance <= _TAIL for chance in chances) - 1, 0)


def median(sample: Sample) -> Estimate | None:
    """The median training, with an interval that holds however the trainings are spread.

    They can differ by decades, where Student's interval for their mean reaches below 0 and
    decides nothing. If one is missing, so is the whole, lest only the luckier ones be judged.
    """
    known = [each for each in sample if each and _ends(each)[1] < math.inf]
    if not known or len(known) < len(sample):
        return None
    lows, highs = map(sorted, zip(*map(_ends, known), strict=True))
    outer = left_out(len(known))
    return Estimate(statistics.median(each.value for each in known), lows[outer], highs[-1 - outer])


def _is_below(smaller: Sample, larger: Sample, times: float, tail: float) -> bool:
    if _ends(median(smaller))[1] * times < _ends(median(larger))[0]:
        return True
    if min(len(smaller), len(larger)) < 2 or not (median(smaller) and median(larger)):
        return False
    from scipy.stats import mannwhitneyu  # slow to import

    # Each training is taken at the end of its interval that is worst for the statement.
    highs, lows = [_ends(each)[1] * times for each in smaller], [_ends(each)[0] for each in larger]
    return bool(mannwhitneyu(highs, lows, alternative="less", method="exact").pvalue <= tail)


def _decide(is_true: bool, is_false: bool, *samples: Sample) -> Verdict:
    if is_true or is_false:
        return Verdict.HOLDS if is_true else Verdict.FAILS
    if not all((middle := median(sample)) and middle.value for sample in samples):
        return Verdict.IMPRECISE
    for sample in samples:
        lows, highs = zip(*map(_ends, sample), strict=True)
        if max(lows) > min(highs):
            return Verdict.TRAININGS_DIFFER
    return Verdict.IMPRECISE


def below(smaller: Sample, larger: Sample, times: float = 1, among: int = 1) -> Verdict:
    """Whether `smaller` lies below `larger`, by at least a factor of `times`.

    One reversal `among` many comparisons fails a claim, so they share the chance of a false one.
    """
    is_true = _is_below(smaller, larger, times, _TAIL)
    is_false = _is_below(larger, smaller, 1 / times, _TAIL / among)
    return _decide(is_true, is_false, smaller, larger)


def about(sample: Sample, target: float, factor: float) -> Verdict:
    """Whether it is within `factor` of `target`."""
    (low, high), least, most = _ends(median(sample)), target / factor, target * factor
    return _decide(least <= low and high <= most, high < least or low > most, sample)


def _first_of(verdicts: Iterable[Verdict], first: Verdict, last: Verdict) -> Verdict:
    order = [first, Verdict.IMPRECISE, Verdict.TRAININGS_DIFFER, last]
    return min(verdicts, key=order.index, default=Verdict.IMPRECISE)


def everywhere(verdicts: Iterable[Verdict]) -> Verdict:
    return _first_of(verdicts, Verdict.FAILS, Verdict.HOLDS)


def somewhere(verdicts: Iterable[Verdict]) -> Verdict:
    return _first_of(verdicts, Verdict.HOLDS, Verdict.FAILS)


def falling(curve: Sequence[Sample]) -> Verdict:
    """Whether each point is below all before it: a slow rise may show only between far ones."""
    pairs = list(itertools.combinations(curve, 2))
    return everywhere(below(later, earlier, among=len(pairs)) for earlier, later in pairs)
