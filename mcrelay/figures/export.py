"""`mcrelay.export`: results as data, as a LaTeX table, or as a figure for pgfplots."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcrelay.errors import InputError, SettingError
from mcrelay.figures.plot import plot
from mcrelay.figures.saving import PGFPLOTS, save
from mcrelay.figures.sources import Source, choose_entries, listed
from mcrelay.figures.style import new_axes
from mcrelay.results import export as tables
from mcrelay.results.routes import RouteResults
from mcrelay.results.studies import Result, results_of

_TABLE, _FIGURE = ".tex", f".{PGFPLOTS}"
_ENDINGS_THAT_TAKE = {
    "x": [_FIGURE],
    **dict.fromkeys(("y", "where", "policy", "label"), [_TABLE, _FIGURE]),
}


def _chosen(source: Any, where: Mapping[str, Any] | None, policies: Any) -> Any:
    if isinstance(source, RouteResults):
        raise InputError("a table of underwater routes takes no --where, --policy or --label")
    entries = choose_entries([Source("", results_of(source))], where, policies)
    return [entry.result for entry in entries]


def _renamed(results: Sequence[Result], labels: Sequence[str]) -> list[Result]:
    policies = list(dict.fromkeys(result.policy for result in results))
    if len(labels) != len(policies):
        raise SettingError("label", list(labels), f"give one for each of {', '.join(policies)}")
    names = dict(zip(policies, map(str, labels), strict=True))
    return [dataclasses.replace(result, policy=names[result.policy]) for result in results]


def export(
    source: Any,
    out: tables.PathLike,
    *,
    overwrite: bool = False,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    policies: str | Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
) -> None:
    """Write results, or their file, by the ending of `out`.

    `.csv` is a tidy table and `.mat` has MATLAB arrays; both hold everything. `.tex` is a LaTeX
    table of the metrics `y`, and `.tikz` is a pgfplots figure of `y` against `x`. For these two,
    `where` and `policies` choose among the results, and `labels` rename the policies of
    a table or the curves of a figure, as in `plot`.
    """
    ending = Path(out).suffix.lower()
    given = {"x": x, "y": y, "where": where, "policy": policies, "label": labels}
    for option, value in given.items():
        if value and ending not in (endings := _ENDINGS_THAT_TAKE[option]):
            raise InputError(f"--{option} is only for a {' or a '.join(endings)} file")
    if ending == _FIGURE:
        ax: Any = new_axes(with_pyplot=False)
        results = tables.opened(source, out)
        chosen: dict[str, Any] = {"where": where, "policies": policies, "labels": labels}
        plot(results, x=x, y=y, style="column", ax=ax, **chosen)
        save(ax.figure, out, overwrite)
        return
    if where or policies or labels:
        source = _chosen(tables.opened(source, out), where, policies)
    if labels:
        source = _renamed(source, listed(labels))
    tables.export(source, out, overwrite=overwrite, metrics=listed(y or ()))
