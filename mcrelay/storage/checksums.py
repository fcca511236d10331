"""Checksums over every byte of an HDF5 file, since HDF5 has none for text or for chunk indexes.

They follow HDF5's own end of the file. There other readers ignore them, and HDF5 cuts them off
when another program edits the file, so an edit is not taken for damage.
"""

import io
import os
import zlib
from typing import Any, BinaryIO

_BLOCK_BYTES, _CHECKSUM_BYTES = 2**20, 4
_SUPERBLOCK_START = b"\x89HDF\r\n\x1a\n\x02\x08"  # version 2, with addresses of 8 bytes
_END_ADDRESS = slice(28, 36)


class ChecksumError(Exception):
    """The file's bytes are not those that were written."""


def _checksum(raw: BinaryIO, start: int, end: int) -> bytes:
    raw.seek(start)
    block = raw.read(min(_BLOCK_BYTES, end - start))
    return zlib.crc32(block).to_bytes(_CHECKSUM_BYTES, "little")


def append_checksums(raw: BinaryIO) -> None:
    """For a file that HDF5 has just closed."""
    end = raw.seek(0, os.SEEK_END)
    checksums = [_checksum(raw, start, end) for start in range(0, end, _BLOCK_BYTES)]
    raw.write(b"".join(checksums))


class CheckedReader(io.BufferedReader):
    """Checks each block before HDF5 first sees it, so a trace costs nothing until it is read."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(io.FileIO(path))
        superblock = self.read(_END_ADDRESS.stop)
        self._size = self._end = self.seek(0, os.SEEK_END)
        if superblock.startswith(_SUPERBLOCK_START):
            self._end = int.from_bytes(superblock[_END_ADDRESS], "little")
        self._checked: set[int] = set()

    @property
    def has_checksums(self) -> bool:
        return self._size > self._end

    def readinto(self, buffer: Any, /) -> int:
        if self.has_checksums:
            position = self.tell()
            last = min(position + len(buffer), self._end) - 1
            for block in range(position // _BLOCK_BYTES, last // _BLOCK_BYTES + 1):
                self._check(block)
            self.seek(position)
        return super().readinto(buffer)

    def _check(self, block: int) -> None:
        if block not in self._checked:
            self.seek(self._end + block * _CHECKSUM_BYTES)
            stored = self.read(_CHECKSUM_BYTES)
            if stored != _checksum(self, block * _BLOCK_BYTES, self._end):
                raise ChecksumError
            self._checked.add(block)
