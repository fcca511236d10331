"""A file that one process owns, and that is only ever replaced whole."""

import contextlib
import functools
import io
import itertools
import logging
import os
import stat
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import h5py

from mcrelay.errors import InputError, WriteError
from mcrelay.storage.checksums import append_checksums
from mcrelay.storage.formats import resuming_command
from mcrelay.storage.lock import WriterLock
from mcrelay.storage.permissions import create_like

# From 1.8 on, HDF5's metadata has checksums. Only an unfinished trace needs 1.10.
_HDF5_VERSIONS = ("v108", "v110")
_SECONDS_FOR_A_READER, _SECONDS_BETWEEN_TRIES = 3.0, 0.1

_log = logging.getLogger(__name__)


class _PatientFile(io.FileIO):
    """Holds back a failed write until HDF5 has let go: it can crash when closing after one."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(data)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error


def write_in_place(path: Path, parts: Mapping[int, memoryview]) -> None:
    """Put each part at its offset, and on the disk. On Windows, wait out a reader's lock."""
    with writing(path):
        for attempt in itertools.count():
            with _PatientFile(path, "r+") as raw:
                for offset, part in parts.items():
                    raw.seek(offset)
                    raw.write(part)
                os.fsync(raw.fileno())
            if not raw.failure:
                return
            if sys.platform != "win32" or not isinstance(raw.failure, PermissionError):
                raise raw.failure
            if attempt == 0:
                _log.warning("waiting for another program to close %s", path)
            time.sleep(_SECONDS_BETWEEN_TRIES)


def remove_unless_open(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        _log.warning("%s is no longer needed; delete it once no program has it open", path)


def _check_is_plain_or_absent(path: Path) -> None:
    # Unlike `Path.exists`, this does not take a loop of links for absence.
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError(None, "it is not a plain file")


class OutputFile:
    """The sole right to write `path`, held from `__enter__` to `__exit__`."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        self.path, self._overwrite = Path(os.path.expanduser(path)), overwrite
        self.target = Path(os.path.realpath(self.path))
        """Where the file really is: a link to it stays a link."""
        self.has_written = False
        self._draft = self.target.parent / f".{self.target.name}.draft"
        self._lock = WriterLock(self.target.parent / f".{self.target.name}.lock")
        self._spare: Path | None = None
        """Holds the newest version while a reader keeps Windows from replacing the file."""

    @classmethod
    def existing(cls, path: str | os.PathLike[str]) -> Self:
        """For a file that is to be carried on."""
        if not os.path.exists(os.path.expanduser(path)):
            raise InputError(f"cannot read {path}: No such file or directory")
        return cls(path, overwrite=True)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as undo:
            try:
                _check_is_plain_or_absent(self.target)
                self.target.parent.mkdir(parents=True, exist_ok=True)
                if not self._lock.acquire():
                    raise InputError(f"another run is writing {self.path}")
                undo.push(self)
                self.refuse_existing(self.path)
                if not self.target.exists():  # else not yet: a refused --resume must stop no run
                    self._lock.sign()
            except OSError as error:
                raise InputError(f"cannot write {self.path}: {error.strerror}") from None
            undo.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            with contextlib.suppress(OSError):
                if self._lock.is_ours():
                    self._draft.unlink(missing_ok=True)
                    self._move_spare_into_place()
        finally:
            self._lock.release()
        if self._spare:
            _log.error(
                f"{self.path} could not be replaced, so its newest version is {self._spare}. "
                "Close any program that has it open, and then rename the new file to replace it"
            )

    def refuse_existing(self, path: Path) -> None:
        if path.exists() and not self._overwrite:
            advice = "choose another name, or give --overwrite (overwrite=True)"
            if path.is_file() and (command := resuming_command(path)):
                raise InputError(f"{path} exists, unfinished; go on with `{command}`, {advice}")
            raise InputError(f"{path} exists; {advice}")

    @contextlib.contextmanager
    def replacing_raw(self, companion: Path | None = None) -> Iterator[io.FileIO]:
        """A new file, which takes the place of this one (or of `companion`) once whole.

        Whenever the process dies, the old file or the new one is there. Readers never block it.
        """
        models = [self.target, companion] if companion else [self.target]
        opener = functools.partial(create_like, models=models)
        with writing(self.path):
            self._lock.sign()
            self._check_is_ours()
            self._draft.unlink(missing_ok=True)  # a killed run's may be open to others
            with _PatientFile(self._draft, "x+", opener=opener) as raw:
                yield raw
                if raw.failure:
                    raise raw.failure
                os.fsync(raw.fileno())
            self._check_is_ours()
            if companion:
                os.replace(self._draft, companion)
            else:
                self._move_draft_into_place()
                self.has_written = True

    @contextlib.contextmanager
    def replacing(self, companion: Path | None = None) -> Iterator[h5py.File]:
        """`replacing_raw`, for an HDF5 file."""
        with self.replacing_raw(companion) as raw:
            with h5py.File(raw, "w", libver=_HDF5_VERSIONS) as new:
                yield new
            if not companion:  # whose rows are still to be written
                append_checksums(raw)

    def _check_is_ours(self) -> None:
        if not self._lock.is_ours():
            raise WriteError(f"another run has taken over {self.path}")

    def _move_draft_into_place(self) -> None:
        outdated = self._spare
        try:
            os.replace(self._draft, self.target)
            self._spare = None
        except PermissionError:
            names = (f"{self.target.stem}.newer-{number}" for number in itertools.count(1))
            paths = (self.target.with_name(name + self.target.suffix) for name in names)
            spare = next(path for path in paths if not os.path.lexists(path))
            os.replace(self._draft, spare)
            self._spare = spare
        if outdated:
            remove_unless_open(outdated)

    def _move_spare_into_place(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_READER
        while self._spare and time.monotonic() < deadline:
            try:
                os.replace(self._spare, self.target)
                self._spare = None
            except PermissionError:
                time.sleep(_SECONDS_BETWEEN_TRIES)
