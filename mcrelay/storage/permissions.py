"""A new file that replaces others is open to nobody who could not open those."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

_OWNER_MAY_WRITE = stat.S_IRUSR | stat.S_IWUSR


def create_like(path: str | os.PathLike[str], flags: int, models: Iterable[Path]) -> int:
    """Open a new file, with the permissions common to those of `models` that exist."""
    existing = [model.stat() for model in models if model.exists()]
    if not existing:
        return os.open(path, flags, 0o666)
    descriptor = os.open(path, flags, _OWNER_MAY_WRITE)
    mode = 0o777
    for model in existing:
        mode &= model.st_mode
    if os.fstat(descriptor).st_gid != existing[0].st_gid:
        try:
            os.chown(path, -1, existing[0].st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # they were meant for another group
    with contextlib.suppress(OSError):  # some disks have no modes
        os.chmod(path, mode | _OWNER_MAY_WRITE)
    return descriptor
