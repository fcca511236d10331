"""Which results make one curve, and what it is called."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcrelay.errors import SettingError
from mcrelay.figures.followers import behind_labels, followers_of, is_labelled
from mcrelay.figures.sources import Entry, Source
from mcrelay.figures.text import joined
from mcrelay.results.studies import Sweep
from mcrelay.results.tidy import varying
from mcrelay.results.ties import LABEL
from mcrelay.results.wording import phrase

Labels = Sequence[str] | Mapping[str, str] | None

_METHODS = {"monte-carlo": "simulated", "rare": "rare-event estimate"}
# What may tell results apart when their policy and settings do not, the most telling first.
_TRAITS: tuple[Callable[[Entry], str], ...] = (
    lambda entry: _METHODS.get(entry.result.method, entry.result.method),
    lambda entry: f"seed {entry.result.seed}",
    lambda entry: entry.source.name,
)


@dataclass(frozen=True)
class Name:
    """A curve's own label, in parts, and the source that it starts in."""

    source: Source
    parts: tuple[str, ...]
    settings: tuple[str, ...] = ()
    """The parts that state settings."""

    def __str__(self) -> str:
        return ", ".join(self.parts)


def x_value(entry: Entry, x: str) -> Any:
    return entry.result.policy if x == "policy" else entry.coordinates.get(x)


def setting_phrase(entry: Entry, name: str) -> str:
    value = entry.coordinates[name]
    is_label = name == LABEL and is_labelled(entry)
    return str(value) if is_label else phrase(entry.result.scenario, name, value)


def _split(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())


def _untangle(entries: list[Entry], x: str) -> list[list[Entry]]:
    """The entries as one curve, or as several if they meet at some x."""
    for trait in (lambda entry: "", *_TRAITS):
        groups = _split(entries, trait)
        if all(len({x_value(entry, x) for entry in group}) == len(group) for group in groups):
            return groups
    return groups if x else [[entry] for entry in entries]


def _tell_apart(groups: list[list[Entry]]) -> list[str]:
    """A word for each of several curves that would share a label."""
    for trait in _TRAITS:
        words = [" and ".join(dict.fromkeys(map(trait, group))) for group in groups]
        if len(set(words)) == len(groups):
            break
    return words


def group_entries(
    entries: Sequence[Entry], x: str, keep_sources_apart: bool = False
) -> list[tuple[Name, list[Entry]]]:
    """The curves along `x`. Single runs join into one, but each sweep or list has its own."""
    unnamed = {x, *behind_labels(entries)}
    others = [n for n in varying([entry.coordinates for entry in entries]) if n not in unnamed]

    def origin(entry: Entry) -> Source | None:
        is_apart = keep_sources_apart or isinstance(entry.source.content, Sweep | list)
        return entry.source if is_apart else None

    settings: dict[Entry, tuple[str, ...]] = {}
    for joinable in _split(entries, lambda entry: (origin(entry), entry.result.policy)):
        followers = followers_of(joinable, x)
        for entry in joinable:
            names = [name for name in others if name in entry.coordinates and name not in followers]
            settings[entry] = tuple(setting_phrase(entry, name) for name in names)

    def parts(entry: Entry) -> tuple[str, ...]:
        return settings[entry] if x == "policy" else (entry.result.policy, *settings[entry])

    curves = []
    for alike in _split(entries, parts):
        groups = [group for each in _split(alike, origin) for group in _untangle(each, x)]
        extras = [(word,) for word in _tell_apart(groups)] if len(groups) > 1 else [()]
        for group, extra in zip(groups, extras, strict=True):
            first = group[0]
            curves.append((Name(first.source, (*parts(first), *extra), settings[first]), group))
    return curves


def choose_labels(names: Sequence[Name], sources: Sequence[Source], labels: Labels) -> list[str]:
    """`labels` has one for each curve, or one for each source, or new words for old ones."""
    if not labels:
        return list(map(str, names))
    if isinstance(labels, Mapping):
        known = dict.fromkeys(part for name in names for part in (str(name), *name.parts))
        if unknown := [old for old in labels if old not in known]:
            raise SettingError("label", unknown[0], f"must be one of {'; '.join(known)}")
        renamed = [joined(labels.get(part, part) for part in name.parts) for name in names]
        return [labels.get(str(name), new) for name, new in zip(names, renamed, strict=True)]
    if len(labels) == len(names):
        return list(labels)
    if len(labels) != len(sources):
        curves = "; ".join(str(name) or name.source.name for name in names[:12])
        problem = f"give one for each file ({len(sources)}) or each curve ({len(names)}: {curves})"
        raise SettingError("label", list(labels), problem)
    # A source's label replaces the parts that all of its curves have in common.
    curves_of = Counter(name.source for name in names)
    uses = Counter((name.source, part) for name in names for part in name.parts)
    label_of = dict(zip(sources, labels, strict=True))

    def telling(name: Name) -> list[str]:
        return [part for part in name.parts if uses[name.source, part] < curves_of[name.source]]

    return [joined([label_of[name.source], *telling(name)]) for name in names]
