"""`mcrelay.export`: results as data, as a LaTeX table, or as a figure for pgfplots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcrelay.errors import InputError
from mcrelay.figures.plot import plot
from mcrelay.figures.saving import PGFPLOTS, save
from mcrelay.figures.sources import Source, choose_entries, listed
from mcrelay.figures.style import new_axes
from mcrelay.results import export as tables
from mcrelay.results.routes import RouteResults
from mcrelay.results.studies import results_of

_TABLE, _FIGURE = ".tex", f".{PGFPLOTS}"
_ENDINGS_THAT_TAKE = {"x": [_FIGURE], **dict.fromkeys(("y", "where", "policy"), [_TABLE, _FIGURE])}


def _chosen(source: Any, where: Mapping[str, Any] | None, policies: Any) -> Any:
    if isinstance(source, RouteResults):
        raise InputError("a table of underwater routes takes no --where or --policy")
    entries = choose_entries([Source("", results_of(source))], where, policies)
    return [entry.result for entry in entries]


def export(
    source: Any,
    out: tables.PathLike,
    *,
    overwrite: bool = False,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    policies: str | Sequence[str] | None = None,
) -> None:
    """Write results, or their file, by the ending of `out`.

    `.csv` is a tidy table and `.mat` has MATLAB arrays; both hold everything. `.tex` is a LaTeX
    table of the metrics `y`, and `.tikz` is a pgfplots figure of `y` against `x`. For these two,
    `where` and `policies` choose among the results, as in `plot`.
    """
    ending = Path(out).suffix.lower()
    for option, value in {"x": x, "y": y, "where": where, "policy": policies}.items():
        if value and ending not in (endings := _ENDINGS_THAT_TAKE[option]):
            raise InputError(f"--{option} is only for a {' or a '.join(endings)} file")
    if ending == _FIGURE:
        ax: Any = new_axes(with_pyplot=False)
        results = tables.opened(source, out)
        plot(results, x=x, y=y, where=where, policies=policies, style="column", ax=ax)
        save(ax.figure, out, overwrite)
        return
    if where or policies:
        source = _chosen(tables.opened(source, out), where, policies)
    tables.export(source, out, overwrite=overwrite, metrics=listed(y or ()))
