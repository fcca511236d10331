"""The `solve` command."""

from typing import Any

from mcrelay.cli import run
from mcrelay.cli.flags import (
    add_hyperparameters,
    add_output,
    add_policies,
    add_scenario,
    add_settings,
)
from mcrelay.cli.parser import Parser, flag
from mcrelay.methods.options import Options
from mcrelay.relay.learners.catalogue import SOLVED_BY_DEFAULT


def add_flags(parser: Parser) -> None:
    parser.elsewhere = dict.fromkeys(map(flag, [*Options.names(), "resume"]), "`run`")
    parser.elsewhere["--vary"] = "`sweep --exact`"
    add_policies(parser, SOLVED_BY_DEFAULT)
    add_output(parser, "the results file (default: a new one under outputs/)")
    run.add_threads(parser)
    add_settings(parser, "training", Options, only=["seed", "train_seeds"])
    add_scenario(parser)
    add_hyperparameters(parser)


def main(arguments: dict[str, Any], command: str) -> int:
    return run.main(arguments | {"exact": True}, command)
