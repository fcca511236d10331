"""Reading a command's words, and saying in one line what is wrong with them."""

import argparse
import difflib
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from mcrelay.errors import InputError, SettingError
from mcrelay.settings import spelled


class Parser(argparse.ArgumentParser):
    """Reports bad input in one line, and leaves flags that were not given out of its result."""

    def __init__(self, homes: Callable[[], Mapping[str, str]] = dict, **options: Any) -> None:
        """`homes` gives the commands that have each flag. It is slow, so only errors call it."""
        super().__init__(**options, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self._homes = homes
        self.elsewhere: dict[str, str] = {}
        """Flags that a user might try here, and the command that has each."""
        self.model: Any = None
        """The class that --model names, whose settings are flags."""
        # argparse would take -1e1, -3,5 or -inf for a flag.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

    @property
    def flags(self) -> Mapping[str, argparse.Action]:
        return self._option_string_actions

    def home_of(self, name: str) -> str | None:
        """Where a flag that this command lacks belongs."""
        return self.elsewhere.get(name) or self._homes().get(name)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuses unknown words here, where the command's own flags are at hand."""
        known, unknown = super().parse_known_args(args, namespace)
        if unknown and unknown[0].lower().endswith(".toml") and not unknown[0].startswith("-"):
            self.error(f"give a study file as --config {unknown[0]}")
        if unknown and not unknown[0].startswith("-"):
            self.error(f"too many values: {' '.join(unknown)}")
        is_typo = unknown and difflib.get_close_matches(unknown[0], self.flags, cutoff=0.8)
        if unknown and self.model and not (is_typo or unknown[0] in self.elsewhere):
            settings = ", ".join(map(flag, self.model.names())) or "none"
            self.error(
                f"no flag {unknown[0]}; the settings of {self.model.__name__} are its annotated "
                f"fields: {settings}"
            )
        if unknown and (home := self.home_of(unknown[0])):
            self.error(f"{unknown[0]} belongs to {home}")
        if unknown:
            near = difflib.get_close_matches(unknown[0], self.flags, n=1)
            self.error(f"no flag {unknown[0]}" + "".join(f"; did you mean {f}?" for f in near))
        return known, unknown

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):
            message += "; give it before the flags"
        raise InputError(f"{message} (see {self.prog} --help)")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def explain(error: Exception) -> str:
    """An error's message in one line, with a setting spelled as its flag."""
    message = str(error)
    if isinstance(error, SettingError):
        value = "" if isinstance(error.value, bool) else f" {spelled(error.value)}"
        message = f"{flag(error.name)}{value}: {error.problem}"
        if "," in value and error.name not in ("policy", "model", "together", "case"):
            message += " (write numbers without commas)"
    return " ".join(message.splitlines())
