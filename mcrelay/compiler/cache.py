"""Machine code on disk. Each file is named after all that its code depends on, and is whole."""

import contextlib
import hashlib
import os
import secrets
from collections.abc import Callable
from pathlib import Path

LISTENERS: list[Callable[[], None]] = []
"""Each is called when code is not found, and so must be compiled."""
_CHECK_BYTES = 32


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]


def load(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_CHECK_BYTES:]).digest() == stored[:_CHECK_BYTES]:
            return stored[_CHECK_BYTES:]
    for listener in list(LISTENERS):
        listener()
    return None


def save(path: Path, content: bytes) -> None:
    """A full or read-only disk costs a compilation in the next run, and nothing else."""
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    with contextlib.suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
