"""From the words of a command to its exit status."""

import argparse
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
    "run": "Simulate policies in the paper's network, or your own; learners are trained first.",
    "train": "Train one learner, and save the policy with its learning curve.",
    "solve": "Exact metrics from the Markov chain, and the optimum, under df and af-memoryless.",
    "sweep": "Run policies over a grid of scenarios, into one file.",
    "compare": "The ratio or difference of two policies' results, with a paired interval.",
    "tune": "Find a rule's best parameters within ranges, and run the winner on a fresh seed.",
    "diversity": "Give the diversity order of each curve in a sweep over the SNR.",
    "reproduce": "Draw the paper's Figures 7 to 10, and give a verdict on each of its claims.",
    "route": "Route packets through an underwater acoustic network; learners are trained first.",
    "show": "Print a results file's table again, or describe a saved policy.",
    "plot": "Draw results, learning curves or a trace's fills, as PNG, PDF, SVG or pgfplots.",
    "export": "Write a run or a sweep as CSV, MATLAB arrays, a LaTeX table or pgfplots.",
}
_TAKE_A_MODEL = ("run", "sweep", "solve", "train", "tune")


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
        for name in _with_flags(Parser(), command).flags:
            owners.setdefault(name, []).append(f"`{command}`")
    return {name: " or ".join(commands) for name, commands in owners.items()}


def _named_model(words: Sequence[str]) -> Any:
    """The user's model, if there is one. Its flags must be known before the words are read."""
    from mcrelay.cli.config import model_in
    from mcrelay.model.storing import find_model
    from mcrelay.results.loading import load_grid
    from mcrelay.study.names import check_model

    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--model", "--config", "--resume"):
        early.add_argument(name, nargs="?")
    given = early.parse_known_args(words)[0]
    if named := given.model or (given.config and model_in(given.config)):
        check_model(model := find_model(named))
        return model
    return load_grid(given.resume).model if given.resume else None


def _parse(words: Sequence[str]) -> dict[str, Any]:
    parser = Parser(prog="mcrelay", description="Simulate and learn buffer-aided relay selection.")
    parser.add_argument("--version", action="version", version=f"mcrelay {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = next((word for word in words if word in _COMMANDS), None)
    for name, summary in _COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=summary, homes=_homes)
        if name == chosen:
            own.model = _named_model(words) if name in _TAKE_A_MODEL else None
            _with_flags(own, name)
    flags = vars(parser.parse_args(words))
    own = commands.choices[flags["command"]]
    if "config" in flags:
        from mcrelay.cli.config import with_config

        flags = with_config(flags, own)
    return flags | {"model": own.model} if "model" in flags or own.model else flags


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
