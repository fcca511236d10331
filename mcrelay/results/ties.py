"""Settings that move together in a sweep: along one of them, or along labelled scenarios."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.model.model import Model
from mcrelay.results.axes import Axes, Tied, axis_values, make_axes
from mcrelay.settings import Settings, as_word

LABEL = "label"
"""The axis of labelled scenarios."""


def _columns(names: Sequence[str], rows: Any, owners: list[type[Settings]]) -> Axes:
    """From a row of values for each point."""
    rows = list(rows) if isinstance(rows, Iterable) else [rows]
    for row in rows:
        if isinstance(row, str) or not isinstance(row, Iterable) or len([*row]) != len(names):
            problem = f"each point needs a value for each of these, unlike {row!r:.40}"
            raise SettingError("vary", list(names), problem)
    columns: Axes = {}
    for place, written in enumerate(names):
        name, values = axis_values(written, [[*row][place] for row in rows], owners)
        if name in columns or len(values) != len(rows):
            problem = "is given twice" if name in columns else "needs one value for each point"
            raise SettingError("vary", written, problem)
        columns[name] = values
    return columns


def _spelled(columns: Axes) -> list[str]:
    rows = zip(*columns.values(), strict=True)
    return [" ".join(map("{}={}".format, columns, map(as_word, row), strict=True)) for row in rows]


def _together(columns: Axes) -> tuple[str, tuple[Any, ...], Axes]:
    """The leader is the first that never repeats a value. If all do, the points get labels."""
    for name, values in columns.items():
        if len(set(values)) == len(values):
            return name, values, {other: each for other, each in columns.items() if other != name}
    labels = _spelled(columns)
    if len(set(labels)) < len(labels):
        raise SettingError("vary", list(columns), "has the same point twice")
    return LABEL, tuple(labels), columns


def _labelled(
    cases: Mapping[Any, Any], owners: list[type[Settings]], usual: Mapping[str, Any]
) -> tuple[str, tuple[Any, ...], Axes]:
    labels, changes = tuple(map(str, cases)), []
    if not labels or not all(label.strip() and label.isprintable() for label in labels):
        raise SettingError("case", list(labels), "each scenario needs a label of one line")
    for label, case in cases.items():
        if not isinstance(case, Mapping):
            raise SettingError("case", label, 'must be a table of settings, such as {"relays": 2}')
        try:
            cleaned = [axis_values(name, [value], owners) for name, value in case.items()]
        except SettingError as error:
            raise SettingError("case", [label, error.value], error.problem) from None
        if any(len(values) != 1 for _, values in cleaned) or len(dict(cleaned)) < len(case):
            raise SettingError("case", label, "must give one value to each of its settings")
        changes.append({name: values[0] for name, values in cleaned})
    names = dict.fromkeys(name for each in changes for name in each)
    for name in [n for n in names if n not in usual and not all(n in each for each in changes)]:
        raise SettingError("case", list(labels), f"{name} must be given in all of them, or none")
    return LABEL, labels, {n: tuple((dict(usual) | each)[n] for each in changes) for n in names}


def make_tied_axes(
    vary: Mapping[Any, Any], owners: list[type[Settings]], usual: Mapping[str, Any]
) -> tuple[Axes, Tied]:
    """`usual` has the values for a labelled scenario that leaves a setting out."""
    if not isinstance(vary, Mapping) or not vary:
        return make_axes(vary, owners), {}  # which refuses it
    axes: Axes = {}
    tied: Tied = {}
    taken: set[str] = set()
    for key, values in vary.items():
        is_labelled = key == LABEL and isinstance(values, Mapping)
        if is_labelled or isinstance(key, tuple):
            name, own, followers = (
                _labelled(values, owners, usual)
                if is_labelled
                else _together(_columns(key, values, owners))
            )
            tied[name] = followers
        else:
            ((name, own),), followers = make_axes({key: values}, owners).items(), {}
        for repeated in taken & {name, *followers}:
            raise SettingError("vary", repeated, "is given twice, as an axis or in the cases")
        taken |= {name, *followers}
        axes[name] = own
    if LABEL in tied and any(LABEL in owner.names() for owner in owners):
        raise InputError(f"labelled scenarios need the name {LABEL}; rename your setting")
    return axes, tied


def as_cases(scenarios: Any) -> tuple[Model, dict[str, dict[str, Any]]]:
    """The first, and the settings in which each differs. They may come with labels, or without."""
    listed = list(scenarios.items() if isinstance(scenarios, Mapping) else scenarios)
    has_labels = all(isinstance(each, tuple | list) and len(each) == 2 for each in listed)
    models = [each[1] for each in listed] if has_labels else listed
    if len({type(model) for model in models}) != 1 or not isinstance(models[0], Model):
        problem = "must be a Scenario or another Model, or several of one class, by label"
        raise SettingError("scenario", f"{scenarios!r:.60}", problem)
    columns = {name: tuple(getattr(m, name) for m in models) for name in models[0].names()}
    columns = {name: values for name, values in columns.items() if len(set(values)) > 1}
    labels = [str(each[0]) for each in listed] if has_labels else _spelled(columns)
    if len(set(labels)) < len(models):
        raise InputError("each scenario needs a label of its own, as in {'near': a, 'far': b}")
    changes = [{name: getattr(model, name) for name in columns} for model in models]
    return models[0], dict(zip(labels, changes, strict=True))
