"""Files get published, so they keep the names of their user's folders to themselves."""

import os
import re
from pathlib import Path, PureWindowsPath

_FOLDERS_IN_TEXT = re.compile(
    r"""
    (?<![^\s'"`=:,(\[])             # at the start of a word,
    (?: [A-Za-z]:[/\\]+             # a drive
      | (?:/|\\\\+) [^\s/\\]+ [/\\]+  # or a top folder or server,
    )
    (?: [^/\\'"`:,\n]+ [/\\]+ )*    # then folders, which may have spaces
    """,
    re.VERBOSE,
)


def short_name(path: str) -> str:
    """The last part of an absolute path, of whichever system. Other text stays as it is."""
    return PureWindowsPath(path).name if PureWindowsPath(path).root else path


def without_folders(text: str) -> str:
    """With each absolute path in it cut down to its last part."""
    return _FOLDERS_IN_TEXT.sub("", text)


def folder_of(file: Path | None) -> Path:
    """Where a file really is. With none, the current folder."""
    return Path(os.path.realpath(os.path.expanduser(file))).parent if file else Path.cwd()


def seen_from(folder: Path, path: Path) -> str:
    """The way from `folder` to `path`, which skips the home folder's name."""
    place = Path(os.path.realpath(path.parent), path.name)
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if place.is_relative_to(home) and not folder.is_relative_to(home):
        return Path("~", place.relative_to(home)).as_posix()
    if place.drive != folder.drive:
        return place.as_posix()
    return Path(os.path.relpath(place, folder)).as_posix()
