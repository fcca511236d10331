"""What every file of ours has in common: a stamp, plain attributes and checksummed arrays."""

import contextlib
import datetime
import functools
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike

from mcrelay import __version__
from mcrelay.errors import InputError, SettingError
from mcrelay.storage.checksums import CheckedReader, ChecksumError
from mcrelay.storage.commands import resume_command

RESULTS, POLICY, TRACE = "mcrelay-results", "mcrelay-policy", "mcrelay-trace"
SWEEP, ROUTES = "mcrelay-sweep", "mcrelay-routes"
FORMAT_VERSION, LATEST_VERSION = 1, 2
"""A file has the later one only if a reader of the first would misread it."""

_CONTENTS = {
    RESULTS: "results",
    SWEEP: "a sweep",
    ROUTES: "underwater routes",
    POLICY: "a policy",
    TRACE: "an unfinished run's trace",
}
_NONE = "none"


@functools.cache
def _versions() -> dict[str, str]:
    from importlib import metadata  # slow to import, and only writers need it

    libraries = {name: metadata.version(name) for name in ("numba", "numpy", "scipy", "h5py")}
    return {"mcrelay": __version__, "python": platform.python_version(), **libraries}


def stamp(file: h5py.File, kind: str, command: str) -> None:
    """Say what a file is and what made it."""
    written = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    put_attributes(
        file,
        {"format": kind, "format_version": FORMAT_VERSION, "command": command, "written": written},
    )
    put_attributes(file.create_group("versions"), _versions())


def put_attributes(node: h5py.HLObject, values: Mapping[str, Any]) -> None:
    """Store numbers, text and sequences of them. None is stored as the text `none`."""
    for name, value in values.items():
        if isinstance(value, str):  # a file's name need not be valid UTF-8
            node.attrs[name] = value.encode(errors="backslashreplace").decode()
        else:
            node.attrs[name] = _NONE if value is None else value


def get_attributes(node: h5py.HLObject) -> dict[str, Any]:
    values = {name: np.asarray(value).tolist() for name, value in node.attrs.items()}
    return {name: None if value == _NONE else value for name, value in values.items()}


def get_members(group: h5py.Group, name: str) -> dict[str, Any]:
    """Those of a subgroup that may be absent. h5py's `get` would take damage for absence."""
    return {key: group[name][key] for key in group[name]} if name in group else {}


def put_array(group: h5py.Group, name: str, array: ArrayLike, compress: bool = False) -> None:
    options = {"compression": "gzip", "compression_opts": 1} if compress else {}
    group.create_dataset(name, data=array, fletcher32=True, **options)


@contextlib.contextmanager
def read(path: str | os.PathLike[str], *kinds: str) -> Iterator[h5py.File]:
    """Open a file of one of these kinds. Any failure to make sense of it is an `InputError`."""
    try:
        raw = CheckedReader(os.path.expanduser(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    kind = None
    try:
        with raw, h5py.File(raw, "r") as file:
            kind, version = file.attrs.get("format"), file.attrs.get("format_version")
            if kind not in _CONTENTS:
                raise InputError(f"{path} is not an mcrelay file")
            if kind not in kinds:
                raise InputError(f"{path} holds {_CONTENTS[kind]}, not {_CONTENTS[kinds[0]]}")
            if version not in (FORMAT_VERSION, LATEST_VERSION):
                raise InputError(
                    f"{path} has format version {version}, and this mcrelay reads up to "
                    f"version {LATEST_VERSION}; upgrade mcrelay"
                )
            yield file
    except ChecksumError:
        raise InputError(
            f"{path} is damaged: it does not match its checksums. Use another copy; "
            "h5py may still read this one, but what it gives may be wrong"
        ) from None
    except Exception as error:  # h5py reports damage with nearly every built-in exception
        if isinstance(error, InputError) and not isinstance(error, SettingError):
            raise
        cause = " ".join(str(error).split())
        if kind in kinds and not raw.has_checksums:
            raise InputError(
                f"{path} is damaged, or was edited in a way that mcrelay cannot follow: {cause}. "
                "Undo the edit, or read it with h5py"
            ) from error
        raise InputError(f"{path} is damaged, or is not an mcrelay file: {cause}") from error


def resuming_command(path: Path) -> str | None:
    """The command that would finish this file, if it is an unfinished run or sweep."""
    with contextlib.suppress(InputError), read(path, RESULTS, SWEEP) as file:
        if not file.attrs["complete"]:
            command = "sweep" if file.attrs["format"] == SWEEP else "run"
            return resume_command(command, path)
    return None
