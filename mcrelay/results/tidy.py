"""Results as one flat table, with a row a result."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mcrelay.results.record import PARTS, Record, metrics_of
from mcrelay.settings import spelled

OUR_COLUMNS = (
    *("policy", "method", "stop", "settled", "notes"),
    *("policies", "dimensions", "scenario", "parameters"),  # in a MAT file
)


def coordinates(result: Record) -> dict[str, Any]:
    """Every setting of a result, with a sweep's axes first."""
    return {**result.point, **result.scenario.as_dict(), **result.point}


def exported_name(setting: str, measured: Collection[str]) -> str:
    """A setting or a parameter may be called anything, but must not displace another column."""
    return f"param_{setting}" if setting in OUR_COLUMNS or setting in measured else setting


def estimate_columns(results: Sequence[Record]) -> dict[str, list[float | None]]:
    """Each metric's values and their intervals' ends, with None for what is missing."""
    columns = {}
    for metric in metrics_of(results):
        for part in PARTS:
            name = metric if part == "value" else f"{metric}_{part}"
            columns[name] = [getattr(each.metrics.get(metric), part, None) for each in results]
    return columns


def relay_shares(results: Sequence[Record]) -> dict[str, list[list[float | None]]]:
    """For each hop and result, each relay's share of the slots, up to the most relays of any."""
    most = max(len(result.relay_use or ()) // 2 for result in results)

    def shares(use: tuple[float, ...], hop: int) -> list[float | None]:
        relays = len(use) // 2
        return [use[hop * relays + k] if k < relays else None for k in range(most)]

    names = ("relay_use_receive", "relay_use_forward") if most else ()
    return {n: [shares(r.relay_use or (), hop) for r in results] for hop, n in enumerate(names)}


def measured_columns(results: Sequence[Record]) -> dict[str, list[float | None]]:
    """`estimate_columns`, and then a column for each relay on each hop."""
    return estimate_columns(results) | {
        f"{name}_{relay}": list(column)
        for name, rows in relay_shares(results).items()
        for relay, column in enumerate(zip(*rows, strict=True))
    }


def varying(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The names that have more than one value."""
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if len({each[name] for each in settings if name in each}) > 1]


def _setting(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return f"[{spelled(value)}]"  # a spreadsheet would take 5/8 for a date
    return "none" if value is None else value


def outcome(result: Record) -> dict[str, Any]:
    """How a result was found. None stands for what is missing."""
    return {
        "method": None if result.stop == "impossible" else result.method,
        "stop": result.stop,
        "settled": result.settled,
        "slots": None if result.method == "exact" else result.slots,
        "seed": result.seed,
    }


def tidy_rows(results: Sequence[Record]) -> list[dict[str, Any]]:
    """Rows that all have the same columns, with the settings that vary first."""
    settings = [coordinates(result) | result.parameters for result in results]
    measured = measured_columns(results)
    every = [name for each in settings for name in each]
    names = {n: exported_name(n, measured) for n in [*results[0].point, *varying(settings), *every]}
    return [
        {
            "policy": result.policy,
            **{names[name]: _setting(own[name]) if name in own else None for name in names},
            **outcome(result),
            **{name: column[row] for name, column in measured.items()},
            "notes": "; ".join(result.notes),
        }
        for row, (result, own) in enumerate(zip(results, settings, strict=True))
    ]
