"""The `export` command."""

from typing import Any

from mcrelay.cli.parser import Parser
from mcrelay.errors import InputError


def add_flags(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a run's or a sweep's file")
    out = parser.add_mutually_exclusive_group()
    out.add_argument(
        "out", nargs="?", metavar="OUT", help="the file to write: NAME.csv or NAME.mat"
    )
    out.add_argument("--out", metavar="OUT", help="the same, as a flag")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def main(arguments: dict[str, Any], command: str) -> int:
    from mcrelay.results.export import export

    if "out" not in arguments:
        raise InputError("export needs a file to write, such as --out results.csv")
    export(arguments["file"], arguments["out"], overwrite=bool(arguments.get("overwrite")))
    print(f"File: {arguments['out']}", flush=True)
    return 0
