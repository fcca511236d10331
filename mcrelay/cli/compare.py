"""The `compare` command."""

from collections.abc import Sequence
from typing import Any

from mcrelay.cli.console import print_json
from mcrelay.cli.flags import SWITCH, add_json
from mcrelay.cli.parser import Parser
from mcrelay.errors import InputError, SettingError
from mcrelay.results.axes import match_name, varied
from mcrelay.results.comparing import compare_each
from mcrelay.results.loading import load_grid
from mcrelay.results.studies import Grid, Sweep
from mcrelay.results.ties import LABEL
from mcrelay.settings import read_value
from mcrelay.study.policies import policy_label


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a run or a sweep, or one for each side")
    add(
        "--policy",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the two to compare, or the one that both files have (default: all that there are)",
    )
    add(
        "--values",
        nargs=3,
        metavar=("AXIS", "FIRST", "SECOND"),
        help="compare two values of a sweep's axis, for one policy",
    )
    add("--metric", metavar="NAME", help="default: waste, or your model's cost")
    add("--difference", action=SWITCH, help="the first minus the second, in place of their ratio")
    add_json(parser)


def _side(study: Grid, name: str) -> Any:
    label = name if name in study.policies else policy_label(name)
    if label not in study.policies:
        raise SettingError("policy", name, f"must be one of {', '.join(study.policies)}")
    return study[label]


def _sides(studies: Sequence[Grid], names: list[str]) -> list[Any]:
    if len(studies) > 2:
        raise InputError("compare takes one file, or two")
    if not names:
        names = [name for study in studies for name in study.policies]
        if len(names) != 2:
            raise InputError(f"name the two sides with --policy, of {', '.join(names)}")
    if len(studies) == 2 and len(names) == 1:
        names = names * 2
    if len(names) != 2:
        raise SettingError("policy", names, "must name two policies")
    return [_side(studies[0], names[0]), _side(studies[-1], names[1])]


def _two_values(studies: Sequence[Grid], names: list[str], values: list[str]) -> list[Any]:
    study, (axis, *words) = studies[0], values
    if len(studies) > 1 or not isinstance(study, Sweep):
        raise SettingError("values", values, "needs one file, of a sweep")
    if len(names := names or list(study.policies)) > 1:
        raise SettingError("values", values, f"needs --policy with one of {', '.join(names)}")
    name = match_name(axis, varied(study.axes, study.tied))
    read: Any = str if name == LABEL else read_value
    return [_side(study, names[0]).where(**{name: read(word)}) for word in words]


def main(arguments: dict[str, Any], command: str) -> int:
    studies, names = [load_grid(path) for path in arguments["files"]], arguments.get("policy", [])
    values = arguments.get("values")
    a, b = _two_values(studies, names, values) if values else _sides(studies, names)
    kind = "difference" if arguments.get("difference") else "ratio"
    each = compare_each(a, b, arguments.get("metric"), kind)
    if arguments.get("json"):
        print_json({"title": each.title, "kind": kind, "comparisons": [c.as_dict() for c in each]})
    else:
        print(each, flush=True)
    return 0
