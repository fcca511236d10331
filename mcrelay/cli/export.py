"""The `export` command."""

from typing import Any

from mcrelay.cli.parser import Parser
from mcrelay.cli.plot import SEVERAL, add_choosing_flags, choices
from mcrelay.errors import InputError


def add_flags(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a run's or a sweep's file")
    out = parser.add_mutually_exclusive_group()
    out.add_argument(
        "out",
        nargs="?",
        metavar="OUT",
        help="NAME.csv, NAME.mat, NAME.tex (a LaTeX table) or NAME.tikz (pgfplots)",
    )
    out.add_argument("--out", metavar="OUT", help="the same, as a flag")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    parser.add_argument("--x", metavar="NAME", help="for .tikz, a setting, policy or a metric")
    parser.add_argument("--y", **SEVERAL, metavar="NAME", help="for .tex or .tikz, the metrics")
    meaning = "for .tex, a name for each policy; for .tikz, for each curve"
    parser.add_argument("--label", **SEVERAL, metavar="TEXT", help=meaning)
    add_choosing_flags(parser)


def main(arguments: dict[str, Any], command: str) -> int:
    from mcrelay.figures.export import export

    if "out" not in arguments:
        raise InputError("export needs a file to write, such as --out results.csv")
    export(
        arguments["file"],
        arguments["out"],
        overwrite=bool(arguments.get("overwrite")),
        x=arguments.get("x"),
        labels=arguments.get("label"),
        **choices(arguments),
    )
    print(f"File: {arguments['out']}", flush=True)
    return 0
