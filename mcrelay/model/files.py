"""Users' Python files, and what FILE.py:NAME names in them."""

import difflib
import os
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcrelay.errors import ModelError, RuleError, SettingError
from mcrelay.storage.folders import seen_from

_MODULE = "mcrelay_rules"


def _run_file(path: Path, error_kind: type[ModelError]) -> dict[str, Any]:
    sys.path.insert(0, str(path.parent))  # as for a script, so that it can import its neighbours
    try:
        return runpy.run_path(str(path), run_name=_MODULE)
    except SyntaxError as error:
        raise error_kind(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise error_kind(f"{place}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(path.parent))


def split_reference(text: str) -> tuple[str, str]:
    """The file, and what follows its colon."""
    file, _, rest = text.rpartition(".py:" if ".py:" in text else ".py")
    return f"{file}.py", rest


def find_in_file(
    flag: str, file: str, name: str, suits: Callable[[Any], bool], wanted: str
) -> tuple[Any, str]:
    """Run the file. Gives the thing of that name, and its FILE.py:NAME with the whole path."""
    text = f"{file}:{name}" if name else file
    if not (path := Path(file).expanduser().absolute()).is_file():
        raise SettingError(flag, text, f"there is no file {file}")
    scope = _run_file(path, RuleError if flag == "policy" else ModelError)
    if not suits(scope.get(name)):
        own = [n for n in scope if suits(scope[n]) and scope[n].__module__ == _MODULE]
        near = difflib.get_close_matches(name, own, n=1, cutoff=0)
        hint = "".join(f", as in {file}:{each}" for each in near)
        raise SettingError(flag, text, f"must name {wanted} of that file{hint}")
    return scope[name], f"{path}:{name}"


def stored_origin(origin: str | None, resumed_from: Path | None) -> str | None:
    """`resumed_from` is the folder of a results file that will need the code again, if it will."""
    if not origin or ":" not in origin:
        return origin
    file, _, name = origin.rpartition(":")
    if resumed_from is None:
        return f"{Path(file).name}:{name}"
    return f"{seen_from(resumed_from, Path(file))}:{name}" if Path(file).is_absolute() else origin


def checked_origin(flag: str, label: str, origin: str, source: str, folder: Path) -> str:
    """FILE.py:NAME, from a results file in `folder`, which must not get just any script run."""
    file, _, name = origin.rpartition(":")
    path = Path(os.path.normpath(folder / os.path.expanduser(file)))
    if not path.is_file():
        raise SettingError(flag, label, f"{path} is gone; name it with --{flag}")
    first_line = source.partition("\n")[0]
    if not ("def " in source and first_line.encode() in path.read_bytes()):
        problem = f"was edited after the run began, or must be named again with --{flag}"
        raise SettingError(flag, label, problem)
    return f"{path}:{name}"
