"""The `route` command."""

from typing import Any

from mcrelay.cli.console import say, supervise
from mcrelay.cli.flags import add_hyperparameters, add_output, add_settings, given
from mcrelay.cli.parser import Parser
from mcrelay.cli.run import new_output
from mcrelay.cli.show import print_results
from mcrelay.errors import INTERRUPTED, EngineError
from mcrelay.methods.options import Options, Workers
from mcrelay.progress import Progress
from mcrelay.study.routing import BUILT_IN, request
from mcrelay.study.runner import Runner
from mcrelay.underwater.field import Field
from mcrelay.underwater.recipes import LEARNERS, Aim


def add_flags(parser: Parser) -> None:
    parser.add_argument(
        "--policy",
        nargs="+",
        action="extend",
        metavar="NAME_OR_FILE",
        help=f"any of {', '.join(BUILT_IN)} (default: all), an earlier file's learned policies, "
        "or one of them, as in a.h5:tql",
    )
    parser.add_argument(
        "--positions",
        metavar="FILE",
        help="the nodes: an earlier route file, or a CSV of x, y, depth and, if you like, role",
    )
    add_output(parser, "the results file (default: a new one under outputs/)")
    add_settings(parser, "randomness", Options, only=["seed"])
    add_settings(parser, "simulation", Aim)
    add_settings(parser, "scenario", Field)
    add_hyperparameters(parser, LEARNERS)


def main(arguments: dict[str, Any], command: str) -> int:
    results, begin = request(
        Field(**given(arguments, Field)),
        arguments.get("policy"),
        arguments.get("positions"),
        arguments.get("seed", 0),
        given(arguments, Aim, *LEARNERS.values()),
    )
    results.command, as_json = command, arguments.get("json", False)

    def work(progress: Progress) -> None:
        Runner(results, output, Workers(1), progress, begin=begin).start()

    with new_output(arguments, "route") as output:
        try:
            has_finished = supervise(work)
        except EngineError as error:
            print_results(results, as_json)
            if not any(result.packets for result in results):
                raise
            raise EngineError(f"{error}. The results so far are in {output.path}") from None
    print_results(results, as_json)
    if not has_finished:
        say("Interrupted; the finished policies are kept.")
        return INTERRUPTED
    return 0 if results.complete else 1
