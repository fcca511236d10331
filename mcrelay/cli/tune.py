"""The `tune` command."""

from typing import Any

from mcrelay.cli import run
from mcrelay.cli.console import print_json, say, supervise
from mcrelay.cli.flags import (
    add_output,
    add_scenario,
    add_settings,
    given,
    model_of,
    policy_settings,
    scenario_fields,
)
from mcrelay.cli.parser import Parser, flag
from mcrelay.errors import INTERRUPTED, ModelError, SettingError
from mcrelay.methods.options import Options
from mcrelay.results.tuned import Tuning
from mcrelay.settings import read_value, typed
from mcrelay.storage.commands import resume_command
from mcrelay.study.tuning import CANDIDATES_A_PARAMETER, OPTIONS, Tuner

_PASSED_ON = ("minimise", "maximise", "candidates")


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--policy", metavar="FILE.py:NAME", help="the rule to tune; usable:RULE works too")
    add(
        "--range",
        dest="parameter_ranges",
        nargs=3,
        action="append",
        metavar=("NAME", "LOW", "HIGH"),
        help="a parameter to tune, and its ends (for a switch, false true); may repeat",
    )
    add("--param", nargs="+", action="extend", metavar="NAME=VALUE", help="fix another parameter")
    add("--minimise", metavar="METRIC", help="default: waste, or your model's cost")
    add("--maximise", metavar="METRIC", help="in place of --minimise")
    bound: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("METRIC", "LIMIT")}
    add("--at-most", dest="upper_bounds", **bound, help="a bound to keep under; may repeat")
    add("--at-least", dest="lower_bounds", **bound, help="a bound to keep over; may repeat")
    meaning = f"how many to try (default: {CANDIDATES_A_PARAMETER} for each range)"
    add("--candidates", type=typed, metavar="N", help=meaning)
    add_output(parser, "the winner's results file (default: a new one under outputs/)")
    run.add_threads(parser)
    simulation = add_settings(parser, "simulation", Options, only=set(OPTIONS) - {"slots"})
    meaning = "slots to count for each candidate (default: 1e6, or 2e7 with --rare)"
    simulation.add_argument("--slots", type=typed, metavar="X", help=meaning)
    for name in parser.model.names() if parser.model else ():
        if flag(name) in parser.flags:
            raise ModelError(
                f"{parser.model.__name__}.{name} has the name of a flag of `tune`; rename it, "
                "or call mcrelay.tune"
            )
    add_scenario(parser)


def _by_name(name: str, rows: list[list[Any]]) -> dict[str, Any]:
    """From rows that each hold a name, and then one value or several."""
    found = {}
    for key, *words in rows:
        if key in found:
            raise SettingError(name, key, "is given twice")
        values = [read_value(word) if isinstance(word, str) else word for word in words]
        found[key] = values[0] if len(values) == 1 else values
    return found


def _tuner(arguments: dict[str, Any]) -> Tuner:
    return Tuner(
        model_of(arguments),
        scenario_fields(arguments),
        arguments.get("policy"),
        _by_name("range", arguments.get("parameter_ranges", [])),
        given(arguments, Options) | policy_settings(arguments),
        at_most=_by_name("at_most", arguments.get("upper_bounds", [])),
        at_least=_by_name("at_least", arguments.get("lower_bounds", [])),
        **{name: arguments[name] for name in _PASSED_ON if name in arguments},
    )


def main(arguments: dict[str, Any], command: str) -> int:
    tuner = _tuner(arguments)
    found: list[Tuning] = []
    with run.connected(arguments) as workers, run.new_output(arguments, "tune") as output:
        supervise(lambda progress: found.append(tuner.run(output, command, workers, progress)))
    if not found:
        leader = tuner.leader
        say(
            f"Interrupted; the best so far is {leader.spelled_parameters()}"
            if leader
            else "Interrupted."
        )
        if output.has_written:
            say(f"Finish its fresh run with: {resume_command('run', output.path)}")
        return INTERRUPTED
    if arguments.get("json"):
        print_json(found[0].as_dict())
    else:
        print(found[0], f"File: {output.path}", sep="\n", flush=True)
    return 0 if found[0].meets_bounds else 1
