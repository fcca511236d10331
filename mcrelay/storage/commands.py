"""Commands as text: for a user to paste, and for a file to record."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

from mcrelay.storage.folders import short_name, without_folders


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # cmd.exe keeps single quotes as part of the word.
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"'


def resume_command(command: str, path: str | os.PathLike[str]) -> str:
    """Quoted for the shells of this system."""
    return f"mcrelay {command} --resume {_quoted(os.fspath(path))}"


def recorded_command(words: Iterable[str]) -> str:
    """As a file keeps it, with no absolute path."""
    return shlex.join(without_folders(short_name(word)) for word in words)
