"""The `sweep` command."""

from typing import Any

from mcrelay.cli import run
from mcrelay.cli.console import say
from mcrelay.cli.flags import add_ties, add_vary, given_vary
from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import SettingError
from mcrelay.methods.options import Options
from mcrelay.results.axes import describe_axes, varied
from mcrelay.results.ties import LABEL


def add_flags(parser: Parser) -> None:
    add_vary(parser, "a setting or hyperparameter, and its values or start:step:stop; may repeat")
    add_ties(parser)
    run.add_shared_flags(parser, set(Options.names()) - {"trace", "ranking"})
    parser.elsewhere = dict.fromkeys(map(flag, ["trace", "ranking", "no_ranking"]), "`run`")


def main(arguments: dict[str, Any], command: str) -> int:
    if "resume" in arguments:
        return run.resume(arguments)
    sweep = run.requested(arguments, given_vary(arguments))
    # A fixed value serves the labelled scenarios that leave that setting out.
    tied = {
        name: sweep.tied[name] for name in sweep.tied if name != LABEL or "case" not in arguments
    }
    for name in varied(sweep.axes, tied).keys() & arguments:
        raise SettingError(name, arguments[name], "cannot be both fixed and varied")
    sweep.command = command
    with run.connected(arguments) as workers, run.new_output(arguments, "sweep") as output:
        points = len(sweep) // len(sweep.policies)
        grid = describe_axes(sweep.axes, sweep.tied)
        say(f"Grid of {points:,} point{'s' if points > 1 else ''}: {grid}")
        return run.carry_out(sweep, output, workers, arguments)
