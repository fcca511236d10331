"""A file that one process owns, and that is only ever replaced whole."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import h5py

from mcrelay.errors import InputError, WriteError
from mcrelay.storage.checksums import append_checksums
from mcrelay.storage.formats import resuming_command

# From 1.8 on, HDF5's metadata has checksums. Only an unfinished trace needs 1.10.
_HDF5_VERSIONS = ("v108", "v110")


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


class OutputFile:
    """The sole right to write `path`, held from `__enter__` to `__exit__`."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        from filelock import FileLock  # slow to import, and only writers need it

        self.path, self._overwrite = Path(path).expanduser(), overwrite
        self.target = self.path.resolve()
        """Where the file really is: a link to it stays a link."""
        self.has_written = False
        self._draft = self.target.parent / f".{self.target.name}.draft"
        self._lock = FileLock(self.target.parent / f".{self.target.name}.lock", thread_local=False)

    @classmethod
    def existing(cls, path: str | os.PathLike[str]) -> Self:
        """For a file that is to be carried on."""
        if not os.path.exists(Path(path).expanduser()):
            raise InputError(f"cannot read {path}: No such file or directory")
        return cls(path, overwrite=True)

    def __enter__(self) -> Self:
        from filelock import Timeout

        with contextlib.ExitStack() as undo:
            try:
                if self.target.exists() and not self.target.is_file():
                    raise InputError(f"cannot write {self.path}: it is not a plain file")
                self.target.parent.mkdir(parents=True, exist_ok=True)
                self._lock.acquire(timeout=0)
            except Timeout:
                raise InputError(f"another run is writing {self.path}") from None
            except OSError as error:
                raise InputError(f"cannot write {self.path}: {error.strerror}") from None
            undo.push(self)
            self.refuse_existing(self.path)
            undo.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError):
            self._draft.unlink(missing_ok=True)
            os.unlink(self._lock.lock_file)  # safe while held: filelock rejects an unlinked inode
        self._lock.release()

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
        with writing(self.path):
            with _PatientFile(self._draft, "w+") as raw:
                yield raw
                if raw.failure:
                    raise raw.failure
                os.fsync(raw.fileno())
            os.replace(self._draft, companion or self.target)
        self.has_written |= companion is None

    @contextlib.contextmanager
    def replacing(self, companion: Path | None = None) -> Iterator[h5py.File]:
        """`replacing_raw`, for an HDF5 file."""
        with self.replacing_raw(companion) as raw:
            with h5py.File(raw, "w", libver=_HDF5_VERSIONS) as new:
                yield new
            if not companion:  # whose rows are still to be written
                append_checksums(raw)
