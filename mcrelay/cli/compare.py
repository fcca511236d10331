"""The `compare` command."""

from typing import Any

from mcrelay.cli.console import print_json
from mcrelay.cli.flags import SWITCH, add_json
from mcrelay.cli.parser import Parser
from mcrelay.errors import InputError, SettingError
from mcrelay.results.comparing import compare_each
from mcrelay.results.loading import load_grid
from mcrelay.results.studies import Grid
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
    add("--metric", metavar="NAME", help="default: waste, or your model's cost")
    add("--difference", action=SWITCH, help="the first minus the second, in place of their ratio")
    add_json(parser)


def _sides(studies: list[Grid], names: list[str]) -> list[Any]:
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
    sides = []
    for study, name in zip((studies[0], studies[-1]), names, strict=True):
        label = name if name in study.policies else policy_label(name)
        if label not in study.policies:
            raise SettingError("policy", name, f"must be one of {', '.join(study.policies)}")
        sides.append(study[label])
    return sides


def main(arguments: dict[str, Any], command: str) -> int:
    a, b = _sides([load_grid(path) for path in arguments["files"]], arguments.get("policy", []))
    kind = "difference" if arguments.get("difference") else "ratio"
    each = compare_each(a, b, arguments.get("metric"), kind)
    if arguments.get("json"):
        print_json({"title": each.title, "kind": kind, "comparisons": [c.as_dict() for c in each]})
    else:
        print(each, flush=True)
    return 0
