"""The reasons to doubt the winner of a tuning."""

from collections.abc import Iterator, Mapping, Sequence

from mcrelay.methods.search import Range, spread_count
from mcrelay.results.studies import Result
from mcrelay.settings import as_word
from mcrelay.study.goal import Goal

_EDGE = 0.01
"""Of a range's width."""


def on_bounds(goal: Goal, chosen: Result, fresh: Result) -> Iterator[str]:
    """`chosen` is the winner's result when it was chosen."""
    for bound in goal.bounds:
        if bound.excess(chosen) > 0 and bound.is_broken_by(chosen):
            company = " together with the other bounds" if len(goal.bounds) > 1 else ""
            yield f"no candidate was found with {bound}{company}; this one came nearest"
        elif bound.excess(chosen) > 0:
            yield f"no candidate was shown to have {bound}, as the intervals cross it; add slots"
        elif bound.is_broken_by(fresh):
            yield f"on the fresh seed, the winner fails to have {bound}; add slots, or tighten it"
        elif bound.excess(fresh) > 0:
            yield f"on the fresh seed, the winner has {bound}, but its interval crosses that bound"


def on_noise(goal: Goal, candidates: Sequence[Result]) -> Iterator[str]:
    best = goal.ranked(candidates)[0]
    # Later candidates gather round the best, and so are bound to be like it.
    spread = goal.ranked(candidates[: spread_count(len(candidates))])
    others = [each for each in spread if each is not best]
    if goal.has_few_events(best):
        yield (
            f"{goal.metric} had too few events to tell the best candidates apart, so this one may "
            "have won by luck; add slots, or use --exact or --rare"
        )
    elif len(others) > 1 and sum(goal.are_alike(best, each) for each in others) > len(others) / 2:
        advice = "" if best.is_solved else ", or it needs more slots"
        yield (
            f"most of the values tried give about the same {goal.metric} as the best: there, the "
            f"parameters have little effect on it{advice}"
        )


def on_withheld(goal: Goal, candidates: Sequence[Result], fresh: Result) -> Iterator[str]:
    if lacking := [each for each in candidates if not goal.can_judge(each)]:
        why = "".join(f" ({note})" for note in lacking[0].notes)
        yield (
            f"{len(lacking)} of {len(candidates)} candidates had a value missing or withheld, and "
            f"could not win, such as {lacking[0].spelled_parameters()}{why}"
        )
    if fresh.metrics[goal.metric] is None:
        yield f"on the fresh seed, the winner's {goal.metric} is withheld"


def on_edges(ranges: Mapping[str, Range], winner: Result) -> Iterator[str]:
    for name, each in ranges.items():
        value = winner.parameters[name]
        if not isinstance(value, bool) and not _EDGE < each.share_of(value) < 1 - _EDGE:
            yield f"{name}={as_word(value)} is at the edge of its range; a wider one may do better"
