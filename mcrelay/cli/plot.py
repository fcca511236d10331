"""The `plot` command."""

import argparse
from collections.abc import Mapping
from typing import Any

from mcrelay.cli.parser import Parser
from mcrelay.errors import InputError
from mcrelay.figures.saving import picture_format, save
from mcrelay.figures.style import literal, new_axes
from mcrelay.relay.metrics import DETAILS, METRICS
from mcrelay.settings import typed

_PASSED_ON = ("x", "y", "title", "log", "xlim", "ylim", "replica", "kind")


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add(
        "files", nargs="+", metavar="FILE", help="runs, sweeps, policies, or your own curves as CSV"
    )
    add("--out", metavar="PICTURE", help="the file to write: NAME.png, NAME.pdf or NAME.svg")
    add("--overwrite", action="store_true", help="replace PICTURE if it exists")
    add(
        "--kind",
        metavar="KIND",
        help="curves (default), or policy: a map of one policy's actions over its inputs --x and "
        "--y, with --where for the others",
    )
    add("--x", metavar="NAME", help="a setting, or policy (default: the one with the most values)")
    add(
        "--y",
        metavar="NAME",
        help=f"a metric of your model, or {', '.join(METRICS)}; "
        f"after --details, {', '.join(DETAILS)}; greedy, reward, "
        "loss or epsilon for learning curves; fills for a trace; "
        "routes, delivery, hops or energy under water "
        "(default: the first with something to show)",
    )
    add(
        "--where",
        nargs="+",
        action="append",
        metavar=("NAME", "VALUE"),
        help="keep only these values of a setting, or start:step:stop; may repeat",
    )
    add("--policy", **several, metavar="NAME", help="keep only these policies, in this order")
    add("--label", **several, metavar="TEXT", help="one for each curve, or one for each file")
    add("--title", metavar="TEXT", help="a title above the plot")
    add("--log", action=argparse.BooleanOptionalAction, help="a log y axis (default: by metric)")
    for axis in "xy":
        add(f"--{axis}label", metavar="TEXT", help=f"another label for the {axis} axis")
        add(f"--{axis}lim", nargs=2, type=typed, metavar=("LOW", "HIGH"), help=f"{axis} range")
    add("--replica", type=typed, metavar="N", help="whose fills to draw (default: 0)")


def _where(given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    where: dict[str, list[Any]] = {}
    for name, *values in given:
        where.setdefault(name, []).extend(values)
    return where


def main(arguments: dict[str, Any], command: str) -> int:
    from mcrelay.figures.plot import plot
    from mcrelay.results.export import refuse_input

    if not (out := arguments.get("out")):
        raise InputError("plot needs --out PICTURE, such as --out figure.pdf")
    picture_format(out)
    refuse_input(out, arguments["files"])
    ax: Any = plot(
        *arguments["files"],
        ax=new_axes(with_pyplot=False),
        labels=arguments.get("label"),
        policies=arguments.get("policy"),
        where=_where(arguments.get("where", ())),
        **{name: arguments[name] for name in _PASSED_ON if name in arguments},
    )
    ax.set(**{name: literal(arguments[name]) for name in ("xlabel", "ylabel") if name in arguments})
    save(ax.figure, out, bool(arguments.get("overwrite")))
    print(f"File: {out}", flush=True)
    return 0
