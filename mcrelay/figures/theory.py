"""Theory beside simulation: a line and bare markers, in one colour."""

import dataclasses
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcrelay.figures.curves import Curve

_WORDS_FOR_THEORY = {"theory", "theoretical", "analysis", "analytic", "analytical", "exact"}


@dataclass(frozen=True)
class Subject:
    """What a curve is of. A curve of the user's has no policy, but words that may name one."""

    metric: str
    policy: str = ""
    settings: tuple[str, ...] = ()
    words: str | None = None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _mentions(text: str, name: str) -> bool:
    return f" {' '.join(_words(name))} " in f" {' '.join(_words(text))} "


def _is_theory(curve: Curve, subject: Subject) -> bool:
    """Exact results, or a user's curve with no intervals."""
    if subject.words is None:
        return all(point.is_exact for point in curve.points if math.isfinite(point.value))
    return not any(point.low < point.high for point in curve.points)


def _identified(subject: Subject, policies: Sequence[str], simulated: set[Subject]) -> Subject:
    """For a user's curve, the simulated one that it is about, as far as its name says."""
    if (words := subject.words) is None:
        return subject
    # The longest, so that dql-paper is not taken for dql.
    policy = max((each for each in policies if _mentions(words, each)), key=len, default="")
    if not policy and not _WORDS_FOR_THEORY & set(_words(words)):
        return subject
    alike = [e for e in simulated if e.metric == subject.metric and policy in ("", e.policy)]
    if len(alike) > 1:
        alike = [e for e in alike if all(_mentions(words, setting) for setting in e.settings)]
    return alike[0] if len(alike) == 1 else dataclasses.replace(subject, policy=policy)


def match_looks(curves: Sequence[Curve], subjects: Sequence[Subject]) -> list[Curve]:
    """Pair theory with simulation, and let each policy's curves share a colour.

    Where there are pairs or several metrics, the dashes tell a colour's curves apart.
    """
    are_theory = list(map(_is_theory, curves, subjects, strict=True))
    policies = list(dict.fromkeys(each.policy for each in subjects if each.words is None))
    simulated = {
        subject
        for subject, is_theory in zip(subjects, are_theory, strict=True)
        if subject.words is None and not is_theory
    }
    subjects = [_identified(subject, policies, simulated) for subject in subjects]
    paired = simulated & set(itertools.compress(subjects, are_theory))
    curves = [
        dataclasses.replace(curve, family=subject.policy or curve.family)
        for curve, subject in zip(curves, subjects, strict=True)
    ]
    if not paired and len({subject.metric for subject in subjects}) == 1:
        return curves

    matched, lines = [], Counter[object]()
    for curve, subject, is_theory in zip(curves, subjects, are_theory, strict=True):
        colour = curve.family if len(policies) > 1 else subject
        role = ("line" if is_theory else "markers") if subject in paired else ""
        # With a colour each, curves would still look alike in black and white.
        dashes = lines[colour] if role or len(policies) > 1 else None
        matched.append(dataclasses.replace(curve, colour=colour, role=role, dashes=dashes))
        if role != "markers":
            lines[colour] += 1
    return matched
