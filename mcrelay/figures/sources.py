"""What a user hands to `plot`, and the choice among its results."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.curves import Curve
from mcrelay.figures.own_curves import curve_from_arrays
from mcrelay.relay.learners.policy import Policy
from mcrelay.results.axes import expand, match_name
from mcrelay.results.loading import load_any
from mcrelay.results.routes import RouteResults
from mcrelay.results.studies import Result, Tabular, results_of
from mcrelay.results.tidy import coordinates
from mcrelay.settings import as_word, plain_name
from mcrelay.storage.spreadsheet import Sheet, read_sheet


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    content: Tabular | list[Result] | Policy | Sheet | Curve | RouteResults


@dataclass(frozen=True, eq=False)
class Entry:
    """A result, and where it came from."""

    source: Source
    result: Result
    coordinates: dict[str, Any]


def _read(path: Path) -> Tabular | Policy | Sheet:
    suffix = path.suffix.lower()
    is_hdf5 = suffix in (".h5", ".hdf5") or h5py.is_hdf5(path.expanduser())
    # MATLAB's newest format is HDF5 too.
    return load_any(path) if is_hdf5 and suffix != ".mat" else read_sheet(path)


def _content(given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return _read(Path(given))
    if isinstance(given, Tabular | Policy | Curve | RouteResults):
        return given
    if hasattr(given, "columns"):
        raise InputError(
            "cannot plot a DataFrame: give the results that it came from, or two of its columns, "
            'as in (frame["snr_db"], frame["cop"])'
        )
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise InputError(f"cannot plot {given!r:.60}: give results, a policy, a file or (x, y)")
    parts = list(given)
    if parts and all(isinstance(part, Tabular) for part in parts):
        return results_of(parts)
    if parts and all(isinstance(part, str | os.PathLike | Policy) for part in parts):
        raise InputError("give files and policies one by one, as in plot(*files)")
    return curve_from_arrays(parts)


def open_sources(given: Sequence[Any]) -> list[Source]:
    if not given:
        raise InputError("there is nothing to plot; give results, a policy, a file or (x, y)")
    files = [
        each if isinstance(each, str | os.PathLike) else getattr(each, "file", None)
        for each in given
    ]
    names = [Path(file).name if file else f"#{n}" for n, file in enumerate(files, 1)]
    return [
        Source(name if names.count(name) == 1 else str(file), _content(each))
        for each, file, name in zip(given, files, names, strict=True)
    ]


def _results(source: Source) -> list[Result]:
    held = source.content
    if isinstance(held, Policy):
        members = held.members or (held,)
        return [Result(policy=m.name, scenario=m.scenario, seed=m.seed, trained=m) for m in members]
    return [] if isinstance(held, Sheet | Curve | RouteResults) else results_of(held)


def listed(values: Any) -> list[Any]:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def _text(value: Any) -> str:
    return plain_name(as_word(value))


def _with_policies(entries: list[Entry], policies: list[str]) -> list[Entry]:
    known = list(dict.fromkeys(entry.result.policy for entry in entries))
    chosen = []
    for name in policies:
        alike = [each for each in known if plain_name(each) == plain_name(str(name))]
        if not alike:
            raise SettingError("policy", name, f"must be one of {', '.join(known)}")
        chosen += [name] if name in known else alike
    kept = [entry for entry in entries if entry.result.policy in chosen]
    return sorted(kept, key=lambda entry: chosen.index(entry.result.policy))


def _where(entries: list[Entry], written: str, values: Any) -> list[Entry]:
    name = match_name(written, {name for entry in entries for name in entry.coordinates})
    texts = [_text(e.coordinates[name]) if name in e.coordinates else None for e in entries]
    known = [text for text in dict.fromkeys(texts) if text]
    if not known:
        names = dict.fromkeys(plain_name(name) for e in entries for name in e.coordinates)
        raise SettingError("where", written, f"must name one of {', '.join(names)}")
    try:
        is_text = all(isinstance(e.coordinates.get(name, ""), str) for e in entries)
        # A scenario's label may have spaces or commas.
        is_whole = is_text and all(_text(value) in known for value in listed(values))
        wanted = list(map(_text, listed(values) if is_whole else expand(values, is_text)))
    except ValueError as error:
        raise SettingError("where", [written, values], str(error)) from None
    if isinstance(values, tuple) and _text(values) in known:  # a value for each relay
        wanted = [_text(values)]
    if not wanted or not set(wanted) <= set(known):
        there = ", ".join([*known[:20], "..."] if len(known) > 20 else known)
        raise SettingError("where", [written, *wanted], f"the values there are {there}")
    return [entry for entry, text in zip(entries, texts, strict=True) if text in (None, *wanted)]


def clean_where(where: Any) -> Mapping[str, Any]:
    if not isinstance(where, Mapping | None):
        raise SettingError("where", where, 'must be a mapping, such as {"relays": 3}')
    return where or {}


def choose_entries(
    sources: Sequence[Source], where: Mapping[str, Any] | None, policies: Any
) -> list[Entry]:
    """The sources' results that belong to `policies`, and have the values in `where`."""
    entries = [Entry(s, result, coordinates(result)) for s in sources for result in _results(s)]
    if (clean_where(where) or policies) and not entries:
        raise InputError("--where and --policy choose among results, so plot their .h5 file")
    if policies:
        entries = _with_policies(entries, listed(policies))
    for name, values in (where or {}).items():
        is_policy = name == "policy"
        entries = (
            _with_policies(entries, listed(values)) if is_policy else _where(entries, name, values)
        )
    return entries
