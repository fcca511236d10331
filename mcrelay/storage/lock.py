"""One writer for each file, on disks with locks and on those without."""

import contextlib
import errno
import os
from pathlib import Path

_DISK_HAS_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}


class WriterLock:
    """Keeps a second writer out or, where the disk has no locks, tells the first to give way.

    There a live run cannot be told from one that was killed, perhaps on another node. So each
    writer signs the lock file, and the last to sign holds it.
    """

    def __init__(self, path: Path) -> None:
        from filelock import FileLock  # slow to import, and only writers need it

        self._path, self._signature = path, os.urandom(16)
        self._has_signed = False
        self._lock = FileLock(path, thread_local=False, fallback_to_soft=False)

    def acquire(self) -> bool:
        """False if another writer is known to hold it."""
        from filelock import Timeout

        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        except OSError as error:
            if error.errno not in _DISK_HAS_NO_LOCKS:
                raise
        return True

    def sign(self) -> None:
        """Only the first call counts."""
        if not self._lock.is_locked and not self._has_signed:
            self._path.write_bytes(self._signature)
            self._has_signed = True

    def is_ours(self) -> bool:
        if self._lock.is_locked:
            return True
        try:
            return self._path.read_bytes() == self._signature
        except FileNotFoundError:  # a later writer has come and gone
            return False

    def release(self) -> None:
        with contextlib.suppress(OSError):
            if self.is_ours() or not self._path.stat().st_size:
                self._path.unlink()  # safe while held: filelock rejects an unlinked inode
        self._lock.release()
