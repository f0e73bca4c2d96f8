"""Opening a recording's bytes, for reading only."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO


def open_bytes(path: Path) -> BinaryIO:
    """Open `path`, or raise OSError. Opening a pipe or a device could wait for ever, so those are refused."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        kind = "a folder that cannot be listed" if stat.S_ISDIR(mode) else "not an ordinary file"
        raise OSError(errno.EINVAL, f"it is {kind}")
    return path.open("rb", buffering=0)


def version_of(file: BinaryIO) -> tuple[str, int, int]:
    """A key under which to remember what was found in a file, for as long as the file stays the same."""
    status = os.fstat(file.fileno())
    return str(file.name), status.st_size, status.st_mtime_ns


def read_at(file: BinaryIO, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)
