"""From the words of a command to its exit status."""

import functools
import importlib
import logging
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from mcrelay import __version__
from mcrelay.cli.console import say
from mcrelay.cli.parser import Parser, explain
from mcrelay.errors import InputError, McrelayError
from mcrelay.storage.commands import recorded_command

_COMMANDS = {
    "run": "Simulate policies in one scenario; learners are trained first.",
    "train": "Train one learner, and save the policy with its learning curve.",
    "solve": "Exact metrics from the Markov chain, and the optimum, under df and af-memoryless.",
    "sweep": "Run policies over a grid of scenarios, into one file.",
    "reproduce": "Draw the paper's Figures 7 to 10, and give a verdict on each of its claims.",
    "route": "Route packets through an underwater acoustic network; learners are trained first.",
    "show": "Print a results file's table again, or describe a saved policy.",
    "plot": "Draw results, learning curves or a trace's fills, as PNG, PDF or SVG.",
    "export": "Write a run or a sweep as tidy CSV, or as MATLAB arrays.",
}


def _module(command: str) -> ModuleType:
    """Imported on use, as imports are most of the time that a quick command takes."""
    return importlib.import_module(f"mcrelay.cli.{command}")


def _with_flags(parser: Parser, command: str) -> Parser:
    parser.add_argument("--config", metavar="FILE", help="a TOML study file; flags override it")
    _module(command).add_flags(parser)
    return parser


@functools.cache
def _homes() -> dict[str, str]:
    """The commands that have each flag."""
    owners: dict[str, list[str]] = {}
    for command in _COMMANDS:
        for name in _with_flags(Parser(), command)._option_string_actions:
            owners.setdefault(name, []).append(f"`{command}`")
    return {name: " or ".join(commands) for name, commands in owners.items()}


def _parse(words: Sequence[str]) -> dict[str, Any]:
    parser = Parser(prog="mcrelay", description="Simulate and learn buffer-aided relay selection.")
    parser.add_argument("--version", action="version", version=f"mcrelay {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = next((word for word in words if word in _COMMANDS), None)
    for name, summary in _COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=summary, homes=_homes)
        if name == chosen:
            _with_flags(own, name)
    flags = vars(parser.parse_args(words))
    if "config" not in flags:
        return flags
    from mcrelay.cli.config import with_config

    return with_config(flags, commands.choices[flags["command"]])


class _Messages(logging.Handler):
    """Says what went wrong without ending the work."""

    has_error = False

    def emit(self, record: logging.LogRecord) -> None:
        say(f"mcrelay: {record.getMessage()}")
        self.has_error |= record.levelno >= logging.ERROR


def execute(words: Sequence[str]) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for a failure."""
    log, messages = logging.getLogger("mcrelay"), _Messages()
    log.addHandler(messages)
    try:
        arguments = _parse(words)
        command = recorded_command(["mcrelay", *words])
        status: int = _module(arguments.pop("command")).main(arguments, command)
    except McrelayError as error:
        say(f"mcrelay: {explain(error)}")
        return 2 if isinstance(error, InputError) else 1
    finally:
        log.removeHandler(messages)
    return 1 if status == 0 and messages.has_error else status
