"""The `diversity` command."""

from typing import Any

from mcrelay.cli.console import print_json
from mcrelay.cli.flags import add_json
from mcrelay.cli.parser import Parser
from mcrelay.results.diversity import diversity_order
from mcrelay.settings import typed

_PASSED_ON = ("metric", "between", "axis")


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a sweep over the SNR")
    add("--metric", metavar="NAME", help="default: cop, or your model's cost")
    add(
        "--between", nargs=2, type=typed, metavar=("LOW", "HIGH"), help="use only these SNRs, in dB"
    )
    add("--axis", metavar="NAME", help="the axis that is the SNR in dB (default: snr-db)")
    add_json(parser)


def main(arguments: dict[str, Any], command: str) -> int:
    chosen = {name: arguments[name] for name in _PASSED_ON if name in arguments}
    orders = diversity_order(arguments["file"], **chosen)
    if arguments.get("json"):
        print_json(orders.as_dict())
    else:
        print(orders, flush=True)
    return 0
