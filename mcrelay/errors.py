"""The errors that users are meant to see."""

import importlib
from types import ModuleType

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


class McrelayError(Exception):
    """A failure whose message says all that a user needs."""


class InputError(McrelayError, ValueError):
    """Bad input, found before any work starts."""


class SettingError(InputError):
    """A bad value for one named setting. The command line spells the name as a flag."""

    def __init__(self, name: str, value: object, problem: str) -> None:
        super().__init__(name, value, problem)
        self.name, self.value, self.problem = name, value, problem

    def __str__(self) -> str:
        return f"{self.name}={self.value!r}: {self.problem}"


class ModelError(InputError):
    """A user's model does not compile, or went wrong in a slot. The message names its line."""


class RuleError(ModelError):
    """A user's rule does not compile, or gave no proper answer. The message names its line."""


class UnsolvableError(InputError):
    """A user's model has no exact chain, or one that is beyond the solver."""


class DivergenceError(McrelayError):
    """Training blew up, so there is no policy."""


class WriteError(McrelayError, OSError):
    """A file could not be written. Its last good version is still in place."""


class WorkerError(McrelayError):
    """The executor or cluster can do no more work. What it had done is saved."""


class EngineError(McrelayError):
    """ns-3 did not compile, died or hung. The results so far are saved."""


def optional(module: str, extra: str) -> ModuleType:
    """Import a module that one of our extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'this needs {module.split(".")[0]}; in the clone, run: pip install -e ".[{extra}]"'
        ) from None
