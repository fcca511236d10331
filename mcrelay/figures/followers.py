"""Settings that only move with another, and so must not split or name a curve."""

from collections.abc import Sequence
from typing import Any

from mcrelay.figures.sources import Entry
from mcrelay.results.tidy import varying
from mcrelay.results.ties import LABEL
from mcrelay.settings import as_word

_MOST_LISTED = 12


def place_of(value: Any) -> float | str:
    """A number, or else the name of a category."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number else as_word(value)


def in_order(values: Sequence[Any]) -> list[Any]:
    """Each once: the numbers rising, and then the others as they came."""
    distinct = list(dict.fromkeys(values))
    numbers = [value for value in distinct if not isinstance(place_of(value), str)]
    return [*sorted(numbers), *(value for value in distinct if isinstance(place_of(value), str))]


def _count(entries: Sequence[Entry], *names: str) -> int:
    """How many combinations of these settings there are."""
    return len({tuple(entry.coordinates.get(name) for name in names) for entry in entries})


def is_labelled(entry: Entry) -> bool:
    return LABEL in entry.result.point and LABEL not in entry.result.scenario.names()


def behind_labels(entries: Sequence[Entry]) -> set[str]:
    """The settings that a scenario's label stands for."""
    if not (labelled := list(filter(is_labelled, entries))):
        return set()
    names = varying([entry.result.point for entry in labelled])
    labels = _count(labelled, LABEL)
    return {name for name in names if _count(labelled, LABEL, name) == labels} - {LABEL}


def followers_of(entries: Sequence[Entry], x: str) -> list[str]:
    """The settings that change along a curve, but have one value at each of its `x`."""
    others = [name for name in varying([entry.coordinates for entry in entries]) if name != x]
    moving = [name for name in others if _count(entries, x, name) == _count(entries, x)]
    splitting = [name for name in others if name not in moving]
    # One may also move differently in each curve, as when each SNR has its own list of buffers.
    for name in sorted(splitting, key=lambda name: -_count(entries, name)):
        rest = [other for other in splitting if other != name]
        is_known_from_x = _count(entries, x, name, *rest) == _count(entries, x, *rest)
        if is_known_from_x and _count(entries, name, *rest) > _count(entries, *rest):
            splitting = rest
    return [name for name in others if name not in splitting]


def _listed(values: Sequence[Any]) -> str:
    words = list(map(as_word, values))
    return ", ".join(words if len(words) <= _MOST_LISTED else [*words[:3], "...", words[-1]])


def follower_notes(curves: Sequence[Sequence[Entry]], x: str) -> list[str]:
    """A sentence for each setting that moves with x, with its values."""
    found: dict[str, list[str]] = {}
    for entries in curves:
        at = {entry.coordinates.get(x): entry.coordinates for entry in entries}
        settings = [at[value] for value in in_order(list(at))]
        for name in varying(settings):
            if name != x:
                found.setdefault(name, []).append(_listed([own.get(name) for own in settings]))
    leader = "the scenario" if x == LABEL else x.replace("_", " ")
    return [
        f"{name.replace('_', ' ').capitalize()} moves with {leader}: "
        f"{'; or '.join(dict.fromkeys(lists))}."
        for name, lists in found.items()
    ]
