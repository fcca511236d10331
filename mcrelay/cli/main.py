"""`python -m mcrelay`."""

import io
import os
import shlex
import signal
import sys
from collections.abc import Sequence

from mcrelay import __version__
from mcrelay.cli import run, show, train
from mcrelay.cli.console import INTERRUPTED, say
from mcrelay.cli.flags import Parser, explain
from mcrelay.errors import InputError, McrelayError

_COMMANDS = {"run": run, "train": train, "show": show}


def _parser() -> Parser:
    parser = Parser(prog="mcrelay", description="Simulate and learn buffer-aided relay selection.")
    parser.add_argument("--version", action="version", version=f"mcrelay {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        module.add_flags(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def execute(words: Sequence[str]) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for a failure."""
    try:
        arguments = vars(_parser().parse_args(words))
        command = shlex.join(["mcrelay", *words])
        status: int = _COMMANDS[arguments.pop("command")].main(arguments, command)
    except McrelayError as error:
        say(f"mcrelay: {explain(error)}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a policy's name is any file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as in `mcrelay show FILE | head`
    status = execute(sys.argv[1:])
    if status == INTERRUPTED:
        sys.stdout.flush()
        os._exit(status)  # a thread may still be compiling
    return status
