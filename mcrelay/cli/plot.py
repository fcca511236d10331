"""The `plot` command."""

import argparse
from collections.abc import Mapping
from typing import Any

from mcrelay.cli.parser import Parser
from mcrelay.errors import InputError
from mcrelay.relay.metrics import DETAILS, METRICS
from mcrelay.settings import typed

_PASSED_ON = (
    *("kind", "x", "z", "along", "replica", "title", "xlabel", "ylabel", "math"),
    *("log", "xlim", "ylim", "style", "size", "font", "font_size", "caption"),
)
SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def add_choosing_flags(parser: Parser) -> None:
    """Those that choose among the results, which `export` has too."""
    parser.add_argument(
        "--where",
        nargs="+",
        action="append",
        metavar=("NAME", "VALUE"),
        help="keep only these values of a setting, or start:step:stop; may repeat",
    )
    parser.add_argument(
        "--policy", **SEVERAL, metavar="NAME", help="keep only these policies, in this order"
    )


def _add_look_flags(parser: Parser) -> None:
    add = parser.add_argument_group("for a paper").add_argument
    add("--style", metavar="STYLE", help="a journal's: column (3.5 inches wide) or wide (7.16)")
    add("--size", nargs=2, type=typed, metavar=("WIDTH", "HEIGHT"), help="exactly, in inches")
    add("--font", metavar="NAME", help="an installed font, or serif or sans-serif")
    add("--font-size", type=typed, metavar="POINTS", help="of the labels (8 in a journal style)")
    add("--caption", action=argparse.BooleanOptionalAction, help="the small print (default: on)")
    add("--math", action="store_true", help="read $...$ in your labels and title as formulas")


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "files", nargs="+", metavar="FILE", help="runs, sweeps, policies, or your own curves as CSV"
    )
    add("--out", metavar="PICTURE", help="NAME.png, NAME.pdf, NAME.svg, or NAME.tikz (pgfplots)")
    add("--overwrite", action="store_true", help="replace PICTURE if it exists")
    add(
        "--kind",
        metavar="KIND",
        help="curves (default); heatmap: the metric --z over the settings --x and --y; delays: "
        "their distribution, after --details; or policy: a map of one policy's actions over its "
        "inputs --x and --y, with --where for the others",
    )
    add(
        "--x",
        metavar="NAME",
        help="a setting, policy or a metric (default: the setting with the most values)",
    )
    add(
        "--y",
        **SEVERAL,
        metavar="NAME",
        help=f"one or more metrics: your model's, or {', '.join(METRICS)}; "
        f"after --details, {', '.join(DETAILS)}; greedy, reward, "
        "loss or epsilon for learning curves; fills for a trace; "
        "routes, delivery, hops or energy under water; tail, cdf or pmf for --kind delays "
        "(default: the first with something to show)",
    )
    add("--z", metavar="NAME", help="a heat map's metric")
    add("--along", metavar="NAME", help="with a metric as --x, the setting along each curve")
    add_choosing_flags(parser)
    add("--label", **SEVERAL, metavar="TEXT", help="one for each curve, or one for each file")
    add("--title", metavar="TEXT", help="a title above the plot")
    add("--log", action=argparse.BooleanOptionalAction, help="a log y axis (default: by metric)")
    for axis in "xy":
        add(f"--{axis}label", metavar="TEXT", help=f"another label for the {axis} axis")
        add(f"--{axis}lim", nargs=2, type=typed, metavar=("LOW", "HIGH"), help=f"{axis} range")
    add("--replica", type=typed, metavar="N", help="whose fills to draw (default: 0)")
    _add_look_flags(parser)


def choices(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords for --y, --where and --policy."""
    where: dict[str, list[Any]] = {}
    for name, *values in arguments.get("where", ()):
        where.setdefault(name, []).extend(values)
    return {"y": arguments.get("y"), "where": where, "policies": arguments.get("policy")}


def main(arguments: dict[str, Any], command: str) -> int:
    from mcrelay.figures.plot import plot
    from mcrelay.figures.saving import PGFPLOTS, picture_format, save
    from mcrelay.figures.style import new_axes
    from mcrelay.results.export import refuse_input

    if not (out := arguments.get("out")):
        raise InputError("plot needs --out PICTURE, such as --out figure.pdf")
    if picture_format(out) == PGFPLOTS and "size" not in arguments:
        arguments = {"style": "column"} | arguments
    refuse_input(out, arguments["files"])
    ax: Any = plot(
        *arguments["files"],
        ax=new_axes(with_pyplot=False),
        labels=arguments.get("label"),
        **choices(arguments),
        **{name: arguments[name] for name in _PASSED_ON if name in arguments},
    )
    save(ax.figure, out, bool(arguments.get("overwrite")))
    print(f"File: {out}", flush=True)
    return 0
