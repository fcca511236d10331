"""Results as a notebook shows them."""

import html
from collections.abc import Sequence

from mcrelay.model.metrics import Estimate
from mcrelay.results.ranking import Rank
from mcrelay.results.record import Record, metrics_of
from mcrelay.results.table import format_ranking
from mcrelay.results.tidy import coordinates, outcome, relay_shares, varying
from mcrelay.results.wording import shared_settings
from mcrelay.settings import as_word

_MOST_ROWS = 60


def _text(text: str) -> str:
    """A notebook would typeset whatever stands between dollar signs in one element."""
    return html.escape(text).replace("$", "<span>$</span>")


def _estimate(estimate: Estimate | None, is_solved: bool) -> str:
    if estimate is None:
        return "-"
    if is_solved or estimate.high is None or estimate.low == estimate.high:
        return f"{estimate.value:.6g}"
    if estimate.value == estimate.low == 0:
        return f"&lt;{estimate.high:.3g}"
    return f"{estimate.value:.5g}<br><small>{estimate.low:.5g} to {estimate.high:.5g}</small>"


def _state(result: Record) -> str:
    words = [outcome(result)["method"]]
    if result.stop not in ("slots", "precision", "floor", "solved"):
        words.append(result.stop)
    if result.settled is False:
        words.append("unsettled")
    return ", ".join(filter(None, words))


def _columns(results: Sequence[Record], settings: Sequence[str]) -> list[tuple[str, list[str]]]:
    columns = [("policy", [_text(each.policy) for each in results])]
    for name in settings:
        columns.append((name, [_text(as_word(coordinates(r).get(name, ""))) for r in results]))
    for name in metrics_of(results):
        columns.append((name, [_estimate(r.metrics.get(name), r.is_solved) for r in results]))
    for name, rows in relay_shares(results).items():
        columns.append((name, [" ".join(f"{x:.4f}" for x in row if x is not None) for row in rows]))
    if any(each.parameters for each in results):
        columns.append(("parameters", [_text(each.spelled_parameters()) for each in results]))
    return [*columns, ("method", [_text(_state(each)) for each in results])]


def ranking_html(ranking: Sequence[Rank]) -> str:
    return f"<pre>{_text(format_ranking(ranking))}</pre>" if ranking else ""


def to_html(results: Sequence[Record]) -> str:
    """A table, with each value above its 95% interval."""
    caption = shared_settings([result.scenario for result in results])
    if len(results) > _MOST_ROWS:
        caption.append(f"The first {_MOST_ROWS} of {len(results):,}; to_pandas() has all.")
    shown = results[:_MOST_ROWS]
    columns = _columns(shown, varying(list(map(coordinates, results))))
    lines = [
        f"<table><caption>{_text(' '.join(caption))}</caption><thead><tr>",
        "".join(f"<th>{_text(heading)}</th>" for heading, _ in columns),
        "</tr></thead><tbody>",
    ]
    for row, result in enumerate(shown):
        cells = "".join(f"<td>{column[row]}</td>" for _, column in columns)
        lines.append(f'<tr title="{html.escape("; ".join(result.notes))}">{cells}</tr>')
    return "\n".join([*lines, "</tbody></table>"])
